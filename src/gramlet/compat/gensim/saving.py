"""`save` and `load` for all of the stand-in's classes, in gramlet's own format.

The file is a model that `gramlet.load` opens, with one more array: the object's attributes as JSON.
It holds only data, so opening it runs nothing.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gramlet.compat.gensim.lacking import PACKAGE
from gramlet.errors import InputError
from gramlet.formats.detect import ModelFile, read_model_file
from gramlet.formats.fasttext import FastTextFile
from gramlet.formats.files import DamagedError, checking, require
from gramlet.formats.gensim import GensimFile
from gramlet.formats.native import NativeFile, write_native
from gramlet.paths import FilePath

CLASSES = {
    "KeyedVectors": "keyedvectors",
    "FastTextKeyedVectors": "fasttext_vectors",
    "Word2Vec": "word2vec",
    "FastText": "fasttext",
    "Doc2Vec": "doc2vec",
    "Phrases": "phrases",
    "FrozenPhrases": "phrases",
}
"""The only classes that a file can hold, and the module of each under `models`."""

_STATE = "gensim.state"
_COLLECTIONS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_PLAIN = {type(None), bool, int, float, str}


def class_named(name: str) -> "type[SaveLoad]":
    found: type[SaveLoad] = getattr(import_module(f"{PACKAGE}.models.{CLASSES[name]}"), name)
    return found


@contextmanager
def path_for(target: Any) -> Iterator[FilePath]:
    """Yield a path as it is. For an open file, yield one whose content is then copied to it."""
    if not hasattr(target, "write"):
        yield target
        return
    import shutil
    import tempfile
    from pathlib import Path

    with tempfile.TemporaryDirectory() as folder:
        yield (path := Path(folder, "model"))
        with path.open("rb") as written:
            shutil.copyfileobj(written, target)


class SaveLoad:
    """An object that is saved as its attributes: numbers, strings, arrays and collections."""

    _unsaved: ClassVar[tuple[str, ...]] = ()
    """Attributes that neither `save` nor `pickle` keeps. Give each a default on the class."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._unsaved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        """Return an object with these attributes, without running its constructor."""
        made = cls.__new__(cls)
        made.__setstate__(state)
        return made

    def _to_native(self) -> NativeFile | None:
        """Return the model that `gramlet.load` is to find in the saved file, if there is one."""
        vectors: SaveLoad | None = getattr(self, "wv", None)
        return None if vectors is None else vectors._to_native()

    @classmethod
    def _from_file(cls, file: ModelFile, path: FilePath) -> "SaveLoad":
        """Return the object for a model file that neither gensim nor `save` wrote."""
        way = "load_facebook_model" if isinstance(file, FastTextFile) else "gramlet.load"
        raise InputError(f"{path} holds {file.kind}, and no saved {cls.__name__}; try {way}")

    def add_lifecycle_event(self, event_name: str, log_level: int = 20, **event: Any) -> None:
        """Add a note to `lifecycle_events`, unless that has been set to None."""
        if (events := vars(self).setdefault("lifecycle_events", [])) is not None:
            events.append({**event, "event": event_name})

    def save(
        self,
        fname_or_handle: Any,
        separately: object = None,
        sep_limit: object = None,
        ignore: Iterable[str] = frozenset(),
        pickle_protocol: object = None,
    ) -> None:
        """Write one file, whatever its name. Attributes in `ignore` come back as None."""
        model = self._to_native() or NativeFile(f"a gensim {type(self).__name__}", {}, {})
        writer = _Writer(dict(model.arrays), set(ignore))
        state = np.frombuffer(json.dumps(writer.plain(self)).encode(), np.uint8)
        file = NativeFile(model.kind, model.description, writer.arrays | {_STATE: state})
        with path_for(fname_or_handle) as path:
            write_native(file, path)

    @classmethod
    def load(cls, fname: FilePath, mmap: str | None = None) -> Any:
        """Return what `save` wrote, or what gensim's did. With `mmap="r"`, arrays are read-only."""
        if (file := read_model_file(fname, mmap=mmap == "r" or None)) is None:
            raise InputError(f"{fname} is not a model in any format that gramlet reads")
        if isinstance(file, GensimFile):
            pickled = import_module(f"{PACKAGE}.pickled")
            return cls._adopted(pickled.from_file(file, mmap == "r"), fname)
        with checking(fname):
            if not (isinstance(file, NativeFile) and _STATE in file.arrays):
                return cls._from_file(file, fname)
            try:
                state = json.loads(file.arrays[_STATE].tobytes())
                found = _restored(state, file.arrays, copy=mmap != "r")
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                raise DamagedError(f"its attributes are unreadable: {error}") from error
            require(isinstance(found, SaveLoad), "it holds no object")
        return cls._adopted(found, fname)

    @classmethod
    def _adopted(cls, found: "SaveLoad", path: FilePath) -> "SaveLoad":
        if hasattr(cls, "train") and not hasattr(found, "train"):
            name = type(found).__name__
            raise InputError(f"{path} holds a {name}, and no {cls.__name__}; use {name}.load")
        if _stand_in_name(cls) == type(found).__name__:
            found.__class__ = cls  # A user's subclass, perhaps.
        return found


