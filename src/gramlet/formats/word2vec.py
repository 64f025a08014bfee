"""Files of bare word vectors: word2vec's text and binary formats, and GloVe's.

Text has a word and its numbers on each line, and only an ASCII space ends the word, or only a tab
if one ends the first. word2vec's formats start with a line of sizes, which GloVe's lacks. Words are
bytes, UTF-8 or not. There may be more rows than the first line says: GloVe leaves <unk> uncounted.
"""

import codecs
import math
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Bytes2d, Floats, Floats2d, Ints, Number, offsets_of
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.texts import Texts
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.errors import InputError, check_number
from gramlet.formats.decimals import read_number
from gramlet.formats.files import checking, map_file, replacing, require
from gramlet.limits import MAX_DIM
from gramlet.paths import FilePath, path_name, suffix_of
from gramlet.sources.streams import open_bytes

_SIZES = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,9})[ \t\r]*(\n|$)")
_NUMBER = rb"[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|nan|inf)"
_RECORD = re.compile(rb"\s*+(?:[^\t\n]++(?=\t)|[^ \n]++)((?:[ \t]+%s)+)[ \t\r]*(?:\n|$)" % _NUMBER)
# The bytes of a vector of up to three floats may all be printable, and then the next one decides.
_PRINTABLE_RECORDS = rb"(?:\s*+[^ ]* (?:[\t\v\f\r -\x7f]{4}){1,3}\n){0,8}?"
_BINARY_RECORD = re.compile(
    rb"%s\s*+[^ ]* [^\n]*?[\x00-\x08\x0e-\x1f\x80-\xff]|\s*+[^ ]* .{0,3}\n" % _PRINTABLE_RECORDS,
    re.DOTALL,
)
_CSV_RECORD = re.compile(rb'(?:.*\n)?[^\n,;]*+(?:[,;] *"?[-+.\deE]++"?){4,}\r?\n')
_MISLEADING_START = re.compile(rb"%s|[^\t]*(?:\t+%s)+$" % (codecs.BOM_UTF8, _NUMBER))
_ENDED_BY_CR = re.compile(rb"[ \t]%s[ \t]?\r[^\r\n]" % _NUMBER)
_HEAD_BYTES = 32 * MAX_DIM
_PIECE_BYTES = 1 << 22


@dataclass(frozen=True)
class VectorsFile:
    words: Texts
    vectors: Floats
    kind = "word vectors"


def _head(data: Bytes) -> tuple[bytes, int]:
    """Return the start of a file, and the length of its byte-order mark."""
    head = data[:_HEAD_BYTES].tobytes()
    head = head.replace(b"\r", b"\n") if _ends_lines_with_cr(data) else head
    return head, len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)


def _ends_lines_with_cr(data: Bytes) -> bool:
    head = data[:_HEAD_BYTES].tobytes()
    return 10 not in head[:-1] and bool(_ENDED_BY_CR.search(head))


def recognizes(data: Bytes) -> bool:
    head, start = _head(data)
    return any(opening.match(head, start) for opening in (_SIZES, _RECORD, _CSV_RECORD))


class _Layout(NamedTuple):
    start: int
    rows: int | None
    """What the line of sizes says, if there is one."""
    dim: int
    gap: int | None
    """The byte that ends a word in text. A binary file has None."""


def _layout(data: Bytes, path: FilePath, binary: bool = False, headed: bool = True) -> _Layout:
    head, start = _head(data)
    sizes = _SIZES.match(head, start) if headed else None
    record = _RECORD.match(head, start := sizes.end() if sizes else start)
    if sizes:
        count, dim = int(sizes[1]), int(sizes[2])
    elif record:
        count, dim = None, len(record[1].split())
    else:
        raise InputError(f"{path}: give word vectors with spaces or tabs between cells, not as CSV")
    if not 0 < dim <= MAX_DIM:
        raise InputError(f"{path}, line 1: the dimension must be from 1 to {MAX_DIM:,}, not {dim}")
    if count and (binary or (not record and _BINARY_RECORD.match(head, start))):
        return _Layout(start, count, dim, None)
    tabbed = record and record[1].startswith(b"\t") and len(record[1].split()) == dim
    return _Layout(start, count, dim, 9 if tabbed else 32)


def read(data: Bytes, path: FilePath) -> VectorsFile:
    return _read(data, _layout(data, path), path)


