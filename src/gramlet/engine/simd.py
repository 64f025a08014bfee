"""Vector and bit instructions for kernels. `compiler/instructions.py` writes them in LLVM IR.

A vector is `LANES` float32 values: one cache line, and one register under AVX-512. LLVM splits it
into two under AVX2 and four under NEON. An index counts elements from the start of a contiguous
array, whatever its shape, and memory need not be aligned.
"""

# mypy: disable-error-code="empty-body"

from typing import Annotated, Any, TypeAlias

import numpy as np

from gramlet.engine.arrays import AnyArray, Number
from gramlet.engine.kernels import inline, instruction

LANES = 16
BYTE_LANES = 32
WORD_LANES = 8

Vector: TypeAlias = Annotated[Any, "vector"]
Pointer: TypeAlias = Annotated[Any, "pointer"]
"""The address of some 64-bit integers. It is indexed like an array, but has no length."""


def padded(length: int) -> int:
    """Return `length` rounded up to whole vectors."""
    return -(-length // LANES) * LANES


@instruction
def load(array: AnyArray, index: int) -> Vector: ...


@instruction
def load_first(array: AnyArray, index: int, count: np.int32) -> Vector:
    """Load `count` values, and zeros for the other lanes without touching their memory."""


@instruction
def load_bytes(array: AnyArray, index: int) -> Vector:
    """Load signed bytes as floats."""


@instruction
def add_byte_pairs(sums: Vector, array: AnyArray, index: int, weights: np.int32) -> Vector:
    """Add to each lane its two signed bytes, times the two signed halves of `weights`.

    `index` is that of `LANES` such pairs. The lanes of `sums` hold 32-bit integers, not floats:
    start with `splat(0)`, and end with `from_integers`.
    """


@instruction
def from_integers(sums: Vector) -> Vector:
    """Return the sums of `add_byte_pairs` as floats."""


@instruction
def store(array: AnyArray, index: int, vector: Vector) -> None: ...


@instruction
def prefetch(array: AnyArray, index: int) -> None:
    """Start to fetch the cache line of an element. Any index is safe."""


@instruction
def prefetch_to_write(array: AnyArray, index: int) -> None:
    """Do what `prefetch` does, and take the line from any other core that has it."""


@instruction
def splat(value: np.float32) -> Vector:
    """Return a vector with `value` in every lane."""


@instruction
def add(left: Vector, right: Vector) -> Vector: ...


@instruction
def subtract(left: Vector, right: Vector) -> Vector: ...


@instruction
def multiply(left: Vector, right: Vector) -> Vector: ...


@instruction
def divide(left: Vector, right: Vector) -> Vector: ...


@instruction
def multiply_add(left: Vector, right: Vector, addend: Vector) -> Vector: ...


@instruction
def maximum(left: Vector, right: Vector) -> Vector:
    """Return the larger value in each lane, or `right` where either is NaN."""


@instruction
def total(vector: Vector) -> np.float32: ...


@instruction
def totals(a: Vector, b: Vector, c: Vector, d: Vector, e: Vector, f: Vector) -> Vector:
    """Return the six vectors' sums in the first six lanes, in little more time than one `total`."""


@instruction
def largest(vector: Vector) -> np.float32: ...


@instruction
def lanes_at_least(left: Vector, right: Vector) -> int:
    """Return a bit for each lane in which `left >= right`."""


@instruction
def lanes_equal(array: AnyArray, index: int, value: np.uint32) -> int:
    """Return a bit for each of `LANES` 32-bit integers that equals `value`."""


@instruction
def words_within(array: AnyArray, index: int, low: int, count: int) -> int:
    """Return a bit for each of `WORD_LANES` 64-bit integers that is in `low + range(count)`."""


@instruction
def bytes_between(array: AnyArray, index: int, low: np.uint8, high: np.uint8) -> int:
    """Return a bit for each of `BYTE_LANES` bytes that lies in `low..high`."""


@instruction
def load_word(array: AnyArray, index: int) -> np.uint64:
    """Load eight bytes as one little-endian integer."""


@instruction
def store_word(array: AnyArray, index: int, word: np.uint64) -> None: ...


@instruction
def trailing_zeros(bits: int) -> int: ...


@instruction
def multiply_high(left: np.uint64, right: np.uint64) -> np.uint64:
    """Return the upper half of a 128-bit product."""


@instruction
def atomic_add(array: AnyArray, index: int, value: int) -> int:
    """Add to a 64-bit integer that threads share, and return what it was."""


@instruction
def atomic_load(array: AnyArray, index: int) -> int:
    """Read such an integer. All that a thread wrote before it added to it is then seen too."""


@instruction
def stack_integers() -> Pointer:
    """Return room for 64 integers on the calling kernel's stack."""


# These three move bits to and from the fields of an IEEE 754 float.
@instruction
def _into_exponent(vector: Vector) -> Vector: ...


@instruction
def _exponent(vector: Vector) -> Vector: ...


@instruction
def _mantissa(vector: Vector) -> Vector: ...


# Constants of `exp` and `log`. The polynomials' coefficients start at the highest power.
_ROUNDER = np.float32(3 * 2**22 + 127)
_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))
# A fit to ln(1 + x) / x, for x from 0 to 1.
_LOG_FIT = tuple(map(np.float32, (0.0415556, -0.157855, 0.3065784, -0.497037, 0.9999456)))


@inline
def _horner(series: Vector, x: Vector, first: Number, second: Number) -> Vector:
    """Take two steps of Horner's rule. A loop over the coefficients would become a jump table."""
    return multiply_add(multiply_add(series, x, splat(first)), x, splat(second))


@inline
def exp(x: Vector) -> Vector:
    """Return e**x for x below 88, to a few parts in a million. Below -87 it stays at e**-87."""
    x = maximum(splat(-87), x)
    # Adding the rounder leaves round(x / ln 2) + 127 in the low bits: a float's exponent field.
    rounded = multiply_add(x, splat(1.4426950408889634), splat(_ROUNDER))
    rest = multiply_add(subtract(rounded, splat(_ROUNDER)), splat(-0.6931471805599453), x)
    series = _horner(splat(_TAYLOR[0]), rest, _TAYLOR[1], _TAYLOR[2])
    series = _horner(series, rest, _TAYLOR[3], _TAYLOR[4])
    series = _horner(series, rest, _TAYLOR[5], _TAYLOR[6])
    return multiply(series, _into_exponent(rounded))


@inline
def log(x: Vector) -> Vector:
    """Return ln x for x from 1 up, to about one part in ten thousand: enough to report a loss."""
    rest = subtract(_mantissa(x), splat(1))
    series = _horner(splat(_LOG_FIT[0]), rest, _LOG_FIT[1], _LOG_FIT[2])
    series = _horner(series, rest, _LOG_FIT[3], _LOG_FIT[4])
    return multiply_add(_exponent(x), splat(0.6931471805599453), multiply(series, rest))
