"""Quantising: choosing the few values that stand for all of one order's, and coding each."""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Floats, Hashes, Number
from gramlet.engine.kernels import kernel

ZEROS = np.array([-0.0, 0.0], np.float32)
"""The first two codes of back-offs. The zeros mean different things, so each keeps its own."""

_LOWEST = -99.0  # The log10 probability that ARPA files give to what is impossible.
_FINE_BINS = 1 << 16
_LLOYD_STEPS = 20
_EVEN_SHARE = 0.1  # Text unlike the model's own needs the rare values too, so each has some weight.


class Uses(NamedTuple):
    """How often each node's probability, and its back-off, go into a score. Only ratios matter."""

    log10_probs: Floats
    backoffs: Floats


def equal_bins(values: Floats, size: int) -> Floats:
    """Return KenLM's codebook: the means of bins that hold equally many of the sorted values."""
    cuts = len(values) * np.arange(size + 1, dtype=np.int64) // size
    filled = np.diff(cuts) > 0
    sums = np.add.reduceat(np.sort(values), cuts[:-1][filled], dtype=np.float64)
    means = np.append(-np.inf, sums / np.diff(cuts)[filled].astype(np.float32))
    return means.astype(np.float32)[np.cumsum(filled)]  # An empty bin repeats the one before it.


def least_squares(values: Floats, size: int, uses: Floats) -> Floats:
    """Return a codebook that lies close to the values as they are used, by Lloyd's algorithm."""
    if not len(values):
        return np.zeros(size, np.float32)
    values = np.maximum(values, np.float32(_LOWEST))
    # Values that are all but equal are first gathered into one point, with their total weight.
    low, high = values.min(), values.max()
    bins = ((values - low) * np.float32(_FINE_BINS / max(high - low, 1))).astype(np.intp)
    weights = uses + (_EVEN_SHARE * uses.mean(dtype=np.float64) or 1)
    masses, moments = np.bincount(bins, weights), np.bincount(bins, weights * values)
    masses, moments = masses[masses > 0], moments[masses > 0]
    if len(masses) <= size and len(distinct := np.unique(values)) <= size:
        return np.pad(distinct, (0, size - len(distinct)), "edge")
    # The best density of codes is the cube root of that of the values. Half of them start evenly
    # spaced instead, so that the rare values in the tails have some.
    points, ranks = moments / masses, np.cumsum(np.cbrt(masses))
    wanted = (np.arange(size - size // 2) + 0.5) / (size - size // 2) * ranks[-1]
    book = np.sort(np.append(np.linspace(low, high, size // 2), np.interp(wanted, ranks, points)))
    for _ in range(_LLOYD_STEPS):
        codes = ((book[1:] + book[:-1]) / 2).searchsorted(points)
        totals = np.bincount(codes, masses, size)
        np.divide(np.bincount(codes, moments, size), totals, out=book, where=totals > 0)
    return np.sort(book).astype(np.float32)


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
