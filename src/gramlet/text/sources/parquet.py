"""Parquet files, of which only the wanted columns are read."""

import io
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from gramlet.errors import InputError
from gramlet.text.sources.batch import Place
from gramlet.text.sources.memory import read_columns
from gramlet.text.sources.rows import Rows, Wanted, find_columns

_ROWS_AT_ONCE = 8192


def read_parquet(stream: io.BufferedReader, name: str, wanted: Wanted) -> Iterator[Rows]:
    """Yield the wanted columns. The index is at the end, so a pipe is first read into memory."""
    done = 0
    try:
        file = pq.ParquetFile(
            stream if stream.seekable() else pa.BufferReader(stream.read()),
            page_checksum_verification=True,
        )
        header = file.schema_arrow.names
        names = {role: header[i] for role, i in find_columns(header, wanted, name).items()}
        for part in file.iter_batches(_ROWS_AT_ONCE, columns=list(set(names.values()))):
            for cells, place in read_columns({role: part[names[role]] for role in names}, name):
                yield Rows(cells, Place(name, "row", done + place.numbers))
            done += part.num_rows
    except (pa.ArrowException, OSError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"{name}: not a whole Parquet file ({cause}); get the file again"
        ) from error
