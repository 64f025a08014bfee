"""gensim's `FastText`, and its functions for fastText's own files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gramlet.compat.gensim.models.fasttext_vectors import (
    FastTextKeyedVectors as FastTextKeyedVectors,
)
from gramlet.compat.gensim.models.fasttext_vectors import ft_ngram_hashes as ft_ngram_hashes
from gramlet.compat.gensim.models.key_table import random_rows
from gramlet.compat.gensim.models.loop import Trained
from gramlet.compat.gensim.models.readers import MAX_WORDS_IN_BATCH
from gramlet.compat.gensim.models.vocabulary import TrimRule
from gramlet.compat.gensim.models.word2vec import FAST_VERSION as FAST_VERSION
from gramlet.compat.gensim.models.word2vec import Word2Vec
from gramlet.compat.gensim.saving import path_for
from gramlet.embedding.features import Features
from gramlet.engine.arrays import sorted_distinct
from gramlet.engine.texts import pack, pack_encoded, utf8
from gramlet.errors import InputError, check_number
from gramlet.formats import fasttext
from gramlet.formats.detect import read_model_file
from gramlet.formats.matrices import Quantized
from gramlet.formats.word2vec import checked_words
from gramlet.limits import MAX_BUCKETS, MAX_NGRAM
from gramlet.paths import FilePath
from gramlet.text.ngrams import subwords_of
from gramlet.text.vocabulary import Vocabulary


class FastText(Word2Vec):
    """Word vectors with character n-grams, which give any word a vector.

    Example:
        >>> from gramlet.compat.gensim.models import FastText
        >>> model = FastText([["red", "parcel"]] * 100, vector_size=8, bucket=1000)
        >>> model.wv["parcels"].shape
        (8,)
    """

    wv: FastTextKeyedVectors

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: FilePath | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Sequence[Any] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        shared = dict(locals())  # All that are not taken out below go on to `Word2Vec`.
        for name in "self", "__class__", "word_ngrams", "min_n", "max_n", "bucket":
            del shared[name]
        if word_ngrams != 1:
            raise NotImplementedError(f"word vectors need word_ngrams=1, got {word_ngrams}")
        check_number("bucket", bucket, 0, MAX_BUCKETS, whole=True)
        for name, length in ("min_n", min_n), ("max_n", max_n):
            check_number(name, length, 0, MAX_NGRAM, whole=True)
        self.word_ngrams = word_ngrams
        self.wv = FastTextKeyedVectors(int(vector_size), min_n, max_n, bucket * (min_n <= max_n))
        for name in "vectors_vocab_lockf", "vectors_ngrams_lockf":
            setattr(self.wv, name, np.ones(1, np.float32))
        super().__init__(**shared)

    @classmethod
    def load_fasttext_format(cls, model_file: FilePath, encoding: str = "utf8") -> "FastText":
        """An older name of `load_facebook_model`."""
        return load_facebook_model(model_file, encoding)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        ngrams = {"syn0_ngrams": 4 * self.wv.bucket * self.vector_size}
        return super().estimate_memory(vocab_size, (report or {}) | ngrams)

    def _forget_vectors(self) -> None:
        self.wv.vectors_vocab = np.zeros((0, self.vector_size), np.float32)
        self.wv.vectors_ngrams = None

    def update_weights(self) -> None:
        """The rows of words and buckets are the two ends of one table, which then needs no copy."""
        wv, dim = self.wv, self.vector_size
        if wv.vectors_ngrams is None:
            wv.init_post_load(random_rows(None, len(wv) + wv.bucket, dim, self.seed))
        elif len(wv.vectors_vocab) < len(wv):
            words = random_rows(wv.vectors_vocab, len(wv), dim, self.seed)
            wv.init_post_load(np.concatenate([words, wv.vectors_ngrams]))
        wv.allocate_vecattrs()
        self._grow_outputs()

    def _inputs(self) -> tuple[Features, list[Trained]]:
        """Only the buckets that the vocabulary uses are copied for training."""
        wv, features = self.wv, self.wv._features()
        inputs = [Trained(wv, "vectors_vocab", len(wv))]
        if not features.buckets:
            return features, inputs
        used = sorted_distinct(subwords_of(features.recipe.hashing, features.words.texts)[0])
        inputs.append(Trained(wv, "vectors_ngrams", wv.bucket, used.astype(np.int64)))
        return replace(features, listed=used), inputs

    def _after_change(self) -> None:
        self.wv.adjust_vectors()


def load_facebook_model(path: FilePath, encoding: str = "utf-8") -> FastText:
    """Return the word vectors in fastText's `.bin`, ready to be trained further."""
    file = _read(path)
    if (given := file.arguments).model == fasttext.SUPERVISED:
        raise NotImplementedError(f"{path} is a classifier; open it with gramlet.load")
    hs = fasttext.LOSSES[given.loss] == "hierarchical"
    model = FastText(
        sg=given.model == fasttext.SKIPGRAM,
        hs=hs,
        negative=0 if hs else given.negatives,
        vector_size=given.dim,
        window=given.window,
        epochs=given.epochs,
        min_count=given.min_count,
        sample=given.subsample,
    )
    model.wv, model.corpus_total_words = _vectors(file, encoding), file.tokens
    setattr(model, "syn1" if hs else "syn1neg", np.array(file.output)[:, : given.dim])
    model._grow_outputs()  # It builds the tree that fastText does.
    return model


