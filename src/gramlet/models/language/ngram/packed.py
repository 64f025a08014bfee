"""Looking n-grams up in a bit-packed trie, where it lies in its file, and unpacking one.

The layout is KenLM's, and compressed models of ours have it too. `packing.py` makes it.
"""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Floats, Number, offsets_of
from gramlet.engine.budget import Budget
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import WORD_LANES, load_word, prefetch, words_within
from gramlet.formats.kenlm import PackedTrie, as_float
from gramlet.models.language.ngram.matches import Matches, earlier_word
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import ABSENT, Trie, new_trie

_SIGN = 1 << 31
_LANES_AFTER_LAST = np.array(
    [WORD_LANES - max(lanes.bit_length(), 1) for lanes in range(256)], np.int8
)


def unpacked(packed: PackedTrie, budget: Budget) -> NgramTable:
    """Return the same n-grams as a table of ours, which is yet to be checked and indexed."""
    trie = new_trie(offsets_of(packed.counts), budget)
    log10_probs, backoffs = np.empty(trie.size, np.float32), np.empty(trie.inner, np.float32)
    for level in range(trie.order):
        for nodes in trie.pieces(level):
            _unpack(packed, level, nodes.start, nodes.stop, trie, log10_probs, backoffs)
    return NgramTable(trie, log10_probs, backoffs)


class _Level(NamedTuple):
    """What kernels need to know of one level. Read once, these stay in registers."""

    number: Number
    first_bit: Number
    record_bits: Number
    backoff_bits: Number
    pointer_bits: Number
    codes: Number
    highs: Number


@inline
def _level(trie: PackedTrie, level: Number) -> _Level:
    backoff_bits = trie.backoff_bits if level + 1 < len(trie.counts) else 0
    pointer_bits, first_bit = trie.pointer_bits[level], 8 * trie.starts[level]
    bits = trie.word_bits + trie.prob_bits + backoff_bits + pointer_bits if level else 128
    codes, highs = trie.code_starts[level], trie.high_starts[level]
    return _Level(np.int64(level), first_bit, bits, backoff_bits, pointer_bits, codes, highs)


@inline
def _bits(data: Bytes, at: Number, width: Number) -> Number:
    return np.int64(load_word(data, at >> 3) >> np.uint64(at & 7)) & (1 << width) - 1


@inline
def _start(level: _Level, record: Number) -> Number:
    """Return the first bit of a record."""
    return level.first_bit + record * level.record_bits


@inline
def _values(trie: PackedTrie, level: _Level, record: Number) -> tuple[Number, Number]:
    """Return a record's probability and back-off."""
    data, at = trie.data, _start(level, record)
    if level.number == 0:
        both = np.int64(load_word(data, at >> 3))
        return as_float(both), as_float(both >> 32)
    at += trie.word_bits
    if not level.codes:
        prob = _bits(data, at, trie.prob_bits) | _SIGN
        return as_float(prob), as_float(_bits(data, at + trie.prob_bits, level.backoff_bits))
    prob_code = _bits(data, at + level.backoff_bits, trie.prob_bits)
    backoff_code = (1 << trie.prob_bits) + _bits(data, at, level.backoff_bits)
    prob = np.int64(load_word(data, level.codes + 4 * prob_code))
    return as_float(prob), as_float(np.int64(load_word(data, level.codes + 4 * backoff_code)))


@inline
def _bookmarks(trie: PackedTrie, level: _Level, record: Number) -> tuple[Number, Number]:
    """Return the least and the most that the high bits of a record's pointer can be."""
    row, mark = np.uint64(level.number), np.uint64(record >> trie.shift)
    return np.int64(trie.bookmarks[row, mark]), np.int64(trie.bookmarks[row, mark + np.uint64(1)])


@inline
def _first_child(trie: PackedTrie, level: _Level, record: Number) -> Number:
    end = _start(level, record + 1)
    if level.number == 0:
        return np.int64(load_word(trie.data, (end >> 3) - 8))
    low_bits = _bits(trie.data, end - level.pointer_bits, level.pointer_bits)
    if not level.highs:
        return low_bits
    # The high bits are the last place in the level's array that holds `record` or less.
    least, most = _bookmarks(trie, level, record)
    while most - least >= WORD_LANES:
        middle = (least + most + 1) >> 1
        if np.int64(load_word(trie.data, level.highs + 8 * middle)) <= record:
            least = middle
        else:
            most = middle - 1
    # This vector may start before the array, among the records that always come before it.
    lanes = words_within(trie.data, level.highs + 8 * (most + 1 - WORD_LANES), 0, record + 1)
    return (most - _LANES_AFTER_LAST[np.uint64(lanes)]) << level.pointer_bits | low_bits


