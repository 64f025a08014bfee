"""Threads that go through short phases together, each phase a few tasks that may run at once.

A phase may last only microseconds, so threads meet inside a kernel, through two atomic counters:

    for phase in range(first, stop):
        task, done = claim(counters, phase), 0
        while task < tasks:
            ...
            task, done = claim(counters, phase), done + 1
        if not has_ended(counters, phase, done, tasks):
            return phase
    return stop

Unlike at a barrier, nobody waits for a thread, but only for the tasks that have been claimed. A
thread that is asleep, or has no core, is left behind and catches up later. So one thread alone can
do everything, and having more threads than cores costs little.
"""

import time
from collections.abc import Callable

import numpy as np

from gramlet.engine.arrays import Ints, Number
from gramlet.engine.kernels import inline
from gramlet.engine.simd import atomic_add, atomic_load
from gramlet.engine.threads import in_threads, spans

_SPINS = 200_000  # About a tenth of a millisecond, after which a task has probably lost its core.
_NAP_SECONDS = 5e-5


def in_phases(
    work: Callable[[int, Ints, int, int], int],
    phases: int,
    at_once: int,
    threads: int,
    advance: Callable[[int], object],
) -> None:
    """Have threads call `work(thread, counters, first, stop)`, a loop like the one above.

    It is given up to `at_once` phases, and `advance` is then told how many. An error in any thread,
    or Ctrl-C, stops them all there.
    """
    counters, stopped = np.zeros(2 * phases, np.int64), False

    def take_part(_: int, thread: int) -> None:
        nonlocal stopped
        try:
            for first, stop in spans(phases, at_once):
                phase = first
                while not stopped and (phase := work(thread, counters, phase, stop)) < stop:
                    time.sleep(_NAP_SECONDS)
                if thread == 0 and not stopped:
                    advance(stop - first)
        except BaseException:
            stopped = True
            raise

    try:
        in_threads(take_part, range(threads), threads)
    finally:
        stopped = True


@inline
def claim(counters: Ints, phase: Number) -> Number:
    """Return the number of a task that no other thread gets. It may be past the last."""
    return atomic_add(counters, phase, 1)


@inline
def has_ended(counters: Ints, phase: Number, done: Number, tasks: Number) -> bool:
    """Count the tasks that this thread has `done`, and wait a moment for the others."""
    # This counter is far from the claims', so that threads which watch it do not slow those down.
    ended, spins = len(counters) // 2 + phase, 0
    if done:
        atomic_add(counters, ended, done)
    while spins < _SPINS and atomic_load(counters, ended) < tasks:
        spins += 1
    return spins < _SPINS