def load_facebook_vectors(path: FilePath, encoding: str = "utf-8") -> FastTextKeyedVectors:
    """Return the word vectors in fastText's `.bin`, without what only training needs."""
    return _vectors(_read(path), encoding)


def _read(path: FilePath) -> fasttext.FastTextFile:
    if not isinstance(file := read_model_file(path), fasttext.FastTextFile):
        raise NotImplementedError(f"{path} is not a model in fastText's binary format")
    if isinstance(file.input, Quantized) or file.pruned:
        raise NotImplementedError(f"{path} is quantised; open it with gramlet.load")
    return file


def _vectors(file: fasttext.FastTextFile, encoding: str) -> FastTextKeyedVectors:
    given = file.arguments
    buckets = given.buckets if given.subwords else 0
    vectors = FastTextKeyedVectors(given.dim, given.shortest, given.longest, buckets)
    words = [utf8(word).decode(encoding, "backslashreplace") for word in file.words.words]
    vectors._fill(words, vectors.vectors_vocab, file.words.counts)
    vectors.init_post_load(file.spread(np.asarray(file.input))[: len(words) + buckets])
    return vectors


def save_facebook_model(
    model: FastText,
    path: Any,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a model as fastText's `.bin`. The last two arguments are noted in its header."""
    if not len(wv := model.wv):
        raise InputError("the model has no words; train it first")
    model._grow_outputs()
    parameters, loss = wv._parameters(), "hierarchical" if model.hs else "sampled"
    arguments = fasttext.Arguments(
        dim=model.vector_size,
        window=model.window,
        epochs=model.epochs,
        min_count=model.min_count,
        negatives=model.negative,
        word_ngrams=word_ngrams,
        loss=fasttext.LOSS_CODES[loss],
        model=fasttext.SKIPGRAM if model.sg else fasttext.CBOW,
        buckets=parameters.features.buckets,
        shortest=wv.min_n,
        longest=wv.max_n,
        rate_update_interval=lr_update_rate,
        subsample=model.sample,
    )
    checked_words(parameters.features.words.texts, str(getattr(path, "name", path)))
    texts = pack_encoded([str(word).encode(encoding) for word in wv.index_to_key])
    words, no_labels = Vocabulary(texts, model._counts()), Vocabulary(pack([]), np.empty(0, int))
    matrices = parameters.table, model.syn1 if model.hs else model.syn1neg
    file = fasttext.FastTextFile(arguments, words, no_labels, model.corpus_total_words, *matrices)
    with path_for(path) as name:
        fasttext.write_fasttext(file, name)
