"""Nearest rows by cosine, exactly."""

import operator
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramlet.embedding.quantization import row_norms
from gramlet.embedding.tables import add_scaled, assign, dot, padded_copy
from gramlet.embedding.top_k import TopKWorkspace, new_top_k_workspace, offer, sort_best
from gramlet.engine.arrays import Doubles2d, Floats, Floats2d, Ids, Ids2d, Number
from gramlet.engine.kernels import inline, kernel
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
    prefetch,
    splat,
    store,
    total,
    totals,
    trailing_zeros,
)
from gramlet.engine.texts import Texts
from gramlet.engine.threads import spans
from gramlet.errors import InputError, check_number

_SCORES_AT_ONCE = 1 << 22
_FEW_QUERIES = 4
_FLOAT_ERROR = 4e-6  # the most that float32 arithmetic may move a cosine
_QUERIES_BEFORE_SKETCH = 8
_VALUES_AHEAD = 512


def unit_rows(matrix: Floats) -> Floats:
    """Return the rows at unit length. Rows of zeros stay so."""
    return np.divide(matrix, np.maximum(row_norms(matrix), 1e-30)[:, None], dtype=np.float32)


def cosines(matrix: NDArray[Any], query: NDArray[Any]) -> Floats:
    """Return each row's cosine with a unit vector, or 0 for a row of zeros.

    It reads the rows once and keeps nothing, so unlike a `Search` it suits rows that change.
    """
    if matrix.ndim != 2 or query.shape != matrix.shape[1:]:
        raise InputError(f"cannot compare a vector of shape {query.shape} with {matrix.shape}")
    matrix, query = np.ascontiguousarray(matrix, np.float32), padded_copy(query[None])[0]
    found = np.empty(len(matrix), np.float32)
    _fill_cosines(matrix, query, np.empty(LANES, np.float32), found)
    return found


@kernel
def _fill_cosines(matrix: Floats2d, query: Floats, sums: Floats, found: Floats) -> None:
    """A step takes a row from each third of the matrix: memory serves three runs at once faster."""
    (count, dim), third = matrix.shape, (len(matrix) + 2) // 3
    for first in range(third):
        rows = first, min(first + third, count - 1), min(first + 2 * third, count - 1)
        product_a = product_b = product_c = square_a = square_b = square_c = splat(0)
        for column in range(0, dim, LANES):
            piece, left = load(query, column), dim - column
            a = load_first(matrix, rows[0] * dim + column, left)
            b = load_first(matrix, rows[1] * dim + column, left)
            c = load_first(matrix, rows[2] * dim + column, left)
            product_a, square_a = multiply_add(a, piece, product_a), multiply_add(a, a, square_a)
            product_b, square_b = multiply_add(b, piece, product_b), multiply_add(b, b, square_b)
            product_c, square_c = multiply_add(c, piece, product_c), multiply_add(c, c, square_c)
            for row in rows:
                prefetch(matrix, row * dim + column + _VALUES_AHEAD)
        store(sums, 0, totals(product_a, product_b, product_c, square_a, square_b, square_c))
        for place in range(3):
            found[rows[place]] = sums[place] / max(np.sqrt(sums[3 + place]), np.float32(1e-30))


class _Sketch(NamedTuple):
    """The unit rows with a byte for each value, which bound their cosines from above.

    A row is split into its length `along` the rows' mean direction, `axis`, and a remainder.
    Otherwise rounding would hide the differences between rows that all point one way. `codes` are
    the remainders in multiples of `steps`, in blocks of sixteen rows stored column by column.
    """

    axis: Floats
    along: Floats
    codes: Annotated[NDArray[np.int8], 3]
    steps: Floats


