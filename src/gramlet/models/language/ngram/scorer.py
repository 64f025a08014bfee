"""Scoring texts one at a time, in batches or word by word."""

from collections.abc import Callable
from functools import cached_property, partial
from math import inf
from operator import not_
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.answers import Scores
from gramlet.engine.arrays import Floats, Ids, Ints, sorted_distinct
from gramlet.engine.kernels import bind
from gramlet.engine.memory import touch
from gramlet.engine.runner import Runner
from gramlet.engine.texts import Texts, alone, pack, utf8
from gramlet.errors import InputError
from gramlet.models.language.ngram.memo import new_memo
from gramlet.models.language.ngram.parameters import NgramParameters, WordHashes
from gramlet.models.language.ngram.scoring import (
    STATE_ENTRY,
    KernelModel,
    TokenScores,
    advance_one,
    fill_words,
    knows_one,
    score_all,
    score_brief,
    score_one,
    score_words,
    word_keys,
)
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.tokens import MARKERS, UNKNOWN
from gramlet.text.tokenizer import normalized_size

NgramState: TypeAlias = bytes
"""What a model remembers of a history. After equal states, every word scores the same."""
BriefScore: TypeAlias = Callable[[bytes, int], float]

_SHORT_BYTES = 1 << 15
_LONG_BYTES = 1 << 22
_ABSURD = 30  # No sound model gives one word this log10 probability, and a far higher overflows.
_BATCHES = Runner(lambda _: None, 0)  # Their kernel needs no workspace.


def _new_tokens(size: int) -> TokenScores:
    return TokenScores(
        np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.uint8)
    )


class _ScoringWorkspace(NamedTuple):
    """The kernel for one text, bound to memory of its own, and the tokens that it last scored."""

    score: Callable[[bytes, int], tuple[float, int]]
    tokens: list[Any]  # as memoryviews, which Python slices and lists quicker than arrays


def _new_workspace(model: KernelModel, size: int) -> _ScoringWorkspace:
    normalized = np.empty(normalized_size(model.rules, size), np.uint8)
    tokens = _new_tokens(len(normalized))
    return _ScoringWorkspace(
        bind(score_one, (model, normalized, tokens)), [each.data for each in tokens]
    )


