"""Interpolating models into one back-off model.

Each n-gram of any model gets the weighted mean of all their probabilities for it, and back-offs
are set afresh. The result is exact for those n-grams and close for the rest.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from gramlet.engine.arrays import Doubles
from gramlet.engine.budget import Budget
from gramlet.formats.native import Record
from gramlet.models.language.ngram.backoffs import (
    checked_contexts,
    fill_missing,
    normalizing_backoffs,
)
from gramlet.models.language.ngram.building import tree_of, union
from gramlet.models.language.ngram.parameters import NgramParameters
from gramlet.models.language.ngram.storage import whole_table
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import pieces_of
from gramlet.models.language.tokens import IMPOSSIBLE, probabilities
from gramlet.text.vocabulary import Vocabulary


def merged(
    models: Sequence[NgramParameters], shares: Doubles, record: Record, threads: int
) -> NgramParameters:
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
        log10_probs[moved], backoffs[moved[: table.trie.inner]] = table[1:]
        # lmplz's <s> has a probability of 1 as a placeholder, which must not be backed off to.
        if trie.order > 1 and np.ptp(trie.children[begin : begin + 2]) and not log10_probs[begin]:
            log10_probs[begin] = -np.inf
        fill_missing(trie, contexts, log10_probs, backoffs)
        for nodes in pieces_of(slice(0, trie.size)):
            mixed[nodes] += share * probabilities(log10_probs[nodes])
    log10_probs = np.log10(mixed.clip(IMPOSSIBLE, 1, out=mixed), out=mixed).astype(np.float32)
    backoffs = normalizing_backoffs(trie, contexts, log10_probs)
    table = NgramTable(trie, log10_probs, backoffs)
    named = all(model.tokenizer_named for model in models)
    return NgramParameters(models[0].tokenizer, vocabulary, table, record, tokenizer_named=named)
