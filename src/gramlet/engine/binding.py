"""Kernel calls that cost a tenth of a microsecond, for one short text at a time.

An ordinary call works out the type of each argument and then unpacks every array in it, which for
a whole model takes longer than scoring a sentence. A bound call has both done once.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.datamodel.models import PointerModel
from numba.core.types.misc import CPointer
from numba.extending import NativeValue, intrinsic, register_model, unbox

from gramlet.engine.jit import kernel


class _Pinned(CPointer):  # type: ignore[misc]
    """A pointer to a value in Numba's own layout. Python passes it as an integer."""


register_model(_Pinned)(PointerModel)


def _unbox_pinned(kind: Any, integer: Any, call: Any) -> Any:
    address = call.pyapi.long_as_voidptr(integer)
    return NativeValue(call.builder.bitcast(address, call.context.get_value_type(kind)))


unbox(_Pinned)(_unbox_pinned)


def bind(function: Any, fixed: tuple[Any, ...], *example: Any) -> Callable[..., Any]:
    """Return `function` with its first argument bound. The kernel gets `fixed` from `unpin`.

    The other arguments must be numbers, of the types in `example`.
    """
    kind = numba.typeof(fixed)
    memory = np.empty(_size_bound(fixed), np.int64)
    pin: Any = _pin
    pin.compile((_Pinned(kind), kind))(memory.ctypes.data, fixed)
    entry_point = function.compile((_Pinned(kind), *map(numba.typeof, example)))
    bound = functools.partial(entry_point, memory.ctypes.data)
    vars(bound)["keep_alive"] = memory, fixed
    return bound


def _size_bound(value: Any) -> int:
    """Return at least as many 8-byte words as Numba needs for an array, number or tuple."""
    if isinstance(value, tuple):
        return sum(map(_size_bound, value))
    return 5 + 2 * np.ndim(value)


def _load(_: Any, pinned: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.unpack_value(builder, pinned.dtype, values[0])

    return pinned.dtype(pinned), generate


def _store(_: Any, pinned: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        context.pack_value(builder, value, values[1], values[0])
        return values[0]

    return pinned(pinned, value), generate


unpin, _put = intrinsic(_load), intrinsic(_store)


@kernel
def _pin(pinned: Any, value: Any) -> None:
    _put(pinned, value)
