"""Turning scores into honest probabilities, by Platt scaling on texts that were not trained on.

Softmax and the hierarchical loss need only a scale. One-vs-all needs a curve: no straight line
suits both the best label and the hundreds of hopeless ones, which training leaves near zero.

A deep tree needs a curve too. A leaf's probability is the product of many decisions that are taken
to be independent, though a text that gets one right tends to get all right. So however well each
decision is calibrated, the best label is right several times as often as the product says.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from gramlet.embedding.output_layer import KNEE
from gramlet.engine.arrays import Doubles, Flags, Floats
from gramlet.models.classifier.parameters import ClassifierParameters

Point: TypeAlias = Doubles
"""A scale alone, a regressor's scale and shift, a clustered tree's scale, slope and shift, or the
four numbers of a curve and then a bias."""
Objective: TypeAlias = Callable[[Point], tuple[float, Any, Any]]
"""Gives the mean loss at a point, with its gradient and Hessian."""

SIGMOID_LOSSES = "one-vs-all", "sampled"

# With no number of the curve below zero, a higher score always means a higher probability.
_LOWEST = np.array([1e-3, 0, 0, 0, -np.inf])
_LOWEST_FOR_TREES = np.array([0.1, -np.inf])
_CONTENDERS = 32
_LEAD = 5  # A text's best label counts this many times, as its probability is the one acted on.


def point_of(parameters: ClassifierParameters) -> Point:
    if parameters.loss not in SIGMOID_LOSSES:
        return np.array([parameters.scale])
    return np.array([*(parameters.curve or (parameters.scale, 0, 0, 0)), parameters.bias])


def calibrated(parameters: ClassifierParameters, point: Point) -> ClassifierParameters:
    """Return the model with the calibration that `point` stands for."""
    if parameters.grading:  # Its bias centres its scores, and so must be scaled with them.
        scale, shift = point.tolist()
        bias = parameters.bias * scale / parameters.scale + shift
        return replace(parameters, scale=scale, bias=bias)
    if parameters.has_clustered_tree:
        curve = (*point[1:].round(4).astype(np.float32).tolist(), parameters.curve[2])
        return replace(parameters, scale=round(float(point[0]), 4), curve=curve)
    point = np.maximum(point, _LOWEST[: len(point)]).round(4)
    if len(point) == 1:
        return replace(parameters, scale=float(point[0]))
    slope = round(float(point[0] + point[1] / (3 * KNEE)), 4)  # from a score of 0 to twice the knee
    curve = tuple(point[:4].astype(np.float32).tolist())
    return replace(parameters, scale=slope, curve=curve, bias=float(point[4]))


def softmax_objective(scores: Floats, truth: Floats) -> Objective:
    """`truth` holds each text's weight, shared among its right labels."""
    weights = truth.sum(axis=1) / truth.sum()
    scores = scores - scores.max(axis=1, keepdims=True)
    # Label smoothing keeps the scale finite when no text is wrong.
    smoothing = 1 / (len(scores) + 2)
    expected = (1 - smoothing) * (truth * scores).sum() / truth.sum()
    expected += smoothing * (weights * scores.mean(axis=1)).sum()

    def objective(point: Point) -> tuple[float, Any, Any]:
        powers = np.exp(np.float32(point[0]) * scores)
        total = powers.sum(axis=1)
        mean = np.einsum("ij,ij->i", powers, scores) / total
        variance = np.einsum("ij,ij,ij->i", powers, scores, scores) / total - mean**2
        loss = (weights * np.log(total)).sum() - point[0] * expected
        return loss, [(weights * mean).sum() - expected], [[(weights * variance).sum()]]

    return objective


def curve_objective(scores: Floats, truth: Flags, weights: Floats) -> Objective:
    """Judge the curve of `score_on_curve`. `scores` and `truth` have a row for each text."""
    # A text's right and best labels all count. Of the others, a regular sample stands for the rest.
    count = min(scores.shape[1], _CONTENDERS)
    best = np.partition(scores, -count)[:, -count:].copy()
    contending, step = truth | (scores >= best.min(axis=1, keepdims=True)), scores.shape[1] // count
    taken = contending.copy()
    for first in range(step):
        taken[first::step, first::step] = True
    texts = np.nonzero(taken)[0]
    own, top = scores[taken], best.max(axis=1)[texts]
    bent, bent_top = (each / (KNEE + np.abs(each)) for each in (own, top))
    terms = np.stack([own, bent, own - top, bent - bent_top, np.ones_like(own)])
    counted = weights[texts] * np.where(contending[taken], 1, step) * np.where(own == top, _LEAD, 1)
    return sigmoid_objective(terms, truth[taken], counted / weights.mean(), len(scores))


def tree_curve(chances: Doubles, truth: Flags, weights: Floats) -> Point:
    """Return a slope and a shift for `on_tree_curve`. A row has a text's likeliest labels."""
    log_odds = np.log(np.maximum(chances, 1e-30) / np.maximum(1 - chances, 1e-16)).ravel()
    counted = np.outer(weights / weights.mean(), [_LEAD] + [1] * (chances.shape[1] - 1))
    terms = np.stack([log_odds, np.ones_like(log_odds)])
    objective = sigmoid_objective(terms, truth.ravel(), counted.ravel(), len(chances))
    point, _ = minimized(objective, np.array([1.0, 0.0]), _LOWEST_FOR_TREES)
    return point


def sigmoid_objective(terms: Floats, truth: Flags, weights: Any, texts: int) -> Objective:
    """Judge logistic regression, where `terms` has a column for each yes-or-no decision."""
    ones, zeros = weights[truth].sum(), weights[~truth].sum()
    wanted = np.where(truth, (ones + 1) / (ones + 2), 1 / (zeros + 2))  # as Platt smooths them
    weights, columns = weights / texts, terms.astype(np.float64)

    def objective(point: Point) -> tuple[float, Any, Any]:
        logits = np.einsum("i,ij->j", point, columns)
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        chances = np.exp(logits - softplus)
        gradient = np.einsum("ij,j->i", columns, weights * (chances - wanted))
        hessian = np.einsum("ij,kj->ik", columns * (weights * chances * (1 - chances)), columns)
        return (weights * (softplus - wanted * logits)).sum(), gradient, hessian

    return objective


def minimized(objective: Objective, point: Point, lowest: Point = _LOWEST) -> tuple[Point, float]:
    """Return the best point and its loss, by projected Newton's method with backtracking."""
    lowest = lowest[: len(point)]
    loss, gradient, hessian = objective(point)
    for _ in range(50):
        free, step = (point > lowest + 1e-4) | (np.array(gradient) < 0), np.zeros(len(point))
        curvature = (np.array(hessian) + 1e-9 * np.eye(len(point)))[np.ix_(free, free)]
        step[free] = np.linalg.solve(curvature, np.array(gradient)[free])
        while np.abs(step).max() > 1e-3:
            trial = np.maximum(point - step, lowest)
            if (found := objective(trial))[0] < loss:
                point, (loss, gradient, hessian) = trial, found
                break
            step /= 2
        else:
            break
    return point, float(loss)
