"""How an output layer and a pooled vector learn from their errors, under any of the losses."""

import math
from typing import NamedTuple

import numpy as np

from gramlet.embedding.binary_loss import (
    Decisions,
    TargetSampler,
    decide,
    list_decisions,
    new_decisions,
    target_sampler,
)
from gramlet.embedding.output_layer import (
    CACHED_NODES,
    HIERARCHICAL,
    ONE_VS_ALL,
    SAMPLED,
    SOFTMAX,
    OutputLayer,
    exponentiate,
    highest,
    score_all,
    score_of,
)
from gramlet.embedding.tables import add_scaled, clear, prefetch_row, scale
from gramlet.engine.arrays import Floats, Ids, Ints, Number, Words64, aligned_zeros
from gramlet.engine.kernels import inline
from gramlet.engine.random import random_fraction, random_state
from gramlet.engine.simd import (
    LANES,
    add,
    divide,
    exp,
    load,
    log,
    maximum,
    multiply,
    padded,
    prefetch,
    splat,
    store,
    subtract,
    total,
)

_SMALL_ERROR = np.float32(0.02)  # Smaller errors are sampled, and not all applied.
_MOST_ERROR = 8  # for each target: a cap on the sum of the errors in one step


class LossWorkspace(NamedTuple):
    """One thread's workspace, in which `find_errors` leaves what it finds."""

    scores: Floats
    gradient: Floats  # the direction in which the pooled vector should move
    rows: Ids  # the rows of the layer that should move
    amounts: Floats  # and how far along the pooled vector
    random: Words64
    decisions: Decisions
    only_input: Ints  # [0]: `decide` takes a list of input vectors, and here there is one


def layer_sampler(
    layer: OutputLayer, margin: float, negatives: int, noise: Floats
) -> TargetSampler:
    """`noise` weighs the targets as negatives, for the sampled loss."""
    return target_sampler(
        layer.tree, negatives * (layer.loss == SAMPLED), noise, layer.biases, margin
    )


def new_loss_workspace(
    layer: OutputLayer,
    target_sampler: TargetSampler,
    generator: "np.random.Generator",
    most_targets: int = 1,
) -> LossWorkspace:
    gradient, only_input = aligned_zeros(layer.weights.shape[1]), np.zeros(1, np.int64)
    scores = aligned_zeros(padded(len(layer.weights)))
    decisions = new_decisions(target_sampler, lists=1, inputs=1)
    decides = layer.loss in (HIERARCHICAL, SAMPLED)
    room = padded(1 + most_targets * target_sampler.longest) if decides else len(scores)
    moves = np.zeros(room, np.int32), aligned_zeros(room)
    return LossWorkspace(scores, gradient, *moves, random_state(generator), decisions, only_input)


@inline
def learn(
    layer: OutputLayer,
    target_sampler: TargetSampler,
    pooled: Floats,
    targets: Ids,
    rate: Number,
    errors: LossWorkspace,
) -> Number:
    """Move the layer towards `targets` at `rate`, set `errors.gradient`, and return the loss."""
    loss, count = find_errors(layer, target_sampler, pooled, targets, errors)
    for place in range(np.uint64(count)):
        add_scaled(layer.weights[errors.rows[place]], rate * errors.amounts[place], pooled)
    return loss


