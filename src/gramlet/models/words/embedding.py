"""The vectors of words, known or not, and their mean over a text."""

from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Floats, Ids, Ints, Number, aligned_zeros, ragged_spans
from gramlet.engine.jit import inline, kernel
from gramlet.engine.simd import padded
from gramlet.engine.threads import in_threads
from gramlet.models.features import Bag, Recipe, add_word, new_bag
from gramlet.models.tables import Table, add_scaled, clear, pool_any, prefetch_row, readable, scale
from gramlet.models.words.parameters import WordParameters
from gramlet.text.ngrams import most_subwords
from gramlet.text.texts import Texts
from gramlet.text.tokenizer import Rules, next_token
from gramlet.text.vocabulary import find, fingerprint

_PIECE_BYTES = 1 << 16


class _Model(NamedTuple):
    words: Ints
    recipe: Recipe
    table: Table
    rows_are_vectors: bool


class Embedder:
    """Word vectors made ready for kernels. Any number of threads may share it."""

    def __init__(self, parameters: WordParameters) -> None:
        features, self._parameters = parameters.features, parameters
        table = readable(parameters.table, parameters.dim)
        self._model = _Model(
            features.words.table, features.recipe, table, parameters.rows_are_vectors
        )

    def words(self, words: Texts, threads: int = 1) -> Floats:
        """Return each word's vector, with zeros for one that has no rows."""
        vectors = np.empty((words.size, self._parameters.dim), np.float32)

        def work(_: int, span: tuple[int, int]) -> None:
            part = words.between(*span)
            _embed_words(self._model, part, *self._memory(part), vectors[slice(*span)])

        in_threads(work, ragged_spans(words.offsets, _PIECE_BYTES), threads)
        return vectors

    def texts(self, texts: Texts, known: Floats | None, threads: int) -> Floats:
        """Return the mean of each text's word vectors. `known` has them all, if given."""
        parameters, model = self._parameters, self._model
        vectors = np.empty((texts.size, parameters.dim), np.float32)
        whole = model.table if known is None else readable(known, parameters.dim)
        at_hand = known is not None or parameters.rows_are_vectors

        def work(_: int, span: tuple[int, int]) -> None:
            part, rules = parameters.phrases.prepare(
                parameters.features.tokenizer, texts.between(*span)
            )
            bag, scratch = self._memory(part)
            ids = np.empty(int(np.diff(part.offsets).max()), np.int32)
            _embed_texts(
                model, whole, at_hand, rules, part, bag, scratch, ids, vectors[slice(*span)]
            )

        in_threads(work, ragged_spans(texts.offsets, _PIECE_BYTES), threads)
        return vectors

    def _memory(self, texts: Texts) -> tuple[Bag, Floats]:
        room = 1 + most_subwords(self._model.recipe.hashing, int(np.diff(texts.offsets).max()))
        return new_bag(room, room), aligned_zeros(2, padded(self._parameters.dim))


@inline
def _compose(
    model: _Model, word: Number, text: Bytes, start: int, stop: int, bag: Bag, out: Floats
) -> Number:
    """Set `out` to a word's vector, and return whether it has one."""
    if word >= 0 and model.rows_are_vectors:
        stop = start
    count, mass = add_word(model.recipe, word, text, start, stop, bag, np.int64(0))
    clear(out)
    pool_any(model.table, bag.rows, bag.weights, count, out)
    scale(out, np.float32(1) / max(mass, np.float32(1)))
    return count > 0


@kernel
def _embed_words(model: _Model, words: Texts, bag: Bag, scratch: Floats, vectors: Floats) -> None:
    for place in range(len(vectors)):
        start, stop = words.offsets[place], words.offsets[place + 1]
        word = find(model.words, fingerprint(words.data, start, stop))
        _compose(model, word, words.data, start, stop, bag, scratch[0])
        for column in range(np.uint64(vectors.shape[1])):
            vectors[place, column] = scratch[0, column]


@kernel
def _embed_texts(
    model: _Model,
    whole: Table,
    at_hand: bool,
    rules: Rules,
    texts: Texts,
    bag: Bag,
    scratch: Floats,
    ids: Ids,
    vectors: Floats,
) -> None:
    """`whole` has the vectors of known words, if they are `at_hand`."""
    vector, summed = scratch[0], scratch[1]
    for text in range(len(vectors)):
        clear(summed)
        listed, count, stop = 0, 0, texts.offsets[text + 1]
        start, at = next_token(rules, texts.data, texts.offsets[text], stop)
        while start < stop:
            word = find(model.words, fingerprint(texts.data, start, at))
            if word >= 0 and at_hand:
                prefetch_row(whole.values, word, whole.dim)
                ids[listed] = word
                listed += 1
            elif word >= 0 or model.recipe.hashing.longest:
                count += _compose(model, word, texts.data, start, at, bag, vector)
                add_scaled(summed, np.float32(1), vector)
            start, at = next_token(rules, texts.data, at, stop)
        bag.weights[0] = 1
        for place in range(listed):
            pool_any(whole, ids[place:], bag.weights, np.int64(1), summed)
        for column in range(np.uint64(vectors.shape[1])):
            vectors[text, column] = summed[column] / np.float32(max(count + listed, 1))
