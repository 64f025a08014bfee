"""The model that training starts from: character TF-IDF, with any pretrained word vectors."""

import re
from typing import NamedTuple

import numpy as np

from gramlet.embedding.pretrained import Pretrained
from gramlet.embedding.search import unit_rows
from gramlet.engine.arrays import Floats, Ids, Ints, aligned_zeros, offsets_of, ragged_spans
from gramlet.engine.simd import padded
from gramlet.engine.texts import Texts, pack
from gramlet.errors import InputError
from gramlet.models.sentences.parameters import GramParameters, GramPooling
from gramlet.models.sentences.settings import ParaphraseConfig
from gramlet.models.sentences.sketches import COLUMNS, add_sketches, emphasize
from gramlet.text.grams import GramRules, counted, spaced
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

_SPREAD = 0.03
"""The root mean square of a rare gram's first row. The learning rate is relative to this."""
_PRETRAINED_WORDS = 50_000
_PRETRAINED_WEIGHT = 2


class InitialModel(NamedTuple):
    parameters: GramParameters
    rates: Floats
    """Each row's multiple of the learning rate."""
    ids: Ids
    offsets: Ints
    """Text `i` sums the rows `ids[offsets[i]:offsets[i + 1]]`."""


def initial_model(
    texts: Texts, tokenizer: Tokenizer, config: ParaphraseConfig, pretrained: Pretrained | None
) -> InitialModel:
    """Return the untrained model for `spaced` texts."""
    dim, mean, as_in_paper = config.dim, config.method == "paragram", bool(config.preset)
    shortest, longest = (1, 0) if mean else config.subwords
    gram_rules = GramRules(shortest, longest, words=mean or not as_in_paper, distinct=not mean)
    seen, ids, offsets = counted(gram_rules, texts)
    grams = seen.by_count(config.min_count)
    if not len(grams := grams.take(np.arange(min(len(grams), config.max_rows)))):
        raise InputError("the texts have no n-gram or word to learn; lower min_count or subwords")
    if pretrained:
        words, vectors = _word_vectors(pretrained, tokenizer, grams)
        grams = grams.merged(words)

    # The last row is as rare as can be if it is the unknown word, and in every text as the bias.
    counts = np.append(np.clip(grams.counts, 1, texts.size), 1 if mean else texts.size)
    idf = (np.log((texts.size + 1) / (counts + 1)) + 1) / (np.log(texts.size + 1) + 1)
    weights = (idf**config.idf_power).astype(np.float32)
    if not as_in_paper:
        emphasize(grams.texts, weights)
    size, table = _SPREAD * (dim / COLUMNS) ** 0.5, aligned_zeros(len(idf), padded(dim))
    add_sketches(grams.texts, np.float32(size) * weights, dim, table)
    if pretrained:
        rows, vectors = grams.ids(words.texts), _fitted(vectors, config)
        table[rows, :dim] = vectors if mean else table[rows, :dim] + vectors

    tanh, sketch_size = config.activation == "tanh", 0.0 if as_in_paper or mean else size
    pooling = GramPooling(mean, tanh, sketch_size)
    parameters = GramParameters(tokenizer, gram_rules, pooling, grams, table, dim)
    # A common gram takes many more steps than a rare one, and would grow to drown out the rest.
    rates = np.minimum(weights, idf**config.idf_power, dtype=np.float32) ** 3
    return InitialModel(parameters, rates, *_as_rows(grams, seen, ids, offsets, biased=not mean))


def _as_rows(
    grams: Vocabulary, seen: Vocabulary, ids: Ids, offsets: Ints, *, biased: bool
) -> tuple[Ids, Ints]:
    """Return texts as rows of the table, given them as numbers in `seen`.

    If `biased`, grams that have no row are dropped and every text gets the last row. If not, the
    last row stands in for those grams.
    """
    rows, last = grams.ids(seen.texts), len(grams)
    if not biased:
        return np.where(rows < 0, np.int32(last), rows)[ids], offsets
    out, lengths, end = np.empty(len(ids) + len(offsets), np.int32), [], 0
    for first, stop in ragged_spans(offsets, 1 << 20):
        part = rows[ids[offsets[first] : offsets[stop]]]
        kept = offsets_of(part >= 0)[offsets[first : stop + 1] - offsets[first]]
        part = np.insert(part[part >= 0], kept[1:], last)
        out[end : end + len(part)] = part
        end += len(part)
        lengths.append(np.diff(kept) + 1)
    return out[:end], offsets_of(np.concatenate(lengths))


def _word_vectors(
    pretrained: Pretrained, tokenizer: Tokenizer, grams: Vocabulary
) -> tuple[Vocabulary, Floats]:
    """Return as grams the pretrained words that are common or in `grams`, and their vectors."""
    spelt = pretrained.features.words.texts
    if pretrained.static:  # It has a vector for any word, from the word's pieces.
        whole = (gram[1:-1] for gram in grams.words if re.fullmatch(" [^ ]+ ", gram))
        spelt = spelt.followed_by(pack(whole))
    words = Vocabulary(spaced(tokenizer, spelt), np.zeros(spelt.size, np.int64))
    ranks = np.arange(spelt.size)
    one_token = np.diff(words.texts.offsets) == np.diff(spelt.offsets) + 2
    wanted = (ranks < _PRETRAINED_WORDS) | (grams.ids(words.texts) >= 0)
    if not len(kept := np.flatnonzero(one_token & wanted & (words.ids(words.texts) == ranks))):
        raise InputError(f"no pretrained word is one token to the {tokenizer.name} tokenizer")
    vectors = pretrained.vectors_of(spelt.take(kept))
    if pretrained.static and (known := vectors.any(axis=1)).any():  # It may lack a script.
        kept, vectors = kept[known], vectors[known]
    return words.take(kept), vectors


def _fitted(vectors: Floats, config: ParaphraseConfig) -> Floats:
    """Return word vectors, commonest first, with the size and width of the table's rows."""
    if config.method == "charagram":
        vectors = unit_rows(vectors @ whitener(vectors, 0.5))
    if config.idf_power:  # Arora et al.'s (2017) weights, with frequencies by Zipf's law.
        ranks = np.arange(1, len(vectors) + 1, dtype=np.float32)[:, None]
        vectors = vectors * ranks / (ranks + min(100, len(vectors) / 500))
    if (width := vectors.shape[1]) != config.dim:  # A random projection roughly keeps cosines.
        sizes = max(width, config.dim), min(width, config.dim)
        basis = np.linalg.qr(np.random.default_rng(config.seed).normal(size=sizes))[0]
        vectors = vectors @ (basis if width > config.dim else basis.T).astype(np.float32)
    spread = max(float(np.square(vectors).mean()) ** 0.5, 1e-30)
    return vectors * np.float32(_PRETRAINED_WEIGHT * _SPREAD / spread)


def whitener(vectors: Floats, strength: float) -> Floats:
    """Return a matrix that evens out the directions in which `vectors` lie, fully at strength 1."""
    units = unit_rows(vectors)
    spreads, axes = np.linalg.eigh(units.T @ units)
    factors = np.maximum(spreads / max(spreads.mean(), 1e-30), 0.5) ** (-strength / 2)
    return np.asarray((axes * factors) @ axes.T, np.float32)