@inline
def _guess(low: Number, high: Number, below: Number, above: Number, word: Number) -> Number:
    """Return where a word should be among records whose words lie between two others.

    Ids follow a hash, so they are evenly spread, and a few such guesses find any word.
    """
    share = (word - below - 0.5) / max(above - below - 1, 1)
    return max(low, min(low + np.int64(share * (high - low)), high - 1))


@inline
def match_packed(trie: PackedTrie, matches: Matches, count: Number, limit: int) -> None:
    rows, records, waiting_rows = matches.rows, matches.lows, matches.many
    order, found = len(trie.counts), count
    for search in range(found):
        prefetch(trie.data, trie.starts[0] + 16 * records[search])
    for length in range(1, order):
        level, below, waiting = _level(trie, length - 1), _level(trie, length), np.uint64(0)
        words, size = trie.counts[0], trie.counts[length]
        for search in range(found if level.highs else np.uint64(0)):
            prefetch(trie.data, level.highs + 8 * _bookmarks(trie, level, records[search])[1])
        for search in range(found):
            row, record = np.uint64(rows[search]), records[search]
            matches.lengths[row] = length
            log10_prob, backoff = _values(trie, level, record)
            matches.log10_probs[row] = log10_prob
            matches.backoffs[row, np.uint64(length - 1)] = backoff
        for search in range(found):
            row, record = np.uint64(rows[search]), records[search]
            low, high = _first_child(trie, level, record), _first_child(trie, level, record + 1)
            if low | (high - low) | (size - high) | high < 0:
                matches.log10_probs[row] = np.nan
                continue
            word = earlier_word(matches, row, length, limit)
            guess = _guess(low, high, np.int64(-1), words, word)
            prefetch(trie.data, _start(below, guess) >> 3)
            matches.firsts[row], matches.highs[row], matches.words[row] = low, high, word
            matches.slots[row], matches.few[row], waiting_rows[waiting] = guess, words, row
            waiting += np.uint64((word >= 0) & (low < high))
        found = _search(trie, below, matches, waiting)
    level = _level(trie, order - 1)
    for search in range(found):
        row = np.uint64(rows[search])
        matches.lengths[row] = order
        matches.log10_probs[row] = _values(trie, level, records[search])[0]


@inline
def _search(trie: PackedTrie, level: _Level, matches: Matches, waiting: Number) -> Number:
    """List the waiting rows whose word is among their siblings. Return how many there are.

    The searches take one guess each in turn, so that their cache misses overlap. No outcome can be
    predicted, so each is applied by arithmetic, as in `match_table`. `few` holds the words that
    bound a row's range: the one below it, plus one, in its upper half.
    """
    waiting_rows, found = matches.many, np.uint64(0)
    while waiting:
        searches, waiting = waiting, np.uint64(0)
        for search in range(searches):
            row = np.uint64(waiting_rows[search])
            guess, word, bounds = matches.slots[row], matches.words[row], matches.few[row]
            seen = _bits(trie.data, _start(level, guess), trie.word_bits)
            matches.rows[found], matches.lows[found] = row, guess
            found += np.uint64(seen == word)
            too_low = (seen - word) >> 63
            low = _either(too_low, guess + 1, matches.firsts[row])
            high = _either(too_low, matches.highs[row], guess)
            bounds = _either(too_low, (seen + 1) << 32 | bounds & ABSENT, bounds & ~ABSENT | seen)
            guess = _guess(low, high, (bounds >> 32) - 1, bounds & ABSENT, word)
            prefetch(trie.data, _start(level, guess) >> 3)
            matches.firsts[row], matches.highs[row] = low, high
            matches.slots[row], matches.few[row], waiting_rows[waiting] = guess, bounds, row
            waiting += np.uint64((seen != word) & (low < high))
    return found


@inline
def _either(mask: Number, if_set: Number, if_clear: Number) -> Number:
    return if_clear ^ (if_set ^ if_clear) & mask


@kernel
def _unpack(
    packed: PackedTrie,
    level: int,
    start: int,
    stop: int,
    trie: Trie,
    log10_probs: Floats,
    backoffs: Floats,
) -> None:
    layout = _level(packed, level)
    for node in range(start, stop):
        record = node - trie.starts[level]
        log10_probs[node], backoff = _values(packed, layout, record)
        if level:
            trie.words[node] = _bits(packed.data, _start(layout, record), packed.word_bits)
        if node < len(backoffs):
            backoffs[node] = backoff
            first = _first_child(packed, layout, record)
            sound = 0 <= first <= packed.counts[level + 1]
            trie.children[node] = trie.starts[level + 1] + first if sound else ABSENT
