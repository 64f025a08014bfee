"""From an ARPA file to a table.

Odd files are read as KenLM reads them. Of an n-gram that is listed twice, the first entry counts.
`<unk>` and `<UNK>` are one word, and of that the last entry counts.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Flags, Floats, Ints2d, offsets_of
from gramlet.engine.budget import Budget
from gramlet.engine.progress import progress
from gramlet.engine.simd import LANES
from gramlet.engine.texts import pack
from gramlet.errors import warn
from gramlet.formats.arpa import ArpaEntries, ArpaFile
from gramlet.models.language.ngram.backoffs import fill_missing, mark_contexts
from gramlet.models.language.ngram.building import (
    Branches,
    attach,
    chains,
    repeats,
    sorting_order,
    tree_of,
    union,
)
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import (
    ABSENT,
    Nodes,
    Trie,
    find,
    find_contexts,
    indexed,
    new_trie,
    spelling,
)
from gramlet.models.language.tokens import MARKERS, UNKNOWN, UPPER_UNKNOWN
from gramlet.text.vocabulary import Vocabulary

UNLISTED_LOG10_PROB = -100.0  # As in KenLM.


class _Words(NamedTuple):
    vocabulary: Vocabulary
    table: Ints2d  # the vocabulary's, in which <UNK> too has the id of <unk>
    lists_unknown: bool
    log10_probs: Floats
    backoffs: Floats


def from_arpa(
    file: ArpaFile,
    budget: Budget,
    threads: int,
    needed: Sequence[str] = MARKERS,
    unlisted_log10_prob: float = UNLISTED_LOG10_PROB,
) -> tuple[Vocabulary, NgramTable]:
    """Return a file's model. Missing suffixes and contexts are added, which changes no score.

    So are any missing ones of the `needed` words, the first of which is `<unk>`.
    """
    words = _read_words(file, needed, unlisted_log10_prob, threads)
    trie = new_trie(offsets_of([len(words.vocabulary), *file.counts[1:]]), budget)
    log10_probs, backoffs = np.empty(trie.size, np.float32), np.empty(trie.inner, np.float32)
    log10_probs[trie.level(0)] = words.log10_probs
    backoffs[trie.level(0)] = words.backoffs[: trie.inner]
    orphans: list[ArpaEntries] = []
    with progress("reading", trie.size) as advance:
        for level in range(1, trie.order):
            above = indexed(_top(trie, level), budget, threads)
            orphans += _read_level(file, words, above, trie, log10_probs, backoffs, threads)
            advance(file.counts[level])
    trie = indexed(_top(trie, trie.order), budget, threads)
    log10_probs, backoffs = log10_probs[: trie.size], backoffs[: trie.inner]
    contexts = find_contexts(trie, budget, threads)
    if orphans or contexts.max() == ABSENT:
        table = NgramTable(trie, log10_probs, backoffs)
        trie, log10_probs, backoffs = _completed(table, contexts, orphans, budget, threads)
        contexts = find_contexts(trie, budget, threads)
        fill_missing(trie, contexts, log10_probs, backoffs)
    mark_contexts(trie, contexts, backoffs)
    return words.vocabulary, NgramTable(trie, log10_probs, backoffs)


def _read_words(
    file: ArpaFile, needed: Sequence[str], unlisted_log10_prob: float, threads: int
) -> _Words:
    listed, log10_probs, backoffs = file.unigrams(threads)
    markers = Vocabulary(pack([*needed, UPPER_UNKNOWN]), np.zeros(len(needed) + 1, np.int64))
    spellings = markers.take(np.array([UNKNOWN, len(needed)]))
    is_unknown = spellings.ids(listed.texts) >= 0
    ordinary = listed.take(np.flatnonzero(~is_unknown)).distinct()
    vocabulary = markers.take(np.arange(1)).merged(ordinary)
    vocabulary = vocabulary.merged(markers.take(np.arange(len(needed))))
    rows = listed.ids(vocabulary.texts)
    rows[UNKNOWN] = np.flatnonzero(is_unknown).max(initial=-1)
    if missing := vocabulary.take(np.flatnonzero(rows < 0)).words:
        message = "%s has no %s, which gets a log10 probability of %g"
        warn(message, file.name, " or ".join(missing), unlisted_log10_prob)
    table = vocabulary.merged(spellings).table
    table[table[:, 1] == len(vocabulary), 1] = UNKNOWN
    return _Words(
        vocabulary,
        table,
        bool(is_unknown.any()),
        np.append(log10_probs, np.float32(unlisted_log10_prob))[rows],
        np.append(backoffs, np.float32(0))[rows],
    )


def _top(trie: Trie, levels: int) -> Trie:
    """Return the first `levels` levels of a trie, without an index."""
    starts = trie.starts[: levels + 1].copy()
    return Trie(starts, trie.words[: starts[-1] + LANES], trie.children[: starts[-2] + 1])


def _some(entries: ArpaEntries, kept: Flags) -> ArpaEntries:
    return ArpaEntries._make(np.ascontiguousarray(each[..., kept]) for each in entries)


def _with_suffixes(
    above: Trie, lists_unknown: bool, entries: ArpaEntries
) -> tuple[Nodes, ArpaEntries]:
    if not lists_unknown:  # KenLM then never looks further back than an unknown word.
        entries = _some(entries, (entries.ids[1:] != UNKNOWN).all(axis=0))
    nodes = entries.ids[-1].view(np.uint32)
    for words in entries.ids[-2:0:-1]:
        nodes = find(above, nodes, words)
    return nodes, entries


def _read_level(
    file: ArpaFile,
    words: _Words,
    above: Trie,
    trie: Trie,
    log10_probs: Floats,
    backoffs: Floats,
    threads: int,
) -> list[ArpaEntries]:
    """Add the level below `above` to the trie. Return the entries whose suffix is missing."""
    level, start, end = above.order, above.size, above.size
    suffixes = np.empty(file.counts[level], np.uint32)
    columns = [trie.words, log10_probs, backoffs][: 2 if level + 1 == trie.order else 3]
    orphans = []
    placed = partial(_with_suffixes, above, words.lists_unknown)
    for nodes, entries in file.entries(level + 1, words.table, placed, threads):
        if (lost := nodes == ABSENT).any():
            orphans.append(_some(entries, lost))
            nodes, entries = nodes[~lost], _some(entries, ~lost)
        suffixes[end - start : end - start + len(nodes)] = nodes - np.uint32(above.inner)
        values: list[NDArray[Any]] = [entries.ids[0], entries.log10_probs, entries.backoffs]
        for column, block in zip(columns, values, strict=False):
            column[end : end + len(nodes)] = block
        end += len(nodes)

    branches = Branches(suffixes[: end - start], trie.words[start:end])
    if (order := sorting_order(branches, above.size - above.inner, threads)) is not None:
        for column in (branches.parents, *(each[start:end] for each in columns)):
            column[:] = column.take(order)
    if len(repeated := repeats(branches)):  # The sort has kept these in the file's order.
        for column in (branches.parents, *(each[start:end] for each in columns)):
            column[: -len(repeated)] = np.delete(column, repeated)
        end -= len(repeated)
    trie.starts[level + 1] = end
    attach(trie, level, suffixes[: end - start])
    return orphans


def _completed(
    table: NgramTable,
    contexts: Nodes,
    orphans: list[ArpaEntries],
    budget: Budget,
    threads: int,
) -> tuple[Trie, Floats, Floats]:
    """Add the `orphans`, whose suffix is missing, and every missing part, with NaN for now."""
    old, incomplete = table.trie, [entries.ids for entries in orphans]
    for level in range(2, old.order):
        for nodes in old.pieces(level):
            if (lost := contexts[nodes] == ABSENT).any():
                incomplete.append(np.ascontiguousarray(spelling(old, level, nodes)[:, lost]))
    prefixes = [ids[:length] for ids in incomplete for length in range(2, len(ids))]
    trees = [tree_of(old), *map(chains, [*incomplete[: len(orphans)], *prefixes])]
    trie, places = union(trees, int(old.starts[1]), budget, threads)
    log10_probs, backoffs = np.full(trie.size, np.nan, np.float32), np.zeros(trie.size, np.float32)
    moved = np.concatenate(places[0])
    log10_probs[moved], backoffs[moved[: old.inner]] = table.log10_probs, table.backoffs
    for entries, (*_, found) in zip(orphans, places[1:], strict=False):
        rows = np.unique(found, return_index=True)[1]
        rows = rows[np.isnan(log10_probs[found[rows]])]
        log10_probs[found[rows]] = entries.log10_probs[rows]
        backoffs[found[rows]] = entries.backoffs[rows]
    return trie, log10_probs, backoffs[: trie.inner]
