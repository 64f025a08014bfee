"""Tables in which each text has an id, or several. Unlike a label, an id is never trimmed."""

from collections.abc import Iterator

import numpy as np

from gramlet.engine.texts import pack
from gramlet.errors import InputError
from gramlet.sources.batch import Place, TextBatch
from gramlet.sources.delimited import read_delimited
from gramlet.sources.examples import labelled_rows
from gramlet.sources.files import check_readable, format_of, read_table
from gramlet.sources.items import peeked, read_rows
from gramlet.sources.read import Source, is_table, paths_of, source_name
from gramlet.sources.rows import ColumnBatch, WantedColumns, to_batch, to_list, wanted_columns
from gramlet.sources.settings import InputConfig
from gramlet.sources.streams import Blocks
from gramlet.sources.values import as_string


def read_texts_with_ids(
    source: Source, reading: InputConfig, separator: str | None = None
) -> Iterator[TextBatch]:
    """Yield texts whose labels are the ids in `label_column`. Rows with no id are left out.

    A cell holds several ids if it is a list, or has the `separator` between them.
    """
    name = source_name(source := peeked(source))
    if not is_table(source, reading):
        raise InputError(f"{name}: a column of ids needs a table; for a list of texts, give ids=")
    reading.refuse("weight_column", "label_separator", source="documents")
    batches = (_with_ids(rows, reading, separator) for rows in _rows(source, reading))
    hint = f"the column {reading.label_column!r} is empty, so name another with --id-column"
    yield from labelled_rows(batches, name, hint)


def ids_in(cell: object) -> list[object]:
    """Return one id, or a list, tuple, array or set of them, as a list."""
    if isinstance(cell, set | frozenset):  # Sorted, or a seed would not fix the model.
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, list | tuple | np.ndarray) else [cell]


def _rows(source: Source, reading: InputConfig) -> Iterator[ColumnBatch]:
    wanted = wanted_columns(reading, labelled=False) | {"id": (str(reading.label_column),)}
    return read_wanted(source, reading, wanted)


def read_wanted(
    source: Source, reading: InputConfig, wanted: WantedColumns
) -> Iterator[ColumnBatch]:
    """Yield the cells of some columns of a table, in files or in memory, just as they are."""
    check_readable(paths := paths_of(source), reading)
    if not paths:
        reading.refuse("format", "encoding", "sheet", source="data in memory")
        yield from read_rows(source, source_name(source), wanted)
    for path in paths:
        format = format_of(path, reading)

        def read_text(
            blocks: Blocks, name: str, tabs: bool = format == "tsv"
        ) -> Iterator[ColumnBatch]:
            return read_delimited(blocks, name, wanted, "\t" if tabs else ",")

        yield from read_table(path, format, reading, wanted, read_text)


def _with_ids(
    rows: ColumnBatch, reading: InputConfig, separator: str | None
) -> tuple[TextBatch, Place]:
    ids: list[str] = []
    offsets = [0]
    for row, cell in enumerate(to_list(rows.cells["id"])):
        parts = cell.split(separator) if separator and isinstance(cell, str) else ids_in(cell)
        if None in (names := list(map(as_string, parts))):
            raise rows.place.error(row, "an id must be a string or a number")
        ids += filter(None, names)
        offsets.append(len(ids))
    texts = to_batch(rows, reading).texts
    return TextBatch(texts, pack(ids), np.array(offsets, np.int64)), rows.place
