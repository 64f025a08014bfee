"""A thread's own copy of the output rows that all threads write all the time.

Every token passes through the top of a tree, and a few tokens pass through all of a small
vocabulary. Threads that shared those rows would spend their time taking them from each other. So
each trains a copy for a few milliseconds, in spare rows of the same matrix, and then merges it.
"""

import sys
from typing import NamedTuple

import numpy as np

from gramlet.embedding.binary_loss import GROUP
from gramlet.embedding.tables import assign, dot
from gramlet.engine.arrays import Floats, Floats2d, Ints, Number, aligned_zeros
from gramlet.engine.kernels import inline
from gramlet.engine.simd import LANES, add, load, multiply_add, splat, store, subtract, total

_SMALL_MATRIX = 1 << 18  # numbers: about what a core's own cache holds
_TOP_OF_TREE = 128  # rows
_TOKENS_EACH_ROW, _FEWEST_TOKENS = 16, 1024
# Changes whose squared length is well under this share of their row's simply add up.
_SLIGHT = np.float32(0.05)


class PrivateRows(NamedTuple):
    first: int  # the first of the shared rows
    copy: int  # the first of the spare ones
    originals: Floats2d  # the shared rows as they were when copied
    is_whole: bool  # whether those are all the rows


def private_count(rows: int, width: int, hierarchical: bool) -> int:
    """Return how many of an output matrix's `rows` each thread should have a copy of."""
    if rows * width <= _SMALL_MATRIX:
        return rows
    return min(rows // 16, _TOP_OF_TREE) if hierarchical else 0


def new_private_rows(outputs: Floats, shared: int, thread: int, threads: int) -> PrivateRows:
    """The threads share out the rows after the first `shared`, for copies of the last of those."""
    count = min((len(outputs) - shared) // threads, shared)
    originals = aligned_zeros(count, outputs.shape[1])
    return PrivateRows(shared - count, shared + thread * count, originals, count == shared)


def tokens_between_merges(private: PrivateRows) -> int:
    """The fewer the rows, the sooner the copies drift apart, and the less a merge costs."""
    if not private.is_whole:
        return sys.maxsize
    return max(_TOKENS_EACH_ROW * len(private.originals), _FEWEST_TOKENS)


@inline
def copy_private(private: PrivateRows, outputs: Floats) -> None:
    for row in range(len(private.originals)):
        assign(private.originals[row], outputs[private.first + row])
        assign(outputs[private.copy + row], private.originals[row])


@inline
def redirect(private: PrivateRows, rows: Ints, start: Number, stop: Number) -> None:
    """Where a row in `rows[start:stop]` has a private copy, name that instead."""
    first, copy, originals, _ = private
    if len(originals):
        for group in range(start, stop, LANES):
            for offset in range(GROUP):
                place = np.uint64(group + offset)
                is_copied = np.uint64(rows[place] - first) < np.uint64(len(originals))
                rows[place] += (copy - first) * is_copied


@inline
def merge_private(private: PrivateRows, outputs: Floats) -> None:
    """Add this thread's change to each row, less what others have already done in its direction.

    Where all learn much the same, the sum of their changes would overshoot, and elsewhere the mean
    would waste them. A cluster's replicas are combined by the same rule.
    """
    for row in range(len(private.originals)):
        shared, own = outputs[private.first + row], outputs[private.copy + row]
        before, squares, products = private.originals[row], splat(0), splat(0)
        for column in range(0, len(before), LANES):
            start = load(before, column)
            others, change = (
                subtract(load(shared, column), start),
                subtract(load(own, column), start),
            )
            squares = multiply_add(others, others, squares)
            products = multiply_add(others, change, products)
        moved = total(squares)
        repeated = min(max(total(products), np.float32(0)), moved)
        share = splat(-repeated / (moved + _SLIGHT * dot(before, before) + np.float32(1e-30)))
        for column in range(0, len(before), LANES):
            start, now = load(before, column), load(shared, column)
            change = multiply_add(share, subtract(now, start), subtract(load(own, column), start))
            store(shared, column, add(now, change))
