"""fastText's answer for a text with no known feature, which `annotate` gives for fastText's files.

Filters on those files have thresholds that were chosen on fastText's scores. For any other text,
our own score is the same but for rounding. For these, ours would be a label's frequency.
"""

from functools import cached_property
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from gramlet.engine.answers import Ranking
from gramlet.engine.texts import Texts, pack
from gramlet.models.classifier.model import Classifier

if TYPE_CHECKING:
    from gramlet.emulation.fasttext.prediction import FastTextPredictor


def is_from_fasttext(model: object) -> TypeGuard[Classifier]:
    return isinstance(model, Classifier) and model.parameters.fasttext_header is not None


class AsFastText:
    """Ranks texts as a `Classifier` does, but leaves those that it knows nothing of to fastText."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier, self.labels = classifier, classifier.labels

    @cached_property
    def _fasttext(self) -> "FastTextPredictor":
        from gramlet.emulation.fasttext.prediction import FastTextPredictor

        return FastTextPredictor(self._classifier.parameters, self.labels, whole=True)

    @property
    def threshold(self) -> float:
        return self._classifier.threshold

    def _rank(
        self, texts: Texts, k: int | None, threshold: float | None, threads: int | None
    ) -> Ranking:
        ranking = self._classifier._rank(texts, k, threshold, threads)
        if len(rows := np.flatnonzero(~ranking.known)):
            lines = pack(text + "\n" for text in texts.take(rows).strings())
            least = self.threshold if threshold is None else threshold
            labels, probabilities, known = self._fasttext.rank(
                lines, ranking.labels.shape[1], least, 1
            )
            ranking.labels[rows[known]], ranking.known[rows] = labels[known], known
            ranking.probabilities[rows[known]] = np.minimum(probabilities[known], 1)
        return ranking
