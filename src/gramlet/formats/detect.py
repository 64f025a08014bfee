"""Opening a model file of any format, which is known by its content."""

import shutil
import tempfile
from typing import TypeAlias

from gramlet.engine.arrays import Bytes
from gramlet.formats.arpa import ArpaFile, is_arpa, read_arpa
from gramlet.formats.fasttext import FastTextFile, is_fasttext, read_fasttext
from gramlet.formats.files import checking, map_file
from gramlet.formats.kenlm import KenlmFile, is_kenlm, read_kenlm
from gramlet.formats.native import NativeFile, is_native, read_native
from gramlet.formats.word2vec import VectorsFile, is_vectors, read_vectors
from gramlet.text.sources.streams import FilePath, open_bytes

ModelFile: TypeAlias = NativeFile | FastTextFile | VectorsFile | KenlmFile | ArpaFile


def read_model_file(path: FilePath) -> ModelFile | None:
    """Return the contents of a model file, or None if it is not one."""
    data = _mapped(path)
    with checking(path):
        if is_fasttext(data):
            return read_fasttext(data, path)
        if is_native(data):
            return read_native(data, path)
        if is_kenlm(data):
            return read_kenlm(data, path)
        if is_arpa(data):
            return read_arpa(data, path)
        return read_vectors(data, path) if is_vectors(data) else None


def _mapped(path: FilePath) -> Bytes:
    with open_bytes(path) as stream:
        if stream.seekable():
            return map_file(stream)
        with tempfile.TemporaryFile() as copy:  # It is compressed, or a pipe.
            shutil.copyfileobj(stream, copy, 1 << 20)
            copy.flush()
            return map_file(copy)
