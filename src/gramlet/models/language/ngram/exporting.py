"""From a table to an ARPA file, or to one of KenLM's binary files."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gramlet.engine.arrays import Floats, Ids
from gramlet.engine.budget import Budget
from gramlet.engine.texts import Texts
from gramlet.errors import InputError, warn
from gramlet.formats.arpa_writer import write_arpa
from gramlet.formats.kenlm import PackedTrie, TrieLayout
from gramlet.formats.kenlm_writer import (
    FileOptions,
    ProbingLevel,
    lengthen_keys,
    word_hashes,
    write_probing,
    write_trie,
)
from gramlet.models.language.ngram.packing import packed
from gramlet.models.language.ngram.parameters import NgramParameters
from gramlet.models.language.ngram.settings import file_format
from gramlet.models.language.ngram.storage import WHITESPACE, whole_table
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import Trie, each_piece, parents, spelling
from gramlet.models.language.tokens import upper_unknown
from gramlet.paths import FilePath
from gramlet.text.vocabulary import Vocabulary

_KENLM_ORDER = 6


def export(parameters: NgramParameters, path: FilePath, budget: Budget, threads: int) -> None:
    """Write the format that the extension names."""
    table, order = whole_table(parameters, threads), len(parameters.counts)
    if parameters.tokenizer != WHITESPACE:
        message = "%s holds no tokenizer, so give its readers text that is split as %s splits it"
        warn(message, path, parameters.tokenizer.name)
    if (suffix := file_format(path, order)) == ".arpa":
        if upper_unknown(parameters.vocabulary) is not None:
            raise InputError(
                f"{path}: ARPA's readers would take the model's word <UNK> for <unk>; "
                "save it as .klm, or train it again"
            )
        to_arpa(parameters.vocabulary.texts, table, path, threads)
        return
    if order > _KENLM_ORDER:
        warn("%s can be read only by a KenLM built with KENLM_MAX_ORDER=%d", path, order)
    vocabulary, options = parameters.vocabulary, FileOptions()
    if suffix != ".trie":
        to_probing(vocabulary.texts, table, path, options, budget, threads)
    elif isinstance(trie := parameters.table, PackedTrie) and _fits(vocabulary.texts, trie):
        write_trie(path, vocabulary.texts, trie, options)
    else:
        to_trie(vocabulary, table, path, TrieLayout(), options, budget, threads)


def _fits(words: Texts, trie: PackedTrie) -> bool:
    """Return whether KenLM would give words the ids of a trie, which may have listed one twice."""
    hashes = word_hashes(words)[1:]
    return bool(words.size == trie.counts[0] and (hashes[:-1] < hashes[1:]).all())


def to_trie(
    vocabulary: Vocabulary,
    table: NgramTable,
    path: FilePath,
    layout: TrieLayout,
    options: FileOptions,
    budget: Budget,
    threads: int,
) -> None:
    vocabulary, trie = packed(vocabulary, table, layout, budget, threads)
    write_trie(path, vocabulary.texts, trie, options)


def to_arpa(
    words: Texts, table: NgramTable, path: FilePath, threads: int, preamble: bytes = b""
) -> None:
    trie, log10_probs, backoffs = table

    def listing(order: int, start: int, stop: int) -> tuple[Ids, Floats, Floats]:
        first = int(trie.starts[order - 1])
        nodes = slice(first + start, first + stop)
        return spelling(trie, order - 1, nodes), log10_probs[nodes], backoffs[nodes]

    write_arpa(path, words, np.diff(trie.starts).tolist(), listing, threads, preamble)


def to_probing(
    words: Texts,
    table: NgramTable,
    path: FilePath,
    options: FileOptions,
    budget: Budget,
    threads: int,
) -> None:
    levels = _levels(*table, budget, threads)
    write_probing(path, words, np.diff(table.trie.starts).tolist(), levels, options, budget)


def _levels(
    trie: Trie, log10_probs: Floats, backoffs: Floats, budget: Budget, threads: int
) -> Iterator[ProbingLevel]:
    def fill(level: int, out: ProbingLevel, nodes: slice) -> None:
        rows = slice(nodes.start - trie.starts[level], nodes.stop - trie.starts[level])
        if level:
            out.keys[rows] = keys_above.take(parents(trie, nodes) - trie.starts[level - 1])
            lengthen_keys(out.keys[rows], trie.words[nodes])
        else:
            out.keys[rows] = trie.words[nodes]
        out.log10_probs[rows] = log10_probs[nodes]
        if level + 1 < trie.order:
            is_suffix = np.diff(trie.children[nodes.start : nodes.stop + 1]) > 0
            bits = out.log10_probs[rows].view(np.uint32)
            bits &= ~(is_suffix.astype(np.uint32) << np.uint32(31))

    keys_above = np.zeros(0, np.uint64)
    for level, size in enumerate(np.diff(trie.starts)):
        keys, signed = budget.zeros(size, np.uint64), budget.zeros(size, np.float32)
        out = ProbingLevel(keys, signed, backoffs[trie.level(level)])
        each_piece(partial(fill, level, out), trie.pieces(level), threads)
        keys_above = keys
        yield out
