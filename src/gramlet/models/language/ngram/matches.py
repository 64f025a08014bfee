"""What each kind of table finds: the longest n-gram that ends at each of a block of words.

A look-up is a chain of cache misses. Every table therefore takes a whole block one order at a
time, and prefetches for all of its words before it reads for any.
"""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Floats, Ids, Ints, Number
from gramlet.engine.kernels import inline, on_stack
from gramlet.limits import MAX_ORDER

FIRST = MAX_ORDER
"""The row of a block's first word. Its history comes before it."""
ROWS = FIRST + 128


class Matches(NamedTuple):
    """A row for each word of a block.

    A table's `match(table, matches, count, limit)` reads `ids` and fills the next three fields for
    the first `count` of `rows`, which ascend and have their ids in `lows`. A word's history ends
    before row `min(row, limit)`, so with a limit of `FIRST` every word follows the same history. A
    probability of NaN means a damaged table.
    """

    ids: Ids
    lengths: Ints
    log10_probs: Floats
    backoffs: Floats  # a column for each length of match
    # The searches under way: their rows, and what the table needs to go on with each.
    rows: Ints
    lows: Ints
    highs: Ints
    firsts: Ints
    words: Ints
    slots: Ints
    few: Ints
    many: Ints


_INTS, _FLOATS = np.empty(ROWS, np.int64), np.empty((ROWS, MAX_ORDER), np.float32)
new_matches = on_stack(
    Matches(_INTS.astype(np.int32), _INTS, _FLOATS[:, 0].copy(), _FLOATS, *[_INTS] * 8)
)


@inline
def start_searches(matches: Matches, stop: Number) -> Number:
    """Start a search for each row, with its word's id in `lows`. Return how many there are."""
    for row in range(FIRST, stop):
        matches.rows[row - FIRST], matches.lows[row - FIRST] = row, matches.ids[row]
    return np.uint64(stop - FIRST)


@inline
def earlier_word(matches: Matches, row: Number, length: Number, limit: int) -> Number:
    """Return the word before a match of `length`, or -1 if the longer n-gram cannot exist.

    It can exist only if its context does, which needs a match of `length` in the row before.
    """
    end: Number = min(np.int64(row), limit)
    word = np.int64(matches.ids[np.uint64(end - length)])
    return word | matches.lengths[np.uint64(end - 1)] - length >> 63
