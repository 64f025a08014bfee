"""Judging a model in training on examples that it does not train on."""

from dataclasses import replace

import numpy as np

from gramlet.embedding.huffman import path_steps
from gramlet.embedding.output_layer import OutputLayer, score_all, score_of
from gramlet.embedding.tables import dense, pool
from gramlet.embedding.top_k import TopKWorkspace, new_top_k_workspace, rank
from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import (
    Doubles2d,
    Floats,
    Floats2d,
    Ids2d,
    Ints,
    Words64,
    aligned_zeros,
    ragged_take,
)
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import padded
from gramlet.engine.threads import spans
from gramlet.models.classifier.bags import Bags, RowsWorkspace, new_rows_workspace, unpack
from gramlet.models.classifier.calibration import (
    SIGMOID_LOSSES,
    Objective,
    Point,
    curve_objective,
    minimized,
    point_of,
    sigmoid_objective,
    softmax_objective,
    tree_curve,
)
from gramlet.models.classifier.examples import Examples, Targets
from gramlet.models.classifier.held_out import HeldOut, share_interval
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.splits import distinct_texts
from gramlet.text.vocabulary import Vocabulary

_SEARCHED_NODES = 500  # roughly the most that ranking visits in a tree
# If a text may have several labels, a tree's curve is fitted to this many of its likeliest.
_CURVE_LABELS = 5


