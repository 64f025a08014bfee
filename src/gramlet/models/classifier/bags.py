"""A corpus as bags: each text's rows and their weights, worked out once for all epochs."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from gramlet.embedding.features import (
    SUBWORD_SHARE,
    Bag,
    Entries,
    FeatureRules,
    Features,
    add_ngrams,
    divisor,
    mass_of,
    new_bag,
    spell_out,
    weigh_repeats,
)
from gramlet.engine.arrays import (
    Floats,
    Hashes,
    Ids,
    Ints,
    Number,
    Words64,
    offsets_of,
    ragged_spans,
)
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.random import random_bits
from gramlet.engine.runner import set_apart
from gramlet.engine.simd import prefetch
from gramlet.engine.spill import SpillingArray
from gramlet.engine.texts import Texts
from gramlet.engine.threads import map_in_order
from gramlet.models.classifier.counted_text import CountedText
from gramlet.text.corpus import Corpus
from gramlet.text.ngrams import word_hashes
from gramlet.text.vocabulary import Vocabulary

_PIECE_TOKENS = 1 << 15
_PIECE_BYTES = 1 << 18
_PREFETCHED = 32  # entries of a text
# A text with more tokens than this, or with a word of more bytes, has its features counted.
_LONG = 1 << 17


class WordRows(NamedTuple):
    """The rows of each word. A weight for each would double the largest array of training."""

    rows: Ids
    offsets: Ints
    first_subword: int  # Earlier rows are words' own, and weigh 1.
    share: np.float32  # what the rest weigh


class Bags(NamedTuple):
    """In `texts`, a row `~w` stands for all the rows of word `w` in `words`."""

    texts: Entries
    words: WordRows
    largest: int  # rows in any one text, once its words are spelt out
    total: int  # and in all


class RowsWorkspace(NamedTuple):
    """Room for one text's rows."""

    rows: Ids
    weights: Floats


def new_rows_workspace(bags: Bags) -> RowsWorkspace:
    return RowsWorkspace(
        np.empty(bags.largest + 1, np.int32), np.empty(bags.largest + 1, np.float32)
    )


def make_bags(features: Features, corpus: Corpus, threads: int) -> Bags:
    recipe, spellings = features.recipe, corpus.vocabulary.texts
    words, masses = _word_rows(features, spellings)
    hashes, long_words = word_hashes(spellings), np.diff(spellings.offsets) > _LONG
    any_long_words = long_words.any()

    def fill(span: tuple[int, int]) -> list[tuple[Entries, Ints]]:
        ids, offsets = corpus.lines(*span)
        long, bags = np.diff(offsets) > _LONG, []
        if any_long_words:
            long |= np.logical_or.reduceat(long_words[ids], offsets[:-1])
        for start, stop in set_apart(long):
            some, bounds = ids[offsets[start] : offsets[stop]], offsets[start : stop + 1]
            if long[start]:
                bags.append(_weigh_long_text(features, corpus.vocabulary, some))
            else:
                bags.append(_weigh(recipe, some, hashes[some], bounds - bounds[0], words, masses))
        return bags

    rows, weights, offsets = map(SpillingArray, (np.int32, np.float32, np.int64))
    offsets.extend(np.zeros(1))
    largest = total = 0
    pieces = map_in_order(fill, ragged_spans(corpus.offsets, _PIECE_TOKENS), threads)
    for entries, sizes in chain.from_iterable(pieces):
        offsets.extend(entries.offsets[1:] + len(rows))
        rows.extend(entries.rows)
        weights.extend(entries.weights)
        largest, total = max(largest, int(sizes.max())), total + int(sizes.sum())
    return Bags(Entries(rows.finish(), weights.finish(), offsets.finish()), words, largest, total)


def _word_rows(features: Features, words: Texts) -> tuple[WordRows, Floats]:
    """Return the rows and the mass of each word. Long ones are left to `_weigh_long_text`."""
    rows, long = SpillingArray(np.int32), np.diff(words.offsets) > _LONG
    sizes, masses = np.zeros(words.size, np.int64), np.zeros(words.size, np.float32)
    # The model's own vocabulary would keep its hash table, which training has no more use for.
    ids = Vocabulary(features.words.texts, features.words.counts).ids(words)
    for low, high in ragged_spans(words.offsets, _PIECE_BYTES):
        for start, stop in low + np.array(set_apart(long[low:high])):
            if not long[start]:
                some = words.between(start, stop)
                spelt, masses[start:stop] = spell_out(features, some, ids[start:stop])
                sizes[start:stop] = np.diff(spelt.offsets)
                rows.extend(spelt.rows[: spelt.offsets[-1]])
    rows.extend(np.zeros(1))  # A word with no rows may still be asked for its first.
    share = np.float32(SUBWORD_SHARE if features.recipe.normalized else 1)
    return WordRows(rows.finish(), offsets_of(sizes), len(features.words), share), masses


