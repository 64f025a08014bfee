"""Printing results, and saving models."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from gramlet.errors import InputError
from gramlet.limits import MAX_BATCH_VALUES
from gramlet.paths import FilePath, is_url, path_name

if TYPE_CHECKING:
    from gramlet.engine.texts import Texts
    from gramlet.models.base import Model

# Control characters; and Unicode's line breaks and overrides of direction, which reorder a line.
_UNSAFE = *range(32), *range(127, 160), *range(0x2028, 0x202F)
_CONTROLS = {code: repr(chr(code))[1:-1] for code in _UNSAFE}


def shown(text: object) -> str:
    """Return a user's text with control characters escaped, so that it keeps to its column."""
    return str(text).translate(_CONTROLS)


def write(text: str | bytes | memoryview) -> None:
    """Write to standard output at once, in UTF-8 whatever the locale."""
    sys.stdout.buffer.write(
        text.encode(errors="surrogateescape") if isinstance(text, str) else text
    )
    sys.stdout.buffer.flush()


def batch_rows(k: int, choices: int = MAX_BATCH_VALUES) -> int:
    """Return how many rows to answer at once, if each gets `k` of `choices` values, or -1 for all.

    Input comes in batches of so many bytes, but short lines can have very long answers.
    """
    return max(MAX_BATCH_VALUES // max(min(k, choices) if k > 0 else choices, 1), 1)


def at_most(rows: int, batches: "Iterable[Texts]") -> "Iterator[Texts]":
    """Yield the same texts, in batches of at most `rows`."""
    for texts in batches:
        yield from (texts.between(start, start + rows) for start in range(0, texts.size, rows))


def write_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False)
    write(text.encode(errors="backslashreplace") + b"\n")


def write_epoch(figures: dict[str, float]) -> None:
    from gramlet.engine.progress import write_progress

    names = {"loss": "loss", "valid_loss": "valid loss", "valid_precision": "valid P@1"}
    names |= {f"valid_{name}": f"valid {name}" for name in ("perplexity", "spearman", "accuracy")}
    parts = (f"{name} {figures[key]:.4f}" for key, name in names.items() if key in figures)
    write_progress(f"epoch {figures['epoch']}: {', '.join(parts)}")


def write_table(rows: Iterable[Sequence[Any]]) -> None:
    """Write rows in aligned columns."""
    from gramlet.text.display import display_width

    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell + " " * (width - display_width(cell))
            for cell, width in zip(row, widths, strict=True)
        )
        write("  ".join(padded).rstrip() + "\n")


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else shown(value)


def check_destination(path: str, *inputs: Any) -> None:
    """Raise before any work is done if `path` cannot be written, or is one of the `inputs`."""
    from gramlet.formats.files import check_writable

    check_writable(path)
    check_not_input(path, *inputs)


def check_not_input(path: str, *inputs: Any) -> None:
    if any(each and _same_file(each, path) for each in inputs):
        raise InputError(f"{path_name(path)} is one of the inputs; write to another file")


def _same_file(one: FilePath, other: FilePath) -> bool:
    """Two names may lead to one file, as on a disk that ignores case, or to one yet to be made."""
    from pathlib import Path

    if is_url(one) or is_url(other):
        return path_name(one) == path_name(other)
    first, second = Path(one), Path(other)
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def save(model: "Model[Any]", path: str, json: bool, **more: Any) -> None:
    """Save a model and say so."""
    from gramlet.formats.detect import model_bytes

    model.save(path)
    size, path = model_bytes(path), path_name(path)
    if json:
        write_json({"model": path, "bytes": size, **model.info(), **more})
    else:
        write(f"saved {shown(path)}: {model.summary()}, {max(size / 1e6, 0.01):,.2f} MB\n")
