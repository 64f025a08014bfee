"""BERT's WordPiece tokenizer in kernels, with the ids that the `tokenizers` library gives.

Its steps are the library's. Added tokens, such as [PAD], are found first, and the text between them
is normalised. That is split into words at spaces and punctuation, and each word into the longest
pieces that the vocabulary has, from the left. A word that cannot be split is one unknown token.
"""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Flags, Ids, Ints2d, Number
from gramlet.engine.kernels import inline, on_stack
from gramlet.engine.simd import BYTE_LANES, bytes_between, trailing_zeros
from gramlet.text.piece_table import PieceTable, find_piece, longest_piece
from gramlet.text.unicode import decode
from gramlet.text.vocabulary import find, fingerprint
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
    first_pieces: PieceTable
    later_pieces: PieceTable  # Those that continue a word, without their "##".
    longest_word: int  # in characters. A longer word is unknown.
    unknown: int


class Scratch(NamedTuple):
    """Where a text is tokenised."""

    normal: Bytes  # The text in normal form.
    ids: Ids


def new_scratch(size: int) -> Scratch:
    """Return room for a text of `size` bytes, which has fewer than twice as many tokens."""
    return Scratch(np.empty(GROWTH * size + PADDING, np.uint8), np.empty(2 * size + 1, np.int32))


short_scratch = on_stack(new_scratch(SHORT_BYTES))


@inline
def fits(scratch: Scratch, size: Number) -> bool:
    return bool(GROWTH * size + PADDING <= len(scratch.normal))


@inline
def tokenize(
    rules: WordPiece, text: Bytes, start: Number, stop: Number, wanted: Number, scratch: Scratch
) -> Number:
    """Write to `scratch` the first `wanted` ids of `text[start:stop]`, and return their number."""
    normal, count, at = scratch.normal, np.int64(0), start
    while at < stop:
        until, after, raw = _next_added(rules, rules.raw, text, start, at, stop)
        end = normalize(rules.normalizer, text, at, until, normal)
        place = np.int64(0)
        while place < end:
            first, last, added = _next_added(
                rules, rules.normalized, normal, np.int64(0), place, end
            )
            count = _add_words(rules, place, first, wanted, scratch, count)
            if added >= 0:
                count = _add(added, scratch, count)
            place = last
        if raw >= 0:
            count = _add(raw, scratch, count)
        at = after
    return min(count, wanted)


@inline
def _add(token: Number, scratch: Scratch, count: Number) -> Number:
    scratch.ids[np.uint64(count)] = token
    return count + 1


@inline
def _next_added(
    rules: WordPiece, added: AddedTokens, text: Bytes, start: Number, at: Number, stop: Number
) -> tuple[Number, Number, Number]:
    """Return the bounds and id of the next added token from `at` on, or `(stop, stop, -1)`."""
    characters = rules.normalizer.characters
    while at < stop and len(added.ids):
        low, high = added.first_low, added.first_high
        if at + BYTE_LANES <= len(text) and not bytes_between(text, at, low, high):
            at += BYTE_LANES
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
    rules: WordPiece, at: Number, stop: Number, wanted: Number, scratch: Scratch, count: Number
) -> Number:
    """Append the tokens of `scratch.normal[at:stop]`.

    Most words are ASCII and in the vocabulary whole. Their bounds come from bit masks, with no
    branch that depends on a word's length, since the processor could not predict one.
    """
    text = scratch.normal
    while at < stop and count < wanted:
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
    """Append a word's pieces, or else the unknown token, and return the new count."""
    text = scratch.normal
    if stop - start > rules.longest_word:
        characters = 0
        for at in range(start, stop):
            characters += text[at] & 0xC0 != 0x80
        if characters > rules.longest_word:
            return _add(rules.unknown, scratch, count)
    token = find_piece(rules.first_pieces, text, start, stop)
    if token >= 0:
        return _add(token, scratch, count)
    first = count
    token, end = longest_piece(rules.first_pieces, text, start, stop - 1)
    while token >= 0:  # No piece ends amid a character, so every length may be tried.
        count = _add(token, scratch, count)
        if end == stop:
            return count
        token, end = longest_piece(rules.later_pieces, text, end, stop)
    return _add(rules.unknown, scratch, first)
