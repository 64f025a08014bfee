"""gensim's filters for raw text, which are in `preprocessing.py`."""

from typing import Any

from gramlet.compat.gensim.parsing import preprocessing


def __getattr__(name: str) -> Any:
    if name.startswith("_") or name == "preprocessing":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(preprocessing, name)
