"""An output layer, and how it scores a pooled vector. `output_loss.py` trains it."""

import math
from typing import NamedTuple

import numpy as np

from gramlet.embedding.tables import dot
from gramlet.engine.arrays import Floats, Floats2d, Ids2d, Number
from gramlet.engine.kernels import inline
from gramlet.engine.simd import (
    LANES,
    add,
    exp,
    largest,
    load,
    maximum,
    splat,
    store,
    subtract,
    total,
)

LOSSES = ("softmax", "hierarchical", "sampled", "one-vs-all")
ALL_LOSSES = (*LOSSES, "squared")  # The last is for numbers, and not for labels.
SOFTMAX, HIERARCHICAL, SAMPLED, ONE_VS_ALL, SQUARED = range(5)
KNEE = np.float32(6)
"""The size of score at which a calibration curve is half way to levelling off."""

CACHED_NODES = 4096
"""About so many nodes of a tree stay in the cache. The rows of the rest are fetched ahead."""


class OutputLayer(NamedTuple):
    """A target's score is its padded row of `weights` times the pooled vector, plus its bias."""

    loss: int
    weights: Floats2d
    biases: Floats
    tree: Ids2d  # for the hierarchical loss, where the rows belong to its nodes
    curve: Floats = np.empty(0, np.float32)  # for `score_on_curve` or `on_tree_curve`, or empty


@inline
def score_of(layer: OutputLayer, row: Number, pooled: Floats) -> Number:
    return dot(layer.weights[np.uint64(row)], pooled) + layer.biases[np.uint64(row)]


@inline
def score_all(layer: OutputLayer, pooled: Floats, scores: Floats) -> None:
    """Score every row. The padding of `scores` gets a value that no probability notices."""
    store(scores, len(scores) - LANES, splat(-1e30))
    for row in range(len(layer.weights)):
        scores[np.uint64(row)] = score_of(layer, row, pooled)


@inline
def score_on_curve(layer: OutputLayer, pooled: Floats, scores: Floats) -> None:
    """Score every row as calibrated log odds, which depend on the best row's score too.

    The four numbers of `layer.curve` weigh a score, its bent form that levels off, and the gaps
    from those two to the same for the best row. The biases are added afterwards.
    """
    store(scores, len(scores) - LANES, splat(-1e30))
    for row in range(len(layer.weights)):
        scores[np.uint64(row)] = dot(layer.weights[np.uint64(row)], pooled)
    top, curve = highest(scores), layer.curve
    slope, bend = curve[0] + curve[2], curve[1] + curve[3]
    shift = curve[2] * top + curve[3] * top / (KNEE + abs(top))
    for row in range(np.uint64(len(layer.weights))):
        score = scores[row]
        scores[row] = slope * score + bend * score / (KNEE + abs(score)) - shift + layer.biases[row]


@inline
def on_tree_curve(chance: Number, slope: Number, shift: Number) -> Number:
    """Return the probability whose log odds are `slope` times those of `chance`, plus `shift`."""
    log_odds = math.log(max(chance, 1e-300) / max(1 - chance, 1e-16))
    return 1 / (1 + math.exp(-slope * log_odds - shift))


@inline
def highest(scores: Floats) -> Number:
    best = load(scores, 0)
    for at in range(LANES, len(scores), LANES):
        best = maximum(load(scores, at), best)
    return largest(best)


@inline
def exponentiate(scores: Floats, top: Number) -> Number:
    """Replace each score by `exp(score - top)`, and return their sum."""
    summed = splat(0)
    for at in range(0, len(scores), LANES):
        # The floor keeps later products clear of subnormal numbers, which are slow.
        powers = exp(maximum(splat(-60), subtract(load(scores, at), splat(top))))
        store(scores, at, powers)
        summed = add(summed, powers)
    return total(summed)
