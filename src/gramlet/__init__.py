"""Fast, small text models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gramlet.errors import InputError
    from gramlet.loading import load
    from gramlet.models.classifier.model import Classifier

__all__ = ["Classifier", "InputError", "load"]
__version__ = "0.1.0"

# Each name is imported when first used, so that `gramlet --help` need not wait for Numba.
_HOMES = {"Classifier": "models.classifier.model", "InputError": "errors", "load": "loading"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gramlet' has no attribute {name!r}")
    return getattr(import_module(f"gramlet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
