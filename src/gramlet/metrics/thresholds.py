"""Choosing the probability that a label must reach to be given."""

import operator

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Ints
from gramlet.errors import InputError, check_number
from gramlet.metrics.answers import Answers, passing

LOWEST_THRESHOLD = 0.01  # The search for the best F1 goes no lower.


def check_decision(k: int | None, threshold: float | None, precision: float | None) -> None:
    """Raise unless these settings can say which labels a text gets."""
    if k is not None and operator.index(k) < 1 and k != -1:
        raise InputError(f"k must be at least 1, or -1 for every label, got {k}")
    check_number("threshold", threshold, 0, 1)
    check_number("precision", precision, 0, 1)
    if threshold and precision is not None:
        raise InputError("give either a threshold or a precision to find one for, not both")


def threshold_for(answers: Answers, wanted: float, *, may_be_zero: bool, fewest: int = 1) -> float:
    """Return the lowest threshold that `fewest` answers or more pass, with a `wanted` precision."""
    if may_be_zero and answers.right.mean() >= wanted:
        return 0.0
    values, made, hits = _cuts(answers, np.finfo(np.float64).tiny)
    precisions = hits / made * (made >= fewest)
    if not len(reaching := np.flatnonzero(precisions >= wanted)):
        best = precisions.max(initial=0)
        raise InputError(f"no threshold gives a precision of {wanted:g}; the best is {best:.4f}")
    return _shortest(values, reaching[-1], 0)


def best_threshold(answers: Answers) -> float:
    values, made, hits = _cuts(answers, LOWEST_THRESHOLD)
    if not len(values):
        return LOWEST_THRESHOLD
    return _shortest(values, int(np.argmax(hits / (made + len(answers.gold)))), LOWEST_THRESHOLD)


def _cuts(answers: Answers, lowest: float) -> tuple[NDArray[np.float64], Ints, Ints]:
    """Return each probability, highest first, with the answers and right answers that reach it."""
    taken = passing(answers, lowest)
    values, right = answers.probabilities[taken], answers.right[taken]
    order = np.argsort(-values)
    cuts = np.flatnonzero(np.diff(values[order], append=0))  # A threshold cannot part equal values.
    return values[order[cuts]], cuts + 1, np.cumsum(right[order], dtype=np.int64)[cuts]


def _shortest(values: NDArray[np.float64], cut: int, floor: float) -> float:
    """Return the shortest decimal that selects the same answers, as it survives being typed in."""
    lowest, below = values[cut], values[cut + 1 :].max(initial=floor)
    rounded = (float(np.floor(lowest * 10**digits) / 10**digits) for digits in range(1, 17))
    return next((value for value in rounded if below < value <= lowest), float(lowest))
