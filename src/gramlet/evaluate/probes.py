"""The probes of Chen et al. (2013): what a classifier can tell from the vectors of words alone.

A term task classifies one word, and a pair task two side by side. Every probe is drawn as couples
with one item from each class. So the classes are balanced, and a fold holds both or neither of
`colour` and `color`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np

from gramlet.embedding.reduction import principal_axes, truncate
from gramlet.embedding.tables import dense
from gramlet.engine.arrays import Doubles, Flags, Floats, Ints
from gramlet.evaluate.classifiers import FOLDS, cross_validate
from gramlet.evaluate.datasets.probes import Item, Probe, read_probes
from gramlet.evaluate.matching import Lookup
from gramlet.evaluate.results import (
    Interval,
    NothingToScoreError,
    accuracy_of,
    interval_of,
    resampled_means,
)
from gramlet.evaluate.settings import LookupSettings, ProbeSettings
from gramlet.paths import FilePath, path_name
from gramlet.protocols import Embeds, HasVocabulary
from gramlet.settings import only, takes_settings

_FEWEST, _MOST = 2 * FOLDS, 2000
_BITS = (1, 2, 4, 8)
_DIMS = (1, 2, 5, 10, 25, 50, 100, 200)


@dataclass(frozen=True)
class ProbeFigures:
    accuracy: float | None
    """None if a class has fewer than 8 known items. Chance is 0.5."""
    accuracy_interval: Interval | None
    items: int
    """How many were used of each class."""
    coverage: float
    """The share of the listed items that have a vector."""


@dataclass(frozen=True)
class MeanAccuracy:
    geometric_mean: float
    geometric_mean_interval: Interval


@dataclass(frozen=True)
class Probes(MeanAccuracy):
    coverage: float
    """The mean over the tasks."""
    probes: dict[str, ProbeFigures]


@dataclass(frozen=True)
class Reductions(MeanAccuracy):
    """The figures of the whole vectors, and of each reduction."""

    coverage: float
    dim: int
    by_bits: dict[int, MeanAccuracy]
    by_dim: dict[int, MeanAccuracy]


class _ProbeTask(NamedTuple):
    """Item `j` of couple `i` has the words `rows[i, j]` and the label `labels[i, j]`."""

    rows: Ints
    labels: Ints
    coverage: float


class ProbeSuite:
    """The tasks in a file or folder, as rows of one matrix."""

    def __init__(
        self, model: HasVocabulary | Embeds, path: FilePath, settings: ProbeSettings
    ) -> None:
        self.lookup, self._path = Lookup(model, only(LookupSettings, settings)), path
        self._classifiers = settings.get("classifiers", ("logistic",))
        self._probes = list(read_probes(path, settings.get("encoding", "utf-8")))
        items = (item for probe in self._probes for item in probe.firsts + probe.seconds)
        self._words = list(dict.fromkeys(word for item in items for word in item))
        self._rows, self.known = self.lookup.vectors(self._words)
        self.draw_from(self.known)

    def draw_from(self, kept: Flags) -> None:
        """Draw the tasks from some of the `known` words. The same words give the same tasks."""
        numbers = {self._words[row]: at for at, row in enumerate(np.flatnonzero(kept).tolist())}
        self.vectors = self._rows[kept]
        self.tasks = {name: task for each in self._probes for name, task in _tasks(each, numbers)}
        if all(len(task.rows) < _FEWEST for task in self.tasks.values()):
            raise NothingToScoreError(
                f"{path_name(self._path)}: no probe has {_FEWEST} known items of each class"
            )
        self.coverage = float(np.mean([task.coverage for task in self.tasks.values()]))

    def credits(self, vectors: Floats) -> dict[str, Doubles]:
        """Return the share of right answers for each couple of each task that has enough."""
        credits = {}
        for name, (rows, labels, _) in self.tasks.items():
            if len(rows) >= _FEWEST:
                # Couples go to folds in twos, since their order alternates.
                folds = np.repeat(np.arange(len(rows)) // 2 % FOLDS, rows.shape[1])
                data = vectors[rows].reshape(labels.size, -1), labels.ravel(), folds
                right = np.array([cross_validate(kind, *data) for kind in self._classifiers])
                credits[name] = right.reshape(-1, *labels.shape).mean(axis=(0, 2))
        return credits


@takes_settings
def probes(
    model: HasVocabulary | Embeds, source: FilePath, **settings: Unpack[ProbeSettings]
) -> Probes:
    """Return how well a classifier tells two classes of words apart by their vectors alone.

    This follows Chen et al. (2013). A term task classifies one word. A pair task is given one word
    of each class, and says which comes first. The result has each task's accuracy, and their
    geometric mean.

    - A folder with two lists of words, such as positive and negative ones, gives both tasks.
    - So does a file with one word of each class on a line, such as a singular and its plural.
    - A folder of files of pairs, named for synonyms or antonyms, asks which relation a pair has.
    - A file of words or pairs may instead have one of two labels in its last column.

    Classes are cut to one size, at most 2,000, and words in both are left out. Of four folds, two
    train, one chooses the penalty and one is tested, in turn. No pair of synonyms or antonyms is in
    two folds, but its words may be, which flatters that probe. All three `classifiers` together
    give the paper's mean, many times more slowly.

    Args:
        source: A file with a word of each class on every line, a folder with a list for each class,
            or a folder of such probes.

    Example:
        >>> from pathlib import Path
        >>> words = [f"cat{n}{ending}" for n in range(8) for ending in ("", "s")]
        >>> vectors = gramlet.WordVectors.from_arrays(words, [[1, 0], [0, 1]] * 8)
        >>> _ = Path("plurals.txt").write_text("".join(f"cat{n} cat{n}s\\n" for n in range(8)))
        >>> gramlet.probes(vectors, "plurals.txt").geometric_mean
        1.0
    """
    suite = ProbeSuite(model, source, settings)
    credits = suite.credits(suite.vectors)
    figures = {
        name: ProbeFigures(*accuracy_of(credits[name]), len(task.rows), task.coverage)
        if name in credits
        else ProbeFigures(None, None, len(task.rows), task.coverage)
        for name, task in suite.tasks.items()
    }
    return Probes(**vars(_mean(credits)), coverage=suite.coverage, probes=figures)


@takes_settings
def reductions(
    model: HasVocabulary | Embeds, source: FilePath, **settings: Unpack[ProbeSettings]
) -> Reductions:
    """Return the mean accuracy of `probes` once vectors are cut to fewer bits, or fewer dimensions.

    Example:
        >>> from pathlib import Path
        >>> words = [f"cat{n}{ending}" for n in range(8) for ending in ("", "s")]
        >>> vectors = gramlet.WordVectors.from_arrays(words, [[1, 0], [0, 1]] * 8)
        >>> _ = Path("plurals.txt").write_text("".join(f"cat{n} cat{n}s\\n" for n in range(8)))
        >>> list(gramlet.reductions(vectors, "plurals.txt").by_bits)
        [1, 2, 4, 8]
    """
    suite = ProbeSuite(model, source, settings)
    return reductions_of(suite, suite.credits(suite.vectors))


def reductions_of(suite: ProbeSuite, whole: dict[str, Doubles]) -> Reductions:
    """`whole` are the credits of the vectors as they are."""
    # The reductions are fitted to the vocabulary, where there is one.
    size, vectors = len(suite.vectors), suite.vectors
    known = suite.lookup.matrix() if suite.lookup.words else vectors[:0]
    everything = np.vstack([vectors, known])
    mean, axes = principal_axes(known if len(known) else vectors)

    def curve(steps: Sequence[int], reduced: Callable[[int], Floats]) -> dict[int, MeanAccuracy]:
        return {step: _mean(suite.credits(reduced(step))) for step in steps}

    return Reductions(
        **vars(_mean(whole)),
        coverage=suite.coverage,
        dim=len(mean),
        by_bits=curve(_BITS, lambda bits: dense(truncate(everything, bits).take(np.arange(size)))),
        by_dim=curve([d for d in _DIMS if d < len(mean)], lambda d: (vectors - mean) @ axes[:, :d]),
    )


def _tasks(probe: Probe, numbers: dict[str, int]) -> Iterator[tuple[str, _ProbeTask]]:
    width = max(map(len, probe.firsts + probe.seconds), default=1)

    def numbered(items: list[Item]) -> Ints:
        found = [numbers.get(word, -1) for item in items for word in item]
        return np.array(found, np.int64).reshape(-1, width)

    a, b = numbered(probe.firsts), numbered(probe.seconds)
    has_a, has_b = (a >= 0).all(axis=1), (b >= 0).all(axis=1)
    if probe.aligned:
        has_a = has_b = has_a & has_b
    coverage = (has_a.sum() + has_b.sum()) / max(len(a) + len(b), 1)
    size = min(_MOST, has_a.sum(), has_b.sum())
    # The same seed shuffles both sides, so that aligned items stay together.
    sides = [np.random.default_rng(0).permutation(side)[:size] for side in (a[has_a], b[has_b])]
    couples = np.stack(sides, axis=1)
    classified = _ProbeTask(couples, np.tile([0, 1], (size, 1)), float(coverage))
    yield f"{probe.name}, {'term' if width == 1 else 'pair'}", classified
    if width == 1:  # The pair task is to say which of the two comes first.
        swapped = np.arange(size)[:, None] % 2
        rows = np.where(swapped, couples[:, ::-1, 0], couples[:, :, 0])
        yield f"{probe.name}, pair", classified._replace(rows=rows[:, None], labels=swapped)


def _mean(credits: dict[str, Doubles]) -> MeanAccuracy:
    accuracies = np.array(
        [[each.mean(), *resampled_means(each, seed)] for seed, each in enumerate(credits.values())]
    )
    means = (accuracies ** (1 / len(credits))).prod(axis=0)
    return MeanAccuracy(float(means[0]), interval_of(means[1:]))
