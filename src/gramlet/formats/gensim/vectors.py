"""The keys, vectors and output layers of gensim's models, wherever each version keeps them."""

from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from gramlet.engine.arrays import AnyArray, Ids, Ints
from gramlet.engine.texts import Texts, pack
from gramlet.formats.files import require
from gramlet.formats.gensim.instructions import CALL, TEXT
from gramlet.formats.gensim.names import too_old
from gramlet.formats.gensim.saved import SavedObject
from gramlet.formats.gensim.values import NODES, key_text
from gramlet.limits import MAX_DIM, MAX_NGRAM
from gramlet.paths import path_name

_MOST_COUNT = 1 << 40


class SavedVectors:
    """gensim's `KeyedVectors`, alone or in a model."""

    def __init__(self, saved: SavedObject) -> None:
        self.saved, self._graph = saved, saved.graph
        self.has_subwords = saved.name == "FastTextKeyedVectors"
        if self.has_subwords and ("hash2index" in saved or "compatible_hash" not in saved):
            raise too_old(path_name(saved.path), "its subwords are laid out as before 3.8")
        if self.has_subwords and not saved.value("compatible_hash"):
            advice = "in gensim 3.8.3, save_word2vec_format keeps its words"
            raise too_old(path_name(saved.path), "it hashes subwords as before 3.7", advice)
        # Version 3 lists only the tags that are not integers, whose rows follow those that are.
        self._numbered = saved.whole("max_rawint", -1) + 1
        listed = saved.first_of("index_to_key", "offset2doctag", "index2word", "index2entity")
        self._keys = self._graph.children(saved.node(listed))
        names = ("vectors_vocab",) if self.has_subwords else ("vectors_docs", "vectors", "syn0")
        self.rows = saved.matrix(saved.first_of(*names))
        """A row for each key. With subwords, it is only part of the key's vector."""
        self.dim = self.rows.shape[1]
        require(0 < self.dim <= MAX_DIM, f"its vectors have {self.dim:,} dimensions")
        count = self._numbered + len(self._keys)
        fits = self._numbered >= 0 and count == len(self.rows)
        require(fits, f"it has {count:,} keys but {len(self.rows):,} vectors")

    @cached_property
    def keys(self) -> list[Any]:
        """Each row's key as it was given, or None for a row that is not in use."""
        keys = self._graph.keys(self._keys)
        return [*range(self._numbered), *keys] if self._numbered else keys

    def key_to_index(self) -> dict[Any, int]:
        """Return gensim's dictionary, which lacks the integer tags of documents."""
        count, first = len(self.rows), self._numbered
        if "key_to_index" in self.saved:
            keys, rows = self._graph.pairs(self.saved.node("key_to_index"))
            numbers = self._graph.numbers(rows)
            is_row = (numbers >= 0) & (numbers < count)
            require(numbers.dtype.kind in "iu" and is_row.all(), "a key has no row")
            if not np.array_equal(keys, self._keys) or (numbers != np.arange(count)).any():
                return dict(zip(self._graph.keys(keys), numbers.tolist(), strict=True))
        return dict(zip(islice(self.keys, first, None), range(first, count), strict=True))

    def key_texts(self) -> tuple[Texts, Ints | slice]:
        """Return the keys that are in use as text, and their rows."""
        if not self._numbered and (self._graph.nodes.kinds[self._keys] == TEXT).all():
            return self._graph.word_texts(self._keys), slice(None)
        used = np.flatnonzero([key is not None for key in self.keys])
        texts = pack(key_text(key) for key in self.keys if key is not None)
        return texts, slice(None) if len(used) == len(self.rows) else used

    @cached_property
    def _columns(self) -> dict[str, AnyArray]:
        """What is known of each key, such as its count, as numbers or as nodes."""
        graph, saved = self._graph, self.saved
        if "expandos" in saved:
            names, arrays = graph.pairs(saved.node("expandos"))
            columns = dict(zip(graph.strings(names), map(graph.array, arrays), strict=True))
            require(all(each.ndim == 1 for each in columns.values()), "its expandos are garbled")
            return columns
        if "vocab" not in saved or "offset2doctag" in saved:
            return {}
        entries = graph.pairs(saved.node("vocab"))[1]
        rows = graph.numbers(graph.column(entries, "index"))
        entries = entries[np.argsort(rows, kind="stable")]
        if not np.array_equal(np.sort(rows), np.arange(len(self.rows))):
            return {}  # A user has removed or added words by hand.
        found = {name: graph.column(entries, name) for name in ("count", "code", "point")}
        counts = found.pop("count")
        # Words from a file without counts may have None.
        numbers = {"count": graph.numbers(counts)} if graph.nodes.kinds[counts].all() else {}
        return numbers | {name: nodes.view(NODES) for name, nodes in found.items()}

    def expandos(self) -> dict[str, AnyArray]:
        """Return a copy of what is known of each key, except for its place in a Huffman tree."""
        return {
            name: np.fromiter(self._graph.values(column["node"]), object)
            if column.dtype == NODES
            else column.copy()
            for name, column in self._columns.items()
            if name not in ("code", "point")
        }

    def counts(self) -> Ints:
        """Return how often each key occurred, at least once. Failing that, go by their order."""
        given = self._columns.get("count")
        if given is None or given.dtype.kind not in "iuf":
            return np.arange(len(self.rows), 0, -1)
        counts = np.ones(len(self.rows), np.int64)
        with np.errstate(invalid="ignore"):
            given = np.nan_to_num(given[: len(counts)].astype(float))
        counts[: len(given)] = given.clip(1, _MOST_COUNT)
        return counts

    def subwords(self) -> tuple[tuple[int, int] | None, int]:
        """Return the lengths of the character n-grams, if there are any, and their buckets."""
        if not self.has_subwords:
            return None, 0
        shortest, longest, buckets = map(self.saved.whole, ("min_n", "max_n", "bucket"))
        if longest < max(shortest, 1) or not buckets:
            return None, 0
        require(longest <= MAX_NGRAM, f"its subwords have up to {longest:,} characters")
        return (max(shortest, 1), longest), buckets

    def subword_rows(self, *, to_copy: bool = False) -> AnyArray:
        rows = self.saved.matrix("vectors_ngrams", self.dim, to_copy=to_copy)
        require(len(rows) == self.saved.whole("bucket"), "its buckets and their rows differ")
        return rows

    def tree(self) -> Ids:
        """Return the tree of hierarchical softmax, laid out as in `embedding/huffman.py`.

        It cannot be built again from the counts, since much depends on how ties were broken. Words
        that were added by hand come last and are not in it. The caller checks that it is a tree.
        """
        codes, points = (self._columns.get(name, np.empty(0, NODES)) for name in ("code", "point"))
        if codes.dtype != NODES or points.dtype != NODES:
            return np.empty((0, 2), np.int32)
        leaves = int((self._graph.nodes.kinds[codes["node"]] == CALL).sum())
        require(leaves <= min(len(points), len(self.rows)), "its Huffman codes are garbled")
        tree = np.zeros((max(leaves - 1, 0), 2), np.int32)
        if len(tree):
            turns, offsets = self._graph.ragged(codes["node"][:leaves])
            path, same = self._graph.ragged(points["node"][:leaves])
            fits = np.array_equal(offsets, same) and np.diff(offsets).all()
            require(fits and 0 <= path.min() <= path.max() < len(tree), "its Huffman tree is cut")
            below = np.roll(path, -1)
            below[offsets[1:] - 1] = ~np.arange(leaves)
            # gensim's score is for the code 0, and ours for the child on the right.
            tree[path, ~turns & 1] = below
        return tree


