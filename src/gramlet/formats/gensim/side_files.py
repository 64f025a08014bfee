"""The large arrays that gensim stores beside a model, in NumPy's `.npy` and `.npz` formats."""

import os
import re
from pathlib import Path
from typing import IO

import numpy as np

from gramlet.engine.arrays import AnyArray, Bytes
from gramlet.errors import InputError
from gramlet.formats.detect import on_disk
from gramlet.formats.files import DamagedError, checking, map_file, require
from gramlet.formats.gensim.values import plain_dtype, shaped
from gramlet.paths import FilePath, is_url, path_name

_HEADER = re.compile(
    rb"\x93NUMPY(?:\x01\x00(..)|[\x02\x03]\x00(....))\{'descr': '([ -&(-~]*)', "
    rb"'fortran_order': (True|False), 'shape': \(((?:\d{1,10}L?,? ?){0,2})\), ?\}",
    re.DOTALL,
)
_COMPRESSED = ".gz", ".bz2"
_MOST_DEFLATED = 1032
"""Deflate can shrink nothing by more than this factor."""


def side_array(model: FilePath, attribute: str, in_place: bool) -> AnyArray:
    """Return the array of an attribute, such as "wv.vectors", which is never the file's choice.

    With `in_place`, the array may be a read-only view of the file itself.
    """
    if (name := os.fspath(model)) == "-":
        raise InputError("standard input: this model is in several files; give it by its name")
    name, mark, query = name.partition("?") if is_url(name) else (name, "", "")
    suffixes = (".npz", ".npy") if name.endswith(_COMPRESSED) else (".npy",)
    names = [f"{name}.{attribute}{suffix}" for suffix in suffixes]
    # The model may have been compressed or unpacked since it was saved.
    if name.endswith(_COMPRESSED):
        names.append(f"{name.rpartition('.')[0]}.{attribute}.npy")
    elif not is_url(name):
        names += [f"{name}{suffix}.{attribute}.npz" for suffix in _COMPRESSED]
    for each in names:
        if local := _found(each + mark + query):
            with checking(each), local.open("rb") as file:
                if each.endswith(".npz"):
                    return _npy(_unzipped(file))
                return _npy(map_file(file, in_place=True) if in_place else np.fromfile(file, "u1"))
    raise InputError(
        f"{path_name(model)}: gensim stored part of this model in {path_name(names[0])}, which is "
        "missing; keep all the files whose names start like the model's together"
    )


def _found(name: str) -> Path | None:
    if not is_url(name):
        return Path(name) if Path(name).is_file() else None
    try:
        return Path(local) if not is_url(local := on_disk(name)) else None
    except FileNotFoundError:
        return None


def _npy(data: Bytes) -> AnyArray:
    if not (header := _HEADER.match(data[:256].tobytes())):
        raise DamagedError("it does not start as an array of NumPy's does")
    dtype = plain_dtype(header[3].decode())
    require(dtype.kind in "iuf", "it holds Python objects or text, not numbers")
    start = header.start(3) - len("{'descr': '") + int.from_bytes(header[1] or header[2], "little")
    shape = tuple(map(int, re.findall(rb"\d+", header[5])))
    return shaped(data[start:], dtype, shape, header[4] == b"True")


def _unzipped(file: IO[bytes]) -> Bytes:
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(file) as archive:
            member = archive.getinfo("val.npy")
            is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            most = _MOST_DEFLATED * os.fstat(file.fileno()).st_size
            require(is_usual and member.file_size <= most, "it is not packed as NumPy packs arrays")
            data, size = np.empty(member.file_size, np.uint8), 0
            with archive.open(member) as stream:
                while block := stream.read(1 << 20):
                    data[size : size + len(block)] = np.frombuffer(block, np.uint8)
                    size += len(block)
            return data[:size]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise DamagedError(str(error) or "it ends too soon") from None
