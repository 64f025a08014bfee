"""Static embeddings as users meet them."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np

from gramlet.embedding.static import StaticParameters
from gramlet.embedding.static_pooling import embed_if_short
from gramlet.engine.arrays import Floats
from gramlet.engine.kernels import bind
from gramlet.engine.simd import padded
from gramlet.engine.texts import Texts, pack
from gramlet.formats.detect import ModelFile
from gramlet.formats.files import Origin, check_writable
from gramlet.formats.matrices import Quantized
from gramlet.formats.native import NativeFile
from gramlet.formats.suffixes import names_folder, output_format
from gramlet.models.base import SentenceModel
from gramlet.models.compression import CompressionSettings
from gramlet.paths import FilePath
from gramlet.settings import takes_settings
from gramlet.sources.read import Source

_FEW = 48
"""Up to this many texts are embedded one at a time, which is quicker than packing them."""


class StaticEmbedding(SentenceModel[StaticParameters]):
    """Gives a text the mean of its word pieces' pretrained vectors.

    `gramlet.load` opens those of model2vec and sentence-transformers, from a folder or as
    `hf://owner/name`. `gramlet.distill` makes new ones.

    Example:
        >>> model = gramlet.load(gramlet.sample.STATIC)
        >>> model.embed(["where is my parcel"]).shape
        (1, 16)
    """

    _kind, _noun = "static embedding", "a static embedding"
    _is_quick = True

    def __init__(self, parameters: StaticParameters, origin: Origin | None = None) -> None:
        super().__init__(parameters, origin)
        self._width, self._is_whole = padded(self.dim), self.dim == padded(self.dim)

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.parameters.dim

    def embed(self, texts: Iterable[str] | Texts, *, threads: int | None = None) -> Floats:
        """Return a row for each of any iterable or column of texts, on all cores by default.

        A text in which the model knows nothing gets zeros. A data frame or a list of dicts is read
        by its column `text`.

        Example:
            >>> gramlet.load(gramlet.sample.STATIC).embed(["my parcel is late", "refund"]).shape
            (2, 16)
        """
        if type(texts) is list and texts and (embed_short := self._embed_short):
            try:  # A list of plain strings skips the reading of sources, which takes as long again.
                if len(texts) <= _FEW and (threads is None or threads == 1):
                    vectors, row = np.empty((len(texts), self._width), np.float32), 0
                    for text in texts:
                        row += embed_short(str.encode(text), vectors, row)
                    if row == len(texts):
                        return vectors if self._is_whole else vectors[:, : self.dim].copy()
                return self.parameters.embed_strings(texts, threads)
            except (TypeError, UnicodeEncodeError):
                pass
        return super().embed(texts, threads=threads)

    @takes_settings
    def compress(
        self,
        source: Source | None = None,
        *,
        for_file: FilePath | None = None,
        **settings: Unpack[CompressionSettings],
    ) -> Self:
        """Return a smaller model: by default a quarter of the size, with a byte for each value.

        model2vec can read that, with its scale for each row. To meet `max_size`, up to a tenth of
        the dimensions are dropped by PCA, and beyond that several values share a byte, by product
        quantisation. model2vec's layout cannot hold shared bytes, so for a folder more dimensions
        are dropped instead. In memory a table is always float32.

        Args:
            source: Leave it out, like `epochs`: only a classifier is trained again.
            for_file: Where it is to be saved. A folder allows fewer ways to reach `max_size`.

        Example:
            >>> gramlet.load(gramlet.sample.STATIC).compress(dim=8).dim
            8
        """
        from gramlet.models.static.compression import compress

        if for_file and not names_folder(for_file):
            self._format_of(for_file)
        return type(self)(compress(self.parameters, source, for_file, settings))

    def save(self, path: FilePath) -> None:
        """Write a `.gramlet` file, or model2vec's layout if `path` is a folder or ends in a slash.

        Example:
            >>> gramlet.load(gramlet.sample.STATIC).save("tickets/")
            >>> gramlet.load("tickets").dim
            16
        """
        if not names_folder(path):
            return super().save(path)
        from gramlet.embedding.static_folders import save_folder

        return save_folder(self.parameters, path)

    @classmethod
    def check_output(cls, path: FilePath) -> None:
        """Raise now the error that saving to `path` would raise after long work.

        Example:
            >>> gramlet.StaticEmbedding.check_output("tickets/")
        """
        if names_folder(path):
            from gramlet.formats.static_folder import check_takes_model

            check_takes_model(path)
        else:
            output_format(path, cls._noun, cls._formats)
            check_writable(path)

    def summary(self) -> str:
        """Return the model's size in a few words.

        Example:
            >>> gramlet.load(gramlet.sample.STATIC).summary()
            '... tokens, 16 dimensions'
        """
        return f"{self.parameters.tokenizer.size:,} tokens, {self.dim} dimensions"

    @cached_property
    def _embed_short(self) -> Callable[[bytes, Floats, int], bool] | None:
        parameters = self.parameters
        return (
            bind(embed_if_short, parameters.embedder) if parameters.tokenizer.in_kernels else None
        )

    def _embed(self, texts: Texts, threads: int) -> Floats:
        return self.parameters.embed(texts, threads)

    def _whole_words(self, among: list[str] | None = None) -> list[str]:
        tokenizer = self.parameters.tokenizer
        if among is None:  # Some tokenizers mark the start of a word with one of these letters.
            bare = dict.fromkeys(token.lstrip("▁Ġ") for token in tokenizer.tokens)
            among = list(filter(str.isalpha, bare))
        ids, offsets = self.parameters.token_ids(pack(among))
        firsts = np.append(ids, 0)[offsets[:-1]]
        are_whole = (np.diff(offsets) == 1) & (firsts != tokenizer.unknown)
        return [word for word, is_whole in zip(among, are_whole, strict=True) if is_whole]

    def _facts(self) -> dict[str, Any]:
        parameters, table = self.parameters, self.parameters.table
        return {
            "dim": self.dim,
            "tokens": parameters.tokenizer.size,
            "tokenizer": parameters.tokenizer.kind,
            "values": "product-quantised" if isinstance(table, Quantized) else table.dtype.name,
            "normalize": parameters.normalize,
            "max_length": parameters.max_length,
        }

    @classmethod
    def _from_file(cls, file: ModelFile, path: FilePath, origin: Origin | None) -> Self:
        if isinstance(file, NativeFile):
            return super()._from_file(file, path, origin)
        from gramlet.embedding.static_folders import restore_folder

        return cls(restore_folder(file, path))

    @staticmethod
    def _restore(file: NativeFile) -> StaticParameters:
        return StaticParameters.restore(file)

    def _to_native(self) -> NativeFile:
        return self.parameters.to_native(self._kind)
