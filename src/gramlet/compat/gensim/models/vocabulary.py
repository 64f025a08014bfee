"""The half of `Word2Vec` that chooses the words, and makes their untrained weights."""

import os
from collections.abc import Callable, Iterable, Mapping
from types import GeneratorType
from typing import Any, ClassVar

import numpy as np

from gramlet.compat.gensim.models.key_table import Array, Key
from gramlet.compat.gensim.models.keyedvectors import KeyedVectors
from gramlet.compat.gensim.models.numbering import ReadCorpus
from gramlet.compat.gensim.models.readers import LineSentence
from gramlet.compat.gensim.saving import SaveLoad
from gramlet.compat.gensim.utils import keep_vocab_item
from gramlet.embedding.huffman import grafted, huffman_tree
from gramlet.embedding.window_training import keeping_chances
from gramlet.embedding.windows import NULL_WORD
from gramlet.engine.arrays import Ids, Ints
from gramlet.errors import InputError
from gramlet.paths import FilePath

TrimRule = Callable[[Any, int, int], int | None] | None
"""Given a word, its count and `min_count`, it returns one of the `RULE_` constants in `utils`."""


class VocabularyOwner(SaveLoad):
    """`Word2Vec` sets the settings that are declared here."""

    _tagged: ClassVar[bool] = False
    _file_reader: ClassVar[type] = LineSentence

    wv: KeyedVectors
    syn1: Array
    """The output rows of the nodes of `tree`, with `hs`."""
    syn1neg: Array
    """The output rows of the words, with `negative`."""
    tree: Ids | None = None
    raw_vocab: Any = None
    corpus_count = corpus_total_words = 0
    vector_size: int
    layer1_size: int
    hs: int
    negative: int
    min_count: int
    max_vocab_size: int | None
    max_final_vocab: int | None
    sample: float
    sorted_vocab: int
    null_word: int
    seed: int

    def _read(self, texts: Any, corpus_file: FilePath | None, passes: int = 1) -> ReadCorpus:
        """Return whichever corpus was given. gensim would go through it `passes` times."""
        if (texts is None) == (corpus_file is None):
            raise TypeError("give either an iterable of texts or a corpus_file, and not both")
        if corpus_file is not None:
            if not os.path.isfile(corpus_file):  # noqa: PTH113
                raise TypeError(f"corpus_file must be the path of a file, got {corpus_file!r}")
            texts = type(self)._file_reader(corpus_file)
        if not isinstance(texts, Iterable):
            raise TypeError(f"the corpus must be an iterable of texts, got {texts!r}")
        if isinstance(texts, GeneratorType) and passes > 1:
            raise TypeError("a generator runs only once; give a list or another iterable")
        return texts if isinstance(texts, ReadCorpus) else ReadCorpus(texts, self._tagged)

    def build_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: FilePath | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule = None,
        **kwargs: Any,
    ) -> None:
        """Give a random vector to each common word. With `update`, the earlier words are kept."""
        corpus = self._read(corpus_iterable, corpus_file)
        self.corpus_total_words, self.corpus_count = self._scan(corpus, trim_rule, update)
        self.prepare_vocab(update, keep_raw_vocab, trim_rule, **kwargs)
        self.prepare_weights(update)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Key, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule = None,
        update: bool = False,
    ) -> None:
        """Do what `build_vocab` does, from each word's count."""
        self.raw_vocab, self.corpus_count = word_freq, corpus_count or 0
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)
        self.prepare_weights(update)

    def scan_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: FilePath | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule = None,
    ) -> tuple[int, int]:
        """Count the words into `raw_vocab`. Return the numbers of tokens and of texts."""
        return self._scan(self._read(corpus_iterable, corpus_file), trim_rule, update=False)

    def _scan(self, corpus: ReadCorpus, trim_rule: TrimRule, update: bool) -> tuple[int, int]:
        counts = dict(zip(corpus.words.keys, corpus.words.counts().tolist(), strict=True))
        if self.max_vocab_size and len(counts) > self.max_vocab_size:
            counts = _kept(counts, _count_for_at_most(counts, self.max_vocab_size), trim_rule)
        self.raw_vocab = counts
        return len(corpus.words.ids), corpus.size

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the words from `raw_vocab`, and return figures about them."""
        raw, wv = self.raw_vocab, self.wv
        if update and not len(wv):
            raise RuntimeError("there is no vocabulary to update; first build one without update")
        min_count, sample = min_count or self.min_count, sample or self.sample
        self.effective_min_count = max(min_count, _count_for_at_most(raw, self.max_final_vocab))
        kept = _kept(raw, self.effective_min_count, trim_rule)
        counts = np.array(list(kept.values()), np.int64)
        chances = keeping_chances(counts, subsample_share(sample, counts)) / (2**32 - 1)
        if not dry_run:
            self.min_count, self.sample = min_count, sample
            self.raw_vocab = raw if keep_raw_vocab else {}
            if update:
                known = zip(wv.index_to_key, self._counts().tolist(), strict=True)
                totals = {word: count + raw.get(word, 0) for word, count in known}
                self._set_words(totals | {word: kept[word] for word in kept if word not in totals})
            else:
                words = kept | ({NULL_WORD: 1} if self.null_word and kept else {})
                if self.sorted_vocab:  # As in gensim, of two equally common words the later leads.
                    words = dict(sorted(words.items(), key=lambda item: item[1])[::-1])
                wv.expandos = {}
                self._set_words(words)
        return {
            "drop_unique": len(raw) - len(kept),
            "retain_total": int(counts.sum()),
            "downsample_unique": int((chances < 1).sum()),
            "downsample_total": int(chances @ counts),
            "num_retained_words": len(kept),
        }

    def _set_words(self, words: dict[Key, int]) -> None:
        set_keys(self.wv, words)
        self.wv.expandos["count"] = counts = np.array(list(words.values()), np.int64)
        chances = keeping_chances(counts, subsample_share(self.sample, counts))
        self.wv.expandos["sample_int"] = chances.astype(np.uint32)

    def _counts(self) -> Ints:
        """Return each word's count. One that `add_vectors` brought has none, and is given 1."""
        counts, known = np.ones(len(self.wv), np.int64), self.wv.expandos.get("count", ())
        counts[: len(known)] = known[: len(counts)]
        return np.maximum(counts, 1)

    def prepare_weights(self, update: bool = False) -> None:
        """Do `update_weights` or `init_weights`."""
        (self.update_weights if update else self.init_weights)()

    def init_weights(self) -> None:
        """Forget all training."""
        for name in "syn1", "syn1neg", "tree":
            vars(self).pop(name, None)
        self._forget_vectors()
        self.update_weights()

    def _forget_vectors(self) -> None:
        self.wv.vectors = np.zeros((0, self.vector_size), np.float32)

    def update_weights(self) -> None:
        """Give weights to the words that have none."""
        self.wv.resize_vectors(seed=self.seed)
        self._grow_outputs()

    def _output_names(self) -> list[str]:
        """Return the attributes that hold outputs, in the order that `word_sampler` expects."""
        return ["syn1neg"] * bool(self.negative) + ["syn1"] * bool(self.hs)

    def _grow_outputs(self) -> None:
        words = len(self.wv)
        for name in self._output_names():
            if (rows := getattr(self, name, None)) is None:  # Scripts drop it to save memory.
                rows = np.zeros((0, self.layer1_size), np.float32)
            if len(rows) < words or not words:
                setattr(self, name, np.pad(rows, [(0, words - len(rows)), (0, 0)]))
        if self.hs and words and self.tree is None:
            if "code" in self.wv.expandos:  # A new tree would not fit the rows of `syn1`.
                raise InputError("pickle loses the tree of gensim's hs=1; open the file with load")
            order = np.argsort(-(counts := self._counts()), kind="stable")
            self.tree = tree = huffman_tree(counts[order])
            tree[tree < 0] = ~order[~tree[tree < 0]]
        elif self.tree is not None and (known := len(self.tree) + 1) < words:
            # The old words keep their paths, or what the nodes have learnt would be lost.
            self.tree = grafted(self.tree, self._counts()[known:])

    def reset_from(self, other_model: "VocabularyOwner") -> None:
        """Take another model's words, with untrained weights."""
        self._set_words(dict(zip(other_model.wv.index_to_key, other_model._counts(), strict=True)))
        self.corpus_count = other_model.corpus_count
        self.init_weights()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return about how many bytes each part takes, with gensim's allowance for each word."""
        words, report = vocab_size or len(self.wv), report or {}
        report |= {"vocab": words * (700 if self.hs else 500)}
        report |= {"vectors": 4 * words * self.vector_size}
        report |= dict.fromkeys(self._output_names(), 4 * words * self.layer1_size)
        return report | {"total": sum(report.values())}


def set_keys(vectors: KeyedVectors, keys: Iterable[Key]) -> None:
    vectors.index_to_key = list(keys)
    vectors.key_to_index = {key: row for row, key in enumerate(vectors.index_to_key)}


def subsample_share(sample: float, counts: Ints) -> float:
    """Return gensim's `sample` as a share of the tokens. From 1 up, it is a count."""
    if sample < 1:
        return sample
    # Subsampling starts to bite at 2.618 times its threshold, and gensim multiplies by that.
    return float(min(int(sample * (3 + 5**0.5) / 2) / max(counts.sum(), 1), 1))


def _kept(counts: Mapping[Key, int], least: int, rule: TrimRule) -> dict[Key, int]:
    if rule is None:
        return {word: count for word, count in counts.items() if count >= least}
    return {word: n for word, n in counts.items() if keep_vocab_item(word, n, least, rule)}


def _count_for_at_most(counts: Mapping[Key, int], size: int | None) -> int:
    """Return the lowest `min_count` that leaves no more than `size` words."""
    if size is None or len(counts) <= size:
        return 1
    return sorted(counts.values(), reverse=True)[size] + 1
