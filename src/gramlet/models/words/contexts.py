"""How well skip-gram's output layer predicts the words round a word."""

import numpy as np
from numpy.typing import NDArray

from gramlet.embedding.huffman import huffman_tree, parents_of
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.arrays import Floats, Ids, Ints


def summed_outputs(
    parameters: WordParameters, inputs: Floats, words: Ids, offsets: Ints
) -> NDArray[np.float64]:
    """Return the sum of input `i`'s scores for `words[offsets[i]:offsets[i + 1]]`, less any -1.

    A tree's score is a log probability. A sampled layer's differs from one by a term that is the
    same for every input (Levy and Goldberg 2014).
    """
    assert parameters.output is not None
    output, totals = parameters.output[:, : parameters.dim], np.zeros(len(inputs))
    owners, known = np.repeat(np.arange(len(inputs)), np.diff(offsets)), words >= 0
    owners, words = owners[known], words[known]
    if parameters.trained_with.get("loss") != "hierarchical":
        return totals + np.bincount(owners, _dots(output[words], inputs[owners]), len(totals))
    tree = huffman_tree(parameters.features.words.counts)
    return log_probabilities(tree, output, inputs, owners, words)


def log_probabilities(
    tree: Ids, output: Floats, inputs: Floats, owners: Ints, words: Ids
) -> NDArray[np.float64]:
    """Return for each input the summed log probability of its `words`, which `owners` tells."""
    parents, totals = parents_of(tree), np.zeros(len(inputs))
    steps = parents[~words]
    while (walking := steps >= 0).any():
        owners, steps = owners[walking], steps[walking]
        leads = (2 * (steps & 1) - 1) * _dots(output[steps >> 1], inputs[owners])
        totals -= np.bincount(owners, np.logaddexp(0, -leads), len(totals))
        steps = parents[steps >> 1]
    return totals


def _dots(lefts: Floats, rights: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", lefts, rights)
    return products
