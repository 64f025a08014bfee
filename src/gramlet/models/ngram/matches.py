"""The question that each kind of table answers: the longest n-gram at each place in a block.

A look-up is a chain of cache misses. Every table therefore takes a whole block one order at a
time, and prefetches for all of its words before it reads for any.
"""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Floats, Ids, Ints, Number
from gramlet.engine.jit import inline
from gramlet.limits import MAX_ORDER

FIRST = MAX_ORDER
"""The row of a block's first word. Its history comes before it."""
ROWS = FIRST + 128
ZERO = MAX_ORDER
"""A column of `backoffs` that is never written."""


class Matches(NamedTuple):
    """A row for each word of a block. One thread uses it at a time.

    A table's `match(table, matches, stop, limit)` reads `ids` and fills the next three fields for
    rows `FIRST` to `stop`. A word's history ends before row `min(row, limit)`, so with a limit of
    `FIRST` all are alternatives. A probability of NaN means that the table is damaged.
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


def new_matches() -> Matches:
    lengths, *searches = np.zeros((9, ROWS), np.int64)
    log10_probs, backoffs = np.zeros(ROWS, np.float32), np.zeros((ROWS, ZERO + 1), np.float32)
    return Matches(np.zeros(ROWS, np.int32), lengths, log10_probs, backoffs, *searches)


@inline
def start_searches(matches: Matches, stop: int) -> int:
    """Start a search for each row, with its word's id in `lows`. Return how many there are."""
    for row in range(FIRST, stop):
        matches.rows[row - FIRST], matches.lows[row - FIRST] = row, matches.ids[row]
    return stop - FIRST


@inline
def earlier_word(matches: Matches, row: Number, length: Number, limit: int) -> Number:
    """Return the word before a match of `length`, or -1 if the longer n-gram cannot exist.

    It can only if its context does, and that is the match of the row before.
    """
    end: Number = min(np.int64(row), limit)
    word = np.int64(matches.ids[np.uint64(end - length)])
    return word | matches.lengths[np.uint64(end - 1)] - length >> 63
