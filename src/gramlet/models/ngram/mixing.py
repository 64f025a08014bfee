"""Interpolating models into one back-off model.

Each n-gram of any model gets the weighted mean of all their probabilities for it, and back-offs
are set afresh. The result is exact for those n-grams and close for the rest.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from gramlet.engine.budget import Budget
from gramlet.errors import InputError
from gramlet.models.ngram.backoffs import (
    checked_contexts,
    fill_missing,
    normalizing_backoffs,
    probabilities,
)
from gramlet.models.ngram.building import tree_of, union
from gramlet.models.ngram.parameters import Parameters
from gramlet.models.ngram.scorer import Scorer
from gramlet.models.ngram.scoring import BOS, EOS
from gramlet.models.ngram.settings import number_list
from gramlet.models.ngram.smoothing import Doubles
from gramlet.models.ngram.storage import whole_table
from gramlet.models.ngram.table import Table, Values, plain_values
from gramlet.models.ngram.trie import pieces_of
from gramlet.text.texts import Texts
from gramlet.text.vocabulary import Vocabulary

_IMPOSSIBLE = 1e-99
_MOST_STEPS = 1000
_TOLERANCE = 1e-6


def mix(
    models: Sequence[Parameters], weights: Any, valid: Iterable[Texts] | None, threads: int
) -> Parameters:
    """Return the mixture, with weights that are given, fitted on `valid`, or else equal."""
    if len(models) < 2:
        raise InputError(f"mixing takes at least two models, got {len(models)}")
    if weights is not None and valid is not None:
        raise InputError("valid is for fitting weights, so give either it or them")
    shares = _given_weights([1] * len(models) if weights is None else weights, len(models))
    if len({model.tokenizer for model in models}) > 1:
        ways = (model.tokenizer for model in models)
        names = ", ".join(way.name + " without punctuation" * way.drop_punctuation for way in ways)
        advice = "give them one with --tokenizer, or with_tokenizer in Python"
        raise InputError(f"the models split text in different ways ({names}); {advice}")
    if valid is not None:
        shares = _fitted_weights(models, valid)
    record = {"settings": {"weights": shares.tolist()}}
    models, shares = (
        [models[place] for place in np.flatnonzero(shares).tolist()],
        shares[shares > 0],
    )
    tables, budget = [whole_table(model, threads) for model in models], Budget()

    vocabulary = reduce(Vocabulary.merged, [model.vocabulary for model in models])
    trees = [
        tree_of(table.trie, vocabulary.ids(model.vocabulary.texts))
        for table, model in zip(tables, models, strict=True)
    ]
    trie, places = union(trees, len(vocabulary), budget, threads)
    del trees
    (begin,) = vocabulary.ids(["<s>"])
    contexts, mixed = checked_contexts(trie, budget, threads), np.zeros(trie.size)
    for table, levels, share in zip(tables, places, shares, strict=True):
        # A word that a model lacks gets nothing from it: <unk> keeps that mass.
        log10_probs, backoffs = np.full(trie.size, np.nan, np.float32), np.zeros(trie.inner, "f4")
        log10_probs[trie.level(0)] = -np.inf
        moved = np.concatenate(levels)
        log10_probs[moved], backoffs[moved[: table.trie.inner]] = plain_values(table)
        # lmplz's <s> has a probability of 1 as a placeholder, which must not be backed off to.
        if trie.order > 1 and np.ptp(trie.children[begin : begin + 2]) and not log10_probs[begin]:
            log10_probs[begin] = -np.inf
        fill_missing(trie, contexts, log10_probs, backoffs)
        for nodes in pieces_of(slice(0, trie.size)):
            mixed[nodes] += share * probabilities(log10_probs[nodes])
    log10_probs = np.log10(mixed.clip(_IMPOSSIBLE, 1, out=mixed), out=mixed).astype(np.float32)
    backoffs = normalizing_backoffs(trie, contexts, log10_probs)
    table = Table(trie, Values(log10_probs), Values(backoffs))
    return Parameters(models[0].tokenizer, vocabulary, table, record)


def _given_weights(given: Any, models: int) -> Doubles:
    weights = np.array(number_list("weights", given))
    if len(weights) != models or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise InputError(
            f"give a weight for each of the {models} models, none negative and not all 0; "
            f"got {given!r}"
        )
    weights /= weights.sum()
    return weights


def _fitted_weights(models: Sequence[Parameters], valid: Iterable[Texts]) -> Doubles:
    """Return the weights that make the text likeliest, by expectation maximisation."""
    scorers, blocks = [Scorer(model) for model in models], []
    for texts in valid:
        scores = [scorer.token_scores(texts, BOS | EOS) for scorer in scorers]
        probs = np.array([probabilities(each.log10_probs) for each in scores])
        unknown = np.array([each.ids == 0 for each in scores])
        probs[unknown & ~unknown.all(axis=0)] = 0
        blocks.append(np.maximum(probs, _IMPOSSIBLE))
    if not blocks:
        raise InputError("there is no text to fit the weights on")
    probs, weights = np.concatenate(blocks, axis=1), np.full(len(models), 1 / len(models))
    for _ in range(_MOST_STEPS):
        shares = weights[:, None] * probs
        before, weights = weights, (shares / shares.sum(axis=0)).mean(axis=1)
        if np.abs(weights - before).max() < _TOLERANCE:
            break
    return weights
