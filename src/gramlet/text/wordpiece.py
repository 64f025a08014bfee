"""BERT's WordPiece tokenizer in kernels, with the ids that the `tokenizers` library gives.

Its steps are the library's. Added tokens, such as [PAD], are found first, and the text between them
is normalised. That is split into words at spaces and punctuation, and each word into the longest
pieces that the vocabulary has, from the left. A word that cannot be split is one unknown token.
"""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Flags, Ids, Ints2d, Number
from gramlet.engine.kernels import inline, kernel, on_stack
from gramlet.engine.random import mix
from gramlet.engine.simd import BYTE_LANES, bytes_between, load_word, trailing_zeros
from gramlet.engine.texts import Texts
from gramlet.text.unicode import decode
from gramlet.text.vocabulary import find, fingerprint, slot_of
from gramlet.text.wordpiece_characters import (
    GROWTH,
    PUNCTUATION,
    SPACE,
    WORD,
    Normalizer,
    entry_of,
    normalize,
    previous,
)

SHORT_BYTES = 4096
"""The longest text that `short_scratch` serves."""

PADDING = 4 * BYTE_LANES
"""Words are read a vector at a time, so this many spare bytes follow them."""

_WINDOW = 2 * BYTE_LANES - 1  # Words are found among this many bytes at once, a bit for each.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# For each length up to 16, the masks that keep so many bytes of two 64-bit integers.
_KEPT = np.array([divmod((1 << 8 * size) - 1, 1 << 64)[::-1] for size in range(17)], np.uint64)


class AddedTokens(NamedTuple):
    """Tokens that are found in the text before it is split into words."""

    table: Ints2d  # A vocabulary's table of them.
    ids: Ids
    stands_alone: Flags  # Such a token does not count if a letter or digit touches it.
    lengths: Ints2d  # For each first byte, the fewest and most bytes of a token.
    first_low: int  # All first bytes lie in first_low..first_high.
    first_high: int


class WordPiece(NamedTuple):
    normalizer: Normalizer
    raw: AddedTokens
    normalized: AddedTokens
    first_pieces: Ints2d  # Rows of (key, id), as `fill_table` writes them.
    later_pieces: Ints2d  # Those that continue a word, without their "##".
    longest_piece: int  # in bytes
    longest_word: int  # in characters. A longer word is unknown.
    unknown: int


class Scratch(NamedTuple):
    """Where a text is tokenised. The last two arrays are empty unless spans are wanted."""

    normal: Bytes
    ids: Ids
    origins: Ids
    spans: Ids  # Each token's start and stop in the text.


def new_scratch(size: int, *, spans: bool = False) -> Scratch:
    """Return room for a text of `size` bytes, which has fewer than twice as many tokens."""
    room = GROWTH * size + PADDING
    lengths = 2 * size + 1, 2 * room * spans, 4 * size * spans
    return Scratch(np.empty(room, np.uint8), *(np.empty(each, np.int32) for each in lengths))


short_scratch = on_stack(new_scratch(SHORT_BYTES))


@inline
def fits(scratch: Scratch, size: Number) -> bool:
    return bool(GROWTH * size + PADDING <= len(scratch.normal))


@kernel
def fill_table(table: Ints2d, pieces: Texts, ids: Ids, prefix_length: int) -> None:
    """Enter the pieces numbered in `ids`, less their prefix. Their bytes end in `PADDING`."""
    for piece in ids:
        key = _key(pieces.data, pieces.offsets[piece] + prefix_length, pieces.offsets[piece + 1])
        slot = slot_of(table, key)
        table[slot, 0], table[slot, 1] = key, piece


@inline
def _key(text: Bytes, start: Number, stop: Number) -> Number:
    """Return a piece's hash. Unlike `fingerprint`, it takes no branch for the usual lengths."""
    size = stop - start
    if size > 16:
        return fingerprint(text, start, stop)
    head = load_word(text, start) & _KEPT[np.uint64(size), 0]
    tail = load_word(text, start + 8) & _KEPT[np.uint64(size), 1]
    mixed = mix(head ^ _MULTIPLIER, _MULTIPLIER) + np.uint64(size)
    return np.int64(mix(mixed ^ tail, _MULTIPLIER) | np.uint64(1 << 63))


@inline
def tokenize(
    rules: WordPiece, text: Bytes, start: Number, stop: Number, scratch: Scratch
) -> Number:
    """Write the ids of `text[start:stop]`, which must fit, to `scratch`. Return their number."""
    normal, count, at = scratch.normal, np.int64(0), start
    while at < stop:
        until, after, raw = _next_added(rules, rules.raw, text, start, at, stop)
        end = normalize(rules.normalizer, text, at, until, normal, scratch.origins)
        place = np.int64(0)
        while place < end:
            first, last, added = _next_added(
                rules, rules.normalized, normal, np.int64(0), place, end
            )
            count = _add_words(rules, place, first, scratch, count)
            if added >= 0:
                count = _add(added, first, last, scratch, count)
            place = last
        if raw >= 0:
            scratch.ids[count] = raw
            if len(scratch.spans):
                scratch.spans[2 * count], scratch.spans[2 * count + 1] = until, after
            count += 1
        at = after
    return count


