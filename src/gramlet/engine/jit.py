"""The decorators that turn Python functions into machine code.

Kernels check no bounds and cannot allocate: their wrappers hand them every array, scratch space
included. In return, passing an array costs no atomic reference count.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from gramlet.engine.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use a function that Python calls. It is cached and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it. Python itself must not call it."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )
