"""Document vectors as users meet them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, Unpack, cast, overload

import numpy as np

from gramlet.embedding.rows import checked_rows
from gramlet.engine.arrays import Floats
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, check_number
from gramlet.formats.native import NativeFile
from gramlet.formats.suffixes import output_format
from gramlet.models.documents.parameters import (
    KIND,
    DocumentParameters,
    id_text,
    restore,
    to_native,
)
from gramlet.models.documents.settings import DocumentSettings
from gramlet.models.keyed import KeyedModel
from gramlet.models.registry import model_class
from gramlet.paths import FilePath
from gramlet.settings import takes_settings
from gramlet.sources.read import Source
from gramlet.sources.unlabelled import as_words
from gramlet.text.tokenizer import kept_whole
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from gramlet.formats.gensim import GensimFile
    from gramlet.models.documents.inference import Inferrer
    from gramlet.models.words.model import WordVectors

Neighbours = list[tuple[str, float]]


class DocumentVectors(KeyedModel[DocumentParameters]):
    """A vector for each training document, and the means to infer one for any other.

    `save` also writes `.vec` and `.w2v`, which hold only the ids and their vectors.

    Example:
        >>> model = gramlet.DocumentVectors.train(gramlet.sample.TRAIN, dim=20, epochs=2)
        >>> model.ids[:3], model[2].shape
        (['0', '1', '2'], (20,))
    """

    _kind, _noun, _key_noun = KIND, "document vectors", "document"

    @classmethod
    @takes_settings
    def train(
        cls,
        source: Source,
        *,
        ids: Iterable[Any] | None = None,
        id_column: str | None = None,
        id_separator: str | None = None,
        vocabulary: Iterable[str | int] | None = None,
        start_from: "DocumentVectors | None" = None,
        on_epoch: Callable[[dict[str, float]], object] | None = None,
        after_epoch: Callable[[Self], object] | None = None,
        for_file: FilePath | None = None,
        **settings: Unpack[DocumentSettings],
    ) -> Self:
        """Return vectors for the lines or rows of files, or any iterable of texts or token lists.

        Args:
            ids: A string or number for each text, or a list of several. Texts with the same id
                share its vector. Default: they are numbered from 0.
            id_column: The column of a table that holds the ids.
            id_separator: What stands between several ids in one of its cells.
            vocabulary: The words to use, in place of those that occur `min_count` times.
            start_from: A model of which a copy is trained further, with new documents.
            on_epoch: Called with each epoch's figures.
            after_epoch: Called with a copy of the model so far, to query or to save.
            for_file: Where the model is to be saved. Ids that it cannot hold are refused at once.

        Example:
            >>> gramlet.DocumentVectors.train(["red tea", "red car"] * 50, ids=["a", "b"] * 50)
            <DocumentVectors: 2 documents, 100 dimensions>
        """
        from gramlet.models.documents.training import train

        output_format(for_file or "", cls._noun, cls._formats)
        if id_column:  # Naming this column also tells the readers that a file is a table.
            settings["label_column"] = id_column
        earlier = cls._parameters_of(start_from)
        after = (lambda parameters: after_epoch(cls(parameters))) if after_epoch else None
        return cls(
            train(
                source, ids, settings, earlier, on_epoch, for_file, id_separator, vocabulary, after
            )
        )

    def with_vectors(self, ids: Iterable[str | int], vectors: "ArrayLike") -> Self:
        """Return a copy in which these documents, new or known, have these vectors.

        Example:
            >>> model = gramlet.DocumentVectors.train(gramlet.sample.TRAIN, dim=20, epochs=2)
            >>> "new" in model.with_vectors(["new"], model.embed(["my parcel is late"]))
            True
        """
        given = pack(self._stored(id_text(each)) for each in as_words(ids))
        rows = checked_rows(vectors, given.size, self.dim)
        names = self._keys.including(given)
        table = np.zeros((len(names), self.dim), np.float32)
        table[: len(self)], table[names.ids(given)] = self._vectors, rows
        return type(self)(replace(self.parameters, ids=names, vectors=table))

    @property
    def ids(self) -> list[str]:
        """The training documents, in the order of `vectors`. Do not change the list."""
        return self._keys.words

    @property
    def _keys(self) -> Vocabulary:
        return self.parameters.ids

    @property
    def _vectors(self) -> Floats:
        return self.parameters.vectors

    def _key_text(self, key: Any) -> str:
        return id_text(key)

    @cached_property
    def word_vectors(self) -> "WordVectors":
        """The word vectors that were trained alongside."""
        from gramlet.embedding.word_parameters import WordParameters

        if not len(table := self.parameters.parts[-1].words):
            raise InputError("dbow trains no word vectors unless it is given --train-words")
        words = WordParameters(self.parameters.features, table, self.parameters.config.dim)
        return cast("WordVectors", model_class("word vectors")(words))

    @cached_property
    def _inferrer(self) -> "Inferrer":
        from gramlet.models.documents.inference import Inferrer

        return Inferrer(self.parameters)

    def embed(
        self, texts: Iterable[str] | Texts, *, epochs: int | None = None, threads: int | None = None
    ) -> Floats:
        """Return an inferred row for each text: always the same, or zeros if no word is known.

        Args:
            epochs: Passes over each text. Default: as many as in training.

        Example:
            >>> model = gramlet.DocumentVectors.train(gramlet.sample.TRAIN, dim=20, epochs=2)
            >>> model.embed(["my parcel is late"], epochs=50).shape
            (1, 20)
        """
        check_number("epochs", epochs, 1, 1_000_000, whole=True)
        count = thread_count(threads)
        return self._in_batches(lambda batch: self._embed(batch, count, epochs), texts)

    def _embed(self, texts: Texts, threads: int, epochs: int | None = None) -> Floats:
        features = self.parameters.features
        if features.tokenizer.name == "tokens":  # A string that is a word is not split.
            texts = kept_whole(texts, features.words.ids(texts) >= 0)
        return self._inferrer.vectors(texts, int(epochs or self.parameters.config.epochs), threads)

    def similar(self, query: str, k: int = 10) -> Neighbours:
        """Return the `k` (id, cosine) pairs nearest to a text; none if it has no known word.

        Example:
            >>> model = gramlet.DocumentVectors.train(gramlet.sample.TRAIN, epochs=5)
            >>> len(model.similar("my parcel is late", k=3))
            3
        """
        return self.similar_batch([query], k)[0]

    def similar_batch(self, queries: Iterable[str], k: int = 10) -> list[Neighbours]:
        """Return what `similar` would for each text, in one matrix product.

        Example:
            >>> model = gramlet.DocumentVectors.train(gramlet.sample.TRAIN, epochs=5)
            >>> [len(found) for found in model.similar_batch(["my parcel is late", ""], k=3)]
            [3, 0]
        """
        if isinstance(queries, Sequence) and any(isinstance(each, Integral) for each in queries):
            raise TypeError("a query must be a text; for a training document's id, use similar_to")
        vectors = self.embed(queries)
        return self._search.nearest(vectors, k, [[]] * len(vectors))

    @overload
    def similar_to(self, documents: str | int, k: int = 10) -> Neighbours: ...  # type: ignore[overload-overlap]
    @overload
    def similar_to(self, documents: Iterable[str | int], k: int = 10) -> list[Neighbours]: ...
    def similar_to(self, documents: Any, k: int = 10) -> Neighbours | list[Neighbours]:
        """Return the `k` (id, cosine) pairs nearest to a training document, or a list for each.

        Args:
            documents: One id, or an iterable of them.

        Example:
            >>> model = gramlet.DocumentVectors.train(gramlet.sample.TRAIN, epochs=2)
            >>> len(model.similar_to(0, k=3)), len(model.similar_to([0, 1], k=3))
            (3, 2)
        """
        one = isinstance(documents, str) or not isinstance(documents, Iterable)
        rows = list(map(self._row, [documents] if one else documents))
        found = self._search.nearest(self._vectors[rows], k, [[row] for row in rows])
        return found[0] if one else found

    @staticmethod
    def _restore(file: "NativeFile | GensimFile") -> DocumentParameters:
        if isinstance(file, NativeFile):
            return restore(file)
        from gramlet.models.documents import from_gensim

        return from_gensim.restore(file.saved)

    def _to_native(self) -> NativeFile:
        return to_native(self.parameters)

    def _facts(self) -> dict[str, Any]:
        words = len(self.parameters.features.words)
        return {"dim": self.dim, "documents": len(self), "words": words}

    def summary(self) -> str:
        return f"{len(self):,} documents, {self.dim} dimensions"
