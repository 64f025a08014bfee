"""Judging a regressor in training, and keeping its values unbiased."""

from dataclasses import replace

import numpy as np

from gramlet.engine.arrays import Doubles
from gramlet.metrics.values import spearman
from gramlet.models.classifier.bags import Bags
from gramlet.models.classifier.calibration import Point, calibrated
from gramlet.models.classifier.examples import Examples
from gramlet.models.classifier.held_out import HeldOut, root_mean_interval
from gramlet.models.classifier.parameters import ClassifierParameters, Grading
from gramlet.models.classifier.splits import distinct_texts
from gramlet.models.classifier.validation import Validation

_ENOUGH_TO_CENTRE = 5000  # These pin the mean error down to a hundredth of a standard deviation.
_LEAST_SCALE = 0.05  # Where the texts seem to say nothing, their order is kept all the same.


def grades_of(examples: Examples) -> Doubles:
    """Return the grades of `examples.members`."""
    assert examples.grades is not None
    return examples.grades[examples.members]


def grading_of(examples: Examples) -> Grading:
    grades, weights = grades_of(examples), examples.weights[examples.members].astype(np.float64)
    lowest, highest = float(grades.min()), float(grades.max())
    mean = float(np.clip(np.average(grades, weights=weights), lowest, highest))
    deviation = float(np.average((grades - mean) ** 2, weights=weights) ** 0.5)
    return Grading(mean, deviation or 1.0, lowest, highest)


def standard_grades(examples: Examples, model: ClassifierParameters) -> Doubles:
    """Return the score that each text should get, or nothing for a classifier."""
    if model.grading is None or examples.grades is None:
        return np.empty(0)
    return model.grading.scores(examples.grades)


def centred(model: ClassifierParameters, examples: Examples, bags: Bags) -> ClassifierParameters:
    """Return the model with the bias that leaves it no mean error on its training examples."""
    members = np.random.default_rng(0).permutation(examples.members)[:_ENOUGH_TO_CENTRE]
    plain = replace(model, scale=1.0, bias=0.0)
    scores = GradeValidation(replace(examples, members=members), bags, plain).scores(plain)
    errors = standard_grades(examples, model)[members] - scores
    error = float(np.average(errors, weights=examples.weights[members]))
    return replace(model, bias=model.scale * error)


def rmse_on(held: Examples, values: Doubles, mean: float) -> HeldOut:
    """Return the error of `values` with its interval, beside that of always guessing `mean`."""
    grades = grades_of(held)
    figures = root_mean_interval((values - grades) ** 2, distinct_texts(held))
    baseline = float(np.mean((grades - mean) ** 2) ** 0.5)
    return HeldOut("rmse", *figures, len(grades), "the mean", baseline)


class GradeValidation(Validation):
    """Examples with grades, and their bags."""

    figure_name = "valid_spearman"

    def scores(self, model: ClassifierParameters) -> Doubles:
        return self.ranking(model, 1).probabilities[:, 0]

    def values(self, model: ClassifierParameters) -> Doubles:
        assert model.grading
        return model.grading.values(self.scores(model))

    def calibration(self, parameters: ClassifierParameters) -> tuple[Point, float]:
        """Return the scale that fits these examples best, a shift, and their loss with both.

        Cutting the values off at the ends of their range moves their mean. The shift undoes that.
        """
        examples, grading = self._examples, parameters.grading
        assert grading
        weights, scores = examples.weights[examples.members], self.scores(parameters)
        wanted = grading.scores(grades_of(examples))
        scores, wanted = (each - np.average(each, weights=weights) for each in (scores, wanted))
        # One example's worth of doubt keeps the scale near 1 where there is little evidence.
        scale = ((weights * scores * wanted).sum() + 1) / ((weights * scores**2).sum() + 1)
        scale, shift = max(scale, _LEAST_SCALE), 0.0
        ends = grading.scores(np.array([grading.lowest, grading.highest]))
        for _ in range(20):
            shift -= np.average(np.clip(scale * scores + shift, *ends), weights=weights)
        point = np.array([scale * parameters.scale, shift])
        return point, self.loss(calibrated(parameters, point))

    def loss(self, parameters: ClassifierParameters) -> float:
        """Return the mean squared error, as a share of the training grades' variance."""
        assert parameters.grading
        errors = (
            self.values(parameters) - grades_of(self._examples)
        ) / parameters.grading.deviation
        return float(np.average(errors**2, weights=self._examples.weights[self._examples.members]))

    def figure(self, parameters: ClassifierParameters) -> float:
        return spearman(self.values(parameters), grades_of(self._examples)) or 0.0

    def held_out(self, parameters: ClassifierParameters, figure: float) -> HeldOut:
        assert parameters.grading
        return rmse_on(self._examples, self.values(parameters), parameters.grading.mean)


def validation_for(examples: Examples, bags: Bags, shape: ClassifierParameters) -> Validation:
    return (GradeValidation if shape.grading else Validation)(examples, bags, shape)
