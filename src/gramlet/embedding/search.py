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
    Vector,
    add,
    add_byte_pairs,
    from_integers,
    lanes_at_least,
    largest,
    load,
    load_first,
    maximum,
    multiply,
    multiply_add,
    padded,
    prefetch,
    splat,
    store,
    subtract,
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
_ROWS_FOR_AXIS = 1024  # Any axis gives the right answers, and a sample's is as quick to scan by.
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
    the remainders in multiples of `steps`, in blocks of sixteen rows. A block is stored two columns
    at a time, and each element holds a row's two bytes, as `add_byte_pairs` reads them.
    """

    axis: Floats
    along: Floats
    codes: Annotated[NDArray[np.int16], 3]
    steps: Floats


class Search:
    """Named rows, ready for queries.

    A batch is one matrix product. A single query is limited by how fast memory is read, so it
    scans a `_Sketch`, and scores in full only the rows that could win. That is several times as
    fast, but making the sketch takes as long as several queries, so the first few go without.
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
        sample = slice(0, used, used // _ROWS_FOR_AXIS + 1)
        mean = np.einsum("i,ij->j", self._inverses[sample], self._matrix[sample])
        axis = unit_rows(np.where(np.isfinite(mean), mean, 0)[None])
        along, steps = np.zeros((2, rows), np.float32)
        codes = np.zeros((rows // LANES, -(-dim // 4) * 2, LANES), np.int16)
        sketch = _Sketch(padded_copy(axis)[0], along, codes, steps)
        rest, rounded = np.empty(padded(dim), np.float32), np.empty(padded(dim), np.int8)
        _fill_sketch(self._matrix, self._inverses, sketch, rest, rounded, rounded.view(np.int16))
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
        matrix, wanted = self._matrix, min(k, len(self._matrix))
        shape, best = (len(queries), wanted), new_top_k_workspace(wanted)
        rows, values = np.full(shape, -1, np.int32), np.zeros(shape)
        self._asked += 1
        if 0 < len(queries) <= _FEW_QUERIES and self._asked > _QUERIES_BEFORE_SKETCH:
            sketch = self._sketch
            widened = np.zeros((len(queries) + 1, len(sketch.axis)), np.float32)
            widened[:-1, : matrix.shape[1]] = queries
            weights = np.empty(len(sketch.axis) // 2, np.int32)
            _scan_sketch(sketch, matrix, self._inverses, widened, weights, best, rows, values)
            return rows, values

        queries = unit_rows(queries)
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
def _fill_sketch(
    matrix: Floats2d,
    inverses: Floats,
    sketch: _Sketch,
    rest: Floats,
    rounded: NDArray[np.int8],
    pairs: NDArray[np.int16],
) -> None:
    """The last three are scratch memory for a row, and `pairs` is a view of `rounded`."""
    dim = matrix.shape[1]
    for row in range(len(matrix)):
        for column in range(0, dim, LANES):
            piece = load_first(matrix, row * dim + column, dim - column)
            store(rest, column, multiply(piece, splat(inverses[row])))
        sketch.along[row] = dot(rest, sketch.axis)
        add_scaled(rest, -sketch.along[row], sketch.axis)
        most = _largest_size(rest)
        sketch.steps[row], factor = most / 127, np.float32(127) / most
        for place in range(np.uint64(len(rest))):
            rounded[place] = np.rint(rest[place] * factor)
        codes = sketch.codes[row // LANES]
        for pair in range(np.uint64(len(codes))):
            codes[pair, np.uint64(row % LANES)] = pairs[pair]


@inline
def _sizes(values: Vector) -> Vector:
    return maximum(values, subtract(splat(0), values))


@inline
def _largest_size(values: Floats) -> Number:
    """Return the largest absolute value, or a tiny number that is safe to divide by."""
    most = splat(1e-30)
    for at in range(0, len(values), LANES):
        most = maximum(_sizes(load(values, at)), most)
    return largest(most)


@inline
def _round_query(rest: Floats, weights: Ids) -> tuple[Number, Number]:
    """Fill `weights` with pairs of 16-bit multiples of a step, which a row's codes are summed by.

    Return the step, and the most by which rounding both sides can have lowered such a sum.
    """
    sizes = splat(0)
    for at in range(0, len(rest), LANES):
        sizes = add(sizes, _sizes(load(rest, at)))
    # The second bound keeps a sum within 32 bits, even if every code is 127.
    step = max(_largest_size(rest) / np.float32(32_000), total(sizes) / np.float32(8e6))
    for pair in range(len(weights)):
        low, high = np.rint(rest[2 * pair] / step), np.rint(rest[2 * pair + 1] / step)
        weights[pair] = np.int32(low) & 0xFFFF | np.int32(high) << 16
    # Rounding moved each code and each weight by a half at most.
    return step, np.float32(0.501) * (total(sizes) + np.float32(127 * len(rest)) * step)


@kernel
def _scan_sketch(
    sketch: _Sketch,
    matrix: Floats2d,
    inverses: Floats,
    queries: Floats2d,
    weights: Ids,
    best: TopKWorkspace,
    rows: Ids2d,
    values: Doubles2d,
) -> None:
    """Fill `rows` and `values` with the best for each query, which is scaled to unit length.

    The last query is scratch memory, and so is `weights`.
    """
    k, dim, rest = rows.shape[1], matrix.shape[1], queries[-1]
    for number in range(len(rows)):
        query, count, bar = queries[number], 0, np.float32(-np.inf)
        length = max(np.sqrt(dot(query, query)), np.float32(1e-30))
        for column in range(np.uint64(len(query))):
            query[column] /= length
        if not dot(query, query) > 0:
            continue
        along = dot(query, sketch.axis)
        assign(rest, query)
        add_scaled(rest, -along, sketch.axis)
        step, slack = _round_query(rest, weights)
        for first in range(0, len(matrix), LANES):
            a, b, codes = splat(0), splat(0), sketch.codes[first // LANES]
            for pair in range(0, len(codes), 2):
                a = add_byte_pairs(a, codes, pair * LANES, weights[np.uint64(pair)])
                b = add_byte_pairs(b, codes, (pair + 1) * LANES, weights[np.uint64(pair + 1)])
            sums = multiply_add(add(from_integers(a), from_integers(b)), splat(step), splat(slack))
            exact = multiply_add(splat(along), load(sketch.along, first), splat(_FLOAT_ERROR))
            ceilings = multiply_add(sums, load(sketch.steps, first), exact)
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
