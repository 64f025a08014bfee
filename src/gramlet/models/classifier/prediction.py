"""Taking texts to a linear classifier's kernels, one at a time or in batches."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from gramlet.embedding.tables import readable
from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import Bytes, Floats, Floats2d, Number, PythonBytes
from gramlet.engine.kernels import bind, bound_kernel, inline, kernel
from gramlet.engine.memory import collection_paused, touch
from gramlet.engine.runner import PIECE_BYTES, Runner, set_apart
from gramlet.engine.simd import LANES
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import in_threads, spans
from gramlet.errors import InputError
from gramlet.models.classifier.parameters import LABEL_PREFIX, ClassifierParameters
from gramlet.models.classifier.scoring import (
    LONG_BYTES,
    LinearScorer,
    ScoringWorkspace,
    choose_labels,
    classify,
    new_scoring_workspace,
    reads_in_blocks,
)
from gramlet.text.tokenizer import normalize, normalized_size
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gramlet.models.classifier.counted_text import CountedText

NOT_NUMBERS = "the model is damaged: some weights are not numbers; fetch or train it again"

_SHORT_BYTES = 1 << 14
_SLICE_BYTES = 1 << 17
_UNBROKEN_BYTES = 1 << 25  # One call of a kernel on more would keep Ctrl-C waiting.

Result = TypeVar("Result")

OneText: TypeAlias = tuple[LinearScorer, ScoringWorkspace, Bytes]
"""What a kernel for one short text is bound to. The array has room for it once normalised."""


class PredictionWorkspace:
    """One thread's memory for texts of up to `size` bytes once normalised."""

    def __init__(self, scorer: LinearScorer, map_table: Callable[[], None], size: int) -> None:
        self._scorer, self._map_table = scorer, map_table
        self.scoring = new_scoring_workspace(scorer, size)
        # Python reads single items of a memoryview faster than those of an array.
        self.labels = self.scoring.best.targets.data
        self.probabilities: Any = self.scoring.best.values.data

    @cached_property
    def rank_one(self) -> Callable[[bytes, int, float], int]:
        """Given a short text, `k` and a threshold, fill `labels` and `probabilities`."""
        return bind(_rank_one, self.for_one_text())

    def for_one_text(self) -> OneText:
        self._map_table()
        normalized = np.empty(normalized_size(self._scorer.rules, _SHORT_BYTES), np.uint8)
        return self._scorer, self.scoring, normalized


class LinearPredictor:
    """A linear classifier made ready for kernels. Any number of threads may share it."""

    _new_workspace = PredictionWorkspace

    def __init__(
        self,
        parameters: ClassifierParameters,
        label_prefix: str = LABEL_PREFIX,
        *,
        whole: bool = True,
    ) -> None:
        features, labels = parameters.features, parameters.labels
        self._written_labels = written_labels(parameters)
        commonest = np.argsort(-labels.counts, kind="stable").astype(np.int32)
        # A regressor's score for a text with no known feature is zero, which is the mean grade.
        fallback = np.zeros(1) if parameters.grading else parameters.frequencies[commonest]
        self._features, self.names = features, labels.words
        self._scorer = scorer = LinearScorer(
            features.tokenizer.rules,
            features.words.table,
            self._written_labels.table,
            not parameters.label_prefix,
            pack([label_prefix]).data,
            not whole,
            features.recipe,
            readable(parameters.table, parameters.dim),
            parameters.layer(),
            commonest,
            fallback.astype(np.float32),
        )
        # Single calls would fault in the pages of a file one by one, so the first call maps them.
        map_table = cache(partial(touch, scorer.table.values, seconds=0.1))
        self.runner: Runner[Any] = Runner(
            partial(self._new_workspace, scorer, map_table),
            normalized_size(scorer.rules, _SHORT_BYTES),
        )
        self.short_bytes = -1 if features.tokenizer.name == "jieba" else _SHORT_BYTES
        """The longest text that a workspace's `rank_one` takes. jieba cannot run in a kernel."""

    def rank(self, texts: Texts, k: int, threshold: float, threads: int) -> Ranking:
        return self._run(texts, k, threshold, np.empty((texts.size, 0), np.float32), threads)

    def embed(self, texts: Texts, threads: int) -> Floats:
        vectors = np.empty((texts.size, self._scorer.table.dim), np.float32)
        self._run(texts, 0, 0.0, vectors, threads)
        return vectors

    def _counted(self, prepared: Texts) -> "CountedText":
        """Return the tokens that the kernels would read in one text."""
        from gramlet.models.classifier.counted_text import CountedText

        return CountedText.read(self._features, prepared).without_labels(self._written_labels)

    def _run(
        self, texts: Texts, k: int, threshold: float, vectors: Floats, threads: int
    ) -> Ranking:
        ranking = self._run_kernels(_run_all, _rank_pooled, texts, k, threshold, vectors, threads)
        if not np.isfinite(vectors).all() or (not threshold and (ranking.labels < 0).any()):
            raise InputError(NOT_NUMBERS)
        return ranking

    def _run_kernels(
        self,
        run: Any,
        rank_pooled: Any,
        texts: Texts,
        k: int,
        threshold: float,
        vectors: Floats,
        threads: int,
    ) -> Ranking:
        """Fill `vectors` and return a ranking, by kernels like `_run_all` and `_rank_pooled`."""
        scorer = self._scorer
        # Counting a long text's features first saves time only if their rows are wide.
        is_narrow = reads_in_blocks(scorer) and scorer.table.dim <= LANES
        shape, longest = (texts.size, k), _UNBROKEN_BYTES if is_narrow else LONG_BYTES
        ranking = Ranking(np.full(shape, -1, np.int32), np.zeros(shape), np.empty(texts.size, bool))

        def work(workspace: PredictionWorkspace, piece: Texts, rows: slice) -> None:
            scoring, offsets = workspace.scoring, piece.offsets
            long = np.diff(offsets) > longest if offsets[-1] > longest else None
            for start, stop in [(0, piece.size)] if long is None else set_apart(long):
                some, at = piece.between(start, stop), slice(rows.start + start, rows.start + stop)
                part = Ranking(ranking.labels[at], ranking.probabilities[at], ranking.known[at])
                if long is None or not long[start]:
                    run(scorer, scoring, some, threshold, part, vectors[at])
                    continue
                from gramlet.models.classifier.long_texts import pool_long_text

                known, mass = pool_long_text(scorer.table, self._counted(some), scoring.pooled)
                rank_pooled(scorer, scoring, known, mass, threshold, part, vectors[at])

        self.runner.run(work, texts, self._features.tokenizer.prepare, threads)
        return ranking


