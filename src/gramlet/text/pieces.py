"""The tokenizer of a `tokenizer.json`: in our kernels where they can, or else its library."""

import re
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Ids, Ints, Number, offsets_of, ragged_spans
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import BYTE_LANES, bytes_between
from gramlet.engine.texts import Texts
from gramlet.errors import InputError, import_extra
from gramlet.text.wordpiece import Scratch, WordPiece, new_scratch, tokenize
from gramlet.text.wordpiece_rules import wordpiece_rules

UNLIMITED = 1 << 60
_STRAY = re.compile("[\udc80-\udcff]")


class Selection(NamedTuple):
    """Which of a text's tokens count. The steps are taken in this order."""

    characters: int = UNLIMITED  # The text is cut to this many,
    tokens: int = UNLIMITED  # its tokens to this many,
    dropped: int = -1  # and those with this id are left out.


class PieceTokenizer:
    """Splits text into the numbered pieces of a pretrained model. It adds no [CLS] or the like."""

    def __init__(self, definition: bytes) -> None:
        """Take the contents of a `tokenizer.json`."""
        import json

        self.definition = definition
        try:
            fields = json.loads(definition)
            self.tokens = _tokens(fields)
            """The text of each id."""
            self.unknown = _unknown(fields["model"], self.tokens)
            """The id of a word that cannot be split, or -1."""
            self.truncation: dict[str, Any] = dict(fields.get("truncation") or {})
            """How the file says to cut long texts. The caller's `Selection` decides."""
            self.kind = str(fields["model"].get("type") or "unnamed")
            self.rules = wordpiece_rules(fields, self.tokens)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            reason = str(error) if isinstance(error, ValueError) else repr(error)
            raise InputError(f"tokenizer.json is unreadable ({reason})") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.definition,)

    @property
    def size(self) -> int:
        """The number of rows that a table needs."""
        return len(self.tokens)

    @property
    def in_kernels(self) -> bool:
        return self.rules is not None

    @cached_property
    def median_length(self) -> int:
        """The median number of characters in a token, rounded down."""
        lengths = sorted(map(len, self.tokens))
        return (lengths[len(lengths) // 2] + lengths[(len(lengths) - 1) // 2]) // 2

    @cached_property
    def library(self) -> Any:
        """The library's own tokenizer, which neither pads nor cuts."""
        module = import_extra("tokenizers", "tokenizers")
        try:
            tokenizer = module.Tokenizer.from_buffer(self.definition)
        except Exception as error:  # The library has no class of its own for errors.
            raise InputError(f"tokenizer.json is unreadable ({error})") from None
        if max(tokenizer.get_vocab().values(), default=0) >= self.size:
            raise InputError("tokenizer.json is unreadable (its added tokens are misnumbered)")
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def ids(self, texts: Texts, selection: Selection) -> tuple[Ids, Ints]:
        """Return the ids of the texts' tokens, and each text's offsets among them."""
        found, lengths = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
        for span in ragged_spans(texts.offsets, 1 << 18):
            ids, offsets = self._piece_ids(texts.between(*span), selection)
            found.append(ids[: offsets[-1]].copy())
            lengths.append(np.diff(offsets))
        return np.concatenate(found), offsets_of(np.concatenate(lengths))

    def _piece_ids(self, texts: Texts, selection: Selection) -> tuple[Ids, Ints]:
        if self.rules is not None:
            scratch = new_scratch(longest_kept(texts, selection))
            ids = np.empty(2 * (texts.offsets[-1] - texts.offsets[0]), np.int32)
            offsets = np.zeros(texts.size + 1, np.int64)
            _find_ids(self.rules, selection, texts, scratch, ids, offsets)
            return ids, offsets
        # The library takes only valid Unicode, so each stray byte becomes U+FFFD, as in kernels.
        strings = [_STRAY.sub("\ufffd", text[: selection.characters]) for text in texts.strings()]
        encode = self.library.encode_batch_fast
        try:
            encodings = encode(strings, add_special_tokens=False)
        except Exception as error:
            raise InputError(f"the model's tokenizer failed: {error}") from None
        lists = [encoding.ids[: selection.tokens] for encoding in encodings]
        ids = np.fromiter(chain.from_iterable(lists), np.int32)
        kept = ids != selection.dropped
        return ids[kept], offsets_of(kept)[offsets_of(list(map(len, lists)))]


def _tokens(fields: dict[str, Any]) -> list[str]:
    vocabulary = fields["model"]["vocab"]
    if isinstance(vocabulary, list):  # Unigram's holds (piece, score) pairs.
        tokens = [piece for piece, _ in vocabulary]
    elif list(vocabulary.values()) == list(range(len(vocabulary))):
        tokens = list(vocabulary)
    else:
        if not 0 <= min(vocabulary.values()) <= max(vocabulary.values()) < 2 * len(vocabulary):
            raise ValueError("its ids are out of range")
        by_id = {number: token for token, number in vocabulary.items()}
        tokens = [by_id.get(number, "") for number in range(max(by_id) + 1)]
    if added := [token["content"] for token in fields.get("added_tokens") or []]:
        # The library numbers those that are new in turn, whatever ids the file gives them.
        known = vocabulary if isinstance(vocabulary, dict) else set(tokens)
        tokens += [token for token in dict.fromkeys(added) if token not in known]
    if not (vocabulary and "".join(tokens)):  # Joining also checks that all are strings.
        raise ValueError("it has no tokens")
    return tokens


def _unknown(model: dict[str, Any], tokens: list[str]) -> int:
    if model.get("unk_id") is not None:
        return int(model["unk_id"])
    return tokens.index(model["unk_token"]) if model.get("unk_token") in tokens else -1


def longest_kept(texts: Texts, selection: Selection) -> int:
    """Return the most bytes that any of the texts can have once it is cut."""
    return min(int(np.diff(texts.offsets).max(initial=0)), 4 * selection.characters)


@kernel
def _find_ids(
    rules: WordPiece, selection: Selection, texts: Texts, scratch: Scratch, ids: Ids, offsets: Ints
) -> None:
    for text in range(len(offsets) - 1):
        start = texts.offsets[text]
        stop = cut(texts.data, start, texts.offsets[text + 1], selection.characters)
        count = select_ids(rules, selection, texts.data, start, stop, scratch)
        for place in range(count):
            ids[offsets[text] + place] = scratch.ids[place]
        offsets[text + 1] = offsets[text] + count


@inline
def cut(text: Bytes, at: Number, stop: Number, characters: Number) -> Number:
    """Return where `text[at:stop]` ends if it may have only so many characters."""
    stop = min(stop, at + 4 * characters)  # This matters only if it is not valid UTF-8.
    while stop - at > characters:
        if characters >= BYTE_LANES and not bytes_between(text, at, 0x80, 0xBF):
            at, characters = at + BYTE_LANES, characters - BYTE_LANES
            continue
        if text[at] & 0xC0 != 0x80:
            if not characters:
                return at
            characters -= 1
        at += 1
    return stop


@inline
def select_ids(
    rules: WordPiece,
    selection: Selection,
    text: Bytes,
    start: Number,
    stop: Number,
    scratch: Scratch,
) -> Number:
    """Leave in `scratch.ids` the tokens that count in a text that is `cut`. Return their number."""
    ids, kept = scratch.ids, np.uint64(0)
    count = tokenize(rules, text, start, stop, selection.tokens, scratch)
    for place in range(np.uint64(count)):
        token = ids[kept] = ids[place]
        kept += np.uint64(token != selection.dropped)
    return np.int64(kept)
