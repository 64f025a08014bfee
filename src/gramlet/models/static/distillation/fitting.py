"""Solving for the student's rows, so that the sum of a text's rows points as its teacher's vector.

This is ridge regression from counts of tokens to vectors. The penalty pulls each row not to zero
but to a first guess, which is all that a rare token has. The constants were chosen on the STS
benchmark's training and development sets.
"""

import time
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from gramlet.engine.arrays import AnyArray, Doubles, Floats, Ids, Ints
from gramlet.engine.progress import progress
from gramlet.engine.threads import in_threads, spans
from gramlet.errors import InputError, import_extra
from gramlet.metrics.values import spearman

Counts: TypeAlias = Any
"""A sparse matrix of SciPy's, with a row for each text and a column for each token."""

_SAMPLE = 25_000  # Enough texts for any estimate of a square matrix.
_COMMON = 5e-3  # A token with this share of the corpus starts at half weight (Arora et al. 2017).
_PENALTY, _PENALTY_WITHOUT_GUESS = 0.4, 0.05
_ESTIMATE_PENALTY = 1.0
_STEPS = 6
_WHITENING = 0.5  # At 1, all directions would vary alike.
_EVENING = 0.15  # At 1, all rows would be equally long.
_COLUMNS = 32  # Each column is a problem of its own. So few of them stay in the cache.
_NEIGHBOURS = 10


def counts_of(ids: Ids, offsets: Ints, tokens: int) -> Counts:
    sparse = import_extra("scipy.sparse", "distill")
    ones = np.ones(len(ids), np.float32)
    counts = sparse.csr_matrix((ones, ids, offsets), shape=(len(offsets) - 1, tokens))
    counts.sum_duplicates()
    return counts


def unit(vectors: AnyArray) -> Floats:
    found: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return found


def main_axes(vectors: Floats) -> tuple[Floats, Floats]:
    """Return the vectors' energy along each of their main axes, and those, the widest first.

    The vectors are not centred, since a mean of rows has no constant term to restore the centre.
    """
    energies, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    return energies[::-1].astype(np.float32), axes[:, ::-1].astype(np.float32)


def completed(asked: Floats, inputs: Floats) -> Floats:
    """Return a vector for each of the teacher's `inputs`, given its answers to the first ones.

    The others are estimated by the linear map that best gives those answers.
    """
    inputs = unit(inputs)
    inputs -= inputs[: len(asked)].mean(axis=0)
    known, centre = inputs[: len(asked)], asked.mean(axis=0)
    gram = known.T @ known + _ESTIMATE_PENALTY * np.eye(known.shape[1], dtype=np.float32)
    others = inputs[len(asked) :] @ np.linalg.solve(gram, known.T @ (asked - centre))
    # Regression shrinks what it is unsure of, but a rare token should count as much as any.
    length = np.linalg.norm(asked - centre, axis=1).mean()
    return np.vstack([asked, centre + length * unit(others)])


def first_guess(counts: Counts, targets: AnyArray, alone: Floats, shares: Doubles) -> Floats:
    """Return rows made of the teacher's vector of each token `alone`, which is zeros if unknown.

    A token means something else alone than in a sentence. One linear map corrects much of that.
    """
    known = alone.any(axis=1, keepdims=True)
    weights = (_COMMON / (_COMMON + shares)).astype(np.float32)[:, None] * known
    rows = (alone - alone.sum(axis=0) / max(int(known.sum()), 1)) * weights
    sums = counts[:_SAMPLE] @ rows
    sums *= _scales(sums)[:, None]
    identity = np.eye(rows.shape[1], dtype=np.float32)  # With few texts, the map stays near this.
    wanted = sums.T @ targets[:_SAMPLE].astype(np.float32) + identity
    rows = rows @ np.linalg.solve(sums.T @ sums + identity, wanted)
    # The penalty is set for rows of about unit length.
    usual = np.median(np.linalg.norm(counts[:_SAMPLE] @ rows, axis=1) / _spreads(counts[:_SAMPLE]))
    scaled: Floats = rows / np.float32(usual or 1)
    return scaled


