"""Vector and bit instructions for kernels, in portable LLVM.

A vector is `LANES` float32 values: one cache line, and one register under AVX-512. LLVM splits it
into two under AVX2 and four under NEON. An index counts elements from the start of a contiguous
array, whatever its shape, and memory need not be aligned.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import CPointer
from numba.extending import intrinsic, models, register_model

from gramlet.engine.jit import inline

LANES = 16
BYTE_LANES = 32
WORD_LANES = 8

Vector: TypeAlias = Any

_I1, _I8, _I32, _I64 = map(ir.IntType, (1, 8, 32, 64))
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_I32, LANES)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("float32x16")
_ARRAY = object()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def padded(length: int) -> int:
    """Return `length` rounded up to whole vectors."""
    return -(-length // LANES) * LANES


def _instruction(result: Any, *kinds: Any) -> Callable[[Any], Callable[..., Any]]:
    """Turn `emit(builder, *values)` into a function for kernels. Arrays reach it as pointers."""

    def define(emit: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(given)(context, builder, value).data if kind is _ARRAY else value
                for kind, given, value in zip(kinds, signature.args, values, strict=True)
            ]
            value = emit(builder, *operands)
            return context.get_dummy_value() if result == types.void else value

        @functools.wraps(emit)
        def choose_types(_: Any, *given: Any) -> Any:
            pairs = zip(kinds, given, strict=True)
            return result(*(actual if kind is _ARRAY else kind for kind, actual in pairs)), generate

        return intrinsic(choose_types)

    return define


def _call(builder: Any, name: str, result: Any, *operands: Any, fastmath: Any = ()) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, operands, fastmath=fastmath)


def _address(builder: Any, array: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array, [index]), kind.as_pointer())


def _read(builder: Any, array: Any, index: Any, kind: Any) -> Any:
    return builder.load(_address(builder, array, index, kind), align=1)


def _repeat(builder: Any, value: Any, lanes: int = LANES) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_I32, lanes)(None))


def _mask(builder: Any, lanes: Any) -> Any:
    return builder.zext(builder.bitcast(lanes, ir.IntType(lanes.type.count)), _I64)


@_instruction(_VECTOR, _ARRAY, types.int64)
def load(builder: Any, array: Any, index: Any) -> Any:
    return _read(builder, array, index, _FLOATS)


@_instruction(_VECTOR, _ARRAY, types.int64, types.int32)
def load_first(builder: Any, array: Any, index: Any, count: Any) -> Any:
    """Load `count` values, and zeros for the other lanes without touching their memory."""
    wanted = builder.icmp_signed("<", _INTS(list(range(LANES))), _repeat(builder, count))
    address = _address(builder, array, index, _FLOATS)
    return _call(builder, "masked.load.v16f32.p0", _FLOATS, address, _I32(1), wanted, _FLOATS(None))


@_instruction(_VECTOR, _ARRAY, types.int64)
def load_bytes(builder: Any, array: Any, index: Any) -> Any:
    """Load signed bytes as floats."""
    return builder.sitofp(_read(builder, array, index, ir.VectorType(_I8, LANES)), _FLOATS)


@_instruction(types.void, _ARRAY, types.int64, _VECTOR)
def store(builder: Any, array: Any, index: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, array, index, _FLOATS), align=1)


@_instruction(types.void, _ARRAY, types.int64)
def prefetch(builder: Any, array: Any, index: Any) -> None:
    """Start to fetch the cache line of an element. Any index is safe."""
    address = _address(builder, array, index, _I8)
    _call(builder, "prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


@_instruction(types.void, _ARRAY, types.int64)
def prefetch_to_write(builder: Any, array: Any, index: Any) -> None:
    """Do what `prefetch` does, and take the line from any other core that has it."""
    address = _address(builder, array, index, _I8)
    _call(builder, "prefetch.p0", ir.VoidType(), address, _I32(1), _I32(3), _I32(1))


@_instruction(_VECTOR, types.float32)
def splat(builder: Any, value: Any) -> Any:
    return _repeat(builder, value)


@_instruction(_VECTOR, _VECTOR, _VECTOR)
def add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right)


@_instruction(_VECTOR, _VECTOR, _VECTOR)
def subtract(builder: Any, left: Any, right: Any) -> Any:
    return builder.fsub(left, right)


@_instruction(_VECTOR, _VECTOR, _VECTOR)
def multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right)


@_instruction(_VECTOR, _VECTOR, _VECTOR)
def divide(builder: Any, left: Any, right: Any) -> Any:
    return builder.fdiv(left, right)


@_instruction(_VECTOR, _VECTOR, _VECTOR, _VECTOR)
def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return _call(builder, "fmuladd.v16f32", _FLOATS, left, right, addend)


@_instruction(_VECTOR, _VECTOR, _VECTOR)
def maximum(builder: Any, left: Any, right: Any) -> Any:
    """Return the larger value in each lane, or `right` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_instruction(types.float32, _VECTOR)
