"""Filling a new table: at random, or from the rows that another model has for the same features."""

from typing import TYPE_CHECKING

import numpy as np

from gramlet.embedding.features import Features
from gramlet.engine.arrays import Floats
from gramlet.engine.threads import spans
from gramlet.errors import InputError
from gramlet.text.buckets import bucket_rows

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def checked_rows(given: "ArrayLike", count: int, dim: int | None = None) -> Floats:
    """Return a copy of the vectors that a user gave for `count` keys."""
    rows = np.array(given, np.float32, order="C")
    fits = rows.ndim == 2 and len(rows) == count and rows.size and dim in (None, rows.shape[1])
    if not (fits and np.isfinite(rows).all()):
        numbers = f"{dim} numbers" if dim else "numbers"
        raise InputError(f"expected a row of {numbers} for each of {count} keys, got {rows.shape}")
    return rows


def shares_buckets(source: Features, target: Features) -> bool:
    return (source.buckets, source.subwords) == (target.buckets, target.subwords)


def copy_rows(source: Features, values: Floats, target: Features, table: Floats) -> None:
    """Fill each row of `table` whose feature `source` has too."""
    origins = source.words.ids(target.words.texts)
    if shares_buckets(source, target):
        buckets = (
            np.arange(target.buckets, dtype=np.uint32) if target.listed is None else target.listed
        )
        origins = np.concatenate([origins, bucket_rows(source.recipe.buckets, buckets)])
    for start, stop in spans(len(origins), 1 << 12):
        rows = start + np.flatnonzero(origins[start:stop] >= 0)
        table[rows, : values.shape[1]] = values[origins[rows]]


def randomize(rows: Floats, generator: "np.random.Generator") -> None:
    """Fill `rows` as fastText does, uniformly within 1 / dim of zero."""
    for start, stop in spans(len(rows), 1 << 12):
        block = rows[start:stop]
        block[:] = (generator.random(block.shape, np.float32) - 0.5) * (2 / rows.shape[1])
