"""Asynchronous data-parallel training, after DistBelief (Dean et al. 2012).

The server is the process that holds the model. A replica gets a piece of the data and the rows that
have changed since its last piece, trains on its own copy, and sends back the rows that it changed.
It waits for no other replica, and holds nothing that would be missed if it died.

That happens eight times an epoch, or up to 32 times for word vectors, and replicas wait only at an
epoch's end. A replica holds the model twice. For new word vectors, the server first trains alone on
up to 4 million tokens.

The server adds a change to a row less the part that other replicas have meanwhile made in the same
direction. That is the sum of unrelated changes, and counts once what all have learnt alike. The
plain sum diverges, averaging learns too little, and Adagrad on the server needs a rate tuned for
each model. Word vectors, CBOW most of all, still come out a little worse than on one machine.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gramlet.cluster.workers import ActorPool, Worker, writable
from gramlet.cluster_steps import Rate
from gramlet.engine.arrays import Floats, Ints, ragged_spans
from gramlet.engine.threads import spans

EXCHANGES = 8
"""The fewest times in a pass that each replica trades rows with the server."""
_SLIGHT = 0.05  # Changes whose squared length is under this share of their row's simply add up.
_LARGEST_PIECE = 1 << 25
_ROWS_AT_ONCE = 1 << 10

Learner = Callable[[int], tuple[list[Floats], Callable[[Any, Rate, np.random.Generator], Any]]]
"""Given its threads, returns a replica's matrices and the function that trains them on data."""


class FreshRows(NamedTuple):
    numbers: Ints
    values: Floats


class RowChanges(NamedTuple):
    numbers: Ints
    before: Floats
    after: Floats


class SharedMatrix(NamedTuple):
    """A matrix on the server."""

    matrix: Floats
    dim: int
    """Any columns past this hold sums, such as Adagrad's, to which every replica adds."""


def train(
    workers: ActorPool,
    shared: list[SharedMatrix],
    learner: Learner,
    sizes: Ints,
    data: Callable[[slice], Any],
    rate: Rate,
    threads: int | None,
    generator: np.random.Generator,
    exchanges: int = EXCHANGES,
) -> Iterator[tuple[slice, Any]]:
    """Make one pass over items whose offsets are `sizes`. Yield each piece's items and result."""
    size = min(1 + (sizes[-1] + len(sizes)) // (exchanges * len(workers.all) or 1), _LARGEST_PIECE)
    pieces = [slice(*span) for span in ragged_spans(sizes, size)]
    seeds = generator.integers(2**63, size=len(pieces))
    clock, changed_at = 0, [np.zeros(len(each.matrix), np.int64) for each in shared]
    pulled_at: dict[Worker, int] = {}

    def piece(number: int, worker: Worker) -> Any:
        news = [np.flatnonzero(times > pulled_at.get(worker, 0)) for times in changed_at]
        pulled_at[worker], items = clock, pieces[number]
        rows = [FreshRows(new, each.matrix[new]) for new, each in zip(news, shared, strict=True)]
        rates = [rate(sizes[end] / max(sizes[-1], 1)) for end in (items.start, items.stop)]
        return rows, data(items), rates, seeds[number]

    results = workers.run(partial(_Replica, learner), len(pieces), piece, threads)
    for number, (changes, result) in results:
        clock += 1
        for each, times, change in zip(shared, changed_at, changes, strict=True):
            combine(each, change)
            times[change.numbers] = clock
        yield pieces[number], result


def combine(shared: SharedMatrix, change: RowChanges) -> None:
    """Add a replica's change to each row, less what others have already done in its direction.

    All replicas learn much the same about a common word, so the sum of their changes overshoots,
    while their mean wastes what each learns about rare ones. This gives the sum where changes are
    slight or at right angles, and the larger of the two where they are great and parallel.
    """
    matrix, dim = shared
    for span in spans(len(change.numbers), _ROWS_AT_ONCE):
        numbers, before = change.numbers[slice(*span)], change.before[slice(*span)]
        now, own, start = matrix[numbers], change.after[slice(*span)] - before, before[:, :dim]
        others = now[:, :dim] - start
        moved = _dots(others, others)
        repeated = np.clip(_dots(own[:, :dim], others), 0, moved)
        share = repeated / (moved + _SLIGHT * _dots(start, start) + 1e-30)
        own[:, :dim] -= share[:, None] * others
        matrix[numbers] = now + own


def _dots(left: Floats, right: Floats) -> Any:
    return np.einsum("ij,ij->i", left, right)


class _Replica:
    def __init__(self, learner: Learner, threads: int) -> None:
        self._matrices, self._train = learner(threads)
        self._pulled = [matrix.copy() for matrix in self._matrices]

    def __call__(self, piece: Any) -> tuple[list[RowChanges], Any]:
        news, data, (first, last), seed = piece
        for matrix, pulled, rows in zip(self._matrices, self._pulled, news, strict=True):
            matrix[rows.numbers] = pulled[rows.numbers] = rows.values
        generator = np.random.default_rng(seed)
        result = self._train(writable(data), lambda done: first + (last - first) * done, generator)
        return list(map(_change, self._pulled, self._matrices)), result


def _change(before: Floats, after: Floats) -> RowChanges:
    numbers = np.flatnonzero((before != after).any(axis=1))
    return RowChanges(numbers, before[numbers], after[numbers])
