"""Language models that are interpolated as they score, since a network has no table to merge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from gramlet.engine.arrays import Doubles, Floats, Ids
from gramlet.engine.texts import Texts
from gramlet.engine.threads import spans
from gramlet.formats.files import DamagedError, require
from gramlet.formats.native import NativeFile, Record
from gramlet.models.language.mixing import part_probabilities
from gramlet.models.language.model import LanguageModel
from gramlet.models.language.neural.model import NeuralLanguageModel
from gramlet.models.language.ngram.model import NgramModel
from gramlet.models.language.tokens import IMPOSSIBLE, TOKENS_AT_ONCE, TokenColumns, probabilities
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

_PART_CLASSES: dict[str, type[LanguageModel]] = {
    each._kind: each for each in (NgramModel, NeuralLanguageModel)
}


@dataclass(frozen=True, eq=False)
class MixtureParameters:
    pairs: tuple[tuple[LanguageModel, float], ...]
    """Each model, which is never itself a mixture, and its weight."""
    record: Record

    @property
    def tokenizer(self) -> Tokenizer:
        tokenizer: Tokenizer = self.pairs[0][0].parameters.tokenizer
        return tokenizer

    @cached_property
    def vocabulary(self) -> Vocabulary:
        own: list[Vocabulary] = [part.parameters.vocabulary for part, _ in self.pairs]
        return reduce(Vocabulary.merged, own)


class Mixture(LanguageModel):
    """The weighted mean of several models' probabilities. Its file holds them all."""

    parameters: MixtureParameters
    _kind, _noun = "mixture", "a mixture with a neural model"

    @classmethod
    def _mixed(
        cls, parts: Sequence[LanguageModel], weights: Doubles, record: Record, threads: int
    ) -> Self:
        pairs = []
        for part, weight in zip(parts, weights.tolist(), strict=True):
            inner = part.parameters.pairs if isinstance(part, Mixture) else ((part, 1.0),)
            pairs += [(model, weight * share) for model, share in inner]
        return cls(MixtureParameters(tuple(pairs), record))

    @staticmethod
    def _restore(file: NativeFile) -> MixtureParameters:
        pairs = tuple(
            _restored_part(file, *entry) for entry in enumerate(file.value("parts", list))
        )
        require(math.isclose(sum(weight for _, weight in pairs), 1), "its weights are garbled")
        tokenizers = {part.parameters.tokenizer for part, _ in pairs}
        require(len(tokenizers) == 1, "its parts split text in different ways")
        return MixtureParameters(pairs, file.record())

    def _token_columns(self, texts: Texts, bos: bool, eos: bool, threads: int) -> TokenColumns:
        parts, weights = zip(*self.parameters.pairs, strict=True)
        columns = [part._token_columns(texts, bos, eos, threads) for part in parts]
        mixed: TokenColumns = columns[0]  # Its arrays are overwritten, a piece at a time.
        for start, stop in spans(len(mixed.unknown), TOKENS_AT_ONCE):
            rows = slice(start, stop)
            mixed.log10_probs[rows] = np.log10(
                np.array(weights) @ part_probabilities(columns, rows)
            )
        for other in columns[1:]:
            np.maximum(mixed.ngram_lengths, other.ngram_lengths, out=mixed.ngram_lengths)
            np.logical_and(mixed.unknown, other.unknown, out=mixed.unknown)
        return mixed

    def state(self, text: str = "", bos: bool = True) -> tuple[Any, ...]:
        return tuple(part.state(text, bos) for part, _ in self.parameters.pairs)

    def advance(self, state: tuple[Any, ...], word: str) -> tuple[float, tuple[Any, ...]]:
        total, states, known = 0.0, [], word in self
        for (part, weight), before in zip(self.parameters.pairs, state, strict=True):
            log10_prob, after = part.advance(before, word)
            if word in part or not known:
                total += weight * 10**log10_prob
            states.append(after)
        return math.log10(max(total, IMPOSSIBLE)), tuple(states)

    @cached_property
    def _places(self) -> list[Ids]:
        """Where each part's words are among the mixture's."""
        words = (part.parameters.vocabulary.texts for part, _ in self.parameters.pairs)
        return list(map(self.parameters.vocabulary.ids, words))

    def _next_log10_probs(self, state: tuple[Any, ...]) -> Floats:
        probs = np.full(len(self.parameters.vocabulary), IMPOSSIBLE)
        for (part, weight), own, ids in zip(
            self.parameters.pairs, state, self._places, strict=True
        ):
            probs[ids] += weight * probabilities(part._next_log10_probs(own))
        return np.asarray(np.log10(probs), np.float32)

    def _parameters_with(self, **changes: Any) -> MixtureParameters:
        pairs = tuple(
            (type(part)(part._parameters_with(**changes)), weight)
            for part, weight in self.parameters.pairs
        )
        return replace(self.parameters, pairs=pairs)

    def _to_native(self) -> NativeFile:
        """Lay out a `mixture`.

        The field `parts` has each part's `kind`, `weight` and own fields. The parts' arrays follow
        `0.`, `1.` and so on.
        """
        entries, arrays = [], dict[str, Any]()
        for number, (part, weight) in enumerate(self.parameters.pairs):
            file = part._to_native()
            entries.append({"kind": file.kind, "weight": weight, **file.description})
            arrays |= {f"{number}.{name}": array for name, array in file.arrays.items()}
        return NativeFile(self._kind, {"parts": entries, "record": self.parameters.record}, arrays)

    def _facts(self) -> dict[str, Any]:
        parts = [f"{weight:.4g} x {part.summary()}" for part, weight in self.parameters.pairs]
        return {"parts": parts, **super()._facts(), "weights": self.settings.get("weights")}

    def summary(self) -> str:
        return f"a mixture of {len(self.parameters.pairs)} models"


def _restored_part(file: NativeFile, number: int, entry: Any) -> tuple[LanguageModel, float]:
    match entry:
        case {"kind": str(kind), "weight": float(weight)} if kind in _PART_CLASSES and weight > 0:
            prefix = f"{number}."
            names = (name for name in file.arrays if name.startswith(prefix))
            arrays = {name.removeprefix(prefix): file.arrays[name] for name in names}
            part = _PART_CLASSES[kind]
            return part(part._restore(NativeFile(kind, entry, arrays))), weight
    raise DamagedError(f"its part {number + 1} is unreadable")
