"""Compiled kernels on disk.

Numba's own cache misses edits to the kernels that a kernel calls, fails without a writable
folder, and numbers its files through an index that two processes can race on. Here a file's name
is a hash of everything that shaped it, so a file is either right or absent.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.compiler import CompileResult

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from gramlet\.([\w.]+) import", re.MULTILINE)


def cache_folder() -> Path:
    """Return `$GRAMLET_CACHE`, or else `gramlet` in the user's cache folder."""
    if folder := os.environ.get("GRAMLET_CACHE"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "gramlet").expanduser()


class KernelCache:
    """The cache of one kernel, with the two methods that Numba's dispatcher calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's cache would first import all of the compiler's tables, a third of start-up.
        # Kernels that never allocate run without them.
        try:
            stored = pickle.loads(self._path(signature, context).read_bytes())
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            _announce_compiling()
            return None
        return CompileResult._rebuild(context, *stored)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # No writable folder, or no home.
            path = self._path(signature, compiled.target_context)
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, path.name)
                draft.write_bytes(pickle.dumps(compiled._reduce()))
                draft.replace(path)

    def _path(self, signature: Any, context: Any) -> Path:
        source = _source_hash(Path(self._function.__code__.co_filename))
        processor = context.codegen().magic_tuple()
        options = numba.config.BOUNDSCHECK, numba.config.OPT
        key = repr((source, signature, processor, options, numba.__version__, sys.version))
        digest = hashlib.sha256(key.encode()).hexdigest()[:32]
        return cache_folder() / f"{self._function.__name__}-{digest}"


@functools.cache
def _source_hash(path: Path) -> str:
    """Return a hash of a module and of all the modules of ours that it imports from."""
    source = path.read_bytes()
    imported = [
        _PACKAGE / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source)
    ]
    hashes = [_source_hash(module) for module in imported if module.is_file()]
    return hashlib.sha256(source + "".join(hashes).encode()).hexdigest()


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("gramlet").warning("compiling kernels for this machine; this happens once")
