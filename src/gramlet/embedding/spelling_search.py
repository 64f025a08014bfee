"""Nearest texts by spelling, exactly, through an inverted index of character n-grams.

A text is a bag of its n-grams, each with a weight. Two texts score the weight that they share, over
the geometric mean of their own weights, which is the cosine of the two bags. The order of words
shows only in the n-grams that span a space, so it settles ties and little more.
"""

import operator
import unicodedata
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramlet.embedding.top_k import TopKWorkspace, new_top_k_workspace, offer, sort_best
from gramlet.engine.arrays import Floats, Ids, Ints, Number, aligned_zeros, offsets_of
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import (
    LANES,
    lanes_at_least,
    load,
    load_bytes,
    maximum,
    multiply,
    multiply_add,
    padded,
    splat,
    store,
    trailing_zeros,
)
from gramlet.engine.texts import Texts
from gramlet.engine.threads import in_threads, spans
from gramlet.errors import check_number
from gramlet.text.grams import SPACE, GramRules, counted, spaced
from gramlet.text.tokenizer import Tokenizer

# A slip spoils one letter but three trigrams, so short n-grams count for most. It also makes rare
# n-grams, so rarity counts for less than in TF-IDF. Both were chosen on names of companies and of
# people, addresses, single words, and phrases in many scripts.
_RULES = GramRules(1, 3, words=False, distinct=False)
_WEIGHTS_BY_LENGTH = np.array([0, 2, 1, 0.5], np.float32)
_IDF_POWER = 0.5

_COMPARISONS_AT_ONCE = 1 << 22  # A thread takes this many at a time: some milliseconds of work.
_NEWLINE = ord("\n")


class _PlainSpelling(dict[int, str]):
    """A table for `str.translate` that removes case, accents and punctuation."""

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        self[code] = plain = "".join(map(self._plain, parts))
        return plain

    @staticmethod
    def _plain(part: str) -> str:
        category = unicodedata.category(part)
        # Marks from U+0900 on are parts of letters, as in Hindi and Thai, and nobody omits them.
        if part in ".'\u2019" or category == "Cf" or (category == "Mn" and part < "\u0900"):
            return ""  # With no space in its place, "I.B.M." is "IBM".
        if category[0] in "PZ" or category == "Cc":
            return part if part in "\n#" else " "  # "C#" is not "C".
        return _UNDECOMPOSED.get(part, part)


