"""Everything that a trained graph embedding is, as plain data, and its file."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gramlet.engine.arrays import Floats, Ids
from gramlet.formats.files import require
from gramlet.formats.native import NativeFile, Record, vocabulary_arrays
from gramlet.text.vocabulary import Vocabulary

KIND = "graph embedding"
BANDWIDTHS = 1e-6, 1e6


@dataclass(frozen=True, eq=False)
class GraphParameters:
    entities: Vocabulary
    relations: Vocabulary
    """Each one's count is its number of triples."""
    pairs: Ids
    """The head and tail of each training triple, one relation after another."""
    vectors: Floats
    operators: Floats
    """Structured: (relations, 2, dim, dim), for head and tail. TransE: (relations, dim)."""
    record: Record
    bandwidth: float | None = None
    """If set, triples are ranked by kernel density."""

    @property
    def structured(self) -> bool:
        return self.operators.ndim == 4

    @cached_property
    def pairs_by_relation(self) -> list[Ids]:
        return np.split(self.pairs, np.cumsum(self.relations.counts[:-1]))


def to_native(parameters: GraphParameters) -> NativeFile:
    """Lay out a `graph embedding`.

    - `entities`, `relations`: vocabularies. A relation's count is its number of triples.
    - `pairs` (int32): the head and tail of each training triple, one relation after another.
    - `vectors`: a unit row for each entity.
    - `matrices` or `translations`: each relation's left and right matrices, or its vector.
    - `bandwidth`: the kernel's width, if the model ranks by density.
    """
    arrays = {
        **vocabulary_arrays("entities", parameters.entities),
        **vocabulary_arrays("relations", parameters.relations),
        "pairs": parameters.pairs,
        "vectors": parameters.vectors,
        "matrices" if parameters.structured else "translations": parameters.operators,
    }
    description = {"record": parameters.record, "bandwidth": parameters.bandwidth}
    return NativeFile(KIND, description, arrays)


def restore(file: NativeFile) -> GraphParameters:
    """Return the model in a file, having checked all that kernels will rely on."""
    entities, relations = file.vocabulary("entities"), file.vocabulary("relations")
    vectors = file.array("vectors", np.float32, len(entities), None)
    count, dim = len(relations), vectors.shape[1]
    require(vectors.size and count and relations.counts.all(), "it is empty")
    if "matrices" in file.arrays:
        operators = file.array("matrices", np.float32, count, 2, dim, dim)
    else:
        operators = file.array("translations", np.float32, count, dim)
    require(math.isfinite(vectors.sum()) and math.isfinite(operators.sum()), "it holds NaN")
    pairs = file.array("pairs", np.int32, sum(relations.counts.tolist()), 2)
    require(pairs.min() >= 0 and pairs.max() < len(entities), "a triple has an unknown entity")
    if (bandwidth := file.description.get("bandwidth")) is not None:
        low, high = BANDWIDTHS
        require(low <= file.value("bandwidth", float) <= high, f"its bandwidth is {bandwidth}")
    record = file.record(settings=dict, history=list)
    return GraphParameters(entities, relations, pairs, vectors, operators, record, bandwidth)
