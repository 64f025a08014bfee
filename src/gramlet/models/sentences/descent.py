"""A round of training, in two halves that threads share in different ways.

`find_gradients` only reads the table. `descend` then moves the rows of one owner by sparse Adam,
a step for each batch of the round that uses the row. What happens to a row does not depend on who
owns it, or on how many owners there are.
"""

import math
from typing import NamedTuple

import numpy as np

from gramlet.embedding.tables import add_scaled, clear, dot, pool
from gramlet.engine.arrays import Floats, Floats2d, Floats3d, Ids, Ints, Number, aligned_zeros
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import LANES, prefetch, prefetch_to_write
from gramlet.models.sentences.losses import PairLoss, PairWorkspace, differentiate

_DECAY, _SQUARE_DECAY, _EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)
_AHEAD = 2  # How many turns before its own a row or a gradient is fetched into the cache.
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


class Round(NamedTuple):
    """What the batches of a round have found. They have their items end to end."""

    texts: Ids  # for each item
    gradients: Floats2d  # for each item
    starts: Ids  # Batch `i` has the items from `starts[i]`
    stops: Ids  # up to `stops[i]`.
    rates: Floats  # for each batch


class UpdateWorkspace(NamedTuple):
    """One thread's index: for each of its rows, the items of the round that use it.

    With it a row takes all its steps while it is in the cache. Much of training's time goes to
    fetching rows and their moments from memory, and the batches of a round share many rows.
    """

    owner: int  # It moves the rows of this owner, numbered from 0,
    owners: int  # of this many.
    rows: Ids  # for each use, its row
    items: Ids  # for each use, its item
    distinct: Ids  # the rows that are used
    by_row: Ids  # `items`, with those of each row together, in the order of `distinct`
    ends: Ids  # for each row of the table, where its items end in `by_row`, or 0
    gradient: Floats


def new_update_workspace(
    state: GramTrainingState, room: int, owner: int, owners: int
) -> UpdateWorkspace:
    """Return a workspace for rounds that use up to `room` rows, repeats included."""
    size, width = state.table.shape
    rows, items, by_row = np.zeros((3, room + _AHEAD), np.int32)
    distinct, ends = np.zeros((2, size + _AHEAD), np.int32)
    return UpdateWorkspace(owner, owners, rows, items, distinct, by_row, ends, aligned_zeros(width))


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


def corrected(rate: float, step: int) -> float:
    """Return the rate of a step, counted from 1, with Adam's correction for its zero moments."""
    return rate * math.sqrt(1 - float(_SQUARE_DECAY) ** step) / (1 - float(_DECAY) ** step)


@kernel
def _encode(state: GramTrainingState, batch: PairWorkspace, ones: Floats, size: int) -> None:
    for item in range(size):
        text, vector = batch.texts[item], batch.vectors[item]
        rows = state.ids[state.offsets[text] : state.offsets[text + 1]]
        clear(vector)
        pool(state.table, len(vector), rows, ones, len(rows), vector)


@kernel
def descend(state: GramTrainingState, found: Round, uses: UpdateWorkspace) -> None:
    """Move one owner's rows by the gradients of a round."""
    use, width = 0, len(uses.gradient)
    for place in range(_group_by_row(uses, _list_own_uses(state, found, uses))):
        row, soon = uses.distinct[place], np.int64(uses.distinct[place + _AHEAD])
        for column in range(0, width, LANES):
            prefetch_to_write(state.table, soon * width + column)
            prefetch_to_write(state.moments, 2 * soon * width + column)
            prefetch_to_write(state.moments, (2 * soon + 1) * width + column)
        batch, end, moments = 0, uses.ends[row], state.moments[row]
        uses.ends[row] = 0
        while use < end:
            while found.stops[batch] <= uses.by_row[use]:
                batch += 1
            clear(uses.gradient)
            add_scaled(uses.gradient, np.float32(2 * state.penalty), state.table[row])
            while use < end and uses.by_row[use] < found.stops[batch]:
                for column in range(0, width, LANES):
                    prefetch(found.gradients, np.int64(uses.by_row[use + _AHEAD]) * width + column)
                add_scaled(uses.gradient, np.float32(1), found.gradients[uses.by_row[use]])
                use += 1
            rate = found.rates[batch] * state.rates[row]
            _adam(state.table[row], moments[0], moments[1], uses.gradient, rate)


@inline
def _list_own_uses(state: GramTrainingState, found: Round, uses: UpdateWorkspace) -> Number:
    """Fill in `uses.rows` and `uses.items` for this owner's rows, and return how many there are."""
    count = 0
    for batch in range(len(found.rates)):
        for item in range(found.starts[batch], found.stops[batch]):
            gradient, text = found.gradients[item], found.texts[item]
            if dot(gradient, gradient) == 0:  # It meets the margin, and is no other's negative.
                continue
            for row in state.ids[state.offsets[text] : state.offsets[text + 1]]:
                uses.rows[count], uses.items[count] = row, item
                # Rows are in order of frequency, so runs of them would be unequal shares of work.
                count += (row * _SCATTER & 0xFFFFFFFF) * uses.owners >> 32 == uses.owner
    return count


@inline
def _group_by_row(uses: UpdateWorkspace, count: Number) -> Number:
    """Fill in the rest of the index by a counting sort, and return the number of distinct rows."""
    distinct = start = 0
    for row in uses.rows[:count]:
        uses.distinct[distinct] = row
        distinct += uses.ends[row] == 0
        uses.ends[row] += 1
    for row in uses.distinct[:distinct]:
        uses.ends[row], start = start, start + uses.ends[row]
    for use in range(count):
        row = uses.rows[use]
        uses.by_row[uses.ends[row]] = uses.items[use]
        uses.ends[row] += 1
    return distinct


@inline
def _adam(values: Floats, means: Floats, squares: Floats, gradient: Floats, rate: Number) -> None:
    for column in range(np.uint64(len(values))):
        slope = gradient[column]
        mean = slope + _DECAY * (means[column] - slope)
        square = slope * slope + _SQUARE_DECAY * (squares[column] - slope * slope)
        means[column], squares[column] = mean, square
        values[column] -= rate * mean / (np.sqrt(square) + _EPSILON)
