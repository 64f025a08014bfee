"""Worker threads. Kernels release the GIL, so plain threads use every core and survive a fork."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from gramlet.errors import check_number
from gramlet.limits import MAX_THREADS

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def thread_count(wanted: int | None) -> int:
    """Return `wanted`, or by default the number of cores that this process may use."""
    check_number("threads", wanted, 1, MAX_THREADS, whole=True)
    if wanted:
        return wanted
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


def map_in_threads(
    function: Callable[[Piece], Result], pieces: Sequence[Piece], threads: int
) -> Iterator[Result]:
    """Yield `function(piece)` for each piece in order, holding only a few results at a time."""
    results: dict[int, Result] = {}

    def work(_: int, number: int) -> None:
        results[number] = function(pieces[number])

    for start, stop in spans(len(pieces), 8 * threads):
        in_threads(work, range(start, stop), threads)
        yield from map(results.pop, range(start, stop))
