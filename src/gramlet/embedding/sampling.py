"""Drawing from a fixed distribution in constant time, by Walker's alias method."""

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Hashes, Hashes2d, Ints, Number, Words64
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.random import random_bits
from gramlet.engine.simd import prefetch


def alias_table(weights: NDArray[np.floating]) -> Hashes:
    """Return for each outcome its chance to be kept when hit, out of 2**32, and else its alias."""
    table = np.column_stack([np.zeros(len(weights)), np.arange(len(weights))]).astype(np.uint32)
    shares = weights.astype(np.float64) * (len(weights) / weights.sum())
    _pair_up(shares, np.argsort(shares, kind="stable"), table)
    return table


@kernel
def _pair_up(shares: NDArray[np.float64], rising: Ints, table: Hashes2d) -> None:
    """Fill each slot whose share is under 1 from the largest share, until that is under 1 too."""
    poor, rich = 0, len(rising) - 1
    while poor < rich:
        if shares[rising[rich]] < 1:
            taker = rising[rich]
            rich -= 1
        else:
            taker = rising[poor]
            poor += 1
        table[taker, 0] = min(max(shares[taker], 0) * 2**32, 2**32 - 1)
        table[taker, 1] = rising[rich]
        shares[rising[rich]] -= 1 - shares[taker]


@inline
def draw(table: Hashes, state: Words64) -> Number:
    bits = random_bits(state)
    slot = _slot(table, bits)
    other = np.int64(table[slot, 1])  # Chosen by arithmetic: a branch would be mispredicted.
    return other + (np.int64(slot) - other & -np.int64(np.uint32(bits) < table[slot, 0]))


@inline
def prefetch_draws(table: Hashes, state: Words64, count: Number) -> None:
    """Start to fetch the entries that the next `count` random numbers would draw."""
    now = state[0]
    for _ in range(count):
        prefetch(table, 2 * np.int64(_slot(table, random_bits(state))))
    state[0] = now


@inline
def _slot(table: Hashes, bits: Number) -> Number:
    return (bits >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)
