"""gramlet's own table: a trie, with a probability and a back-off for each node."""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Floats, Number
from gramlet.engine.kernels import inline
from gramlet.engine.simd import LANES, prefetch
from gramlet.models.language.ngram.matches import Matches, earlier_word
from gramlet.models.language.ngram.trie import (
    Trie,
    child_of_few,
    child_of_many,
    children_of,
    home_slot,
    prefetch_few,
)


class NgramTable(NamedTuple):
    """Both values are log10. Every n-gram's context is in the trie.

    The last level has no back-offs. A back-off of -0.0 marks an n-gram that is not the context of
    another, and so has no bearing on the words after it.
    """

    trie: Trie
    log10_probs: Floats
    backoffs: Floats


@inline
def _prefetch_node(table: NgramTable, node: Number) -> None:
    prefetch(table.log10_probs, node)
    inner = node * (node < len(table.backoffs))  # The last level has only probabilities.
    prefetch(table.trie.children, inner)
    prefetch(table.backoffs, inner)


@inline
def match_table(table: NgramTable, matches: Matches, count: Number, limit: int) -> None:
    # The processor cannot predict whether a search succeeds, or has few siblings or many. To avoid
    # branches, a row is written to the end of every list, which then grows by a condition's 0 or 1.
    trie, rows, lows, highs = table.trie, matches.rows, matches.lows, matches.highs
    few, many, words, slots = matches.few, matches.many, matches.words, matches.slots
    order, found = len(trie.starts) - 1, count
    for search in range(found):
        _prefetch_node(table, lows[search])
        matches.lengths[np.uint64(rows[search])] = 1
    for length in range(1, order):
        first, last = trie.starts[length], trie.starts[length + 1]
        among_few = among_many = np.uint64(0)
        for search in range(found):
            row, node = np.uint64(rows[search]), lows[search]
            matches.log10_probs[row] = table.log10_probs[np.uint64(node)]
            matches.backoffs[row, np.uint64(length - 1)] = table.backoffs[np.uint64(node)]
            low, high = children_of(trie, node)
            if (low - first) | (high - low) | (last - high) < 0:
                matches.log10_probs[row] = np.nan
                continue
            word = earlier_word(matches, row, length, limit)
            matches.firsts[row], highs[row], words[row] = low, high, word
            few[among_few] = many[among_many] = row
            is_few = (word >= 0) & (low < high) & (high - low <= LANES)
            among_few += np.uint64(is_few)
            among_many += np.uint64((word >= 0) & (high - low > LANES))
            prefetch_few(trie, low * is_few)
            # Few siblings mostly share a cache line, so their values need not wait for the search.
            _prefetch_node(table, low * is_few)
        for search in range(among_many):
            row = np.uint64(many[search])
            slots[search] = home_slot(trie, matches.firsts[row], words[row])
        found = np.uint64(0)
        for search in range(among_few):
            row = np.uint64(few[search])
            node = child_of_few(trie, matches.firsts[row], highs[row], words[row])
            found = _continue_search(table, matches, found, row, node)
        for search in range(among_many):
            row = np.uint64(many[search])
            node = child_of_many(trie, matches.firsts[row], highs[row], words[row], slots[search])
            found = _continue_search(table, matches, found, row, node)
    for search in range(found):
        row = np.uint64(rows[search])
        matches.log10_probs[row] = table.log10_probs[np.uint64(lows[search])]


@inline
def _continue_search(
    table: NgramTable, matches: Matches, found: Number, row: Number, node: Number
) -> Number:
    """List a search for the next level if it has found its node. Return the list's new length."""
    exists = node < matches.highs[row]
    matches.lengths[row] += exists
    matches.rows[found], matches.lows[found] = row, node
    _prefetch_node(table, node * exists)
    return found + np.uint64(exists)