@inline
def _add(token: Number, start: Number, stop: Number, scratch: Scratch, count: Number) -> Number:
    """Append the token that is `scratch.normal[start:stop]`, and return the new count."""
    scratch.ids[np.uint64(count)] = token
    if len(scratch.spans):
        scratch.spans[2 * count] = scratch.origins[2 * start]
        scratch.spans[2 * count + 1] = scratch.origins[2 * stop - 1]
    return count + 1


@inline
def _next_added(
    rules: WordPiece, added: AddedTokens, text: Bytes, start: Number, at: Number, stop: Number
) -> tuple[Number, Number, Number]:
    """Return the bounds and id of the next added token from `at` on, or `(stop, stop, -1)`."""
    characters = rules.normalizer.characters
    while at < stop and len(added.ids):
        if at + BYTE_LANES <= len(text):
            firsts = bytes_between(text, at, added.first_low, added.first_high)
            if not firsts & 1:
                at += trailing_zeros(firsts | 1 << BYTE_LANES)
                continue
        after = at + 1
        fewest, most = added.lengths[text[at], 0], added.lengths[text[at], 1]
        for end in range(min(at + most, stop), at + fewest - 1, -1):
            number = find(added.table, fingerprint(text, at, end))
            if number < 0:
                continue
            beside = entry_of(characters, previous(text, start, at)[0]) if at > start else 0
            beside |= entry_of(characters, decode(text, end, stop)[0]) if end < stop else 0
            if not (added.stands_alone[number] and beside & WORD):
                return at, end, np.int64(added.ids[number])
            after = end
            break
        at = after
    return stop, stop, np.int64(-1)


@inline
def _between(text: Bytes, at: Number, low: Number, high: Number) -> Number:
    """Return a bit for each of 64 bytes that lies in `low..high`."""
    upper = bytes_between(text, at + BYTE_LANES, low, high)
    return bytes_between(text, at, low, high) | upper << BYTE_LANES


@inline
def _add_words(
    rules: WordPiece, at: Number, stop: Number, scratch: Scratch, count: Number
) -> Number:
    """Append the tokens of `scratch.normal[at:stop]`.

    Most words are ASCII and in the vocabulary whole. Their bounds come from bit masks, with no
    branch that depends on a word's length, since the processor could not predict one.
    """
    text = scratch.normal
    while at < stop:
        size = min(stop - at, _WINDOW)
        inside = (1 << size) - 1
        letters = _between(text, at, 0x61, 0x7A) | _between(text, at, 0x41, 0x5A)
        letters = (letters | _between(text, at, 0x30, 0x39)) & inside
        marks = _between(text, at, 0x21, 0x7E) & ~letters & inside
        # The byte after a window may continue its last word, so that word waits for the next.
        others = ~_between(text, at, 0x20, 0x7E) & inside | (at + size < stop) << size
        plain = (others & -others) - 1  # The bytes before the first that needs more care.
        starts = (letters & ~(letters << 1) | marks) & plain
        ends = (letters & ~((letters | others) >> 1) | marks) & plain
        while ends:
            start, end = at + trailing_zeros(starts), at + trailing_zeros(ends) + 1
            starts, ends = starts & starts - 1, ends & ends - 1
            count = _add_word(rules, start, end, scratch, count)
        done = trailing_zeros(starts | others | 1 << size)
        if done:
            at += done
        else:
            at, count = _add_any_word(rules, at, stop, scratch, count)
    return count


@inline
def _add_any_word(
    rules: WordPiece, at: Number, stop: Number, scratch: Scratch, count: Number
) -> tuple[Number, Number]:
    """Append the word or punctuation at `at`, or skip a space. Return the new `at` and count."""
    end = at
    while end < stop:
        code, after = decode(scratch.normal, end, stop)
        entry = entry_of(rules.normalizer.characters, code)
        if entry & SPACE and end == at:
            return after, count
        if entry & (SPACE | PUNCTUATION):
            end = after if end == at else end
            break
        end = after
    return end, _add_word(rules, at, end, scratch, count)


@inline
def _add_word(
    rules: WordPiece, start: Number, stop: Number, scratch: Scratch, count: Number
) -> Number:
    text = scratch.normal
    if stop - start > rules.longest_word:
        characters = 0
        for at in range(start, stop):
            characters += text[at] & 0xC0 != 0x80
        if characters > rules.longest_word:
            return _add(rules.unknown, start, stop, scratch, count)
    token = find(rules.first_pieces, _key(text, start, stop))
    if token >= 0:
        return _add(token, start, stop, scratch, count)
    first, at, table = count, start, rules.first_pieces
    end = min(stop - 1, at + rules.longest_piece)
    while end > at:  # A piece that ends amid a character is in no table.
        token = find(table, _key(text, at, end))
        if token < 0:
            end -= 1
        else:
            count = _add(token, at, end, scratch, count)
            at, end, table = end, min(stop, end + rules.longest_piece), rules.later_pieces
    return count if at == stop else _add(rules.unknown, start, stop, scratch, first)
