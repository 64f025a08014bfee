"""The kernels that score: from UTF-8 bytes to log10 probabilities, over any kind of table."""

from typing import Any, NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Doubles2d, Floats, Ids, Ints, Ints2d, Number, PythonBytes
from gramlet.engine.kernels import ByType, bound_kernel, brief_kernel, inline, kernel, on_stack
from gramlet.engine.simd import load_word, store_word
from gramlet.engine.texts import Texts
from gramlet.formats.kenlm import PackedTrie, ProbingTables, as_float, word_hash
from gramlet.limits import MAX_ORDER
from gramlet.models.language.ngram.matches import (
    FIRST,
    ROWS,
    Matches,
    new_matches,
    start_searches,
)
from gramlet.models.language.ngram.memo import new_recalled, recall, remember
from gramlet.models.language.ngram.packed import match_packed
from gramlet.models.language.ngram.probing import match_probing
from gramlet.models.language.ngram.table import NgramTable, match_table
from gramlet.text.tokenizer import NONE_AHEAD, PADDING, TokenizerRules, next_token_ahead, normalize
from gramlet.text.unicode import GROWTH
from gramlet.text.vocabulary import find, fingerprint, prefetch_word, slot_of

BOS, EOS, LITERAL, IN_FLOAT32 = 1, 2, 4, 8
"""The bits of `options`: add `<s>`; add `</s>`; score a text's own like any word; sum in float32.

Without `LITERAL`, a text's own markers are treated as in `tokens.scored_tokens`.
"""
STATE_ENTRY = 8
"""A state has this many bytes for each word, newest first: its id, and the history's back-off."""

_BRIEF_BYTES = 512
_NO_CONTEXT = 1 << 31  # The bits of -0.0, the back-off of an n-gram that is not a context.

_match = ByType({NgramTable: match_table, ProbingTables: match_probing, PackedTrie: match_packed})
_new_state = on_stack((np.empty(MAX_ORDER * STATE_ENTRY, np.uint8),))
_new_text = on_stack((np.empty(GROWTH * _BRIEF_BYTES + PADDING, np.uint8),))


class KernelModel(NamedTuple):
    """A language model as kernels see it."""

    table: NgramTable | ProbingTables | PackedTrie
    order: int
    rules: TokenizerRules
    words: Ints2d
    hashed: bool  # whether `words` is keyed by KenLM's hash, and not by `fingerprint`
    begin_key: int
    end_key: int
    memo: Ints2d


class TokenScores(NamedTuple):
    """Each scored token of some texts."""

    ids: Ids
    log10_probs: Floats
    lengths: Bytes


_no_tokens = on_stack(TokenScores(*(np.empty(0, kind) for kind in ("i4", "f4", "u1"))))


def marker_options(bos: bool, eos: bool) -> int:
    return (BOS if bos else 0) | (EOS if eos else 0)


@inline
def _key(hashed: bool, text: Bytes, start: Number, stop: Number) -> Number:
    return np.int64(word_hash(text, start, stop)) if hashed else fingerprint(text, start, stop)


@inline
def _backed_off(model: KernelModel, matches: Matches, row: Number, before: Number) -> Number:
    """Return the probability of a row's match, with the back-off of each longer history."""
    log10_prob = matches.log10_probs[row]
    matched: Number = matches.lengths[row]
    length: Number = matches.lengths[before]
    history = np.uint64(min(length, model.order - 1))
    matches.backoffs[before, history] = 0  # Every step past the longest history reads this.
    for step in range(model.order - 1):  # Adding zeros is quicker than mispredicting the count.
        log10_prob += matches.backoffs[before, min(np.uint64(matched - 1 + step), history)]
    return log10_prob