@inline
def find_errors(
    layer: OutputLayer,
    target_sampler: TargetSampler,
    pooled: Floats,
    targets: Ids,
    errors: LossWorkspace,
) -> tuple[Number, Number]:
    """Fill `errors`, and return the loss and how many rows it lists. The layer is only read."""
    clear(errors.gradient)
    if layer.loss == SOFTMAX or layer.loss == ONE_VS_ALL:
        return _errors_of_all_rows(layer, target_sampler.margin, pooled, targets, errors)
    loss, count, zero, decisions = np.float32(0), np.int64(0), np.int64(0), errors.decisions
    inputs, rates = (pooled, errors.gradient, errors.only_input), (np.float32(1), np.float32(0))
    for target in targets:
        end = list_decisions(
            target_sampler, np.int64(target), targets, errors.random, decisions, zero
        )
        for group in range(0, end, LANES):  # `decide` keeps the errors of its last group only.
            loss += decide(layer.weights, decisions, group, group + LANES, *inputs, *rates)
            for place in range(LANES // 2):
                errors.rows[count] = decisions.rows[group + place]
                errors.amounts[count] = decisions.errors[place]
                count += decisions.errors[place] * decisions.signs[group + place] > 0
    return loss, count


@inline
def prefetch_path(layer: OutputLayer, target_sampler: TargetSampler, target: Number) -> None:
    """Start to fetch the lower nodes on the way to `target`. The upper ones stay in the cache."""
    node = target_sampler.parents[~target] >> 1
    while 0 <= node < len(layer.tree) - CACHED_NODES:
        prefetch_row(layer.weights, node, layer.weights.shape[1])
        prefetch(layer.biases, node)
        node = target_sampler.parents[node] >> 1


@inline
def find_value_error(
    layer: OutputLayer, pooled: Floats, value: Number, errors: LossWorkspace
) -> tuple[Number, Number]:
    """Do what `find_errors` does for the squared loss, whose one row's score should be `value`."""
    clear(errors.gradient)
    zero = np.int64(0)
    error = np.float32(value - score_of(layer, zero, pooled))
    return error * error, _listed(layer, zero, error, errors, zero)


@inline
def _listed(
    layer: OutputLayer, row: Number, error: Number, errors: LossWorkspace, count: Number
) -> Number:
    add_scaled(errors.gradient, error, layer.weights[row])
    errors.rows[count], errors.amounts[count] = row, error
    return count + 1


@inline
def _errors_of_all_rows(
    layer: OutputLayer, margin: Number, pooled: Floats, targets: Ids, errors: LossWorkspace
) -> tuple[Number, Number]:
    scores = errors.scores
    score_all(layer, pooled, scores)
    loss = np.float32(0)
    for target in targets:
        scores[target] -= margin
        loss -= scores[target]
    if layer.loss == SOFTMAX:
        top = highest(scores)
        summed = exponentiate(scores, top)
        loss += np.float32(len(targets)) * (top + math.log(summed))
        for at in range(0, len(scores), LANES):
            store(scores, at, multiply(load(scores, at), splat(len(targets) / summed)))
    else:
        loss += _to_sigmoids(scores)
    for target in targets:
        scores[target] -= np.float32(1)

    # Most errors are tiny. They are added up along the rows, and each time that the sum passes
    # _SMALL_ERROR, that row gets all of it (systematic sampling). Every row gets its due on
    # average, but few are written, so threads seldom take them from each other.
    summed, count = np.float32(0), np.int64(0)
    wait = (np.float32(1) - random_fraction(errors.random)) * _SMALL_ERROR
    for at in range(0, len(scores), LANES):
        excess = load(scores, at)
        size = total(maximum(excess, subtract(splat(0), excess)))
        if size < wait:
            wait -= size
            continue
        for row in range(at, min(at + LANES, len(layer.weights))):
            size = abs(scores[row])
            if size < wait:
                wait -= size
                continue
            wait += max(_SMALL_ERROR - size, np.float32(0))
            error = math.copysign(max(size, _SMALL_ERROR), -scores[row])
            count = _listed(layer, row, error, errors, count)
            summed += abs(error)
    # Hundreds of sigmoids that all err one way would throw the pooled rows far past the mark.
    most = _MOST_ERROR * max(len(targets), 1)
    if summed > most:
        scale(errors.gradient, most / summed)
    return loss, count


@inline
def _to_sigmoids(scores: Floats) -> Number:
    """Replace each score by its sigmoid, and return the sum of ln(1 + e**score)."""
    summed = np.float32(0)
    for at in range(0, len(scores), LANES):
        score = load(scores, at)
        positive = maximum(splat(0), score)
        above, below = exp(subtract(score, positive)), exp(subtract(splat(0), positive))
        store(scores, at, divide(above, add(above, below)))
        summed += total(add(positive, log(add(above, below))))
    return summed
