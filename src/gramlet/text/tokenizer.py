"""Splitting text into tokens, in two steps: `normalize` it, then walk it with `next_token`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np

from gramlet.engine.arrays import Bytes, Flags, Ints, Number, ragged_spans
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import BYTE_LANES, bytes_between, load_word, store_word, trailing_zeros
from gramlet.engine.texts import Texts, pack
from gramlet.errors import InputError, check_choice
from gramlet.text.settings import TOKEN_END, TokenizerName
from gramlet.text.unicode import (
    ASCII_SPACE,
    GROWTH,
    HAN,
    LETTER,
    MARK,
    OTHER_SPACE,
    PUNCTUATION,
    UnicodeTables,
    decode,
    encode,
    fold,
    kind_of,
    tables,
)

RULES_VERSION = 1

PADDING = BYTE_LANES
"""Normalised text needs this many spare bytes after it, because it is read a vector at a time."""

TokensAhead: TypeAlias = tuple[Number, Number, Number]
"""A place in a text, then a bit for each later byte that starts a token, and each that ends one."""
NONE_AHEAD = (np.int64(0), np.int64(0), np.int64(0))

# What `normalize` does: nothing; NFKC and case folding; or writing each gap between words as "▁".
_COPY, _FOLD, _SHOW_SPACES = range(3)
_VISIBLE_SPACE = ord("▁")
# Tokens that are never split, each as its bytes in one integer, and their number.
_MARKERS = tuple((int.from_bytes(m, "little"), len(m)) for m in (b"<s>", b"</s>", b"<unk>"))


class TokenizerRules(NamedTuple):
    """A tokenizer as kernels see it.

    `skipped`, `joined` and `attached` are sets of the kinds of character in `unicode`, a bit for
    each. A character whose kind is in none of them is a token by itself.
    """

    tables: UnicodeTables
    normalization: int
    skipped: int  # between tokens
    joined: int  # make up words
    attached: int  # stay with whatever precedes them
    run_low: int  # Bytes in run_low..run_high are all joined, and need no look-up.
    run_high: int
    gap: int = ord(" ")  # The commonest byte between tokens, which needs no look-up either.


@dataclass(frozen=True)
class Tokenizer:
    """One way to split text. A model stores its tokenizer, with the version of the rules."""

    name: TokenizerName = "unicode"
    drop_punctuation: bool = False
    user_words: tuple[str, ...] = ()
    version: int = RULES_VERSION

    def __post_init__(self) -> None:
        check_choice("tokenizer", self.name, get_args(TokenizerName))
        if self.version != RULES_VERSION:
            raise InputError(f"tokenizer rules of version {self.version} need a newer gramlet")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.drop_punctuation, self.user_words, self.version)

    @cached_property
    def rules(self) -> TokenizerRules:
        skipped = 1 << ASCII_SPACE | self.drop_punctuation << PUNCTUATION
        letters = ord("a"), ord("z")
        if self.name == "whitespace":
            run = letters if self.drop_punctuation else (ord("!"), 255)
            return TokenizerRules(tables(), _COPY, skipped, ~skipped, 0, *run)
        if self.name == "tokens":
            gap = ord(TOKEN_END)
            return TokenizerRules(tables(), _COPY, 0, ~0, 0, gap + 1, 255, gap)
        if self.name == "characters":
            return TokenizerRules(tables(), _SHOW_SPACES, skipped, 0, 0, *letters)
        joined = 1 << LETTER | 1 << MARK | (self.name == "jieba") << HAN
        return TokenizerRules(
            tables(), _FOLD, skipped | 1 << OTHER_SPACE, joined, 1 << MARK, *letters
        )

    @cached_property
    def _segmenter(self) -> Callable[[str], str]:
        from gramlet.text.jieba import segmenter

        return segmenter(self.user_words)

    def segment(self, texts: Texts) -> Texts:
        """Return `texts` after the one step that cannot run in a kernel, which is jieba's."""
        if self.name != "jieba":
            return texts
        return pack(map(self._segmenter, _normalized(self.rules, texts).strings()))

    def prepare(self, texts: Texts) -> Texts:
        """Return `texts` ready for `next_token`."""
        return _normalized(self.rules, self.segment(texts))

    def split(self, text: str) -> list[str]:
        """Return the tokens of one text."""
        return tokens_of(self.prepare(pack([text])), self.rules)


