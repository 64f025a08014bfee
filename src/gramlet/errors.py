"""The errors that a user can put right. The command line prints each as one line."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Data, a model file or a setting that cannot be used. The message says where and why."""


class MissingExtraError(ImportError):
    """A feature was asked for whose optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Return an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        message = f"this needs {module}; install it with: pip install 'gramlet[{extra}]'"
        raise MissingExtraError(message) from error