class NgramScorer:
    """An n-gram model made ready for kernels. Any number of threads may share it."""

    def __init__(self, parameters: NgramParameters) -> None:
        lexicon, order = parameters.lexicon, len(parameters.counts)
        if isinstance(lexicon, WordHashes):
            words = np.zeros((2 << len(lexicon.ids).bit_length(), 2), np.int64)
            fill_words(lexicon.hashes.view(np.int64), lexicon.ids, words)
        else:
            words = lexicon.table
        hashed, keys = isinstance(lexicon, WordHashes), np.empty(2, np.int64)
        word_keys(hashed, pack(MARKERS[1:]), keys)
        self._parameters, self._tokenizer = parameters, parameters.tokenizer
        begin, end, memo = *keys.tolist(), new_memo(parameters.counts)
        self._model = KernelModel(
            parameters.table, order, self._tokenizer.rules, words, hashed, begin, end, memo
        )
        self._state_sizes = frozenset(range(0, order * STATE_ENTRY, STATE_ENTRY))
        # A longer text is scored as a batch. So is any for jieba, which runs outside kernels.
        self._short_bytes = -1 if self._tokenizer.name == "jieba" else _SHORT_BYTES
        self._runner: Runner[_ScoringWorkspace] | None = None  # A cached property is slower.

    def populate(self, seconds: float = inf) -> None:
        """Map as much of the model's file as `seconds` allow, which is quicker than on demand."""
        table = self._model.table
        if isinstance(table, NgramTable):
            for array in (*table.trie, table.log10_probs, table.backoffs):
                touch(array, seconds / 5)
        else:
            touch(table.data, seconds)

    def _start_runner(self) -> Runner[_ScoringWorkspace]:
        self.populate(seconds=0.1)
        self._runner = Runner(partial(_new_workspace, self._model), _SHORT_BYTES)
        return self._runner

    def brief(self) -> BriefScore:
        """Return a quicker `score` for sentences. Where it gives NaN or infinity, ask `score`."""
        if self._short_bytes < 0:
            return lambda _text, _options: inf
        self.populate(seconds=0.1)
        return bind(score_brief, self._model)

    def damaged(self) -> InputError:
        name = self._parameters.file_name
        return InputError(f"{name}: the table of n-grams is damaged; fetch or save it again")

    def checked(self, log10_probs: NDArray[Any], limit: float = _ABSURD) -> NDArray[Any]:
        """Return scores, by default those of single words, unless they show damage."""
        if not log10_probs.max(initial=0) < limit:
            raise self.damaged()
        return log10_probs

    def score(self, text: bytes, options: int) -> tuple[float, int]:
        """Return one text's log10 probability, and its number of tokens."""
        if len(text) > self._short_bytes:
            scores = self.scores(alone(text), options, 1)
            return float(scores.log10_probs[0]), int(scores.tokens[0])
        result = (self._runner or self._start_runner()).workspace.score(text, options)
        if not result[0] < inf:
            raise self.damaged()
        return result

    def score_tokens(self, text: bytes, options: int) -> tuple[list[float], list[int], list[bool]]:
        """Return each token's log10 probability, its match's length, and whether it is unknown."""
        if len(text) > self._short_bytes:
            tokens = self.details(self._tokenizer.prepare(alone(text)), options)[1]
            unknown = tokens.ids == UNKNOWN
            return tokens.log10_probs.tolist(), tokens.lengths.tolist(), unknown.tolist()
        workspace = (self._runner or self._start_runner()).workspace
        log10_prob, count = workspace.score(text, options)
        if not log10_prob < inf:
            raise self.damaged()
        ids, log10_probs, lengths = workspace.tokens
        unknown = [*map(not_, ids[:count].tolist())]  # `UNKNOWN` is 0.
        return log10_probs[:count].tolist(), lengths[:count].tolist(), unknown

    def scores(self, texts: Texts, options: int, threads: int) -> Scores:
        figures, no_tokens = np.empty((texts.size, 4)), _new_tokens(0)

        def work(_: None, prepared: Texts, rows: slice) -> None:
            score_all(self._model, prepared, options, figures[rows], no_tokens)

        _BATCHES.run(work, texts, self._tokenizer.prepare, threads)
        return self._as_scores(figures)

    def _as_scores(self, figures: NDArray[np.float64]) -> Scores:
        tokens, unknown = figures[:, 1::2].T.astype(np.int64)
        return Scores(self.checked(figures[:, 0], inf), tokens, figures[:, 2], unknown)

    def details(self, prepared: Texts, options: int) -> tuple[Scores, TokenScores]:
        """Return the scores of prepared texts, and of all their tokens end to end."""
        figures = np.empty((prepared.size, 4))
        if (room := int(prepared.offsets[-1]) + prepared.size) > _LONG_BYTES:
            # A first pass counts the tokens, of which there are far fewer than bytes.
            room = score_all(self._model, prepared, options, figures, _new_tokens(0))
        tokens = _new_tokens(room)
        count = score_all(self._model, prepared, options, figures, tokens)
        return self._as_scores(figures), TokenScores._make(each[:count] for each in tokens)

    @cached_property
    def knows(self) -> Callable[[bytes], bool]:
        return bind(knows_one, self._model)

    @cached_property
    def step(self) -> Callable[[NgramState, bytes], tuple[float, NgramState, int, bool]]:
        """`advance` without its checks: on a score of NaN or infinity, raise `damaged()`."""
        return bind(advance_one, self._model)

    def advance(self, state: NgramState, word: str) -> tuple[float, NgramState, int, bool]:
        """Return a word's score, the next state, its match's length and whether it is unknown."""
        if len(state) not in self._state_sizes:
            raise InputError("this is not a state of this model; start from model.state()")
        result = self.step(state, utf8(word))
        if not result[0] < _ABSURD:
            raise self.damaged()
        return result

    def log10_probs(self, state: NgramState, ids: Ids) -> Floats:
        """Return the log10 probability of some of the table's words after a state."""
        out = np.empty(len(ids), np.float32)
        score_words(self._model, np.frombuffer(bytearray(state), np.uint8), ids, out)
        return self.checked(out)

    def shortlist(self, state: NgramState, k: int) -> Ids | None:
        """Return some words, in order, that include the `k` likeliest after a state; None for all.

        The words that no 2-gram puts after the state's last all pay the same back-offs. So of
        those, only the commonest can be among the likeliest.
        """
        table = self._model.table
        if not isinstance(table, NgramTable):
            return None
        trie, followers = table.trie, np.zeros(0, np.int64)
        if state:
            is_after = trie.words[trie.level(1)] == np.frombuffer(state, np.int32)[0]
            nodes = (np.flatnonzero(is_after) + trie.starts[1]).astype(np.uint32)
            followers = np.searchsorted(trie.children[1 : trie.starts[1]], nodes, "right")
        if 8 * (wanted := k + len(followers)) > trie.starts[1]:
            return None
        return sorted_distinct(np.append(followers, self._commonest[:wanted])).astype(np.int32)

    @cached_property
    def _commonest(self) -> Ints:
        return np.argsort(-self.log10_probs(b"", self._parameters.word_ids), kind="stable")
