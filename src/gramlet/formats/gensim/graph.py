"""Plain values and arrays out of a pickle's nodes. A vocabulary is read all at once, in NumPy."""

import math
import re
from itertools import pairwise
from typing import Any

import numpy as np

from gramlet.engine.arrays import AnyArray, Bytes, Ids, Ints, offsets_of
from gramlet.engine.kernels import kernel
from gramlet.engine.texts import Texts
from gramlet.formats.files import DamagedError, require
from gramlet.formats.gensim import instructions as kind
from gramlet.formats.gensim.instructions import parse

_DEEPEST = 4
_NODE_COST = 16
_LONGEST_INTEGER = 9
"""In bytes. Longer integers can be chosen so that they all have one hash."""
_GAP = "\x1f"
_BYTES = "_codecs.encode", "builtins.bytes"


class Graph:
    """A parsed pickle. Its methods take nodes, and raise `DamagedError` if those are unfit."""

    def __init__(self, data: Bytes) -> None:
        self.data = data
        self.nodes, self.root = parse(data)
        self._allowance = (1 << 20) + 32 * len(data)
        self._names: dict[int, str] = {}
        self._dtypes: dict[int, np.dtype[Any]] = {}

    def spend(self, size: int | np.integer) -> None:
        """Count work, in bytes. A few shared references can stand for more than any memory."""
        self._allowance -= int(size)
        require(self._allowance >= 0, "it refers to the same data over and over")

    def children(self, node: int) -> Ids:
        kinds, starts, stops, _, children = self.nodes
        require(kinds[node] >= kind.TUPLE, "a list or a dictionary is missing")
        self.spend(4 * (stops[node] - starts[node]))
        return children[starts[node] : stops[node]]

    def child(self, nodes: Any, place: int) -> Any:
        """Return the child in this place of one node, or of each in an array."""
        kinds, starts, stops, _, children = self.nodes
        places = starts[nodes] + place
        require(((kinds[nodes] >= kind.TUPLE) & (places < stops[nodes])).all(), "a part is missing")
        return children[places]

    def pairs(self, node: int) -> tuple[Ids, Ids]:
        """Return the keys and the values of a dictionary, which may be a `defaultdict`."""
        items = self.children(node)[2 * (self.nodes.kinds[node] == kind.CALL) :]
        require(len(items) % 2 == 0, "a key has no value")
        return items[::2], items[1::2]

    def fields(self, node: int) -> dict[str, int]:
        """Return the nodes of an object's attributes."""
        names, values = self.pairs(self.nodes.states[node])
        return dict(zip(self.strings(names), values.tolist(), strict=True))

    def column(self, objects: Ids, name: str) -> Ids:
        """Return one attribute of each of many objects, or node 0 where there is none."""
        kinds, starts, stops, states, _ = self.nodes
        require((kinds[states[objects]] == kind.DICT).all(), "a word has no attributes")
        self.spend((stops[states[objects]] - starts[states[objects]]).sum())
        found, wanted = np.zeros(len(objects), np.int32), np.frombuffer(name.encode(), np.uint8)
        _find_attribute(self.data, self.nodes, states[objects], wanted.copy(), found)
        return found

    def name(self, node: int) -> str:
        """Return the dotted name that a node is, calls or is an instance of, or else ""."""
        kinds, starts, _, _, children = self.nodes
        node = int(children[starts[node]] if kinds[node] >= kind.CALL else node)
        if kinds[node] == kind.NAME and node not in self._names:
            parts = self.children(node)
            require((kinds[parts] == kind.TEXT).all(), "a name is not text")
            name = ".".join(map(self.value, parts))
            # Python 3 and NumPy 2 renamed these.
            name = re.sub(r"^numpy\._core\.", "numpy.core.", name)
            self._names[node] = re.sub(r"^__builtin__\.", "builtins.", name)
        return self._names.get(node, "")

    def texts(self, nodes: Ids, spare: int = 0) -> Texts:
        """Return a copy of strings or bytes, each with up to one `spare` byte after it."""
        kinds, starts, stops, _, _ = self.nodes
        if len(nodes) and kinds[nodes[0]] == kind.CALL:
            return self._encoded(nodes, spare)
        found = kinds[nodes]
        require(((found == kind.TEXT) | (found == kind.BYTES)).all(), "some text is missing")
        offsets = offsets_of(stops[nodes] - starts[nodes] + spare)
        self.spend(offsets[-1])
        texts = Texts(np.empty(offsets[-1], np.uint8), offsets)
        _gather(self.data, starts[nodes], texts)
        return texts

    def _encoded(self, calls: Ids, spare: int) -> Texts:
        """Protocol 2 has no bytes, and writes a call that encodes a string as Latin-1 instead."""
        arguments = self.child(calls, 1)
        is_empty = self.nodes.starts[arguments] == self.nodes.stops[arguments]
        strings = self.child(arguments[~is_empty], 0)
        require((self.nodes.kinds[strings] == kind.TEXT).all(), "some bytes are missing")
        texts = self.texts(strings)
        lengths = np.full(len(calls), spare, np.int64)
        data, sizes = np.empty(len(texts.data) + len(calls), np.uint8), np.diff(texts.offsets)
        size = _to_latin1(texts, spare, data, sizes)
        lengths[~is_empty] = sizes
        offsets = offsets_of(lengths)
        gaps = offsets[:-1][is_empty] - np.arange(is_empty.sum())
        return Texts(np.insert(data[:size], gaps, 0) if spare else data[:size], offsets)

    def strings(self, nodes: Ids) -> list[str]:
        """Return strings, or bytes decoded. Splitting one long string is the quickest way."""
        data, offsets = self.texts(nodes, spare=1)
        data[offsets[1:] - 1] = ord(_GAP)
        if len(strings := _decoded(data).split(_GAP)) == len(offsets):
            strings.pop()
            return strings
        return [_decoded(data[a : b - 1]) for a, b in pairwise(offsets.tolist())]

    def words(self, nodes: Ids) -> list[str]:
        """Return keys as text, be they strings, bytes or numbers."""
        kinds = self.nodes.kinds[nodes]
        is_encoded = len(nodes) and (kinds == kind.CALL).all() and self.name(nodes[0]) in _BYTES
        if is_encoded or np.isin(kinds, (kind.TEXT, kind.BYTES)).all():
            return self.strings(nodes)
        return list(map(key_text, self.keys(nodes)))

    def values(self, nodes: Ids, depth: int = 0) -> list[Any]:
        """Return what `value` would for each node."""
        if len(nodes) > 8:
            kinds = self.nodes.kinds[nodes]
            if (kinds == kind.TEXT).all():
                return self.strings(nodes)
            if (numbers := self._plain_numbers(nodes)) is not None:
                self.spend(8 * len(nodes))
                return list(numbers.tolist())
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
        if (kinds == kind.CALL).all() and self.name(nodes[0]).endswith("multiarray.scalar"):
            called, arguments = self.child(nodes, 0), self.child(nodes, 1)
            if (called == called[0]).all():
                types = self.child(arguments, 0)
                if (types == types[0]).all() and self.dtype(types[0]).kind in "iuf":
                    data = self.texts(self.child(arguments, 1)).data
                    return shaped(data, self.dtype(types[0]), (len(nodes),))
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
                return _decoded(span)
            return span.tobytes() if what == kind.BYTES else _integer(span.tobytes(), what)
        name = self.name(node) if what == kind.CALL else ""
        if name in _BYTES:
            return self._bytes(node).tobytes()
        if name == "numpy.core.multiarray.scalar":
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


