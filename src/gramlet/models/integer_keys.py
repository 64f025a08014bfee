"""A view of a model that answers with integers. Models store every key as text."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gramlet.models.keyed import KeyedModel

_INTEGER = re.compile("0|-?[1-9][0-9]{0,99}")
"""Only as Python would print it, so that the key 007 does not turn into the key 7."""
_LISTS_OF_KEYS = "words", "ids", "entities"
_QUERIES = "similar", "similar_batch", "similar_to", "analogy", "analogy_batch", "odd_one_out"


class IntegerKeys:
    """It has the attributes of its `model`, but gives keys and neighbours as 7 in place of "7"."""

    def __init__(self, model: "KeyedModel[Any]") -> None:
        self.model = model

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Unpickling asks for such names before there is a `model`.
            raise AttributeError(name)
        found = getattr(self.model, name)
        if name in _LISTS_OF_KEYS:
            return vars(self).setdefault(name, _with_integers(found))  # It is made only once.
        if name in _QUERIES:
            return lambda *given, **named: _with_integers(found(*given, **named))
        return found

    def __iter__(self) -> Iterator[int | str]:
        return map(_with_integers, self.model)

    def __len__(self) -> int:
        return len(self.model)

    def __contains__(self, key: int | str) -> bool:
        return key in self.model

    def __getitem__(self, key: int | str) -> Any:
        return self.model[key]

    def __repr__(self) -> str:
        return f"{self.model!r} with integer keys"


def _with_integers(answer: Any) -> Any:
    if isinstance(answer, list | tuple):
        return type(answer)(map(_with_integers, answer))
    return int(answer) if isinstance(answer, str) and _INTEGER.fullmatch(answer) else answer
