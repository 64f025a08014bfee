"""Names for the array types that kernels take, and the layout of ragged data.

Ragged data is a list of lists, held as one flat array and the offsets at which the lists start.
"""

import math
from itertools import pairwise
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

# As a kernel's argument, each of these is contiguous and has one dimension. Elsewhere, only the
# type of the elements is meant.
Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Ids: TypeAlias = NDArray[np.int32]
Ints: TypeAlias = NDArray[np.int64]
Hashes: TypeAlias = NDArray[np.uint32]
Words64: TypeAlias = NDArray[np.uint64]

# The annotation gives the number of dimensions. Rows lie one after another, as in C.
Bytes2d: TypeAlias = Annotated[Bytes, 2]
Floats2d: TypeAlias = Annotated[Floats, 2]
Floats3d: TypeAlias = Annotated[Floats, 3]
Floats4d: TypeAlias = Annotated[Floats, 4]
Doubles2d: TypeAlias = Annotated[Doubles, 2]
Ids2d: TypeAlias = Annotated[Ids, 2]
Ints2d: TypeAlias = Annotated[Ints, 2]
Hashes2d: TypeAlias = Annotated[Hashes, 2]

AnyArray: TypeAlias = NDArray[Any]

PythonBytes: TypeAlias = Annotated[Any, bytes]
"""A kernel's argument that is `bytes` to the caller, and `Bytes` to the kernel, with no copy."""

Number: TypeAlias = Any
"""A scalar inside a kernel, where Numba's rules of arithmetic apply and not NumPy's.

The compiler infers its type, so it cannot be the type of a kernel's argument.
"""

CACHE_LINE = 64

Integer = TypeVar("Integer", bound=np.integer)


def offsets_of(lengths: ArrayLike) -> Ints:
    """Return the offsets of ragged data: item `i` owns `offsets[i]:offsets[i + 1]`."""
    lengths = np.asarray(lengths, np.int64)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ragged_take(offsets: Ints, items: NDArray[np.integer]) -> tuple[Ints, Ints]:
    """Return the flat positions that `items` own, one item after another, and their offsets."""
    lengths = offsets[1:][items] - offsets[items]
    taken = offsets_of(lengths)
    return np.arange(taken[-1]) + np.repeat(offsets[items] - taken[:-1], lengths), taken


def ragged_spans(offsets: Ints, size: int) -> list[tuple[int, int]]:
    """Return (start, stop) ranges of whole items, each with about `size` values in all."""
    # An item counts as one more value, so that a long run of empty ones is cut up too.
    load = offsets + np.arange(len(offsets))
    cuts = np.searchsorted(load, np.arange(load[0], load[-1], size))
    return list(pairwise(sorted({*cuts.tolist(), len(offsets) - 1})))


def sorted_distinct(values: NDArray[Integer]) -> NDArray[Integer]:
    """Return what `np.unique` does. Recent versions of that hash the values, which is slower."""
    ordered = np.sort(values, axis=None)
    return ordered[is_first_of_run(ordered)]


def is_first_of_run(values: NDArray[Any]) -> Flags:
    """Return whether each value differs from the one before it."""
    first = np.ones(len(values), np.bool_)
    first[1:] = values[1:] != values[:-1]
    return first


def aligned_zeros(*shape: int) -> Floats:
    """Return zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(map(int, shape))
    memory = np.zeros(size + CACHE_LINE // 4, np.float32)
    start = -memory.ctypes.data % CACHE_LINE // 4
    return memory[start : start + size].reshape(shape)
