"""KenLM's Python module, `kenlm`: its names, its arguments and its float32 scores."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import total_ordering
from math import inf
from typing import Any

from gramlet.emulation.kenlm.scoring import KenlmScorer, kenlm_options, perplexity
from gramlet.errors import InputError
from gramlet.models.base import load
from gramlet.models.language.ngram.model import NgramModel
from gramlet.models.language.ngram.scorer import BriefScore
from gramlet.paths import is_url

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
]

_SENTENCE = kenlm_options(bos=True, eos=True)
_encode = str.encode  # Unlike the method, it raises TypeError for anything else.
_new_object = object.__new__


class LoadMethod:
    LAZY, POPULATE_OR_LAZY, POPULATE_OR_READ, READ, PARALLEL_READ = range(5)


_MMAP = {LoadMethod.LAZY: True, LoadMethod.READ: False, LoadMethod.PARALLEL_READ: False}


class ARPALoadComplain:
    ALL, EXPENSIVE, NONE = range(3)


@dataclass(slots=True)
class Config:
    """How to load a model. `LAZY` maps the file, and reads only the parts that are needed.

    The other two fields are about messages that gramlet does not print.
    """

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


@dataclass(slots=True, unsafe_hash=True)
class FullScoreReturn:
    log_prob: float
    ngram_length: int
    oov: bool

    def __repr__(self) -> str:
        return f"FullScoreReturn{tuple(self)}"

    def __iter__(self) -> Iterator[Any]:
        return iter((self.log_prob, self.ngram_length, self.oov))


@total_ordering
class State:
    """What a model remembers of the words so far. It starts empty, and a model overwrites it."""

    # Decoders make a state for every word, and `__init__` would treble the cost. So the slot of a
    # new state is unset, and `_history_of` takes that for empty.
    __slots__ = ("_history",)
    _history: bytes

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State):
            return NotImplemented
        return _history_of(self) == _history_of(other)

    def __lt__(self, other: object) -> bool:
        if not isinstance(other, State):
            return NotImplemented
        mine, theirs = _history_of(self), _history_of(other)
        return (len(mine), mine) < (len(theirs), theirs)

    def __hash__(self) -> int:
        return hash(_history_of(self))

    def __copy__(self) -> "State":
        copy = State()
        copy._history = _history_of(self)
        return copy


def _history_of(state: State) -> bytes:
    if not isinstance(state, State):
        raise TypeError(f"expected a State, not {type(state).__name__}")
    return getattr(state, "_history", b"")


class Model:
    """A language model from an ARPA file, any binary file of KenLM's, or a file of gramlet's."""

    def __init__(self, path: str | bytes | os.PathLike[str], config: Config | None = None) -> None:
        name = os.fsencode(path)
        self.path = name if is_url(os.fsdecode(name)) else os.path.abspath(name)  # noqa: PTH100
        method = (config or Config()).load_method
        try:
            model = load(os.fsdecode(self.path), mmap=_MMAP.get(method))
            if not isinstance(model, NgramModel):
                raise InputError("it is not an n-gram model")
        except (InputError, OSError) as error:
            raise OSError(f"Cannot read model '{path!s}' ({error})") from error
        self._order, self._scorer = model.order, KenlmScorer(model.parameters)
        self._step, self._knows = self._scorer.step, self._scorer.knows
        self._start = self._step(b"", b"<s>")[1]
        self._score_brief: BriefScore | None = None  # A cached property is slower.
        if method != LoadMethod.LAZY:
            self._scorer.populate()

    def _start_brief(self) -> BriefScore:
        self._score_brief = self._scorer.brief()
        return self._score_brief

    @property
    def order(self) -> int:
        return self._order

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """Return the log10 probability of a sentence, after `<s>` and with `</s>`."""
        text = sentence.encode() if type(sentence) is str else _as_bytes(sentence)
        options = _SENTENCE if bos and eos else kenlm_options(bos, eos)
        brief = self._score_brief or self._start_brief()
        if (log10_prob := brief(text, options)) < inf:
            return log10_prob
        return self._scorer.score(text, options)[0]

    def perplexity(self, sentence: str | bytes) -> float:
        return perplexity(*self._scorer.score(_as_bytes(sentence), _SENTENCE))

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """Return each word's log10 probability, its n-gram's length, and whether it is unknown."""
        text = sentence.encode() if type(sentence) is str else _as_bytes(sentence)
        options = _SENTENCE if bos and eos else kenlm_options(bos, eos)
        return zip(*self._scorer.score_tokens(text, options), strict=True)

    def BeginSentenceWrite(self, state: State) -> None:
        state._history = self._start

    def NullContextWrite(self, state: State) -> None:
        state._history = b""

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        """Return the log10 probability of a word after `in_state`, and fill in `out_state`."""
        try:  # `_history_of` would do, but each call and attribute shows in the time of a word.
            history = in_state._history
        except AttributeError:
            history = _history_of(in_state)
        step = self._step
        log10_prob, out_state._history, _, _ = step(history, _encode(word))
        if log10_prob < inf:
            return log10_prob
        raise self._scorer.damaged()

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        try:
            history = in_state._history
        except AttributeError:
            history = _history_of(in_state)
        step, full = self._step, _new_object(FullScoreReturn)  # Its `__init__` is slower.
        full.log_prob, out_state._history, full.ngram_length, full.oov = step(
            history, _encode(word)
        )
        if full.log_prob < inf:
            return full
        raise self._scorer.damaged()

    def __contains__(self, word: str | bytes) -> bool:
        knows = self._knows
        return knows(word.encode() if type(word) is str else _as_bytes(word))

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"  # noqa: PTH119

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.path,)


class LanguageModel(Model):
    """`Model`, by its older name."""


def _as_bytes(text: object) -> bytes:
    if isinstance(text, str):
        return text.encode()
    if isinstance(text, bytes):
        return text
    raise TypeError(f"expected str or bytes, not {type(text).__name__}")
