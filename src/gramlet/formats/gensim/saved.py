"""An object that gensim saved, with its attributes under the names that version 4 gives them."""

import math
import os
from functools import cached_property
from typing import Any

import numpy as np

from gramlet.engine.arrays import AnyArray, Bytes
from gramlet.formats.files import require
from gramlet.formats.gensim.names import check_names, class_of, root_class, too_old
from gramlet.formats.gensim.side_files import side_array
from gramlet.formats.gensim.values import Values
from gramlet.formats.mapping import Policy
from gramlet.paths import FilePath, path_name

_MERGED = "vocabulary", "trainables"
"""Version 3 keeps some of a model's attributes in these two objects."""
_NOT_SETTINGS = {
    *("index_to_key", "key_to_index", "expandos", "index2word", "index2entity", "vocab"),
    *("doctags", "offset2doctag", "max_rawint", "count", "phrasegrams", "buckets_word"),
    *("callbacks", "vectors", "mapfile_path", "model_trimmed_post_training"),
    *("wv", "dv", "syn1", "syn1neg", "tree", "norms", "vectors_norm", "vectors_docs_norm"),
    *("vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf"),
}


class SavedObject:
    """The attributes of a model, or of a part of one, which are read when they are asked for."""

    def __init__(self, graph: Values, node: int, path: FilePath, prefix: str, mmap: bool) -> None:
        self.graph, self.path, self.mmap = graph, path, mmap
        self.name = class_of(graph, node) or ""
        self.fields: dict[str, int] = {}
        self._beside: dict[str, str] = {}  # For each array in a side file, its part of that name.
        self._prefix = prefix
        self._add(node, prefix)
        for part in _MERGED:
            if part in self.fields:
                self._add(self.fields[part], f"{prefix}{part}.")

    def _add(self, node: int, prefix: str) -> None:
        fields = self.graph.fields(node)
        self.fields = fields | self.fields
        if "__numpys" in fields:
            for name in self.graph.strings(self.graph.children(fields["__numpys"])):
                require(name.isidentifier(), f"it names the side file {name[:100]!r}")
                self._beside[name] = prefix + name

    def __contains__(self, name: str) -> bool:
        """Return whether there is such an attribute, other than None."""
        return name in self._beside or bool(self.graph.nodes.kinds[self.fields.get(name, 0)])

    def first_of(self, *names: str) -> str:
        """Return whichever of an attribute's names this version uses."""
        return next((name for name in names if name in self), names[0])

    def node(self, name: str) -> int:
        require(name in self.fields, f"it has no {name}")
        return self.fields[name]

    def part(self, name: str) -> "SavedObject":
        """Return the keyed vectors in an attribute."""
        part = SavedObject(
            self.graph, self.node(name), self.path, f"{self._prefix}{name}.", self.mmap
        )
        require(part.name.endswith("KeyedVectors"), f"its {name} are not vectors")
        return part

    def array(self, name: str, *, to_copy: bool = False) -> AnyArray:
        """Return an array of numbers, which is the caller's own unless `mmap` was asked for.

        One that is only wanted `to_copy` may always be a view of its file.
        """
        if name in self._beside:
            return side_array(self.path, self._beside[name], self.mmap or to_copy)
        array = self.graph.array(self.node(name))
        require(array.dtype.kind in "iuf", f"its {name} are not numbers")
        return array if to_copy else np.array(array, order="C")

    def matrix(self, name: str, columns: int | None = None, *, to_copy: bool = False) -> AnyArray:
        array = self.array(name, to_copy=to_copy)
        fits = array.ndim == 2 and columns in (None, array.shape[1])
        require(fits, f"its {name} have the shape {array.shape}")
        return array

    def value(self, name: str) -> Any:
        return self.graph.value(self.fields.get(name, 0))

    def number(self, name: str, default: float | None = None) -> Any:
        value = default if (value := self.value(name)) is None else value
        is_number = isinstance(value, int | float) and math.isfinite(value)
        require(is_number, f"its {name} is not a number")
        return value

    def whole(self, name: str, default: int | None = None) -> int:
        return int(self.number(name, default))

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The attributes that are plain values, among them any that a user added."""
        names = [name for name in self.fields if name.isidentifier() and name[0] != "_"]
        values = {name: self.value(name) for name in names if name not in _NOT_SETTINGS}
        return {
            name: value for name, value in values.items() if value is not None or name not in self
        }


def saved_object(data: Bytes, path: FilePath, mmap: bool | None) -> SavedObject:
    """Return the model in a pickle, if it is one of gensim's that can be read."""
    graph = Values(data)
    name = root_class(graph, path_name(path))
    if mmap is None:
        mmap = Policy.maps_in_place or os.environ.get("GRAMLET_MMAP", "0") not in ("", "0")
    saved = SavedObject(graph, graph.root, path, "", mmap)
    is_model = name in ("Word2Vec", "FastText", "Doc2Vec")
    if is_model and "epochs" not in saved and ("iter" in saved or "syn0" in saved):
        raise too_old(path_name(path), "before 3.3")
    check_names(graph, path_name(path))
    return saved
