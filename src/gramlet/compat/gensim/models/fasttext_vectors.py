"""gensim's `FastTextKeyedVectors`, which `fasttext.py` exports."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gramlet.compat.gensim.models.key_table import Array, Key, random_rows, unit
from gramlet.compat.gensim.models.keyedvectors import KeyedVectors
from gramlet.embedding.features import Features
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.arrays import Hashes, Ints
from gramlet.engine.texts import pack
from gramlet.errors import InputError
from gramlet.formats.detect import ModelFile
from gramlet.formats.files import require
from gramlet.paths import FilePath
from gramlet.text.ngrams import hashing, subwords_of


def _buckets(words: Iterable[Key], minn: int, maxn: int, buckets: int) -> tuple[Hashes, Ints]:
    """Return the buckets of the words' character n-grams, and each word's offsets among them."""
    lengths = (max(minn, 1), maxn) if buckets and maxn >= max(minn, 1) else None
    return subwords_of(hashing(lengths, 1, buckets, False), pack(map(str, words)))


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """Return the bucket of each of a word's character n-grams."""
    buckets: list[int] = _buckets([word], minn, maxn, num_buckets)[0].tolist()
    return buckets


class FastTextKeyedVectors(KeyedVectors):
    """Vectors for any word: the mean of its rows of `vectors_vocab` and `vectors_ngrams`."""

    compatible_hash = True

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n, self.max_n, self.bucket = min_n, max_n, bucket
        self.vectors_vocab: Array = np.zeros((count, vector_size), dtype)
        self.vectors_ngrams: Any = None
        self.vectors_vocab_lockf, self.vectors_ngrams_lockf = np.ones((2, 1), np.float32)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: each for name, each in state.items() if name != "buckets_word"})
        if state.get("vectors") is None:
            self.adjust_vectors()

    @classmethod
    def _from_file(cls, file: ModelFile, path: FilePath) -> Any:
        raise InputError(f"{path} holds no saved {cls.__name__}; try load_facebook_vectors")

    def __contains__(self, word: Key) -> bool:
        return bool(self.bucket) or word in self.key_to_index

    def get_vector(self, word: Key, norm: bool = False) -> Array:
        """Return a word's vector. For one that is too short for any n-gram, that is zeros."""
        if not self.bucket or self.has_index_for(word):
            return super().get_vector(word, norm)
        buckets = _buckets([word], self.min_n, self.max_n, self.bucket)[0]
        mean: Array = self.vectors_ngrams[buckets].sum(axis=0) / max(len(buckets), 1)
        return unit(mean) if norm else mean

    def get_sentence_vector(self, sentence: Any) -> Array:
        """Return the mean of the words' vectors, each at unit length."""
        return self.get_mean_vector(sentence)

    @property
    def buckets_word(self) -> list[Array]:
        """The rows of `vectors_ngrams` for each key."""
        buckets, offsets = _buckets(self.index_to_key, self.min_n, self.max_n, self.bucket)
        return np.split(buckets, offsets[1:])[:-1]

    def recalc_char_ngram_buckets(self) -> None:
        """Do nothing, since `buckets_word` is never out of date."""

    def adjust_vectors(self) -> None:
        """Make `vectors` anew from `vectors_vocab` and `vectors_ngrams`."""
        if not self.bucket or not len(self):
            self.vectors = self.vectors_vocab
            return
        from gramlet.embedding.word_embedder import WordEmbedder

        parameters = self._parameters()
        self.vectors = WordEmbedder(parameters).words(parameters.features.words.texts)

    def resize_vectors(self, seed: int = 0) -> None:
        """Give random rows to the keys and the buckets that have none."""
        self.vectors_vocab = random_rows(self.vectors_vocab, len(self), self.vector_size, seed)
        ngrams = random_rows(self.vectors_ngrams, self.bucket, self.vector_size, seed + 1)
        self.vectors_ngrams = ngrams
        self.allocate_vecattrs()
        self.adjust_vectors()

    def init_post_load(self, fb_vectors: Array) -> None:
        """Take fastText's input matrix, which has the rows of the words and then of the buckets."""
        self.vectors_vocab, self.vectors_ngrams = fb_vectors[: len(self)], fb_vectors[len(self) :]
        self.adjust_vectors()

    def _grow(self, count: int) -> None:
        super()._grow(count)
        self.vectors_vocab = np.pad(self.vectors_vocab, [(0, count), (0, 0)])

    def _reorder(self, order: Array) -> None:
        super()._reorder(order)
        if len(self.vectors_vocab):
            self.vectors_vocab = self.vectors_vocab[order]

    def _features(self) -> Features:
        if not self.bucket or self.max_n < max(self.min_n, 1):
            return super()._features()
        lengths = max(self.min_n, 1), self.max_n
        return replace(super()._features(), subwords=lengths, buckets=self.bucket)

    def _parameters(self) -> WordParameters:
        features, parts = self._features(), [self.vectors_vocab]
        if features.buckets:
            parts.append(self.vectors_ngrams)
        shapes = [(rows, self.vector_size) for rows in (len(self), self.bucket)]
        require(
            list(map(np.shape, parts)) == shapes[: len(parts)], "its arrays do not fit its keys"
        )
        return WordParameters(features, _stacked(parts), self.vector_size)


def _stacked(parts: list[Array]) -> Array:
    """Return one table of the parts: with no copy, if they are the two ends of one already."""
    whole = parts[0].base
    if isinstance(whole, np.ndarray) and whole.dtype == np.float32 and whole.flags.c_contiguous:
        ends = np.split(whole, [len(parts[0])])
        if [end.__array_interface__ for end in ends] == [end.__array_interface__ for end in parts]:
            return whole
    return np.ascontiguousarray(np.concatenate(parts, dtype=np.float32))
