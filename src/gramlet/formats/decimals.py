"""Decimal numbers inside kernels, for text files that hold millions of float32 values."""

import numpy as np

from gramlet.engine.arrays import Bytes, Number
from gramlet.engine.jit import inline

LONGEST_NUMBER = 64
"""`write_number` never takes more bytes than this."""

_ONE = 80
_POWERS = np.array([float(f"1e{power}") for power in range(-_ONE, _ONE + 1)])
_ZERO, _POINT, _MINUS, _PLUS, _E = b"0.-+e"
_INFINITY = np.frombuffer(b"infinity", np.uint8)


@inline
def read_number(text: Bytes, at: Number, stop: Number) -> Number:
    """Return the float32 that `text[at:stop]` spells, or NaN if it is not a number."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += text[at] == _MINUS or text[at] == _PLUS
    first, digits, power, point = at, 0, 0, 0
    while at < stop:
        digit: Number = np.int64(text[at]) - _ZERO
        if 0 <= digit <= 9:
            if digits < 10**17:
                digits, power = digits * 10 + digit, power - point
            else:
                power += 1 - point
        elif text[at] == _POINT and not point:
            point = 1
        else:
            break
        at += 1
    if at == first + point:
        return np.float32(sign * np.inf if _is_infinity(text, first, stop) else np.nan)
    if at < stop:
        if text[at] | 32 != _E:
            return np.float32(np.nan)
        negative = at + 1 < stop and text[at + 1] == _MINUS
        at += 1 + (negative or (at + 1 < stop and text[at + 1] == _PLUS))
        exponent = 0
        for place in range(at, stop):
            if not _ZERO <= text[place] <= _ZERO + 9:
                return np.float32(np.nan)
            exponent = min(exponent * 10 + text[place] - _ZERO, 9999)
        if at == stop:
            return np.float32(np.nan)
        power += -exponent if negative else exponent
    return np.float32(sign * _scaled(np.float64(digits), max(-_ONE, min(power, _ONE))))


@inline
def _is_infinity(text: Bytes, at: Number, stop: Number) -> Number:
    same = stop - at == 3 or stop - at == 8
    for place in range(min(stop - at, 8)):
        same &= text[at + place] | 32 == _INFINITY[place]
    return same


@inline
def _scaled(value: Number, power: Number) -> Number:
    # Only the positive powers of ten are exact.
    return value / _POWERS[_ONE - power] if power < 0 else value * _POWERS[_ONE + power]


@inline
def write_number(value: Number, out: Bytes, end: Number) -> Number:
    """Append the shortest decimal that reads back as this float32, not NaN. Return the new end."""
    out[end] = _MINUS
    end += value < 0
    size = np.float64(abs(value))
    if size == np.inf:
        for place in range(3):
            out[end + place] = _INFINITY[place]
        return end + 3
    if size == 0:
        out[end] = _ZERO
        return end + 1

    # 1233 / 4096 is log10(2), so this is the power of the leading digit, or one less.
    leading = ((np.float64(size).view(np.int64) >> 52) - 1023) * 1233 >> 12
    leading += size >= _POWERS[_ONE + leading + 1]
    places = 8 - leading
    digits = np.int64(size * _POWERS[_ONE + places] + 0.5)
    for fewer in range(7 - leading, 4 - leading, -1):
        rounded = np.int64(size * _POWERS[_ONE + fewer] + 0.5)
        same = np.float32(_scaled(np.float64(rounded), -fewer)) == size
        digits, places = rounded if same else digits, fewer if same else places
    while digits % 10 == 0:
        digits, places = digits // 10, places - 1
    leading += digits >= _POWERS[_ONE + leading + places + 1]  # Rounding may have carried.

    point = end + max(leading, 0) + 1
    stop = point + places + 1 if places > 0 else point
    rest, ten = np.uint64(digits), np.uint64(10)
    out[point] = _POINT
    for at in range(stop - 1, point, -1):
        rest, out[at] = rest // ten, _ZERO + np.int64(rest % ten)
    for at in range(point + min(places, 0), point):
        out[at] = _ZERO
    for at in range(point + min(places, 0) - 1, end - 1, -1):
        rest, out[at] = rest // ten, _ZERO + np.int64(rest % ten)
    return stop
