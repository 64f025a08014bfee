"""Opening a model file of any format, which is known by its content."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Protocol

from gramlet.formats.files import checking, map_file
from gramlet.formats.suffixes import names_folder
from gramlet.paths import FilePath, is_url, path_name
from gramlet.sources.streams import open_bytes

# Each of these modules has `recognizes(data)` and `read(data, path)`. They are imported and asked
# in turn, so the formats that load fastest, where an import would be noticed, come first.
_FORMATS = "fasttext", "native", "kenlm", "gensim", "arpa", "word2vec"
# A model from one of these keeps no view of its file, which therefore needs no copy.
_PARSED = "gensim", "arpa", "word2vec"


class ModelFile(Protocol):
    """The contents of a file, as the module of its format gives them."""

    @property
    def kind(self) -> str:
        """The kind of model, such as "classifier"."""


def on_disk(path: FilePath) -> FilePath:
    """Return a local file as it is named, and for a URL this machine's copy.

    A remote folder stays a URL, since only some of its files are needed.
    """
    if not is_url(path):
        return path
    from gramlet.formats.cache import local_copy
    from gramlet.stores.hub import HubModel
    from gramlet.stores.url import Url, locate

    if (model := HubModel.at(path)) is None:
        url = Url(os.fspath(locate(path))).checked()
        return path if url.is_dir() else local_copy(url)
    if model.file is None:
        return path
    if (local := model.fetch(model.file)) is None:
        raise FileNotFoundError(errno.ENOENT, "there is no such file on the hub", path_name(path))
    return local


def model_bytes(path: FilePath) -> int:
    """Return the size of a model's file or folder, or 0 if its server does not tell."""
    from gramlet.stores.url import size_of

    path = on_disk(path) if os.fspath(path).startswith("hf://") else path
    if names_folder(path) or os.fspath(path).startswith("hf://"):
        return int(import_module("gramlet.formats.static_folder").size(path))
    return size_of(path)


def read_model_file(
    path: FilePath, *, mmap: bool | None = None, copy: FilePath | None = None
) -> ModelFile | None:
    """Return the contents of a model file, or None if it is not one.

    `gramlet.load` has `mmap`. A caller that has already asked `on_disk` gives its answer as `copy`.
    """
    if is_url(copy := copy or on_disk(path)) or os.path.isdir(copy):  # noqa: PTH112
        folder: ModelFile = import_module("gramlet.formats.static_folder").read(copy)
        return folder
    with _seekable(copy) as stream:
        data = map_file(stream, in_place=True)
        for name in _FORMATS:
            if (module := import_module(f"gramlet.formats.{name}")).recognizes(data):
                if name not in _PARSED and not isinstance(data.base, bytes):  # It is mapped.
                    data = map_file(stream, in_place=mmap)
                with checking(path):
                    if name == "gensim":  # It has side files to fetch and to map.
                        file: ModelFile = module.read(data, path, mmap)
                    else:
                        file = module.read(data, path_name(path) if is_url(path) else path)
                return file
    return None


@contextmanager
def _seekable(path: FilePath) -> Iterator[IO[bytes]]:
    with open_bytes(path) as stream:
        if stream.seekable():
            yield stream
            return
        import shutil
        import tempfile

        from gramlet.engine.spill import in_temporary_folder

        with in_temporary_folder(), tempfile.TemporaryFile() as copy:  # It is compressed or a pipe.
            shutil.copyfileobj(stream, copy, 1 << 20)
            copy.flush()
            yield copy
