"""Words and their numbers, in a hash table that kernels can search.

The table uses linear probing. It holds each word's 64-bit `fingerprint` instead of its bytes, so a
look-up compares one integer.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Ids, Ints, Ints2d, Number, offsets_of
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.random import mix
from gramlet.engine.simd import load_word, prefetch
from gramlet.engine.texts import Texts, pack
from gramlet.text.tokenizer import NONE_AHEAD, TokenizerRules, next_token, next_token_ahead

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / the golden ratio, the usual multiplier of hashes.
_AHEAD = 16  # A word's slot is prefetched this many words before it is looked up.
_MUCH_TEXT = 1 << 24
_LEAST_ROOM = 256  # Most searches among a few labels fail, which is quickest at an empty slot.


class Vocabulary:
    """A fixed list of words with their counts.

    The table is built when first needed and is never stored, so no file can corrupt it.
    """

    def __init__(self, words: Texts, counts: Ints) -> None:
        self.texts = words
        self.counts = counts

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def words(self) -> list[str]:
        return self.texts.strings()

    @cached_property
    def table(self) -> Ints:
        """Rows of (fingerprint, id), for `find`. A repeated word keeps its first id."""
        return _new_table(self.texts, max(len(self), _LEAST_ROOM))

    def ids(self, words: Texts | Iterable[str]) -> Ids:
        """Return each word's number, or -1."""
        words = words if isinstance(words, Texts) else pack(words)
        ids = np.empty(words.size, np.int32)
        _find_all(self.table, words, ids, False)
        return ids

    def take(self, ids: Ids | Ints) -> "Vocabulary":
        starts = self.texts.offsets[:-1][ids]
        offsets = offsets_of(self.texts.offsets[1:][ids] - starts)
        words = Texts(np.empty(offsets[-1], np.uint8), offsets)
        _copy_words(self.texts.data, starts, words)
        return Vocabulary(words, self.counts[ids])

    def distinct(self) -> "Vocabulary":
        """Return the words less any repeats."""
        return self.take(np.flatnonzero(self.ids(self.texts) == np.arange(len(self))))

    def merged(self, other: "Vocabulary") -> "Vocabulary":
        """Return these words and then the new ones of `other`, with the counts of both added."""
        ids = self.ids(other.texts)
        new = other.take(np.flatnonzero(ids < 0))
        counts = np.concatenate([self.counts, new.counts])
        np.add.at(counts, ids[ids >= 0], other.counts[ids >= 0])
        return Vocabulary(self.texts.followed_by(new.texts), counts)

    def including(self, words: Texts) -> "Vocabulary":
        """Return these words and then any new ones among `words`, each counted once."""
        new = Vocabulary(words, np.ones(words.size, np.int64))
        return self.merged(new.take(np.flatnonzero(self.ids(words) < 0)).distinct())

    def by_count(self, min_count: int = 0) -> "Vocabulary":
        """Return the words seen at least `min_count` times, commonest first."""
        order = np.argsort(-self.counts, kind="stable")
        return self.take(order[self.counts[order] >= min_count])


class _GrowingVocabulary(NamedTuple):
    table: Ints2d
    words: Texts
    counts: Ints
    size: int


class VocabularyBuilder:
    """Numbers words as they first appear, and counts them."""

    def __init__(self) -> None:
        self._size = 0
        self._words = Texts(np.zeros(1 << 16, np.uint8), np.zeros(1 << 12, np.int64))
        self._counts = np.zeros(1 << 12, np.int64)
        self._table = _new_table(self._words.between(0, 0), len(self._counts))

    def add(self, texts: Texts, rules: TokenizerRules | None = None) -> tuple[Ids, Ints]:
        """Return the ids of the tokens of prepared `texts`, and each text's offsets among them.

        Without `rules`, each text is one word.
        """
        size = int(texts.offsets[-1] - texts.offsets[0])
        ids = np.empty(texts.size if rules is None else _most_tokens(rules, texts), np.int32)
        offsets = np.zeros(texts.size + 1, np.int64)
        if len(self._words.data) < (used := self._words.offsets[self._size]) + size:
            data = _enlarged(self._words.data[:used], 2 * used + size + min(size, _MUCH_TEXT))
            self._words = self._words._replace(data=data)
        text, at = 0, texts.offsets[0]
        while True:  # The kernel cannot allocate, so it returns whenever the arrays are full.
            known = _GrowingVocabulary(self._table, self._words, self._counts, self._size)
            text, at, self._size = _add_tokens(rules, texts, text, at, ids, offsets, known)
            if text == texts.size:
                return ids[: offsets[-1]], offsets
            room = 2 * len(self._counts)
            self._counts = _enlarged(self._counts, room)
            self._words = self._words._replace(offsets=_enlarged(self._words.offsets, room))
            self._table = _new_table(self._words.between(0, self._size), room)

    def finish(self) -> Vocabulary:
        data, offsets = self._words.between(0, self._size)
        words = Texts(data[: offsets[-1]].copy(), offsets.copy())
        return Vocabulary(words, self._counts[: self._size].copy())


def known_tokens(vocabulary: Vocabulary, rules: TokenizerRules, texts: Texts) -> tuple[Ids, Ints]:
    """Return the ids of the tokens of prepared `texts`, less unknown ones, and their offsets."""
    ids = np.empty(_most_tokens(rules, texts) + 1, np.int32)
    offsets = np.zeros(texts.size + 1, np.int64)
    _find_tokens(vocabulary.table, rules, texts, ids, offsets)
    return ids[: offsets[-1]], offsets


