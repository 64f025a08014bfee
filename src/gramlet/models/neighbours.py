"""Nearest rows by cosine, exactly."""

import operator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Floats, Ids, Number
from gramlet.engine.jit import inline, kernel
from gramlet.engine.simd import (
    LANES,
    add,
    lanes_at_least,
    load,
    load_bytes,
    load_first,
    multiply,
    multiply_add,
    padded,
    splat,
    total,
    trailing_zeros,
)
from gramlet.engine.threads import spans
from gramlet.errors import check_number
from gramlet.models.quantization import row_norms
from gramlet.models.ranking import Best, new_best, offer, sort_best
from gramlet.models.tables import padded_copy
from gramlet.text.texts import Texts

_SCORES = 1 << 22
_FEW = 4
_QUERIES_BEFORE_SKETCH = 8


def unit_rows(matrix: Floats) -> Floats:
    """Return the rows at unit length. Rows of zeros stay so."""
    return np.divide(matrix, np.maximum(row_norms(matrix), 1e-30)[:, None], dtype=np.float32)


def read_only(matrix: Floats) -> Floats:
    """Return a view that cannot be changed, and so cannot leave a `Search` out of date."""
    view = matrix.view()
    view.flags.writeable = False
    return view


class _Sketch(NamedTuple):
    """Unit rows rounded to multiples of `steps`, in blocks of sixteen stored column by column."""

    codes: NDArray[np.int8]
    steps: Floats


class Search:
    """Named rows, ready for queries.

    A batch is one matrix product. A lone query is limited by how fast memory is read, so once they
    prove common it scans a sketch a quarter the size, and scores in full only rows that could win.
    """

    def __init__(self, matrix: Floats, names: Texts) -> None:
        self._matrix, self._names, self._asked = matrix, names, 0
        self._inverses = np.zeros(padded(len(matrix)), np.float32)
        self._inverses[: len(matrix)] = 1 / np.maximum(row_norms(matrix), 1e-30)

    @cached_property
    def _sketch(self) -> _Sketch:
        rows, dim = len(self._inverses), self._matrix.shape[1]
        sketch = _Sketch(
            np.zeros((rows // LANES, -(-dim // 4) * 4, LANES), np.int8), np.zeros(rows, np.float32)
        )
        _draw_sketch(self._matrix, self._inverses, sketch)
        return sketch

    def nearest(
        self, queries: Floats, k: int, excluded: list[list[int]]
    ) -> list[list[tuple[str, float]]]:
        """Return up to `k` (name, cosine) pairs a query, best first, less its `excluded` rows.

        A query of zeros has no direction, and so no neighbours.
        """
        check_number("k", operator.index(k), 1, 2**31, whole=True)
        matrix, queries = self._matrix, unit_rows(queries)
        wanted = min(k + max(map(len, excluded), default=0), len(matrix))
        shape, best = (len(queries), wanted), new_best(wanted)
        rows, values = np.full(shape, -1, np.int32), np.zeros(shape)
        self._asked += 1
        if 0 < len(queries) <= _FEW and self._asked > _QUERIES_BEFORE_SKETCH:
            _scan_sketch(
                self._sketch, matrix, self._inverses, padded_copy(queries), best, rows, values
            )
        else:
            for span in spans(len(queries), max(_SCORES // len(matrix), 64)):
                block = slice(*span)
                _scan_products(
                    queries[block] @ matrix.T, self._inverses, best, rows[block], values[block]
                )

        kept = (rows >= 0) & queries.any(axis=1, keepdims=True)
        for query, left_out in enumerate(excluded):
            for row in left_out:
                kept[query] &= rows[query] != row
        kept &= kept.cumsum(axis=1) <= k
        pairs = zip(self._names.take(rows[kept]).strings(), values[kept].tolist(), strict=True)
        return [list(islice(pairs, count)) for count in kept.sum(axis=1).tolist()]


@kernel
def _draw_sketch(matrix: Floats, inverses: Floats, sketch: _Sketch) -> None:
    for row in range(len(matrix)):
        largest = np.float32(1e-30)
        for value in matrix[row]:
            largest = max(largest, abs(value))
        sketch.steps[row], factor = largest * inverses[row] / 127, np.float32(127) / largest
        for column in range(matrix.shape[1]):
            sketch.codes[row // LANES, column, row % LANES] = np.rint(matrix[row, column] * factor)


@kernel
def _scan_sketch(
    sketch: _Sketch,
    matrix: Floats,
    inverses: Floats,
    queries: Floats,
    best: Best,
    rows: Ids,
    values: Any,
) -> None:
    k, dim = rows.shape[1], matrix.shape[1]
    for number in range(len(rows)):
        query, count, bar = queries[number], 0, np.float32(-np.inf)
        slack = np.float32(0)  # Rounding moved each value by half a step at most.
        for value in query:
            slack += np.float32(0.501) * abs(value)
        for first in range(0, len(matrix), LANES):
            a, b, c, d = splat(slack), splat(0), splat(0), splat(0)
            codes = sketch.codes[first // LANES]
            for column in range(0, len(codes), 4):
                at, weights = column * LANES, query[np.uint64(column) :]
                a = multiply_add(splat(weights[0]), load_bytes(codes, at), a)
                b = multiply_add(splat(weights[1]), load_bytes(codes, at + LANES), b)
                c = multiply_add(splat(weights[2]), load_bytes(codes, at + 2 * LANES), c)
                d = multiply_add(splat(weights[3]), load_bytes(codes, at + 3 * LANES), d)
            ceilings = multiply(add(add(a, b), add(c, d)), load(sketch.steps, first))
            lanes = lanes_at_least(ceilings, splat(bar))
            while lanes and first + trailing_zeros(lanes) < len(matrix):
                row, lanes = first + trailing_zeros(lanes), lanes & (lanes - 1)
                product = splat(0)
                for column in range(0, dim, LANES):
                    piece = load_first(matrix, row * dim + column, dim - column)
                    product = multiply_add(piece, load(query, column), product)
                count, bar = _offer(best, count, k, row, total(product) * inverses[row])
        _report(best, count, rows[number], values[number])


@kernel
def _scan_products(products: Floats, inverses: Floats, best: Best, rows: Ids, values: Any) -> None:
    k, size = rows.shape[1], products.shape[1]
    for number in range(len(rows)):
        count, bar, scores = 0, np.float32(-np.inf), products[number]
        for first in range(0, size, LANES):
            cosines = multiply(
                load_first(scores, first, min(size - first, LANES)), load(inverses, first)
            )
            lanes = lanes_at_least(cosines, splat(bar))
            while lanes and first + trailing_zeros(lanes) < size:
                row, lanes = first + trailing_zeros(lanes), lanes & (lanes - 1)
                count, bar = _offer(best, count, k, row, scores[row] * inverses[row])
        _report(best, count, rows[number], values[number])


@inline
def _offer(best: Best, count: int, k: int, row: Number, cosine: Number) -> tuple[int, Number]:
    """Return the number of rows held, and the cosine that another must reach."""
    count = offer(best, count, k, row, np.float64(cosine))
    return count, np.float32(best.values[0] if count == k else -np.inf)


@inline
def _report(best: Best, count: int, rows: Ids, values: Any) -> None:
    sort_best(best, count)
    for place in range(count):
        rows[place], values[place] = best.targets[place], min(max(best.values[place], -1), 1)
