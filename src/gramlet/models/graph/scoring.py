"""Scoring every entity for the gap in a triple: by distance, or by kernel density.

By distance, a score is minus the distance. By density, a triple is the pair of points `(L·head,
R·tail)`. Its score is the log of the mean of `exp(−distance² / 2s²)` over the training triples that
have its relation, and its head or its tail. The bandwidth `s` is by default a third of the points'
root-mean-square distance from their mean. Where there are no such triples, the distance between its
own two points stands in. That rule, the default bandwidth and the use with `transe` are our
choices.

Density helps in small, dense graphs such as UMLS and Kinship. In WN18 and FB15k-237, plain distance
ranks better, and is faster.
"""

from functools import lru_cache

import numpy as np

from gramlet.engine.arrays import Floats, Ids
from gramlet.engine.threads import spans
from gramlet.models.graph.arithmetic import (
    MINUS_L1,
    MINUS_SQUARED_L2,
    compare,
    from_tiles,
    to_tiles,
    transformed,
)
from gramlet.models.graph.parameters import GraphParameters

_CACHED_BYTES = 128 << 20
_VALUES_AT_ONCE = 1 << 20
_LEAST_EXPONENT = -80  # The exponential of much less is zero in float32.
_SAMPLE = 256


class EntityScorer:
    """Side 0 is the head's and side 1 the tail's. `gap` is the side that is asked for.

    An entity's point is where a relation maps it. The anchors are the given entities' points.
    """

    def __init__(self, parameters: GraphParameters) -> None:
        self._parameters, self._size = parameters, len(parameters.vectors)
        tiles = self._tiles = to_tiles(parameters.vectors)
        self._mapped = lru_cache(max(_CACHED_BYTES // tiles.nbytes, 2))(
            lambda relation, side: transformed(parameters.operators[relation, side], tiles)
        )

    def scores(self, given: Ids, relation: int, gap: int) -> Floats:
        """Return a row for each entity given: minus the distances, or the log densities."""
        parameters = self._parameters
        anchors = parameters.vectors[given]
        if parameters.structured:
            tiles = transformed(parameters.operators[relation, 1 - gap], to_tiles(anchors))
            anchors = from_tiles(tiles, np.arange(len(given)))
        else:
            anchors += parameters.operators[relation] * (1 if gap else -1)
        if parameters.bandwidth:
            return self._log_densities(given, anchors, relation, gap, parameters.bandwidth)
        return compare(MINUS_L1, anchors, self._points(relation, gap))[:, : self._size]

    def _points(self, relation: int, side: int) -> Floats:
        """Return tiles of where a relation puts each entity. TransE moves the anchors instead."""
        return self._mapped(relation, side) if self._parameters.structured else self._tiles

    def _log_densities(
        self, given: Ids, anchors: Floats, relation: int, gap: int, bandwidth: float
    ) -> Floats:
        """Return the log of each triple's mean Gaussian kernel, as in Bordes et al. (2011).

        The mean is over the training triples that have its relation and one of its two entities.
        Such a triple has the same point on that side, so only the other side's distance counts.
        Where there is none, the distance between the triple's own two points stands in.
        """
        size, pairs = self._size, self._parameters.pairs_by_relation[relation]
        givens, answers = pairs[:, 1 - gap].astype(np.intp), pairs[:, gap].astype(np.intp)
        near, far = self._points(relation, 1 - gap), self._points(relation, gap)

        def kernels(centres: Floats, tiles: Floats) -> Floats:
            values = compare(MINUS_SQUARED_L2, centres, tiles)
            values *= 0.5 / bandwidth**2
            return np.exp(np.maximum(values, _LEAST_EXPONENT, out=values), out=values)[:, :size]

        # First the training triples that have the given entity: their answers are the centres.
        known_answers = [answers[givens == entity] for entity in given]
        owners, centres = (
            np.repeat(range(len(given)), list(map(len, known_answers))),
            np.concatenate(known_answers),
        )
        sums = np.zeros((len(given), size), np.float32)
        for span in spans(len(centres), max(_VALUES_AT_ONCE // size, 4)):
            part = slice(*span)
            for row, values in zip(
                owners[part], kernels(from_tiles(far, centres[part]), far), strict=True
            ):
                sums[row] += values

        # Then those that have the candidate answer, by how near their other end is to the given.
        answered = np.bincount(answers, minlength=size).astype(np.float32)
        densities, alike = kernels(anchors, far), kernels(from_tiles(near, given), near)
        for row, known in enumerate(known_answers):
            counts = answered + len(known)
            # A training triple that has both entities is in the first sum already.
            counts[known] -= 1
            alike[row, given[row]] = 0
            sums[row] += np.bincount(answers, alike[row, givens], size)
            np.divide(sums[row], counts, out=densities[row], where=counts > 0)
        logs: Floats = np.log(densities)
        return logs


def usual_bandwidth(parameters: GraphParameters) -> float:
    """Return a third of the root-mean-square distance of the entities' points from their mean."""
    vectors = parameters.vectors
    sample = vectors[:: max(len(vectors) // _SAMPLE, 1)]
    variance = sample.var(axis=0).sum()
    if parameters.structured:
        each = [
            (sample @ pair.swapaxes(1, 2)).var(axis=1).sum() / 2 for pair in parameters.operators
        ]
        variance = np.average(each, weights=parameters.relations.counts)
    return max(float(np.sqrt(variance)) / 3, 1e-3)
