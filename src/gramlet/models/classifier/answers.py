"""A classifier's answers for examples that are already tokenised, and what follows from them."""

from dataclasses import replace

import numpy as np

from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import ragged_take
from gramlet.engine.texts import pack
from gramlet.errors import InputError
from gramlet.metrics.answers import Answers, answers_of
from gramlet.metrics.thresholds import threshold_for
from gramlet.models.classifier.bags import Bags, make_bags
from gramlet.models.classifier.examples import Examples
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.validation import Validation
from gramlet.text.settings import TOKEN_END

_LIKELIEST = 32  # Labels further down are too unlikely to change any figure.
_FEWEST_ANSWERS = 10  # A few lucky answers at the top must not pass for a precision.


def answers_for(
    model: ClassifierParameters, examples: Examples, threads: int, bags: Bags | None = None
) -> Answers:
    """Return the likeliest labels of each of `examples.members`, beside its own."""
    k = min(len(model.labels), _LIKELIEST * (4 if model.is_multi_label else 1))
    if model.hidden:
        ranking = _deep_ranking(model, examples, k, threads)
    else:
        bags = bags or make_bags(model.features, examples.corpus, threads)
        ranking = Validation(examples, bags, model).ranking(model, k)
    # Labels that the model lacks are numbered after its own, and so are never predicted.
    targets = examples.targets_among(model.labels.merged(examples.labels))
    places, offsets = ragged_take(targets.offsets, examples.members)
    return answers_of(ranking, targets.labels[places].astype(np.int64), offsets)


def _deep_ranking(model: ClassifierParameters, examples: Examples, k: int, threads: int) -> Ranking:
    from gramlet.models.classifier.deep.prediction import DeepPredictor

    corpus = examples.corpus
    tokens = [word + TOKEN_END for word in corpus.vocabulary.words]
    ids = (corpus.ids[corpus.offsets[at] : corpus.offsets[at + 1]] for at in examples.members)
    texts = pack("".join(map(tokens.__getitem__, each.tolist())) for each in ids)
    return DeepPredictor(model).rank(texts, k, 0.0, threads)


def with_threshold(
    model: ClassifierParameters, answers: Answers, precision: float, source: str
) -> ClassifierParameters:
    """Return the model with the lowest threshold at which held-out `answers` reach `precision`."""
    every = model.is_multi_label
    try:
        threshold = threshold_for(
            answers if every else answers.among(np.diff(answers.gold_offsets) > 0).first(1),
            precision,
            may_be_zero=not every,
            fewest=min(_FEWEST_ANSWERS, int(answers.known.sum())),
        )
    except InputError as error:
        advice = "ask for less, or add examples"
        raise InputError(f"{source}: on held-out examples, {error}; {advice}") from None
    return replace(model, threshold=threshold, precision=float(precision))
