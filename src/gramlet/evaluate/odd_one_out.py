"""Odd one out: whether an outlier is the word least like a cluster of others.

The files and figures are those of Camacho-Collados and Navigli (2016).
"""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Unpack

import numpy as np

from gramlet.embedding.search import unit_rows
from gramlet.engine.arrays import Doubles
from gramlet.errors import InputError
from gramlet.evaluate.datasets.files import entries, lines_of, stem
from gramlet.evaluate.matching import Lookup
from gramlet.evaluate.results import Interval, NothingToScoreError, accuracy_of
from gramlet.evaluate.settings import LookupSettings
from gramlet.paths import FilePath, path_name
from gramlet.protocols import Embeds, HasVocabulary
from gramlet.settings import takes_settings


@dataclass(frozen=True)
class OutlierFigures:
    accuracy: float | None
    accuracy_interval: Interval | None
    position: float | None
    """The mean share of the members that fit better than the outlier: their paper's OPP."""
    questions: int
    covered: int
    coverage: float
    """The share of the outliers that have a vector, as two of their cluster's members must."""


@dataclass(frozen=True)
class OddOneOut(OutlierFigures):
    clusters: dict[str, OutlierFigures]


@takes_settings
def odd_one_out(
    model: HasVocabulary | Embeds, source: FilePath, **settings: Unpack[LookupSettings]
) -> OddOneOut:
    """Return how often an outlier is the word least like a cluster, overall and by cluster.

    The figures are the accuracy, and the outlier's position (OPP).

    Args:
        source: A file of members, a blank line and outliers, one on each line; or a folder of them.

    Example:
        >>> from pathlib import Path
        >>> rows = [[1, 0], [0.9, 0.1], [0.8, 0.3], [0, 1]]
        >>> vectors = gramlet.WordVectors.from_arrays(["cat", "dog", "cow", "car"], rows)
        >>> _ = Path("animals.txt").write_text("cat\\ndog\\ncow\\n\\ncar")
        >>> gramlet.odd_one_out(vectors, "animals.txt").accuracy
        1.0
    """
    places = place_outliers(model, source, settings)
    overall = _figures(np.concatenate(list(places.values())))
    if not overall.covered:
        raise NothingToScoreError(
            f"{path_name(source)}: the model knows none of its {overall.questions} outliers "
            "together with two members of the cluster"
        )
    clusters = {name: _figures(positions) for name, positions in places.items()}
    return OddOneOut(**vars(overall), clusters=clusters)


def place_outliers(
    model: HasVocabulary | Embeds, source: FilePath, settings: LookupSettings
) -> dict[str, Doubles]:
    """Return the positions of each cluster's outliers, where 1 is right and NaN is not covered."""
    lookup, encoding = Lookup(model, settings), settings.get("encoding", "utf-8")
    if not (files := entries(source)[0] if Path(source).is_dir() else [source]):
        raise InputError(f"{source}: there are no files in this folder; give one for each cluster")
    return {stem(file): _positions(lookup, *read_cluster(file, encoding)) for file in files}


def read_cluster(path: FilePath, encoding: str) -> tuple[list[str], list[str]]:
    lines = enumerate((line.strip(' \t,;"') for line in lines_of(path, encoding)), 1)
    groups = [list(run) for filled, run in groupby(lines, lambda each: bool(each[1])) if filled]
    if len(groups) != 2:
        where = f", line {groups[2][0][0]}" if len(groups) > 2 else ""
        raise InputError(
            f"{path_name(path)}{where}: expected a cluster's members, a blank line and then its "
            "outliers, one on each line"
        )
    members, outliers = ([word for _, word in group] for group in groups)
    return members, outliers


def _positions(lookup: Lookup, members: list[str], outliers: list[str]) -> Doubles:
    """Return the share of the members that fit better than each outlier, or NaN."""
    vectors, known = lookup.vectors(members + outliers, parts=True)
    inside, outside = np.split(unit_rows(vectors), [len(members)])
    inside, positions = inside[known[: len(members)]], np.full(len(outliers), np.nan)
    if len(inside) >= 2:
        cosines = outside @ inside.T
        among = inside @ inside.sum(axis=0) - (inside**2).sum(axis=1)
        # The margin keeps rounding from settling a tie in the model's favour.
        better = among + cosines > cosines.sum(axis=1, keepdims=True) + 1e-5
        positions = np.where(known[len(members) :], better.mean(axis=1), np.nan)
    return positions


def _figures(positions: Doubles) -> OutlierFigures:
    if not len(found := positions[~np.isnan(positions)]):
        return OutlierFigures(None, None, None, len(positions), 0, 0.0)
    accuracy, interval = accuracy_of(found == 1)
    asked, count = len(positions), len(found)
    return OutlierFigures(accuracy, interval, float(found.mean()), asked, count, count / asked)
