"""Making a language model fit its limits, by pruning it and packing what is left."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gramlet.engine.budget import Budget
from gramlet.errors import InputError
from gramlet.formats.kenlm import TrieLayout, lay_out
from gramlet.formats.kenlm_writer import bytes_around_trie
from gramlet.models.language.ngram.codebooks import Uses
from gramlet.models.language.ngram.packing import packed
from gramlet.models.language.ngram.parameters import NgramParameters
from gramlet.models.language.ngram.pruning import Pruner
from gramlet.models.language.ngram.settings import PACKED_FORMATS
from gramlet.models.language.ngram.storage import native_size, whole_table
from gramlet.models.language.tokens import MARKERS, UNKNOWN

USUAL_BITS = 8, 7, 6
"""The bits of a value, best first. Down to the last, losing one costs less than pruning would."""

_CLOSE_ENOUGH = 0.998
_ANY_ARRAY_BITS = 255


def compress(
    model: NgramParameters,
    suffix: str,
    max_size: int | None,
    max_ngrams: int | None,
    bits: Sequence[int],
    threads: int,
) -> NgramParameters:
    """Return a model within the limits, for a file of the format `suffix`. Every word is kept.

    Values get the first of `bits` that fits, or else the last; with none, they stay exact. ARPA and
    probing files can hold a model in only one way, so for those it is just pruned.
    """
    table = whole_table(model, threads)
    model = replace(
        model, lexicon=model.vocabulary, table=table, unchecked=False, kenlm_structure=""
    )
    counts, count = model.counts, min(max_ngrams or table.trie.size, table.trie.size)
    if count < counts[0]:
        raise InputError(f"the words alone are {counts[0]:,} n-grams, so allow at least that many")
    if len(counts) == 1:
        _require_room(native_size(model), max_size)
        return model
    layouts = [TrieLayout((each, each), _ANY_ARRAY_BITS) for each in bits]
    layouts = layouts or [TrieLayout(None, _ANY_ARRAY_BITS)]
    around = _bytes_around(model, suffix, layouts[0])

    def size_of(counts: list[int], layout: TrieLayout = layouts[-1]) -> int:
        return around + lay_out(counts, layout)[1]

    _require_room(size_of([counts[0]] + [0] * (len(counts) - 1)), max_size)
    if count < table.trie.size or (max_size and size_of(counts) > max_size):
        begin, end = np.maximum(model.vocabulary.ids(MARKERS[1:]), UNKNOWN).tolist()
        pruner = Pruner(table, begin, end, threads)
        if max_size:
            count = _most_that_fit(lambda n: size_of(pruner.counts(n)), counts[0], count, max_size)
        table, uses = pruner.pruned(count)
        model = replace(model, table=table, quantized=False)
        del pruner
    else:  # With bits to spare, it is not worth finding out which values are used most.
        uses = Uses._make(np.broadcast_to(np.float32(1), len(each)) for each in table[1:])
    if suffix not in PACKED_FORMATS:
        return model
    layout = next(
        each for each in layouts if not max_size or size_of(model.counts, each) <= max_size
    )
    vocabulary, small = packed(model.vocabulary, table, layout, Budget(), threads, uses)
    return replace(model, lexicon=vocabulary, table=small, quantized=bool(bits))


def _bytes_around(model: NgramParameters, suffix: str, layout: TrieLayout) -> int:
    """Return the size of all that a file holds besides its packed trie."""
    if suffix == ".trie":
        return bytes_around_trie(model.vocabulary.texts, len(model.counts))
    return native_size(replace(model, table=lay_out(model.counts, layout)[0]))


def _require_room(least: int, max_size: int | None) -> None:
    if max_size is not None and least > max_size:
        raise InputError(
            f"the words alone take {least:,} bytes, which is over the limit of {max_size:,}; "
            "raise it, or train with --max-words"
        )


def _most_that_fit(size_with: Callable[[int], int], low: int, high: int, max_size: int) -> int:
    """Return nearly the highest count whose size is within `max_size`, by false position."""
    small, large = size_with(low), size_with(high)
    while large > max_size and high - low > 1 and small < _CLOSE_ENOUGH * max_size:
        aim = (1 + _CLOSE_ENOUGH) / 2 * max_size
        count = max(low + int((high - low) * (aim - small) / (large - small)), low + 1)
        if (size := size_with(count)) <= max_size:
            low, small = count, size
        else:
            high, large = count, size
    return high if large <= max_size else low
