"""Paraphrase embeddings as users meet them."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack

from gramlet.engine.arrays import Floats
from gramlet.engine.texts import Texts
from gramlet.errors import InputError
from gramlet.formats.files import Origin
from gramlet.formats.native import NativeFile
from gramlet.formats.suffixes import output_format
from gramlet.models.base import SentenceModel
from gramlet.models.compression import CompressionSettings
from gramlet.models.sentences.embedding import embed
from gramlet.models.sentences.parameters import GramParameters
from gramlet.models.sentences.settings import ParaphraseSettings
from gramlet.paths import FilePath
from gramlet.settings import takes_settings
from gramlet.sources.read import Source
from gramlet.text.grams import spaced

if TYPE_CHECKING:
    from gramlet.networks.character_parameters import CharacterParameters

ParaphraseParameters: TypeAlias = "GramParameters | CharacterParameters"

_NEURAL_KIND = "neural paraphrase"


class Charagram(SentenceModel[ParaphraseParameters]):
    """Gives texts of the same meaning vectors of the same direction.

    By default a text's vector is the sum of its character n-grams' rows. The `method` of `train`
    may instead make it the mean of its words' rows, or the output of a network.

    Example:
        >>> model = gramlet.Charagram.train([("refund", "money back"), ("parcel", "package")])
        >>> model.embed(["where is my parcel"]).shape
        (1, 384)
    """

    _kind, _noun = "paraphrase", "a paraphrase model"
    _is_quick = True

    def __init__(self, parameters: ParaphraseParameters, origin: Origin | None = None) -> None:
        super().__init__(parameters, origin)
        if isinstance(parameters, GramParameters):
            self._embed_spaced = partial(embed, parameters)
        else:
            from gramlet.models.sentences.neural import embedding as neural

            self._kind, self._is_quick = _NEURAL_KIND, False
            self._embed_spaced = partial(neural.embed, parameters, neural.network_of(parameters))

    @classmethod
    @takes_settings
    def train(
        cls,
        source: Source,
        *,
        valid: Source | None = None,
        on_epoch: Callable[[dict[str, float]], object] | None = None,
        for_file: FilePath | None = None,
        **settings: Unpack[ParaphraseSettings],
    ) -> Self:
        """Return a model trained on pairs of texts that mean the same.

        Args:
            source: Files, a data frame, or an iterable of (text, text) or (text, text, score).
            valid: Other pairs. The model is judged on them four times an epoch; the best is kept.
            on_epoch: Called with each epoch's figures.
            for_file: Where the model is to be saved, so that a wrong format is refused at once.

        Example:
            >>> pairs = [("refund", "money back"), ("parcel", "package")]
            >>> gramlet.Charagram.train(pairs, method="paragram", dim=20)
            <Charagram: 5 words, 20 dimensions>
        """
        from gramlet.models.sentences.training import train

        output_format(for_file or "", cls._noun, cls._formats)
        return cls(train(source, valid, settings, on_epoch or (lambda _: None)))

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.parameters.dim

    @takes_settings
    def compress(
        self,
        source: Source | None = None,
        *,
        for_file: FilePath | None = None,
        **settings: Unpack[CompressionSettings],
    ) -> Self:
        """Return a smaller model: its rows quantised, and the least used dropped to fit a limit.

        It takes `charagram` and `paragram`, and keeps a byte for each four values of a row. If that
        is over `max_size`, it keeps a byte for each eight, and then drops the rows that are
        shortest and least used. An n-gram with no row still counts by its spelling, except in the
        preset `paper`. Rows are decoded on loading, so the model is as fast as before, and takes
        four bytes a value in memory.

        Args:
            source: Leave it out, like `epochs`: only a classifier is trained again.
            for_file: Where it is to be saved, so that a wrong format is refused at once.

        Example:
            >>> model = gramlet.Charagram.train([("refund", "money back"), ("a", "b")], dim=8)
            >>> model.compress(max_rows=20)
            <Charagram: 20 n-grams, 8 dimensions>
        """
        from gramlet.models.sentences.compression import compress

        if not isinstance(self.parameters, GramParameters):
            raise InputError("only charagram and paragram models can be compressed, not a network")
        output_format(for_file or "", self._noun, self._formats)
        return type(self)(compress(self.parameters, settings, source))

    def summary(self) -> str:
        """Return the model's size in a few words.

        Example:
            >>> gramlet.Charagram.train([("a", "b"), ("c", "d")], dim=20).summary()
            '4 n-grams, 20 dimensions'
        """
        if not isinstance(parameters := self.parameters, GramParameters):
            return f"{parameters.shape.method}, {self.dim} dimensions"
        units = "words" if parameters.pooling.mean else "n-grams"
        return f"{len(parameters.grams):,} {units}, {self.dim} dimensions"

    def _embed(self, texts: Texts, threads: int) -> Floats:
        return self._embed_spaced(spaced(self.parameters.tokenizer, texts), threads)

    def _facts(self) -> dict[str, Any]:
        shared = {"dim": self.dim, "tokenizer": self.parameters.tokenizer.name}
        if not isinstance(self.parameters, GramParameters):
            return {"characters": len(self.parameters.grams), **shared}
        shortest, longest, *_ = self.parameters.gram_rules
        subwords = [shortest, longest] if longest else None
        return {"rows": len(self.parameters.grams), "subwords": subwords, **shared}

    @staticmethod
    def _restore(file: NativeFile) -> ParaphraseParameters:
        if file.kind != _NEURAL_KIND:
            return GramParameters.restore(file)
        from gramlet.networks.character_parameters import CharacterParameters

        return CharacterParameters.restore(file)

    def _to_native(self) -> NativeFile:
        return self.parameters.to_native(self._kind)
