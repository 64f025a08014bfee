"""Worker threads. Kernels release the GIL, so plain threads use every core and survive a fork."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self, TypeVar

from gramlet.engine.allowance import usable_cores
from gramlet.errors import check_number
from gramlet.limits import MAX_THREADS

if TYPE_CHECKING:
    from concurrent.futures import Future

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_BLAS_TURN = threading.RLock()


def thread_count(wanted: int | None) -> int:
    """Return `wanted`, or else `$GRAMLET_THREADS`, or else the cores that this process may use."""
    check_number("threads", wanted, 1, MAX_THREADS, whole=True)
    if wanted:
        return wanted
    if text := os.environ.get("GRAMLET_THREADS", "").strip():
        number = int(text) if text.isdecimal() else text
        check_number("$GRAMLET_THREADS", number, 1, MAX_THREADS, whole=True)
        return int(number)
    return usable_cores()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep NumPy's matrix routines to one thread, since how they round depends on the number.

    The limit is the whole process's, so threads take turns, or one would lift another's limit.
    """
    from threadpoolctl import threadpool_limits  # Predicting has no use for it.

    with _BLAS_TURN, threadpool_limits(1, "blas"):
        yield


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


class Workers:
    """Threads that work ahead of their callers. Several maps may run on them at once."""

    def __init__(self, threads: int) -> None:
        # Imported here, since it is slow to import and a single prediction has no use for it.
        from concurrent.futures import ThreadPoolExecutor

        self._executor = ThreadPoolExecutor(threads)
        self._most_ahead = 2 * threads  # The maps share this, which bounds the results in memory.
        self._maps: list[None] = []  # A list, because appending and popping need no lock.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
        """Yield `function(piece)` for each piece in order, while the next few are worked on."""
        started: deque[Future[Result]] = deque()
        self._maps.append(None)
        try:
            for each in self._started(function, pieces):
                started.append(each)
                while len(started) > self._most_ahead // len(self._maps):
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            self._maps.pop()

    def _started(
        self, function: Callable[[Piece], Result], pieces: Iterable[Piece]
    ) -> "Iterator[Future[Result]]":
        """Start each piece. An error in getting one takes its turn, after the results before it."""
        from concurrent.futures import Future

        try:
            for piece in pieces:
                yield self._executor.submit(function, piece)
        except Exception as error:
            (failed := Future[Result]()).set_exception(error)
            yield failed


def map_in_order(
    function: Callable[[Piece], Result], pieces: Iterable[Piece], threads: int
) -> Iterator[Result]:
    """Yield what `Workers.map` does, on threads of its own. One thread means the caller alone."""
    if threads == 1 or (isinstance(pieces, Sized) and len(pieces) <= 1):
        yield from map(function, pieces)
    else:
        with Workers(threads) as workers:
            yield from workers.map(function, pieces)