def enough_to_calibrate(labels: int, has_clustered_tree: bool) -> int:
    """Return how many examples are worth scoring in order to fit a few numbers."""
    return 2000 if has_clustered_tree else min(max(500_000 // labels, 300), 2000)


def accuracy_on(held: Examples, labels: Vocabulary, accuracy: float) -> HeldOut:
    """Return the accuracy on `held` with its interval, beside that of the commonest of `labels`."""
    held, commonest = held.usable_with("softmax"), int(labels.counts.argmax())
    targets, size = held.targets_among(labels), len(held.members)
    places, _ = ragged_take(targets.offsets, held.members)
    baseline = int((targets.labels[places] == commonest).sum()) / max(size, 1)
    # Copies of a text are right or wrong together, so they are no further evidence.
    low, high = share_interval(accuracy, max(distinct_texts(held), 1))
    return HeldOut("accuracy", accuracy, low, high, size, labels.words[commonest], baseline)


class Validation:
    """Examples with their bags, for any model that has the features and labels of `shape`."""

    figure_name = "valid_precision"
    """What a model's history calls `figure`."""

    def __init__(self, examples: Examples, bags: Bags, shape: ClassifierParameters) -> None:
        self._examples, self._bags = examples, bags
        self._targets = examples.targets_among(shape.labels)
        # A text with no label at all is evidence for one-vs-all. One with unknown labels is not.
        usable = np.diff(self._targets.offsets) > 0
        if shape.loss in SIGMOID_LOSSES:
            usable |= np.diff(examples.targets.offsets) == 0
        judged = examples.members[usable[examples.members]]
        enough = enough_to_calibrate(len(shape.labels), shape.has_clustered_tree)
        self.sample = np.random.default_rng(0).permutation(judged)[:enough]

    def calibration(self, parameters: ClassifierParameters) -> tuple[Point, float]:
        """Return the calibration that fits these examples best, and their loss with it."""
        plain = replace(parameters, scale=0.1, curve=(), bias=-np.log(len(parameters.labels)))
        point, loss = minimized(self._objective(parameters), point_of(plain))
        if parameters.has_clustered_tree:
            scaled = replace(parameters, scale=point[0], curve=())
            k = _CURVE_LABELS if parameters.is_multi_label else 1
            likeliest = self._ranking(scaled, k, self.sample)
            targets, weights = self._targets_of(self.sample), self._examples.weights[self.sample]
            right = np.zeros(likeliest.labels.shape, np.bool_)
            found = likeliest.labels[targets.owners] == targets.labels[:, None]
            np.logical_or.at(right, targets.owners, found)
            point = np.append(point, tree_curve(likeliest.probabilities, right, weights))
        return point, loss

    def loss(self, parameters: ClassifierParameters) -> float:
        return float(self._objective(parameters)(point_of(parameters))[0])

    def figure(self, parameters: ClassifierParameters) -> float:
        """Return the share of labelled examples whose likeliest label is right."""
        members = self._examples.members
        targets, top = self._targets_of(members), self.ranking(parameters, 1).labels[:, 0]
        labelled = int(np.count_nonzero(np.diff(self._examples.targets.offsets)[members]))
        return int((targets.labels == top[targets.owners]).sum()) / max(labelled, 1)

    def held_out(self, parameters: ClassifierParameters, figure: float) -> HeldOut:
        """Return what a model with this `figure` is to record of these examples."""
        return accuracy_on(self._examples, parameters.labels, figure)

    def ranking(self, parameters: ClassifierParameters, k: int) -> Ranking:
        """Return the `k` likeliest labels of each example."""
        return self._ranking(parameters, k, self._examples.members)

    def _ranking(self, parameters: ClassifierParameters, k: int, members: Ints) -> Ranking:
        layer = parameters.layer()
        shape, best = (len(members), k), new_top_k_workspace(len(layer.weights))
        ranking = Ranking(np.full(shape, -1, np.int32), np.zeros(shape), np.empty(shape[0], bool))
        scored = layer.weights[: _SEARCHED_NODES if len(layer.tree) else None]
        for start, stop in spans(len(members), 1 + 10**7 // scored.size):
            pooled, rows = self.pooled(parameters, members[start:stop]), slice(start, stop)
            _rank_texts(layer, pooled, best, ranking.labels[rows], ranking.probabilities[rows])
            ranking.known[rows] = pooled[:, : parameters.dim].any(axis=1)
        return ranking

    def _targets_of(self, texts: Ints) -> Targets:
        positions, offsets = ragged_take(self._targets.offsets, texts)
        return Targets(self._targets.labels[positions], offsets)

    def pooled(self, parameters: ClassifierParameters, texts: Ints) -> Floats:
        """Return the vectors of some texts, padded."""
        pooled = aligned_zeros(len(texts), padded(parameters.dim))
        table, unused = dense(parameters.table), np.zeros(1, np.uint64)
        _pool_texts(
            self._bags, texts, table, parameters.dim, new_rows_workspace(self._bags), unused, pooled
        )
        return pooled

    def _objective(self, parameters: ClassifierParameters) -> Objective:
        labels, targets = len(parameters.labels), self._targets_of(self.sample)
        layer = replace(parameters, scale=1.0, bias=0.0, curve=(), label_biases=None).layer()
        pooled, weights = self.pooled(parameters, self.sample), self._examples.weights[self.sample]
        if parameters.loss == "hierarchical":
            paths, steps = path_steps(parameters.tree, targets.labels)
            texts, scores = targets.owners[paths], aligned_zeros(1, len(steps))
            _score_pairs(layer, pooled, texts, steps >> 1, scores[0])
            counted = weights[texts] / weights.mean()
            return sigmoid_objective(scores, steps & 1 == 1, counted, len(pooled))
        scores = aligned_zeros(len(self.sample), padded(labels))
        _score_texts(layer, pooled, scores)
        scores = scores[:, :labels]
        if parameters.loss in SIGMOID_LOSSES:
            right = np.zeros(scores.shape, np.bool_)
            right[targets.owners, targets.labels] = True
            return curve_objective(scores, right, weights)
        truth: Floats = np.zeros(scores.shape, np.float32)
        truth[targets.owners, targets.labels] = (weights / np.diff(targets.offsets))[targets.owners]
        return softmax_objective(scores, truth)


@kernel
def _pool_texts(
    bags: Bags,
    texts: Ints,
    table: Floats2d,
    dim: int,
    bag: RowsWorkspace,
    random: Words64,
    out: Floats2d,
) -> None:
    for place in range(len(texts)):
        count = unpack(bags, texts[place], np.float32(0), random, bag)
        pool(table, dim, bag.rows, bag.weights, count, out[place])


@kernel
def _score_texts(layer: OutputLayer, pooled: Floats2d, scores: Floats2d) -> None:
    for text in range(len(pooled)):
        score_all(layer, pooled[text], scores[text])


@kernel
def _score_pairs(
    layer: OutputLayer, pooled: Floats2d, texts: Ints, rows: Ints, scores: Floats
) -> None:
    for place in range(len(texts)):
        scores[place] = score_of(layer, rows[place], pooled[texts[place]])


@kernel
def _rank_texts(
    layer: OutputLayer, pooled: Floats2d, best: TopKWorkspace, labels: Ids2d, chances: Doubles2d
) -> None:
    for text in range(len(pooled)):
        for place in range(rank(layer, pooled[text], np.int64(labels.shape[1]), 0.0, best)):
            labels[text, place], chances[text, place] = best.targets[place], best.values[place]
