"""A tree for the hierarchical loss in which labels with like texts are neighbours.

A Huffman tree pairs labels by their counts alone, so each node must tell apart two random sets of
labels, which takes memorising them. Here the labels are halved again and again by 2-means over the
TF-IDF vectors of their words, as in Parabel (Prabhu et al. 2018), so a node asks about a topic.
"""

from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np

from gramlet.embedding.features import Entries
from gramlet.engine.arrays import Floats, Ids, Ints, Number, offsets_of, ragged_spans, ragged_take
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.threads import in_threads
from gramlet.models.classifier.examples import Targets
from gramlet.text.corpus import Corpus
from gramlet.text.tallies import tally_of

_MOST_TOKENS = 1 << 24  # that are read, which bounds time and memory
_FEWEST_TOKENS_A_LABEL = 64
_ROUNDS = 10
# In the first rounds a label takes both sides in part. That is the power method, which finds the
# group's main axis from any start, where 2-means alone would stay near its random one.
_SOFT_ROUNDS = 7
_OWN_PULL = np.float32(0.8)  # This much of a label's pull on itself is ignored, or few would move.
_SMALLEST_SIDE = 0.25
_PIECE_LABELS = 1 << 11


class _Level(NamedTuple):
    """Groups of labels that are each to be halved. Group `i` starts at `labels[offsets[i]]`."""

    labels: Ints
    offsets: Ints
    leanings: Floats  # for each of `labels`, how far it is on the right side


def clustered_tree(
    corpus: Corpus,
    targets: Targets,
    members: Ints,
    labels: int,
    generator: np.random.Generator,
    threads: int,
) -> Ids:
    """Return a tree over `labels` leaves, laid out as in `huffman.py`, from some of the texts."""
    vectors = _label_vectors(corpus, targets, generator.permutation(members), labels)
    directions = np.zeros((threads, len(corpus.vocabulary)), np.float32)
    order, sizes, levels, nodes = np.arange(labels), np.array([labels]), [], 1
    while len(sizes):
        level = _Level(order, offsets_of(sizes), generator.standard_normal(len(order), np.float32))
        work = partial(_halve_some, vectors, level, directions)
        in_threads(work, ragged_spans(level.offsets, _PIECE_LABELS), threads)
        groups = np.repeat(np.arange(len(sizes)), sizes)
        order = order[np.lexsort((level.leanings, groups))]
        # An uneven split keeps a topic whole. A limit to that keeps the tree shallow.
        fewest = np.maximum((_SMALLEST_SIDE * sizes).astype(np.int64), 1)
        left = np.bincount(groups[level.leanings < 0], minlength=len(sizes))
        left = np.clip(left, fewest, sizes - fewest)
        sizes = np.column_stack([left, sizes - left]).ravel()
        is_node = sizes > 1
        # Nodes are made from the root down, and numbered from the root backwards.
        numbers = labels - 1 - nodes - np.cumsum(is_node)
        levels.append(np.where(is_node, numbers, ~order[offsets_of(sizes)[:-1]]))
        order, sizes, nodes = (
            order[np.repeat(is_node, sizes)],
            sizes[is_node],
            nodes + is_node.sum(),
        )
    return np.concatenate(levels).reshape(-1, 2)[::-1].astype(np.int32, order="C")


def with_neighbours(tree: Ids, hosts: Ids) -> Ids:
    """Return `tree` with a new leaf beside each of the leaves `hosts`. The new nodes come first."""
    branches: dict[int, deque[int]] = {}
    for leaf, host in enumerate(hosts.tolist(), len(tree) + 1):
        branches.setdefault(host, deque([~host])).append(~leaf)
    nodes: list[tuple[int, int]] = []
    # A child is an index into this, and a leaf's, being negative, counts from the end.
    renumbered = np.concatenate([np.arange(len(tree)) + len(hosts), np.arange(-len(tree) - 1, 0)])
    for host, waiting in branches.items():
        while len(waiting) > 1:
            nodes.append((waiting.popleft(), waiting.popleft()))
            waiting.append(len(nodes) - 1)
        renumbered[~host] = waiting[0]
    return np.vstack([np.reshape(nodes, (-1, 2)), renumbered[tree]]).astype(np.int32)