def _weigh_long_text(features: Features, words: Vocabulary, ids: Ids) -> tuple[Entries, Ints]:
    """Return what `_weigh` would for one text, but with each row once, and no word to spell out."""
    present = np.zeros(len(words), bool)
    present[ids] = True
    numbers = np.cumsum(present, dtype=np.int32) - 1
    text = CountedText(features, words.take(np.flatnonzero(present)).texts, numbers[ids])
    weights, mass = np.zeros(features.rows), 0.0
    for piece in chain(text.word_rows(), text.ngram_rows()):
        np.add.at(weights, piece.rows, piece.weights)
        mass += piece.mass
    rows = np.flatnonzero(weights).astype(np.int32)
    shrunk, ends = (weights[rows] / text.divisor(mass)).astype(np.float32), offsets_of([len(rows)])
    return Entries(rows, shrunk, ends), ends[1:]


def _weigh(
    recipe: FeatureRules, ids: Ids, hashes: Hashes, offsets: Ints, words: WordRows, masses: Floats
) -> tuple[Entries, Ints]:
    """Return the bags of some texts, and how many rows each has once its words are spelt out.

    `ids` and `hashes` have an item for each token. `words` and `masses` are from `_word_rows`.
    """
    lengths, most = np.diff(offsets), max(recipe.hashing.word_ngrams, 1)
    bag = new_bag(len(ids) * most, int(lengths.max()) * most)
    ends, sizes = np.zeros(len(offsets), np.int64), np.empty(len(lengths), np.int64)
    _fill(recipe, ids, hashes, offsets, words, masses, bag, ends, sizes)
    return Entries(bag.rows[: ends[-1]], bag.weights[: ends[-1]], ends), sizes


@kernel
def _fill(
    recipe: FeatureRules,
    ids: Ids,
    hashes: Hashes,
    offsets: Ints,
    words: WordRows,
    masses: Floats,
    bag: Bag,
    ends: Ints,
    sizes: Ints,
) -> None:
    for text in range(len(sizes)):
        start, stop = offsets[text], offsets[text + 1]
        weigh_repeats(recipe, ids[start:stop], stop - start, bag.repeats, bag.seen)
        end, mass, size = ends[text], np.float32(0), 0
        for place in range(stop - start):
            word, weight = ids[start + place], bag.repeats[place]
            first = words.offsets[word]
            count = (words.offsets[word + 1] - first) * (weight > 0)
            alone = count == 1 and _weight_of(words, words.rows[first]) == 1
            bag.rows[end], bag.weights[end] = words.rows[first] if alone else ~word, weight
            end += count > 0
            size += count
            mass += masses[word] * mass_of(recipe, weight)
        ends[text + 1], ngram_mass = add_ngrams(recipe, hashes[start:stop], stop - start, bag, end)
        sizes[text] = size + ends[text + 1] - end
        shrink = np.float32(1) / divisor(recipe, mass + ngram_mass)
        for place in range(np.uint64(ends[text]), np.uint64(ends[text + 1])):
            bag.weights[place] *= shrink


@inline
def _weight_of(words: WordRows, row: Number) -> Number:
    return np.float32(1) if row < words.first_subword else words.share


@inline
def prefetch_spellings(bags: Bags, text: Number) -> None:
    """Start to fetch the lists of rows of a text's first words, which `unpack` would wait for."""
    texts, words = bags.texts, bags.words
    start, has_subwords = texts.offsets[text], len(words.rows) > len(words.offsets)
    for entry in range(start, min(texts.offsets[text + 1], start + has_subwords * _PREFETCHED)):
        row = texts.rows[entry]
        if row < 0:
            prefetch(words.rows, words.offsets[~row])
            prefetch(words.rows, words.offsets[~row + 1])


@inline
def unpack(
    bags: Bags, text: Number, dropout: Number, random: Words64, out: RowsWorkspace
) -> Number:
    """Write a text's rows to `out`, less a random share, and return their number.

    The rest are weighted up, so that the text's vector stays the same on average.
    """
    texts, words = bags.texts, bags.words
    boost = np.float32(1) / (np.float32(1) - dropout)
    bar = np.uint32(dropout * 2**32)
    # A linear congruential generator, seeded for each text, draws one number for each row.
    chance, factor = np.uint32(random_bits(random)), np.uint32(747796405)
    count = np.uint64(0)
    for entry in range(np.uint64(texts.offsets[text]), np.uint64(texts.offsets[text + 1])):
        row, weight = texts.rows[entry], texts.weights[entry] * boost
        if row >= 0:
            chance = np.uint32(chance * factor + np.uint32(1))
            out.rows[count], out.weights[count] = row, weight
            count += np.uint64(chance >= bar)
            continue
        for part in range(np.uint64(words.offsets[~row]), np.uint64(words.offsets[~row + 1])):
            chance = np.uint32(chance * factor + np.uint32(1))
            spelt = words.rows[part]
            out.rows[count], out.weights[count] = spelt, weight * _weight_of(words, spelt)
            count += np.uint64(chance >= bar)
    return np.int64(count)
