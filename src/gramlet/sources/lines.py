"""fastText's format: a text on each line, in which words that start with a prefix are labels."""

import re
from collections.abc import Iterator

import numpy as np

from gramlet.engine.arrays import Bytes, Ints, Number
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import BYTE_LANES, bytes_between, trailing_zeros
from gramlet.engine.texts import Texts, utf8
from gramlet.errors import warn
from gramlet.sources.batch import Place, TextBatch
from gramlet.sources.streams import NEWLINE, Blocks

_SPACE = ord(" ")
_UNICODE_SPACE = re.compile("\N{NO-BREAK SPACE}|\N{IDEOGRAPHIC SPACE}".encode())


def read_lines(
    blocks: Blocks, name: str, prefix: str | None, *, labelled: bool
) -> Iterator[tuple[TextBatch, Place]]:
    """Yield a text for every line, with its newline."""
    warned = False
    for number, block in blocks:
        data = np.frombuffer(block, np.uint8)
        texts = Texts(data, np.append(0, np.flatnonzero(data == NEWLINE) + 1))
        batch = TextBatch.without_labels(texts)
        if prefix:
            batch = extract_labels(texts, prefix, labelled=labelled)
        if not warned and (space := _UNICODE_SPACE.search(batch.labels.data.data)):
            # Such a label has probably run on into its text, but fastText would keep it too.
            label = np.searchsorted(batch.labels.offsets, space.start(), "right") - 1
            line = number + np.searchsorted(batch.label_offsets, label, "right") - 1
            message = "%s, line %d: a label holds U+%04X; only an ordinary space or tab ends one"
            warn(message, name, line, ord(space[0].decode()))
            warned = True
        yield batch, Place.run(name, "line", number, texts.size)


def extract_labels(texts: Texts, prefix: str, *, labelled: bool) -> TextBatch:
    """Overwrite the labels in `texts` with spaces, and return the texts, `labelled` or not."""
    marker = np.frombuffer(bytearray(utf8(prefix)), np.uint8)
    # Room for the worst case costs nothing: pages that are never written are never mapped.
    names = np.empty(len(texts.data), np.uint8)
    name_offsets = np.empty(len(texts.data) // len(marker) + 1, np.int64)
    label_offsets = np.empty(texts.size + 1, np.int64)
    _move_labels(texts.data, texts.offsets, marker, names, name_offsets, label_offsets)
    if not labelled:
        return TextBatch.without_labels(texts)
    name_offsets = name_offsets[: label_offsets[-1] + 1].copy()
    return TextBatch(texts, Texts(names[: name_offsets[-1]].copy(), name_offsets), label_offsets)


@kernel
def _move_labels(
    data: Bytes, offsets: Ints, prefix: Bytes, names: Bytes, name_offsets: Ints, label_offsets: Ints
) -> None:
    labels = size = name_offsets[0] = label_offsets[0] = 0
    initial = prefix[0]
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        # Looking for the prefix's rare first byte is quicker than finding each word's start.
        first, limit = start - 1, stop - len(prefix) + 1
        while True:
            first = _find_byte(data, initial, first + 1, limit)
            if first >= limit:
                break
            if first > start and not _is_space(data[first - 1]):
                continue
            end = first
            while end - first < len(prefix) and data[end] == prefix[end - first]:
                end += 1
            if end - first < len(prefix):
                continue
            while end < stop and not _is_space(data[end]):
                names[size] = data[end]
                size += 1
                end += 1
            for position in range(first, end):
                data[position] = _SPACE
            if size > name_offsets[labels]:  # A prefix alone names nothing.
                labels += 1
                name_offsets[labels] = size
        label_offsets[text + 1] = labels


@inline
def _find_byte(data: Bytes, byte: Number, at: Number, stop: Number) -> Number:
    """Return the first place of `byte` in `data[at:stop]`, or else `stop` or more."""
    while at < min(stop, len(data) - BYTE_LANES):
        found = bytes_between(data, at, byte, byte)
        if found:
            return at + trailing_zeros(found)
        at += BYTE_LANES
    while at < stop and data[at] != byte:
        at += 1
    return at


@inline
def _is_space(byte: Number) -> Number:
    return (byte == _SPACE) | (byte == 0) | ((byte >= 0x09) & (byte <= 0x0D))