def are_token_lists(texts: Texts) -> Flags:
    """Return whether each text stands for a list of tokens."""
    found: Flags = np.diff(texts.offsets) > 0
    found[found] = texts.data[texts.offsets[1:][found] - 1] == ord(TOKEN_END)
    return found


def kept_whole(texts: Texts, wanted: Flags) -> Texts:
    """Return the texts, with each `wanted` one as a list of one token."""
    first = texts.offsets[0]
    data, offsets = texts.data[first : texts.offsets[-1]], texts.offsets - first
    data = np.insert(data, offsets[1:][wanted], ord(TOKEN_END))
    return Texts(data, offsets + np.append(0, np.cumsum(wanted)))


def tokens_of(prepared: Texts, rules: TokenizerRules) -> list[str]:
    """Return the tokens of one text that `Tokenizer.prepare` gave."""
    data, (_, stop) = prepared
    bounds = np.empty(2 * stop, np.int64)
    count = _find_tokens(rules, data, stop, bounds)
    # As offsets, the bounds give the tokens and the gaps between them in turn.
    return Texts(data, bounds[: 2 * count]).strings()[::2] if count else []


def normalized_size(rules: TokenizerRules, size: int) -> int:
    """Return the room that `normalize` may need for `size` bytes."""
    return (size if rules.normalization == _COPY else GROWTH * size) + PADDING


def _room(rules: TokenizerRules, texts: Texts) -> int:
    """Return the room for `texts` once normalised. Much text is measured, a megabyte at a time."""
    start, stop = int(texts.offsets[0]), int(texts.offsets[-1])
    if stop - start < 1 << 24 or rules.normalization == _COPY:
        return normalized_size(rules, stop - start)
    cuts = np.union1d(texts.offsets, np.arange(start, stop, 1 << 20, dtype=np.int64))
    pieces = (Texts(texts.data, cuts).between(*span) for span in ragged_spans(cuts, 1 << 20))
    # A cut can spoil the character that it falls in, so each megabyte gets some room to spare.
    spare = normalized_size(rules, 64) * (1 + (stop - start >> 20))
    return spare + sum(int(_normalized(rules, piece).offsets[-1]) for piece in pieces)


def _normalized(rules: TokenizerRules, texts: Texts) -> Texts:
    out = Texts(np.empty(_room(rules, texts), np.uint8), np.zeros(texts.size + 1, np.int64))
    _normalize_all(rules, texts, out)
    return out


@kernel
def _normalize_all(rules: TokenizerRules, texts: Texts, out: Texts) -> None:
    for text in range(len(texts.offsets) - 1):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        out.offsets[text + 1] = normalize(
            rules, texts.data, start, stop, out.data, out.offsets[text]
        )


@kernel
def _find_tokens(rules: TokenizerRules, text: Bytes, stop: int, bounds: Ints) -> int:
    count = 0
    start, end = next_token(rules, text, np.int64(0), stop)
    while start < stop:
        bounds[2 * count], bounds[2 * count + 1] = start, end
        count += 1
        start, end = next_token(rules, text, end, stop)
    return count


@inline
def normalize(
    rules: TokenizerRules, text: Bytes, start: Number, stop: int, out: Bytes, end: Number
) -> Number:
    """Append `text[start:stop]` to `out[:end]` in the form that tokens take. Return the new end."""
    if rules.normalization == _FOLD:
        return fold(rules.tables, text, start, stop, out, end)
    if rules.gap != 32 and start < stop and text[stop - 1] != rules.gap:
        # A plain string, where a list of tokens was expected, is split at white space.
        for at in range(start, stop):
            space = text[at] <= 32 and kind_of(rules.tables, np.int64(text[at])) == ASCII_SPACE
            out[end + at - start] = rules.gap if space else text[at]
        return end + stop - start
    if rules.normalization == _COPY:
        while start + 8 <= stop:
            store_word(out, end, load_word(text, start))
            start, end = start + 8, end + 8
        for at in range(start, stop):
            out[end + at - start] = text[at]
        return end + stop - start
    # No gap is shown at either end of the text, after an opening <s>, or before a closing </s>.
    first, gap = end, False
    for at in range(start, stop):
        if text[at] <= 32 and kind_of(rules.tables, np.int64(text[at])) == ASCII_SPACE:
            gap = end > first
            continue
        opened = end - first == 3 and _is_marker(out, first, end, _MARKERS[0])
        if gap and not (opened or _is_marker(text, at, stop, _MARKERS[1])):
            end = encode(np.int64(_VISIBLE_SPACE), out, end)
        gap = False
        out[end] = text[at]
        end += 1
    return end


