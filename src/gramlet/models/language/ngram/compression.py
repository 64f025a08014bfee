"""Making a language model small: entropy pruning (Stolcke 1998), and bit-packing."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gramlet.engine.arrays import Flags, Floats
from gramlet.engine.budget import Budget
from gramlet.errors import InputError
from gramlet.formats.kenlm import TrieLayout, lay_out
from gramlet.formats.kenlm_writer import bytes_around_trie
from gramlet.models.language.ngram.backoffs import checked_contexts, normalizing_backoffs, unclaimed
from gramlet.models.language.ngram.codebooks import LOWEST, least_squares
from gramlet.models.language.ngram.packing import packed
from gramlet.models.language.ngram.parameters import NgramParameters
from gramlet.models.language.ngram.settings import PACKED_FORMATS
from gramlet.models.language.ngram.storage import native_size, whole_table
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import Nodes, Trie, find_contexts, parents, subset
from gramlet.models.language.tokens import MARKERS, probabilities

_CLOSE_ENOUGH = 0.998
_ANY_ARRAY_BITS = 255


def compress(
    model: NgramParameters,
    suffix: str,
    max_size: int | None,
    max_ngrams: int | None,
    bits: int | None,
    threads: int,
) -> NgramParameters:
    """Return a model within the limits, for a file of the format `suffix`. Every word is kept.

    Values are quantised to `bits`, unless that is None. ARPA and probing files can hold a model in
    only one way, so for those, it is just pruned.
    """
    table, budget = whole_table(model, threads), Budget()
    trie, log10_probs, _ = table
    model = NgramParameters(
        model.tokenizer,
        model.vocabulary,
        table,
        model.record,
        quantized=model.quantized,
        tokenizer_named=model.tokenizer_named,
    )
    words, counts = len(model.vocabulary), model.counts
    if max_ngrams is not None and max_ngrams < words:
        raise InputError(f"the words alone are {words:,} n-grams, so allow at least that many")
    layout = TrieLayout((bits, bits) if bits else None, _ANY_ARRAY_BITS)
    size_of = _sizer(model, suffix, layout)

    count = min(max_ngrams or trie.size, trie.size)
    if count < trie.size or (max_size is not None and size_of(counts) > max_size):
        contexts = checked_contexts(trie, budget, threads)
        worth = _worth(trie, contexts, log10_probs, model.vocabulary.ids(MARKERS[1:]).tolist())
        del contexts
        if max_size is not None:

            def size_with(count: int) -> int:
                kept = _best(worth, count)
                return size_of(
                    [int(np.count_nonzero(kept[trie.level(at)])) for at in range(trie.order)]
                )

            count = _most_that_fit(size_with, words, count, max_size)
        kept = _best(worth, count)
        trie, log10_probs = subset(trie, kept, budget, threads), log10_probs[kept]
        backoffs = normalizing_backoffs(trie, find_contexts(trie, budget, threads), log10_probs)
        table = NgramTable(trie, log10_probs, backoffs)
    if suffix not in PACKED_FORMATS or trie.order == 1:
        return replace(model, table=table)
    vocabulary, small = packed(model.vocabulary, table, layout, budget, threads, least_squares)
    return replace(model, lexicon=vocabulary, table=small, quantized=bool(bits))


def _sizer(model: NgramParameters, suffix: str, layout: TrieLayout) -> Callable[[list[int]], int]:
    """Return a function from the number of n-grams of each order to the size of the file."""
    if len(model.counts) == 1:
        return lambda _: native_size(model)
    if suffix == ".trie":
        around = bytes_around_trie(model.vocabulary.texts, len(model.counts))
    else:
        around = native_size(replace(model, table=lay_out(model.counts, layout)[0]))
    return lambda counts: around + lay_out(counts, layout)[1]


def _worth(trie: Trie, contexts: Nodes, log10_probs: Floats, markers: list[int]) -> Floats:
    """Return the relative entropy of dropping each n-gram, or a longer one that needs it."""
    worth = np.full(trie.size, np.inf, np.float32)
    frequency = probabilities(log10_probs[trie.level(0)])
    begin, end = markers
    frequency[begin] = frequency[end]
    for level in range(1, trie.order):
        left, lower_left = unclaimed(trie, contexts, log10_probs, level)
        longer = np.empty(trie.starts[level + 1] - trie.starts[level])
        for nodes in trie.pieces(level):
            owners = contexts[nodes] - trie.starts[level - 1]
            own, lower = (
                probabilities(np.maximum(log10_probs[each], LOWEST))
                for each in (nodes, parents(trie, nodes))
            )
            backoff = left[owners] / lower_left[owners]
            new_backoff = (left[owners] + own) / (lower_left[owners] + lower)
            change = own * np.log(lower * new_backoff / own)
            change += left[owners] * np.log(new_backoff / backoff)
            worth[nodes] = -frequency[owners] * change
            longer[nodes.start - trie.starts[level] :][: len(own)] = frequency[owners] * own
        frequency = longer
    for level in reversed(range(2, trie.order)):
        for nodes in trie.pieces(level):
            for needed in (parents(trie, nodes), contexts[nodes]):
                np.maximum.at(worth, needed, worth[nodes].copy())
    return worth


def _best(worth: Floats, count: int) -> Flags:
    """Return the `count` worthiest. Ties go to earlier nodes, which the later may need."""
    bar = np.partition(worth, -count)[-count]
    kept: Flags = worth > bar
    kept[np.flatnonzero(worth == bar)[: count - np.count_nonzero(kept)]] = True
    return kept


def _most_that_fit(size_with: Callable[[int], int], low: int, high: int, max_size: int) -> int:
    """Return nearly the highest count whose size is within `max_size`, by false position."""
    small, large = size_with(low), size_with(high)
    if small > max_size:
        raise InputError(
            f"the words alone take {small:,} bytes, which is over the limit of {max_size:,}; "
            "raise it, or train with --max-words"
        )
    while large > max_size and high - low > 1 and small < _CLOSE_ENOUGH * max_size:
        aim = (1 + _CLOSE_ENOUGH) / 2 * max_size
        count = max(low + int((high - low) * (aim - small) / (large - small)), low + 1)
        if (size := size_with(count)) <= max_size:
            low, small = count, size
        else:
            high, large = count, size
    return high if large <= max_size else low
