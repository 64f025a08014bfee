"""fastText's own answers, which people's thresholds depend on.

A text's vector is ours. But fastText adds 1e-5 to each probability, takes sigmoids from a table,
abandons unlikely branches of its tree, and leaves equal scores in the order of a C++ heap.
"""

import math
import operator
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gramlet.embedding.output_layer import (
    HIERARCHICAL,
    SOFTMAX,
    OutputLayer,
    exponentiate,
    highest,
    score_all,
    score_of,
)
from gramlet.embedding.tables import dot, scale
from gramlet.embedding.top_k import TopKWorkspace
from gramlet.emulation.fasttext.lines import starting_with
from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import Floats, Floats2d, Number, PythonBytes
from gramlet.engine.kernels import bind, bound_kernel, inline, kernel
from gramlet.engine.simd import LANES, lanes_at_least, load, splat, trailing_zeros
from gramlet.engine.texts import Texts, alone
from gramlet.errors import InputError
from gramlet.models.classifier.parameters import LABEL_PREFIX, ClassifierParameters
from gramlet.models.classifier.prediction import (
    NOT_NUMBERS,
    LinearPredictor,
    OneText,
    PredictionWorkspace,
    copy_out,
)
from gramlet.models.classifier.scoring import LinearScorer, ScoringWorkspace, pool_text
from gramlet.text.tokenizer import normalize

if TYPE_CHECKING:
    from gramlet.models.classifier.counted_text import CountedText

_FLOOR = 1e-5  # what fastText adds to a probability before it takes the logarithm
_SIGMOIDS = (1 / (1 + np.exp(8 - np.arange(513) / 32))).astype(np.float32)
_MAJORITY = np.float32(math.log(0.51))
_MOST_GAIN = np.float32(0.01)  # what the floors can add to a score on its way down the tree
_NO_ROWS, _NOT_NUMBERS = -1, -2


class _LineWorkspace(PredictionWorkspace):
    def __init__(self, scorer: LinearScorer, map_table: Callable[[], None], size: int) -> None:
        super().__init__(scorer, map_table, size)
        self.values = self.scoring.best.values
        self.first_value = self.values[:1]
        self.vector = self.scoring.pooled[: scorer.table.dim]

    @cached_property
    def rank_line(self) -> Callable[[bytes, bool, int, float], int]:
        return bind(_rank_line, self.for_one_text())


class FastTextPredictor(LinearPredictor):
    """A text is one line. Labels keep their prefix, and a text with no rows gets none."""

    _new_workspace = _LineWorkspace

    def __init__(
        self,
        parameters: ClassifierParameters,
        names: list[str],
        label_prefix: str = LABEL_PREFIX,
        *,
        whole: bool = False,
    ) -> None:
        """With `whole`, a text is read as gramlet reads it, and not only up to a written `</s>`."""
        super().__init__(parameters, label_prefix, whole=whole)
        self.names, self._label_prefix = names, label_prefix
        self._alone = [(name,) for name in names]

    def label_count(self, k: int) -> int:
        if operator.index(k) < 1 and k != -1:
            raise InputError(f"k needs to be 1 or higher, or -1 for every label, got {k}")
        return len(self.names) if k == -1 else min(int(k), len(self.names))

    def rank_one(
        self, line: bytes, ended: bool, k: int, threshold: float
    ) -> tuple[tuple[str, ...], NDArray[np.float64]]:
        """Return labels and their probabilities. `line` has no newline, but may be `ended`."""
        if k != 1:
            k = self.label_count(k)
        if len(line) > self.short_bytes:
            ranking = self.rank(_alone(line, ended), k, threshold, 1)
            found = ranking.labels >= 0
            return self._named(ranking.labels[found].tolist()), ranking.probabilities[found]
        workspace = self.runner.workspace
        count = workspace.rank_line(line, ended, k, threshold)
        if count == 1:
            return self._alone[workspace.labels[0]], workspace.first_value.copy()
        if count == _NOT_NUMBERS:
            raise InputError(NOT_NUMBERS)
        count = max(count, 0)
        return self._named(workspace.labels[:count]), workspace.values[:count].copy()

    def _named(self, labels: Any) -> tuple[str, ...]:
        return tuple(map(self.names.__getitem__, labels))

    def embed_one(self, line: bytes, ended: bool) -> Floats:
        if len(line) > self.short_bytes:
            return np.array(self.embed(_alone(line, ended), 1)[0])
        workspace = self.runner.workspace
        workspace.rank_line(line, ended, 0, 0.0)
        vector: Floats = workspace.vector.copy()
        return vector

    def _counted(self, prepared: Texts) -> "CountedText":
        from gramlet.models.classifier.counted_text import END, CountedText

        if not self._scorer.as_fasttext:
            return super()._counted(prepared)
        text = CountedText.read(self._features, prepared)
        stop = int((text.ids == END).argmax())
        ended = stop + 1 < len(text.ids) or prepared.data[prepared.offsets[1] - 1] == ord("\n")
        text = CountedText(text.features, text.words, text.ids[: stop + ended])
        marked = starting_with(text.words, self._label_prefix)
        return text.without_labels(self._written_labels, marked)

    def _run(
        self, texts: Texts, k: int, threshold: float, vectors: Floats, threads: int
    ) -> Ranking:
        """Each text ends in its newline, if it has one. `known` tells whether it has any rows."""
        ranking = self._run_kernels(
            _rank_lines, _rank_pooled, texts, k, float(threshold), vectors, threads
        )
        if (ranking.labels[:, :1] == _NOT_NUMBERS).any():
            raise InputError(NOT_NUMBERS)
        return ranking