@inline
def _is_marker(text: Bytes, at: Number, stop: Number, marker: tuple[int, int]) -> bool:
    """Return whether `text[at:stop]` is the marker, and after it only white space."""
    letters, length = marker
    if at + length > stop:
        return False
    for place in range(stop - at):
        byte = text[at + place]
        fits = byte == (letters >> 8 * place) & 255 if place < length else byte <= 32
        if not fits:
            return False
    return True


@inline
def next_token_ahead(
    rules: TokenizerRules, text: Bytes, at: Number, stop: int, ahead: TokensAhead
) -> tuple[Number, Number, TokensAhead]:
    """Return what `next_token` would, and the `ahead` for the next call. Start from `NONE_AHEAD`.

    `next_token` cannot start on a token until it has the end of the last. This finds all those of
    two vectors at once, and so is quicker for a walk through a whole text.
    """
    origin, starts, ends = ahead
    if not ends:
        origin, (starts, ends) = at, _plain_tokens(rules, text, at, stop)
    if not ends:
        start, end = next_token(rules, text, at, stop)
        return start, end, NONE_AHEAD
    start, end = origin + trailing_zeros(starts), origin + trailing_zeros(ends)
    return start, end, (origin, starts & starts - 1, ends & ends - 1)


@inline
def _plain_tokens(rules: TokenizerRules, text: Bytes, at: Number, stop: int) -> tuple[int, int]:
    """Return the starts and the ends of the next few tokens, as bits that count bytes from `at`.

    No token ends past the first byte that needs a look-up, so there may be no end at all.
    """
    if not rules.joined:
        return 0, 0
    second = at + BYTE_LANES if at + BYTE_LANES < stop else at  # Only so much is padded.
    run = bytes_between(text, at, rules.run_low, rules.run_high)
    run |= bytes_between(text, second, rules.run_low, rules.run_high) << BYTE_LANES
    gaps = bytes_between(text, at, rules.gap, rules.gap)
    gaps |= bytes_between(text, second, rules.gap, rules.gap) << BYTE_LANES
    beyond = -1 << stop - at if stop - at < 2 * BYTE_LANES else 0
    run, gaps = run & ~beyond, gaps | beyond
    plain = (run | gaps) & ~((run | gaps) + 1)  # The bits below the lowest that is in neither.
    return run & ~(run << 1), run << 1 & gaps & plain


@inline
def next_token(rules: TokenizerRules, text: Bytes, at: Number, stop: int) -> tuple[Number, Number]:
    """Return the bounds of the first token in `text[at:stop]`, or `(stop, stop)`."""
    # Find the first character, and with it the kinds of character that continue the token.
    while True:
        if at >= stop:
            return stop, stop
        if text[at] == rules.gap:
            at += 1
            continue
        if rules.joined and rules.run_low <= text[at] <= rules.run_high:
            end, continuing = at, rules.joined
            break
        code, end = decode(text, at, stop)
        kind = 1 << kind_of(rules.tables, code)
        if code == 0x3C and not kind & rules.joined:  # "<"
            for marker, length in _MARKERS:
                if at + length <= stop and load_word(text, at) & ((1 << 8 * length) - 1) == marker:
                    return at, at + length
        if not kind & rules.skipped:
            continuing = rules.joined if kind & rules.joined else rules.attached
            break
        at = end

    while end < stop:
        if continuing == rules.joined != 0:  # In a word, skip plain letters a vector at a time.
            end += trailing_zeros(~bytes_between(text, end, rules.run_low, rules.run_high))
            if end >= stop or text[end] == rules.gap:
                break
        code, after = decode(text, end, stop)
        if not 1 << kind_of(rules.tables, code) & continuing:
            break
        end = after
    return at, min(end, stop)
