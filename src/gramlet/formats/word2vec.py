"""Word vectors as text: `.vec` files, with or without their first line of sizes."""

import math

import numpy as np

from gramlet.engine.arrays import Bytes, Floats, Number
from gramlet.engine.jit import inline, kernel
from gramlet.engine.spill import SpillingArray
from gramlet.errors import InputError
from gramlet.limits import MAX_DIM
from gramlet.text.sources.streams import FilePath, line_blocks
from gramlet.text.texts import Texts

_POWERS = tuple(10.0**power for power in range(23))


def read_text_vectors(path: FilePath, encoding: str = "utf-8") -> tuple[Texts, Floats]:
    """Return the words of a file and their vectors. Only an ASCII space ends a word."""
    values, letters = SpillingArray(np.float32), SpillingArray(np.uint8)
    ends = [np.zeros(1, np.int64)]
    promised, dim = None, 0
    for number, block in line_blocks(path, encoding):
        start = 0
        if not dim:
            first = block[: block.index(b"\n")]
            fields = bytes(first).rstrip().split(b" ")
            dim = len(fields) - 1
            if len(fields) == 2 and all(field.isdigit() and len(field) < 19 for field in fields):
                promised, dim, start = int(fields[0]), int(fields[1]), len(first) + 1
            if not 0 < dim <= MAX_DIM:
                raise InputError(f"{path}, line 1: expected the number of words and the dimension")
        data = np.frombuffer(block, np.uint8)
        room = min(block.count(b"\n"), len(block) // (2 * dim)) + 1
        words = Texts(np.empty(len(block), np.uint8), np.zeros(room + 1, np.int64))
        vectors = np.empty((room, dim), np.float32)
        count, stopped = _parse_lines(data, start, words, vectors)
        if stopped < len(block):
            line = number + block.count(b"\n", 0, stopped)
            raise InputError(f"{path}, line {line}: expected a word and {dim} finite numbers")
        ends.append(words.offsets[1 : count + 1] + len(letters))
        letters.extend(words.data[: words.offsets[count]])
        values.extend(vectors[:count])

    words = Texts(letters.finish(), np.concatenate(ends))
    if not words.size or promised not in (None, words.size):
        expected = "" if promised is None else f", but its first line says {promised:,}"
        raise InputError(f"{path}: the file holds {words.size:,} vectors{expected}")
    return words, values.finish().reshape(words.size, dim)


@kernel
def _parse_lines(data: Bytes, at: Number, words: Texts, vectors: Floats) -> tuple[int, int]:
    """Return how many vectors were read, and the start of the first line that was not."""
    count = 0
    while at < len(data):
        line, end = at, words.offsets[count]
        while data[at] == 32:
            at += 1
        if data[at] == 10:
            at += 1
            continue
        at = line
        while data[at] != 32 and data[at] != 10:
            words.data[end] = data[at]
            at, end = at + 1, end + 1
        for column in range(vectors.shape[1]):
            if data[at] != 32:
                return count, line
            while data[at] == 32:
                at += 1
            vectors[count, column], at = _parse_number(data, at)
            if not math.isfinite(vectors[count, column]):
                return count, line
        while data[at] != 10:
            if data[at] > 32:
                return count, line
            at += 1
        count, at = count + 1, at + 1
        words.offsets[count] = end
    return count, at


@inline
def _parse_number(data: Bytes, at: Number) -> tuple[float, Number]:
    """Return a decimal number, or NaN if there is none, and where it ends."""
    sign = -1.0 if data[at] == 0x2D else 1.0
    start = at + (data[at] == 0x2D or data[at] == 0x2B)
    value, at = _parse_digits(data, start, 0.0)
    digits, exponent = at - start, 0.0
    if data[at] == 0x2E:
        start = at + 1
        value, at = _parse_digits(data, start, value)
        digits, exponent = digits + at - start, start - at
    if data[at] | 0x20 == 0x65:
        negative = data[at + 1] == 0x2D
        start = at + 1 + (negative or data[at + 1] == 0x2B)
        power, at = _parse_digits(data, start, 0.0)
        digits, exponent = min(digits, at - start), exponent + (-power if negative else power)
    if not digits:
        return math.nan, at
    if -len(_POWERS) < exponent <= 0:
        return sign * value / _POWERS[int(-exponent)], at
    return sign * value * 10.0**exponent, at


@inline
def _parse_digits(data: Bytes, at: Number, value: Number) -> tuple[Number, Number]:
    while 0x30 <= data[at] <= 0x39:
        value = 10 * value + (data[at] & 15)
        at += 1
    return value, at
