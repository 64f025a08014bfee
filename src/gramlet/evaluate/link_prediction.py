"""Link prediction: where the true head or tail of a triple ranks among all entities."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Doubles, Doubles2d, Floats, Ids
from gramlet.engine.kernels import kernel
from gramlet.engine.progress import progress
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.errors import InputError, warn
from gramlet.evaluate.settings import LinkPredictionSettings
from gramlet.protocols import RanksTriples, require
from gramlet.settings import only, takes_settings
from gramlet.sources.read import Source
from gramlet.sources.settings import TripleSettings
from gramlet.sources.triples import NameNumbers, distinct_rows, numbered_triples, triples_name

_SCORES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Ranks:
    mean_rank: float
    mrr: float
    hits_at_10: float
    """The fraction of ranks that are 10 or better."""

    @classmethod
    def of(cls, ranks: NDArray[np.float64]) -> "Ranks":
        return cls(float(ranks.mean()), float((1 / ranks).mean()), float((ranks <= 10).mean()))


@dataclass(frozen=True)
class LinkPrediction:
    raw: Ranks
    filtered: Ranks
    """Without the other entities that complete a known or test triple."""


@takes_settings
def link_prediction(
    model: RanksTriples, source: Source, **settings: Unpack[LinkPredictionSettings]
) -> LinkPrediction:
    """Return how the head and the tail of each test triple rank among all entities.

    Entities that tie share their mean rank.

    The figures are `mean_rank`, `mrr` and `hits_at_10`, both `raw` and `filtered`. The filtered
    ranks leave out other entities that give a test triple or a `known` one. Published figures
    filter by the training and validation files, so name both. The model may be any that has the
    protocol `RanksTriples`.

    Args:
        source: The test triples: files, a data frame or tuples. Those with a name that the model
            lacks are left out, with a warning.

    Example:
        >>> facts = [("cat", "is a", "pet"), ("dog", "is a", "pet"), ("oak", "is a", "tree")]
        >>> model = gramlet.GraphEmbedding.train(facts, dim=4, epochs=5)
        >>> gramlet.link_prediction(model, facts[:1], known=facts).filtered.hits_at_10
        1.0
    """
    ranks = rank_triples(model, source, settings).reshape(-1, 2)
    return LinkPrediction(*map(Ranks.of, ranks[~np.isnan(ranks[:, 0])].T))


def rank_triples(model: RanksTriples, source: Source, settings: LinkPredictionSettings) -> Doubles:
    """Return ranks by triple, by head or tail, and by raw or filtered. Unknown triples get NaN."""
    require(model, RanksTriples)
    reading, threads = only(TripleSettings, settings), thread_count(settings.get("threads"))
    numbers = NameNumbers(model.entities), NameNumbers(model.relations)
    name, tests = triples_name(source), numbered_triples(source, reading, *numbers)
    seen = np.asarray((tests >= 0).all(axis=1))
    if not seen.any():
        cause = "has names that are all in the model" if len(tests) else "was found"
        raise InputError(f"{name}: no triple {cause}")
    if not seen.all():
        message = "%s: left out %d of %d triples for naming an entity or relation that is unknown"
        warn(message, name, (~seen).sum(), len(tests))
    true = tests = tests[seen]
    if (known := settings.get("known")) is not None:
        others = numbered_triples(known, reading, *numbers)
        true = np.concatenate([tests, others[(others >= 0).all(axis=1)]])
        if len(others) and len(true) == len(tests):
            message = "%s: no known triple has names that are all in the model"
            warn(message, triples_name(known))
    ranks = np.full((len(seen), 2, 2), np.nan)
    ranks[seen, 0] = _ranks(model, tests[:, [1, 2, 0]], true[:, [1, 2, 0]], "head", threads)
    ranks[seen, 1] = _ranks(model, tests[:, [1, 0, 2]], true[:, [1, 0, 2]], "tail", threads)
    return ranks


def _ranks(
    model: RanksTriples, tests: Ids, true: Ids, gap: Literal["head", "tail"], threads: int
) -> NDArray[np.float64]:
    """Return raw and filtered ranks for rows of a relation, the entity given and the answer."""
    size, order = len(model.entities), np.lexsort(tests.T[::-1])
    tests, true = tests[order], distinct_rows(true)
    test_keys, true_keys = (
        rows[:, 0].astype(np.int64) * size + rows[:, 1] for rows in (tests, true)
    )
    # A question may have many answers, and is scored once for them all.
    questions, firsts = np.unique(test_keys, return_index=True)
    lasts = np.append(firsts[1:], len(tests))
    bounds = np.column_stack(
        [firsts, lasts, *np.searchsorted(true_keys, [questions, questions + 1])]
    )
    relations, given = tests[firsts, 0], tests[firsts, 1]
    answers, others, ranks = tests[:, 2].copy(), true[:, 2].copy(), np.zeros((len(tests), 2))

    with progress(f"Ranking {gap}s", len(questions)) as advance:

        def rank(_: int, piece: slice) -> None:
            scores = model.score_entities(given[piece], int(relations[piece.start]), gap)
            for row, (first, last, start, stop) in zip(scores, bounds[piece].tolist(), strict=True):
                row = np.require(row, np.float32, ["C", "W"]).reshape(size)
                _count_rivals(row, answers[first:last], others[start:stop], ranks[first:last])
            advance(len(scores))

        in_threads(rank, _pieces(relations, max(_SCORES_AT_ONCE // size, 4)), threads)
    return ranks[np.argsort(order)]


def _pieces(relations: Ids, step: int) -> Iterator[slice]:
    changes = np.flatnonzero(np.diff(relations, prepend=-1, append=-1)).tolist()
    for first, last in pairwise(changes):
        yield from (slice(first + start, first + stop) for start, stop in spans(last - first, step))


@kernel
def _count_rivals(scores: Floats, answers: Ids, true: Ids, ranks: Doubles2d) -> None:
    """Set each answer's raw rank, and its rank without the other `true` entities.

    A tie costs half a place, so places are counted in halves: two for an entity that beats the
    answer, and one for an entity that ties with it, as the answer itself does.
    """
    for number in range(len(answers)):
        bar, halves, true_halves = scores[answers[number]], 0, 0
        for entity in range(len(scores)):
            halves += 2 - (scores[entity] < bar) - (scores[entity] <= bar)
        for entity in true:
            true_halves += 2 - (scores[entity] < bar) - (scores[entity] <= bar)
        ranks[number, 0], ranks[number, 1] = (halves + 1) / 2, (halves - true_halves) / 2 + 1
