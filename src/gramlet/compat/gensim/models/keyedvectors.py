"""gensim's `KeyedVectors`: its files here, and the rest in the classes that it builds on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import IO, Any, Self

import numpy as np
from numpy.typing import DTypeLike

from gramlet.compat.gensim import utils
from gramlet.compat.gensim.models.evaluations import Evaluations
from gramlet.compat.gensim.models.key_table import Array, Key
from gramlet.compat.gensim.saving import class_named
from gramlet.embedding import word_storage
from gramlet.embedding.features import Features
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.texts import pack, utf8
from gramlet.engine.threads import spans
from gramlet.errors import InputError, warn
from gramlet.formats.detect import ModelFile
from gramlet.formats.files import replacing
from gramlet.formats.native import NativeFile
from gramlet.formats.word2vec import read_first, write_records
from gramlet.paths import FilePath, path_name
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary


class KeyedVectors(Evaluations):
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
        Evaluations.__setstate__(self, state)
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
        return WordParameters(self._features(), table, table.shape[1])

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

    @classmethod
    def load_word2vec_format(
        cls,
        fname: FilePath,
        fvocab: FilePath | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> Self:
        """Return the first `limit` vectors of a word2vec or GloVe file, with counts from `fvocab`.

        Text, binary and a missing header are told apart even if the arguments do not say so.
        """
        file = read_first(fname, limit or None, binary=binary, headed=not no_header)
        if file is None:
            raise InputError(f"{path_name(fname)} is empty, or not in word2vec's format; try load")
        data, offsets = file.words.data.tobytes(), file.words.offsets.tolist()
        keys = [data[low:high].decode(encoding, unicode_errors) for low, high in pairwise(offsets)]
        vectors = file.vectors.astype(datatype, copy=False)
        if len(firsts := dict.fromkeys(keys)) < len(keys):
            warn("left out %d vectors of words that are listed again", len(keys) - len(firsts))
            rows = dict(zip(reversed(keys), range(len(keys) - 1, -1, -1), strict=True))
            keys, vectors = list(firsts), vectors[sorted(rows.values())]
        counts = np.arange(len(keys), 0, -1)
        if fvocab is not None:
            with utils.open(fvocab, "rb") as lines:
                listed = dict(
                    line.decode(encoding, unicode_errors).rsplit(None, 1) for line in lines
                )
            counts = np.array([int(listed.get(key, 0)) for key in keys])
        return cls(vectors.shape[1])._fill(keys, vectors, counts)

    def save_word2vec_format(
        self,
        fname: Any,
        fvocab: Any = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write the vectors in word2vec's format, and their `sort_attr` to `fvocab`, most first."""
        rows = np.flatnonzero([key is not None for key in self.index_to_key])
        if sort_attr in self.expandos:
            self.allocate_vecattrs()
            backwards = rows[::-1]  # A reversed sort of these keeps equals in their order.
            rows = backwards[np.argsort(self.expandos[sort_attr][backwards], kind="stable")[::-1]]
        elif fvocab is not None:
            raise InputError(f"the keys have no attribute {sort_attr!r} to write to {fvocab}")
        words = [utf8(f"{prefix}{self.index_to_key[row]}") for row in rows.tolist()]
        if spaced := next((word for word in words if len(word.split()) != 1), None):
            warn("%s cannot be read back, since the key %r has a space", fname, spaced.decode())
        with _writing(fname, append) as out:
            if write_header:
                total = len(rows) if total_vec is None else total_vec
                out.write(b"%d %d\n" % (total, self._vectors.shape[1]))
            for start, stop in spans(len(rows), 1 << 14):
                write_records(out, words[start:stop], self._vectors[rows[start:stop]], binary)
        if fvocab is not None:
            with _writing(fvocab, append) as out:
                for word, value in zip(words, self.expandos[sort_attr][rows], strict=True):
                    out.write(word + f" {value}\n".encode())

    def intersect_word2vec_format(
        self,
        fname: FilePath,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take from a word2vec file the vectors of the keys that are here too."""
        other = KeyedVectors.load_word2vec_format(fname, None, binary, encoding, unicode_errors)
        shared = [key for key in other.index_to_key if key in self.key_to_index]
        self.add_vectors(shared, other[shared], replace=True)
        if len(getattr(self, "vectors_lockf", ())) != len(self):
            self.vectors_lockf = np.ones(len(self), np.float32)
        self.vectors_lockf[[self.key_to_index[key] for key in shared]] = lockf


Word2VecKeyedVectors = Doc2VecKeyedVectors = KeyedVectors
load_word2vec_format = KeyedVectors.load_word2vec_format
REAL = np.float32


def __getattr__(name: str) -> Any:
    """gensim also has `FastTextKeyedVectors` here. Its module imports this one, so it waits."""
    if name == "FastTextKeyedVectors":
        return class_named(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@contextmanager
def _writing(target: Any, append: bool) -> Iterator[IO[bytes]]:
    """Yield a file that is compressed as its name says, and that is never left half written."""
    if append or hasattr(target, "write"):
        with utils.open(target, "ab") as out:
            yield out
    else:
        with replacing(target) as draft, utils.opener(target)(draft, "wb") as out:
            yield out
