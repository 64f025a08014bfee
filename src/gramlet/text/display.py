"""Showing users' text: the room that it takes in a terminal, and a form that JSON can hold."""

import unicodedata

_OVERLAID = "Mn", "Me", "Cf"  # Accents and the like, and invisible joiners.


def display_width(text: str) -> int:
    """Return the columns that a text fills: two for a Chinese character, none for an accent."""
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(character: str) -> int:
    if unicodedata.category(character) in _OVERLAID:
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def well_formed(text: str) -> str:
    """Return text with `?` for each byte that was not UTF-8, which JSON has no way to hold."""
    return text.encode(errors="replace").decode()


def visible(text: str, but: str = "") -> str:
    """Return well-formed text with its control characters escaped, `but` for some."""
    return "".join(
        repr(each)[1:-1] if unicodedata.category(each) == "Cc" and each not in but else each
        for each in well_formed(text)
    )


def shortened(text: str, longest: int) -> str:
    """Return text without its middle if it is too long. Labels often differ only at the end."""
    end = longest // 3
    return text if len(text) <= longest else f"{text[: longest - end - 1]}…{text[-end:]}"
