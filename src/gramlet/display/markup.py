"""HTML in which users' text stays text.

Styles are inline, since a notebook that is not trusted loses its style sheets. Nothing sets the
colour of text, and backgrounds are translucent, so that any theme suits.
"""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from gramlet.text.display import shortened, visible

_LONGEST_CELL = 120
_FOR, _AGAINST = "30,136,229", "245,124,0"  # Blue and orange differ to colour-blind eyes too.

# A notebook that is exported as Markdown has its HTML read for Markdown's marks too.
_ESCAPES = {ord(mark): f"&#{ord(mark)};" for mark in "&<>\"'*_`[]~^|@\n"}
# MathJax pairs no delimiters across a tag. Not every viewer heeds the classes that `page` sets.
_ESCAPES |= {ord(mark): f"<span>&#{ord(mark)};</span>" for mark in "$\\"}


def escaped(text: str) -> str:
    return visible(text, but="\n\t").translate(_ESCAPES)


def page(title: str, *blocks: str) -> str:
    """Return blocks of HTML below a title, side by side as far as they fit."""
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f'<div style="margin:4px 0"><b>{escaped(title)}</b></div>'
        '<div style="display:flex;flex-wrap:wrap;align-items:flex-start;gap:4px 24px">'
        f"{''.join(blocks)}</div></div>"
    )


def paragraph(html: str) -> str:
    """Return a block that has a line to itself."""
    style = "width:100%;white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.7"
    return f'<div dir="auto" style="{style}">{html}</div>'


def folded(title: str, html: str) -> str:
    return f"<details><summary>{escaped(title)}</summary>{html}</details>"


def shaded(text: str, strength: float, hint: str) -> str:
    """Return text on blue for a `strength` up to 1, or on orange for one down to -1."""
    opacity = 0.6 * abs(strength) ** 0.7  # In proportion, all but the strongest would barely show.
    colour = f"rgba({_FOR if strength > 0 else _AGAINST},{opacity:.2f})"
    style = f"background-color:{colour};border-radius:3px"
    return f'<span style="{style}" title="{hint}">{escaped(text)}</span>'


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], note: str = "") -> str:
    """Return a table, or nothing if it has no rows. Columns of numbers are set to the right."""
    if not (rows := list(rows)):
        return ""
    sides = [
        "left" if any(isinstance(value, str | list) for value in column) else "right"
        for column in zip(*rows, strict=True)
    ]

    def line(tag: str, values: Sequence[Any]) -> str:
        cells = (
            f'<{tag} style="text-align:{side}"><span dir="auto">{escaped(_cell(value))}</span>'
            f"</{tag}>"
            for value, side in zip(values, sides, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = f"<thead>{line('th', header)}</thead>" if header else ""
    body = "".join(line("td", row) for row in rows)
    foot = f'<div style="font-size:smaller;opacity:0.8">{escaped(note)}</div>' if note else ""
    return (
        '<div style="max-width:100%;overflow-x:auto;margin-bottom:8px">'
        f'<table style="margin:0">{head}<tbody>{body}</tbody></table>{foot}</div>'
    )


def _cell(value: Any) -> str:
    return shortened(" ".join(worded(value).split()), _LONGEST_CELL)


def worded(value: Any) -> str:
    """Return a figure with the digits that a reader needs, or the start of a list."""
    if value is None or isinstance(value, bool):
        return {None: "–", True: "yes", False: "no"}[value]
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        size = abs(float(value))
        form = ",.1f" if 100 <= size < 1e9 else ".3f" if 0.001 <= size < 100 or not size else ".3g"
        return format(value, form)
    if isinstance(value, list | tuple):
        more = f" and {len(value) - 5:,} more" if len(value) > 5 else ""
        return ", ".join(map(worded, value[:5])) + more
    return str(value)
