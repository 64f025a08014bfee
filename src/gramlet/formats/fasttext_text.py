"""What fastText prints: vectors and predictions, with numbers as C's `%g` spells them."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Bytes, Doubles2d, Floats, Floats2d, Ids, Ids2d, Number
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import store_word
from gramlet.engine.texts import Texts
from gramlet.engine.threads import map_in_order, spans, thread_count
from gramlet.formats.decimals import LONGEST_NUMBER, leading_power, times_ten_to, write_integer

_NOT_FINITE = np.frombuffer(b"infnan", np.uint8)
_LONGEST = 14  # bytes in a number with the space after it
_NO_WHOLE_PART = int.from_bytes(b"0.000000", "little")
_PIECE_NUMBERS = 1 << 16


def vector_lines(
    vectors: Floats, names: Texts | None = None, *, dump: bool = False
) -> Iterator[Bytes]:
    """Yield a line for each row, after any name: five digits and a space for each number.

    A `dump` has six digits, and no space at the end.
    """
    titles = names or Texts(np.empty(0, np.uint8), np.zeros(len(vectors) + 1, np.int64))

    def lines(span: tuple[int, int]) -> Bytes:
        rows = np.require(vectors[slice(*span)], np.float32, ["C", "A", "W"])
        part = titles.between(*span)
        room = _LONGEST * rows.size + np.ptp(part.offsets) + 2 * len(rows)
        out = np.empty(room + LONGEST_NUMBER, np.uint8)
        return out[: _write_vectors(rows, part, 6 if dump else 5, dump, out)]

    pieces = spans(len(vectors), 1 + _PIECE_NUMBERS // vectors.shape[1])
    return map_in_order(lines, pieces, thread_count(None))


def prediction_lines(
    names: Texts, labels: Ids, probabilities: NDArray[np.float64], numbers: bool
) -> Bytes:
    """Return a line for each row of `labels` up to any -1, with or without the `numbers`."""
    sizes = np.diff(names.offsets)[labels[labels >= 0]]
    room = sizes.sum() + (_LONGEST + 1) * len(sizes) + len(labels)
    out = np.empty(room + LONGEST_NUMBER, np.uint8)
    return out[: _write_predictions(names, labels, probabilities, numbers, out)]


@kernel
def _write_vectors(
    vectors: Floats2d, names: Texts, digits: int, trimmed: bool, out: Bytes
) -> Number:
    end = np.int64(0)
    for row in range(len(vectors)):
        if names.offsets[row] < names.offsets[row + 1]:
            end = _write_name(names, row, out, end)
        for value in vectors[row]:
            end = _write_number(np.float64(value), digits, out, end)
        end -= trimmed
        out[end] = 10
        end += 1
    return end


@kernel
def _write_predictions(
    names: Texts, labels: Ids2d, probabilities: Doubles2d, numbers: bool, out: Bytes
) -> Number:
    end = np.int64(0)
    for row in range(len(labels)):
        for place in range(labels.shape[1]):
            if labels[row, place] < 0:
                break
            end = _write_name(names, np.int64(labels[row, place]), out, end)
            if numbers:
                end = _write_number(probabilities[row, place], np.int64(6), out, end)
        end += labels[row, 0] < 0
        out[end - 1] = 10
    return end


@inline
def _write_name(names: Texts, number: Number, out: Bytes, end: Number) -> Number:
    for at in range(names.offsets[number], names.offsets[number + 1]):
        out[np.uint64(end)] = names.data[np.uint64(at)]
        end += 1
    out[end] = 32
    return end + 1


@inline
def _write_number(value: Number, digits: Number, out: Bytes, end: Number) -> Number:
    """Append a float32's value to so many digits, and a space. Return the new end."""
    out[end] = ord("-")
    end += np.float64(value).view(np.int64) < 0
    size = abs(value)
    if not math.isfinite(size):
        for place in range(3):
            out[end + place] = _NOT_FINITE[place + 3 * math.isnan(size)]
        out[end + 3] = 32
        return end + 4

    leading = leading_power(size) if size else 0
    scaled = times_ten_to(size, digits - 1 - leading)
    rest = np.int64(np.rint(scaled))
    if rest >= times_ten_to(1.0, digits):
        rest, leading = rest // 10, leading + 1

    plain = -4 <= leading < digits
    if plain and leading < 0:
        store_word(out, end, _NO_WHOLE_PART)
        stop = write_integer(rest, out, end + 1 - leading)
    else:  # The digits are written one place on, and those before the point are moved back.
        stop, point = write_integer(rest, out, end + 1), end + 1 + leading * plain
        for at in range(end, point):
            out[np.uint64(at)] = out[np.uint64(at + 1)]
        out[point] = ord(".")
    while out[np.uint64(stop - 1)] == ord("0"):
        stop -= 1
    stop -= out[np.uint64(stop - 1)] == ord(".")
    if not plain:
        out[stop], out[stop + 1] = ord("e"), ord("-") if leading < 0 else ord("+")
        out[stop + 2], out[stop + 3] = 48 + abs(leading) // 10, 48 + abs(leading) % 10
        stop += 4
    out[stop] = 32
    return stop + 1
