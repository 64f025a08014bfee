"""Finding gensim's names when they are first used, and the error for those that we lack."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

PACKAGE = __name__.rpartition(".")[0]


class LackingError(ImportError):
    """A part of gensim was asked for that the stand-in does not have."""

    @classmethod
    def of(cls, name: str) -> "LackingError":
        return cls(
            f"gramlet's stand-in for gensim has no {name.removeprefix('gramlet.compat.')}: it has "
            "word and document vectors and phrases, but no topic models, corpora, indexes or "
            "downloader; use gensim itself for those"
        )


def on_demand(package: str, **homes: str) -> Callable[[str], Any]:
    """Return a package's `__getattr__`, which imports a module, or a name from its `homes`."""

    def find(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        wanted = f"{package}.{homes.get(name, name)}"
        try:
            module = import_module(wanted)
        except ModuleNotFoundError as error:
            if error.name != wanted:
                raise
            raise LackingError.of(wanted) from None
        return getattr(module, name) if name in homes else module

    return find
