"""Training fastText's model in fewer dimensions than it has, when it has few labels.

Every step moves the input rows along the output's rows, and there is only one of those for each
label. So however wide the rows are, what they learn lies in about as many dimensions as there are
labels, and the rest keeps its random start. The model is therefore trained in a random subspace
with room for the labels, and turned back at the end. Each step then moves a fraction of the bytes,
which is what bounds the speed on long texts.
"""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from gramlet.embedding.tables import dense, padded_copy
from gramlet.engine.arrays import Floats, Floats2d, aligned_zeros
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import LANES, load, multiply_add, padded, splat, store
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.models.classifier.config import ClassifierConfig
from gramlet.models.classifier.parameters import ClassifierParameters

_COLUMNS_A_LABEL = 1.25
_PIECE_ROWS = 1 << 13


class Narrowing:
    """`start` is a narrow model to train in place of the wide one."""

    def __init__(self, wide: ClassifierParameters, dim: int, config: ClassifierConfig) -> None:
        self._table, self._threads = dense(wide.table), thread_count(config.threads)
        random = np.random.default_rng([config.seed, 4]).standard_normal((wide.dim, dim))
        self._basis = np.linalg.qr(random)[0].T.astype(np.float32)
        words = self._table[: len(wide.features.words)]  # Other rows start at zero.
        table = aligned_zeros(len(self._table), dim)
        self._add_product(words[:, : wide.dim], self._basis.T, table)
        self._add_product(table[: len(words)], -self._basis, words)
        # How soon learning takes off depends on the length of the first rows, so that is kept.
        table[: len(words)] *= math.sqrt(wide.dim / dim)
        self.start = replace(wide, table=table, output=np.zeros((len(wide.labels), dim), "f4"))

    @classmethod
    def of(cls, start: ClassifierParameters, config: ClassifierConfig) -> Self | None:
        """Return None if `start` knows anything yet, or has too many labels to gain by it."""
        dim = padded(math.ceil(_COLUMNS_A_LABEL * len(start.labels)))
        is_blank = not (config.pretrained or dense(start.output).any())
        gains = start.features.pooling == "mean" and dim < start.dim
        return cls(start, dim, config) if is_blank and gains else None

    def widened(self, trained: ClassifierParameters) -> ClassifierParameters:
        """Return a model that answers as `trained` does, in the wide model's own table."""
        self._add_product(dense(trained.table), self._basis, self._table)
        output = np.einsum("ij,jk->ik", dense(trained.output), self._basis)
        return replace(trained, table=self._table, output=output)

    def _add_product(self, left: Floats, right: Floats, out: Floats) -> None:
        right = padded_copy(right)

        def work(_: int, span: tuple[int, int]) -> None:
            _add_product(np.ascontiguousarray(left[slice(*span)]), right, out[slice(*span)])

        in_threads(work, spans(len(left), _PIECE_ROWS), self._threads)


@kernel
def _add_product(left: Floats2d, right: Floats2d, out: Floats2d) -> None:
    for first in range(0, len(left), 2):  # Two rows at a time, or one twice, share each load.
        second = min(first + 1, len(left) - 1)
        upper, lower = left[first], left[second]
        for column in range(0, out.shape[1], LANES):
            a, b = load(out[first], column), load(out[second], column)
            for inner in range(np.uint64(len(right))):
                piece = load(right[inner], column)
                a = multiply_add(splat(upper[inner]), piece, a)
                b = multiply_add(splat(lower[inner]), piece, b)
            store(out[first], column, a)
            store(out[second], column, b)
