"""The binary tree of hierarchical softmax.

A tree is an array with a row for each inner node: its left and right child. A child is an earlier
inner node, or `~leaf`. The last row is the root, and node `i` scores with output row `i`.
"""

import numpy as np

from gramlet.engine.arrays import Ids, Ids2d, Ints
from gramlet.engine.kernels import kernel

NO_TREE = np.empty((0, 2), np.int32)


def huffman_tree(counts: Ints) -> Ids:
    """Return the tree that fastText builds for descending `counts`, ties and all."""
    tree = np.empty((len(counts) - 1, 2), np.int32)
    _join(counts, tree, np.zeros(len(tree), np.int64))
    return tree


def grafted(tree: Ids, counts: Ints) -> Ids:
    """Return `tree` with new leaves of these counts beside it, under a new root."""
    leaves, branch = len(tree) + 1, huffman_tree(counts)
    branch = np.where(branch < 0, branch - leaves, branch + len(tree))
    root = [
        len(tree) - 1 if len(tree) else ~0,
        len(tree) + len(branch) - 1 if len(branch) else ~leaves,
    ]
    return np.vstack([tree, branch, root]).astype(np.int32)


def is_tree(tree: Ids) -> bool:
    """Return whether every node has one parent, which comes after it."""
    nodes = np.arange(-len(tree) - 1, len(tree) - 1)[: tree.size]
    once = np.array_equal(np.sort(tree, axis=None), nodes)
    return once and bool((tree < np.arange(len(tree))[:, None]).all())


def parents_of(tree: Ids) -> Ids:
    """Return `2 * parent + side` for each child, indexed by its value; -1 for the root."""
    parents = np.full(2 * len(tree) + 1, -1, np.int32)
    parents[tree.ravel()] = np.arange(tree.size)
    return parents


def path_steps(tree: Ids, leaves: Ids | Ints) -> tuple[Ints, Ints]:
    """Return the steps from the root to each leaf: its place in `leaves`, and `2 * node + side`."""
    parents, found = parents_of(tree), [np.empty(0, np.int64)]
    walkers, steps = np.arange(len(leaves), dtype=np.int64), parents[~leaves]
    while (walking := steps >= 0).any():
        walkers, steps = walkers[walking], steps[walking]
        found.append(walkers << 32 | steps)
        steps = parents[steps >> 1]
    return np.divmod(np.sort(np.concatenate(found)), 1 << 32)


def path_signs(tree: Ids, leaves: Ids | Ints) -> np.typing.NDArray[np.int8]:
    """Return, for each leaf and inner node, 1 if its path turns right there and -1 if left."""
    signs = np.zeros((len(leaves), len(tree) + 1), np.int8)
    walkers, steps = path_steps(tree, leaves)
    signs[walkers, steps >> 1] = 2 * (steps & 1) - 1
    return signs


@kernel
def _join(counts: Ints, tree: Ids2d, weights: Ints) -> None:
    leaf, inner = len(counts) - 1, 0
    for node in range(len(tree)):
        for side in range(2):
            if leaf >= 0 and (inner == node or counts[leaf] < weights[inner]):
                tree[node, side] = ~leaf
                weights[node] += counts[leaf]
                leaf -= 1
            else:
                tree[node, side] = inner
                weights[node] += weights[inner]
                inner += 1
