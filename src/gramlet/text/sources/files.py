"""Which format a file has, and so which reader it goes to.

Each table's reader is imported only when needed, since Arrow takes long to load.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath

from gramlet.text.input_settings import COLUMN_SETTINGS, Format, InputSettings
from gramlet.text.sources.batch import Batch, Place
from gramlet.text.sources.lines import read_lines
from gramlet.text.sources.rows import Rows, to_batch, wanted_columns
from gramlet.text.sources.streams import FilePath, open_bytes, path_name, stream_blocks

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
TABLE_SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
}
_JSON_START = re.compile(rb"\s*(\[\s*)?\{")


def format_of(path: FilePath, settings: InputSettings) -> Format | None:
    """Return a file's format, or None for a table whose content must tell which kind it is."""
    name = PurePath(PurePath(path).name.lower())
    if name.suffix in COMPRESSED_SUFFIXES:
        name = PurePath(name.stem)
    otherwise: Format | None = None if settings.names_a_column else "text"
    return settings.format or TABLE_SUFFIXES.get(name.suffix, otherwise)


def read_file(
    path: FilePath, settings: InputSettings, *, labelled: bool, verbatim: bool = False
) -> Iterator[tuple[Batch, Place]]:
    """Yield every line or row of a file."""
    name, format = path_name(path), format_of(path, settings)
    with open_bytes(path) as stream:
        if format == "text":
            settings.refuse(*COLUMN_SETTINGS, "label_separator", source=f"the text file {name}")
            blocks = stream_blocks(stream, name, settings.encoding)
            prefix = None if verbatim else settings.label_prefix
            yield from read_lines(blocks, name, prefix, labelled=labelled)
        else:
            for rows in _read_table(stream, name, format, settings, labelled=labelled):
                yield to_batch(rows, settings), rows.place


def _read_table(
    stream: io.BufferedReader,
    name: str,
    format: Format | None,
    settings: InputSettings,
    *,
    labelled: bool,
) -> Iterator[Rows]:
    wanted = wanted_columns(settings, labelled=labelled)
    if format == "parquet" or (format is None and stream.peek().startswith(b"PAR1\x15")):
        from gramlet.text.sources.parquet import read_parquet

        settings.refuse("encoding", source=f"the Parquet file {name}")
        return read_parquet(stream, name, wanted)

    blocks = stream_blocks(stream, name, settings.encoding)
    first = next((block for block in blocks if not block[1].isspace()), None)
    if first is None:
        return iter(())
    blocks = chain([first], blocks)
    if format == "jsonl" or (format is None and _JSON_START.match(first[1])):
        from gramlet.text.sources.json_lines import read_json

        return read_json(blocks, name, wanted)

    from gramlet.text.sources.delimited import read_delimited

    return read_delimited(blocks, name, wanted, "\t" if format == "tsv" else ",")
