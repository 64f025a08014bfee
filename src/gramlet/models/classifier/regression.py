"""Training and cross-validating a regressor, which is a linear model with the squared loss."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from gramlet.cluster_steps import Advance
from gramlet.engine.arrays import Doubles
from gramlet.engine.threads import thread_count
from gramlet.errors import check_number
from gramlet.metrics.values import ValueEvaluation
from gramlet.models.classifier.bags import make_bags
from gramlet.models.classifier.examples import TrainingData
from gramlet.models.classifier.folds import Fold, folds_of, run_folds
from gramlet.models.classifier.grade_validation import (
    GradeValidation,
    grades_of,
    grading_of,
    rmse_on,
)
from gramlet.models.classifier.held_out import HeldOut
from gramlet.models.classifier.learners import finished
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.settings import ClassifierSettings, RegressorSettings
from gramlet.models.classifier.training import Epoch, LinearLearner
from gramlet.settings import declared


@dataclass(frozen=True, kw_only=True)
class ValueCrossValidation(ValueEvaluation):
    """A `ValueEvaluation` of every example, each by a model that was not trained on it."""

    held_out: HeldOut


def train(
    data: TrainingData, settings: RegressorSettings, on_epoch: Callable[[Epoch], object] | None
) -> ClassifierParameters:
    learner = _learner(data, settings)
    model = finished(learner.fit(on_epoch), data, learner.examples, None)
    used = {
        name: value
        for name, value in model.record["settings"].items()
        if name in declared(RegressorSettings)
    }
    return replace(model, record=model.record | {"settings": used})


def cross_validate(
    data: TrainingData, settings: RegressorSettings, folds: int
) -> ValueCrossValidation:
    check_number("folds", folds, 2, 1000, whole=True)
    learner = _learner(data, settings)
    parts = folds_of(learner.examples, folds, learner.config.seed)
    bags, fit_part = learner.for_folds()
    all_threads = thread_count(learner.config.threads)

    def answer(fold: Fold, threads: int, advance: Advance) -> Doubles:
        model = fit_part(fold[0], threads, advance)
        own = bags or make_bags(model.features, fold[1].corpus, all_threads)
        return GradeValidation(fold[1], own, model).values(model)

    values = np.concatenate(run_folds(answer, parts, all_threads if bags else 1))
    held = replace(learner.examples, members=np.concatenate([each.members for _, each in parts]))
    mean = grading_of(held).mean
    figures = ValueEvaluation.of(values, grades_of(held), mean)
    return ValueCrossValidation(**vars(figures), held_out=rmse_on(held, values, mean))


def _learner(data: TrainingData, settings: RegressorSettings) -> LinearLearner:
    squared = cast(ClassifierSettings, {**settings, "loss": "squared"})
    return LinearLearner(replace(data, graded=True), squared, None, None, None)
