"""Numbers, collections and NumPy's arrays out of a pickle's nodes."""

import math
import re
from itertools import pairwise
from typing import Any

import numpy as np

from gramlet.engine.arrays import AnyArray, Bytes, Ids, Ints
from gramlet.engine.texts import Texts, pack
from gramlet.formats.files import DamagedError, require
from gramlet.formats.gensim import instructions as kind
from gramlet.formats.gensim.graph import Graph, decoded

_DEEPEST = 4
_NODE_COST = 16
_LONGEST_INTEGER = 9
"""In bytes. Longer integers can be chosen so that they all have one hash."""
_SCALAR = "numpy.core.multiarray.scalar"
_BYTES = "_codecs.encode", "builtins.bytes"

NODES = np.dtype([("node", np.int32)])
"""The type that stands for an array of Python objects: it holds their nodes."""


class Values(Graph):
    """A parsed pickle, from which plain data can be read."""

    def __init__(self, data: Bytes) -> None:
        super().__init__(data)
        self._dtypes: dict[int, np.dtype[Any]] = {}

    def words(self, nodes: Ids) -> list[str]:
        """Return keys as text, be they strings, bytes or numbers."""
        kinds = self.nodes.kinds[nodes]
        is_encoded = len(nodes) and (kinds == kind.CALL).all() and self.name(nodes[0]) in _BYTES
        if is_encoded or np.isin(kinds, (kind.TEXT, kind.BYTES)).all():
            return self.strings(nodes)
        return list(map(key_text, self.keys(nodes)))

    def word_texts(self, nodes: Ids) -> Texts:
        """Return what `words` does, if possible without making a string of each."""
        if (self.nodes.kinds[nodes] == kind.TEXT).all():
            texts = self.texts(nodes)
            # Only half of a surrogate pair, which starts so, is spelt otherwise in a pickle.
            if not (texts.data[1:][texts.data[:-1] == 0xED] >= 0xA0).any():
                return texts
        return pack(self.words(nodes))

    def values(self, nodes: Ids, depth: int = 0) -> list[Any]:
        """Return what `value` would for each node."""
        if len(nodes) > 8:
            kinds = self.nodes.kinds[nodes]
            if (kinds == kind.TEXT).all():
                return self.strings(nodes)
            if (numbers := self._plain_numbers(nodes)) is not None:
                self.spend(8 * len(nodes))
                return list(numbers.tolist())
            if (strings := self._numpy_strings(nodes)) is not None:
                return strings
            if (is_text := kinds == kind.TEXT).any():  # Such as tags of both kinds.
                mixed = np.empty(len(nodes), object)
                for part in is_text, ~is_text:
                    mixed[part] = np.fromiter(self.values(nodes[part], depth), object)
                return list(mixed.tolist())
        return [self.value(node, depth) for node in nodes.tolist()]

    def _plain_numbers(self, nodes: Ids) -> AnyArray | None:
        """Return numbers that are all stored alike, or else None."""
        kinds, starts = self.nodes.kinds[nodes], self.nodes.starts[nodes]
        if (kinds == kind.INT).all():
            return starts
        if (kinds == kind.FLOAT).all():
            return starts.view(">f8").astype(float)
        if scalars := self._scalars(nodes, "iuf"):
            types, contents = scalars
            if (types == types[0]).all():
                return shaped(self.texts(contents).data, self.dtype(types[0]), (len(nodes),))
        return None

    def _numpy_strings(self, nodes: Ids) -> list[str] | None:
        """Return NumPy's strings, which are the keys if the text came from an array, or None."""
        if not (scalars := self._scalars(nodes, "U")):
            return None
        codes = self.strings(self.child(self.child(scalars[0], 1), 0))
        if {code[:1] for code in codes} != {"U"}:
            return None
        data, offsets = self.texts(scalars[1])
        letters = _from_utf32(data, self.dtype(scalars[0][0]))
        return [letters[start:stop] for start, stop in pairwise((offsets // 4).tolist())]

    def _scalars(self, nodes: Ids, first_kinds: str) -> tuple[Ids, Ids] | None:
        """Return the types and contents of NumPy's scalars, if the first is of such a kind."""
        if (self.nodes.kinds[nodes] == kind.CALL).all() and self.name(nodes[0]) == _SCALAR:
            called, arguments = self.child(nodes, 0), self.child(nodes, 1)
            if (called == called[0]).all():
                types = self.child(arguments, 0)
                if self.dtype(types[0]).kind in first_kinds:
                    return types, self.child(arguments, 1)
        return None

    def numbers(self, nodes: Ids) -> AnyArray:
        """Return the numbers that the nodes must be."""
        if (numbers := self._plain_numbers(nodes)) is None:
            values = self.values(nodes)
            require({*map(type, values)} <= {int, float, bool}, "a number is missing")
            is_whole = all(type(each) is int and abs(each) < 2**63 for each in values)
            return np.array(values, np.int64 if is_whole else float)
        return numbers

    def value(self, node: int, depth: int = 0) -> Any:
        """Return a number, a string or a shallow collection of such. Anything else is None."""
        what, start = int(self.nodes.kinds[node]), int(self.nodes.starts[node])
        self.spend(_NODE_COST)
        if what <= kind.FLOAT:
            real = float(np.int64(start).view(">f8")) if what == kind.FLOAT else 0
            return (None, bool(start), start, real)[what]
        if what <= kind.DIGITS:
            self.spend(len(span := self.data[start : self.nodes.stops[node]]))
            if what == kind.TEXT:
                return decoded(span)
            return span.tobytes() if what == kind.BYTES else _integer(span.tobytes(), what)
        name = self.name(node) if what == kind.CALL else ""
        if name in _BYTES:
            return self._bytes(node).tobytes()
        if name == _SCALAR:
            dtype, data = (self.child(self.child(node, 1), place) for place in (0, 1))
            return _scalar(self._bytes(data), self.dtype(dtype))
        if depth == _DEEPEST:
            return None
        if what == kind.DICT or name == "collections.defaultdict":
            keys, values = self.pairs(node)
            return dict(zip(self.keys(keys), self.values(values, depth + 1), strict=True))
        if name in ("builtins.set", "builtins.frozenset"):
            what, node = kind.SET, self.child(self.child(node, 1), 0)
        if what == kind.SET:
            return frozenset(self.keys(self.children(node)))
        if what in (kind.TUPLE, kind.LIST):
            items = self.values(self.children(node), depth + 1)
            return items if what == kind.LIST else tuple(items)
        return None

    def keys(self, nodes: Ids) -> list[Any]:
        """Return values that can be keys of a dictionary, such as strings, numbers and tuples."""
        kinds = self.nodes.kinds[nodes]
        require(not np.isin(kinds, (kind.LIST, kind.DICT, kind.SET)).any(), "a key is a collection")
        return self.values(nodes, _DEEPEST) if kind.TUPLE not in kinds else self._tuples(nodes)

    def _tuples(self, nodes: Ids) -> list[Any]:
        kinds = self.nodes.kinds
        return [
            tuple(self.values(self.children(node), _DEEPEST))
            if kinds[node] == kind.TUPLE
            else self.value(node, _DEEPEST)
            for node in nodes.tolist()
        ]

    def _bytes(self, node: int) -> Bytes:
        kinds, starts, stops, _, _ = self.nodes
        if kinds[node] not in (kind.TEXT, kind.BYTES):
            return self.texts(np.array([node], np.int32)).data
        self.spend(stops[node] - starts[node])
        return self.data[starts[node] : stops[node]]

    def dtype(self, node: int) -> np.dtype[Any]:
        if node not in self._dtypes:
            parts = self.child(self.nodes.states[node], 1), self.child(self.child(node, 1), 0)
            require((self.nodes.kinds[[*parts]] == kind.TEXT).all(), "an array has no type")
            self._dtypes[node] = plain_dtype("".join(map(self.value, parts)))
        return self._dtypes[node]

    def _array_parts(self, nodes: Any, first: int) -> list[Any]:
        """Return the shape, type, order and data of one array, or of many that are stored alike."""
        if self.name(first).endswith("._frombuffer"):  # protocol 5
            return [self.child(self.child(nodes, 1), place) for place in (2, 1, 3, 0)]
        require(self.name(first).endswith("multiarray._reconstruct"), "an array is missing")
        return [self.child(self.nodes.states[nodes], place) for place in (1, 2, 3, 4)]

    def array(self, node: int) -> AnyArray:
        """Return an array, perhaps as a view of the file. One of objects holds their nodes."""
        shape, dtype, order, data = self._array_parts(node, node)
        if (dtype := self.dtype(dtype)).hasobject:
            return self.children(data).view(NODES)
        is_fortran = self.value(order) in (True, "F")
        return shaped(self._bytes(data), dtype, self.value(shape), is_fortran)

    def ragged(self, nodes: Ids) -> tuple[Ints, Ints]:
        """Return one or more arrays of integers end to end, and their offsets."""
        _, types, _, data = self._array_parts(nodes, nodes[0])
        dtype, (flat, offsets) = self.dtype(types[0]), self.texts(data)
        require(dtype.kind in "iu" and not (offsets % dtype.itemsize).any(), "a list is garbled")
        return flat.view(dtype).astype(np.int64), offsets // dtype.itemsize


def plain_dtype(code: str) -> np.dtype[Any]:
    """Return a type of numbers, strings or objects, such as "<f4", but none with parts."""
    known = re.fullmatch(r"[<>|=](b1|[iu][1248]|f[248]|[US]\d{1,6}|O[48]?)", code, re.ASCII)
    require(known, f"it has an array of the type {code[:20]!r}")
    return np.dtype(object if code[1] == "O" else code)


def shaped(data: Bytes, dtype: np.dtype[Any], shape: Any, is_fortran: bool = False) -> AnyArray:
    """Return bytes as an array, if they are as many as its shape needs."""
    fits = type(shape) is tuple and len(shape) <= 2 and not dtype.hasobject and dtype.itemsize
    require(fits and all(type(n) is int and 0 <= n < 2**31 for n in shape), "an array is garbled")
    require(min(shape[1:], default=1) or not shape[0], "an array has no columns")
    size = math.prod(shape) * dtype.itemsize
    require(len(data) == size and size < 2**63, f"an array has {len(data):,} bytes, not {size:,}")
    try:
        return data.view(dtype).reshape(shape, order="F" if is_fortran else "C")
    except ValueError:
        raise DamagedError("an array is garbled") from None


def key_text(key: Any) -> str:
    return key.decode(errors="surrogateescape") if isinstance(key, bytes) else str(key)


def _scalar(data: Bytes, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "U":
        return _from_utf32(data, dtype)
    return data.tobytes() if dtype.kind == "S" else shaped(data, dtype, ()).item()


def _from_utf32(data: Bytes, dtype: np.dtype[Any]) -> str:
    """NumPy itself would trust any number to be a character."""
    return str(data.data, "utf-32-be" if dtype.byteorder == ">" else "utf-32-le", "replace")


def _integer(data: bytes, what: int) -> int:
    if what == kind.LONG:
        require(len(data) <= _LONGEST_INTEGER, "it has an integer of more than 72 bits")
        return int.from_bytes(data, "little", signed=True)
    require(re.fullmatch(rb"-?\d{1,20}L?\n", data), "an integer is garbled")
    return int(data.rstrip(b"L\n"))