NODES = np.dtype([("node", np.int32)])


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
    if dtype.kind == "U":  # NumPy would trust these to be characters.
        encoding = "utf-32-be" if dtype.byteorder == ">" else "utf-32-le"
        return data.tobytes().decode(encoding, "replace").rstrip("\0")
    return data.tobytes() if dtype.kind == "S" else shaped(data, dtype, ()).item()


def _decoded(data: Bytes) -> str:
    try:
        return str(data.data, "utf-8", "surrogatepass")
    except UnicodeDecodeError:  # Python 2's strings are any bytes.
        return str(data.data, "utf-8", "surrogateescape")


def _integer(data: bytes, what: int) -> int:
    if what == kind.LONG:
        require(len(data) <= _LONGEST_INTEGER, "it has an integer of more than 72 bits")
        return int.from_bytes(data, "little", signed=True)
    require(re.fullmatch(rb"-?\d{1,20}L?\n", data), "an integer is garbled")
    return int(data.rstrip(b"L\n"))


@kernel
def _gather(data: Bytes, starts: Ints, texts: Texts) -> None:
    for text in range(len(starts)):
        source, target = data[starts[text] :], texts.data[texts.offsets[text] :]
        for place in range(np.uint64(texts.offsets[text + 1] - texts.offsets[text])):
            target[place] = source[place]


@kernel
def _to_latin1(texts: Texts, spare: int, out: Bytes, sizes: Ints) -> int:
    """Write each text's characters as bytes, and then `spare` more. Return how many in all."""
    data, end = texts.data, 0
    for text in range(len(sizes)):
        start, lead = end, 0
        for byte in data[texts.offsets[text] : texts.offsets[text + 1]]:
            # A character over 127 has a lead byte, whose lowest bit is the character's second.
            out[np.uint64(end)], lead = byte | (lead & 1) << 6, byte * (byte >= 0xC0)
            end += byte < 0xC0
        end += spare
        sizes[text] = end - start
    return end


@kernel
def _find_attribute(data: Bytes, nodes: kind.Nodes, states: Ids, name: Bytes, found: Ids) -> None:
    for number in range(len(states)):
        for place in range(nodes.starts[states[number]], nodes.stops[states[number]] - 1, 2):
            key = nodes.children[place]
            start = nodes.starts[key]
            if nodes.kinds[key] == kind.TEXT and nodes.stops[key] - start == len(name):
                same = 0
                for at in range(len(name)):
                    same += data[start + at] == name[at]
                if same == len(name):
                    found[number] = nodes.children[place + 1]