def _stand_in_name(cls: type) -> str | None:
    ours = (each.__name__ for each in cls.__mro__ if each.__module__.startswith(PACKAGE))
    return next((name for name in ours if name in CLASSES), None)


class _Writer:
    """Turns attributes into JSON, in which `{kind: content}` stands for what JSON lacks."""

    def __init__(self, arrays: dict[str, NDArray[Any]], ignored: set[str]) -> None:
        self.arrays, self._ignored = arrays, ignored

    def plain(self, value: Any, name: str = "") -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            return self._array(value, name)
        if isinstance(value, SaveLoad) and (kind := _stand_in_name(type(value))):
            state = value.__getstate__()
            state |= dict.fromkeys(self._ignored & state.keys())
            return {"object": [kind, {key: self.plain(each, key) for key, each in state.items()}]}
        if isinstance(value, dict):
            return {"dict": [self.plain(list(side), name) for side in (value, value.values())]}
        for kind, collection in _COLLECTIONS.items():
            if isinstance(value, collection):
                items = list(value)
                if set(map(type, items)) <= _PLAIN:
                    return items if kind == "list" else {kind: items}
                return {kind: [self.plain(item, name) for item in items]}
        if isinstance(value, bytes):
            return {"bytes": value.hex()}
        if isinstance(value, np.random.RandomState):
            return {"random": self.plain(value.get_state())}
        raise TypeError(
            f"{name} holds a {type(value).__name__}, and a saved model holds only data; "
            f"leave it out with ignore=[{name!r}]"
        )

    def _array(self, array: NDArray[Any], name: str) -> Any:
        if array.dtype.kind not in "biuf":
            return {"objects": self.plain(array.tolist(), name)}
        if array.ndim == 2 and len(array):  # It may be the first or last rows of the model's own.
            for key, stored in self.arrays.items():
                if stored.shape[1:] == array.shape[1:] and stored.dtype == array.dtype:
                    for start in {0, max(len(stored) - len(array), 0)}:
                        if np.array_equal(stored[start : start + len(array)], array):
                            return {"rows": [key, start, start + len(array)]}
        key, flat = f"gensim.{len(self.arrays)}", np.ascontiguousarray(array).ravel()
        self.arrays[key] = flat if flat.dtype == np.float32 else flat.view(np.uint8)
        return {"array": [key, array.dtype.str, array.shape]}


def _restored(value: Any, arrays: dict[str, NDArray[Any]], copy: bool) -> Any:
    """Return the value that `_Writer.plain` was given."""
    if not isinstance(value, dict):
        return value

    def inner(each: Any) -> Any:
        return _restored(each, arrays, copy)

    match next(iter(value.items()), None):
        case "object", [str(kind), dict(state)]:
            require(not any(name.startswith("__") for name in state), "an attribute is special")
            return class_named(kind)._from_state({key: inner(each) for key, each in state.items()})
        case "dict", [keys, values]:
            return dict(zip(inner(keys), inner(values), strict=True))
        case "rows", [key, start, stop]:
            return np.array(arrays[key][start:stop], copy=copy)
        case "array", [key, dtype, shape]:
            return np.array(arrays[key].view(dtype).reshape(shape), copy=copy)
        case "objects", items:
            return np.array(inner(items), object)
        case "bytes", digits:
            return bytes.fromhex(digits)
        case "random", state:
            (generator := np.random.RandomState()).set_state(inner(state))
            return generator
        case kind, items:
            return _COLLECTIONS[kind](map(inner, items))
    raise DamagedError("an attribute is empty")
