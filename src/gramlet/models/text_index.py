"""Fuzzy search: the nearest of a user's own texts, by spelling or by any model that embeds."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self, Unpack, cast

import numpy as np

from gramlet.embedding.search import Search
from gramlet.embedding.spelling_search import SpellingSearch
from gramlet.engine.arrays import Floats, Ints
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.formats.files import DamagedError, Origin, checking, require
from gramlet.formats.native import NativeFile, Record, texts_arrays
from gramlet.models.base import Model
from gramlet.models.registry import CLASSES, model_class
from gramlet.paths import FilePath
from gramlet.protocols import Embeds, Neighbours, has
from gramlet.settings import resolve, takes_settings
from gramlet.sources.lists import read_list
from gramlet.sources.read import Source, source_name
from gramlet.sources.settings import InputConfig, InputSettings
from gramlet.text.settings import TOKEN_END

_PREFIX = "model."  # of the model's arrays in the index's file


class _Pair(NamedTuple):
    text: str
    score: float


class Match(_Pair):
    """A (text, score) pair that also knows where the text came from."""

    row: int
    """Its place in the list, from 1. Blank texts are counted, and a header is not."""
    id: str | None
    """Its cell of the `id_column`, if the index has one."""

    def __repr__(self) -> str:
        return repr(tuple(self))


class IndexParameters(NamedTuple):
    model: Embeds | None
    """None for a search by spelling, whose `vectors` have no columns."""
    texts: Texts
    vectors: Floats
    rows: Ints
    ids: Texts | None

    @property
    def record(self) -> Record:
        return {}


class TextIndex(Model[IndexParameters]):
    """Texts, ready for fuzzy queries: by spelling, or by meaning if a model is given.

    Its file also holds the model.

    Example:
        >>> index = gramlet.TextIndex(["Zanzibar Coffee", "Acme Widgets Ltd"])
        >>> (match,) = index.similar("widgits, ACME", k=1)
        >>> match.text, match.row
        ('Acme Widgets Ltd', 2)
        >>> model = gramlet.WordVectors.from_arrays(["tea", "car"], [[1, 0], [0, 1]])
        >>> gramlet.TextIndex(model, ["green tea", "red car"])
        <TextIndex: 2 texts, 2 dimensions>
    """

    _kind, _noun = "text index", "a text index"

    @takes_settings
    def __init__(
        self,
        model: Embeds | Source | None = None,
        texts: Source | None = None,
        *,
        id_column: str | None = None,
        **settings: Unpack[InputSettings],
    ) -> None:
        """Index every text that is not blank, as `TextIndex(texts)` or `TextIndex(model, texts)`.

        Args:
            model: Any model that embeds. Without one, texts are matched by spelling.
            texts: A file, a table or an iterable. A table's column is `text`, `name` or `title`.
            id_column: The column of a table that gives each match its `id`.
        """
        if texts is None and isinstance(model, os.PathLike | Iterable) and not has(model, Embeds):
            model, texts = None, model
        if texts is None:
            raise InputError(
                "give the texts to search: TextIndex(texts) or TextIndex(model, texts)"
            )
        if model is not None and not has(model, Embeds):
            raise InputError(f"a search needs a model that embeds texts, got {model!r}")
        given, ids = [], []
        for batch, cells in read_list(texts, resolve(InputConfig, settings), id_column):
            given += batch.strings()
            ids += cells
        shown = [text.replace(TOKEN_END, " ").strip() for text in given]
        if not (kept := [place for place, text in enumerate(shown) if text]):
            name = source_name(texts) if isinstance(texts, str | os.PathLike) else "the list"
            raise InputError(f"{name} has no texts to search among")
        vectors = np.empty((len(kept), 0), np.float32)
        if model is not None:  # A list of tokens is shown with spaces, and embedded as it is.
            forms = (given[at] if given[at].endswith(TOKEN_END) else shown[at] for at in kept)
            vectors = model.embed(pack(forms))
        rows, kept_ids = np.array(kept, np.int64) + 1, pack(ids[at] for at in kept) if ids else None
        super().__init__(IndexParameters(model, pack(filter(None, shown)), vectors, rows, kept_ids))

    @cached_property
    def texts(self) -> list[str]:
        """The texts that are searched. Do not change the list."""
        return self.parameters.texts.strings()

    @property
    def by_spelling(self) -> bool:
        """Whether it has no model."""
        return self.parameters.model is None

    def __len__(self) -> int:
        return self.parameters.texts.size

    def similar(self, query: str, k: int = 10) -> list[Match]:
        """Return the `k` nearest texts as (text, cosine) pairs, each with a `row` and an `id`.

        There are none if the query has no vector, or by spelling shares no character with a text.

        Example:
            >>> matches = gramlet.TextIndex(["Müller", "Miller", "Müller"]).similar("MULLER", k=2)
            >>> matches, [match.row for match in matches]
            ([('Müller', 1.0), ('Müller', 1.0)], [1, 3])
        """
        return self.similar_batch([query], k)[0]

    def similar_batch(
        self, queries: Iterable[str], k: int = 10, *, threads: int | None = None
    ) -> list[list[Match]]:
        """Return what `similar` would for each text, on all cores by default.

        Example:
            >>> model = gramlet.WordVectors.from_arrays(["tea", "car"], [[1, 0], [0, 1]])
            >>> gramlet.TextIndex(model, ["green tea", "red car"]).similar_batch(["car", "?"], k=1)
            [[('red car', 1.0)], []]
        """
        found: list[Any] = []
        if (model := self.parameters.model) is None:
            for batch in [queries] if isinstance(queries, Texts) else self._batches(queries):
                found += self._spelling_search.nearest(batch, k, thread_count(threads))
        else:
            vectors = model.embed(queries, threads=threads) if threads else model.embed(queries)
            found = self._vector_search.nearest(vectors, k, [[]] * len(vectors))
        return [[self._match(int(place), score) for place, score in each] for each in found]

    def _match(self, place: int, score: float) -> Match:
        _, texts, _, rows, ids = self.parameters
        match = Match(_string(texts, place), score)
        match.row, match.id = rows.item(place), None if ids is None else _string(ids, place)
        return match

    def _columns(self, matches: Neighbours) -> dict[str, list[Any]]:
        found = cast(list[Match], matches)
        ids = {} if self.parameters.ids is None else {"ids": [match.id for match in found]}
        return {"rows": [match.row for match in found], **ids}

    @cached_property
    def _spelling_search(self) -> SpellingSearch:
        return SpellingSearch(self.parameters.texts)

    @cached_property
    def _vector_search(self) -> Search:
        """Each vector is named by its place, since texts may repeat."""
        return Search(self.parameters.vectors, pack(map(str, range(len(self)))))

    @classmethod
    def _of(cls, parameters: IndexParameters, origin: Origin | None = None) -> Self:
        index = cls.__new__(cls)
        Model.__init__(index, parameters, origin)
        return index

    @classmethod
    def _from_file(cls, file: Any, path: FilePath, origin: Origin | None) -> Self:
        with checking(path):
            model = cls._model_in(file, path) if "model" in file.description else None
            vectors = file.array("vectors", np.float32, None, 0 if model is None else model.dim)
            require(count := len(vectors), "it has no texts")
            texts = file.texts("texts", count)
            if (rows := file.optional("rows", np.int64, count)) is None:
                rows = np.arange(1, count + 1)
            ids = file.texts("ids", count) if "ids.bytes" in file.arrays else None
        return cls._of(IndexParameters(model, texts, vectors, rows, ids), origin)

    @classmethod
    def _model_in(cls, file: NativeFile, path: FilePath) -> Embeds:
        description = dict(file.value("model", dict))
        kind = str(description.pop("kind", None))
        require(kind in CLASSES and kind != cls._kind, f"its model is of the kind {kind!r}")
        names = (name for name in file.arrays if name.startswith(_PREFIX))
        arrays = {name.removeprefix(_PREFIX): file.arrays[name] for name in names}
        model = model_class(kind)._from_file(NativeFile(kind, description, arrays), path, None)
        if not has(model, Embeds):
            raise DamagedError("its model embeds no texts")
        return model

    def _to_native(self) -> NativeFile:
        """Lay out a `text index`.

        - `texts.bytes`, `texts.offsets`: the texts, as in a vocabulary.
        - `rows` (int64): optional. It is each text's row, from 1; otherwise they go in order.
        - `ids.bytes`, `ids.offsets`: optional. They are the texts' ids.
        - `vectors`: a row for each text.
        - `model`: the `kind` and own fields of the model that embeds queries. Its arrays follow
          `model.`. Without one, the search is by spelling and `vectors` has no columns.
        """
        model, texts, vectors, rows, ids = self.parameters
        arrays = {**texts_arrays("texts", texts), "vectors": vectors, "rows": rows}
        arrays |= {} if ids is None else texts_arrays("ids", ids)
        if model is None:
            return NativeFile(self._kind, {}, arrays)
        if not isinstance(model, Model):
            raise InputError(
                f"only an index of one of gramlet's models can be saved, not {model!r}"
            )
        inner = model._to_native()
        arrays |= {_PREFIX + name: array for name, array in inner.arrays.items()}
        return NativeFile(self._kind, {"model": {"kind": inner.kind, **inner.description}}, arrays)

    def _facts(self) -> dict[str, Any]:
        if (model := self.parameters.model) is None:
            return {"texts": len(self), "model": None}
        return {"texts": len(self), "dim": model.dim, "model": repr(model)}

    def summary(self) -> str:
        """Return the index's size in a few words.

        Example:
            >>> gramlet.TextIndex(["Acme", "Zenith"]).summary()
            '2 texts, by spelling'
        """
        model = self.parameters.model
        means = "by spelling" if model is None else f"{model.dim} dimensions"
        return f"{len(self):,} texts, {means}"


def _string(texts: Texts, place: int) -> str:
    start, stop = texts.offsets.item(place), texts.offsets.item(place + 1)
    return str(texts.data.data[start:stop], "utf-8", "surrogateescape")
