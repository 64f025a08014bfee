"""Which words and n-grams of a corpus get a row."""

from collections.abc import Callable
from itertools import chain
from typing import cast

import numpy as np

from gramlet.engine.arrays import Hashes, Ints, offsets_of, ragged_spans
from gramlet.engine.threads import map_in_order
from gramlet.text.corpus import Corpus
from gramlet.text.ngrams import (
    END_OF_LINE,
    Hashing,
    subwords_in_pieces,
    word_hashes,
    word_ngrams_of,
)
from gramlet.text.tallies import Tallies, Tally, tally_of
from gramlet.text.vocabulary import Vocabulary

_PIECE_TOKENS = 1 << 18
_MOST_COUNTED = 1 << 25


def select_features(
    corpus: Corpus,
    hashing: Hashing,
    min_count: int,
    most_rows: int | None,
    threads: int,
    held_out: Callable[[], Ints] = lambda: np.empty(0, np.int64),
) -> tuple[Vocabulary, Hashes]:
    """Return words, commonest first, and ascending buckets. Past `most_rows`, the rarest go.

    The texts that `held_out` returns have no say in which go. If they had, the rare features that
    they share with the others would all be kept, and they would be easier than new texts are.
    """
    words = corpus.vocabulary
    always = np.arange(len(words)) == words.ids([END_OF_LINE])[0]
    kept = (words.counts >= min_count) | always
    buckets, counts = _count_buckets(corpus, hashing, most_rows, threads)
    if most_rows is not None and kept.sum() + len(buckets) > most_rows:
        held = corpus.take(held_out())
        held_buckets, held_counts = _count_buckets(held, hashing, most_rows, threads)
        places = np.searchsorted(buckets[:-1], held_buckets)
        is_counted = buckets[places] == held_buckets  # A huge corpus forgets its rarest.
        counts[places[is_counted]] -= held_counts[is_counted]
        word_counts = np.where(kept, words.counts - held.vocabulary.counts, -1)
        word_counts[always] = np.iinfo(np.int64).max
        # Ties go by hash, as among buckets. The words' own order depends on held-out texts too.
        order = np.argsort(word_hashes(words.texts), kind="stable")
        chosen = _commonest(np.concatenate([word_counts[order], counts]), most_rows)
        kept[order] &= chosen[: len(words)]
        buckets = buckets[chosen[len(words) :]]
    return words.take(np.flatnonzero(kept)).by_count(), cast(Hashes, buckets)


def _commonest(counts: Ints, wanted: int) -> np.typing.NDArray[np.bool_]:
    """Mark the `wanted` largest counts. Of equal ones, the earliest win."""
    if len(counts) <= wanted:
        return np.ones(len(counts), bool)
    bar = np.partition(counts, -wanted)[-wanted]
    chosen: np.typing.NDArray[np.bool_] = counts > bar
    chosen[np.flatnonzero(counts == bar)[: wanted - chosen.sum()]] = True
    return chosen


def _count_buckets(corpus: Corpus, hashing: Hashing, most_rows: int | None, threads: int) -> Tally:
    words, tallies = corpus.vocabulary, Tallies(tally_of(np.empty(0, np.uint32)))
    hashes = word_hashes(words.texts)
    subwords = (
        _weighted_tally(buckets, words.counts[owners])
        for owners, buckets in subwords_in_pieces(hashing, words.texts)
    )

    def count(span: tuple[int, int]) -> Tally:
        ids, offsets = corpus.lines(*span)
        return tally_of(word_ngrams_of(hashing, hashes[ids], offsets))

    pieces = ragged_spans(corpus.offsets, _PIECE_TOKENS) if hashing.word_ngrams > 1 else []
    remembered = max(most_rows or 0, _MOST_COUNTED)
    for tally in chain(subwords, map_in_order(count, pieces, threads)):
        tallies.add(tally)
        if most_rows and len(tallies) > 2 * remembered:
            buckets, counts = tallies.total()
            # Forgetting the rarest so far bounds memory, and spares almost all that would win.
            kept = _commonest(counts, remembered)
            tallies = Tallies(Tally(buckets[kept], counts[kept]))
    buckets, counts = tallies.total()
    return Tally(buckets[counts > 0], counts[counts > 0])


def _weighted_tally(buckets: Hashes, weights: Ints) -> Tally:
    weights = np.minimum(weights, 2**32 - 1)
    # Sorting each bucket and its weight as one number is far quicker than `argsort`.
    pairs = np.sort(buckets.astype(np.uint64) << np.uint64(32) | weights.view(np.uint64))
    distinct, repeats = tally_of(buckets)
    sums = np.add.reduceat(pairs.astype(np.uint32), offsets_of(repeats)[:-1], dtype=np.int64)
    return Tally(distinct, sums)
