"""The format that an output file's extension asks for."""

import os
from collections.abc import Sequence
from pathlib import Path

from gramlet.errors import InputError

_FOREIGN = (".bin", ".ftz", ".vec", ".w2v", ".glove", ".arpa", ".klm", ".binary")
_NOT_MODELS = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".parquet", ".gz", ".bz2", ".xz", ".zst")


def is_foreign(path: str | os.PathLike[str] | None) -> bool:
    """Return whether `path` names another program's format, which holds no tokenizer."""
    return Path(path or "").suffix.lower() in _FOREIGN


def output_format(path: str | os.PathLike[str], model: str, allowed: Sequence[str]) -> str:
    """Return one of the `allowed` extensions, or `.gramlet` for any that means nothing else."""
    suffix = Path(path).suffix.lower()
    if suffix in allowed:
        return suffix
    if suffix in _FOREIGN + _NOT_MODELS:
        raise InputError(
            f"{path}: {model} cannot be saved as {suffix}; use {', '.join(['.gramlet', *allowed])}"
        )
    return ".gramlet"
