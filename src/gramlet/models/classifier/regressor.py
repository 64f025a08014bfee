"""The regressor as users meet it. What only one method needs is imported there."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from gramlet.engine.arrays import Doubles
from gramlet.engine.texts import Texts
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.formats.files import Origin
from gramlet.formats.suffixes import output_format
from gramlet.models.classifier import storage
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.prediction import NOT_NUMBERS, LinearPredictor
from gramlet.models.classifier.settings import REGRESSOR_NOUN, RegressorSettings
from gramlet.models.classifier.supervised import SupervisedModel
from gramlet.paths import FilePath
from gramlet.settings import resolve, takes_settings
from gramlet.sources.read import Source, source_name
from gramlet.sources.settings import InputConfig, InputSettings

if TYPE_CHECKING:
    from gramlet.metrics.values import ValueEvaluation
    from gramlet.models.classifier.explanation import ValueExplanation
    from gramlet.models.classifier.regression import ValueCrossValidation


class Regressor(SupervisedModel):
    """Gives a text a number, such as a grade from 0 to 5, in the range of those it was trained on.

    Example:
        >>> model = gramlet.Regressor.train(["great", "fair", "awful"], labels=[5, 3, 0])
        >>> model.predict("great") > model.predict("fair") > model.predict("awful")
        True
    """

    _kind, _noun = storage.REGRESSOR_KIND, REGRESSOR_NOUN

    def __init__(self, parameters: ClassifierParameters, origin: Origin | None = None) -> None:
        super().__init__(parameters, origin)
        assert parameters.grading
        self._grading = parameters.grading

    @classmethod
    @takes_settings
    def train(
        cls,
        source: Source,
        labels: Iterable[Any] | None = None,
        *,
        weights: Iterable[float] | None = None,
        valid: Source | float | None = None,
        valid_labels: Iterable[Any] | None = None,
        on_epoch: Callable[[dict[str, float]], object] | None = None,
        for_file: FilePath | None = None,
        **settings: Unpack[RegressorSettings],
    ) -> Self:
        """Return a regressor trained on graded texts.

        Args:
            source: Files, a data frame, lines such as "__label__3 text", or texts with `labels`.
            labels: Each text's grade, on any scale.
            weights: How much each text counts.
            valid: Held-out examples, or a share of `source` such as 0.2. The best epoch on them is
                kept, and training stops early.
            valid_labels: Their grades, where `valid` is bare texts.
            on_epoch: Called with each epoch's figures.
            for_file: Where the model is to be saved, so that a wrong format is refused at once.

        Example:
            >>> gramlet.Regressor.train(["a flat", "a castle"], labels=[900, 25_000])
            <Regressor: values from 900 to 25000>
        """
        from gramlet.models.classifier.examples import TrainingData
        from gramlet.models.classifier.regression import train

        output_format(for_file or "", REGRESSOR_NOUN, ())
        reading = resolve(InputConfig, settings)
        data = TrainingData(source, reading, labels, weights, valid, valid_labels)
        return cls(train(data, settings, on_epoch))

    @classmethod
    @takes_settings
    def cross_validate(
        cls,
        source: Source,
        labels: Iterable[Any] | None = None,
        *,
        folds: int = 5,
        weights: Iterable[float] | None = None,
        **settings: Unpack[RegressorSettings],
    ) -> "ValueCrossValidation":
        """Return what `evaluate` would on new texts.

        The examples are split into `folds` parts, and each is answered by a model that was trained
        on the rest. The other arguments are as for `train`.

        Example:
            >>> texts = [f"{word} film {n}" for n in range(20) for word in ("great", "awful")]
            >>> gramlet.Regressor.cross_validate(texts, labels=[5, 0] * 20).pearson > 0.9
            True
        """
        from gramlet.models.classifier.examples import TrainingData
        from gramlet.models.classifier.regression import cross_validate

        data = TrainingData(source, resolve(InputConfig, settings), labels, weights)
        return cross_validate(data, settings, folds)

    @cached_property
    def _predictor(self) -> LinearPredictor:
        return LinearPredictor(self.parameters.for_ranking())

    def predict(self, text: str) -> float:
        """Return a text's value. One with no known feature gets the mean of the training grades.

        Example:
            >>> gramlet.Regressor.train(["great", "awful"], labels=[5, 0]).predict("")
            2.5
        """
        # Every step here shows in the time of a call, so anything unusual takes the batch route.
        predictor = self._predictor
        try:
            data = text.encode()
        except UnicodeEncodeError:
            return self.predict_batch([text])[0]
        except AttributeError:
            message = f"predict takes one str, not {type(text).__name__}; predict_batch takes many"
            raise TypeError(message) from None
        if len(data) > predictor.short_bytes:
            return self.predict_batch([text], threads=1)[0]
        workspace = predictor.runner.workspace
        if not workspace.rank_one(data, 1, 0.0):
            raise InputError(NOT_NUMBERS)
        mean, deviation, lowest, highest = self._grading
        value: float = mean + deviation * workspace.probabilities[0]
        return lowest if value < lowest else highest if value > highest else value

    def predict_batch(self, texts: Iterable[str], *, threads: int | None = None) -> list[float]:
        """Return what `predict` would for each of any iterable or column of texts, on all cores.

        A data frame, or a list of dicts, is read by the columns that the model was trained on.

        Example:
            >>> model = gramlet.Regressor.train(["great", "awful"], labels=[5, 0])
            >>> [value > 2.5 for value in model.predict_batch(["awful", "great"])]
            [False, True]
        """
        count = thread_count(threads)
        if isinstance(texts, list) and not (texts and isinstance(texts[0], dict)):
            return self._in_slices(lambda some: self._values(some, 1).tolist(), texts, 0, count)
        batches = (self._values(some, count).tolist() for some in self._batches(texts))
        return [value for values in batches for value in values]

    def explain(self, text: str) -> "ValueExplanation":
        """Return how much each word and n-gram raises or lowers a text's value.

        Example:
            >>> model = gramlet.Regressor.train(["so great", "so awful"], labels=[5, 0])
            >>> model.explain("great, I say").features[0][0]
            'great'
        """
        from gramlet.models.classifier.explanation import ValueExplanation, shares

        value, parameters, (mean, deviation, *_) = (
            self.predict(text),
            self.parameters,
            self._grading,
        )
        written = text, parameters.features.tokenizer
        if value == mean:  # No feature is known.
            return ValueExplanation(value, mean, [], _text=written)
        scores = shares(parameters, text, parameters.labels.words[0])
        features = [(name, deviation * score) for name, score in scores]
        return ValueExplanation(value, mean + deviation * parameters.bias, features, _text=written)

    @takes_settings
    def evaluate(
        self,
        source: Source,
        labels: Iterable[Any] | None = None,
        *,
        threads: int | None = None,
        **settings: Unpack[InputSettings],
    ) -> "ValueEvaluation":
        """Return the `spearman` and `pearson` correlations with the right grades, and the `rmse`.

        Args:
            source: Graded texts, as for `train`. A table's columns default to those trained on.

        Example:
            >>> model = gramlet.Regressor.train(["great", "awful"], labels=[5, 0])
            >>> round(model.evaluate(["a great film", "awful acting"], labels=[4, 1]).spearman, 2)
            1.0
        """
        from gramlet.metrics.values import ValueEvaluation
        from gramlet.models.classifier.grades import read_graded
        from gramlet.models.classifier.seen import SeenCheck

        check = SeenCheck(self.parameters)
        batches = read_graded(self.parameters, source, resolve(InputConfig, settings), labels)
        pairs = [
            (self._values(each.texts, threads), each.grades) for each in check.watching(batches)
        ]
        values, grades = map(np.concatenate, zip(*pairs, strict=True))
        figures = ValueEvaluation.of(values, grades, self._grading.mean)
        return replace(figures, trained_on=check.share(source_name(source)))

    def summary(self) -> str:
        """Return the range of the values, in words.

        Example:
            >>> gramlet.Regressor.train(["great", "awful"], labels=[5, 0]).summary()
            'values from 0 to 5'
        """
        return f"values from {self._grading.lowest:g} to {self._grading.highest:g}"

    def _values(self, texts: Texts, threads: int | None) -> Doubles:
        """Return the values of packed texts as an array."""
        ranking = self._predictor.rank(texts, 1, 0.0, thread_count(threads))
        return self._grading.values(ranking.probabilities[:, 0])

    def _facts(self) -> dict[str, Any]:
        return self._grading._asdict() | super()._facts()
