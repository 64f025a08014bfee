"""A user's list of names or other texts to search, in which every row keeps its place."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from gramlet.engine.texts import Texts
from gramlet.errors import refuse
from gramlet.sources.identified import read_wanted
from gramlet.sources.items import has_columns, peeked
from gramlet.sources.read import Source, is_table, source_name, text_batches
from gramlet.sources.rows import ColumnBatch, to_batch, to_list, wanted_columns
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import read_texts
from gramlet.sources.values import as_string

_SEARCHED_COLUMNS = ("text", "name", "names", "title")


def read_list(
    source: Source, reading: InputConfig, id_column: str | None
) -> Iterator[tuple[Texts, list[str]]]:
    """Yield every row of a list to search, in batches: the texts, and any cells of `id_column`.

    The list is one file, a table, or the texts themselves, which are never taken for files' names.
    """
    reading.refuse("label_column", "weight_column", "label_separator", source="unlabelled text")
    if not (isinstance(source, str | os.PathLike) or has_columns(source := peeked(source))):
        place = "texts that are not in a file or table"
        reading.refuse(*vars(reading), source=place)
        refuse(["id_column"] * bool(id_column), place)
        yield from ((texts, []) for texts in text_batches(source))
        return
    # Naming a column also tells the readers that a file is a table, whatever its extension.
    if not is_table(source, reading := replace(reading, label_column=id_column)):
        refuse(["id_column"] * bool(id_column), f"the text file {source_name(source)}")
        yield from ((texts, []) for texts in read_texts(source, reading))
        return
    wanted = wanted_columns(reading, labelled=False)
    wanted |= {} if reading.text_column else {"text": _SEARCHED_COLUMNS}
    wanted |= {"id": (id_column,)} if id_column else {}
    for rows in read_wanted(source, reading, wanted):
        yield to_batch(rows, reading).texts, _ids(rows) if id_column else []


def _ids(rows: ColumnBatch) -> list[str]:
    ids = list(map(as_string, to_list(rows.cells["id"])))
    if None in ids:
        raise rows.place.error(ids.index(None), "an id must be one string or number")
    return cast(list[str], ids)
