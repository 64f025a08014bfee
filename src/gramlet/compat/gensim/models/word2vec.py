"""gensim's `Word2Vec`. `vocabulary.py` holds half of its methods, and `loop.py` runs `train`."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from gramlet.compat.gensim.models.key_table import Array, Key
from gramlet.compat.gensim.models.keyedvectors import KeyedVectors
from gramlet.compat.gensim.models.loop import Loop, Trained
from gramlet.compat.gensim.models.numbering import ReadCorpus
from gramlet.compat.gensim.models.readers import MAX_WORDS_IN_BATCH as MAX_WORDS_IN_BATCH
from gramlet.compat.gensim.models.readers import BrownCorpus as BrownCorpus
from gramlet.compat.gensim.models.readers import LineSentence as LineSentence
from gramlet.compat.gensim.models.readers import PathLineSentences as PathLineSentences
from gramlet.compat.gensim.models.readers import Text8Corpus as Text8Corpus
from gramlet.compat.gensim.models.vocabulary import TrimRule, VocabularyOwner, subsample_share
from gramlet.embedding import word_storage
from gramlet.embedding.features import Features
from gramlet.embedding.huffman import is_tree
from gramlet.embedding.window_settings import WindowConfig
from gramlet.embedding.window_training import NO_OWNERS, Owners
from gramlet.embedding.windows import MEAN, SEPARATE, SUM
from gramlet.embedding.word_parameters import TrainedWith, WordParameters
from gramlet.engine.allowance import usable_cores
from gramlet.engine.arrays import Ids
from gramlet.errors import DivergedError, InputError, check_number, warn
from gramlet.formats.native import NativeFile
from gramlet.limits import MAX_DIM
from gramlet.models.words.contexts import log_probabilities
from gramlet.paths import FilePath
from gramlet.settings import only

FAST_VERSION = 1
"""Scripts check that this is not -1, which in gensim means that its loops are not compiled."""

_WHOLE_NUMBERS = {"vector_size": (1, MAX_DIM), "window": (0, 2**62), "negative": (0, 10_000)}
_WHOLE_NUMBERS |= {"workers": (1, 2**31), "epochs": (0, 1_000_000)}
_NUMBERS = {
    "alpha": (1e-30, 10),
    "min_alpha": (0, 10),
    "sample": (0, 2**62),
    "ns_exponent": (-9, 9),
}


class Word2Vec(VocabularyOwner):
    """Word vectors by CBOW or skip-gram, with gensim's arguments. A corpus is trained on at once.

    Example:
        >>> from gramlet.compat.gensim.models import Word2Vec
        >>> model = Word2Vec([[1, 2, 3], [2, 3, 4]] * 100, vector_size=8, sg=1)
        >>> model.wv.index_to_key, model.wv[4].shape
        ([3, 2, 4, 1], (8,))
    """

    _unsaved: ClassVar[tuple[str, ...]] = ("hashfxn", "callbacks", "load")
    """Functions that no later training runs, and which must not stand in the way of saving."""
    hashfxn: Callable[[Any], int] = staticmethod(hash)
    callbacks: Sequence[Any] = ()
    train_count = 0
    total_train_time = running_training_loss = 0.0

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: FilePath | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        self.vector_size, self.window, self.workers = int(vector_size), int(window), int(workers)
        self.sg, self.hs, self.negative = int(sg), int(hs), int(negative)
        self.alpha, self.min_alpha, self.epochs = float(alpha), float(min_alpha), epochs
        self.min_count, self.sample, self.ns_exponent = min_count, sample or 0, ns_exponent
        self.max_vocab_size, self.max_final_vocab = max_vocab_size, max_final_vocab
        self.sorted_vocab, self.null_word, self.comment = sorted_vocab, null_word, comment
        self.cbow_mean, self.shrink_windows = int(cbow_mean), bool(shrink_windows)
        self.compute_loss, self.batch_words, self.hashfxn = bool(compute_loss), batch_words, hashfxn
        self.seed, self.random = seed, np.random.RandomState(seed)
        self.min_alpha_yet_reached = self.alpha
        self._check_settings()
        vars(self).setdefault("layer1_size", self.vector_size)
        vars(self).setdefault("wv", KeyedVectors(self.vector_size))
        vars(self.wv)["vectors_lockf"] = np.ones(1, np.float32)
        if sentences is None and corpus_file is None:
            if trim_rule or callbacks:
                warn("with no corpus, give trim_rule to build_vocab and callbacks to train instead")
            return
        corpus = self._read(sentences, corpus_file, epochs + 1)
        self.build_vocab(corpus, trim_rule=trim_rule)
        extras: dict[str, Any] = {"compute_loss": True} if compute_loss else {}
        self.train(corpus, total_examples=corpus.size, epochs=epochs, callbacks=callbacks, **extras)

    @classmethod
    def from_attributes(cls, attributes: dict[str, Any]) -> Self:
        """Return a model with these attributes, under gensim's names, and defaults for the rest."""
        model = cls(vector_size=attributes["wv"].vector_size)
        dropped = "random", "cum_table", "hashfxn", "load", "callbacks"
        vars(model).update((name, attributes[name]) for name in attributes if name not in dropped)
        model.random.seed(model.seed)
        return model

    def _check_settings(self) -> None:
        for name, (low, high) in (_WHOLE_NUMBERS | _NUMBERS).items():
            check_number(name, getattr(self, name), low, high, whole=name in _WHOLE_NUMBERS)

    def train(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: FilePath | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
    ) -> Any:
        """Train on a corpus. Return how many tokens were trained on, and how many were read."""
        started = time.perf_counter()
        corpus = self._read(corpus_iterable, corpus_file, epochs or 1)
        if not self.hs and not self.negative:
            raise InputError("with hs=0 and negative=0 there is no loss to train; raise either")
        if not len(self.wv) or not len(self.wv.vectors):
            raise RuntimeError("you must first build vocabulary before training the model")
        if total_examples is None and total_words is None:
            raise InputError("train needs total_examples or total_words, such as corpus_count")
        if not epochs:
            raise InputError(f"train needs epochs, such as model.epochs, got {epochs}")
        self.alpha, self.min_alpha = start_alpha or self.alpha, end_alpha or self.min_alpha
        self.epochs, self.compute_loss, self.running_training_loss = epochs, compute_loss, 0.0
        tokens = len(corpus.words.ids)
        if self.alpha <= 0:  # Many tutorials subtract from it in a loop, and go too far.
            warn("train does nothing once alpha is 0 or less; gensim would undo its training")
            return 0, tokens * epochs
        self.min_alpha = max(self.min_alpha, 0)
        self._check_settings()
        for told, found in (total_examples, corpus.size), (total_words, tokens):
            if told and told != found:
                warn("train was told a total of %d but found %d, and goes by that", told, found)
        callbacks = list(callbacks or ())
        for callback in callbacks:
            callback.on_train_begin(self)
        self._grow_outputs()  # `add_vectors` may have brought words.
        try:
            trained = Loop(self, corpus).run(callbacks)
        except DivergedError:
            raise DivergedError(f"training diverged; try an alpha below {self.alpha}") from None
        self.train_count += 1
        self.total_train_time += time.perf_counter() - started
        for callback in callbacks:
            callback.on_train_end(self)
        return trained, tokens * epochs

    def get_latest_training_loss(self) -> float:
        """Return the loss summed over this `train` so far, if that was given `compute_loss`."""
        return self.running_training_loss

    def predict_output_word(
        self, context_words_list: Iterable[Key], topn: int = 10
    ) -> list[tuple[Key, np.float32]] | None:
        """Return the likeliest words amid these, with probabilities, or None if none is known."""
        if not self.negative or getattr(self, "syn1neg", None) is None:
            raise RuntimeError("predict_output_word needs a model trained with negative above 0")
        if not (known := [word for word in context_words_list if word in self.wv]):
            return None
        scores = self.syn1neg @ self.wv[known].sum(axis=0) / (len(known) if self.cbow_mean else 1)
        shares = np.exp(scores - scores.max())
        shares /= shares.sum()
        return [(self.wv.index_to_key[row], shares[row]) for row in np.argsort(-shares)[:topn]]

    def score(
        self,
        sentences: Iterable[Iterable[Key]],
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Array:
        """Return each sentence's summed log probability of its words, each given its window."""
        if (tree := self._checked_tree()) is None:
            raise RuntimeError("score needs a model that was trained with hs=1")
        rows, scores = self.wv.key_to_index, []
        for sentence in islice(sentences, total_sentences):
            words = np.array([rows[word] for word in sentence if word in rows], np.int32)
            steps = np.arange(1, min(self.window, len(words)) + 1)
            near = np.arange(len(words))[:, None] + np.append(-steps, steps)
            inside = (near >= 0) & (near < len(words))
            inputs, targets = self.wv.vectors[words[near[inside]]], words[inside.nonzero()[0]]
            if not self.sg:
                pooled = np.zeros((len(words), self.vector_size), np.float32)
                np.add.at(pooled, inside.nonzero()[0], inputs)
                sizes = inside.sum(axis=1, keepdims=True).clip(1) if self.cbow_mean else 1
                inputs, targets = pooled / sizes, words
            each = log_probabilities(tree, self.syn1, inputs, np.arange(len(inputs)), targets)
            scores.append(each.sum())
        return np.array(scores, np.float32)

    def init_sims(self, replace: bool = False) -> None:
        """With `replace`, scale the vectors to unit length. Searches need no preparing."""
        if replace:
            self.wv.unit_normalize_all()

    def __str__(self) -> str:
        sizes = f"vocab={len(self.wv)}, vector_size={self.vector_size}"
        return f"{type(self).__name__}<{sizes}, alpha={self.alpha}>"

    # The rest tells `Loop` and our files about the model, in gramlet's terms.

    def _config(self, seed: int = 0) -> WindowConfig:
        return WindowConfig(
            tokenizer="tokens",
            loss="sampled" if self.negative else "hierarchical",
            dim=self.vector_size,
            epochs=max(int(self.epochs), 1),
            learning_rate=self._rates()[0],
            window=min(max(int(self.window), 1), 1000),
            negatives=int(self.negative) or 5,
            negative_power=float(self.ns_exponent),
            subsample=float(subsample_share(self.sample, self._counts())),
            min_count=max(int(self.min_count), 1),
            threads=min(self.workers, usable_cores()),
            seed=seed,
        )

    def _rates(self) -> tuple[float, float]:
        """Return the first and last learning rate, or the defaults if `alpha` has been used up."""
        return (float(self.alpha), max(self.min_alpha, 0)) if self.alpha > 0 else (0.025, 0.0001)

    def _pooling(self) -> int:
        return SEPARATE if self.sg else MEAN if self.cbow_mean else SUM

    def _reach(self) -> int:
        """Return `WindowState.reach`. A radius drawn from a vast range always fills the window."""
        return self.window if self.shrink_windows else 2**62

    def _checked_tree(self) -> Ids | None:
        if not self.hs or self.tree is None:
            return None
        tree = np.ascontiguousarray(self.tree, np.int32)
        if tree.shape != (len(self.wv) - 1, 2) or not is_tree(tree):
            raise InputError("the tree of hs=1 does not fit the vocabulary; call update_weights")
        return tree

    def _inputs(self) -> tuple[Features, list[Trained]]:
        """Return what the rows of the table of inputs stand for, and where they come from."""
        return self.wv._features(), [Trained(self.wv, "vectors", len(self.wv))]

    def _documents(self, corpus: ReadCorpus) -> tuple[Owners, list[Trained]]:
        return NO_OWNERS, []

    def _after_change(self) -> None:
        """Bring up to date whatever is made from the trained arrays."""

    def _parameters(self) -> WordParameters:
        used = only(TrainedWith, self._config().recorded())
        used["method"] = "skipgram" if self.sg else "cbow"
        # Word vectors keep no tree of their own, so `syn1` would mean nothing to them.
        output = np.zeros((len(self.wv), self.vector_size), np.float32)
        if self.negative and getattr(self, "syn1neg", None) is not None:
            output[: len(self.syn1neg)] = self.syn1neg
        return replace(self.wv._parameters(), output=output, trained_with=used)

    def _to_native(self) -> NativeFile | None:
        is_whole = 0 < len(self.wv) == len(self.wv.vectors)
        return word_storage.to_native(self._parameters()) if is_whole else None
