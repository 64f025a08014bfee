"""Unicode inside kernels: UTF-8, kinds of character, and NFKC with case folding.

The tables ship with the package (`tools/unicode_tables.py` writes them), so that text splits the
same way under every Python.
"""

# Every model's loading imports this module, and pathlib is slow to import.
# ruff: noqa: PTH118, PTH120

import functools
import os
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Hashes, Ids, Ints, Number
from gramlet.engine.kernels import inline
from gramlet.engine.simd import load_word, stack_integers, store_word

TABLES_FILE = os.path.join(os.path.dirname(__file__), "unicode_1.npy")
"""One record, whose fields are the `UnicodeTables`."""

# The kinds of character. UNSPACED is for scripts other than Han that put no space between words.
ASCII_SPACE, OTHER_SPACE, LETTER, MARK, HAN, UNSPACED, PUNCTUATION, SYMBOL = range(8)

# An entry, from its lowest bit: the kind, whether the character composes with an earlier one, its
# combining class, and the length and start of its replacement. Start 0 means that it has none.
COMPOSES = 1 << 3
ORDER_SHIFT, LENGTH_SHIFT, START_SHIFT = 4, 12, 17
_COMBINES = COMPOSES | 255 << ORDER_SHIFT

GROWTH = 11
"""Folding makes text at most this many times longer: U+FDFA's 3 bytes become 33."""

_LONGEST_SEQUENCE = 32  # UAX #15's stream-safe limit is 30 combining marks in a row.
_ONES = 0x0101010101010101  # Multiplying a byte by this repeats it in all eight places.


class UnicodeTables(NamedTuple):
    pages: Ids  # where each run of 128 code points starts in `entries`
    entries: Hashes  # one for each code point, with the bit fields described above
    replacements: Ids  # decomposed and case-folded
    compositions: Ints  # first << 42 | second << 21 | composite, sorted


@functools.cache
def tables() -> UnicodeTables:
    record = np.load(TABLES_FILE)
    return UnicodeTables(*(record[name].copy() for name in UnicodeTables._fields))


@inline
def _entry(tables: UnicodeTables, code: Number) -> Number:
    return np.int64(tables.entries[tables.pages[code >> 7] + (code & 127)])


@inline
def kind_of(tables: UnicodeTables, code: Number) -> Number:
    return _entry(tables, code) & 7


@inline
def _order(tables: UnicodeTables, code: Number) -> Number:
    """Return the canonical combining class, by which marks are sorted. A base character has 0."""
    return _entry(tables, code) >> ORDER_SHIFT & 255


@inline
def decode(text: Bytes, at: int, stop: int) -> tuple[Number, Number]:
    """Return the code point at `at`, and where the next starts. A stray byte gives U+FFFD."""
    lead = np.int64(text[at])
    if lead < 0x80:
        return lead, at + 1
    end = at + 2 + (lead >= 0xE0) + (lead >= 0xF0)
    if lead < 0xC2 or end > stop:
        return 0xFFFD, at + 1
    code = lead & 0x7F >> end - at
    for position in range(at + 1, end):
        if text[position] & 0xC0 != 0x80:
            return 0xFFFD, at + 1
        code = code << 6 | text[position] & 0x3F
    return min(code, 0x10FFFF), end


@inline
def encode(code: Number, out: Bytes, at: int) -> int:
    """Write a code point as UTF-8, and return where it ends."""
    if code < 0x80:
        out[at] = code
        return at + 1
    length = 2 + (code >= 0x800) + (code >= 0x10000)
    for position in range(length - 1, 0, -1):
        out[at + position] = 0x80 | code & 0x3F
        code >>= 6
    out[at] = 0xF00 >> length & 0xFF | code
    return int(at + length)


@inline
def fold(tables: UnicodeTables, text: Bytes, at: int, stop: int, out: Bytes, end: int) -> int:
    """Append `text[at:stop]` to `out[:end]`, case-folded and in NFKC. Return the new end."""
    sequence = stack_integers()  # A character and the marks after it, in canonical order.
    length = 0
    while at < stop:
        # The ninth byte is checked as well because a mark there would alter the eighth.
        if at + 8 < stop and not (load_word(text, at) | text[at + 8]) & np.uint64(0x80 * _ONES):
            end, length = _compose(tables, sequence, length, out, end), 0
            store_word(out, end, lower_ascii(load_word(text, at)))
            at, end = at + 8, end + 8
            continue
        original, at = decode(text, at, stop)
        entry = _entry(tables, original)
        start = entry >> START_SHIFT
        for part in range(entry >> LENGTH_SHIFT & 31 if start else 1):
            code = np.int64(tables.replacements[start + part]) if start else original
            if not _entry(tables, code) & _COMBINES or length == _LONGEST_SEQUENCE:
                end, length = _compose(tables, sequence, length, out, end), 0
            place = length  # An insertion sort, by combining class.
            while place and 0 < _order(tables, code) < _order(tables, sequence[place - 1]):
                sequence[place] = sequence[place - 1]
                place -= 1
            sequence[place] = code
            length += 1
    return _compose(tables, sequence, length, out, end)


@inline
def lower_ascii(word: Number) -> Number:
    """Lower the case of eight ASCII bytes at once."""
    # Each sum carries into a byte's top bit if the byte is at least "A", or beyond "Z".
    from_a = word + np.uint64((0x80 - 0x41) * _ONES)
    past_z = word + np.uint64((0x80 - 0x5B) * _ONES)
    return word | (from_a & ~past_z & np.uint64(0x80 * _ONES)) >> np.uint64(2)


@inline
def _compose(tables: UnicodeTables, sequence: Ints, length: int, out: Bytes, end: int) -> int:
    """Append a sequence after canonical composition (UAX #15), and return the new end."""
    kept, starter = min(length, 1), 0
    for position in range(1, length):
        code = sequence[position]
        order = _order(tables, code)
        if kept - 1 == starter or _order(tables, sequence[kept - 1]) < order:
            pair = sequence[starter] << 21 | code
            low, high = 0, len(tables.compositions) - 1
            while low < high:
                middle = (low + high) >> 1
                if tables.compositions[middle] >> 21 < pair:
                    low = middle + 1
                else:
                    high = middle
            if tables.compositions[low] >> 21 == pair:
                sequence[starter] = tables.compositions[low] & 0x1FFFFF
                continue
        if order == 0:
            starter = kept
        sequence[kept] = code
        kept += 1
    for position in range(kept):
        end = encode(sequence[position], out, end)
    return end
