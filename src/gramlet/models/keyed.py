"""What models with a vector for each of a list of names share: words, documents or entities."""

import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gramlet.embedding.search import Search
from gramlet.engine.arrays import Floats
from gramlet.models.base import EmbeddingModel, Parameters
from gramlet.paths import FilePath
from gramlet.text.spelling import unknown
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gramlet.models.integer_keys import IntegerKeys


class KeyedModel(EmbeddingModel[Parameters]):
    """A model that is also a read-only mapping from names, its keys, to their vectors."""

    # A subclass sets `_key_noun`, and writes `_keys` and `_vectors`.
    _key_noun: ClassVar[str]
    """What messages call a key, such as "word"."""
    _formats: ClassVar[tuple[str, ...]] = (".vec", ".w2v")

    @property
    def _keys(self) -> Vocabulary:
        raise NotImplementedError

    @property
    def _vectors(self) -> Floats:
        """A row for each of `_keys`, in one piece of memory."""
        raise NotImplementedError

    def _key_text(self, key: Any) -> str:
        """Return a key as `_keys` would spell it, or raise if nothing of its type can be one."""
        return str(key)

    @property
    def vectors(self) -> Floats:
        """A row for each key, in the order of iterating over the model. It is read-only."""
        view = self._vectors.view()
        view.flags.writeable = False  # A change would leave `_search` out of date.
        return view

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return int(self._vectors.shape[1])

    def with_integer_keys(self) -> "IntegerKeys":
        """Return a view of the model whose keys and neighbours are integers, where they spell one.

        Example:
            >>> model = gramlet.WordVectors.from_arrays([7, 8, "tea"], [[0, 1], [0, 2], [1, 0]])
            >>> model.with_integer_keys().similar(7)
            [(8, 1.0), ('tea', 0.0)]
        """
        from gramlet.models.integer_keys import IntegerKeys

        return IntegerKeys(self)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys.words)

    def __contains__(self, key: str | int) -> bool:
        return self._stored(self._key_text(key)) in self._rows

    def __getitem__(self, key: str | int) -> Floats:
        """Return a copy of a key's vector, or raise a `KeyError` that offers near spellings."""
        return np.array(self._vectors[self._row(key)])

    @cached_property
    def _rows(self) -> dict[str, int]:
        """Each key's row. A key that a file repeats keeps its first."""
        return dict(zip(reversed(self._keys.words), range(len(self) - 1, -1, -1), strict=True))

    def _stored(self, key: str) -> str:
        """Return the model's own key that differs from `key` at most in Unicode form, or `key`."""
        if key.isascii() or key in self._rows:
            return key
        composed = unicodedata.normalize("NFC", key)
        return composed if composed in self._rows else self._uncomposed.get(composed, key)

    @cached_property
    def _uncomposed(self) -> dict[str, str]:
        """The keys that are not in Unicode's composed form, NFC, each under that form."""
        others = filterfalse(str.isascii, self._keys.words)
        keys = (key for key in others if not unicodedata.is_normalized("NFC", key))
        return {unicodedata.normalize("NFC", key): key for key in keys}

    def _row(self, key: Any) -> int:
        if (row := self._rows.get(text := self._stored(self._key_text(key)))) is None:
            raise unknown(text, self._keys.words, self._key_noun)
        return row

    @cached_property
    def _search(self) -> Search:
        return Search(self._vectors, self._keys.texts)

    def _export(self, path: FilePath, suffix: str) -> None:
        from gramlet.formats.word2vec import VectorsFile, write_vectors

        file = VectorsFile(self._keys.texts, self._vectors)
        write_vectors(file, path, binary=suffix == ".w2v", sizes=suffix != ".glove")
