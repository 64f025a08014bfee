"""How often a model expects each of its n-grams to occur, in the text that it would write itself.

Multiplying probabilities along an n-gram does not tell: a Kneser-Ney model's lower orders say how
many contexts a word follows, and not how common it is. So the model is taken as a Markov chain,
whose state is the longest n-gram matched, and is run until it settles (Roark, Allauzen and Riley
2013). After `</s>` it starts again from `<s>`.
"""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Doubles, Doubles2d, Number
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import prefetch
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import Nodes, Trie, each_piece, parents
from gramlet.models.language.tokens import IMPOSSIBLE, probabilities

# It takes a step for each order to reach the longest n-grams. On the Penn Treebank, going on for
# more than this many after that lowers a pruned model's perplexity by under 0.5%.
_SETTLING_STEPS = 3
_AHEAD = 32


class Frequencies(NamedTuple):
    """Plain probabilities, for each node."""

    probs: Doubles
    """The model's own, scaled so that every distribution sums to 1."""
    ngrams: Doubles
    """That the n-gram ends at a given word of a text."""
    histories: Doubles
    """That it ends just before the word. The last level has none."""


def ending_in(trie: Trie, word: int) -> list[slice]:
    """Return the nodes of each level whose newest word is this one."""
    spans = [slice(word, word + 1)]
    for _ in range(1, trie.order):
        spans.append(slice(*trie.children[[spans[-1].start, spans[-1].stop]].tolist()))
    return spans


def frequencies(
    table: NgramTable, contexts: Nodes, begin: int, end: int, threads: int
) -> Frequencies:
    """Return those of a model of order 2 or more, whose markers have the ids `begin` and `end`."""
    trie, (probs, backoffs) = table.trie, _normalized(table, contexts, begin)
    ngrams, words, inner_levels = np.zeros(trie.size), trie.level(0), range(trie.order - 1)
    ngrams[words] = probs[words]
    # How often each history is asked for the next word, and that times its back-off.
    visits, histories = np.empty((trie.inner, 2)), np.empty(trie.inner)

    def visit(nodes: slice) -> None:
        _count_visits(trie.children, histories, backoffs, nodes.start, nodes.stop, visits)

    def predict(nodes: slice) -> None:
        _predict(trie.children, contexts, probs, visits, nodes.start, nodes.stop, ngrams)

    for _ in range(trie.order + _SETTLING_STEPS):
        histories[:] = ngrams[: trie.inner]
        for nodes in ending_in(trie, end):
            histories[nodes] = 0
        histories[begin] = ngrams[end]
        for step in visit, predict:
            for level in reversed(inner_levels):
                each_piece(step, trie.pieces(level), threads)
        ngrams[words] += visits[words, 1].sum() * probs[words]
    return Frequencies(probs, np.maximum(ngrams, 0, out=ngrams), histories)


def _normalized(table: NgramTable, contexts: Nodes, begin: int) -> tuple[Doubles, Doubles]:
    """Return probabilities and back-offs that sum to exactly 1, as quantised ones do not."""
    trie, probs = table.trie, probabilities(table.log10_probs)
    backoffs = probabilities(np.minimum(table.backoffs, np.float32(30)))  # More could overflow.
    for nodes in ending_in(trie, begin):  # <s> is never predicted, whatever a file gives it.
        probs[nodes] = 0
    totals = np.full(trie.starts[1], max(probs[trie.level(0)].sum(), IMPOSSIBLE))
    probs[trie.level(0)] /= totals
    for level in range(1, trie.order):
        above = trie.level(level - 1)
        if level > 1:  # Each history gets the total of the one that it backs off to.
            totals = totals[parents(trie, above) - trie.starts[level - 2]]
        backoffs[above] *= totals
        totals = backoffs[above].copy()
        for nodes in trie.pieces(level):
            replaced = backoffs[contexts[nodes]] * probs[parents(trie, nodes)]
            np.add.at(totals, contexts[nodes] - np.int64(above.start), probs[nodes] - replaced)
        backoffs[above] /= np.maximum(totals, IMPOSSIBLE, out=totals)
        for nodes in trie.pieces(level):
            probs[nodes] /= totals[contexts[nodes] - np.int64(above.start)]
    return probs, backoffs


@kernel
def _count_visits(
    children: Nodes, histories: Doubles, backoffs: Doubles, start: int, stop: int, visits: Doubles2d
) -> None:
    """A history is asked when it is the longest that matches, or when a longer one backs off."""
    for node in range(start, stop):
        asked = histories[node]
        if children[node] < len(histories):
            for child in range(children[node], children[node + 1]):
                asked += visits[child, 1] - histories[child]
        visits[node, 0], visits[node, 1] = max(asked, 0.0), max(asked, 0.0) * backoffs[node]


@kernel
def _predict(
    children: Nodes,
    contexts: Nodes,
    probs: Doubles,
    visits: Doubles2d,
    start: int,
    stop: int,
    ngrams: Doubles,
) -> None:
    """Finish the frequencies of some nodes' children, and start their own.

    A node starts with what its children give its newest word beyond what backing off would.
    """
    for node in range(start, stop):
        beyond = 0.0
        for child in range(np.uint64(children[node]), np.uint64(children[node + 1])):
            soon: Number = min(np.int64(child) + _AHEAD, len(contexts) - 1)
            prefetch(visits, 2 * np.int64(contexts[soon]))
            started = ngrams[child] if np.int64(child) < len(visits) else 0.0
            ngrams[child] = started + visits[contexts[child], 0] * probs[child]
            beyond += ngrams[child] - visits[contexts[child], 1] * probs[node]
        ngrams[node] = beyond
