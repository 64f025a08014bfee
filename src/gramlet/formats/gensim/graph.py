"""Finding one's way among a pickle's nodes. A vocabulary is read all at once, in NumPy."""

import re
from itertools import pairwise
from typing import Any

import numpy as np

from gramlet.engine.arrays import Bytes, Ids, Ints, offsets_of
from gramlet.engine.kernels import kernel
from gramlet.engine.texts import Texts
from gramlet.formats.files import require
from gramlet.formats.gensim import instructions as kind
from gramlet.formats.gensim.instructions import parse

_GAP = "\x1f"


class Graph:
    """A parsed pickle. Its methods take nodes, and raise `DamagedError` if those are unfit."""

    def __init__(self, data: Bytes) -> None:
        self.data = data
        self.nodes, self.root = parse(data)
        self._allowance = (1 << 20) + 32 * len(data)
        self._names: dict[int, str] = {}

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
        kinds, starts, stops, _, children = self.nodes
        node = int(children[starts[node]] if kinds[node] >= kind.CALL else node)
        if kinds[node] == kind.NAME and node not in self._names:
            parts = self.children(node)
            require((kinds[parts] == kind.TEXT).all(), "a name is not text")
            self.spend((stops[parts] - starts[parts]).sum())
            name = ".".join(decoded(self.data[starts[part] : stops[part]]) for part in parts)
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
        if len(strings := decoded(data).split(_GAP)) == len(offsets):
            strings.pop()
            return strings
        return [decoded(data[a : b - 1]) for a, b in pairwise(offsets.tolist())]


def decoded(data: Bytes) -> str:
    try:
        return str(data.data, "utf-8", "surrogatepass")
    except UnicodeDecodeError:  # Python 2's strings are any bytes.
        return str(data.data, "utf-8", "surrogateescape")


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
