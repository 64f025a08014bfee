"""A short cut for models of characters, whose n-grams mostly repeat: scores are remembered.

A word's score depends only on the last `order` words, so a hash of their ids is its key. Each key
has one slot, and the newest entry stays. Threads share the memo with no lock: a slot holds
`(key ^ entry, entry)`, so one that is half written matches no key.
"""

import numpy as np

from gramlet.engine.arrays import Ints, Ints2d, Number
from gramlet.engine.kernels import inline, on_stack
from gramlet.engine.simd import prefetch
from gramlet.models.language.ngram.matches import FIRST, ROWS, Matches

_MOST_WORDS = 1 << 12  # With more, as in any model of words, too few n-grams come again.
_LEAST_ORDER = 3  # Below this, the search is as quick.
_MOST_SLOTS = 1 << 18
_FACTOR = np.uint64(0x9E3779B97F4A7C15)

new_recalled = on_stack((np.empty(ROWS, np.int64), np.empty(ROWS + 1, np.int64)))
"""Room for each row's key, and for its entry: `length << 32 | log10 probability`, or 0 if none."""


def new_memo(counts: list[int]) -> Ints2d:
    """Return an empty memo for a model with these numbers of n-grams: no slots, if it is no use."""
    useful = counts[0] <= _MOST_WORDS and len(counts) >= _LEAST_ORDER
    return np.zeros((useful * min(2 << sum(counts).bit_length(), _MOST_SLOTS), 2), np.int64)


@inline
def _slot(memo: Ints2d, key: Number) -> Number:
    return np.uint64(key >> 40 & len(memo) - 1)


@inline
def recall(
    memo: Ints2d, order: int, matches: Matches, first: int, stop: int, keys: Ints, entries: Ints
) -> Number:
    """Look up rows `first` to `stop`, and list those that need a search. Return their number.

    Before the start of a text, `matches.ids` must hold -1.
    """
    # The hash is a polynomial, so each row's follows from the one before.
    key, power = np.uint64(0), np.uint64(1)
    for row in range(first - order, first):
        key, power = (key + np.uint64(matches.ids[row] + 1)) * _FACTOR, power * _FACTOR
    for row in range(np.uint64(first), np.uint64(stop)):
        leaving = np.uint64(matches.ids[row - np.uint64(order)] + 1) * power
        key = (key + np.uint64(matches.ids[row] + 1) - leaving) * _FACTOR
        keys[row] = key
        prefetch(memo, 2 * np.int64(_slot(memo, keys[row])))
    entries[FIRST] = matches.lengths[FIRST] = 1  # For an opening <s>, which has no score.
    for row in range(np.uint64(first), np.uint64(stop)):
        slot = _slot(memo, keys[row])
        entry = memo[slot, 1]
        entries[row] = entry & -np.int64(memo[slot, 0] ^ entry == keys[row])
        matches.lengths[row] = entry >> 32
    # A row that is not remembered needs the back-offs of the one before it. So may the next block.
    entries[stop], count = stop < ROWS, np.uint64(0)
    for row in range(np.uint64(FIRST), np.uint64(stop)):
        matches.rows[count], matches.lows[count] = row, matches.ids[row]
        count += np.uint64((entries[row] == 0) | (entries[row + np.uint64(1)] == 0))
    return count


@inline
def remember(memo: Ints2d, key: Number, length: Number, log10_prob: Number) -> None:
    slot, entry = _slot(memo, key), length << 32 | np.int64(np.float32(log10_prob).view(np.uint32))
    memo[slot, 0], memo[slot, 1] = key ^ entry, entry
