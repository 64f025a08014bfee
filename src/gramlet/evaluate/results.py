"""What every task's figures share: bootstrap intervals (Efron 1979), and having nothing to score.

An interval holds the middle 95% of a figure over resamples of the items. The seed is fixed.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramlet.engine.arrays import Doubles, Doubles2d, Ids, Ids2d, Number
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.threads import spans
from gramlet.errors import InputError

Interval: TypeAlias = tuple[float, float]

_RESAMPLES = 1000
_PICKS_AT_ONCE = 1 << 18
_MOST_GROUPS = 1000


class NothingToScoreError(InputError):
    """A file is sound, but the model knows too little of it for any figure."""


@dataclass(frozen=True)
class Correlation:
    """The figures are None unless both the cosines and the scores vary."""

    spearman: float | None
    spearman_interval: Interval | None
    pearson: float | None
    pearson_interval: Interval | None
    pairs: int


def interval_of(resampled: ArrayLike) -> Interval:
    low, high = np.percentile(np.asarray(resampled), [2.5, 97.5]).tolist()
    return low, high


def resampled_means(values: NDArray[Any], seed: int = 0) -> Doubles:
    """Return the mean of each resample. `values` are of few kinds, so only counts are drawn."""
    kinds, counts = np.unique(values, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(values), counts / len(values), _RESAMPLES)
    means: Doubles = draws @ kinds / len(values)
    return means


def accuracy_of(credits: NDArray[Any]) -> tuple[float, Interval]:
    """Return the mean of each item's credit, and its interval."""
    return float(credits.mean()), interval_of(resampled_means(credits))


class _Column(NamedTuple):
    """Item `i` has `values[levels[i]]`. The values ascend, and `ranks` is room for theirs."""

    levels: Ids
    values: Doubles
    ranks: Doubles

    @classmethod
    def of(cls, numbers: NDArray[Any]) -> "_Column":
        values, levels = np.unique(numbers.astype(np.float64), return_inverse=True)
        return cls(levels.astype(np.int32), values, np.empty_like(values))


def resampled_ratios(totals: Doubles, sizes: NDArray[Any]) -> Doubles:
    """Return the sum of `totals` over that of `sizes`: of all the items, then of each resample.

    Lists of one length get the same resamples. Many items are drawn in random groups, which gives
    the same spread in less time.
    """
    generator, count = np.random.default_rng(0), min(len(totals), _MOST_GROUPS)
    groups = generator.permutation(len(totals)) % count
    picks = np.vstack([np.arange(count), generator.integers(count, size=(_RESAMPLES, count))])
    above, below = (np.bincount(groups, each)[picks].sum(axis=1) for each in (totals, sizes))
    return np.asarray(above / below)


def correlate(scores: NDArray[Any], cosines: NDArray[Any]) -> Correlation:
    figures, size = resampled_correlations(scores, cosines), len(scores)
    if np.isnan(figures[0, 0]):
        return Correlation(None, None, None, None, size)
    spearman, pearson = figures[np.isfinite(figures).all(axis=1)].T
    return Correlation(
        float(spearman[0]), interval_of(spearman), float(pearson[0]), interval_of(pearson), size
    )


def resampled_correlations(scores: NDArray[Any], cosines: NDArray[Any]) -> Doubles2d:
    """Return Spearman and Pearson, or NaN: of all the items, then of each resample.

    Lists of one length get the same resamples. The items are sorted once, so each of those takes
    linear time.
    """
    x, y, size = _Column.of(scores), _Column.of(cosines), len(scores)
    figures, generator = np.full((1 + _RESAMPLES, 2), np.nan), np.random.default_rng(0)
    if min(len(x.values), len(y.values)) >= 2:
        _correlate(x, y, np.arange(size, dtype=np.int32)[None], figures[:1])
        for start, stop in spans(_RESAMPLES, 1 + _PICKS_AT_ONCE // size):
            picks = generator.integers(size, size=(stop - start, size), dtype=np.int32)
            _correlate(x, y, picks, figures[1 + start : 1 + stop])
    return np.where(np.isfinite(figures), figures.clip(-1, 1), np.nan)


@kernel
def _correlate(x: _Column, y: _Column, picks: Ids2d, figures: Doubles2d) -> None:
    """Give each row of `picks` its Spearman and Pearson. The first is NaN if a side is constant."""
    for row in range(len(picks)):
        x_mean, y_mean = _rank(x, picks[row]), _rank(y, picks[row])
        rr = ss = rs = xx = yy = xy = 0.0
        for item in picks[row]:
            i, j = np.uint32(x.levels[np.uint32(item)]), np.uint32(y.levels[np.uint32(item)])
            r, s, a, b = x.ranks[i], y.ranks[j], x.values[i] - x_mean, y.values[j] - y_mean
            rr, ss, rs = rr + r * r, ss + s * s, rs + r * s
            xx, yy, xy = xx + a * a, yy + b * b, xy + a * b
        figures[row, 0], figures[row, 1] = rs / np.sqrt(rr * ss), xy / np.sqrt(xx * yy)


@inline
def _rank(column: _Column, picks: Ids) -> Number:
    """Set each value's mean rank among `picks`, less the middle one, and return their mean."""
    ranks = column.ranks
    for level in range(len(ranks)):
        ranks[level] = 0
    for item in picks:
        ranks[np.uint32(column.levels[np.uint32(item)])] += 1
    below, total = -len(picks) / 2, 0.0
    for level in range(len(ranks)):
        count = ranks[level]
        ranks[level], below = below + count / 2, below + count
        total += count * column.values[level]
    return total / len(picks)