def words_of(saved: SavedObject) -> SavedVectors:
    """Return the word vectors that a file is, or that its model has."""
    return SavedVectors(saved if saved.name.endswith("KeyedVectors") else saved.part("wv"))


def documents_of(model: SavedObject) -> SavedVectors:
    return SavedVectors(model.part(model.first_of("dv", "docvecs")))


def output_layer(model: SavedObject, name: str, words: SavedVectors) -> AnyArray | None:
    """Return `syn1` or `syn1neg` with a row for each word, if the model uses and has kept it."""
    if name not in model or model.number("hs" if name == "syn1" else "negative", 0) <= 0:
        return None
    inputs = 1
    if model.value("dm_concat") and not model.value("sg"):
        inputs = model.whole("dm_tag_count") + 2 * model.whole("window")
    layer = model.matrix(name, inputs * words.dim)
    require(len(layer) <= len(words.rows), f"its {name} has more rows than there are words")
    if added := len(words.rows) - len(layer):  # Their vectors were added after training.
        model.graph.spend(added * (inputs - 1) * words.dim)
        return np.pad(layer, [(0, added), (0, 0)])
    return layer


def training_settings(model: SavedObject, counts: Ints) -> dict[str, Any]:
    """Return what a model was trained with, under our names and within our ranges."""

    def within(name: str, low: float, high: float, default: float | None = None) -> Any:
        return type(low)(min(max(model.number(name, default), low), high))

    share = max(model.number("sample", 0), 0)
    if share >= 1:  # It is then the count above which words are passed over.
        share *= (3 + 5**0.5) / 2 / max(counts.sum(dtype=float), 1)
    settings = {
        "epochs": within("epochs", 1, 1_000_000),
        "learning_rate": within("alpha", 1e-9, 10),
        "window": within("window", 1, 1000),
        "subsample": float(min(share, 1)),
        "min_count": within("min_count", 1, 10**9, default=1),
    }
    if model.number("negative", 0) <= 0 < model.number("hs", 0):
        return settings | {"loss": "hierarchical"}
    negatives, power = (
        within("negative", 1, 10_000, default=1),
        within("ns_exponent", -2.0, 2, default=0.75),
    )
    return settings | {"loss": "sampled", "negatives": negatives, "negative_power": power}
