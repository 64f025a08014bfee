"""Gradient descent that gives the same weights, to the bit, on any number of threads.

Texts are taken a batch at a time, in two phases. First the threads share out the texts, and find
each one's step while no weight changes. Then they share out the rows, and each applies the steps to
the rows that it owns, in the batch's order. So every row sees the same sums in the same order,
whoever does them. A text's random draws come from its place in the order.
"""

from typing import NamedTuple

import numpy as np

from gramlet.cluster_steps import Advance
from gramlet.embedding.tables import assign
from gramlet.engine.allowance import usable_cores
from gramlet.engine.arrays import (
    Bytes2d,
    Doubles2d,
    Floats,
    Floats2d,
    Ids,
    Ids2d,
    Ints,
    Number,
    aligned_zeros,
)
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.phases import claim, has_ended, in_phases
from gramlet.engine.random import mix
from gramlet.engine.simd import (
    BYTE_LANES,
    LANES,
    bytes_between,
    prefetch,
    prefetch_to_write,
    trailing_zeros,
)
from gramlet.models.classifier.descent import (
    PIECE_WORK,
    DescentWorkspace,
    TrainingState,
    find_step,
    move_inputs,
    move_outputs,
    work_each,
)

# Larger batches keep more threads busy. On validation cuts, these were as accurate as single steps.
_LARGEST = 256
_FEWEST_BATCHES = 32  # in an epoch
_MOST_LISTED = 1 << 25  # rows in a batch, if all its texts were as long as the longest
_TASK_WORK = 1 << 15  # multiplications: a few microseconds, beside which claiming a task is cheap
_TASKS_A_THREAD = 32  # in a batch: enough that the threads finish it at about the same time
_KEYS = 256
_KEYS_AT_ONCE = 2 * BYTE_LANES
_PREFETCHED_MOVES = 128  # In a longer list, the processor has by then learnt to fetch ahead.


class Moves(NamedTuple):
    """For each text of a batch, some rows that are to move along one direction."""

    counts: Ids2d  # in column 0. The rest keeps each text's count on a cache line of its own.
    rows: Ids2d
    amounts: Floats2d
    keys: Bytes2d  # a hash of each row. A thread owns the rows with a range of keys.
    directions: Floats2d


class Batch(NamedTuple):
    """What the first phase hands to the second."""

    inputs: Moves
    outputs: Moves
    losses: Doubles2d  # likewise: the sum so far for each place in a batch
    texts_a_task: int
    owners: int  # the tasks of the second phase


