"""Measuring a classifier with no test set, by answers for examples that were held out in turn."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from gramlet.engine.arrays import Ints, offsets_of
from gramlet.engine.spill import SpillingArray
from gramlet.engine.texts import Texts
from gramlet.errors import check_number, warn
from gramlet.metrics.evaluation import Evaluation
from gramlet.metrics.labels import evaluation_of
from gramlet.metrics.thresholds import check_decision
from gramlet.models.classifier.examples import TrainingData
from gramlet.models.classifier.folds import folds_of
from gramlet.models.classifier.held_out import HeldOut
from gramlet.models.classifier.learners import learner_for, out_of_fold
from gramlet.models.classifier.settings import ClassifierSettings
from gramlet.models.classifier.suspects import Suspect, find_suspects
from gramlet.models.classifier.validation import accuracy_on
from gramlet.sources.batch import TextBatch
from gramlet.text.vocabulary import Vocabulary

_MOST_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Evaluation):
    """An `Evaluation` of every example, each by a model that was not trained on it."""

    held_out: HeldOut
    _find_suspects: Callable[[], list[Suspect]] = field(repr=False, compare=False)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The rows that are probably mislabelled, worst first. This trains a little more."""
        return self._find_suspects()


class _Originals:
    """The texts as they were written, with their rows, kept as the batches go by."""

    def __init__(self) -> None:
        self._data, self._sizes, self._rows = map(SpillingArray, (np.uint8, np.int64, np.int64))

    def keeping(self, batches: Iterable[TextBatch]) -> Iterator[TextBatch]:
        for batch in batches:
            data, offsets = batch.texts
            self._data.extend(data[offsets[0] : offsets[-1]])
            self._sizes.extend(np.diff(offsets))
            assert batch.rows is not None
            self._rows.extend(batch.rows)
            yield batch

    def finish(self) -> tuple[Texts, Ints]:
        return Texts(self._data.finish(), offsets_of(self._sizes.finish())), self._rows.finish()


def cross_validate(
    data: TrainingData,
    settings: ClassifierSettings,
    folds: int,
    k: int | None,
    threshold: float | None,
    precision: float | None,
) -> CrossValidation:
    check_number("folds", folds, 2, 1000, whole=True)
    check_decision(k, threshold, precision)
    originals = _Originals()
    learner = learner_for(replace(data, watch=originals.keeping), settings)
    parts, labels = folds_of(learner.examples, folds, learner.config.seed), learner.labels
    _warn_of_rare(learner.examples.name, labels, folds)
    held, answers = out_of_fold(learner, parts)
    names, several = labels.words, learner.loss == "one-vs-all"
    figures = evaluation_of(answers, names, len(names), several, k, threshold or 0.0, precision)
    separator = data.reading.label_separator or ", "
    return CrossValidation(
        **vars(figures),
        held_out=accuracy_on(held, labels, answers.accuracy()),
        _find_suspects=partial(
            find_suspects, learner, held, answers, separator, *originals.finish()
        ),
    )


def _warn_of_rare(source: str, labels: Vocabulary, folds: int) -> None:
    if len(rare := np.flatnonzero(labels.counts < folds)):
        named = [f"{labels.words[at]!r} ({labels.counts[at]})" for at in rare[:_MOST_NAMED]]
        more = f" and {len(rare) - len(named):,} more" if len(rare) > len(named) else ""
        message = (
            "%s: some labels have fewer rows than the %d folds, so their figures are rough, and "
            "one with a single row is always missed: %s"
        )
        warn(message, source, folds, ", ".join(named) + more)
