"""What a static embedding is worth on some examples, found by answering each fold in turn."""

import math
from dataclasses import replace

import numpy as np

from gramlet.embedding.features import Entries
from gramlet.embedding.pretrained import Pretrained, pieces_of
from gramlet.embedding.pretrained_setting import pretrained_name
from gramlet.embedding.tables import dense
from gramlet.engine.threads import one_blas_thread
from gramlet.errors import warn
from gramlet.models.classifier.bags import Bags
from gramlet.models.classifier.calibration import Point, calibrated
from gramlet.models.classifier.config import ClassifierConfig
from gramlet.models.classifier.examples import Examples
from gramlet.models.classifier.grade_validation import grading_of, validation_for
from gramlet.models.classifier.held_out import HeldOut
from gramlet.models.classifier.initial import fresh
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.splits import distinct_texts, splits
from gramlet.models.classifier.trainer import Trainer
from gramlet.models.classifier.validation import Validation

FEW_EXAMPLES = 2000
"""Below this, a tenth of the examples is too few to calibrate on, and folds take a moment."""

_FOLDS = 5
_USUAL_WEIGHT = 15  # The usual scale counts as much as this many examples.
_ENOUGH_KNOWN = 0.85  # An English embedding has 89% to 98% of the words in English sets whole.
_MOSTLY_KNOWN = 0.5  # In Chinese news, or in a mix of 75 languages, it has about 30%.
_CLEAR_LOSS = 2  # in nats over all the examples, which is odds of seven to one


def calibration_by_folds(trainer: Trainer) -> tuple[Point | None, HeldOut | None]:
    """Return the calibration for the model that `trainer` will give, and its held-out figures."""
    start, size = trainer.start, len(trainer.examples.members)
    # On validation cuts of six sets with five examples a label, the best scale was near this.
    usual = np.array([min(0.14 * math.log(len(start.labels)), 0.5)])
    if not _can_fold(trainer.examples, start):
        return usual if start.loss == "softmax" else None, None
    validation, joined = _out_of_fold(trainer)
    point, _ = validation.calibration(joined)
    if start.loss == "softmax":
        point = (size * point + _USUAL_WEIGHT * usual) / (size + _USUAL_WEIGHT)
    joined = calibrated(joined, point)
    return point, validation.held_out(joined, validation.figure(joined))


def does_harm(pretrained: Pretrained, examples: Examples, config: ClassifierConfig) -> bool:
    """Return whether a model is likely to be worse for a static embedding, and if so warn.

    That takes a trial, which is only made if the embedding seems to be for another language.
    """
    assert pretrained.static
    words = examples.corpus.vocabulary
    counts = words.counts * np.array([word.isalpha() for word in words.words])
    known = counts[np.diff(pieces_of(pretrained.static, words.texts)[1]) == 1].sum()
    if known >= _ENOUGH_KNOWN * counts.sum():
        return False
    share, gain = known / counts.sum(), _gain(pretrained, examples, config)
    # A trial on few examples is noisy, so an embedding that lacks most words must prove its worth.
    if harms := gain < (_CLEAR_LOSS if share < _MOSTLY_KNOWN else -_CLEAR_LOSS):
        message = (
            "%s is left out: it has only %.0f%% of the words in %s, and was not found to help; "
            "use an embedding for the language of these texts"
        )
        warn(message, pretrained_name(config.pretrained), 100 * share, examples.name)
    return harms


def _gain(pretrained: Pretrained, examples: Examples, config: ClassifierConfig) -> float:
    """Return by how much an embedding lowers the folds' total loss.

    It is zero if there can be no folds, and minus infinity if their answers get worse.
    """
    losses, figures = [], []
    for given in pretrained, None:
        own = config if given else replace(config, pretrained=None)
        start = fresh(examples, pretrained.features.tokenizer, own, given)
        some = examples.usable_with(start.loss).weighted()
        chosen = np.random.default_rng(config.seed).permutation(some.members)[:FEW_EXAMPLES]
        if not _can_fold(some := replace(some, members=np.sort(chosen)), start):
            return 0.0
        start = replace(start, grading=grading_of(some) if start.loss == "squared" else None)
        validation, joined = _out_of_fold(Trainer(start, some, own, math.inf))
        losses.append(validation.calibration(joined)[1] * len(validation.sample))
        figures.append(validation.figure(joined))
    return -math.inf if figures[0] < figures[1] else losses[1] - losses[0]


def _can_fold(examples: Examples, start: ClassifierParameters) -> bool:
    """A label's only example is always missed. If most are such, folds say nothing of a model."""
    return distinct_texts(examples) >= max(
        _FOLDS, 2 * len(start.labels) * (not start.is_multi_label)
    )


def _out_of_fold(trainer: Trainer) -> tuple[Validation, ClassifierParameters]:
    """Return the examples, and a model that scores each as one that was trained without it did.

    In that model a text has one row, which holds its scores, so all folds are judged together.
    """
    examples, start, bags = trainer.examples, trainer.start, trainer.state.bags
    size, labels = len(examples.corpus), len(start.labels)
    scores = np.zeros((size, labels), np.float32)
    for main, held in splits(examples, 1 / _FOLDS, trainer.config.seed, _FOLDS):
        fold = trainer.copy()
        fold.begin(main.members)
        for epoch in range(trainer.config.epochs):
            fold.run_epoch(main.members, epoch)
        model = fold.current()
        pooled = validation_for(held, bags, start).pooled(model, held.members)
        with one_blas_thread():
            scores[held.members] = pooled[:, : start.dim] @ dense(model.output).T
    texts = Entries(np.arange(size, dtype=np.int32), np.ones(size, "f4"), np.arange(size + 1))
    joined = replace(model, table=scores, output=np.eye(labels, dtype=np.float32))
    return validation_for(examples, Bags(texts, bags.words, 1, size), start), joined