_UNDECOMPOSED = {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"}
_PLAIN = _PlainSpelling()


def _plainly_spelt(texts: Texts) -> Texts:
    """Return the texts `spaced`. They are translated as the lines of one string, for speed."""
    data = texts.data[texts.offsets[0] : texts.offsets[-1]]
    data = np.where(data == _NEWLINE, np.uint8(SPACE), data)
    lines = np.insert(data, texts.offsets[1:] - texts.offsets[0], _NEWLINE).tobytes()
    data = np.frombuffer(lines.decode(errors="replace").translate(_PLAIN).encode(), np.uint8)
    ends = np.append(0, np.flatnonzero(data == _NEWLINE) + 1)
    return spaced(Tokenizer("whitespace"), Texts(data, ends))


class _Bags(NamedTuple):
    """Text `i` has the n-grams `ids[offsets[i]:offsets[i + 1]]`, repeats included."""

    ids: Ids
    offsets: Ints
    weights: Floats  # for each n-gram


class _Postings(NamedTuple):
    """The texts that have each n-gram.

    A rare n-gram lists them in `texts`, in order, each as many times as it has the n-gram. A common
    one has a row of `counts`, with a byte for every text, which is read a vector at a time. Counts
    are negative, so that SIMD's `maximum` gives the number that a text shares with a query.
    """

    offsets: Ints
    texts: Ids
    rows: Ids  # for each n-gram, its row of `counts`, or -1
    counts: Annotated[NDArray[np.int8], 2]
    inverses: Floats  # for each text, one over the square root of its weight


class _Workspace(NamedTuple):
    shared: Floats  # for each text, the weight that it shares with the query; zeros between queries
    times: Ids  # for each n-gram, how often the query has it; zeros between queries
    starts: Ints  # for each common n-gram of the query, where its row of counts starts,
    weights: Floats  # its weight,
    limits: Floats  # and how often the query has it. These two are negative, like the counts.
    best: TopKWorkspace


class SpellingSearch:
    """Texts, ready for queries. It is quick to build, so no file holds it."""

    def __init__(self, texts: Texts) -> None:
        self._size = texts.size
        self._grams, ids, offsets = counted(_RULES, _plainly_spelt(texts))
        # One more entry, at -1, is for the n-grams of queries that no text has.
        self._frequencies, most, times = np.zeros((3, len(self._grams) + 1), np.int32)
        _count_texts(ids, offsets, times, self._frequencies, most)
        common = (self._frequencies[:-1] > texts.size // LANES) & (most[:-1] <= 127)
        starts = offsets_of(np.where(common, 0, self._grams.counts))
        self._postings = _Postings(
            starts,
            np.empty(starts[-1], np.int32),
            np.where(common, np.cumsum(common) - 1, -1).astype(np.int32),
            np.zeros((np.count_nonzero(common), padded(texts.size)), np.int8),
            aligned_zeros(padded(texts.size)),
        )
        weights = self._weights(self._grams.texts, self._frequencies[:-1])
        _post(_Bags(ids, offsets, weights), starts.copy(), self._postings)

    def _weights(self, grams: Texts, frequencies: Ids) -> Floats:
        lengths = np.diff(offsets_of(grams.data & 0xC0 != 0x80)[grams.offsets])  # In characters.
        lengths[(lengths == 1) & (grams.data[grams.offsets[:-1]] == SPACE)] = 0
        rarity = np.log1p(self._size / np.maximum(frequencies, 1)) ** _IDF_POWER
        return np.asarray(_WEIGHTS_BY_LENGTH[lengths] * rarity, np.float32)

    def nearest(self, queries: Texts, k: int, threads: int) -> list[list[tuple[int, float]]]:
        """Return up to `k` (text's number, cosine) pairs a query, best first, or for -1 all.

        A text that shares no character with the query is never among them.
        """
        check_number("k", k := self._size if k == -1 else operator.index(k), 1, 2**31, whole=True)
        k = min(k, self._size)
        grams, ids, offsets = counted(_RULES, _plainly_spelt(queries))
        known = self._grams.ids(grams.texts)
        weights = self._weights(grams.texts, self._frequencies[known])
        found: list[list[tuple[int, float]]] = [[] for _ in range(queries.size)]

        def work(_: int, span: tuple[int, int]) -> None:
            common, bags = len(self._postings.counts), _Bags(ids, offsets, weights)
            workspace = _Workspace(
                aligned_zeros(padded(self._size)),
                np.zeros(len(grams), np.int32),
                np.empty(common, np.int64),
                np.empty(common, np.float32),
                np.empty(common, np.float32),
                best := new_top_k_workspace(k),
            )
            for query in range(*span):
                count = _search(self._postings, bags, known, query, k, workspace)
                cosines = best.values[:count].tolist()
                found[query] = list(zip(best.targets[:count].tolist(), cosines, strict=True))

        in_threads(work, spans(queries.size, max(_COMPARISONS_AT_ONCE // self._size, 1)), threads)
        return found


@kernel
def _count_texts(ids: Ids, offsets: Ints, times: Ids, frequencies: Ids, most: Ids) -> None:
    """Count the texts that have each n-gram, and the most times that one of them does."""
    for text in range(len(offsets) - 1):
        bag = ids[offsets[text] : offsets[text + 1]]
        for gram in bag:
            frequencies[np.uint32(gram)] += times[np.uint32(gram)] == 0
            times[np.uint32(gram)] += 1
        for gram in bag:
            most[np.uint32(gram)] = max(most[np.uint32(gram)], times[np.uint32(gram)])
            times[np.uint32(gram)] = 0


@kernel
def _post(bags: _Bags, ends: Ints, postings: _Postings) -> None:
    for text in range(len(bags.offsets) - 1):
        total = 0.0
        for gram in bags.ids[bags.offsets[text] : bags.offsets[text + 1]]:
            total += bags.weights[gram]
            if postings.rows[gram] >= 0:
                postings.counts[postings.rows[gram], text] -= 1
            else:
                postings.texts[ends[gram]] = text
                ends[gram] += 1
        postings.inverses[text] = 1 / np.sqrt(total) if total else 0


@kernel
def _search(
    postings: _Postings, queries: _Bags, known: Ids, query: int, k: int, workspace: _Workspace
) -> int:
    """Leave a query's best texts in `workspace.best`, and return their number.

    `known` gives each n-gram of the queries its number in `postings`, or -1.
    """
    bag = queries.ids[queries.offsets[query] : queries.offsets[query + 1]]
    total, common = 0.0, np.int64(0)
    for gram in bag:
        total += queries.weights[gram]
        workspace.times[gram] += 1
    for gram in bag:
        times, weight, posted = workspace.times[gram], queries.weights[gram], known[gram]
        workspace.times[gram] = 0
        if times == 0 or weight == 0 or posted < 0:
            continue
        if postings.rows[posted] >= 0:
            workspace.starts[common] = postings.rows[posted] * postings.counts.shape[1]
            workspace.weights[common], workspace.limits[common] = -weight, -times
            common += 1
            continue
        texts, run = postings.texts[postings.offsets[posted] : postings.offsets[posted + 1]], 0
        for place in range(len(texts)):
            run += 1
            if place + 1 == len(texts) or texts[place + 1] != texts[place]:
                workspace.shared[np.uint32(texts[place])] += weight * np.float32(min(run, times))
                run = 0

    best, count = workspace.best, _scan(postings, workspace, common, k)
    sort_best(best, count)
    for place in range(count):  # Rounding hides float32's error, so that equal texts score 1.
        best.values[place] = min(np.rint(1e5 * best.values[place] / np.sqrt(total)) / 1e5, 1)
    return count


@inline
def _scan(postings: _Postings, workspace: _Workspace, common: Number, k: int) -> int:
    """Add the common n-grams to each text's shared weight, and keep the best `k` in a heap."""
    shared, best, count, bar = workspace.shared, workspace.best, 0, np.float32(1e-30)
    for first in range(0, len(shared), LANES):
        summed = load(shared, first)
        for place in range(np.uint64(common)):
            counts = load_bytes(postings.counts, workspace.starts[place] + first)
            both = maximum(counts, splat(workspace.limits[place]))
            summed = multiply_add(splat(workspace.weights[place]), both, summed)
        scores = multiply(summed, load(postings.inverses, first))
        store(shared, first, scores)
        lanes = lanes_at_least(scores, splat(bar))
        while lanes:
            text, lanes = first + trailing_zeros(lanes), lanes & (lanes - 1)
            count = offer(best, count, k, text, np.float64(shared[text]))
            bar = np.float32(best.values[0]) if count == k else bar
        store(shared, first, splat(0))
    return count
