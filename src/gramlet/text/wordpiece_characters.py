"""Characters as BERT's tokenizer sees them, and its normalisation.

The `tokenizers` library mixes several versions of Unicode, so `unicode.py` would not give its ids.
These tables record what the library does with each code point: see `tools/wordpiece_tables.py`.
"""

import functools
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Ids, Ints, Number
from gramlet.engine.kernels import inline
from gramlet.engine.simd import BYTE_LANES, bytes_between, load_word, store_word, trailing_zeros
from gramlet.text import unicode
from gramlet.text.unicode import decode, encode, lower_ascii

TABLES_FILE = unicode.TABLES_FILE.replace("unicode_1.npy", "wordpiece_1.npy")
"""One record, whose fields are the `Characters`."""

# An entry's lowest byte holds these flags, and the next its combining class. Two fields of 24 bits
# follow, for its decomposition and its lower case: each is `start << 4 | length`, or 0 for itself.
CONTROL, SPACE, CHINESE, ACCENT, PUNCTUATION, WORD = (1 << bit for bit in range(6))
ORDER_SHIFT, DECOMPOSED_SHIFT, LOWER_SHIFT = 8, 16, 40

GROWTH = 3
"""Normalising makes text at most this many times longer: a Hangul syllable has three letters."""


class Characters(NamedTuple):
    pages: Ids  # where each run of 128 code points starts in `entries`
    entries: Ints
    replacements: Ids


class Normalizer(NamedTuple):
    """The steps of the library's `BertNormalizer`, in their order."""

    characters: Characters
    clean_text: bool  # Drop control characters, and turn other white space into spaces.
    handle_chinese_chars: bool  # Put a space on each side of a Han character.
    strip_accents: bool  # Decompose, and drop the non-spacing marks.
    lowercase: bool


@functools.cache
def characters() -> Characters:
    record = np.load(TABLES_FILE)
    return Characters(*(record[name].copy() for name in Characters._fields))


@inline
def entry_of(characters: Characters, code: Number) -> Number:
    return characters.entries[characters.pages[code >> 7] + (code & 127)]


@inline
def previous(text: Bytes, start: Number, at: Number) -> tuple[Number, Number]:
    """Return the code point that ends at `at`, and where it starts, which is not before `start`."""
    first = at - 1
    while first > max(start, at - 4) and text[first] & 0xC0 == 0x80:
        first -= 1
    code, end = decode(text, first, at)
    return (code, first) if end == at else (0xFFFD, at - 1)


@inline
def normalize(steps: Normalizer, text: Bytes, at: Number, stop: Number, out: Bytes) -> Number:
    """Write `text[at:stop]` to `out` in normal form, and return its length."""
    end = sorted_from = np.int64(0)
    while at < stop:
        if at + BYTE_LANES <= len(text) and text[at] < 0x7F:
            # A whole vector is copied, of which only the printable ASCII at the start is kept.
            for place in range(0, BYTE_LANES, 8):
                word = load_word(text, at + place)
                store_word(out, end + place, lower_ascii(word) if steps.lowercase else word)
            others = ~bytes_between(text, at, 0x20, 0x7E)
            if others == -1 << BYTE_LANES and at + BYTE_LANES <= stop:
                at, end = at + BYTE_LANES, end + BYTE_LANES  # A branch, so the next need not wait.
                continue
            plain = min(trailing_zeros(others), stop - at)
            at, end = at + plain, end + plain
            if plain:
                continue
        code, at = decode(text, at, stop)
        end, sorted_from = _append(steps, code, out, end, sorted_from)
    return end


@inline
def _append(
    steps: Normalizer, code: Number, out: Bytes, end: Number, sorted_from: Number
) -> tuple[Number, Number]:
    """Append a character's normal form. Return the new end, and where marks may be sorted from."""
    tables = steps.characters
    entry = entry_of(tables, code)
    if steps.clean_text and entry & (CONTROL | SPACE):
        out[end] = 0x20
        return end + (not entry & CONTROL), sorted_from
    spaced = steps.handle_chinese_chars and entry & CHINESE != 0
    out[end] = 0x20
    end += spaced
    parts = entry >> DECOMPOSED_SHIFT & 0xFFFFFF if steps.strip_accents else 0
    for number in range(parts & 15 if parts else 1):
        part = np.int64(tables.replacements[(parts >> 4) + number]) if parts else code
        entry = entry_of(tables, part)
        order = entry >> ORDER_SHIFT & 255 if steps.strip_accents else 0
        if steps.strip_accents and entry & ACCENT:
            if not order:  # Marks are sorted before any is dropped, and none passes this one.
                sorted_from = end
        elif order:
            end = _insert_mark(tables, part, order, out, sorted_from, end)
        elif steps.lowercase and entry >> LOWER_SHIFT:
            lower = entry >> LOWER_SHIFT
            for place in range(lower >> 4, (lower >> 4) + (lower & 15)):
                end = encode(np.int64(tables.replacements[place]), out, end)
        else:
            end = encode(part, out, end)
    out[end] = 0x20
    return end + spaced, sorted_from


@inline
def _insert_mark(
    tables: Characters, mark: Number, order: Number, out: Bytes, start: Number, end: Number
) -> Number:
    """Put a mark before those of a higher combining class that end `out[start:end]`."""
    place, new_end = end, encode(mark, out, end)
    while place > start:
        code, first = previous(out, start, place)
        if entry_of(tables, code) >> ORDER_SHIFT & 255 <= order:
            break
        encode(code, out, encode(mark, out, first))
        place = first
    return new_end
