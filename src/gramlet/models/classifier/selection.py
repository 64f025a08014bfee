"""Which words and n-grams of a corpus get a row."""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Hashes, Ints, ragged_spans
from gramlet.engine.threads import map_in_threads
from gramlet.text.corpus import Corpus
from gramlet.text.ngrams import END_OF_LINE, Hashing, subwords_of, word_hashes, word_ngrams_of
from gramlet.text.vocabulary import Vocabulary

_PIECE_TOKENS = 1 << 18
_MOST_COUNTED = 1 << 25


class _Tally(NamedTuple):
    buckets: Hashes  # ascending
    counts: Ints


def select_features(
    corpus: Corpus, hashing: Hashing, min_count: int, most_rows: int | None, threads: int
) -> tuple[Vocabulary, Hashes]:
    """Return words, commonest first, and ascending buckets. Past `most_rows`, the rarest go."""
    words = corpus.vocabulary.by_count()
    always = np.arange(len(words)) == words.ids([END_OF_LINE])[0]
    kept = (words.counts >= min_count) | always
    buckets, counts = _count_buckets(corpus, hashing, most_rows, threads)
    if most_rows is not None:
        word_counts = np.where(always, np.iinfo(np.int64).max, words.counts * kept)
        chosen = _commonest(np.concatenate([word_counts, counts]), most_rows)
        kept, buckets = kept & chosen[: len(words)], buckets[chosen[len(words) :]]
    return words.take(np.flatnonzero(kept)), buckets


def _commonest(counts: Ints, wanted: int) -> np.typing.NDArray[np.bool_]:
    """Mark the `wanted` largest counts. Of equal ones, the earliest win."""
    if len(counts) <= wanted:
        return np.ones(len(counts), bool)
    bar = np.partition(counts, -wanted)[-wanted]
    chosen: np.typing.NDArray[np.bool_] = counts > bar
    chosen[np.flatnonzero(counts == bar)[: wanted - chosen.sum()]] = True
    return chosen


def _count_buckets(corpus: Corpus, hashing: Hashing, most_rows: int | None, threads: int) -> _Tally:
    buckets, offsets = subwords_of(hashing, corpus.vocabulary.texts)
    tallies = [_Tally(buckets, np.repeat(corpus.vocabulary.counts, np.diff(offsets)))]
    hashes = word_hashes(corpus.vocabulary.texts)

    def count(span: tuple[int, int]) -> _Tally:
        ids, offsets = corpus.lines(*span)
        buckets = np.sort(word_ngrams_of(hashing, hashes[ids], offsets))
        starts = _run_starts(buckets)
        return _Tally(buckets[starts], np.diff(starts, append=len(buckets)))

    pieces = ragged_spans(corpus.offsets, _PIECE_TOKENS) if hashing.word_ngrams > 1 else []
    for tally in map_in_threads(count, pieces, threads):
        tallies.append(tally)
        if sum(len(tally.buckets) for tally in tallies[1:]) > _MOST_COUNTED:
            buckets, counts = _merged(tallies)
            # Forgetting the rarest so far bounds memory, and spares almost all that would win.
            kept = _commonest(counts, max(most_rows or len(counts), _MOST_COUNTED))
            tallies = [_Tally(buckets[kept], counts[kept])]
    buckets, counts = _merged(tallies)
    return _Tally(buckets[counts > 0], counts[counts > 0])


def _merged(tallies: list[_Tally]) -> _Tally:
    largest = 2**32 - 1
    pairs = np.concatenate(
        [
            buckets.astype(np.uint64) << np.uint64(32) | np.minimum(counts, largest).view(np.uint64)
            for buckets, counts in tallies
        ]
    )
    pairs.sort()
    counts, buckets = pairs.view(np.uint32).reshape(-1, 2).T
    starts = _run_starts(buckets)
    return _Tally(buckets[starts], np.add.reduceat(counts, starts, dtype=np.int64))


def _run_starts(values: Hashes) -> Ints:
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return np.flatnonzero(changed)
