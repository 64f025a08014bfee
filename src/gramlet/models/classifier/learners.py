"""From a user's files to a finished classifier, whether it is linear or has hidden layers."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from gramlet.cluster_steps import Advance, ClusterSteps, check_cluster
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, check_number, refuse, warn
from gramlet.formats.suffixes import is_foreign, output_format
from gramlet.models.classifier.examples import Examples, TrainingData
from gramlet.models.classifier.folds import Fold, folds_of, run_folds
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.seen import seen_in
from gramlet.models.classifier.settings import DEEP_NOUN, ClassifierSettings
from gramlet.models.classifier.training import Epoch, LinearLearner
from gramlet.paths import FilePath

if TYPE_CHECKING:
    from gramlet.metrics.answers import Answers
    from gramlet.models.classifier.deep.training import DeepLearner

Learner: TypeAlias = "LinearLearner | DeepLearner"
"""Holds the examples and the settings, and trains on all of them or on a fold."""

_FOLDS = 5
_ENOUGH_FOR_THRESHOLD = 5000  # These pin a precision of 0.95 down to about half a point.


def learner_for(
    data: TrainingData,
    settings: ClassifierSettings,
    earlier: ClassifierParameters | None = None,
    for_file: FilePath | None = None,
    ray: ClusterSteps | None = None,
) -> Learner:
    """Read the data, and return what trains the kind of model that the settings ask for."""
    if not (settings.get("hidden_layers") or (earlier and earlier.hidden)):
        check_cluster(ray)
        return LinearLearner(data, settings, earlier, for_file, ray)
    refuse(["start_from"] * bool(earlier) + ["ray"] * bool(ray), DEEP_NOUN)
    output_format(for_file or "", DEEP_NOUN, ())
    from gramlet.models.classifier.deep.training import DeepLearner

    return DeepLearner(data, settings)


def check_precision(precision: float | None, for_file: FilePath | None) -> None:
    check_number("precision", precision, 0, 1)
    if precision is not None and is_foreign(for_file):
        raise InputError(
            f"{for_file}: fastText's format cannot hold a threshold; save as .gramlet, or leave "
            "out --precision"
        )


def train(
    data: TrainingData,
    settings: ClassifierSettings,
    earlier: ClassifierParameters | None,
    precision: float | None,
    on_epoch: Callable[[Epoch], object] | None,
    for_file: FilePath | None,
    ray: ClusterSteps | None,
) -> ClassifierParameters:
    """Return a model trained afresh, or further from `earlier`."""
    check_precision(precision, for_file)
    learner = learner_for(data, settings, earlier, for_file, ray)
    if precision is not None:
        model = _trained_for(precision, learner, on_epoch)
    else:
        model = learner.fit(on_epoch)
        if earlier and earlier.threshold:
            warn("the earlier model's threshold is not kept; give --precision to find a new one")
    return finished(model, data, learner.examples, for_file)


def finished(
    model: ClassifierParameters, data: TrainingData, examples: Examples, for_file: FilePath | None
) -> ClassifierParameters:
    """Return the model with what it is to remember of its training data."""
    real = examples.members[examples.members < examples.size]
    seen = None if is_foreign(for_file) else seen_in(examples.corpus, real, model.seen)
    return replace(model, columns=model.columns | data.columns, seen=seen)


def _trained_for(
    precision: float, learner: Learner, on_epoch: Callable[[Epoch], object] | None
) -> ClassifierParameters:
    from gramlet.models.classifier.answers import answers_for, with_threshold
    from gramlet.models.classifier.validation import accuracy_on

    examples = learner.examples
    if valid := learner.valid:
        model = learner.fit(on_epoch)
        answers = answers_for(model, valid, thread_count(learner.config.threads))
        return with_threshold(model, answers, precision, valid.name)
    folds = folds_of(examples, _FOLDS, learner.config.seed)
    needed = 1 + _ENOUGH_FOR_THRESHOLD // len(folds[0][1].members)
    held, answers = out_of_fold(learner, folds[:needed])
    held_out = accuracy_on(held, learner.labels, answers.accuracy())
    model = replace(learner.fit(on_epoch), held_out=held_out)
    return with_threshold(model, answers, precision, examples.name)


def out_of_fold(learner: Learner, folds: list[Fold]) -> "tuple[Examples, Answers]":
    """Return the held-out examples, and the answers of models that were trained without them."""
    from gramlet.metrics.answers import joined
    from gramlet.models.classifier.answers import answers_for

    threads = thread_count(learner.config.threads)
    bags, fit_part = learner.for_folds()

    def answer(fold: Fold, threads: int, advance: Advance) -> "Answers":
        return answers_for(fit_part(fold[0], threads, advance), fold[1], threads, bags)

    # Folds that share no bags are trained in turn. Their tables are large, or they are networks,
    # and PyTorch's seed and threads belong to the whole process.
    answers = joined(run_folds(answer, folds, threads if bags else 1))
    members = np.concatenate([held.members for _, held in folds])
    return replace(learner.examples, members=members), answers
