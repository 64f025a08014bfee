"""The part of `KeyedVectors` that compares vectors and finds neighbours."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gramlet.compat.gensim.models.key_table import KEY_TYPES, Array, Key, KeyTable, unit
from gramlet.embedding.search import Search, cosines
from gramlet.errors import InputError, import_extra, warn

_QUERIES_BEFORE_SEARCH = 4


def _listed(terms: Any) -> list[Any]:
    """Return a list for a key, a vector, several of those, or None."""
    if isinstance(terms, KEY_TYPES) or (isinstance(terms, np.ndarray) and _is_vector(terms)):
        return [terms]
    return [] if terms is None else list(terms)


def _is_vector(array: Array) -> bool:
    return array.ndim == 1 and array.dtype.kind in "fiu"


def _cosine(a: Array, b: Array) -> Any:
    return a.dot(b) / ((float(a.dot(a)) * float(b.dot(b))) ** 0.5 or 1.0)


class Queries(KeyTable):
    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """Return the `topn` (key, cosine) pairs nearest to a sum, or with None every row's cosine.

        A term of the sum is a key, a vector, or a pair of one of those and its weight. Keys count
        at unit length, and are left out of the answer.
        """
        if topn is not None and topn < 1:
            return []
        terms = [
            (term, sign) if isinstance(term, (*KEY_TYPES, np.ndarray)) else term
            for sign, side in ((1, positive), (-1, negative))
            for term in _listed(side)
        ]
        if not terms:
            raise InputError("give at least one key or vector to search by")
        query = unit(np.asarray(sum(weight * self._term(term) for term, weight in terms)))
        if indexer is not None and topn is not None:
            return indexer.most_similar(query, topn)
        rows = range(len(self._vectors))
        rows = rows[:restrict_vocab] if restrict_vocab else rows[clip_start : clip_end or None]
        if topn is None:
            return cosines(self._vectors[rows.start : rows.stop], query)
        asked = self._rows_of(term for term, _ in terms)
        if len(rows) == len(self._vectors) and (search := self._prepared_search()):
            found, values = search.nearest_rows(query[None], topn + len(asked))
            if found[0, 0] >= 0:
                return self._named(found[0], values[0], asked)[:topn]
        return self._best(cosines(self._vectors[rows.start : rows.stop], query), topn, asked, rows)

    def _prepared_search(self) -> Search | None:
        """Return the faster way to search, which summarises `vectors`, if they cannot be changing.

        Users may write to the array. Getting it from the attribute drops the summary, and none is
        made for as long as they hold the array or a view of it.
        """
        if self._search is None and len(self._vectors) and self._vectors.dtype == np.float32:
            self._quiet_queries += 1
            if self._quiet_queries > _QUERIES_BEFORE_SEARCH and not self._is_held_elsewhere():
                self._search = Search(np.ascontiguousarray(self._vectors))
        return self._search

    def _is_held_elsewhere(self) -> bool:
        # An array that only we hold has three references: `_vectors`, `_read_only`, and the
        # argument of `getrefcount`. A view refers to the array that owns the memory, which is
        # `base` if ours is a view too.
        has_base = isinstance(self._vectors.base, np.ndarray)
        shares_base = has_base and sys.getrefcount(self._vectors.base) > 2
        return self._vectors.flags.writeable and (shares_base or sys.getrefcount(self._vectors) > 3)

    def _term(self, term: Any, norm: bool = True) -> Array:
        """Return a vector as it is, or that of a key."""
        if not isinstance(term, np.ndarray):
            return self.get_vector(term, norm)
        if term.shape != (shape := self._vectors.shape[1:]):
            raise InputError(f"expected a vector of shape {shape}, got {term.shape}")
        return term

    def _rows_of(self, terms: Iterable[Any]) -> set[int]:
        return {self.get_index(term, -1) for term in terms if not isinstance(term, np.ndarray)}

    def _best(self, scores: Array, topn: int, asked: set[int], rows: range) -> list[Any]:
        count = topn + len(asked)
        # No winner is below the `count`th best of a sample, so only a few rows need sorting.
        sample = np.sort(-scores[:: max(int((len(scores) / count) ** 0.5), 1)])
        bar = -sample[count - 1] if count <= len(sample) else np.nan
        best = np.arange(len(scores)) if np.isnan(bar) else np.flatnonzero(scores >= bar)
        best = best[np.argsort(-scores[best], kind="stable")[:count]]
        return self._named(best + rows.start, scores[best], asked)[:topn]

    def _named(self, rows: Array, scores: Array, asked: set[int]) -> list[tuple[Key, float]]:
        pairs = zip(rows.tolist(), scores.tolist(), strict=True)
        keys = self.index_to_key
        return [(keys[row], score) for row, score in pairs if row >= 0 and row not in asked]

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Return as `most_similar` does, but by 3CosMul (Levy and Goldberg 2014)."""
        if topn is not None and topn < 1:
            return []
        positive, negative = _listed(positive), _listed(negative)
        if not positive:
            raise InputError("give at least one positive key or vector to search by")
        matrix = self._vectors[: restrict_vocab or None]
        above, below = (
            np.prod([(1 + cosines(matrix, self._term(term))) / 2 for term in side], axis=0)
            for side in (positive, negative)
        )
        scores = (above / (below + 1e-6)).astype(np.float32)
        asked = self._rows_of(positive + negative)
        return scores if topn is None else self._best(scores, topn, asked, range(len(scores)))

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one key."""
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one key."""
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Return `most_similar` for one vector."""
        term = vector if isinstance(vector, KEY_TYPES) else np.asarray(vector)  # gensim takes both.
        return self.similar_by_key(term, topn, restrict_vocab)

    def get_mean_vector(
        self,
        keys: Any,
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Array:
        """Return the weighted mean of keys or vectors, or zeros if none of the keys is known."""
        weights = [1] * len(keys) if weights is None else weights
        if not len(keys) or len(weights) != len(keys):
            counts = f"{len(keys)} keys and {len(weights)} weights"
            raise InputError(f"a mean needs at least one key, and a weight for each; got {counts}")
        terms = [
            (self._term(key, pre_normalize), weight)
            for key, weight in zip(keys, weights, strict=True)
            if not ignore_missing or isinstance(key, np.ndarray) or key in self
        ]
        rows = np.array([row for row, _ in terms]).reshape(-1, self._vectors.shape[1])
        shares = np.array([weight for _, weight in terms], np.float32)
        mean: Array = (shares @ rows / (abs(shares).sum() or 1)).astype(self._vectors.dtype)
        return unit(mean) if post_normalize else mean

    def similarity(self, w1: Key, w2: Key) -> Any:
        """Return the cosine of two keys."""
        return _cosine(self[w1], self[w2])

    def distance(self, w1: Key, w2: Key) -> Any:
        """Return one less the cosine of two keys."""
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> Any:
        """Return the cosine of the means of two lists of keys."""
        if not len(ws1) or not len(ws2):
            raise ZeroDivisionError("an empty list of keys has no mean")
        return _cosine(*(self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2)))

    @staticmethod
    def cosine_similarities(vector_1: Any, vectors_all: Any) -> Array:
        """Return the cosine of a vector with each row of a matrix."""
        return cosines(np.asarray(vectors_all), unit(np.asarray(vector_1)))

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> Array:
        """Return one less the cosine with each of some keys, or of all."""
        is_key, others = isinstance(word_or_vector, KEY_TYPES), list(other_words or ())
        vector = self[word_or_vector] if is_key else word_or_vector
        return 1 - self.cosine_similarities(vector, self[others] if others else self._vectors)

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        """Return the one of a list of keys that is nearest to `key1`."""
        return max(keys_list, key=lambda key: self.similarity(key1, key))

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        """Return the keys that are nearer to `key1` than `key2` is."""
        distances, own = self.distances(key1), self.get_index(key1)
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        return [self.index_to_key[row] for row in rows[rows != own]]

    def words_closer_than(self, word1: Key, word2: Key) -> list[Key]:
        """An older name of `closer_than`."""
        return self.closer_than(word1, word2)

    def rank(self, key1: Key, key2: Key) -> int:
        """Return the place of `key2` among the neighbours of `key1`, from 1."""
        return 1 + len(self.closer_than(key1, key2))

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """Return the cosine of two keys, over the sum of those of the first's neighbours."""
        if not (neighbours := self.similar_by_key(wa, topn)):
            raise InputError(f"{wa!r} has no neighbours to compare with")
        return float(self.similarity(wa, wb) / sum(cosine for _, cosine in neighbours))

    def rank_by_centrality(self, words: Iterable[Key], use_norm: bool = True) -> list[Any]:
        """Return (score, key) pairs for the known keys, the nearest to their mean first."""
        words = list(words)
        if not (known := [word for word in words if word in self]):
            raise InputError(f"none of these keys has a vector: {words}")
        if len(known) < len(words):
            warn("left out keys that have no vector: %s", [w for w in words if w not in self])
        rows = np.stack([self.get_vector(word, use_norm) for word in known])
        scores = rows @ unit(rows.mean(axis=0))
        return [(scores[at], known[at]) for at in np.argsort(-scores, kind="stable")]

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        """Return the key that is farthest from the mean of them all."""
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(self, document1: Any, document2: Any, norm: bool = True) -> float:
        """Return the Word Mover's Distance (Kusner et al. 2015), or infinity for an empty side."""
        from collections import Counter

        bags = [Counter(key for key in each if key in self) for each in (document1, document2)]
        if not all(bags):
            return float("inf")
        first, second = (np.stack([self.get_vector(key, norm) for key in bag]) for bag in bags)
        costs = np.array([np.linalg.norm(second - row, axis=1) for row in first], np.float64)
        # Each word's share must all leave it, or reach it: a transport problem.
        sparse = import_extra("scipy.sparse", "eval")
        leaving = sparse.kron(sparse.eye(len(first)), np.ones((1, len(second))))
        reaching = sparse.kron(np.ones((1, len(first))), sparse.eye(len(second)))
        shares = [count / bag.total() for bag in bags for count in bag.values()]
        solve = import_extra("scipy.optimize", "eval").linprog
        return float(solve(costs.ravel(), A_eq=sparse.vstack([leaving, reaching]), b_eq=shares).fun)