def _batch_size(state: TrainingState, visits: int) -> int:
    """Return how many texts are scored by the same weights. Threads must play no part in it."""
    return max(
        min(visits // _FEWEST_BATCHES, _LARGEST, _MOST_LISTED // (state.bags.largest + 1)), 1
    )


def visit_in_batches(
    state: TrainingState,
    order: Ints,
    rate: float,
    seed: int,
    workspaces: list[DescentWorkspace],
    advance: Advance,
) -> float:
    """Take a step for each text in `order`, with up to a thread for each workspace.

    Return the sum of their weighted losses.
    """
    size, each, some = _batch_size(state, len(order)), work_each(state), workspaces[0]
    texts_a_task = 1 + _TASK_WORK // each
    threads = min(len(workspaces), usable_cores(), max(size // (2 * texts_a_task), 1))
    # A text's data is fetched while the one before it is scored, so they should share a thread.
    texts_a_task = max(texts_a_task, size // (_TASKS_A_THREAD * threads))
    inputs = _new_moves(size, len(some.bag.rows), len(some.errors.gradient))
    outputs = _new_moves(size, len(some.errors.rows), len(some.pooled))
    batch = Batch(inputs, outputs, np.zeros((size, LANES)), texts_a_task, threads)
    phases = 2 * -(-len(order) // size)

    def work(thread: int, counters: Ints, first: int, stop: int) -> int:
        own = workspaces[thread]
        return _descend(state, own, batch, order, np.float32(rate), seed, counters, first, stop)

    at_once = 2 + 2 * threads * PIECE_WORK // (size * each)
    in_phases(work, phases, at_once, threads, lambda done: advance(done * len(order) / phases))
    return float(batch.losses.sum())


def _new_moves(texts: int, rows: int, width: int) -> Moves:
    # An odd multiple, or the starts of all the lists would compete for a few places in the cache.
    shape = texts, (-(-rows // _KEYS_AT_ONCE) | 1) * _KEYS_AT_ONCE
    lists = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.uint8)
    return Moves(np.zeros((texts, LANES), np.int32), *lists, aligned_zeros(texts, width))


@kernel
def _descend(
    state: TrainingState,
    workspace: DescentWorkspace,
    batch: Batch,
    order: Ints,
    rate: np.float32,
    seed: int,
    counters: Ints,
    first_phase: int,
    stop_phase: int,
) -> int:
    for phase in range(first_phase, stop_phase):
        start = phase // 2 * len(batch.losses)
        size = min(len(batch.losses), len(order) - start)
        tasks = batch.owners if phase % 2 else (size - 1) // batch.texts_a_task + 1
        task, done = claim(counters, phase), 0
        while task < tasks:
            if phase % 2:
                _apply_steps(state, workspace, batch, order[start : start + size], rate, task)
            else:
                first = task * batch.texts_a_task
                for place in range(first, min(first + batch.texts_a_task, size)):
                    _note_step(state, workspace, batch, order, start + place, place, rate, seed)
            task, done = claim(counters, phase), done + 1
        if not has_ended(counters, phase, done, tasks):
            return phase
    return stop_phase


@inline
def _note_step(
    state: TrainingState,
    workspace: DescentWorkspace,
    batch: Batch,
    order: Ints,
    visit: Number,
    place: Number,
    rate: Number,
    seed: Number,
) -> None:
    bag, errors = workspace.bag, workspace.errors
    errors.random[0] = mix(np.uint64(seed ^ visit), np.uint64(0x9E3779B97F4A7C15))
    loss, inputs, outputs = find_step(state, workspace, order, visit, rate)
    batch.losses[place, 0] += loss
    _note(batch.inputs, place, bag.rows, bag.weights, inputs, errors.gradient)
    _note(batch.outputs, place, errors.rows, errors.amounts, outputs, workspace.pooled)


@inline
def _note(
    moves: Moves, place: Number, rows: Ids, amounts: Floats, count: Number, direction: Floats
) -> None:
    moves.counts[place, 0] = count
    if count:
        assign(moves.directions[place], direction)
    noted_rows, noted_amounts, keys = moves.rows[place], moves.amounts[place], moves.keys[place]
    for at in range(np.uint64(count)):
        noted_rows[at], noted_amounts[at] = rows[at], amounts[at]
        keys[at] = np.uint32(np.uint32(rows[at]) * np.uint32(0x9E3779B1)) >> np.uint32(24)


@inline
def _apply_steps(
    state: TrainingState,
    workspace: DescentWorkspace,
    batch: Batch,
    texts: Ints,
    rate: Number,
    owner: Number,
) -> None:
    bag, errors, inputs, outputs = workspace.bag, workspace.errors, batch.inputs, batch.outputs
    keys = owner * _KEYS // batch.owners, (owner + 1) * _KEYS // batch.owners - 1
    for place in range(len(texts)):
        if place + 1 < len(texts):
            _prefetch_moves(outputs, place + 1)
            _prefetch_moves(inputs, place + 1)
        # Both lists come before either move, which gives their rows longer to arrive.
        own_outputs = _owned(outputs, place, keys, state.layer.weights, errors.rows, errors.amounts)
        own_inputs = _owned(inputs, place, keys, state.table, bag.rows, bag.weights)
        move_outputs(state, errors.rows, errors.amounts, own_outputs, outputs.directions[place])
        if own_inputs:
            weight = state.weights[texts[place]]
            move_inputs(state, workspace, own_inputs, inputs.directions[place], weight, rate)


@inline
def _prefetch_moves(moves: Moves, place: Number) -> None:
    """Start to fetch a text's lists, which are likely to be in the cache of another core."""
    prefetch(moves.counts, (place + 2) * LANES)
    listed = min(moves.counts[place, 0], _PREFETCHED_MOVES)
    for at in range(0, listed, LANES):
        prefetch(moves.rows[place], at)
        prefetch(moves.amounts[place], at)
        prefetch(moves.keys[place], at)
    for column in range(0, moves.directions.shape[1] if listed else 0, LANES):
        prefetch(moves.directions[place], column)


@inline
def _owned(
    moves: Moves, place: Number, keys: Number, matrix: Floats2d, rows: Ids, amounts: Floats
) -> Number:
    """Copy out a text's moves from the first of `keys` to the last, and return their number.

    Every thread looks through every text, so it does that many keys at a time.
    """
    listed, count, width = moves.counts[place, 0], np.uint64(0), matrix.shape[1]
    noted_rows, noted_amounts, (low, high) = moves.rows[place], moves.amounts[place], keys
    for start in range(0, listed, _KEYS_AT_ONCE):
        bits = bytes_between(moves.keys[place], start, low, high)
        bits |= bytes_between(moves.keys[place], start + BYTE_LANES, low, high) << BYTE_LANES
        if listed - start < _KEYS_AT_ONCE:
            bits &= (1 << (listed - start)) - 1
        while bits:
            at = np.uint64(start + trailing_zeros(bits))
            rows[count], amounts[count] = noted_rows[at], noted_amounts[at]
            for column in range(0, width, LANES):
                prefetch_to_write(matrix, noted_rows[at] * width + column)
            bits, count = bits & (bits - 1), count + np.uint64(1)
    return np.int64(count)
