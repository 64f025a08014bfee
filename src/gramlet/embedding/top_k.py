"""The most probable targets of an output layer."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramlet.embedding.output_layer import (
    CACHED_NODES,
    HIERARCHICAL,
    SOFTMAX,
    SQUARED,
    OutputLayer,
    exponentiate,
    highest,
    on_tree_curve,
    score_all,
    score_of,
    score_on_curve,
)
from gramlet.embedding.tables import prefetch_row
from gramlet.engine.arrays import Floats, Ids, Number, aligned_zeros
from gramlet.engine.kernels import inline
from gramlet.engine.simd import LANES, lanes_at_least, load, padded, prefetch, splat, trailing_zeros


class TopKWorkspace(NamedTuple):
    """One thread's workspace. Results are left at the start of `targets` and `values`."""

    targets: Ids
    values: NDArray[np.float64]
    scores: Floats
    open_nodes: Ids  # the stack of a search through a tree, with each node's probability
    open_chances: NDArray[np.float64]


def new_top_k_workspace(size: int) -> TopKWorkspace:
    """Return room to rank `size` targets, or to keep that many."""
    targets, nodes = np.zeros((2, size + 1), np.int32)
    values, chances = np.zeros((2, size + 1))
    return TopKWorkspace(targets, values, aligned_zeros(padded(size)), nodes, chances)


@inline
def rank(
    layer: OutputLayer, pooled: Floats, k: Number, threshold: float, best: TopKWorkspace
) -> int:
    """Find up to `k` targets with a probability of at least `threshold`. Return how many.

    They are in falling order, and of two equals the lower-numbered comes first. The squared loss
    has no probabilities, and gives its score as it is.
    """
    if layer.loss == HIERARCHICAL and len(layer.curve):
        return _rank_on_tree_curve(layer, pooled, k, threshold, best)
    if layer.loss == HIERARCHICAL:
        count = _search_tree(layer, pooled, k, threshold, best)
    else:
        if len(layer.curve):
            score_on_curve(layer, pooled, best.scores)
        else:
            score_all(layer, pooled, best.scores)
        count = _search_scores(best.scores, len(layer.weights), k, best)
    sort_best(best, count)
    if layer.loss == HIERARCHICAL or layer.loss == SQUARED:
        return count

    top = best.values[0]
    summed = exponentiate(best.scores, np.float32(top)) if layer.loss == SOFTMAX else np.float32(1)
    for place in range(count):
        if layer.loss == SOFTMAX:
            best.values[place] = math.exp(best.values[place] - top) / summed
        else:
            best.values[place] = 1 / (1 + math.exp(-best.values[place]))
        if not best.values[place] >= threshold:
            return place
    return count


@inline
def _rank_on_tree_curve(
    layer: OutputLayer, pooled: Floats, k: Number, threshold: float, best: TopKWorkspace
) -> int:
    """The curve gives a label's probability if those before it are wrong.

    Its third number is 1 if only one label can be right, and the rest then share what is left.
    """
    slope, shift, left = np.float64(layer.curve[0]), np.float64(layer.curve[1]), 1.0
    # The search takes the threshold back through the curve, less a little for rounding.
    bar = 0.999 * on_tree_curve(threshold, 1 / slope, -shift / slope) if threshold else 0.0
    count = _search_tree(layer, pooled, k, bar, best)
    sort_best(best, count)
    for place in range(count):
        best.values[place] = left * on_tree_curve(best.values[place], slope, shift)
        left -= layer.curve[2] * best.values[place]
        if not best.values[place] >= threshold:
            return place
    return count


@inline
def _search_scores(scores: Floats, targets: int, k: int, best: TopKWorkspace) -> int:
    count = 0
    bar = highest(scores) if k == 1 else np.float32(-np.inf)
    for at in range(0, len(scores), LANES):
        lanes = lanes_at_least(load(scores, at), splat(bar))
        while lanes and at + trailing_zeros(lanes) < targets:
            target, lanes = at + trailing_zeros(lanes), lanes & (lanes - 1)
            count = offer(best, count, k, target, np.float64(scores[target]))
            if count == k:
                bar = np.float32(best.values[0])
    return count


@inline
def _search_tree(
    layer: OutputLayer, pooled: Floats, k: int, bar: float, best: TopKWorkspace
) -> int:
    """Walk depth first, likelier branch first, and leave out what can no longer beat the bar."""
    best.open_nodes[0], best.open_chances[0] = len(layer.tree) - 1, 1
    count, waiting = 0, 1
    while waiting:
        waiting -= 1
        node, chance = np.int64(best.open_nodes[waiting]), best.open_chances[waiting]
        if not chance >= bar:
            continue
        if node < 0:
            count = offer(best, count, k, ~node, chance)
            if count == k:
                bar = best.values[0]
            continue
        if len(layer.tree) > CACHED_NODES:
            for child in layer.tree[node]:
                prefetch_row(layer.weights, max(child, 0), layer.weights.shape[1])
                prefetch(layer.tree, 2 * max(child, 0))
                prefetch(layer.biases, max(child, 0))
        score = score_of(layer, node, pooled)
        odds, likelier = np.float64(math.exp(-abs(score))), np.int64(score > 0)
        best.open_nodes[waiting] = layer.tree[node, 1 - likelier]
        best.open_nodes[waiting + 1] = layer.tree[node, likelier]
        best.open_chances[waiting + 1] = chance / (1 + odds)
        best.open_chances[waiting] = best.open_chances[waiting + 1] * odds
        waiting += 2
    return count


@inline
def _beats(best: TopKWorkspace, place: Number, target: Number, value: Number) -> Number:
    held = best.values[place]
    return held > value or (held == value and best.targets[place] < target)


@inline
def offer(best: TopKWorkspace, count: int, k: int, target: Number, value: Number) -> int:
    """Add to a heap of the best `k`, whose worst is on top. Return its new size."""
    if count == k:
        if not _beats(best, np.int64(0), target, value):
            _sink(best, count, target, value)
        return count
    place, parent = count, (count - 1) >> 1
    while place and _beats(best, parent, target, value):
        best.targets[place], best.values[place] = best.targets[parent], best.values[parent]
        place, parent = parent, (parent - 1) >> 1
    best.targets[place], best.values[place] = target, value
    return count + 1


@inline
def sort_best(best: TopKWorkspace, count: int) -> None:
    """Turn the heap into a list, best first."""
    for end in range(count - 1, 0, -1):
        target, value = best.targets[end], best.values[end]
        best.targets[end], best.values[end] = best.targets[0], best.values[0]
        _sink(best, end, np.int64(target), value)


@inline
def _sink(best: TopKWorkspace, count: int, target: Number, value: Number) -> None:
    """Put an entry in place of the top of the heap."""
    place = 0
    while 2 * place + 1 < count:
        child, sibling = 2 * place + 1, min(2 * place + 2, count - 1)
        if _beats(best, child, np.int64(best.targets[sibling]), best.values[sibling]):
            child = sibling
        if _beats(best, child, target, value):
            break
        best.targets[place], best.values[place] = best.targets[child], best.values[child]
        place = child
    best.targets[place], best.values[place] = target, value
