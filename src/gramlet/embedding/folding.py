"""Folding a linear output layer into the table that it reads.

Scores are linear in the rows, so a row can be replaced by its score for each label. A quality
filter with 100 dimensions and two labels then fetches 8 bytes for a feature, and not 400.
"""

from gramlet.embedding.tables import dot, padded_copy
from gramlet.engine.arrays import Floats, Floats2d, aligned_zeros
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import LANES, load, load_first, prefetch, store
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.formats.matrices import Matrix, Quantized

SHORT_ROW = 4
"""Rows of up to this many scores lie end to end. A longer one is padded to a cache line."""

_LEAST_BYTES = 64 << 20  # The rows of a smaller table mostly stay in the processor's cache.
_MOST_BYTES = 8 << 30  # Reading a larger one would hold up the first answer for seconds.
_PIECE_BYTES = 4 << 20
_AHEAD = 1024  # The processor's own prefetching stops at the end of each page.


def folded(table: Matrix, output: Matrix) -> Floats | None:
    """Return each row's scores, or None if looking those up would be no quicker."""
    if isinstance(table, Quantized) or isinstance(output, Quantized):
        return None
    labels, dim = output.shape
    if not (_LEAST_BYTES <= table.nbytes <= _MOST_BYTES and 0 < labels <= LANES <= dim // 2):
        return None
    scores = aligned_zeros(len(table), labels if labels <= SHORT_ROW else LANES)
    weights = padded_copy(output)

    def fold(_: int, span: tuple[int, int]) -> None:
        rows = slice(*span)
        _score_rows(table[rows], dim, weights, aligned_zeros(weights.shape[1]), scores[rows])

    in_threads(fold, spans(len(table), 1 + _PIECE_BYTES // table[0].nbytes), thread_count(None))
    return scores


@kernel
def _score_rows(
    table: Floats2d, dim: int, weights: Floats2d, padded_row: Floats, scores: Floats2d
) -> None:
    """Do what `table @ weights.T` does. NumPy would first copy rows that a file has unaligned."""
    for row in range(len(table)):
        for column in range(0, dim, LANES):
            at, whole = row * table.shape[1] + column, column + LANES <= dim
            prefetch(table, at + _AHEAD)
            piece = load(table, at) if whole else load_first(table, at, dim - column)
            store(padded_row, column, piece)
        for label in range(len(weights)):
            scores[row, label] = dot(padded_row, weights[label])