def _label_vectors(corpus: Corpus, targets: Targets, texts: Ints, labels: int) -> Entries:
    """Return the TF-IDF vector of each label, of unit length, from the first of its `texts`."""
    places, offsets = ragged_take(targets.offsets, texts)
    by_label = np.argsort(targets.labels[places], kind="stable")
    owners, texts = targets.labels[places[by_label]], np.repeat(texts, np.diff(offsets))[by_label]
    lengths = corpus.offsets[texts + 1] - corpus.offsets[texts]
    before = offsets_of(lengths)[:-1]
    before -= before[np.searchsorted(owners, owners)]
    share = max(_MOST_TOKENS // labels, _FEWEST_TOKENS_A_LABEL)
    lengths = np.clip(share - before, 0, lengths)
    taken = offsets_of(lengths)
    tokens = corpus.ids[
        np.arange(taken[-1]) + np.repeat(corpus.offsets[texts] - taken[:-1], lengths)
    ]
    pairs, counts = tally_of(np.repeat(owners.astype(np.int64) << 32, lengths) | tokens)

    owners, words = pairs >> 32, pairs.astype(np.int32)
    spread = np.bincount(words)[words]
    weights = (1 + np.log(counts)) * np.log(labels / spread)
    weights /= np.sqrt(np.bincount(owners, weights**2) + 1e-9)[owners]
    shared = spread > 1  # A word of one label says nothing of its neighbours.
    sizes = np.bincount(owners[shared], minlength=labels)
    return Entries(words[shared], weights[shared].astype(np.float32), offsets_of(sizes))


def _halve_some(
    vectors: Entries, level: _Level, directions: Floats, thread: int, span: tuple[int, int]
) -> None:
    _halve(vectors, level, *span, directions[thread])


@kernel
def _halve(vectors: Entries, level: _Level, first: int, stop: int, direction: Floats) -> None:
    """Turn random `leanings` into a split of each group. `direction` is zero before and after."""
    for group in range(first, stop):
        start, end = level.offsets[group], level.offsets[group + 1]
        labels, leanings = level.labels[start:end], level.leanings[start:end]
        _standardize(leanings)
        for turn in range(_ROUNDS):
            if turn >= _SOFT_ROUNDS:
                for place in range(len(labels)):
                    leanings[place] = 1 if leanings[place] > 0 else -1
                _standardize(leanings)
            for place in range(len(labels)):
                for at in _entries(vectors, labels[place]):
                    direction[np.uint32(vectors.rows[at])] += leanings[place] * vectors.weights[at]
            for place in range(len(labels)):
                product = own = np.float32(0)
                for at in _entries(vectors, labels[place]):
                    product += direction[np.uint32(vectors.rows[at])] * vectors.weights[at]
                    own += vectors.weights[at] * vectors.weights[at]
                leanings[place] = product - _OWN_PULL * own * leanings[place]
            for label in labels:
                for at in _entries(vectors, label):
                    direction[np.uint32(vectors.rows[at])] = 0
            _standardize(leanings)


@inline
def _entries(vectors: Entries, label: Number) -> range:
    return range(np.uint64(vectors.offsets[label]), np.uint64(vectors.offsets[label + 1]))


@inline
def _standardize(values: Floats) -> None:
    """Centre the values on zero, and scale the furthest to 1 or -1."""
    mean, largest = 0.0, 1e-20
    for value in values:
        mean += value / len(values)
    for value in values:
        largest = max(largest, abs(value - mean))
    for place in range(len(values)):
        values[place] = (values[place] - mean) / largest
