"""Two ways to keep Python and the operating system out of a hot loop."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FAULT_BYTES = 1 << 16  # Linux maps this much of a cached file at each page fault.
_STEP_BYTES = 1 << 24


@contextmanager
def collection_paused() -> Iterator[None]:
    """Hold off the cycle collector, which many new lists would send over the heap repeatedly."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def touch(array: NDArray[Any], seconds: float) -> None:
    """Map as much of a file's array as `seconds` allow. In order, that is far quicker."""
    data, deadline = array.ravel().view(np.uint8), time.monotonic() + seconds
    for start in range(0, len(data), _STEP_BYTES):
        if time.monotonic() < deadline:
            data[start : start + _STEP_BYTES : _FAULT_BYTES].max()