def total(builder: Any, vector: Any) -> Any:
    single = ir.FloatType()
    name = "vector.reduce.fadd.v16f32"
    return _call(builder, name, single, single(-0.0), vector, fastmath=("reassoc",))


@_instruction(_VECTOR, *[_VECTOR] * 6)
def totals(builder: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> Any:
    """Return the `total` of each vector in the first six lanes, for little more than one costs."""

    def shuffle(left: Any, right: Any, lanes: list[int]) -> Any:
        return builder.shuffle_vector(left, right, ir.VectorType(_I32, len(lanes))(lanes))

    def fold(left: Any, right: Any, lanes: list[int], gap: int) -> Any:
        others = [lane + gap for lane in lanes]
        return builder.fadd(shuffle(left, right, lanes), shuffle(left, right, others))

    # Neighbours are added within each run of four lanes first, which every processor does quickly.
    pairs = [run + lane for run in range(0, LANES, 4) for lane in (0, 2, LANES, LANES + 2)]
    ab, cd, ef = (fold(left, right, pairs, 1) for left, right in ((a, b), (c, d), (e, f)))
    halves = fold(fold(ab, cd, pairs, 1), fold(ef, ef, pairs, 1), [*range(8), *range(16, 24)], 8)
    summed = fold(halves, halves, [*range(4), *range(8, 12)], 4)
    return shuffle(summed, summed.type(None), list(range(LANES)))


@_instruction(types.float32, _VECTOR)
def largest(builder: Any, vector: Any) -> Any:
    return _call(builder, "vector.reduce.fmax.v16f32", ir.FloatType(), vector, fastmath=("nnan",))


@_instruction(types.int64, _VECTOR, _VECTOR)
def lanes_at_least(builder: Any, left: Any, right: Any) -> Any:
    """Return a bit for each lane in which `left >= right`."""
    return _mask(builder, builder.fcmp_ordered(">=", left, right))


@_instruction(types.int64, _ARRAY, types.int64, types.uint32)
def lanes_equal(builder: Any, array: Any, index: Any, value: Any) -> Any:
    """Return a bit for each of `LANES` 32-bit integers that equals `value`."""
    integers = _read(builder, array, index, _INTS)
    return _mask(builder, builder.icmp_unsigned("==", integers, _repeat(builder, value)))


@_instruction(types.int64, _ARRAY, types.int64, types.int64, types.int64)
def words_within(builder: Any, array: Any, index: Any, low: Any, count: Any) -> Any:
    """Return a bit for each of `WORD_LANES` 64-bit integers that is in `low + range(count)`."""
    values = _read(builder, array, index, ir.VectorType(_I64, WORD_LANES))
    above_low = builder.sub(values, _repeat(builder, low, WORD_LANES))
    return _mask(
        builder, builder.icmp_unsigned("<", above_low, _repeat(builder, count, WORD_LANES))
    )


@_instruction(types.int64, _ARRAY, types.int64, types.uint8, types.uint8)
def bytes_between(builder: Any, array: Any, index: Any, low: Any, high: Any) -> Any:
    """Return a bit for each of `BYTE_LANES` bytes that lies in `low..high`."""
    values = _read(builder, array, index, ir.VectorType(_I8, BYTE_LANES))
    above_low = builder.sub(values, _repeat(builder, low, BYTE_LANES))
    span = _repeat(builder, builder.sub(high, low), BYTE_LANES)
    return _mask(builder, builder.icmp_unsigned("<=", above_low, span))


@_instruction(types.uint64, _ARRAY, types.int64)
def load_word(builder: Any, array: Any, index: Any) -> Any:
    """Load eight bytes as one little-endian integer."""
    return _read(builder, array, index, _I64)


@_instruction(types.void, _ARRAY, types.int64, types.uint64)
def store_word(builder: Any, array: Any, index: Any, word: Any) -> None:
    builder.store(word, _address(builder, array, index, _I64), align=1)


@_instruction(types.int64, types.int64)
def trailing_zeros(builder: Any, bits: Any) -> Any:
    return _call(builder, "cttz.i64", _I64, bits, _I1(0))


@_instruction(types.uint64, types.uint64, types.uint64)
def multiply_high(builder: Any, left: Any, right: Any) -> Any:
    """Return the upper half of a 128-bit product."""
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    return builder.trunc(builder.lshr(product, wide(64)), _I64)


@_instruction(CPointer(types.int64))
def stack_integers(builder: Any) -> Any:
    """Return room for 64 integers on the calling kernel's stack."""
    return cgutils.alloca_once(builder, _I64, size=64)


@_instruction(_VECTOR, _VECTOR)
def _into_exponent(builder: Any, vector: Any) -> Any:
    bits = builder.shl(builder.bitcast(vector, _INTS), _repeat(builder, _I32(23)))
    return builder.bitcast(bits, _FLOATS)


@_instruction(_VECTOR, _VECTOR)
def _exponent(builder: Any, vector: Any) -> Any:
    bits = builder.lshr(builder.bitcast(vector, _INTS), _repeat(builder, _I32(23)))
    return builder.sitofp(builder.sub(bits, _repeat(builder, _I32(127))), _FLOATS)


@_instruction(_VECTOR, _VECTOR)
def _mantissa(builder: Any, vector: Any) -> Any:
    bits = builder.and_(builder.bitcast(vector, _INTS), _repeat(builder, _I32(2**23 - 1)))
    return builder.bitcast(builder.or_(bits, _repeat(builder, _I32(127 << 23))), _FLOATS)


_ROUNDER = np.float32(3 * 2**22 + 127)
_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))
_LOG_FIT = tuple(
    map(np.float32, (0.0415556, -0.157855, 0.3065784, -0.497037, 0.9999456))
)  # ln(1 + x) / x


@inline
def exp(x: Vector) -> Vector:
    """Return e**x for x below 88, to a few parts in a million. Below -87 it stays at e**-87."""
    x = maximum(splat(-87), x)
    # Adding the rounder leaves round(x / ln 2) + 127 in the low bits: a float's exponent field.
    rounded = multiply_add(x, splat(1.4426950408889634), splat(_ROUNDER))
    rest = multiply_add(subtract(rounded, splat(_ROUNDER)), splat(-0.6931471805599453), x)
    series = splat(0)
    for coefficient in _TAYLOR:
        series = multiply_add(series, rest, splat(coefficient))
    return multiply(series, _into_exponent(rounded))


@inline
def log(x: Vector) -> Vector:
    """Return ln x for x from 1 up, to about one part in ten thousand: enough to report a loss."""
    rest, series = subtract(_mantissa(x), splat(1)), splat(0)
    for coefficient in _LOG_FIT:
        series = multiply_add(series, rest, splat(coefficient))
    return multiply_add(_exponent(x), splat(0.6931471805599453), multiply(series, rest))
