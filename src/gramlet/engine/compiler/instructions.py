"""The instructions that `simd.py` declares, in portable LLVM.

Each function has the name of its declaration. It is given an `IRBuilder` and LLVM values, with an
array as the pointer to its first element.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from gramlet.engine.simd import BYTE_LANES, LANES, WORD_LANES

_I1, _I8, _I16, _I32, _I64 = map(ir.IntType, (1, 8, 16, 32, 64))
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_I32, LANES)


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


def load(builder: Any, array: Any, index: Any) -> Any:
    return _read(builder, array, index, FLOATS)


def load_first(builder: Any, array: Any, index: Any, count: Any) -> Any:
    wanted = builder.icmp_signed("<", _INTS(list(range(LANES))), _repeat(builder, count))
    address = _address(builder, array, index, FLOATS)
    return _call(builder, "masked.load.v16f32.p0", FLOATS, address, _I32(1), wanted, FLOATS(None))


def load_bytes(builder: Any, array: Any, index: Any) -> Any:
    return builder.sitofp(_read(builder, array, index, ir.VectorType(_I8, LANES)), FLOATS)


def add_byte_pairs(builder: Any, sums: Any, array: Any, index: Any, weights: Any) -> Any:
    # On x86, LLVM turns a sum of neighbouring 16-bit products into one instruction, PMADDWD.
    signed, halves, wide = (ir.VectorType(kind, 2 * LANES) for kind in (_I8, _I16, _I32))
    values = builder.sext(_read(builder, array, index, signed), wide)
    factors = builder.sext(builder.bitcast(_repeat(builder, weights), halves), wide)
    products = builder.mul(values, factors)
    even, odd = (
        builder.shuffle_vector(products, products, _INTS(list(range(first, 2 * LANES, 2))))
        for first in (0, 1)
    )
    added = builder.add(builder.add(even, odd), builder.bitcast(sums, _INTS))
    return builder.bitcast(added, FLOATS)


def from_integers(builder: Any, sums: Any) -> Any:
    return builder.sitofp(builder.bitcast(sums, _INTS), FLOATS)


def store(builder: Any, array: Any, index: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, array, index, FLOATS), align=1)


def prefetch(builder: Any, array: Any, index: Any) -> None:
    address = _address(builder, array, index, _I8)
    _call(builder, "prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


def prefetch_to_write(builder: Any, array: Any, index: Any) -> None:
    address = _address(builder, array, index, _I8)
    _call(builder, "prefetch.p0", ir.VoidType(), address, _I32(1), _I32(3), _I32(1))


def splat(builder: Any, value: Any) -> Any:
    return _repeat(builder, value)


def add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right)


def subtract(builder: Any, left: Any, right: Any) -> Any:
    return builder.fsub(left, right)


def multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right)


def divide(builder: Any, left: Any, right: Any) -> Any:
    return builder.fdiv(left, right)


def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return _call(builder, "fmuladd.v16f32", FLOATS, left, right, addend)


def maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def total(builder: Any, vector: Any) -> Any:
    single = ir.FloatType()
    name = "vector.reduce.fadd.v16f32"
    return _call(builder, name, single, single(-0.0), vector, fastmath=("reassoc",))


def totals(builder: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any) -> Any:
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


def largest(builder: Any, vector: Any) -> Any:
    return _call(builder, "vector.reduce.fmax.v16f32", ir.FloatType(), vector, fastmath=("nnan",))


def lanes_at_least(builder: Any, left: Any, right: Any) -> Any:
    return _mask(builder, builder.fcmp_ordered(">=", left, right))


def lanes_equal(builder: Any, array: Any, index: Any, value: Any) -> Any:
    integers = _read(builder, array, index, _INTS)
    return _mask(builder, builder.icmp_unsigned("==", integers, _repeat(builder, value)))


def words_within(builder: Any, array: Any, index: Any, low: Any, count: Any) -> Any:
    values = _read(builder, array, index, ir.VectorType(_I64, WORD_LANES))
    above_low = builder.sub(values, _repeat(builder, low, WORD_LANES))
    return _mask(
        builder, builder.icmp_unsigned("<", above_low, _repeat(builder, count, WORD_LANES))
    )


def bytes_between(builder: Any, array: Any, index: Any, low: Any, high: Any) -> Any:
    values = _read(builder, array, index, ir.VectorType(_I8, BYTE_LANES))
    above_low = builder.sub(values, _repeat(builder, low, BYTE_LANES))
    span = _repeat(builder, builder.sub(high, low), BYTE_LANES)
    return _mask(builder, builder.icmp_unsigned("<=", above_low, span))


def load_word(builder: Any, array: Any, index: Any) -> Any:
    return _read(builder, array, index, _I64)


def store_word(builder: Any, array: Any, index: Any, word: Any) -> None:
    builder.store(word, _address(builder, array, index, _I64), align=1)


def trailing_zeros(builder: Any, bits: Any) -> Any:
    return _call(builder, "cttz.i64", _I64, bits, _I1(0))


def multiply_high(builder: Any, left: Any, right: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    return builder.trunc(builder.lshr(product, wide(64)), _I64)


def atomic_add(builder: Any, array: Any, index: Any, value: Any) -> Any:
    return builder.atomic_rmw("add", _address(builder, array, index, _I64), value, "acq_rel")


def atomic_load(builder: Any, array: Any, index: Any) -> Any:
    return builder.load_atomic(_address(builder, array, index, _I64), "acquire", align=8)


def stack_integers(builder: Any) -> Any:
    return cgutils.alloca_once(builder, _I64, size=64)


def _into_exponent(builder: Any, vector: Any) -> Any:
    bits = builder.shl(builder.bitcast(vector, _INTS), _repeat(builder, _I32(23)))
    return builder.bitcast(bits, FLOATS)


def _exponent(builder: Any, vector: Any) -> Any:
    bits = builder.lshr(builder.bitcast(vector, _INTS), _repeat(builder, _I32(23)))
    return builder.sitofp(builder.sub(bits, _repeat(builder, _I32(127))), FLOATS)


def _mantissa(builder: Any, vector: Any) -> Any:
    bits = builder.and_(builder.bitcast(vector, _INTS), _repeat(builder, _I32(2**23 - 1)))
    return builder.bitcast(builder.or_(bits, _repeat(builder, _I32(127 << 23))), FLOATS)
