import numpy as np
import pytest

from gramlet.engine.arrays import Ints, Ints2d
from gramlet.engine.kernels import kernel
from gramlet.engine.phases import claim, has_ended, in_phases


@kernel
def _running_sums(values: Ints2d, counters: Ints, first: int, stop: int) -> int:
    """Each task adds up the whole of the phase before, so it shows if any of that is not done."""
    tasks = values.shape[1]
    for phase in range(first, stop):
        task, done = claim(counters, phase), 0
        while task < tasks:
            for other in range(tasks):
                values[phase + 1, task] += values[phase, other] * (task + 1) % 1009
            task, done = claim(counters, phase), done + 1
        if not has_ended(counters, phase, done, tasks):
            return phase
    return stop


@pytest.mark.compiler
@pytest.mark.parametrize("threads", [1, 2, 32])
def test_each_task_is_done_once_and_after_the_phase_before(threads):
    values, told = np.zeros((3001, 40), np.int64), []
    values[0] = np.arange(40)
    in_phases(lambda _, *rest: _running_sums(values, *rest), 3000, 700, threads, told.append)
    expected = (values[:-1, None, :] * np.arange(1, 41)[:, None] % 1009).sum(axis=2)
    np.testing.assert_array_equal(values[1:], expected)
    assert sum(told) == 3000


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_frees_the_threads_that_wait(error):
    def work(thread, counters, first, stop):
        if thread == 0:
            raise error
        return first  # The phase never ends.

    with pytest.raises(error):
        in_phases(work, 10, 5, 3, lambda _: None)