@inline
def _score(
    model: KernelModel,
    text: Bytes,
    at: Number,
    stop: Number,
    options: int,
    tokens: TokenScores,
    written: Number,
) -> tuple[Number, Number, Number, Number]:
    """Return the four figures of `Scores` for `text[at:stop]`, a block of words at a time.

    If `tokens` is not empty, each token's score is also put there, from `written` on.
    """
    matches, (memo_keys, entries), remembers = new_matches(), new_recalled(), len(model.memo) > 0
    for back in range(model.order * remembers):
        matches.ids[FIRST - 1 - back] = -1
    keys, count, unknown, known_total, unknown_total = matches.highs, 0, 0, 0.0, 0.0
    literal, rounded_total = options & LITERAL != 0, np.float32(0)
    matches.lengths[FIRST - 1] = 0
    keys[FIRST] = model.begin_key
    end = first_scored = FIRST + (options & BOS)
    opening, last_key, more, ahead = options & BOS == 0, 0, True, NONE_AHEAD
    while more:
        while end < ROWS:  # Fill a block with the keys of words, and prefetch their ids.
            start, at, ahead = next_token_ahead(model.rules, text, at, stop, ahead)
            if start == stop:
                more, keys[end] = False, model.end_key
                end += options & EOS != 0 or (last_key == model.end_key and not literal)
                break
            keys[end] = last_key = _key(model.hashed, text, start, at)
            prefetch_word(model.words, last_key)
            is_word = (last_key != model.end_key) & (opening | (last_key != model.begin_key))
            end += is_word | literal
            opening = False
        for row in range(FIRST, end):
            matches.ids[row] = max(find(model.words, keys[row]), 0)
        if remembers:
            searches = recall(
                model.memo, model.order, matches, first_scored, end, memo_keys, entries
            )
        else:
            searches = start_searches(matches, end)
        _match(model.table, matches, searches, np.int64(ROWS))

        for row in range(np.uint64(first_scored), np.uint64(end)):
            if remembers and entries[row]:
                log10_prob = as_float(entries[row])
            else:
                log10_prob = _backed_off(model, matches, row, row - np.uint64(1))
                if remembers:
                    remember(model.memo, memo_keys[row], matches.lengths[row], log10_prob)
            rounded_total += log10_prob
            known_total += log10_prob if matches.ids[row] else 0.0
            unknown_total += 0.0 if matches.ids[row] else log10_prob
            unknown += not matches.ids[row]
            if len(tokens.ids):
                place = np.uint64(written + count)
                tokens.ids[place], tokens.lengths[place] = matches.ids[row], matches.lengths[row]
                tokens.log10_probs[place] = log10_prob
            count += 1
        if more:  # The end of this block is the history of the next.
            matches.lengths[FIRST - 1] = matches.lengths[end - 1]
            for back in range(model.order):
                matches.ids[FIRST - 1 - back] = matches.ids[end - 1 - back]
                matches.backoffs[FIRST - 1, back] = matches.backoffs[end - 1, back]
            end = first_scored = FIRST
    total = np.float64(rounded_total) if options & IN_FLOAT32 else known_total + unknown_total
    return total, count, known_total, unknown


@brief_kernel
def score_brief(model: KernelModel, text: PythonBytes, options: int) -> Number:
    """Return the log10 probability of a sentence, or NaN for a text that needs `score_one`.

    Finding a thread's workspace and releasing the GIL would take a fifth of a sentence's time.
    """
    if len(text) > _BRIEF_BYTES:
        return np.nan
    zero, (out,) = np.int64(0), _new_text()
    stop = normalize(model.rules, text, zero, len(text), out, zero)
    return _score(model, out, zero, stop, options, _no_tokens(), zero)[0]


@bound_kernel
def score_one(
    memory: tuple[KernelModel, Bytes, TokenScores], text: PythonBytes, options: int
) -> tuple[Number, Number]:
    """Return the log10 probability of a text, and how many of the token scores it fills."""
    model, out, tokens = memory
    zero = np.int64(0)
    stop = normalize(model.rules, text, zero, len(text), out, zero)
    return _score(model, out, zero, stop, options, tokens, zero)[:2]