class Search:
    """Named rows, ready for queries.

    A batch is one matrix product. A single query is limited by how fast memory is read, so it
    scans a `_Sketch`, and scores in full only the rows that could win. That is twice as fast, but
    making the sketch takes as long as several queries, so the first few go without.
    """

    def __init__(self, matrix: Floats, names: Texts | None = None) -> None:
        self._matrix, self._asked = matrix, 0
        if names is not None:  # Only `nearest` needs them.
            self._letters, self._bounds = names.data.data, names.offsets.data
        self._inverses = np.zeros(padded(len(matrix)), np.float32)
        self._inverses[: len(matrix)] = 1 / np.maximum(row_norms(matrix), 1e-30)

    @cached_property
    def _sketch(self) -> _Sketch:
        rows, (used, dim) = len(self._inverses), self._matrix.shape
        mean = np.einsum("i,ij->j", self._inverses[:used], self._matrix)
        axis = unit_rows(np.where(np.isfinite(mean), mean, 0)[None])[0]
        along, steps = np.zeros((2, rows), np.float32)
        along[:used] = np.einsum("ij,j->i", self._matrix, axis) * self._inverses[:used]
        codes = np.zeros((rows // LANES, -(-dim // 4) * 4, LANES), np.int8)
        sketch = _Sketch(padded_copy(axis[None])[0], along, codes, steps)
        _fill_sketch(self._matrix, self._inverses, sketch)
        return sketch

    def nearest(
        self, queries: Floats, k: int, excluded: list[list[int]]
    ) -> list[list[tuple[str, float]]]:
        """Return up to `k` (name, cosine) pairs a query, best first, less its `excluded` rows.

        A `k` of -1 means all. A query of zeros has no direction, and so no neighbours.
        """
        k = max(len(self._matrix), 1) if k == -1 else operator.index(k)
        check_number("k", k, 1, 2**31, whole=True)
        rows, values = self.nearest_rows(queries, k + max(map(len, excluded), default=0))
        found = zip(rows.tolist(), values.tolist(), excluded, strict=True)
        return [self._named(*each)[:k] for each in found]

    def nearest_rows(self, queries: Floats, k: int) -> tuple[Ids, Doubles2d]:
        """Return the numbers of each query's `k` nearest rows, or -1, and their cosines."""
        matrix, queries = self._matrix, unit_rows(queries)
        wanted = min(k, len(matrix))
        shape, best = (len(queries), wanted), new_top_k_workspace(wanted)
        rows, values = np.full(shape, -1, np.int32), np.zeros(shape)
        self._asked += 1
        if 0 < len(queries) <= _FEW_QUERIES and self._asked > _QUERIES_BEFORE_SKETCH:
            widened = np.zeros((len(queries) + 1, padded(queries.shape[1])), np.float32)
            widened[:-1, : queries.shape[1]] = queries
            _scan_sketch(self._sketch, matrix, self._inverses, widened, best, rows, values)
        else:
            for span in spans(len(queries), max(_SCORES_AT_ONCE // len(matrix), 64)):
                block = slice(*span)
                products = queries[block] @ matrix.T
                _scan_products(products, self._inverses, best, rows[block], values[block])

        rows[~queries.any(axis=1)] = -1
        return rows, values

    def _named(
        self, rows: list[int], cosines: list[float], excluded: list[int]
    ) -> list[tuple[str, float]]:
        letters, bounds, left_out = self._letters, self._bounds, {-1, *excluded}
        return [
            (str(letters[bounds[row] : bounds[row + 1]], "utf-8", "surrogateescape"), cosine)
            for row, cosine in zip(rows, cosines, strict=True)
            if row not in left_out
        ]


@kernel
def _fill_sketch(matrix: Floats2d, inverses: Floats, sketch: _Sketch) -> None:
    for row in range(len(matrix)):
        inverse, along, largest = inverses[row], sketch.along[row], np.float32(1e-30)
        for column in range(matrix.shape[1]):
            largest = max(largest, abs(matrix[row, column] * inverse - along * sketch.axis[column]))
        sketch.steps[row], factor = largest / 127, np.float32(127) / largest
        for column in range(matrix.shape[1]):
            rest = matrix[row, column] * inverse - along * sketch.axis[column]
            sketch.codes[row // LANES, column, row % LANES] = np.rint(rest * factor)


@kernel
def _scan_sketch(
    sketch: _Sketch,
    matrix: Floats2d,
    inverses: Floats,
    queries: Floats2d,
    best: TopKWorkspace,
    rows: Ids2d,
    values: Doubles2d,
) -> None:
    """Fill `rows` and `values` with the best for each query. The last query is scratch memory."""
    k, dim, rest = rows.shape[1], matrix.shape[1], queries[-1]
    for number in range(len(rows)):
        query, count, bar = queries[number], 0, np.float32(-np.inf)
        along = dot(query, sketch.axis)
        assign(rest, query)
        add_scaled(rest, -along, sketch.axis)
        slack = np.float32(0)  # Rounding moved each value by half a step at most.
        for value in rest:
            slack += np.float32(0.501) * abs(value)
        for first in range(0, len(matrix), LANES):
            a, b, c, d = splat(slack), splat(0), splat(0), splat(0)
            codes = sketch.codes[first // LANES]
            for column in range(0, len(codes), 4):
                at, weights = column * LANES, rest[np.uint64(column) :]
                a = multiply_add(splat(weights[0]), load_bytes(codes, at), a)
                b = multiply_add(splat(weights[1]), load_bytes(codes, at + LANES), b)
                c = multiply_add(splat(weights[2]), load_bytes(codes, at + 2 * LANES), c)
                d = multiply_add(splat(weights[3]), load_bytes(codes, at + 3 * LANES), d)
            exact = multiply_add(splat(along), load(sketch.along, first), splat(_FLOAT_ERROR))
            ceilings = multiply_add(add(add(a, b), add(c, d)), load(sketch.steps, first), exact)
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
def _scan_products(
    products: Floats2d, inverses: Floats, best: TopKWorkspace, rows: Ids2d, values: Doubles2d
) -> None:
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
def _offer(
    best: TopKWorkspace, count: int, k: int, row: Number, cosine: Number
) -> tuple[int, Number]:
    """Return the number of rows held, and the cosine that another must reach."""
    count = offer(best, count, k, row, np.float64(cosine))
    return count, np.float32(best.values[0] if count == k else -np.inf)


@inline
def _report(best: TopKWorkspace, count: int, rows: Ids, values: Any) -> None:
    sort_best(best, count)
    for place in range(count):
        rows[place], values[place] = best.targets[place], min(max(best.values[place], -1), 1)
