"""Nearest rows by cosine. Lengths are never cached, so vectors may be changed in place."""

from itertools import islice

import numpy as np

from gramlet.engine.arrays import Floats, Ids, Number, aligned_zeros
from gramlet.engine.jit import kernel
from gramlet.engine.simd import (
    LANES,
    lanes_at_least,
    load,
    load_first,
    multiply,
    multiply_add,
    prefetch,
    splat,
    total,
    trailing_zeros,
)
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.errors import check_number
from gramlet.models.quantization import row_norms
from gramlet.models.ranking import Best, new_best, offer, sort_best
from gramlet.models.tables import padded_copy
from gramlet.text.texts import Texts

_SCORES = 1 << 22
_THREAD_VALUES = 1 << 21


def unit_rows(matrix: Floats) -> Floats:
    """Return the rows at unit length. Rows of zeros stay so."""
    return np.divide(matrix, np.maximum(row_norms(matrix), 1e-30)[:, None], dtype=np.float32)


def nearest(
    matrix: Floats, names: Texts, queries: Floats, k: int, excluded: list[list[int]]
) -> list[list[tuple[str, float]]]:
    """Return for each query up to `k` (name, cosine) pairs, best first, less its `excluded` rows.

    A query of zeros has no direction, and so no neighbours.
    """
    check_number("k", k, 1, 2**31, whole=True)
    if not len(queries):
        return []
    queries, wanted = unit_rows(queries), min(k + max(map(len, excluded)), len(matrix))
    rows, values = np.full((len(queries), wanted), -1, np.int32), np.zeros((len(queries), wanted))

    # One pass finds the rows' lengths and scores the first query. BLAS takes any others.
    first, inverses = np.empty((1, len(matrix)), np.float32), aligned_zeros(len(matrix) + LANES)
    query, best = padded_copy(queries[:1])[0], new_best(wanted)

    def measure(_: int, span: tuple[int, int]) -> None:
        part = slice(*span)
        _measure(matrix[part], query, first[0, part], inverses[part])

    in_threads(
        measure, spans(len(matrix), 1 + _THREAD_VALUES // matrix.shape[1]), thread_count(None)
    )
    _keep_best(first, inverses, best, rows[:1], values[:1])
    for start, stop in spans(len(queries) - 1, max(_SCORES // len(matrix), 64)):
        block = slice(start + 1, stop + 1)
        _keep_best(queries[block] @ matrix.T, inverses, best, rows[block], values[block])

    kept = (rows >= 0) & queries.any(axis=1, keepdims=True)
    for query, left_out in enumerate(excluded):
        for row in left_out:
            kept[query] &= rows[query] != row
    kept &= kept.cumsum(axis=1) <= k
    pairs = zip(
        names.take(rows[kept]).strings(), np.clip(values[kept], -1, 1).tolist(), strict=True
    )
    return [list(islice(pairs, count)) for count in kept.sum(axis=1).tolist()]


@kernel
def _measure(matrix: Floats, query: Floats, products: Floats, inverses: Floats) -> None:
    dim = matrix.shape[1]
    for row in range(len(matrix)):
        product = squares = splat(0)
        for column in range(0, dim, LANES):
            at = row * dim + column
            prefetch(matrix, at + 64 * LANES)
            piece = (
                load(matrix, at) if column + LANES <= dim else load_first(matrix, at, dim - column)
            )
            product = multiply_add(piece, load(query, column), product)
            squares = multiply_add(piece, piece, squares)
        products[row] = total(product)
        inverses[row] = np.float32(1) / max(np.sqrt(total(squares)), np.float32(1e-30))


@kernel
def _keep_best(products: Floats, inverses: Floats, best: Best, rows: Ids, values: Number) -> None:
    k, size = rows.shape[1], products.shape[1]
    for query in range(len(rows)):
        count, bar, scores = 0, np.float32(-np.inf), products[query]
        for at in range(0, size, LANES):
            cosines = multiply(load_first(scores, at, min(size - at, LANES)), load(inverses, at))
            lanes = lanes_at_least(cosines, splat(bar))
            while lanes and at + trailing_zeros(lanes) < size:
                row, lanes = at + trailing_zeros(lanes), lanes & lanes - 1
                count = offer(best, count, k, row, np.float64(scores[row] * inverses[row]))
                if count == k:
                    bar = np.float32(best.values[0])
        sort_best(best, count)
        for place in range(count):
            rows[query, place], values[query, place] = best.targets[place], best.values[place]
