"""Scoring texts one at a time or in batches, with working memory for each thread."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from gramlet.engine.arrays import (
    Floats,
    ragged_spans,
)
from gramlet.engine.binding import bind, unpin
from gramlet.engine.jit import kernel
from gramlet.engine.memory import touch
from gramlet.engine.threads import in_threads
from gramlet.errors import InputError
from gramlet.models.classifier.parameters import Parameters
from gramlet.models.classifier.scoring import Memory, Model, classify, new_memory
from gramlet.models.tables import readable
from gramlet.protocols import Ranking
from gramlet.text.texts import Texts
from gramlet.text.tokenizer import normalize, normalized_size

NOT_NUMBERS = "the model is damaged: some weights are not numbers; fetch or train it again"

_SHORT_BYTES = 1 << 14
_PIECE_BYTES = 1 << 15


class Workspace:
    """Memory for texts of up to `size` bytes once normalised. One thread uses it at a time."""

    def __init__(self, model: Model, size: int) -> None:
        self.size, self._model = size, model
        self.memory = new_memory(model, size)
        self._text = np.empty(_SHORT_BYTES, np.uint8)
        self.text = self._text.data
        self.labels = self.memory.best.targets.data
        self.probabilities: Any = self.memory.best.values.data

    @cached_property
    def rank_one(self) -> Callable[[int, int, float], int]:
        """Given the length of `text`, `k` and a threshold, fill `labels` and `probabilities`."""
        touch(self._model.table.values, seconds=0.1)
        normalized = np.empty(normalized_size(self._model.rules, _SHORT_BYTES), np.uint8)
        return bind(_rank_one, (self._model, self.memory, self._text, normalized), 0, 0, 0.0)


class Predictor:
    """A classifier made ready for kernels. Any number of threads may share it."""

    def __init__(self, parameters: Parameters) -> None:
        features, labels = parameters.features, parameters.labels
        custom_labels = not parameters.label_prefix
        commonest = np.argsort(-labels.counts, kind="stable").astype(np.int32)
        texts = parameters.record.get("examples") or labels.counts.sum(dtype=np.float64)
        self._tokenizer = features.tokenizer
        self._model = Model(
            features.tokenizer.rules,
            (features.words.merged(labels) if custom_labels else features.words).table,
            len(features.words),
            custom_labels,
            features.recipe,
            readable(parameters.table, parameters.dim),
            parameters.layer(),
            commonest,
            np.minimum(labels.counts[commonest] / max(texts, 1), 1).astype(np.float32),
        )
        self.names = labels.words
        self.short_bytes = -1 if features.tokenizer.name == "jieba" else _SHORT_BYTES
        """A text up to this long can be scored by `Workspace.rank_one`."""
        self.idle: list[Workspace] = []

    def new_workspace(self) -> Workspace:
        return Workspace(self._model, normalized_size(self._model.rules, _SHORT_BYTES))

    def rank(self, texts: Texts, k: int, threshold: float, threads: int) -> Ranking:
        return self._run(texts, k, threshold, np.empty((texts.size, 0), np.float32), threads)

    def embed(self, texts: Texts, threads: int) -> Floats:
        vectors = np.empty((texts.size, self._model.table.dim), np.float32)
        self._run(texts, 0, 0.0, vectors, threads)
        return vectors

    def _run(
        self, texts: Texts, k: int, threshold: float, vectors: Floats, threads: int
    ) -> Ranking:
        shape = texts.size, k
        ranking = Ranking(np.full(shape, -1, np.int32), np.zeros(shape), np.empty(texts.size, bool))

        def work(_: int, span: tuple[int, int]) -> None:
            prepared = self._tokenizer.prepare(texts.between(*span))
            try:
                workspace = self.idle.pop()
            except IndexError:
                workspace = self.new_workspace()
            size = int(np.diff(prepared.offsets).max())
            roomy = workspace if size <= workspace.size else Workspace(self._model, size)
            rows = slice(*span)
            part = Ranking(ranking.labels[rows], ranking.probabilities[rows], ranking.known[rows])
            _run_all(self._model, roomy.memory, prepared, threshold, part, vectors[rows])
            self.idle.append(workspace)

        in_threads(work, ragged_spans(texts.offsets, _PIECE_BYTES), threads)
        if not np.isfinite(vectors).all() or (not threshold and (ranking.labels < 0).any()):
            raise InputError(NOT_NUMBERS)
        return ranking


@kernel
def _rank_one(pinned: Any, size: int, k: int, threshold: float) -> int:
    model, memory, text, normalized = unpin(pinned)
    stop = normalize(model.rules, text, np.int64(0), size, normalized, np.int64(0))
    return classify(model, memory, normalized, np.int64(0), stop, k, threshold)[0]


@kernel
def _run_all(
    model: Model,
    memory: Memory,
    texts: Texts,
    threshold: float,
    ranking: Ranking,
    vectors: Floats,
) -> None:
    labels, probabilities, known = ranking
    for text in range(len(labels)):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        found, known[text] = classify(
            model, memory, texts.data, start, stop, labels.shape[1], threshold
        )
        for place in range(found):
            labels[text, place] = memory.best.targets[place]
            probabilities[text, place] = memory.best.values[place]
        for column in range(vectors.shape[1]):
            vectors[text, column] = memory.pooled[column]
