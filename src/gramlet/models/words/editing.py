"""Copies of word vectors with fewer words, or with more."""

from dataclasses import replace

import numpy as np

from gramlet.embedding.features import spell_out
from gramlet.embedding.tables import dense
from gramlet.embedding.word_embedder import WordEmbedder
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.arrays import Floats
from gramlet.engine.texts import Texts
from gramlet.text.vocabulary import Vocabulary


def first_words(parameters: WordParameters, limit: int) -> WordParameters:
    """Return a copy with only the first words, and all the subwords."""
    words = parameters.features.words
    words = words.take(np.arange(min(limit, len(words))))
    return replace(_with_words(parameters, words), phrases=parameters.phrases.within(words))


def with_vectors(parameters: WordParameters, words: Texts, vectors: Floats) -> WordParameters:
    """Return a copy in which `words` have `vectors`. No other word's vector changes."""
    model = _with_words(parameters, parameters.features.words.including(words))
    table, rows = dense(model.table), model.features.words.ids(words)
    if not model.rows_are_vectors:  # A word's own row makes up what its subwords' mean lacks.
        table[rows] = 0
        masses = spell_out(model.features, words)[1]
        vectors = (vectors - WordEmbedder(model).words(words)) * masses[:, None]
    table[rows] = vectors
    return model


def _with_words(parameters: WordParameters, words: Vocabulary) -> WordParameters:
    """Return a copy whose words are the first of the old ones, and then any with rows of zeros."""
    old, dim = parameters.features, parameters.dim
    features, kept = replace(old, words=words), min(len(words), len(old.words))
    table = np.zeros((features.rows, dim), np.float32)
    before = dense(parameters.table)[:, :dim]
    table[:kept], table[len(words) :] = before[:kept], before[len(old.words) :]
    output = None
    if parameters.output is not None:
        output = np.zeros((len(words), dim), np.float32)
        # A tree's nodes mean nothing once it has other leaves.
        if len(words) == len(old.words) or parameters.trained_with.get("loss") != "hierarchical":
            output[:kept] = parameters.output[:kept, :dim]
    senses = None if parameters.senses is None else parameters.senses[:kept].copy()
    return replace(parameters, features=features, table=table, output=output, senses=senses)