def read_first(
    path: FilePath, limit: int | None, *, binary: bool = False, headed: bool = True
) -> VectorsFile | None:
    """Return the first `limit` vectors, having read little more, or None for another kind of file.

    The content tells the layout, unless the caller knows it to be `binary` or not to be `headed` by
    a line of sizes.
    """
    check_number("limit", limit, 1, 2**63, whole=True)
    with open_bytes(path) as stream, checking(path := path_name(path)):
        data = bytearray(stream.read(_HEAD_BYTES))
        if not recognizes(head := np.frombuffer(bytes(data), np.uint8)):
            return None
        layout = _layout(head, path, binary, headed)
        if limit is None and stream.seekable():
            return _read(map_file(stream, in_place=True), layout, path)
        if limit is not None:
            _keep_records(data, stream, layout, limit)
            layout = layout._replace(rows=layout.rows and min(layout.rows, limit))
        while limit is None and (more := stream.read(_PIECE_BYTES)):
            data += more
        file = _read(np.frombuffer(data, np.uint8), layout, path)
    vectors = file.vectors[:limit]  # Lines that end with CR alone have all been read.
    return VectorsFile(file.words.between(0, len(vectors)), vectors)


def _keep_records(data: bytearray, stream: IO[bytes], layout: _Layout, count: int) -> None:
    """Lengthen or cut `data`, the start of `stream`, to end with its first `count` records."""
    mark, tail = (b"\n", 0) if layout.gap else (b" ", 4 * layout.dim)
    at = layout.start
    while count:
        if 0 <= (found := data.find(mark, at)) < len(data) - tail:
            count -= bool(tail) or not data[at : found + 1].isspace()
            at = found + 1 + tail
        elif more := stream.read(max(_HEAD_BYTES, len(data) - at)):
            data += more
        else:
            return
    del data[at:]


def _read(data: Bytes, layout: _Layout, path: FilePath) -> VectorsFile:
    start, count, dim, gap = layout
    if gap is None:
        return _read_binary(data[start:], count or 0, dim)
    if _ends_lines_with_cr(data):
        data = np.where(data == 13, np.uint8(10), data)
    file = _read_text(data, start, dim, gap, path)
    if not file.words.size or file.words.size < (count or 0):
        expected = "" if count is None else f", but its first line says {count:,}"
        raise InputError(f"{path}: the file holds {file.words.size:,} vectors{expected}")
    if count is None and _look_like_values(file.words):
        raise InputError(f"{path}: there are only numbers; start each line with its word")
    return file


def _look_like_values(words: Texts) -> bool:
    """Return whether a file with these words and no line of sizes would seem to lack its words."""
    firsts = words.between(0, min(words.size, 20)).strings()
    return all(re.fullmatch(r"-?\d+\.\d+(e.\d+)?", word) for word in firsts)


def _read_binary(data: Bytes, least: int, dim: int) -> VectorsFile:
    room = len(data) // (4 * dim + 1)  # Rows that are never written take no memory.
    vectors, bounds = np.empty((room, dim), np.float32), np.empty(2 * room + 1, np.int64)
    count, end = _unpack_records(data, vectors.view(np.uint8), bounds)
    require(count >= least, f"it is too short for {least:,} vectors")
    require(not data[end : end + 64].tobytes().strip(), f"there is more after {count:,} vectors")
    vectors = vectors[:count]
    require(np.isfinite([vectors.min(), vectors.max()]).all(), "some of its values are not numbers")
    return VectorsFile(Texts(data, bounds).take(np.arange(0, 2 * count, 2)), vectors)


@kernel
def _unpack_records(data: Bytes, rows: Bytes2d, bounds: Ints) -> tuple[int, int]:
    """Copy out the rows, and note where each word starts and stops. Return their count and end."""
    at = 0
    for word in range(len(rows)):
        while at < len(data) and data[at] == 10:  # word2vec ends a record so, and gensim does not.
            at += 1
        bounds[2 * word] = at
        while at < len(data) and data[at] != 32:
            at += 1
        bounds[2 * word + 1] = at
        row, values = rows[word], data[at + 1 : at + 1 + rows.shape[1]]
        if len(values) < len(row):
            return word, bounds[2 * word]
        for place in range(np.uint64(len(row))):
            row[place] = values[place]
        at += 1 + len(row)
    return len(rows), at


