"""The `pretrained` setting. `gramlet --help` imports this, so it does without NumPy."""

import os
from typing import Annotated, Any, TypeAlias

from gramlet.errors import InputError
from gramlet.paths import FilePath, path_name
from gramlet.protocols import Embeds
from gramlet.settings import Parser


def _checked(given: Any) -> Any:
    if not ((isinstance(given, str | os.PathLike) and given) or hasattr(given, "parameters")):
        raise InputError(f"pretrained must be a file, a folder or a loaded model, got {given!r}")
    return given


PretrainedSource: TypeAlias = Annotated[FilePath | Embeds, Parser(_checked)]


def pretrained_name(source: object) -> str:
    """Return what messages call a pretrained model."""
    return path_name(source) if isinstance(source, str | os.PathLike) else "the pretrained model"
