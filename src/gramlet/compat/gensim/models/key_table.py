"""The part of `KeyedVectors` that holds keys, their vectors and their attributes."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gramlet.compat.gensim.saving import SaveLoad
from gramlet.errors import InputError

if TYPE_CHECKING:
    from gramlet.embedding.search import Search

Key = Any
"""A string or an integer, kept as given. An integer that is no key stands for a row."""
Array = NDArray[Any]
KEY_TYPES = str, int, np.integer


def random_rows(earlier: Array | None, rows: int, dim: int, seed: int) -> Array:
    """Return `earlier`, with small random rows after it to make up `rows`."""
    if earlier is not None and earlier.shape == (rows, dim):
        return earlier
    grown = np.random.default_rng(seed).random((rows, dim), np.float32)
    grown -= 0.5
    grown /= dim / 2
    if earlier is not None:
        grown[: len(earlier)] = earlier
    return grown


class KeyTable(SaveLoad):
    """Unlike gramlet's own models, it can be changed: any of its attributes may be written to."""

    _unsaved = "_search", "_quiet_queries", "_read_only"
    _search: "Search | None" = None
    _quiet_queries = 0
    """How many searches there have been since `vectors` could last have changed."""
    _vectors: Array
    _read_only: Any
    norms: Array | None = None
    mapfile_path: str | None = None

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        self.vector_size, self.mapfile_path, self.next_index = vector_size, mapfile_path, 0
        self.index_to_key: list[Key] = [None] * count
        self.key_to_index: dict[Key, int] = {}
        self.expandos: dict[str, Array] = {}
        self.vectors = np.zeros((count, vector_size), dtype)

    @property
    def vectors(self) -> Array:
        """A row for each of `index_to_key`. Searches see whatever is written to it."""
        self._search, self._quiet_queries = None, 0
        return self._vectors

    @vectors.setter
    def vectors(self, rows: Any) -> None:
        rows = rows if rows is None else np.asanyarray(rows)
        self._vectors, self.norms, self._search, self._quiet_queries = rows, None, None, 0
        # The rows that `self[key]` hands out refer to this, and so do not count as holding `rows`.
        self._read_only = rows if rows is None else np.asarray(rows.data.toreadonly())

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        del state["_vectors"]
        state["vectors"] = self.vectors  # After `copy.copy`, another object could write to it.
        if self.key_to_index == _numbered(self.index_to_key):
            del state["key_to_index"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.expandos, self.next_index = {}, len(state["index_to_key"])
        super().__setstate__(state)
        if "key_to_index" not in state:
            self.key_to_index = _numbered(self.index_to_key)

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __str__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def has_index_for(self, key: Key) -> bool:
        """Return whether a key has a row of its own."""
        return key in self.key_to_index or (type(key) is not str and self.get_index(key, -1) >= 0)

    __contains__ = has_index_for

    def get_index(self, key: Key, default: int | None = None) -> int:
        """Return a key's row, or else `default` if there is one, or raise `KeyError`."""
        if (row := self.key_to_index.get(key)) is None:
            is_row = isinstance(key, int | np.integer) and 0 <= key < len(self)
            row = int(key) if is_row else default
        if row is None:
            raise KeyError(f"Key '{key}' not present")
        return row

    def __getitem__(self, key_or_keys: Key | Iterable[Key]) -> Array:
        """Return a read-only view of a key's vector, or a new row for each of several keys."""
        found: Array
        if isinstance(key_or_keys, KEY_TYPES):
            if (row := self.key_to_index.get(key_or_keys)) is None:
                return self.get_vector(key_or_keys)
            found = self._read_only[row]
        elif None in (rows := list(map(self.key_to_index.get, keys := list(key_or_keys)))):
            found = np.stack(list(map(self.get_vector, keys)))
        else:
            found = self._vectors[np.array(rows, np.intp)]
        return found

    def get_vector(self, key: Key, norm: bool = False) -> Array:
        """Return a read-only view of a key's vector, or with `norm` a copy at unit length."""
        vector: Array = self._read_only[self.get_index(key)]
        return unit(vector) if norm else vector

    def word_vec(self, key: Key, norm: bool = False) -> Array:
        """An older name of `get_vector`."""
        return self.get_vector(key, norm)

    def __setitem__(self, keys: Key | list[Key], weights: ArrayLike) -> None:
        self.add_vectors(keys, weights, replace=True)

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Put a key in the next of the `count` empty rows, or else in a new one. Return the row."""
        if (row := self.next_index) < len(self) and self.index_to_key[row] is None:
            self.vectors[row] = vector
            self.index_to_key[row], self.key_to_index[key] = key, row
        else:
            message = "add_vector copies all the vectors each time; use add_vectors, or give count"
            warnings.warn(message, stacklevel=2)
            self.add_vectors([key], vector)
            row = self.key_to_index[key]
        self.next_index = max(self.next_index, row + 1)
        return row

    def add_vectors(
        self,
        keys: Key | Iterable[Key],
        weights: ArrayLike,
        extras: dict[str, Array] | None = None,
        replace: bool = False,
    ) -> None:
        """Add keys with a vector each. One that is here already keeps its own, unless `replace`."""
        keys = [keys] if isinstance(keys, KEY_TYPES) else list(keys)
        given = np.asarray(weights, self._vectors.dtype)
        given = given.reshape(len(keys), given.size) if len(keys) <= 1 else given
        if keys and given.shape != (len(keys), self.vector_size):
            wanted = f"{self.vector_size} values for each of {len(keys):,} keys"
            raise InputError(f"expected {wanted}, got an array of shape {given.shape}")
        places = dict(zip(reversed(keys), range(len(keys) - 1, -1, -1), strict=True))
        if new := [key for key in dict.fromkeys(keys) if key not in self.key_to_index]:
            self._grow(len(new))
            self.key_to_index.update(zip(new, range(len(self), len(self) + len(new)), strict=True))
            self.index_to_key += new
        extras = {name: np.asarray(values) for name, values in (extras or {}).items()}
        self.allocate_vecattrs(extras, [values.dtype for values in extras.values()])
        self.allocate_vecattrs()
        if written := list(places) if replace else new:
            rows, taken = ([each[key] for key in written] for each in (self.key_to_index, places))
            self.vectors[rows], self.norms = given[taken], None
            for name, values in extras.items():
                self.expandos[name][rows] = values[taken]

    def _grow(self, count: int) -> None:
        """Make room for more keys."""
        self.vectors = np.pad(self._vectors, [(0, count), (0, 0)])

    def resize_vectors(self, seed: int = 0) -> None:
        """Give random vectors to the keys that have been put in `index_to_key`."""
        self.vectors = random_rows(self._vectors, len(self), self.vector_size, seed)
        self.allocate_vecattrs()

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        """Make room for a value of these attributes, or of all so far, for each key."""
        if attrs is None:
            attrs, types = list(self.expandos), [each.dtype for each in self.expandos.values()]
        for name, kind in zip(attrs, types or (), strict=True):
            dtype = np.dtype(object if np.issubdtype(kind, np.character) else kind)
            values = self.expandos.get(name, np.zeros(0, dtype))
            if not np.can_cast(dtype, values.dtype, "same_kind") and values.dtype.kind != "u":
                raise TypeError(f"the attribute {name} holds {values.dtype}, not {dtype}")
            if len(values) != len(self) or name not in self.expandos:
                self.expandos[name] = np.zeros(len(self), values.dtype)
                self.expandos[name][: len(values)] = values[: len(self)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        """Set an attribute of a key, such as its "count"."""
        self.allocate_vecattrs([attr], [type(val)])
        self.expandos[attr][self.get_index(key)] = val

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """Return an attribute of a key, such as its "count"."""
        return self.expandos[attr][self.get_index(key)]

    def sort_by_descending_frequency(self) -> None:
        """Put the commonest keys first, and among equals the last added, as gensim does."""
        if len(self):
            self.allocate_vecattrs()
            self._reorder(np.argsort(self.expandos["count"], kind="stable")[::-1])

    def _reorder(self, order: Array) -> None:
        self.index_to_key = [self.index_to_key[row] for row in order.tolist()]
        self.key_to_index = _numbered(self.index_to_key)
        self.expandos = {name: values[order] for name, values in self.expandos.items()}
        self.vectors = self._vectors[order] if len(self._vectors) else self._vectors

    def fill_norms(self, force: bool = False) -> None:
        """Set `norms` to the vectors' lengths. No query here needs that done first."""
        if force or self.norms is None:
            self.norms = np.linalg.norm(self.vectors, axis=1)

    def get_normed_vectors(self) -> Array:
        """Return a copy of `vectors` with each row at unit length."""
        self.norms = np.linalg.norm(self._vectors, axis=1)
        rows: Array = self._vectors / np.where(self.norms, self.norms, 1)[:, None]
        return rows

    def unit_normalize_all(self) -> None:
        """Scale each of `vectors` to unit length."""
        self.vectors[:] = self.get_normed_vectors()
        self.fill_norms(force=True)

    def init_sims(self, replace: bool = False) -> None:
        """An older name of `fill_norms`, or with `replace` of `unit_normalize_all`."""
        return self.unit_normalize_all() if replace else self.fill_norms()


def unit(vector: Array) -> Array:
    """Return a copy at unit length. Zeros stay so."""
    scaled: Array = vector / (float(vector.dot(vector)) ** 0.5 or 1.0)
    return scaled


def _numbered(keys: list[Key]) -> dict[Key, int]:
    rows = dict(zip(keys, range(len(keys)), strict=True))
    rows.pop(None, None)  # It marks a row that is still empty.
    return rows
