"""The arithmetic of a back-off model, for when its set of n-grams changes."""

import numpy as np

from gramlet.engine.arrays import Doubles, Floats
from gramlet.engine.budget import Budget
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import prefetch
from gramlet.errors import InputError
from gramlet.models.language.ngram.trie import (
    ABSENT,
    Nodes,
    Trie,
    find_contexts,
    parents,
    pieces_of,
)
from gramlet.models.language.tokens import probabilities

LEAST_MASS = 1e-7  # Sums of float32 probabilities cannot tell less than this from nothing.
_AHEAD = 32


def checked_contexts(trie: Trie, budget: Budget, threads: int) -> Nodes:
    """Return the contexts of n-grams from a file, which ought to have them all."""
    if (contexts := find_contexts(trie, budget, threads)).max() == ABSENT:
        raise InputError("the model is damaged: some n-grams lack their context; save it again")
    return contexts


def fill_missing(trie: Trie, contexts: Nodes, log10_probs: Floats, backoffs: Floats) -> None:
    """Replace each NaN by the probability that backing off gives that n-gram."""
    for level in range(1, trie.order):
        for nodes in trie.pieces(level):
            missing = np.isnan(log10_probs[nodes])
            lower = log10_probs[parents(trie, nodes)[missing]]
            log10_probs[nodes][missing] = np.minimum(lower + backoffs[contexts[nodes][missing]], 0)


def unclaimed(trie: Trie, contexts: Nodes, log10_probs: Floats, level: int) -> Doubles:
    """Return the probability that each context leaves to words with no n-gram on this level.

    A second row has what those words get after the context's parent, which is a word shorter.
    """
    above = trie.level(level - 1)
    left = np.ones((2, above.stop - above.start))
    for nodes in trie.pieces(level):
        owners = contexts[nodes] - np.int64(above.start)
        np.subtract.at(left[0], owners, probabilities(log10_probs[nodes]))
        np.subtract.at(left[1], owners, probabilities(log10_probs[parents(trie, nodes)]))
    return np.maximum(left, LEAST_MASS, out=left)


def normalizing_backoffs(trie: Trie, contexts: Nodes, log10_probs: Floats) -> Floats:
    """Return the back-offs with which every next-word distribution sums to 1."""
    backoffs = np.empty(trie.inner, np.float32)
    for level in range(1, trie.order):
        own, lower = unclaimed(trie, contexts, log10_probs, level)
        backoffs[trie.level(level - 1)] = np.log10(own / lower)
    mark_contexts(trie, contexts, backoffs)
    return backoffs


def mark_contexts(trie: Trie, contexts: Nodes, backoffs: Floats) -> None:
    """Give each back-off of zero its sign: negative unless the n-gram is a context."""
    backoffs[backoffs == 0] = -0.0
    for nodes in pieces_of(slice(int(trie.starts[1]), trie.size)):
        _unsign_zeros(contexts[nodes], backoffs)


@kernel
def _unsign_zeros(contexts: Nodes, backoffs: Floats) -> None:
    for item in range(len(contexts)):
        prefetch(backoffs, contexts[min(item + _AHEAD, len(contexts) - 1)])
        if backoffs[contexts[item]] == 0:
            backoffs[contexts[item]] = 0