def written_labels(parameters: ClassifierParameters) -> Vocabulary:
    """Return the labels that a text may hold beside its words: those of fastText's models."""
    names = [] if parameters.features.pooling == "normalized" else parameters.labels.words
    written = pack(parameters.label_prefix + name for name in names)
    return Vocabulary(written, parameters.labels.counts[: written.size])


def rough_bytes(texts: list[Any]) -> int:
    """Return about how much text there is, from a sample."""
    step = len(texts) // 32 + 1
    return step * sum(len(text) for text in texts[::step] if isinstance(text, str))


def in_slices(
    answer: Callable[[int, int], Result], texts: list[Any], k: int, threads: int
) -> list[Result]:
    """Return `answer(start, stop)` for each slice of `texts`, which get `k` labels each.

    One thread can then hold the GIL, to encode its slice or build its answers, while kernels
    score the other slices.
    """
    # A text costs as much as its bytes, 12 more for each label and 32 for being there at all.
    cost = rough_bytes(texts) // (len(texts) or 1) + 12 * k + 32
    share = min(max(cost * len(texts) // threads, PIECE_BYTES), _SLICE_BYTES)
    slices = order = spans(len(texts), 1 + share // cost)
    if len(slices) == len(texts) > 1:  # A long text that came last would leave threads idle.
        order = sorted(slices, key=lambda span: -rough_bytes([texts[span[0]]]))
    results: dict[tuple[int, int], Result] = {}
    with collection_paused():
        in_threads(lambda _, span: results.setdefault(span, answer(*span)), order, threads)
    return [results[span] for span in slices]


@bound_kernel
def _rank_one(bound: OneText, text: PythonBytes, k: int, threshold: float) -> int:
    scorer, workspace, normalized = bound
    stop = normalize(scorer.rules, text, np.int64(0), len(text), normalized, np.int64(0))
    return classify(scorer, workspace, normalized, np.int64(0), stop, k, threshold)[0]


@kernel
def _run_all(
    scorer: LinearScorer,
    workspace: ScoringWorkspace,
    texts: Texts,
    threshold: float,
    ranking: Ranking,
    vectors: Floats2d,
) -> None:
    labels, _, known = ranking
    for text in range(len(labels)):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        found, known[text] = classify(
            scorer, workspace, texts.data, start, stop, labels.shape[1], threshold
        )
        copy_out(workspace, found, ranking, vectors, text)


@kernel
def _rank_pooled(
    scorer: LinearScorer,
    workspace: ScoringWorkspace,
    known: bool,
    _mass: float,
    threshold: float,
    ranking: Ranking,
    vectors: Floats2d,
) -> None:
    """Give the answer for one text whose vector is in `pooled` already."""
    found = choose_labels(scorer, workspace, known, ranking.labels.shape[1], threshold)
    copy_out(workspace, found, ranking, vectors, np.int64(0))
    ranking.known[0] = known


@inline
def copy_out(
    workspace: ScoringWorkspace, found: int, ranking: Ranking, vectors: Floats, text: Number
) -> None:
    for place in range(found):
        ranking.labels[text, place] = workspace.best.targets[place]
        ranking.probabilities[text, place] = workspace.best.values[place]
    for column in range(vectors.shape[1]):
        vectors[text, column] = workspace.pooled[column]
