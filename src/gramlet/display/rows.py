"""A result's figures, and those of its parts, as rows."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

Row = dict[str, Any]
NamedRows = list[tuple[str, Row]]


def figures_of(result: Any) -> Row:
    """Return the fields of a dataclass that are single figures or intervals."""
    return {
        name: value
        for name, value in _fields(result).items()
        if not (isinstance(value, dict | list) or is_dataclass(value) or hasattr(value, "_fields"))
    }


def parts_of(result: Any) -> Iterator[tuple[str, NamedRows]]:
    """Yield the name and the rows of each field that breaks the figures down."""
    values = _fields(result)
    if nested := [(name, figures_of(each)) for name, each in values.items() if is_dataclass(each)]:
        yield "", nested
    for field, parts in values.items():
        if isinstance(parts, dict) and parts and all(map(is_dataclass, parts.values())):
            yield field, [(str(name), figures_of(part)) for name, part in parts.items()]


def all_rows(result: Any) -> NamedRows:
    """Return a row for the whole, and one for each part, named as `gramlet evaluate` names it."""
    rows = [("all", whole)] if (whole := figures_of(result)) else []
    for field, parts in parts_of(result):
        prefix = field[3:].replace("_", " ") + " " if field.startswith("by_") else ""
        rows += [(prefix + name, figures) for name, figures in parts]
    return rows


def _fields(result: Any) -> Row:
    return {each.name: getattr(result, each.name) for each in fields(result) if each.name[0] != "_"}