@kernel
def score_all(
    model: KernelModel,
    texts: Texts,
    options: int,
    figures: Doubles2d,
    tokens: TokenScores,
) -> Number:
    """Fill a row of `figures` for each prepared text. Return the number of tokens."""
    written = np.int64(0)
    for text in range(len(figures)):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        total, count, figures[text, 2], figures[text, 3] = _score(
            model, texts.data, start, stop, options, tokens, written
        )
        figures[text, 0], figures[text, 1] = total, count
        written += count
    return written


@inline
def _resume(model: KernelModel, matches: Matches, state: Bytes) -> None:
    """Put a state in the rows before `FIRST`. Its ids are only compared, so any bytes are safe."""
    matches.lengths[FIRST - 1] = length = min(len(state) // STATE_ENTRY, model.order - 1)
    for back in range(length):
        entry = np.int64(load_word(state, back * STATE_ENTRY))
        matches.ids[FIRST - 1 - back] = entry
        matches.backoffs[FIRST - 1, back] = as_float(entry >> 32)


@inline
def _word_id(model: KernelModel, word: Bytes) -> Number:
    return max(find(model.words, _key(model.hashed, word, np.int64(0), len(word))), 0)


@brief_kernel
def knows_one(model: KernelModel, word: PythonBytes) -> Number:
    return _word_id(model, word) != 0


@brief_kernel
def advance_one(
    model: KernelModel, state: PythonBytes, word: PythonBytes
) -> tuple[Number, Any, Number, Number]:
    """Return a word's log10 probability, the next state, its match's length and if it's unknown."""
    matches, out, size = new_matches(), _new_state()[0], 0
    _resume(model, matches, state)
    matches.ids[FIRST] = _word_id(model, word)
    _match(model.table, matches, start_searches(matches, np.int64(FIRST + 1)), np.int64(ROWS))
    for back in range(min(matches.lengths[FIRST], model.order - 1)):
        bits = np.int64(np.float32(matches.backoffs[FIRST, back]).view(np.uint32))
        store_word(out, back * STATE_ENTRY, bits << 32 | matches.ids[FIRST - back])
        if bits != _NO_CONTEXT:
            size = (back + 1) * STATE_ENTRY
    log10_prob = _backed_off(model, matches, np.uint64(FIRST), np.uint64(FIRST - 1))
    return log10_prob, out[:size], matches.lengths[FIRST], matches.ids[FIRST] == 0


@kernel
def score_words(model: KernelModel, state: Bytes, ids: Ids, log10_probs: Floats) -> None:
    """Fill in each word's log10 probability after a state."""
    matches = new_matches()
    _resume(model, matches, state)
    for first in range(0, len(log10_probs), ROWS - FIRST):
        end = FIRST + min(len(log10_probs) - first, ROWS - FIRST)
        for row in range(FIRST, end):
            matches.ids[row] = ids[first + row - FIRST]
        _match(model.table, matches, start_searches(matches, end), np.int64(FIRST))
        for row in range(FIRST, end):
            log10_prob = _backed_off(model, matches, np.uint64(row), np.uint64(FIRST - 1))
            log10_probs[first + row - FIRST] = log10_prob


@kernel
def word_keys(hashed: bool, words: Texts, keys: Ints) -> None:
    for word in range(len(keys)):
        keys[word] = _key(hashed, words.data, words.offsets[word], words.offsets[word + 1])


@kernel
def fill_words(keys: Ints, ids: Ids, words: Ints2d) -> None:
    """Fill an empty hash table like a `Vocabulary`'s, for words of which only keys are known."""
    for word in range(len(keys)):
        slot = slot_of(words, keys[word])
        if not words[slot, 0] or ids[word] < words[slot, 1]:
            words[slot, 0], words[slot, 1] = keys[word], ids[word]
