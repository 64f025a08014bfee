"""gramlet's own table: a trie, with a probability and a back-off for each node."""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Floats, Number
from gramlet.engine.jit import inline
from gramlet.engine.simd import prefetch
from gramlet.models.ngram.matches import Matches, earlier_word, start_searches
from gramlet.models.ngram.trie import Trie, child, children_of, prefetch_child

CODES = 256


class Values(NamedTuple):
    """A number for each node. In a quantised model, the nodes past `exact` have codes instead."""

    exact: Floats
    codes: Bytes = np.zeros(0, np.uint8)
    codebooks: Floats = np.zeros((0, CODES), np.float32)  # a row for each level


class Table(NamedTuple):
    """Both values are log10. Every n-gram's context is in the trie.

    The last level has no back-offs. A back-off of -0.0 marks an n-gram that is not the context of
    another, and so has no bearing on the words after it.
    """

    trie: Trie
    log10_probs: Values
    backoffs: Values


def plain_values(table: Table) -> tuple[Floats, Floats]:
    """Return the probabilities and the back-offs, decoded if they are quantised."""
    return _decoded(table.trie, table.log10_probs), _decoded(table.trie, table.backoffs)


def _decoded(trie: Trie, values: Values) -> Floats:
    if not len(values.codes):
        return values.exact
    levels = np.split(values.codes, trie.starts[2:-1] - len(values.exact))
    decoded = [book[codes] for book, codes in zip(values.codebooks[1:], levels, strict=True)]
    return np.concatenate([values.exact, *decoded])


@inline
def _value(values: Values, level: Number, node: Number) -> Number:
    if node < len(values.exact):
        return values.exact[np.uint64(node)]
    return values.codebooks[level, values.codes[np.uint64(node - len(values.exact))]]


@inline
def _prefetch_value(values: Values, node: Number) -> None:
    if len(values.codes):
        prefetch(values.codes, node - len(values.exact))
    else:
        prefetch(values.exact, node)


@inline
def match_table(table: Table, matches: Matches, stop: int, limit: int) -> None:
    trie, rows, lows, highs = table.trie, matches.rows, matches.lows, matches.highs
    order, found = len(trie.starts) - 1, start_searches(matches, stop)
    for search in range(found):
        prefetch(trie.children, lows[search])
        prefetch(table.log10_probs.exact, lows[search])
        prefetch(table.backoffs.exact, lows[search])
    for length in range(1, order + 1):
        waiting = np.uint64(0)
        for search in range(found):
            row, node = np.uint64(rows[search]), lows[search]
            matches.lengths[row] = length
            matches.log10_probs[row] = _value(table.log10_probs, length - 1, node)
            if length == order:
                continue
            matches.backoffs[row, length - 1] = _value(table.backoffs, length - 1, node)
            low, high = children_of(trie, node)
            word = earlier_word(matches, row, length, limit)
            if not trie.starts[length] <= low <= high <= trie.starts[length + 1]:
                matches.log10_probs[row] = np.nan
            elif (word >= 0) & (low < high):
                prefetch_child(trie, low, high, word)
                rows[waiting], lows[waiting], highs[waiting] = row, low, high
                waiting += np.uint64(1)
        found = 0
        for search in range(np.int64(waiting)):
            row = np.uint64(rows[search])
            word = earlier_word(matches, row, length, limit)
            node = child(trie, lows[search], highs[search], word)
            if node >= 0:
                prefetch(trie.children, node)
                _prefetch_value(table.log10_probs, node)
                _prefetch_value(table.backoffs, node)
                rows[found], lows[found] = row, node
                found += 1
