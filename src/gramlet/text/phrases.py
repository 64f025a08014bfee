"""Joining words that go together, such as new_york. `phrase_learning` finds them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Floats, Ints, Ints2d, Number
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.random import mix
from gramlet.engine.texts import Texts
from gramlet.text.tokenizer import PADDING, Tokenizer, TokenizerRules, next_token
from gramlet.text.vocabulary import Vocabulary, fingerprint, slot_of

SPACED = Tokenizer("whitespace")


def after_joining(tokenizer: Tokenizer) -> Tokenizer:
    """Return what splits a tokenizer's text once its phrases have been joined."""
    return tokenizer if tokenizer.name == "tokens" else SPACED


class PhrasePairs(NamedTuple):
    """The phrases of one pass, best first."""

    lefts: Texts
    rights: Texts
    scores: Floats

    def names(self, delimiter: str = "_") -> list[str]:
        pairs = zip(self.lefts.strings(), self.rights.strings(), strict=True)
        return list(map(delimiter.join, pairs))


@dataclass(frozen=True, eq=False)
class PhraseJoiner:
    """Applies passes of phrases. A later pass may join the phrases of an earlier one."""

    passes: tuple[PhrasePairs, ...] = ()

    @cached_property
    def _tables(self) -> list[Ints]:
        return [pair_table(pairs) for pairs in self.passes]

    def within(self, words: Vocabulary) -> "PhraseJoiner":
        """Return only the phrases that are among `words`, or are part of a longer one that is."""
        passes: list[PhrasePairs] = []
        parts: set[str] = set()
        for pairs in reversed(self.passes):
            (lefts, rights, scores), names = pairs, pairs.names()
            is_part = np.array([name in parts for name in names], bool)
            kept = np.flatnonzero((words.ids(names) >= 0) | is_part)
            passes.insert(0, PhrasePairs(lefts.take(kept), rights.take(kept), scores[kept]))
            parts.update(passes[0].lefts.strings(), passes[0].rights.strings())
        return PhraseJoiner(tuple(passes))

    def prepare(self, tokenizer: Tokenizer, texts: Texts) -> Texts:
        """Return `texts` ready for `next_token`, with phrases joined."""
        texts, rules = tokenizer.prepare(texts), tokenizer.rules
        for table in self._tables:
            texts, rules = joined(rules, texts, table), self.rules(tokenizer)
        return texts

    def rules(self, tokenizer: Tokenizer) -> TokenizerRules:
        """Return the rules that split what `prepare` returns."""
        return (after_joining(tokenizer) if self.passes else tokenizer).rules


@inline
def append_token(
    text: Bytes, start: Number, stop: Number, gap: int, out: Bytes, end: Number
) -> Number:
    """Copy a token and the byte `gap` to `out[end:]`, and return the new end."""
    for place in range(np.uint64(stop - start)):
        out[np.uint64(end) + place] = text[np.uint64(start) + place]
    out[end + stop - start] = gap
    return end + stop - start + 1


def pair_table(pairs: PhrasePairs) -> Ints:
    """Return a hash set of the pairs, for `joined`."""
    table = np.zeros((4 << len(pairs.scores).bit_length(), 1), np.int64)
    _add_pairs(pairs.lefts, pairs.rights, table)
    return table


@inline
def _pair_key(left: Number, right: Number) -> Number:
    scrambled = mix(np.uint64(left), np.uint64(0xA0761D6478BD642F)) + np.uint64(right)
    return np.int64(mix(scrambled, np.uint64(0xE7037ED1A0B428DB))) | 1


@kernel
def _add_pairs(lefts: Texts, rights: Texts, table: Ints2d) -> None:
    for pair in range(len(lefts.offsets) - 1):
        left = fingerprint(lefts.data, lefts.offsets[pair], lefts.offsets[pair + 1])
        right = fingerprint(rights.data, rights.offsets[pair], rights.offsets[pair + 1])
        key = _pair_key(left, right)
        table[slot_of(table, key), 0] = key


def joined(rules: TokenizerRules, texts: Texts, table: Ints) -> Texts:
    room = 2 * int(texts.offsets[-1] - texts.offsets[0]) + PADDING
    out = Texts(np.empty(room, np.uint8), np.zeros(texts.size + 1, np.int64))
    _join(rules, texts, table, out)
    return out


@kernel
def _join(rules: TokenizerRules, texts: Texts, table: Ints2d, out: Texts) -> None:
    """Copy the tokens with a gap after each, or an underscore within a pair, leftmost first."""
    end = np.int64(0)
    for text in range(len(texts.offsets) - 1):
        previous, stop = 0, texts.offsets[text + 1]
        start, at = next_token(rules, texts.data, texts.offsets[text], stop)
        while start < stop:
            current = fingerprint(texts.data, start, at)
            if previous and table[slot_of(table, _pair_key(previous, current)), 0]:
                out.data[end - 1], current = ord("_"), 0
            previous, end = current, append_token(texts.data, start, at, rules.gap, out.data, end)
            start, at = next_token(rules, texts.data, at, stop)
        out.offsets[text + 1] = end
