"""How near predicted values are to the right ones."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from gramlet.display.shown import Shown
from gramlet.engine.arrays import Doubles


@dataclass(frozen=True)
class ValueEvaluation(Shown):
    """How near a regressor's values are to the grades. A correlation is None unless both vary."""

    examples: int
    spearman: float | None
    """The correlation of their ranks: 1 if the texts are put in the right order."""
    pearson: float | None
    rmse: float
    """The root of the mean squared error, in the grades' own unit."""
    baseline_rmse: float
    """That of always guessing the mean of the training grades."""
    mean_error: float
    """Above zero if the values are too high on the whole."""
    trained_on: float | None = None
    """About what share of the texts the model was trained on, or None if it cannot tell."""

    @classmethod
    def of(cls, values: Doubles, grades: Doubles, mean: float) -> "ValueEvaluation":
        rmse, baseline = (float(np.mean((each - grades) ** 2) ** 0.5) for each in (values, mean))
        correlations = spearman(values, grades), pearson(values, grades)
        return cls(len(grades), *correlations, rmse, baseline, float(np.mean(values - grades)))

    def as_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(ValueEvaluation)}


def pearson(first: Doubles, second: Doubles) -> float | None:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else None


def spearman(first: Doubles, second: Doubles) -> float | None:
    return pearson(_ranks(first), _ranks(second))


def _ranks(values: Doubles) -> Doubles:
    """Equal values share the mean of their ranks."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Doubles = (np.cumsum(counts) - counts / 2)[levels]
    return ranks