def _most_tokens(rules: TokenizerRules, texts: Texts) -> int:
    """Return a bound on the tokens. They are counted only where room for one a byte is too much."""
    size = int(texts.offsets[-1] - texts.offsets[0])
    return size if size < _MUCH_TEXT else _count_tokens(rules, texts)


def _enlarged(array: Number, size: int) -> Number:
    larger = np.zeros(size, array.dtype)
    larger[: len(array)] = array
    return larger


def _new_table(words: Texts, room: int) -> Ints:
    table = np.zeros((2 << max(room - 1, 0).bit_length(), 2), np.int64)
    _find_all(table, words, np.empty(words.size, np.int32), True)
    return table


@inline
def fingerprint(text: Bytes, start: int, stop: int) -> Number:
    """Return a non-zero integer that stands for a word.

    Up to 7 bytes, it is the word itself. Longer words get a 63-bit hash, so ten million of them
    have one chance in 200,000 that any two are taken for the same.
    """
    length = stop - start
    if length < 8:
        if start + 8 <= len(text):
            head = np.int64(load_word(text, start)) & ((1 << 8 * length) - 1)
        else:
            head = np.int64(0)
            for place in range(length):
                head |= np.int64(text[start + place]) << 8 * place
        return head | length + 1 << 56  # The top byte tells "a" from "a\0", and is never zero.
    state = np.uint64(length) * _GOLDEN
    for at in range(start, stop - 8, 8):
        state = mix(state ^ load_word(text, at), _GOLDEN)
    return np.int64(mix(state ^ load_word(text, stop - 8), _GOLDEN) | np.uint64(1 << 63))


@inline
def home_slot(key: Number, slots: int) -> Number:
    """Return the slot at which the search for a key starts. `slots` is a power of two."""
    return np.int64(mix(np.uint64(key), _GOLDEN)) & (slots - 1)


@inline
def slot_of(table: Ints, key: Number) -> Number:
    """Return the row of `table` that starts with `key`, or the empty one where it would go."""
    slot = home_slot(key, len(table))
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inline
def find(table: Ints, key: Number) -> Number:
    """Return the id of the word with this fingerprint, or -1."""
    slot = slot_of(table, key)
    return table[slot, 1] if table[slot, 0] else -1


@inline
def prefetch_word(table: Ints, key: Number) -> None:
    prefetch(table, 2 * home_slot(key, len(table)))


@kernel
def _copy_words(data: Bytes, starts: Ints, words: Texts) -> None:
    for word in range(len(starts)):
        for place in range(words.offsets[word + 1] - words.offsets[word]):
            words.data[words.offsets[word] + place] = data[starts[word] + place]


@kernel
def _count_tokens(rules: TokenizerRules, texts: Texts) -> int:
    count = 0
    for text in range(len(texts.offsets) - 1):
        at, stop = texts.offsets[text], texts.offsets[text + 1]
        while at < stop:
            start, at = next_token(rules, texts.data, at, stop)
            count += start < stop
    return count


@kernel
def _find_all(table: Ints2d, words: Texts, ids: Ids, insert: bool) -> None:
    data, offsets = words
    for word in range(len(ids)):
        soon = word + _AHEAD
        if soon < len(ids):
            prefetch_word(table, fingerprint(data, offsets[soon], offsets[soon + 1]))
        key = fingerprint(data, offsets[word], offsets[word + 1])
        slot = slot_of(table, key)
        if insert and not table[slot, 0]:
            table[slot, 0], table[slot, 1] = key, word
        ids[word] = table[slot, 1] if table[slot, 0] else -1


@kernel
def _find_tokens(
    table: Ints2d, rules: TokenizerRules, texts: Texts, ids: Ids, offsets: Ints
) -> None:
    count = 0
    for text in range(len(offsets) - 1):
        stop = texts.offsets[text + 1]
        start, at, ahead = next_token_ahead(
            rules, texts.data, texts.offsets[text], stop, NONE_AHEAD
        )
        while start < stop:
            ids[count] = find(table, fingerprint(texts.data, start, at))
            count += ids[count] >= 0
            start, at, ahead = next_token_ahead(rules, texts.data, at, stop, ahead)
        offsets[text + 1] = count


@kernel
def _add_tokens(
    rules: TokenizerRules | None,
    texts: Texts,
    text: int,
    at: int,
    ids: Ids,
    offsets: Ints,
    known: _GrowingVocabulary,
) -> tuple[int, int, int]:
    """Add tokens from byte `at` of text number `text` on, until done or `known` is full.

    Return the `text` and `at` to resume from, and the new number of words.
    """
    table, words, counts, size = known
    while text < len(offsets) - 1:
        stop = texts.offsets[text + 1]
        count = max(offsets[text], offsets[text + 1])
        while at < stop:
            if size == len(counts) - 1:
                offsets[text + 1] = count
                return text, at, size
            if rules is None:
                start, at = at, stop
            else:
                start, at = next_token(rules, texts.data, at, stop)
            if start == stop:
                break
            key = fingerprint(texts.data, start, at)
            slot = slot_of(table, key)
            if not table[slot, 0]:
                table[slot, 0], table[slot, 1] = key, size
                for place in range(at - start):
                    words.data[words.offsets[size] + place] = texts.data[start + place]
                words.offsets[size + 1] = words.offsets[size] + at - start
                size += 1
            ids[count] = table[slot, 1]
            counts[ids[count]] += 1
            count += 1
        offsets[text + 1] = count
        text += 1
    return text, at, size
