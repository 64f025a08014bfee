"""A tree's paths, laid out so that listing a word's decisions takes a few copies and no walk.

A *stretch* is the six steps up from a leaf or an inner node, which make one group of `Decisions`.
Walking those would wait on memory at each step, and that took a fifth of hierarchical CBOW's time.
Stretches are indexed as `parents_of` is.
"""

import numpy as np

from gramlet.embedding.binary_loss import GROUP, Decisions
from gramlet.engine.arrays import Bytes2d, Ids, Ids2d, Number
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import LANES, load_bytes, prefetch, store

# A stretch's columns: 16 bytes of `Decisions.signs`, the output rows, and the next stretch or -1.
_ROWS = LANES // 4
_NEXT = _ROWS + GROUP
_COLUMNS = _NEXT + 1


def stretches_of(parents: Ids) -> Ids:
    stretches = np.zeros((len(parents), _COLUMNS), np.int32)
    _fill(parents, stretches, stretches.view(np.uint8))
    return stretches


@kernel
def _fill(parents: Ids, stretches: Ids2d, signs: Bytes2d) -> None:
    for child in range(len(parents)):
        node, step = np.int64(0), np.int64(parents[child])
        for place in range(GROUP):
            if step >= 0:
                signs[child, place] = signs[child, place + LANES // 2] = 1 if step & 1 else 255
                node = step >> 1
                step = np.int64(parents[node])
            stretches[child, _ROWS + place] = node
        stretches[child, _NEXT] = node if step >= 0 else -1


@inline
def list_path(stretches: Ids2d, leaf: Number, out: Decisions, at: Number) -> Number:
    """Do what `list_decisions` does for a tree, but leave the offsets as they are."""
    stretch = len(stretches) - 1 - np.int64(leaf)
    while stretch >= 0:
        columns = stretches[np.uint64(stretch)]
        store(out.signs, at, load_bytes(columns, 0))
        for place in range(GROUP):
            out.rows[np.uint64(at + place)] = columns[_ROWS + place]
        stretch, at = np.int64(columns[_NEXT]), at + LANES
    return at


@inline
def prefetch_path(stretches: Ids2d, leaf: Number) -> None:
    """Start to fetch a leaf's own stretch. Those above it are used often, and stay cached."""
    first = (len(stretches) - 1 - np.int64(leaf)) * _COLUMNS
    prefetch(stretches, first)
    prefetch(stretches, first + _NEXT)
