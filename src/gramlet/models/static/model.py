"""Static embeddings as users meet them."""

from typing import Any, Self

from gramlet.embedding.static import StaticParameters
from gramlet.engine.arrays import Floats
from gramlet.engine.texts import Texts
from gramlet.formats.detect import ModelFile
from gramlet.formats.files import Origin, check_writable
from gramlet.formats.matrices import Quantized
from gramlet.formats.native import NativeFile
from gramlet.formats.suffixes import names_folder, output_format
from gramlet.models.base import SentenceModel
from gramlet.paths import FilePath


class StaticEmbedding(SentenceModel[StaticParameters]):
    """Gives a text the mean of its word pieces' pretrained vectors.

    `gramlet.load` opens those of model2vec and sentence-transformers, from a folder or as
    `hf://owner/name`. `gramlet.distill` makes new ones.

    Example:
        >>> model = gramlet.sample.static_embedding()
        >>> model.embed(["where is my parcel"]).shape
        (1, 32)
    """

    _kind, _noun = "static embedding", "a static embedding"
    _is_quick = True

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.parameters.dim

    def save(self, path: FilePath) -> None:
        """Write a `.gramlet` file, or model2vec's layout if `path` is a folder or ends in a slash.

        Example:
            >>> gramlet.sample.static_embedding().save("tickets/")
            >>> gramlet.load("tickets").dim
            32
        """
        if not names_folder(path):
            return super().save(path)
        from gramlet.models.static.folders import save_folder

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
            >>> gramlet.sample.static_embedding().summary()
            '... tokens, 32 dimensions'
        """
        return f"{self.parameters.tokenizer.size:,} tokens, {self.dim} dimensions"

    def _embed(self, texts: Texts, threads: int) -> Floats:
        return self.parameters.embed(texts, threads)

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
        from gramlet.models.static.folders import restore_folder

        return cls(restore_folder(file, path))

    @staticmethod
    def _restore(file: NativeFile) -> StaticParameters:
        return StaticParameters.restore(file)

    def _to_native(self) -> NativeFile:
        description, arrays = self.parameters.stored()
        return NativeFile(self._kind, description | {"record": self.parameters.record}, arrays)
