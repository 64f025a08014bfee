import numpy as np
import pytest

from gramlet.engine.answers import Ranking
from gramlet.engine.texts import pack
from gramlet.errors import InputError
from gramlet.metrics.evaluation import Confusion, LabelFigures
from gramlet.metrics.labels import evaluate_labels
from gramlet.sources.read import read_batches
from gramlet.sources.settings import InputConfig

LINES = [
    "__label__a .9",
    "__label__a __label__b .8",
    "__label__b .7",
    "__label__a .6",
    "__label__c .55",
]


class Literal:
    """Each text is the probability of `a`, and `b` has the rest."""

    labels = ("a", "b")
    threshold = 0.0

    def _rank(self, texts, k, threshold, threads):
        first = np.array([float(text) for text in texts.strings()])
        chances = np.column_stack([first, 1 - first])[:, :k]
        labels = np.where(chances >= threshold, np.arange(k), -1)
        return Ranking(labels, chances, np.ones(len(first), bool))


def evaluate(**options):
    return evaluate_labels(Literal(), read_batches(LINES, InputConfig(), labelled=True), **options)


def test_figures_worked_by_hand():
    figures = evaluate()
    assert (figures.examples, figures.precision, figures.recall) == (5, 3 / 5, 3 / 6)
    assert figures.labels["a"] == LabelFigures(3 / 5, 1, 6 / 8, 3)
    assert figures.labels["b"] == LabelFigures(None, 0, 0, 2)
    assert figures.confusions == [Confusion("b", "a", 1), Confusion("c", "a", 1)]
    assert figures.unknown_labels == ["c"]
    assert figures.calibration_error == pytest.approx((0.1 + 0.2 + 0.7 + 0.4 + 0.55) / 5)


def test_two_answers_each():
    assert (evaluate(k=2).precision, evaluate(k=2).recall) == (5 / 10, 5 / 6)


@pytest.mark.parametrize(
    ("wanted", "threshold", "answered"), [(0.5, 0, 1), (0.75, 0.6, 0.8), (1, 0.8, 0.4)]
)
def test_the_lowest_threshold_for_a_precision(wanted, threshold, answered):
    figures = evaluate(precision=wanted)
    assert (figures.threshold, figures.answered) == (threshold, answered)
    assert figures.precision >= wanted


def test_an_answer_to_an_out_of_scope_text_is_wrong():
    figures = evaluate(threshold=0.8, out_of_scope=[pack([".85", ".5"]), pack([".6"])])
    assert (figures.rejected, figures.out_of_scope, figures.precision) == (2, 3, 2 / 3)
    assert figures.labels["a"].precision == 2 / 3


@pytest.mark.parametrize(("wanted", "threshold", "reached"), [(1, 0.9, 1), (0.6, 0.6, 3 / 5)])
def test_the_threshold_allows_for_out_of_scope_texts(wanted, threshold, reached):
    figures = evaluate(precision=wanted, out_of_scope=[pack([".85", ".5"])])
    assert (figures.threshold, figures.precision) == (threshold, reached)


def test_nothing_passing_the_threshold_is_not_nan():
    assert (evaluate(threshold=0.95).precision, evaluate(threshold=0.95).recall) == (None, 0)


def test_a_precision_out_of_reach_names_the_best():
    batches = read_batches(["__label__b .9", "__label__a .8"], InputConfig(), labelled=True)
    with pytest.raises(InputError, match=r"the best is 0\.5000"):
        evaluate_labels(Literal(), batches, precision=0.9)
