"""gensim's `KeyedVectors`. `key_table.py` and `queries.py` hold most of its methods."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from gramlet.compat.gensim.models.key_table import Array, Key
from gramlet.compat.gensim.models.queries import Queries
from gramlet.embedding import word_storage
from gramlet.embedding.features import Features
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.texts import pack
from gramlet.formats.detect import ModelFile
from gramlet.formats.native import NativeFile
from gramlet.paths import FilePath
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary


class KeyedVectors(Queries):
    """A vector for each of a list of keys, which are strings or integers.

    Example:
        >>> from gramlet.compat.gensim.models import KeyedVectors
        >>> vectors = KeyedVectors(2)
        >>> vectors.add_vectors(["up", 7], [[0, 1], [0, 2]])
        >>> vectors.most_similar("up")
        [(7, 1.0)]
    """

    def _fill(self, keys: Iterable[Key], vectors: Array, counts: Array | None = None) -> Self:
        """Hold these keys in place of any others, with `vectors` itself and not a copy."""
        expandos = {} if counts is None else {"count": np.array(counts, np.int64)}
        state = {"index_to_key": list(keys), "vectors": vectors, "expandos": expandos}
        Queries.__setstate__(self, state)
        return self

    def _features(self) -> Features:
        """Return the keys as gramlet's own models hold them, in which an integer is its digits."""
        counts = np.zeros(len(self), np.int64)
        given = self.expandos.get("count", np.arange(len(self), 0, -1))[: len(self)]
        counts[: len(given)] = given
        words = Vocabulary(pack(map(str, self.index_to_key)), counts.clip(0))
        return Features(Tokenizer("tokens"), words, None, 1, 0, "mean")

    def _parameters(self) -> WordParameters:
        """Return the vectors as gramlet's `WordVectors` holds them."""
        table = np.ascontiguousarray(self._vectors, np.float32)
        return WordParameters(self._features(), table, self.vector_size)

    def _to_native(self) -> NativeFile | None:
        is_whole = 0 < len(self) == len(self._vectors)
        return word_storage.to_native(self._parameters()) if is_whole else None

    @classmethod
    def _from_file(cls, file: ModelFile, path: FilePath) -> Any:
        if file.kind != word_storage.KIND:
            return super()._from_file(file, path)
        from gramlet.models.words.model import WordVectors

        model = WordVectors._from_file(file, path, None)
        counts = model.parameters.features.words.counts
        return cls(model.dim)._fill(model.words, model.vectors.copy(), counts)

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """Return new vectors of those of `keys` that have one, in their order."""
        known = self if allow_inference else self.key_to_index
        keys = [key for key in dict.fromkeys(keys) if key in known]
        chosen = KeyedVectors(self.vector_size)._fill(keys, self[keys], np.arange(len(keys), 0, -1))
        for name in self.expandos if copy_vecattrs else ():
            for key in filter(self.has_index_for, keys):
                chosen.set_vecattr(key, name, self.get_vecattr(key, name))
        return chosen


Word2VecKeyedVectors = Doc2VecKeyedVectors = KeyedVectors
