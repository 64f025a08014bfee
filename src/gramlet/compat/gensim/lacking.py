"""Finding gensim's names when they are first used, and the error for those that we lack."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

PACKAGE = __name__.rpartition(".")[0]


class LackingError(ModuleNotFoundError):
    """A part of gensim was asked for that the stand-in does not have."""

    @classmethod
    def of(cls, name: str) -> "LackingError":
        return cls(
            f"gramlet's stand-in for gensim has no {name.removeprefix('gramlet.compat.')}: it has "
            "word and document vectors and phrases, but no topic models, corpora, indexes, "
            "stemmer, stop words or downloader; use gensim itself for those"
        )


def check_module(name: str) -> None:
    """Raise unless the stand-in has a module that gensim has under this name."""
    package = import_module(f"gramlet.compat.{name}".rpartition(".")[0])
    if not hasattr(package, "__path__") or not find_spec(f"gramlet.compat.{name}"):
        raise LackingError.of(name)


def on_demand(module: str, lacking: str, **homes: str) -> Callable[[str], Any]:
    """Return a module's `__getattr__`, which imports a submodule, or a name from its `homes`.

    `lacking` lists names that only gensim has. Any other gives the usual error, since tools that
    look through all modules expect that.
    """

    def find(name: str) -> Any:
        if name in homes:
            return getattr(import_module(f"{module}.{homes[name]}"), name)
        if name in lacking.split():
            raise LackingError.of(f"{module}.{name}")
        may_be_module = not name.startswith("_") and hasattr(import_module(module), "__path__")
        if may_be_module and name.isidentifier() and find_spec(f"{module}.{name}"):
            return import_module(f"{module}.{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find
