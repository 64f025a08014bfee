"""Worker threads. Kernels release the GIL, so plain threads use every core and survive a fork."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

Piece = TypeVar("Piece")


def all_cores() -> int:
    """Return the number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spans(total: int, step: int) -> list[tuple[int, int]]:
    """Return `range(total)` cut into (start, stop) pairs of at most `step`."""
    return [(start, min(start + step, total)) for start in range(0, total, step)]


def in_threads(work: Callable[[int, Piece], object], pieces: Iterable[Piece], threads: int) -> None:
    """Call `work(thread, piece)` for each piece, on up to `threads` threads numbered from 0.

    The caller is thread 0. An error in any thread, or Ctrl-C, stops them all after their current
    piece, so a piece should take a fraction of a second.
    """
    queue = list(pieces)[::-1]
    errors: list[BaseException] = []

    def take_pieces(thread: int) -> None:
        try:
            while not errors:
                try:
                    piece = queue.pop()
                except IndexError:
                    return
                work(thread, piece)
        except BaseException as error:
            errors.append(error)

    helpers = [
        threading.Thread(target=take_pieces, args=(thread,), daemon=True)
        for thread in range(1, min(threads, len(queue)))
    ]
    try:
        for helper in helpers:
            helper.start()
        take_pieces(0)
    finally:
        queue.clear()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
