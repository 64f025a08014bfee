import numpy as np

from gramlet.engine import simd
from gramlet.engine.arrays import aligned_zeros
from gramlet.engine.jit import kernel
from gramlet.engine.random import random_below, random_state


@kernel
def exponentials(values, out):
    for at in range(0, len(values), simd.LANES):
        simd.store(out, at, simd.exp(simd.load(values, at)))


@kernel
def reductions(values, count):
    first = simd.load_first(values, 1, count)
    return simd.total(first), simd.largest(first)


@kernel
def rolls(state, out):
    for place in range(len(out)):
        out[place] = random_below(state, 6)


def test_exp_matches_numpy():
    values = np.linspace(-87, 87, 16_000, dtype=np.float32)
    exponentials(values, out := np.empty_like(values))
    np.testing.assert_allclose(out, np.exp(values.astype(float)), rtol=1e-5)


def test_a_partial_load_leaves_the_other_lanes_zero():
    assert reductions(np.array([9, 1, 2, 3, np.nan], np.float32), 3) == (6, 3)


def test_random_numbers_are_even():
    rolls(random_state(np.random.default_rng(0)), out := np.empty(60_000, np.int64))
    np.testing.assert_allclose(np.bincount(out), [10_000] * 6, rtol=0.04)


def test_aligned_zeros_start_on_a_cache_line():
    assert {aligned_zeros(size, 3).ctypes.data % 64 for size in range(1, 30)} == {0}
