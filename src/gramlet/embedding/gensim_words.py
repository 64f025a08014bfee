"""gensim's word vectors as our parameters."""

from typing import cast

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.huffman import grafted, huffman_tree, is_tree
from gramlet.embedding.word_parameters import TrainedWith, WordParameters
from gramlet.engine.arrays import AnyArray, Floats, Ids, Ints
from gramlet.engine.texts import pack
from gramlet.errors import InputError
from gramlet.formats.files import require
from gramlet.formats.gensim.saved import SavedObject
from gramlet.formats.gensim.vectors import SavedVectors, output_layer, training_settings, words_of
from gramlet.paths import path_name
from gramlet.text.ngrams import END_OF_LINE, word_hashes
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

TOKENIZER = Tokenizer("tokens")
"""gensim is given lists of tokens. This keeps those as they are, and splits a text at spaces."""


def word_parameters(saved: SavedObject) -> WordParameters:
    vectors = words_of(saved)
    words, rows = vocabulary_of(vectors)
    subwords, buckets = vectors.subwords()
    features, table = Features(TOKENIZER, words, subwords, 1, buckets, "mean"), vectors.rows[rows]
    if subwords:
        with np.errstate(all="ignore"):
            table = np.concatenate([table, vectors.subword_rows(to_copy=True)], dtype=np.float32)
            if (row := words.ids([END_OF_LINE])[0]) >= 0:
                table[row] = end_of_line_vector(vectors, table[row], table[len(words) :])
    if saved.name.endswith("KeyedVectors"):
        return WordParameters(features, floats(table), vectors.dim)
    method = "skipgram" if saved.value("sg") else "cbow"
    used = cast(TrainedWith, {"method": method, **training_settings(saved, words.counts)})
    # Further training starts a tree again, and so has no use for the outputs of gensim's.
    output = output_layer(saved, "syn1neg", vectors)
    output = np.zeros((len(words), vectors.dim), np.float32) if output is None else output[rows]
    return WordParameters(
        features,
        floats(table),
        vectors.dim,
        floats(output),
        record={"settings": dict(used)},
        trained_with=used,
    )


def vocabulary_of(vectors: SavedVectors) -> tuple[Vocabulary, Ints | slice]:
    """Return the keys that are in use, and their rows."""
    texts, rows = vectors.key_texts()
    if not texts.size:
        raise InputError(f"{path_name(vectors.saved.path)} was saved before it had any vectors")
    return Vocabulary(texts, np.ascontiguousarray(vectors.counts()[rows])), rows


def floats(matrix: AnyArray) -> Floats:
    with np.errstate(all="ignore"):
        return np.require(matrix, np.float32, ["C", "A"])


def checked_tree(vectors: SavedVectors) -> Ids:
    """Return the tree of hierarchical softmax, with any words that were added by hand."""
    tree, counts = vectors.tree(), vectors.counts()
    require(is_tree(tree), "its Huffman codes make no tree")
    if not len(tree):
        require(len(counts) <= 2, "it has no Huffman codes")
        return huffman_tree(counts) if len(counts) else tree
    return grafted(tree, counts[len(tree) + 1 :]) if len(counts) > len(tree) + 1 else tree


def end_of_line_vector(
    vectors: SavedVectors, own_row: AnyArray, subword_rows: AnyArray
) -> AnyArray:
    """Return the vector of `END_OF_LINE`, to which gensim gives subwords, unlike fastText."""
    (subwords, buckets), word = vectors.subwords(), f"<{END_OF_LINE}>"
    shortest, longest = subwords or (1, 0)
    spans = [(a, b) for b in range(2, len(word) + 1) for a in range(min(b, len(word) - 1))]
    grams = pack(word[a:b] for a, b in spans if shortest <= b - a <= longest)
    parts = [own_row, *subword_rows[word_hashes(grams) % max(buckets, 1)]]
    return np.asarray(np.mean(parts, axis=0))
