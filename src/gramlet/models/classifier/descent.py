"""A step of stochastic gradient descent over bags of rows, and a lock-free loop of such steps.

A step has two halves. `find_step` only reads the weights, and the two `move_` functions write them.
`batches.py` runs the same halves in an order that does not depend on the number of threads.
"""

import math
from typing import NamedTuple

import numpy as np

from gramlet.embedding.binary_loss import TargetSampler
from gramlet.embedding.output_layer import CACHED_NODES, ONE_VS_ALL, SOFTMAX, SQUARED, OutputLayer
from gramlet.embedding.output_loss import (
    LossWorkspace,
    find_errors,
    find_value_error,
    new_loss_workspace,
    prefetch_path,
)
from gramlet.embedding.tables import add_scaled, clear, dot, pool, push, scale
from gramlet.engine.arrays import Floats, Floats2d, Ids, Ints, Number, aligned_zeros
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.random import random_below
from gramlet.engine.simd import LANES, padded, prefetch
from gramlet.models.classifier.bags import (
    Bags,
    RowsWorkspace,
    new_rows_workspace,
    prefetch_spellings,
    unpack,
)
from gramlet.models.classifier.examples import Targets

PIECE_WORK = 3 << 23
"""The multiplications in one call of a kernel, which take a few milliseconds."""

_FIRST_SQUARES = np.float32(0.01)  # added to Adagrad's sums, which bounds a row's first steps


class TrainingState(NamedTuple):
    """What all threads share. They change `table` and `layer.weights` in place."""

    bags: Bags
    targets: Targets
    weights: Floats
    table: Floats2d
    dim: int
    layer: OutputLayer
    sampler: TargetSampler
    dropout: np.float32
    adaptive: bool  # Adagrad on all of a text's labels, or as in fastText, SGD on a random one
    output_rate: np.float32  # if adaptive, how far one error may move a score
    grades: Floats = np.empty(0, np.float32)  # for the squared loss, in standard deviations


class DescentWorkspace(NamedTuple):
    """One thread's working memory."""

    bag: RowsWorkspace
    pooled: Floats
    kept: Floats  # the share of each column that weight decay leaves
    errors: LossWorkspace


def new_descent_workspace(
    state: TrainingState, weight_decay: float, generator: np.random.Generator
) -> DescentWorkspace:
    pooled, kept = aligned_zeros(2, padded(state.dim))
    kept[: state.dim], kept[state.dim :] = 1 - weight_decay, 1
    most_targets = int(np.diff(state.targets.offsets).max(initial=1))
    errors = new_loss_workspace(state.layer, state.sampler, generator, most_targets)
    return DescentWorkspace(new_rows_workspace(state.bags), pooled, kept, errors)


def rows_each(state: TrainingState) -> int:
    """Return the mean number of rows in a text."""
    return state.bags.total // len(state.weights) + 1


def work_each(state: TrainingState) -> int:
    """Return roughly the multiplications in a step."""
    scores_all = state.layer.loss in (SOFTMAX, ONE_VS_ALL)
    outputs = len(state.layer.weights) if scores_all else 4 * state.sampler.longest
    return int((4 * rows_each(state) + outputs) * state.table.shape[1])


@kernel
def descend(
    state: TrainingState,
    workspace: DescentWorkspace,
    order: Ints,
    first_rate: float,
    last_rate: float,
) -> float:
    """Take a step for each text in `order`, and return the sum of their weighted losses."""
    errors, loss = workspace.errors, 0.0
    for visit in range(len(order)):
        rate = np.float32(first_rate + (last_rate - first_rate) * visit / len(order))
        lost, inputs, outputs = find_step(state, workspace, order, visit, rate)
        move_outputs(state, errors.rows, errors.amounts, outputs, workspace.pooled)
        move_inputs(state, workspace, inputs, errors.gradient, state.weights[order[visit]], rate)
        loss += lost
    return loss


@inline
def find_step(
    state: TrainingState, workspace: DescentWorkspace, order: Ints, visit: int, rate: Number
) -> tuple[Number, Number, Number]:
    """Return a text's weighted loss, and how many rows of the table and of the output should move.

    Those rows are left in `workspace.bag` and in `workspace.errors`.
    """
    _prefetch_coming(state, order, visit)
    bag, errors, pooled, text = workspace.bag, workspace.errors, workspace.pooled, order[visit]
    first, stop = state.targets.offsets[text], state.targets.offsets[text + 1]
    if not state.adaptive and state.layer.loss != ONE_VS_ALL:
        first += random_below(errors.random, stop - first)
        stop = first + 1

    if len(state.layer.tree) > CACHED_NODES and first < stop:
        prefetch_path(state.layer, state.sampler, state.targets.labels[first])
    prefetch_spellings(state.bags, text)
    inputs = unpack(state.bags, text, state.dropout, errors.random, bag)
    clear(pooled)
    pool(state.table, state.dim, bag.rows, bag.weights, inputs, pooled)
    if state.layer.loss == SQUARED:
        loss, outputs = find_value_error(state.layer, pooled, state.grades[text], errors)
    else:
        labels = state.targets.labels[first:stop]
        loss, outputs = find_errors(state.layer, state.sampler, pooled, labels, errors)

    output_rate = rate
    if state.adaptive:
        output_rate = state.output_rate / (np.float32(1) + dot(pooled, pooled))
    scale(errors.amounts[:outputs], state.weights[text] * output_rate)
    moves = rate != 0 and dot(errors.gradient, errors.gradient) != 0
    return state.weights[text] * loss, inputs * moves, outputs * (output_rate != 0)


@inline
def move_outputs(
    state: TrainingState, rows: Ids, amounts: Floats, count: Number, pooled: Floats
) -> None:
    for place in range(np.uint64(count)):
        add_scaled(state.layer.weights[np.uint64(rows[place])], amounts[place], pooled)


@inline
def move_inputs(
    state: TrainingState,
    workspace: DescentWorkspace,
    count: Number,
    gradient: Floats,
    weight: Number,
    rate: Number,
) -> None:
    """Move the first `count` rows of `workspace.bag` along the gradient of a text of `weight`."""
    table, bag, squared = state.table, workspace.bag, dot(gradient, gradient)
    for place in range(np.uint64(count)):
        step = weight * bag.weights[place]
        if state.adaptive:
            row = np.uint64(bag.rows[place])
            squares = table[row, np.uint64(state.dim)] + step * step * squared
            table[row, np.uint64(state.dim)] = squares
            step *= table[row, np.uint64(state.dim + 1)] / math.sqrt(squares + _FIRST_SQUARES)
        bag.weights[place] = rate * step
    push(table, bag.rows, bag.weights, count, gradient, workspace.kept)


@inline
def _prefetch_coming(state: TrainingState, order: Ints, visit: int) -> None:
    if visit + 2 < len(order):
        texts, soon, later = state.bags.texts, order[visit + 1], order[visit + 2]
        prefetch(texts.offsets, later)
        prefetch(state.targets.offsets, later)
        prefetch(state.weights, soon)
        prefetch(state.targets.labels, state.targets.offsets[soon])
        start = texts.offsets[soon]
        for entry in range(start, min(texts.offsets[soon + 1], start + 4 * LANES), LANES):
            prefetch(texts.rows, entry)
            prefetch(texts.weights, entry)
