"""gramlet's own file: safetensors, with a JSON description under one metadata key.

Kernels check no bounds, so a model takes what it needs from a file through `NativeFile`'s methods,
which check it. The `..._arrays` functions lay out what the methods of the same names read.
"""

import errno
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gramlet.engine.arrays import Bytes
from gramlet.engine.texts import Texts
from gramlet.errors import InputError
from gramlet.formats.files import DamagedError, array_at, replacing, require
from gramlet.formats.matrices import CENTROIDS, Matrix, Quantized
from gramlet.paths import FilePath
from gramlet.text.settings import TokenizerName
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

VERSION = 1

Value = TypeVar("Value")

_KEY = "gramlet"
_DTYPES = {"BF16": "<u2", "BOOL": "?"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "UIF" for size in (1, 2, 4, 8)
}


class Record(TypedDict, total=False):
    """How a model came about. It is for showing: what steers a model is a field of its own."""

    settings: dict[str, Any]
    history: list[dict[str, float]]


@dataclass(frozen=True)
class NativeFile:
    kind: str
    description: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def value(self, name: str, kind: type[Value]) -> Value:
        """Return an entry of the description after checking its type."""
        if not isinstance(value := self.description.get(name), kind):
            raise DamagedError(f"its {name} is {value!r}")
        return value

    def tokenizer(self) -> Tokenizer:
        match self.description.get("tokenizer"):
            case {
                "name": str(name),
                "drop_punctuation": bool(drop),
                "user_words": list(words),
                "version": int(version),
            }:
                return Tokenizer(cast(TokenizerName, name), drop, tuple(map(str, words)), version)
        raise DamagedError("its tokenizer is unreadable")

    def array(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """Return an array after checking its type and shape. `None` stands for any length."""
        require(name in self.arrays, f"it has no array {name}")
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, actual) for wanted, actual in zip(shape, array.shape, strict=True)
        )
        require(array.dtype == dtype and fits, f"{name} is {array.dtype} of shape {array.shape}")
        return array

    def optional(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any] | None:
        return self.array(name, dtype, *shape) if name in self.arrays else None

    def matrix(self, name: str, rows: int, dim: int | None) -> Matrix:
        quantized = name not in self.arrays
        values_name, length = (f"{name}.centroids", CENTROIDS) if quantized else (name, rows)
        values = self.array(values_name, np.float32, length, dim)
        require(values.shape[1], f"{name} has no columns")
        if not quantized:
            return values
        (width,) = self.array(f"{name}.width", np.int32, 1).tolist()
        require(width > 0, f"{name} has pieces of width {width}")
        codes = self.array(f"{name}.codes", np.uint8, rows, -(-values.shape[1] // width))
        if f"{name}.norms" not in self.arrays:
            return Quantized(codes, values, width)
        norm_codes = self.array(f"{name}.norm_codes", np.uint8, rows)
        norms = self.array(f"{name}.norms", np.float32, CENTROIDS)
        return Quantized(codes, values, width, norm_codes, norms)

    def record(self, **kinds: type) -> Any:
        """Return the `Record`, after checking the types of its entries and of these others."""
        record = self.value("record", dict)
        for key, kind in ({"settings": dict, "history": list} | kinds).items():
            require(isinstance(record.get(key, kind()), kind), f"its {key} is {record.get(key)!r}")
        return record

    def texts(self, name: str, count: int) -> Texts:
        data = self.array(f"{name}.bytes", np.uint8, None)
        offsets = self.array(f"{name}.offsets", np.int64, count + 1)
        ascending = (offsets[1:] >= offsets[:-1]).all()
        require(ascending and offsets[0] == 0 and offsets[-1] == len(data), f"{name} overlap")
        return Texts(data, offsets)

    def vocabulary(self, name: str) -> Vocabulary:
        counts = self.array(f"{name}.counts", np.int64, None)
        require((counts >= 0).all(), f"{name} have negative counts")
        return Vocabulary(self.texts(name, len(counts)), counts)


def texts_arrays(name: str, texts: Texts) -> dict[str, NDArray[Any]]:
    data, offsets = texts
    return {
        f"{name}.bytes": data[offsets[0] : offsets[-1]],
        f"{name}.offsets": offsets - offsets[0],
    }


def vocabulary_arrays(name: str, vocabulary: Vocabulary) -> dict[str, NDArray[Any]]:
    return {**texts_arrays(name, vocabulary.texts), f"{name}.counts": vocabulary.counts}


def matrix_arrays(name: str, matrix: Matrix) -> dict[str, NDArray[Any]]:
    if not isinstance(matrix, Quantized):
        return {name: matrix}
    parts = {**vars(matrix), "width": np.array([matrix.width], np.int32)}
    return {f"{name}.{part}": array for part, array in parts.items() if array is not None}


def recognizes(data: Bytes) -> bool:
    """A safetensors file starts with the length of its header in 8 bytes, and then JSON."""
    return data[8:10].tobytes() == b'{"'


def read(data: Bytes, path: FilePath) -> NativeFile:
    import json  # Every model imports this module, even one from a file that holds no JSON.

    metadata, arrays = read_tensors(data)
    if _KEY not in metadata:
        advice = "if it belongs to a static embedding, name its folder"
        raise InputError(f"{path} is a safetensors file, but not a gramlet model; {advice}")
    with _reading_header():
        description = json.loads(metadata[_KEY])
        if (version := description.pop("version")) != VERSION:
            raise InputError(f"{path} has format version {version}; upgrade gramlet to open it")
        return NativeFile(str(description.pop("kind")), description, arrays)


def read_tensors(data: Bytes) -> tuple[dict[str, str], dict[str, NDArray[Any]]]:
    """Return any safetensors file's metadata and views of its arrays, which its library copies."""
    import json

    (size,) = struct.unpack("<Q", array_at(data, 0, np.uint8, 8).data)
    text, arrays = array_at(data, 8, np.uint8, size).tobytes(), {}
    with _reading_header():
        header = json.loads(text)
        metadata = dict(header.pop("__metadata__", None) or {})
        for name, entry in header.items():
            start, kind, shape = 8 + size + entry["data_offsets"][0], entry["dtype"], entry["shape"]
            array = array_at(data, start, _DTYPES[kind], math.prod(shape)).reshape(shape)
            # NumPy has no bfloat16, which is the upper half of a float32.
            is_half = kind == "BF16"
            arrays[name] = (array.astype(np.uint32) << 16).view(np.float32) if is_half else array
    return metadata, arrays


@contextmanager
def _reading_header() -> Iterator[None]:
    try:
        yield
    except (InputError, DamagedError):
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedError(f"its header is unreadable: {error!r}") from error


def write_native(file: NativeFile, path: FilePath) -> None:
    import json

    description = json.dumps({"version": VERSION, "kind": file.kind, **file.description})
    with replacing(path) as draft:
        write_tensors(file.arrays, draft, {_KEY: description})


def write_tensors(
    arrays: dict[str, NDArray[Any]], path: FilePath, metadata: dict[str, str] | None = None
) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    # safetensors silently writes wrong values for an array that is not contiguous.
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    try:
        save_file(arrays, path, metadata)
    except SafetensorError as error:
        raise OSError(errno.EIO, str(error)) from error
