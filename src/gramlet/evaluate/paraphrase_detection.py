"""Paraphrase detection: how well a threshold on cosines tells paraphrases from other pairs."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np

from gramlet.engine.arrays import Flags, Floats
from gramlet.errors import InputError, import_extra
from gramlet.evaluate.classifiers import FOLDS, folds_of
from gramlet.evaluate.results import Interval, NothingToScoreError, accuracy_of
from gramlet.evaluate.sentence_similarity import Compared, compare
from gramlet.evaluate.settings import ParaphraseDetectionSettings
from gramlet.protocols import Embeds
from gramlet.settings import only, takes_settings
from gramlet.sources.read import Source, source_name
from gramlet.sources.settings import PairSettings


@dataclass(frozen=True)
class ParaphraseDetection:
    accuracy: float
    """Each quarter of the pairs is judged at the threshold that is best for the other three."""
    accuracy_interval: Interval
    f1: float
    roc_auc: float
    average_precision: float
    threshold: float
    """The cosine that is best for all the pairs, and so the one to use."""
    pairs: int
    paraphrases: int
    coverage: float
    """The share of the pairs whose texts both have a vector. The rest get a cosine of 0."""


@takes_settings
def paraphrase_detection(
    model: Embeds, source: Source, **settings: Unpack[ParaphraseDetectionSettings]
) -> ParaphraseDetection:
    """Return how well a threshold on the cosine finds paraphrases, and the best threshold.

    The figures are accuracy, F1, ROC AUC and average precision. Each quarter of the pairs is judged
    at the threshold that is best for the rest. MRPC and Quora's pairs are read as they were
    published.

    Args:
        source: Files, a data frame or tuples, with two texts and a score in each row.

    Example:
        >>> rows = [[1, 0], [0.9, 0.1], [0.8, 0.3], [0, 1]]
        >>> vectors = gramlet.WordVectors.from_arrays(["cat", "dog", "cow", "car"], rows)
        >>> pairs = [("a cat", "a dog", 1), ("a cat", "a car", 0)] * 4
        >>> gramlet.paraphrase_detection(vectors, pairs).accuracy
        1.0
    """
    metrics = import_extra("sklearn.metrics", "eval")
    (pairs, cosines, covered), wanted, said = judge_pairs(model, source, settings)
    return ParaphraseDetection(
        *accuracy_of(said == wanted),
        f1=float(metrics.f1_score(wanted, said)),
        roc_auc=float(metrics.roc_auc_score(wanted, cosines)),
        average_precision=float(metrics.average_precision_score(wanted, cosines)),
        threshold=_best_threshold(cosines, wanted),
        pairs=pairs.size,
        paraphrases=int(wanted.sum()),
        coverage=float(covered.mean()),
    )


def judge_pairs(
    model: Embeds, source: Source, settings: ParaphraseDetectionSettings
) -> tuple[Compared, Flags, Flags]:
    """Return the pairs, which of them are paraphrases, and which the model says are."""
    name = source_name(source)
    pairs, cosines, covered = compare(
        model, source, settings.get("threads"), only(PairSettings, settings)
    )
    if (min_score := settings.get("min_score")) is None:
        min_score = (pairs.scores.min() + pairs.scores.max()) / 2
    if (count := int((wanted := pairs.scores >= min_score).sum())) in (0, pairs.size):
        raise InputError(
            f"{name}: {count} of the {pairs.size} pairs score {min_score:g} or more; both "
            "paraphrases and other pairs are needed, and --min-score parts them"
        )
    if not covered.any():
        raise NothingToScoreError(f"{name}: the model has both vectors of none of its pairs")
    said, folds = np.empty(pairs.size, bool), folds_of(wanted)
    for held in folds == np.arange(FOLDS)[:, None]:
        said[held] = cosines[held] >= _best_threshold(cosines[~held], wanted[~held])
    return Compared(pairs, cosines, covered), wanted, said


def _best_threshold(cosines: Floats, wanted: Flags) -> float:
    """Return the cut with the fewest errors, midway between two cosines or beyond them all."""
    values, levels = np.unique(cosines, return_inverse=True)
    gains = np.append(0, np.cumsum(np.bincount(levels, np.where(wanted, -1, 1))))
    edges = np.concatenate([[-1.01], values, [1.01]])
    return float(edges[gains.argmax() :][:2].mean())
