"""How fast each row should learn: faster where its feature says more about the label.

It is the idea of NBSVM (Wang and Manning 2012), applied to the steps and not to the features, so
that the model stays plain.
"""

from functools import partial

import numpy as np

from gramlet.embedding.output_layer import SQUARED
from gramlet.engine.arrays import Floats, Ids, Ints, Words64, ragged_take
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import LANES
from gramlet.engine.threads import in_threads, spans
from gramlet.models.classifier.bags import Bags, RowsWorkspace, new_rows_workspace, unpack
from gramlet.models.classifier.descent import TrainingState, rows_each

_TALLIES = 8  # With fewer labels, each has several tallies, so that this many threads have work.
_ROWS_AT_ONCE = 1 << 25
_RARE = 3  # A row that is in up to this many texts learns at nearly the full rate.


def row_rates(state: TrainingState, members: Ints, threads: int) -> Floats | float:
    """Return each row's factor for the learning rate."""
    labels = len(state.layer.weights)
    if labels > LANES:  # With many labels the counts are too thin to help.
        return 1.0
    counts = _counts(state, members, threads)
    if state.layer.loss == SQUARED:
        # A feature says more where the mean grade of its texts is further from zero.
        means = counts[1] / (counts[0] + 1)
        return _rates((0.003 + means**2).astype(np.float32), counts[0])
    seen, squares = np.empty((2, len(state.table)), np.float32)
    prior = counts.sum(axis=1, dtype=np.float64)
    prior = ((prior + 1) / (prior.sum() + labels)).astype(np.float32)[:, None]
    for start, stop in spans(len(seen), 1 << 16):  # All at once would take five times the memory.
        by_label = counts[:, start:stop]
        seen[start:stop] = by_label.sum(axis=0)
        shares = (by_label + 2 * prior) / (seen[start:stop] + 2)
        divergence = (shares * np.log(shares / prior)).sum(axis=0) / -(prior * np.log(prior)).sum()
        squares[start:stop] = 0.02 + np.maximum(divergence, 0)
    del counts, by_label
    return _rates(squares, seen)


def rates_by_rarity(state: TrainingState, members: Ints, resumed: bool) -> Floats:
    """Return factors for thousands of labels, where a feature says more the fewer texts have it."""
    counts, bag = np.zeros(len(state.table), np.float32), new_rows_workspace(state.bags)
    for start, stop in spans(len(members), 1 + _ROWS_AT_ONCE // rows_each(state)):
        texts, unused = members[start:stop], np.zeros(1, np.uint64)
        _add_to_rows(state.bags, texts, state.weights[texts], bag, unused, counts)
    if resumed and (squares := state.table[:, state.dim]).any():
        # Earlier texts are gone, but a row's Adagrad sum grew with each, and most had only a few.
        counts += squares / np.median(squares[squares > 0])
    return np.asarray((1 + counts / _RARE) ** -0.5, np.float32)


def _rates(squares: Floats, seen: Floats) -> Floats:
    rates: Floats = np.sqrt(squares / np.average(squares, weights=seen + 1e-9))
    return rates


def _counts(state: TrainingState, members: Ints, threads: int) -> Floats:
    """Return, for each label and each row, the weight of the texts that have both.

    A regressor has one label, and after it the sums of the grades. One thread at a time adds to a
    tally, in the texts' order, so the sums round alike on any number of threads.
    """
    is_graded = state.layer.loss == SQUARED
    kinds = len(state.layer.weights) + is_graded
    parts = max(_TALLIES // kinds, 1)
    counts = np.zeros((kinds, len(state.table)), np.float32)
    tallies = [*counts, *np.zeros((kinds * (parts - 1), len(state.table)), np.float32)]

    def count(texts: Ints, labels: Ids, _: int, tally: int) -> None:
        part, kind = divmod(tally, kinds)
        own = (texts if is_graded else texts[labels == kind])[part::parts].copy()
        amounts = state.weights[own] * (state.grades[own] if is_graded and kind else 1)
        bag, unused = new_rows_workspace(state.bags), np.zeros(1, np.uint64)
        _add_to_rows(state.bags, own, amounts, bag, unused, tallies[tally])

    for start, stop in spans(len(members), 1 + _ROWS_AT_ONCE // rows_each(state)):
        places, offsets = ragged_take(state.targets.offsets, members[start:stop])
        texts = np.repeat(members[start:stop], np.diff(offsets))
        work = partial(count, texts, state.targets.labels[places])
        in_threads(work, range(len(tallies)), threads)
    for tally in range(kinds, len(tallies)):
        counts[tally % kinds] += tallies[tally]
    return counts


@kernel
def _add_to_rows(
    bags: Bags, texts: Ints, amounts: Floats, bag: RowsWorkspace, random: Words64, sums: Floats
) -> None:
    for place in range(len(texts)):
        amount = amounts[place]
        for row in bag.rows[: unpack(bags, texts[place], np.float32(0), random, bag)]:
            sums[np.uint64(row)] += amount
