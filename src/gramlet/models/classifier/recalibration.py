"""Keeping probabilities calibrated when a model is made smaller.

Every row that is pruned takes its part of the scores with it, so the small model is too timid. No
held-out texts are at hand to correct that, since the large model has been trained on them all. So
texts are made up from its words, and their labels are drawn from its own calibrated probabilities.
"""

from dataclasses import replace

import numpy as np

from gramlet.engine.arrays import Ints, offsets_of
from gramlet.engine.texts import Texts, pack
from gramlet.errors import warn
from gramlet.models.classifier.bags import make_bags
from gramlet.models.classifier.calibration import SIGMOID_LOSSES, Point, calibrated
from gramlet.models.classifier.examples import Examples, Targets
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.prediction import LinearPredictor
from gramlet.models.classifier.validation import Validation, enough_to_calibrate
from gramlet.text.corpus import build_corpus
from gramlet.text.ngrams import END_OF_LINE

_WORDS_DRAWN = 200_000
_LONGEST_TEXT = 200
_FEWEST_ANSWERED = 20
# A small model that changes more of the large one's answers has lost too much for made-up texts to
# measure. On validation cuts of three training files, precision then fell by up to 5 points.
_LEAST_AGREEMENT = 0.995
_WORD_CANDIDATES, _TEXT_CANDIDATES = 32, 4096  # how many of the likeliest labels are considered
# How closely a made-up text keeps to the words of its label. At 2 the small model stays too timid,
# and above 3 it becomes too bold. This was chosen on validation cuts of six training files.
_FOCUS = 2.6


def recalibrated(
    small: ClassifierParameters, large: ClassifierParameters, seed: int, threads: int
) -> ClassifierParameters:
    """Return `small` with probabilities that are as well calibrated as those of `large`."""
    if large.has_clustered_tree:  # Labels are drawn from the tree itself, and the curve stays.
        plain = recalibrated(replace(small, curve=()), replace(large, curve=()), seed, threads)
        return replace(small, scale=plain.scale)
    generator = np.random.default_rng([seed, 3])
    teacher = LinearPredictor(replace(large, label_biases=None))
    if (texts := _made_up(large, teacher, generator, threads)) is None:
        return small
    labels, chances, _ = teacher.rank(texts, min(len(large.labels), _TEXT_CANDIDATES), 0.0, threads)
    if large.loss in SIGMOID_LOSSES:
        drawn = generator.random(chances.shape) < chances
    else:
        edges = np.cumsum(chances, axis=1)
        points = generator.random((texts.size, 1)) * edges[:, -1:]
        drawn = (edges - chances <= points) & (points < edges)
    if not drawn.any():
        return small
    corpus, size = build_corpus([texts], large.features.tokenizer), texts.size
    targets, weights = Targets(labels[drawn], offsets_of(drawn.sum(axis=1))), np.ones(size, "f4")
    examples = Examples("", corpus, large.labels, targets, weights, size, np.arange(size))

    def fitted(model: ClassifierParameters) -> Point:
        bags = make_bags(model.features, corpus, threads)
        return Validation(examples, bags, model).calibration(model)[0]

    if large.loss in SIGMOID_LOSSES:
        return calibrated(small, fitted(small))
    # The luck of the draw is in both fits, and so cancels out of their ratio.
    return calibrated(small, large.scale * fitted(small) / fitted(large))


def regraded(
    small: ClassifierParameters, large: ClassifierParameters, seed: int, threads: int
) -> ClassifierParameters:
    """Return a small regressor with the scale and bias that bring it nearest to `large`."""
    teacher = LinearPredictor(large)
    if (texts := _made_up(large, teacher, np.random.default_rng([seed, 3]), threads)) is None:
        return small
    wanted, scores = (
        each.rank(texts, 1, 0.0, threads).probabilities[:, 0]
        for each in (teacher, LinearPredictor(small))
    )
    slope = max(float(np.cov(wanted, scores)[0, 1] / (scores.var(ddof=1) + 1e-9)), 1.0)
    bias = float(np.mean(wanted - slope * (scores - small.bias)))
    return replace(small, scale=slope * small.scale, bias=bias)


