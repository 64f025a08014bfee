"""A thread's own copy of the rows that all threads write all the time.

Every token passes through the top of a tree, and a few tokens pass through all of a small
vocabulary. Threads that shared those rows would spend their time taking them from each other. So
each trains a copy for a few milliseconds, and then merges it. A small matrix is copied whole. The
top of a large tree is copied to spare rows at the end of its own matrix.
"""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.binary_loss import GROUP
from gramlet.embedding.tables import assign, dot
from gramlet.engine.arrays import Floats, Floats2d, Ints, Number, aligned_zeros
from gramlet.engine.kernels import inline
from gramlet.engine.simd import LANES, add, load, multiply_add, splat, store, subtract, total

_SMALL_MATRIX = 1 << 18  # numbers: about what a core's own cache holds
_TOP_OF_TREE = 128  # rows
# Changes whose squared length is well under this share of their row's simply add up.
_SLIGHT = np.float32(0.05)


class PrivateRows(NamedTuple):
    shared: Floats2d
    own: Floats2d
    originals: Floats2d  # the shared rows as they were when copied
    first: int = 0  # where the shared rows start in their matrix
    shift: int = 0  # how much further on the copy lies, if it is in the same matrix

    def matrix(self, shared: Floats) -> Floats:
        """Return what the thread is to train in place of the `shared` matrix."""
        return self.own if len(self.own) and not self.shift else shared


def spare_count(rows: int, width: int, threads: int) -> int:
    """Return how many spare rows the matrix of a tree needs."""
    is_wanted = threads > 1 and rows * width > _SMALL_MATRIX
    return threads * min(rows // 16, _TOP_OF_TREE) * is_wanted


def new_private_rows(matrix: Floats, rows: int, thread: int, threads: int) -> PrivateRows:
    """The threads share out any rows after the first `rows`, for copies of the last of those."""
    width = matrix.shape[1]
    if threads > 1 and rows * width <= _SMALL_MATRIX:
        return PrivateRows(matrix[:rows], aligned_zeros(rows, width), aligned_zeros(rows, width))
    count = min((len(matrix) - rows) // threads, rows)
    first, shift = rows - count, (thread + 1) * count
    own = matrix[first + shift : rows + shift]
    return PrivateRows(matrix[first:rows], own, aligned_zeros(count, width), first, shift)


@inline
def copy_private(private: PrivateRows) -> None:
    for row in range(len(private.own)):
        assign(private.originals[row], private.shared[row])
        assign(private.own[row], private.originals[row])


@inline
def redirect(private: PrivateRows, rows: Ints, start: Number, stop: Number) -> None:
    """Where a decision in `rows[start:stop]` has a copy among the spare rows, name that instead."""
    for group in range(start, stop if private.shift else start, LANES):
        for offset in range(GROUP):
            place = np.uint64(group + offset)
            is_copied = np.uint64(rows[place] - private.first) < np.uint64(len(private.own))
            rows[place] += private.shift * is_copied


@inline
def merge_private(private: PrivateRows) -> None:
    """Add this thread's change to each row, less what others have already done in its direction.

    Where all learn much the same, the sum of their changes would overshoot, and elsewhere the mean
    would waste them. A cluster's replicas are combined by the same rule.
    """
    for row in range(len(private.own)):
        shared, own, before = private.shared[row], private.own[row], private.originals[row]
        squares = products = splat(0)
        for column in range(0, len(before), LANES):
            start = load(before, column)
            others = subtract(load(shared, column), start)
            squares = multiply_add(others, others, squares)
            products = multiply_add(others, subtract(load(own, column), start), products)
        moved = total(squares)
        repeated = min(max(total(products), np.float32(0)), moved)
        share = splat(-repeated / (moved + _SLIGHT * dot(before, before) + np.float32(1e-30)))
        for column in range(0, len(before), LANES):
            start, now = load(before, column), load(shared, column)
            change = multiply_add(share, subtract(now, start), subtract(load(own, column), start))
            store(shared, column, add(now, change))
