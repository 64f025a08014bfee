"""Opening a model file of any format, which is known by its content."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Protocol

from gramlet.formats.files import checking, map_file
from gramlet.paths import FilePath, is_url, path_name
from gramlet.sources.streams import open_bytes

# Each of these modules has `recognizes(data)` and `read(data, path)`. They are imported and asked
# in turn, so the formats that load fastest, where an import would be noticed, come first.
_FORMATS = "fasttext", "native", "kenlm", "gensim", "arpa", "word2vec"
# A model from one of these keeps no view of its file, which therefore needs no copy.
_PARSED = "arpa", "word2vec"


class ModelFile(Protocol):
    """The contents of a file, as the module of its format gives them."""

    @property
    def kind(self) -> str:
        """The kind of model, such as "classifier"."""


def on_disk(path: FilePath) -> FilePath:
    """Return a local file as it is named, and for a URL this machine's copy."""
    if not is_url(path):
        return path
    from gramlet.formats.cache import local_copy

    return local_copy(path)


def read_model_file(
    path: FilePath, *, mmap: bool | None = None, copy: FilePath | None = None
) -> ModelFile | None:
    """Return the contents of a model file, or None if it is not one.

    `gramlet.load` has `mmap`. A caller that has already asked `on_disk` gives its answer as `copy`.
    """
    copy, path = copy or on_disk(path), path_name(path) if is_url(path) else path
    with _seekable(copy) as stream:
        data = map_file(stream, in_place=True)
        for name in _FORMATS:
            if (module := import_module(f"gramlet.formats.{name}")).recognizes(data):
                if name not in _PARSED and not isinstance(data.base, bytes):  # It is mapped.
                    data = map_file(stream, in_place=mmap)
                with checking(path):
                    file: ModelFile = module.read(data, path)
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
