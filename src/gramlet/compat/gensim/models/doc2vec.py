"""gensim's `Doc2Vec`. The tagged documents that it reads are in `readers.py`."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gramlet.compat.gensim.models.key_table import KEY_TYPES, Array, Key, random_rows, unit
from gramlet.compat.gensim.models.keyedvectors import KeyedVectors
from gramlet.compat.gensim.models.loop import Trained
from gramlet.compat.gensim.models.numbering import ReadCorpus
from gramlet.compat.gensim.models.readers import TaggedBrownCorpus as TaggedBrownCorpus
from gramlet.compat.gensim.models.readers import TaggedDocument as TaggedDocument
from gramlet.compat.gensim.models.readers import TaggedLineDocument as TaggedLineDocument
from gramlet.compat.gensim.models.vocabulary import TrimRule, set_keys
from gramlet.compat.gensim.models.word2vec import FAST_VERSION as FAST_VERSION
from gramlet.compat.gensim.models.word2vec import Word2Vec
from gramlet.embedding.features import Features
from gramlet.embedding.window_training import Owners
from gramlet.engine.arrays import offsets_of
from gramlet.errors import InputError, check_number, warn
from gramlet.formats.native import NativeFile
from gramlet.models.documents import parameters as storage
from gramlet.models.documents.inference import POOLING, Inferrer
from gramlet.models.documents.settings import DocumentConfig, Method
from gramlet.paths import FilePath
from gramlet.settings import resolve
from gramlet.text.vocabulary import Vocabulary


class Doc2Vec(Word2Vec):
    """Paragraph vectors, with gensim's arguments and those of `Word2Vec`.

    Example:
        >>> from gramlet.compat.gensim.models.doc2vec import Doc2Vec, TaggedDocument
        >>> texts = [TaggedDocument(["red", "tea"], [0, "drink"])] * 100
        >>> model = Doc2Vec(texts, vector_size=8)
        >>> model.dv.index_to_key, model.infer_vector(["tea"]).shape
        ([0, 'drink'], (8,))
    """

    _tagged, _file_reader = True, TaggedLineDocument
    _unsaved = (*Word2Vec._unsaved, "_ready")
    _ready: tuple[list[Any], Inferrer] | None = None
    """An inferrer, with the settings and arrays that it was made from."""

    def __init__(
        self,
        documents: Iterable[Any] | None = None,
        corpus_file: FilePath | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: str | None = None,
        comment: str | None = None,
        trim_rule: TrimRule = None,
        callbacks: Sequence[Any] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **kwargs: Any,
    ) -> None:
        if dm and dm_concat and (dm_tag_count != 1 or window > 1000):
            raise InputError("dm_concat needs dm_tag_count=1, and a window of at most 1000")
        if dv_mapfile is not None:
            warn("dv_mapfile has no effect, as in gensim 4: the vectors are kept in memory")
        self.dbow_words, self.dm_concat = int(dbow_words), int(dm_concat)
        self.dm_tag_count = int(dm_tag_count)
        self.layer1_size = int(vector_size) * (1 + 2 * int(window) if dm and dm_concat else 1)
        self.dv = KeyedVectors(int(vector_size)) if dv is None else dv
        vars(self.dv)["vectors_lockf"] = np.ones(1, np.float32)
        if dm_mean is not None:
            kwargs["cbow_mean"] = dm_mean
        super().__init__(
            documents,
            corpus_file,
            vector_size,
            sg=int(not dm),
            null_word=self.dm_concat,
            comment=comment,
            trim_rule=trim_rule,
            callbacks=callbacks,
            window=window,
            epochs=epochs,
            shrink_windows=shrink_windows,
            **kwargs,
        )

    @property
    def dm(self) -> bool:
        return not self.sg

    @property
    def dbow(self) -> int:
        return self.sg

    @property
    def docvecs(self) -> KeyedVectors:
        """An older name of `dv`."""
        return self.dv

    def _scan(self, corpus: ReadCorpus, trim_rule: TrimRule, update: bool) -> tuple[int, int]:
        """Integer tags are rows, so every smaller integer gets one too. Other tags come after."""
        tags, dv = corpus.tags, self.dv
        numbers = [int(tag) for tag in tags.keys if isinstance(tag, int | np.integer)]
        if min(numbers, default=0) < 0:
            raise InputError(f"an integer tag is a row, and so at least 0, got {min(numbers)}")
        if not update:
            dv.expandos, dv.vectors = {}, np.zeros((0, self.vector_size), np.float32)
        old = dv.index_to_key if update else []
        set_keys(dv, dict.fromkeys([*old, *range(max(numbers, default=-1) + 1), *tags.keys]))
        rows = np.array([dv.key_to_index[tag] for tag in tags.keys], np.int64)[tags.ids]
        lengths = np.repeat(np.diff(corpus.words.offsets), np.diff(tags.offsets))
        for name, weights in ("doc_count", None), ("word_count", lengths):
            counts, before = np.bincount(rows, weights, len(dv)), dv.expandos.get(name, 0)
            counts[: np.size(before)] += before
            dv.expandos[name] = counts.astype(np.int64)
        return super()._scan(corpus, trim_rule, update)

    def _forget_vectors(self) -> None:
        super()._forget_vectors()
        self.dv.vectors = np.zeros((0, self.vector_size), np.float32)

    def update_weights(self) -> None:
        super().update_weights()
        self.dv.resize_vectors(seed=self.seed + 7919)  # gensim's seed, apart from the words'.

    def reset_from(self, other_model: Any) -> None:
        set_keys(self.dv, other_model.dv.index_to_key)
        self.dv.expandos = {name: each.copy() for name, each in other_model.dv.expandos.items()}
        super().reset_from(other_model)

    def train(self, *args: Any, **kwargs: Any) -> None:
        """Train as `Word2Vec.train` does, on tagged documents."""
        super().train(*args, **kwargs)

    def infer_vector(
        self,
        doc_words: Iterable[Key],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """Return a vector for a list of tokens: always the same, and random if none is known."""
        if isinstance(doc_words, str):
            raise TypeError("infer_vector takes a list of tokens, not one string")
        first, last = self._rates()
        alpha, min_alpha, epochs = alpha or first, min_alpha or last, epochs or self.epochs
        check_number("alpha", alpha, 1e-30, 10)
        check_number("epochs", epochs, 1, 1_000_000, whole=True)
        rows, inferrer = self.wv.key_to_index, self._inferrer()
        words = list(doc_words)
        ids = np.array([rows[word] for word in words if word in rows], np.int32)
        if ids.view(np.uint32).max(initial=0) >= len(self.wv):
            raise InputError("wv.key_to_index has words that are not in wv.index_to_key")
        # The last epoch itself has the rate `min_alpha`.
        fall = (1 - min_alpha / alpha) * epochs / max(epochs - 1, 1)
        vector: Array = inferrer.fit(ids, np.array([0, len(ids)]), epochs, alpha, fall)[0]
        if not vector.any():  # Scripts divide by its length, which in gensim is never zero.
            vector = random_rows(None, 1, len(vector), zlib.crc32(ascii(words).encode()))[0]
        return vector

    def _inferrer(self) -> Inferrer:
        sources = [self.wv._vectors, self.tree, self.sample, self.window, self.ns_exponent]
        sources += [self.negative, *(getattr(self, name, None) for name in self._output_names())]
        if not self._ready or list(map(id, self._ready[0])) != list(map(id, sources)):
            if len(self.wv) < 2:
                raise RuntimeError("inference needs a trained model with at least two words")
            self._ready = sources, Inferrer(self._document_parameters(), self._reach())
        return self._ready[1]

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Key],
        doc_words2: Iterable[Key],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.float32:
        """Return the cosine of two lists of tokens."""
        texts = doc_words1, doc_words2
        first, second = (unit(self.infer_vector(each, alpha, min_alpha, epochs)) for each in texts)
        return np.float32(first @ second)

    def __getitem__(self, tag: Any) -> Array:
        """Return a word's vector or else a tag's, or a row for each of several."""
        if isinstance(tag, KEY_TYPES):
            return self.wv[tag] if tag in self.wv else self.dv[tag]
        return np.vstack([self[each] for each in tag])

    def __str__(self) -> str:
        methods = {"dm-mean": "dm/m", "dm-sum": "dm/s", "dm-concat": "dm/c"}
        parts = {
            f'"{self.comment}"': self.comment,
            methods.get(self._method(), "dbow+w" if self.dbow_words else "dbow"): True,
            f"d{self.vector_size}": True,
            f"n{self.negative}": self.negative,
            "hs": self.hs,
            f"w{self.window}": self.dm or self.dbow_words,
            f"mc{self.min_count}": self.min_count > 1,
            f"s{self.sample:g}": self.sample,
            f"t{self.workers}": self.workers > 1,
        }
        return f"{type(self).__name__}<{','.join(filter(parts.get, parts))}>"

    def save_word2vec_format(
        self,
        fname: FilePath,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: FilePath | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words' vectors, the tags' with `prefix` before each, or both."""
        if word_vec:
            total = len(self.wv) + len(self.dv) * doctag_vec
            self.wv.save_word2vec_format(fname, fvocab, binary, total)
        if doctag_vec:
            self.dv.save_word2vec_format(
                fname, fvocab, binary, None, not word_vec, prefix, word_vec, sort_attr="doc_count"
            )

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.dv.unit_normalize_all()

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        tags = {"doctag_lookup": 200 * len(self.dv), "doctag_syn0": self.dv._vectors.nbytes}
        return super().estimate_memory(vocab_size, (report or {}) | tags)

    def _method(self) -> Method:
        if self.sg or not self.window:  # With no window, the document is the only input.
            return "dbow"
        return "dm-concat" if self.dm_concat else "dm-mean" if self.cbow_mean else "dm-sum"

    def _pooling(self) -> int:
        return POOLING[self._method()]

    def _inputs(self) -> tuple[Features, list[Trained]]:
        features, inputs = super()._inputs()
        return features, inputs if self.window and (self.dm or self.dbow_words) else []

    def _documents(self, corpus: ReadCorpus) -> tuple[Owners, list[Trained]]:
        tags, dv = corpus.tags, self.dv
        rows = np.array([dv.get_index(tag, -1) for tag in tags.keys], np.int32)[tags.ids]
        if not (known := (rows >= 0) & (rows < len(dv))).all():
            tag = tags.keys[tags.ids[known.argmin()]]
            warn("tags such as %r have no vector to train; build_vocab(update=True) adds them", tag)
        owners = Owners(rows[known], offsets_of(known)[tags.offsets])
        if self._method() == "dm-concat" and (np.diff(owners.offsets) != 1).any():
            raise InputError("with dm_concat, every document must have just one known tag")
        return owners, [Trained(dv, "vectors", len(dv))]

    def _after_change(self) -> None:
        self._ready = None

    def _document_parameters(self) -> storage.DocumentParameters:
        self._grow_outputs()
        (features, inputs), method, dim = self._inputs(), self._method(), self.vector_size
        own = {"method": method, "train_words": method == "dbow" and bool(inputs), "threads": None}
        config, tree = resolve(DocumentConfig, own, vars(self._config())), self._checked_tree()
        words = self.wv._vectors if inputs else np.zeros((0, dim), np.float32)
        outputs = [getattr(self, name) for name in self._output_names()]
        part = storage.part_weights(words, outputs, dim)
        if [each.shape for each in part] != storage.part_shapes(method, config, len(self.wv), tree):
            raise InputError("the model's arrays do not fit its vocabulary and settings")
        features = Features(
            features.tokenizer, Vocabulary(features.words.texts, self._counts()), None, 1, 0, "mean"
        )
        ids, vectors = self.dv._features().words, np.asarray(self.dv._vectors, np.float32)
        return storage.DocumentParameters(features, ids, vectors, (part,), config, False, {}, tree)

    def _to_native(self) -> NativeFile | None:
        is_whole = 1 < len(self.wv) == len(self.wv.vectors) and len(self.dv) == len(self.dv.vectors)
        can_infer = is_whole and len(self.dv) and self._output_names()
        return storage.to_native(self._document_parameters()) if can_infer else None
