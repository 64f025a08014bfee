"""Which n-grams matter least, and the best probabilities for those that are kept.

Both steps keep the relative entropy from the whole model low. N-grams are ranked as by Stolcke
(1998), but on the frequencies of `frequencies.py`. The rest then take over the work of those that
were dropped, by one round of the fit of Suresh, Roark, Riley and Schogol (2021).

Every word is kept. Without the fit, a Kneser-Ney model's lower orders would be poor stand-ins for
what is gone.

The benchmark `trie-sizes` compares this with KenLM's `lmplz --prune` at the same file size. Where
that drops only longer n-grams that were seen once, it can be up to 1% better.
"""

import numpy as np

from gramlet.engine.arrays import Doubles, Flags, Floats
from gramlet.engine.budget import Budget
from gramlet.models.language.ngram.backoffs import (
    LEAST_MASS,
    checked_contexts,
    normalizing_backoffs,
    unclaimed,
)
from gramlet.models.language.ngram.codebooks import Uses
from gramlet.models.language.ngram.frequencies import Frequencies, ending_in, frequencies
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import Nodes, Trie, find_contexts, parents, subset
from gramlet.models.language.tokens import IMPOSSIBLE, probabilities

_NOISE = 1e-9  # Less than this share of a history's frequency may be an error of rounding.


class Pruner:
    """A model of order 2 or more with its n-grams ranked, so that any number can be kept."""

    def __init__(self, table: NgramTable, begin: int, end: int, threads: int) -> None:
        contexts = checked_contexts(table.trie, Budget(), threads)
        self._table, self._begin, self._threads = table, begin, threads
        self._expected = frequencies(table, contexts, begin, end, threads)
        self._worth = _worth(table.trie, contexts, self._expected)

    def counts(self, count: int) -> list[int]:
        """Return how many of the `count` worthiest n-grams are of each order."""
        levels = np.split(self._best(count), self._table.trie.starts[1:-1])
        return [int(np.count_nonzero(level)) for level in levels]

    def pruned(self, count: int) -> tuple[NgramTable, Uses]:
        """Return a model of the `count` worthiest n-grams, and how much each value is used."""
        kept = self._best(count)
        trie = subset(self._table.trie, kept, Budget(), self._threads)
        contexts = find_contexts(trie, Budget(), self._threads)
        expected = Frequencies._make(each[kept[: len(each)]] for each in self._expected)
        log10_probs, uses = _refitted(trie, contexts, expected)
        given = self._table.log10_probs[kept]
        for nodes in ending_in(trie, self._begin):
            log10_probs[nodes] = given[nodes]
        backoffs = normalizing_backoffs(trie, contexts, log10_probs)
        return NgramTable(trie, log10_probs, backoffs), uses

    def _best(self, count: int) -> Flags:
        """Ties go to earlier nodes, which the later may need."""
        bar = np.partition(self._worth, -count)[-count]
        kept: Flags = self._worth > bar
        kept[np.flatnonzero(self._worth == bar)[: count - np.count_nonzero(kept)]] = True
        return kept


def _share(part: Doubles, whole: Doubles, usual: Doubles, frequency: Doubles) -> Doubles:
    """Return `part / whole`, or `usual` where those are as nothing beside a `frequency`."""
    least = _NOISE * frequency + IMPOSSIBLE
    return (np.maximum(part, 0) + least * usual) / (np.maximum(whole, 0) + least)


def _log10(probs: Doubles) -> Floats:
    return np.asarray(np.log10(probs.clip(IMPOSSIBLE, 1)), np.float32)


def _worth(trie: Trie, contexts: Nodes, expected: Frequencies) -> Floats:
    """Return the relative entropy of dropping each n-gram, or a longer one that needs it."""
    # Once the longer n-grams are gone, the best probability for one is its share of its context.
    log10_shares, words = np.empty(trie.size, np.float32), trie.level(0)
    log10_shares[words] = _log10(
        expected.ngrams[words] / max(expected.ngrams[words].sum(), IMPOSSIBLE)
    )
    worth = np.full(trie.size, np.inf, np.float32)
    for level in range(1, trie.order):
        for nodes in trie.pieces(level):
            frequency = expected.histories[contexts[nodes]]
            shares = _share(expected.ngrams[nodes], frequency, expected.probs[nodes], frequency)
            log10_shares[nodes] = _log10(shares)
        left, lower_left = unclaimed(trie, contexts, log10_shares, level)
        for nodes in trie.pieces(level):
            owners = contexts[nodes] - trie.starts[level - 1]
            own, lower = (probabilities(log10_shares[at]) for at in (nodes, parents(trie, nodes)))
            rest, lower_rest = left[owners], lower_left[owners]
            new_backoff = (rest + own) / (lower_rest + lower)
            change = own * np.log(lower * new_backoff / own)
            change += rest * np.log(new_backoff * lower_rest / rest)
            worth[nodes] = -expected.histories[contexts[nodes]] * change
    for level in reversed(range(2, trie.order)):
        for nodes in trie.pieces(level):
            for needed in (parents(trie, nodes), contexts[nodes]):
                np.maximum.at(worth, needed, worth[nodes].copy())
    return worth


def _refitted(trie: Trie, contexts: Nodes, expected: Frequencies) -> tuple[Floats, Uses]:
    """Return the log10 probabilities with which a pruned trie comes near to these frequencies.

    An n-gram's is how often it gives the answer, over how often it is in a position to: when its
    context is asked, unless by a longer history that has an n-gram of its own for the word.
    """
    (probs, ngrams, histories), inner, first = expected, trie.inner, int(trie.starts[1])
    above, owners = parents(trie, slice(first, trie.size)), contexts[first:]
    longer = slice(0, inner - first)  # Of `above`, the nodes that are histories themselves.

    answered = ngrams - np.bincount(above, ngrams[first:], trie.size)
    unanswered = histories - np.bincount(owners, ngrams[first:], inner)
    # Backing off gives the words that a history lacks only part of the shorter one's probability,
    # so each time that it happens counts as so many more visits there.
    lower_left = np.maximum(1 - np.bincount(owners, probs[above], inner), LEAST_MASS)
    passed_on = np.maximum(unanswered, 0) / lower_left
    asked = histories + np.bincount(above[longer], (passed_on - histories)[first:], inner)
    overruled = np.bincount(above, passed_on[owners], trie.size)

    fitted = np.empty(trie.size)
    words, others = slice(0, first), slice(first, None)
    chances = passed_on[words].sum() - overruled[words]
    fitted[words] = _share(answered[words], chances, probs[words], histories[words].sum())
    fitted[words] /= max(fitted[words].sum(), IMPOSSIBLE)
    chances = asked[owners] - overruled[others]
    fitted[others] = _share(answered[others], chances, probs[others], histories[owners])
    claimed = np.bincount(owners, fitted[others], inner)
    totals = claimed + _share(unanswered, asked, np.maximum(1.0 - claimed, 0), histories)
    fitted[others] /= np.maximum(totals[owners], IMPOSSIBLE)
    uses = Uses._make(np.maximum(each, 0).astype(np.float32) for each in (answered, unanswered))
    return _log10(fitted), uses