def with_precision_kept(
    small: ClassifierParameters, large: ClassifierParameters, seed: int, threads: int
) -> ClassifierParameters:
    """Return `small` with a threshold that is as precise as that of `large`, or warn if none is.

    Calibration is not enough, as more of a small model's answers lie just above the threshold.
    """
    if large.precision is None:
        return small
    # Only a calibrated model's probabilities can stand in for the labels of made-up texts.
    if large.preset == "gramlet" and not large.is_multi_label:
        teacher = LinearPredictor(large)
        texts = _made_up(large, teacher, np.random.default_rng([seed, 4]), threads)
        if (
            texts is not None
            and (found := _threshold_like(small, large, teacher, texts, threads)) is not None
        ):
            return replace(small, threshold=found)
    message = (
        "the compressed model cannot be held to a precision of %g; it has the old threshold, so "
        "find the right one on held-out texts with evaluate --precision"
    )
    warn(message, large.precision)
    return replace(small, precision=None)


def _threshold_like(
    small: ClassifierParameters,
    large: ClassifierParameters,
    teacher: LinearPredictor,
    texts: Texts,
    threads: int,
) -> float | None:
    labels, chances, _ = teacher.rank(texts, min(len(large.labels), _WORD_CANDIDATES), 0.0, threads)
    guesses, confidence, _ = LinearPredictor(small).rank(texts, 1, 0.0, threads)
    answered = chances[:, 0] >= large.threshold
    if not answered.any() or (guesses[:, 0] == labels[:, 0])[answered].mean() < _LEAST_AGREEMENT:
        return None
    order = np.argsort(-confidence[:, 0])
    right = (chances * (labels == guesses)).sum(axis=1)[order]
    precisions = np.cumsum(right) / np.arange(1, len(order) + 1)
    reaching = np.flatnonzero(precisions >= chances[answered, 0].mean())
    if len(reaching) < _FEWEST_ANSWERED:
        return None
    return max(round(float(confidence[order[reaching[-1]], 0]), 4), large.threshold)


def _made_up(
    model: ClassifierParameters,
    predictor: LinearPredictor,
    generator: np.random.Generator,
    threads: int,
) -> Texts | None:
    """Return texts of the usual length, of random words that lean to the usual number of labels."""
    words, labels = model.features.words, len(model.labels)
    counts = words.counts * (np.arange(len(words)) != words.ids([END_OF_LINE])[0])
    if not counts.any():
        return None
    # Drawing words by their counts, and then ranking only those, bounds the work.
    draws = generator.multinomial(min(_WORDS_DRAWN, 10**9 // labels), counts / counts.sum())
    chosen: Ints = np.flatnonzero(draws)
    ranking = predictor.rank(words.texts.take(chosen), min(labels, _WORD_CANDIDATES), 0.0, threads)
    if model.grading:  # With its one label, a regressor's words are drawn by their counts alone.
        ranking.probabilities[:] = 1
    texts = max(model.examples, 1)
    length = int(np.clip(round(counts.sum() / texts), 1, _LONGEST_TEXT))
    # Texts are scaled to unit length, so a word says less among others than it does alone.
    leanings = (ranking.probabilities + 1e-30) ** min(_FOCUS / length**0.5, 1)
    leanings *= (draws[chosen] / leanings.sum(axis=1))[:, None]

    # With the (word, label) pairs in order of label, a label's words are one stretch of `edges`.
    order = np.argsort(ranking.labels, axis=None, kind="stable")
    edges = np.cumsum(leanings.ravel()[order])
    totals = np.bincount(ranking.labels.ravel(), leanings.ravel(), labels)
    shares = (model.labels.counts + 1e-9) * (totals > 0)
    each = int(np.clip(round(model.labels.counts.sum() / texts), 1, length))
    enough = enough_to_calibrate(len(model.labels), model.has_clustered_tree)
    topics = generator.choice(labels, (enough, each), p=shares / shares.sum())
    topics = topics[:, np.arange(length) % each]
    points = np.cumsum(totals)[topics] - totals[topics] * generator.random(topics.shape)
    picked = chosen[order.take(np.searchsorted(edges, points), mode="clip") // leanings.shape[1]]
    gap = "" if model.features.tokenizer.name == "characters" else " "
    return pack(gap.join(words.texts.take(row).strings()) for row in picked)