def _alone(line: bytes, ended: bool) -> Texts:
    return alone(line + b"\n" if ended else line)


@bound_kernel
def _rank_line(bound: OneText, line: PythonBytes, ended: bool, k: int, threshold: float) -> Number:
    scorer, workspace, padded = bound
    stop = normalize(scorer.rules, line, np.int64(0), len(line), padded, np.int64(0))
    _, rows = pool_text(scorer, workspace, padded, np.int64(0), stop, ended)
    return _classify(scorer, workspace, rows > 0, k, threshold)


@kernel
def _rank_lines(
    scorer: LinearScorer,
    workspace: ScoringWorkspace,
    texts: Texts,
    threshold: float,
    ranking: Ranking,
    vectors: Floats2d,
) -> None:
    for text in range(len(vectors)):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        ended = stop > start and texts.data[stop - 1] == 10
        _, rows = pool_text(scorer, workspace, texts.data, start, stop, ended)
        _answer(scorer, workspace, rows > 0, threshold, ranking, vectors, text)


@kernel
def _rank_pooled(
    scorer: LinearScorer,
    workspace: ScoringWorkspace,
    _known: bool,
    rows: float,
    threshold: float,
    ranking: Ranking,
    vectors: Floats2d,
) -> None:
    _answer(scorer, workspace, rows > 0, threshold, ranking, vectors, np.int64(0))


@inline
def _answer(
    scorer: LinearScorer,
    workspace: ScoringWorkspace,
    has_rows: bool,
    threshold: float,
    ranking: Ranking,
    vectors: Floats2d,
    text: Number,
) -> None:
    found = _classify(scorer, workspace, has_rows, ranking.labels.shape[1], threshold)
    copy_out(workspace, found, ranking, vectors, text)
    ranking.known[text] = found >= 0
    if found == _NOT_NUMBERS:
        ranking.labels[text, 0] = found


@inline
def _classify(
    scorer: LinearScorer, workspace: ScoringWorkspace, has_rows: bool, k: int, threshold: float
) -> Number:
    """Set `best` from `pooled`. Return how many labels, or why there are none."""
    layer, pooled, best = scorer.layer, workspace.pooled, workspace.best
    if not (has_rows and k):
        return _NO_ROWS
    if not dot(pooled, pooled) < np.inf:
        return _NOT_NUMBERS
    if layer.loss == HIERARCHICAL:
        count = _search_tree(layer, pooled, k, _score(np.float32(threshold)), best)
    else:
        count = _search_all(layer, pooled, k, np.float32(threshold), best)
    for end in range(count, 0, -1):
        _pop(best, end)
        best.values[end - 1] = math.exp(np.float32(best.values[end - 1]))
    return count


@inline
def _score(probability: Number) -> Number:
    return np.float32(math.log(probability + _FLOOR))