def _read_text(data: Bytes, start: int, dim: int, gap: int, path: FilePath) -> VectorsFile:
    """Parse pieces of the file on all cores. `gap` is the byte that ends a word."""
    cuts = [_line_start(data, at) for at in range(start + _PIECE_BYTES, len(data), _PIECE_BYTES)]
    pieces = list(pairwise(sorted({start, *cuts, len(data)})))
    threads, lines = thread_count(None), np.zeros(len(pieces), np.int64)

    def count_lines(_: int, number: int) -> None:
        lines[number] = np.count_nonzero(data[slice(*pieces[number])] == 10)

    in_threads(count_lines, range(len(pieces)), threads)
    firsts = offsets_of(np.minimum(lines, np.diff(pieces).ravel() // (2 * dim)) + 1)
    vectors = np.empty((firsts[-1], dim), np.float32)
    bounds = np.zeros(2 * firsts[-1] + 1, np.int64)  # where each word starts and stops
    counts, faults = np.zeros(len(pieces), np.int64), []

    def parse(_: int, number: int) -> None:
        (low, high), first = pieces[number], firsts[number]
        text = data[low:high] if data[high - 1] == 10 else np.append(data[low:high], np.uint8(10))
        counts[number], end = _parse_lines(text, gap, vectors[first:], bounds[2 * first :])
        bounds[2 * first : 2 * (first + counts[number])] += low
        if end < len(text):
            faults.append(low + end)

    in_threads(parse, range(len(pieces)), threads)
    if faults:
        line = 1 + np.count_nonzero(data[: min(faults)] == 10)
        raise InputError(f"{path}, line {line}: expected a word and {dim} finite numbers")
    filled = [np.arange(first, first + count) for first, count in zip(firsts, counts, strict=False)]
    for rows, first in zip(filled, offsets_of(counts), strict=False):
        vectors[first : first + len(rows)] = vectors[rows]
    words = Texts(data, bounds).take(2 * np.concatenate([np.empty(0, np.int64), *filled]))
    return VectorsFile(words, vectors[: words.size])


def _line_start(data: Bytes, at: int) -> int:
    """Return where the next line starts, or the end if that is nowhere near."""
    found = data[at : at + _HEAD_BYTES].tobytes().find(b"\n")
    return at + found + 1 if found >= 0 else len(data)


@kernel
def _parse_lines(data: Bytes, gap: int, vectors: Floats2d, bounds: Ints) -> tuple[int, Number]:
    """Return how many vectors were read, and the start of the first line that was not."""
    count, at, one = 0, np.uint64(0), np.uint64(1)
    while at < len(data):
        line = at
        while data[at] <= 32 and data[at] != 10:
            at += one
        if data[at] != 10:
            at = line
            while data[at] != gap and data[at] != 10:
                at += one
            bounds[2 * count], bounds[2 * count + 1] = line, at
            row = vectors[count]
            for column in range(np.uint64(len(row))):
                if data[at] != 32 and data[at] != gap:
                    return count, line
                while data[at] == 32 or data[at] == gap:
                    at += one
                start, at = at, _field_end(data, at)
                row[column] = read_number(data, np.int64(start), np.int64(at))
                if not math.isfinite(row[column]):
                    return count, line
            while data[at] != 10:
                if data[at] > 32:
                    return count, line
                at += one
            count += 1
        at += one
    return count, at


@inline
def _field_end(data: Bytes, at: Number) -> Number:
    while data[at] > 32:
        at += np.uint64(1)
    return at


def checked_words(texts: Texts, path: FilePath) -> list[bytes]:
    """Return the words, if they would be read back from a file with this extension."""
    (data, offsets), suffix = texts, suffix_of(path)
    letters = data.tobytes()
    words = [letters[start:stop] for start, stop in pairwise(offsets.tolist())]
    if suffix == ".bin":  # In fastText's format, only a NUL ends a word.
        unfit = [word for word in words if 0 in word]
    else:
        unfit = [word for word in words if not word.strip() or 32 in word or 10 in word]
    # With no line of sizes, it is the first word that tells a reader how the file is laid out.
    if suffix == ".glove" and (_MISLEADING_START.match(words[0]) or _look_like_values(texts)):
        unfit.append(words[0])
    if unfit:
        word = unfit[0].decode(errors="replace")
        raise InputError(f"{path}: this format cannot hold the word {word!r}; save as .gramlet")
    return words


def write_vectors(file: VectorsFile, path: FilePath, *, binary: bool, sizes: bool) -> None:
    """Write text, with the shortest numbers that read back exactly, or else binary."""
    words = checked_words(file.words, path)
    with replacing(path) as draft, draft.open("r+b") as out:
        out.write(b"%d %d\n" % file.vectors.shape * sizes)
        write_records(out, words, file.vectors, binary)


def write_records(out: IO[bytes], words: list[bytes], vectors: Floats, binary: bool) -> None:
    import orjson

    count, dim = vectors.shape
    for start, stop in spans(count, 1 + (1 << 17) // dim):
        block = np.ascontiguousarray(vectors[start:stop], np.float32)
        if binary:
            rows = block.view(f"V{4 * dim}").ravel().tolist()
        else:
            text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)
            rows = text[2:-2].replace(b",", b" ").split(b"] [")
        out.write(b"\n".join([*map(b" ".join, zip(words[start:stop], rows, strict=True)), b""]))
