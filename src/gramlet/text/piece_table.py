"""A hash table of word pieces, made for the many failed look-ups that splitting a word takes.

As in `vocabulary.py`, a piece is known by a 63-bit hash of its bytes.
"""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Ids, Ints, Ints2d, Number, Words64
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.random import mix
from gramlet.engine.simd import load_word, trailing_zeros
from gramlet.engine.texts import Texts
from gramlet.text.vocabulary import fingerprint

KEY_BYTES = 16
"""A piece is read this many bytes at a time, so as many must follow its start."""

# Each has a byte that UTF-8 lacks, so no text can cancel it and leave a factor of zero.
_HEAD_SEED, _TAIL_SEED = np.uint64(0xA0761D6478FF642F), np.uint64(0xE7037ED1A0FF28DB)
# For each length, the masks that keep so many bytes of two 64-bit integers.
_KEPT = np.array([divmod(256**size - 1, 2**64)[::-1] for size in range(KEY_BYTES + 1)], np.uint64)


class PieceTable(NamedTuple):
    slots: Ints2d  # Rows of (key, id), with linear probing.
    present: Words64  # A bit for each key: a Bloom filter, which stays in the processor's cache.
    longest: int  # in bytes


def piece_table(pieces: Texts, ids: Ints, prefix_length: int = 0) -> PieceTable:
    """Return a table of the pieces numbered in `ids`, less their prefix."""
    size = 2 << len(ids).bit_length()
    longest = int(np.diff(pieces.offsets)[ids].max(initial=0))
    table = PieceTable(np.zeros((size, 2), np.int64), np.zeros(size // 8 + 1, np.uint64), longest)
    _fill(table, pieces, ids.astype(np.int32), prefix_length)
    return table


@kernel
def _fill(table: PieceTable, pieces: Texts, ids: Ids, prefix_length: int) -> None:
    for piece in ids:
        key = _key(pieces.data, pieces.offsets[piece] + prefix_length, pieces.offsets[piece + 1])
        slot = _slot(table, key)
        table.slots[slot, 0], table.slots[slot, 1] = key, piece + 1
        word, bit = _place_in_filter(table, key)
        table.present[word] |= np.uint64(1) << bit


@inline
def _key(text: Bytes, start: Number, stop: Number) -> Number:
    """Return a piece's hash. Unlike `fingerprint`, it takes no branch for the usual lengths."""
    size = np.uint64(stop - start)
    if size > KEY_BYTES:
        return fingerprint(text, start, stop)
    head = load_word(text, start) & _KEPT[size, 0]
    tail = load_word(text, start + 8) & _KEPT[size, 1]
    return np.int64(mix(head ^ _HEAD_SEED, tail ^ _TAIL_SEED) + size | np.uint64(1 << 63))


@inline
def _slot(table: PieceTable, key: Number) -> Number:
    """Return the row that has `key`, or the empty one where it would go."""
    slots, last = table.slots, np.uint64(len(table.slots) - 1)
    slot = np.uint64(key >> 32) & last
    while slots[slot, 0] != key and slots[slot, 0]:
        slot = slot + np.uint64(1) & last
    return slot


@inline
def _place_in_filter(table: PieceTable, key: Number) -> tuple[Number, Number]:
    return np.uint64(key >> 6 & len(table.slots) - 1 >> 3), np.uint64(key & 63)


@inline
def find_piece(table: PieceTable, text: Bytes, start: Number, stop: Number) -> Number:
    """Return the id of `text[start:stop]`, or -1."""
    return table.slots[_slot(table, _key(text, start, stop)), 1] - 1


@inline
def longest_piece(
    table: PieceTable, text: Bytes, start: Number, stop: Number
) -> tuple[Number, Number]:
    """Return the id and the end of the longest piece that starts `text[start:stop]`, or -1."""
    end = min(stop, start + table.longest)
    while end > start:
        # The filter is asked of many lengths with no branch, and the table only of those it allows.
        lengths, allowed = min(end - start, KEY_BYTES), np.int64(0)
        for shorter in range(lengths):
            word, bit = _place_in_filter(table, _key(text, start, end - shorter))
            allowed |= np.int64(table.present[word] >> bit & np.uint64(1)) << shorter
        while allowed:
            piece_end = end - trailing_zeros(allowed)
            piece = find_piece(table, text, start, piece_end)
            if piece >= 0:
                return piece, piece_end
            allowed &= allowed - 1
        end -= lengths
    return np.int64(-1), start
