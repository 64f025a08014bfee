"""A step of training, in two halves that threads share in different ways.

`find_gradients` only reads the table. `descend` then moves the rows of one owner by sparse Adam.
What happens to a row does not depend on who owns it, or on how many owners there are.
"""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.tables import add_scaled, clear, dot, pool
from gramlet.engine.arrays import Floats, Floats2d, Floats3d, Ids, Ints, Number, aligned_zeros
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import LANES, prefetch_to_write
from gramlet.models.sentences.losses import PairLoss, PairWorkspace, differentiate

_DECAY, _SQUARE_DECAY, _EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)
_AHEAD = 2  # How many rows before its update a row is fetched into the cache.
_SCATTER = 0x9E3779B9  # 2**32 over the golden ratio. Its multiples spread evenly over 32 bits.


class GramTrainingState(NamedTuple):
    """What all threads share. Text `i` sums the rows `ids[offsets[i]:offsets[i + 1]]`."""

    ids: Ids
    offsets: Ints
    table: Floats2d
    moments: Floats3d  # for each row, the running means of its gradient and of its square
    rates: Floats  # each row's multiple of the learning rate
    tanh: bool
    penalty: float  # L2, on the rows that a step moves


class UpdateWorkspace(NamedTuple):
    """One thread's linked lists: for each row of the table, the items of the batch that use it.

    With them a row's gradient is summed, and the row is moved, once in a step.
    """

    owner: int  # It moves the rows of this owner, numbered from 0,
    owners: int  # of this many.
    ones: Floats  # the weights for `pool`
    latest: Ids  # for each row of the table, its last use, or -1
    earlier: Ids  # for each use, the one before it of the same row, or -1
    rows: Ids  # for each use, its row
    items: Ids  # for each use, its item
    distinct: Ids  # the rows that are used
    gradient: Floats


def new_update_workspace(
    state: GramTrainingState, room: int, owner: int, owners: int
) -> UpdateWorkspace:
    """Return a workspace for batches that use up to `room` rows, repeats included."""
    size, width = state.table.shape
    ones, (earlier, rows, items) = np.ones(room, np.float32), np.empty((3, room), np.int32)
    latest, distinct = np.full(size, -1, np.int32), np.zeros(size + _AHEAD, np.int32)
    gradient = aligned_zeros(width)
    return UpdateWorkspace(owner, owners, ones, latest, earlier, rows, items, distinct, gradient)


def find_gradients(
    state: GramTrainingState, objective: PairLoss, batch: PairWorkspace, ones: Floats, pairs: Ids
) -> float:
    """Return the mean loss of a batch of pairs, and leave its texts and gradients in `batch`."""
    size = pairs.size
    batch.texts[:size] = pairs.ravel()
    _encode(state, batch, ones, size)
    if state.tanh:
        slopes = 1 - np.tanh(batch.vectors[:size], out=batch.vectors[:size]) ** 2
    loss = differentiate(objective, batch, size)
    if state.tanh:
        batch.gradients[:size] *= slopes
    return loss


def descend(
    state: GramTrainingState,
    batch: PairWorkspace,
    uses: UpdateWorkspace,
    size: int,
    rate: float,
    number: int,
) -> None:
    """Move one owner's rows by the gradients of `size` items, in the `number`th step from 1."""
    # Adam's correction for moments that start at zero.
    correction = (1 - float(_SQUARE_DECAY) ** number) ** 0.5 / (1 - float(_DECAY) ** number)
    _descend(state, batch, uses, size, rate * correction)


@kernel
def _encode(state: GramTrainingState, batch: PairWorkspace, ones: Floats, size: int) -> None:
    for item in range(size):
        text, vector = batch.texts[item], batch.vectors[item]
        rows = state.ids[state.offsets[text] : state.offsets[text + 1]]
        clear(vector)
        pool(state.table, len(vector), rows, ones, len(rows), vector)


@kernel
def _descend(
    state: GramTrainingState, batch: PairWorkspace, uses: UpdateWorkspace, size: int, rate: float
) -> None:
    count, width = 0, len(uses.gradient)
    for use in range(_list_own_uses(state, batch, uses, size)):
        uses.distinct[count] = row = uses.rows[use]
        count += uses.latest[row] < 0
        uses.earlier[use], uses.latest[row] = uses.latest[row], use

    for place in range(count):
        row, soon = uses.distinct[place], np.int64(uses.distinct[place + _AHEAD])
        for column in range(0, width, LANES):
            prefetch_to_write(state.table, soon * width + column)
            prefetch_to_write(state.moments, 2 * soon * width + column)
            prefetch_to_write(state.moments, (2 * soon + 1) * width + column)
        clear(uses.gradient)
        add_scaled(uses.gradient, np.float32(2 * state.penalty), state.table[row])
        while uses.latest[row] >= 0:
            use = uses.latest[row]
            add_scaled(uses.gradient, np.float32(1), batch.gradients[uses.items[use]])
            uses.latest[row] = uses.earlier[use]
        moments, scaled = state.moments[row], np.float32(rate * state.rates[row])
        _adam(state.table[row], moments[0], moments[1], uses.gradient, scaled)


@inline
def _list_own_uses(
    state: GramTrainingState, batch: PairWorkspace, uses: UpdateWorkspace, size: int
) -> Number:
    """Fill in `uses.rows` and `uses.items` for this owner's rows, and return how many there are."""
    count = 0
    for item in range(size):
        gradient = batch.gradients[item]
        if dot(gradient, gradient) == 0:  # It meets the margin, and is no other item's negative.
            continue
        text = batch.texts[item]
        for row in state.ids[state.offsets[text] : state.offsets[text + 1]]:
            uses.rows[count], uses.items[count] = row, item
            # Rows are in order of frequency, so runs of them would not be equal shares of the work.
            count += (row * _SCATTER & 0xFFFFFFFF) * uses.owners >> 32 == uses.owner
    return count


@inline
def _adam(values: Floats, means: Floats, squares: Floats, gradient: Floats, rate: Number) -> None:
    for column in range(np.uint64(len(values))):
        slope = gradient[column]
        mean = slope + _DECAY * (means[column] - slope)
        square = slope * slope + _SQUARE_DECAY * (squares[column] - slope * slope)
        means[column], squares[column] = mean, square
        values[column] -= rate * mean / (np.sqrt(square) + _EPSILON)
