"""Working out how well predicted labels match the right ones."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import Flags, Ints, ragged_take
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import map_in_order, thread_count
from gramlet.errors import InputError
from gramlet.metrics.answers import Answers, answers_of, joined, passing
from gramlet.metrics.evaluation import CalibrationBin, Confusion, Evaluation, LabelFigures
from gramlet.metrics.thresholds import (
    LOWEST_THRESHOLD,
    best_threshold,
    check_decision,
    threshold_for,
)
from gramlet.protocols import RanksLabels
from gramlet.sources.batch import TextBatch
from gramlet.text.label_spelling import respelt
from gramlet.text.vocabulary import Vocabulary

_CALIBRATION_BINS = 15
_FIRST_WIDTH = 16


def evaluate_labels(
    model: RanksLabels,
    batches: Iterable[TextBatch],
    *,
    k: int | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    out_of_scope: Iterable[Texts] | None = None,
    multi_label: bool = False,
    threads: int | None = None,
) -> Evaluation:
    """Return the figures at `threshold`, or at the lowest threshold that reaches `precision`."""
    check_decision(k, threshold, precision)
    if threshold is None:
        threshold = model.threshold if precision is None else 0.0
    numbers = {name: number for number, name in enumerate(model.labels)}
    count, lowest = len(numbers), min(threshold or 1, LOWEST_THRESHOLD)

    def rank(texts: Texts) -> Ranking:
        if k is not None or not multi_label:
            return model._rank(texts, k or 1, 0.0, threads)
        # Every label of every text would not fit in memory, and only the likeliest can pass.
        ranking = model._rank(texts, width := min(_FIRST_WIDTH, count), 0.0, threads)
        while width < count and (ranking.probabilities[ranking.known, -1] >= lowest).any():
            ranking = model._rank(texts, width := min(4 * width, count), 0.0, threads)
        return ranking

    answers = _answer(rank, batches, numbers, threads)
    if not (answers.gold < count).any():
        theirs, ours = list(numbers)[count:][:3], list(model.labels)[:3]
        raise InputError(
            f"the model has none of these texts' labels, such as {theirs}; its own are such as "
            f"{ours}, so check --label-column and --label-separator"
        )
    strays = None if out_of_scope is None else list(map(rank, out_of_scope))
    return evaluation_of(
        answers, list(numbers), count, multi_label, k, threshold, precision, strays
    )


def evaluation_of(
    answers: Answers,
    names: list[str],
    model_labels: int,
    multi_label: bool,
    k: int | None,
    threshold: float,
    precision: float | None,
    strays: list[Ranking] | None = None,
) -> Evaluation:
    """Return the figures of some answers. `strays` are those for texts that are out of scope."""
    decides = bool(threshold) or precision is not None
    every = multi_label and k is None and decides
    width = model_labels if k == -1 or (multi_label and k is None) else k or 1
    # An out-of-scope text is one with no right label, so any answer to it is wrong.
    no_gold = (
        answers_of(each, answers.gold[:0], np.zeros(len(each.known) + 1, np.int64))
        for each in strays or ()
    )
    both = joined([answers, *no_gold]).first(width)
    inside, best = len(answers.known), None
    if multi_label:
        best = _figures(both, inside, names, model_labels, best_threshold(both))
    if not decides:
        # With no threshold, a text to which no label applies cannot be answered rightly.
        kept = (np.diff(both.gold_offsets) > 0) | (np.arange(len(both.known)) >= inside)
        inside, both = int(kept[:inside].sum()), both.among(kept).first(width if k else 1)
    if precision is not None:
        threshold = threshold_for(both, precision, may_be_zero=not every)
    figures = _figures(both, inside, names, model_labels, threshold)
    if best:
        figures = replace(
            figures,
            k=-1 if every else figures.k,
            best_threshold=best.threshold,
            best_micro_f1=best.micro_f1,
            best_macro_f1=best.macro_f1,
        )
    if strays is None:
        return figures
    rejected = ~passing(both, threshold)[inside:, 0]
    return replace(figures, out_of_scope=len(rejected), rejected=int(rejected.sum()))


def _answer(
    rank: Callable[[Texts], Ranking],
    batches: Iterable[TextBatch],
    numbers: dict[str, int],
    threads: int | None,
) -> Answers:
    """Labels that the model lacks are added to `numbers`."""
    known_labels, parts = Vocabulary(pack(numbers), np.zeros(len(numbers), np.int64)), []
    # With two batches at once, no thread waits for the reader or for one long text.
    at_once = min(thread_count(threads), 2)
    for batch, ranking in map_in_order(lambda each: (each, rank(each.texts)), batches, at_once):
        gold: Ints = known_labels.ids(batch.labels).astype(np.int64)
        strangers = batch.labels.take(np.flatnonzero(gold < 0)).strings()
        if strangers:
            strangers = respelt(strangers, known_labels.words)
        gold[gold < 0] = [numbers.setdefault(name, len(numbers)) for name in strangers]
        parts.append(answers_of(ranking, gold, batch.label_offsets))
    return joined(parts)


def _figures(
    answers: Answers, inside: int, names: list[str], model_labels: int, threshold: float
) -> Evaluation:
    """The texts after the first `inside` are out of scope."""
    passed = passing(answers, threshold)
    made, hits, wanted = (
        np.bincount(labels, minlength=len(names)).tolist()
        for labels in (
            answers.predicted[passed],
            answers.predicted[passed & answers.right],
            answers.gold,
        )
    )
    labels = {
        name: LabelFigures(
            _share(hit, guesses), _share(hit, gold), 2 * hit / (guesses + gold), gold
        )
        for name, guesses, hit, gold in zip(names, made, hits, wanted, strict=True)
        if guesses or gold
    }
    wrong = np.flatnonzero(passed[:, 0] & ~answers.right[:, 0])
    places, offsets = ragged_take(answers.gold_offsets, wrong)
    guessed = np.repeat(answers.predicted[wrong, 0], np.diff(offsets))
    confusions = Counter(zip(answers.gold[places].tolist(), guessed.tolist(), strict=True))
    firsts = answers.probabilities[:inside, 0], answers.right[:inside, 0]
    return Evaluation(
        examples=inside,
        k=passed.shape[1],
        threshold=threshold,
        precision=_share(sum(hits), sum(made)),
        recall=sum(hits) / sum(wanted),
        micro_f1=2 * sum(hits) / (sum(made) + sum(wanted)),
        macro_f1=sum(each.f1 for each in labels.values()) / len(labels),
        answered=float(passed[:inside, 0].mean()),
        calibration_error=calibration_error(*firsts),
        calibration=_calibration(*firsts),
        labels=labels,
        confusions=[
            Confusion(names[label], names[guess], count)
            for (label, guess), count in confusions.most_common()
        ],
        unknown_labels=names[model_labels:],
    )


def calibration_error(probabilities: NDArray[np.float64], right: Flags) -> float:
    """Return the expected calibration error (Naeini, Cooper and Hauskrecht 2015)."""
    gaps = np.bincount(_bins(probabilities), probabilities - right)
    return float(np.abs(gaps).sum() / len(right))


def _calibration(probabilities: NDArray[np.float64], right: Flags) -> list[CalibrationBin]:
    bins = _bins(probabilities)
    sums = (np.bincount(bins, values).tolist() for values in (probabilities, right, None))
    return [
        CalibrationBin(stated / count, hits / count, count)
        for stated, hits, count in zip(*sums, strict=True)
        if count
    ]


def _bins(probabilities: NDArray[np.float64]) -> Ints:
    return np.minimum(probabilities * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
