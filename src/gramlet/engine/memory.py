"""Avoiding two hidden costs of a large batch: garbage collection and page faults."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Floats

_FAULT_BYTES = 1 << 16  # Linux maps this much of a cached file at each page fault.
_STEP_BYTES = 1 << 24
_HUGE_PAGE_BYTES = 1 << 21


@contextmanager
def collection_paused() -> Iterator[None]:
    """Pause the garbage collector, which would scan the heap again and again as lists are made."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def empty_rows(rows: int, width: int) -> Floats:
    """Return a matrix to be filled, which lies wholly on huge pages if it is large.

    NumPy asks Linux for those, but the ends of its arrays share theirs with other memory. So they
    are faulted in as small pages, some hundreds of them. Room that is never written costs nothing.
    """
    if (size := 4 * rows * width) < 2 * _HUGE_PAGE_BYTES:
        return np.empty((rows, width), np.float32)
    memory = np.empty(size + 2 * _HUGE_PAGE_BYTES, np.uint8)
    start = -memory.ctypes.data % _HUGE_PAGE_BYTES
    return memory[start : start + size].view(np.float32).reshape(rows, width)


def touch(array: NDArray[Any], seconds: float) -> None:
    """Read a byte from each page of a memory-mapped array, for at most `seconds`.

    Faulting the pages in order is far quicker than leaving it to a kernel's scattered reads.
    """
    data, deadline = array.ravel().view(np.uint8), time.monotonic() + seconds
    for start in range(0, len(data), _STEP_BYTES):
        if time.monotonic() < deadline:
            data[start : start + _STEP_BYTES : _FAULT_BYTES].max()