def fit(
    counts: Counts, targets: AnyArray, guess: Floats | None, deadline: float, threads: int
) -> Floats:
    """Return a row for each token. `targets` has a vector of about unit length for each text."""
    if guess is None:
        rows = np.zeros((counts.shape[1], targets.shape[1]), np.float32)
        scales, penalty = 1 / _spreads(counts), _PENALTY_WITHOUT_GUESS
    else:
        # Only a sum's direction counts. Dividing each text's counts by the length that its sum is
        # likely to have makes the squared error stand for the cosine.
        blocks = spans(counts.shape[0], _SAMPLE)
        scales = np.concatenate([_scales(counts[start:stop] @ guess) for start, stop in blocks])
        sums = unit(counts[:_SAMPLE] @ guess)
        rows = guess * np.float32(max((sums * targets[:_SAMPLE]).sum(axis=1).mean(), 0.1))
        penalty = _PENALTY
    scaled = counts.copy()
    scaled.data *= np.repeat(scales, np.diff(counts.indptr))
    columns = spans(rows.shape[1], _COLUMNS)
    began, turns = time.monotonic(), -(-len(columns) // threads)

    def solve(_: int, span: tuple[int, int]) -> None:
        turn, part = span[0] // _COLUMNS // threads, np.s_[:, span[0] : span[1]]
        stop = began + (deadline - began) * (turn + 1) / turns
        rows[part] += _ridge(scaled, targets[part] - scaled @ rows[part], penalty, stop)
        advance(1)

    with progress("Fitting", len(columns)) as advance, threadpool_limits(1):
        in_threads(solve, columns, threads)
    return rows


def _ridge(counts: Counts, wanted: Floats, penalty: float, deadline: float) -> Floats:
    """Return rows that minimise |counts @ rows - wanted|² + penalty |rows|².

    These are conjugate gradients, with the diagonal as the preconditioner.
    """
    squares = np.bincount(counts.indices, counts.data**2, counts.shape[1])
    diagonal = (squares + penalty).astype(np.float32)[:, None]
    residual = counts.T @ wanted
    rows, direction, before = np.zeros_like(residual), np.zeros_like(residual), 1.0
    for step in range(_STEPS):
        if step >= 2 and time.monotonic() > deadline:
            break
        descent = residual / diagonal
        size = np.einsum("ij,ij->j", residual, descent) + 1e-20  # A column may be all zeros.
        direction, before = descent + size / before * direction if step else descent, size
        change = counts.T @ (counts @ direction) + penalty * direction
        length = size / (np.einsum("ij,ij->j", direction, change) + 1e-20)
        rows += length * direction
        residual -= length * change
    found: Floats = rows
    return found


def finished(counts: Counts, rows: Floats, weights: Floats) -> AnyArray:
    """Return the table, with each row multiplied by its weight.

    The directions that all texts share are shrunk, and so are the longest rows. Cosines then agree
    better with people's ratings.
    """
    energies, axes = main_axes(unit(counts[:_SAMPLE] @ rows))
    if not energies[0] > 0:
        raise InputError("there is nothing to learn: the vectors are zeros, or no token is known")
    table = rows @ (axes * (energies / energies[0] + 1e-3) ** (-_WHITENING / 2))
    lengths = np.maximum(np.linalg.norm(table, axis=1), 1e-30)
    table *= (weights * lengths**-_EVENING)[:, None]
    halved: AnyArray = (table / (np.abs(table).max() or 1)).astype(np.float16)
    return halved


def agreement(student: Floats, teacher: Floats) -> dict[str, float]:
    """Return how alike two models find the likeness of some texts, given their unit vectors."""
    cosines = [vectors @ vectors.T - 3 * np.eye(len(vectors)) for vectors in (student, teacher)]
    ours, theirs = (np.argsort(-each, axis=1)[:, :_NEIGHBOURS] for each in cosines)
    pairs = np.triu_indices(len(student), 1)
    return {
        "valid_spearman": spearman(cosines[0][pairs], cosines[1][pairs]) or 0.0,
        "valid_neighbours": float((ours[:, :, None] == theirs[:, None, :]).any(axis=2).mean()),
    }


def _spreads(counts: Counts) -> Floats:
    """Return the length that each text's sum would have if rows were at right angles."""
    squares = np.asarray(counts.power(2).sum(axis=1), np.float32).ravel()
    return np.sqrt(np.maximum(squares, 1))


def _scales(sums: Floats) -> Floats:
    """Return what makes each sum a unit long. Those near zero are noise, and are not blown up."""
    lengths = np.linalg.norm(sums, axis=1)
    scales: Floats = 1 / np.maximum(lengths, 0.3 * float(np.median(lengths)) or 1)
    return scales