@inline
def _search_all(
    layer: OutputLayer, pooled: Floats, k: int, threshold: Number, best: TopKWorkspace
) -> int:
    chances, labels = best.scores, len(layer.weights)
    score_all(layer, pooled, chances)
    if layer.loss == SOFTMAX:
        scale(chances, np.float32(1) / exponentiate(chances, highest(chances)))
    else:
        for label in range(np.uint64(labels)):
            x = chances[label]
            step = np.uint64((x + np.float32(8)) * np.float32(32)) if abs(x) <= 8 else np.uint64(0)
            chances[label] = _SIGMOIDS[step] if abs(x) <= 8 else np.float32(x > 0)

    count, bar = 0, _bar(threshold, highest(chances) + _FLOOR if k == 1 else 0.0)
    for at in range(0, len(chances), LANES):
        lanes = lanes_at_least(load(chances, at), splat(bar))
        while lanes and at + trailing_zeros(lanes) < labels:
            label, lanes = at + trailing_zeros(lanes), lanes & (lanes - 1)
            score = _score(chances[label])
            if count < k or score >= best.values[0]:
                count = _offer(best, count, k, label, score)
                if count == k > 1:
                    bar = _bar(threshold, math.exp(best.values[0]))
    return count


@inline
def _bar(threshold: Number, reported: Number) -> Number:
    """Return a probability below which none passes `threshold` and rounds to `reported`."""
    return max(threshold, np.float32(reported * (1 - 4e-6) - _FLOOR))


@inline
def _search_tree(
    layer: OutputLayer, pooled: Floats, k: int, bar: Number, best: TopKWorkspace
) -> int:
    """Walk depth first, left before right, and leave out what is already below the `bar`."""
    if k == 1:
        # A shortcut follows the likelier branches. If their label has over half the probability,
        # it is the best. If not, its score is a bar that spares the full search most of the tree.
        node, score, passed = np.int64(len(layer.tree) - 1), np.float32(0), not bar > 0
        while node >= 0:
            right = _chance_of_right(layer, node, pooled)
            score += _score(max(right, np.float32(1) - right))
            passed &= not score < bar
            node = np.int64(layer.tree[node, np.int64(right > 0.5)])
        if passed and score > _MAJORITY:
            best.targets[0], best.values[0] = ~node, score
            return 1
        bar = bar if bar > score - _MOST_GAIN else score - _MOST_GAIN

    best.open_nodes[0], best.open_chances[0] = len(layer.tree) - 1, 0
    count, waiting = 0, 1
    while waiting:
        waiting -= 1
        node, score = np.int64(best.open_nodes[waiting]), np.float32(best.open_chances[waiting])
        if score < bar or (count == k and score < best.values[0]):
            continue
        if node < 0:
            count = _offer(best, count, k, ~node, score)
            continue
        right = _chance_of_right(layer, node, pooled)
        best.open_nodes[waiting] = layer.tree[node, 1]
        best.open_nodes[waiting + 1] = layer.tree[node, 0]
        best.open_chances[waiting] = score + _score(right)
        best.open_chances[waiting + 1] = score + _score(np.float32(1) - right)
        waiting += 2
    return count


@inline
def _chance_of_right(layer: OutputLayer, node: Number, pooled: Floats) -> Number:
    return np.float32(1) / (np.float32(1) + math.exp(-score_of(layer, node, pooled)))


@inline
def _offer(best: TopKWorkspace, count: int, k: int, label: Number, score: Number) -> int:
    """Push on a heap with the lowest score on top, and pop if it has over `k`. Return its size."""
    _rise(best, count, label, np.float64(score))
    if count == k:
        _pop(best, count + 1)
    return min(count + 1, k)


@inline
def _rise(best: TopKWorkspace, hole: Number, label: Number, score: Number) -> None:
    parent = (hole - 1) >> 1
    while hole and best.values[parent] > score:
        best.targets[hole], best.values[hole] = best.targets[parent], best.values[parent]
        hole, parent = parent, (parent - 1) >> 1
    best.targets[hole], best.values[hole] = label, score


@inline
def _pop(best: TopKWorkspace, size: int) -> None:
    """Move the top of a heap to its last place. Ties fall as in libstdc++'s `pop_heap`."""
    last, hole = size - 1, np.int64(0)
    label, score = np.int64(best.targets[last]), best.values[last]
    best.targets[last], best.values[last] = best.targets[0], best.values[0]
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        child += child + 1 < last and best.values[child + 1] <= best.values[child]
        best.targets[hole], best.values[hole] = best.targets[child], best.values[child]
        hole = child
    _rise(best, hole, label, score)
