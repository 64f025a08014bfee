"""Quantising: choosing the few values that stand for all of one order's, and coding each."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gramlet.engine.arrays import Floats, Hashes, Number
from gramlet.engine.kernels import kernel

Codebook: TypeAlias = Callable[[Floats, int], Floats]
"""From some values and a size to that many ascending values, which are to stand for them."""

ZEROS = np.array([-0.0, 0.0], np.float32)
"""The first two codes of back-offs. The zeros mean different things, so each keeps its own."""

_LOWEST = -99.0  # The log10 probability that ARPA files give to what is impossible.
_SAMPLE = 1 << 18
_LLOYD_STEPS = 10


def equal_bins(values: Floats, size: int) -> Floats:
    """Return KenLM's codebook: the means of bins that hold equally many of the sorted values."""
    cuts = len(values) * np.arange(size + 1, dtype=np.int64) // size
    filled = np.diff(cuts) > 0
    sums = np.add.reduceat(np.sort(values), cuts[:-1][filled], dtype=np.float64)
    means = np.append(-np.inf, sums / np.diff(cuts)[filled].astype(np.float32))
    return means.astype(np.float32)[np.cumsum(filled)]  # An empty bin repeats the one before it.


def least_squares(values: Floats, size: int) -> Floats:
    """Return a codebook that lies close to all the values, rare ones too, by Lloyd's algorithm."""
    if not len(values):
        return np.zeros(size, np.float32)
    sample = np.sort(np.maximum(values[:: len(values) // _SAMPLE + 1], _LOWEST))
    if len(distinct := np.unique(sample)) <= size:
        return np.pad(distinct, (0, size - len(distinct)), "edge")
    # Half of the codes start evenly spaced, so that the rare values in the tails have some.
    even = np.linspace(max(values.min(), _LOWEST), values.max(), size // 2)
    dense = np.quantile(distinct, (np.arange(size - len(even)) + 0.5) / (size - len(even)))
    book = np.sort(np.append(even, dense)).astype(np.float32)
    sums = np.append(0, np.cumsum(sample, dtype=np.float64))
    for _ in range(_LLOYD_STEPS):
        borders = (book[1:] + book[:-1]) / np.float32(2)
        cuts = np.concatenate([[0], sample.searchsorted(borders), [len(sample)]])
        used = np.diff(cuts) > 0
        book[used] = np.diff(sums[cuts])[used] / np.diff(cuts)[used]
    return book


def encoded(book: Floats, values: Floats) -> Hashes:
    """Return the place in a codebook of the entry nearest to each value; of two, the upper."""
    codes = np.zeros(len(values), np.uint32)
    _encode(book, values, codes)
    return codes


@kernel
def _encode(book: Floats, values: Floats, codes: Hashes) -> None:
    # All the binary searches take each step together, which needs no branch.
    span = len(book)
    while span > 1:
        half: Number = np.uint32(span >> 1)
        for item in range(len(values)):
            codes[item] += half * np.uint32(book[np.uint64(codes[item] + half)] < values[item])
        span -= half
    for item in range(len(values)):
        value, lower = values[item], np.uint64(codes[item])
        upper = min(lower + np.uint64(book[lower] < value), np.uint64(len(book) - 1))
        codes[item] += np.uint32((upper > lower) & (value - book[lower] >= book[upper] - value))
