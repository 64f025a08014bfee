"""The report's curves, as places for the template to draw at.

The page holds SVG with real text, so the reader's own fonts show any language.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from gramlet.errors import import_extra
from gramlet.evaluate.probes import Reductions
from gramlet.protocols import Describes, has

Points: TypeAlias = list[tuple[float, float]]

_MOST_POINTS = 300
_MEANINGS = {
    "loss": "The error on the training data; lower is better. It depends on the kind of model and "
    "on its settings, so read its shape, and do not compare it with another model's.",
    "valid_loss": "The error on the validation data; lower is better. Where it rises, the model "
    "has begun to overfit. Do not compare it with another model's.",
    "valid_precision": "The share of the validation texts whose first label is right; higher is "
    "better.",
    "valid_accuracy": "The share of the validation words whose tag is right; higher is better.",
    "valid_perplexity": "Lower is better. It depends on the vocabulary.",
    "valid_spearman": "How well the model's scores keep the order of the validation ratings, or "
    "of its teacher's cosines; 1 is best.",
    "valid_neighbours": "The share of a text's nearest texts that its teacher also finds; 1 is "
    "best.",
}
_OWN_DATA = "Compare models only if they had the same validation data."


class Line(NamedTuple):
    name: str
    colour: int
    points: Points


class Axis(NamedTuple):
    title: str
    ticks: Sequence[float]
    scale: Callable[[float], float] = float

    def share(self, value: float) -> float:
        """Return how far along the axis a value is, from 0 to 1."""
        low, high = self.scale(self.ticks[0]), self.scale(self.ticks[-1])
        return (self.scale(value) - low) / ((high - low) or 1)


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    lines: list[Line]
    note: str
    """What the figure means, and whether it can be compared."""


class Final(NamedTuple):
    """A figure that was recorded only once, and so makes no curve."""

    model: str
    figure: str
    value: float
    note: str


def histories(models: dict[str, object]) -> tuple[list[Chart], list[Final]]:
    """Return each model's losses, which no other's compare with, then each score for all models."""
    charts, finals, scores = [], [], defaultdict[str, list[Line]](list)
    for colour, (name, model) in enumerate(models.items()):
        for key, points in _curves(model.history if has(model, Describes) else []).items():
            if len(points) == 1:
                if key in _MEANINGS:  # Others are mere counts, such as of texts.
                    finals.append(Final(name, key.replace("_", " "), points[0][1], _meaning(key)))
            elif "loss" in key:
                charts.append(_by_epoch("Training", key, [Line(name, colour, points)]))
            else:
                scores[key].append(Line(name, colour, points))
    return charts + [_by_epoch("Convergence", *each) for each in scores.items()], finals


def _by_epoch(heading: str, key: str, lines: list[Line]) -> Chart:
    figure = key.replace("_", " ")
    axes = _axis("epoch", lines, 0), _axis(figure, lines, 1)
    return Chart(f"{heading}: {figure}", *axes, lines, _meaning(key))


def _meaning(key: str) -> str:
    meaning = _MEANINGS.get(key, "As the trainer recorded it.")
    return meaning if key in ("loss", "valid_loss") else f"{meaning} {_OWN_DATA}"


def _curves(history: list[Any]) -> dict[str, Points]:
    """A history comes from a file, so only its finite numbers are believed."""
    curves = defaultdict[str, Points](list)
    for place, entry in enumerate(history, 1):
        pairs = entry.items() if isinstance(entry, dict) else ()
        figures = {key: v for key, v in pairs if isinstance(v, int | float) and abs(v) < 1e30}
        epoch = figures.pop("epoch", place)
        for key, value in figures.items():
            curves[key].append((epoch, value))
    return {key: _thinned(points) for key, points in curves.items()}


def _thinned(points: Points) -> Points:
    """Return evenly spaced points, the last among them."""
    step = 1 + len(points) // _MOST_POINTS
    return points[(len(points) - 1) % step :: step]


def reduction_charts(
    reduced: dict[str, dict[str, Reductions]], models: list[str]
) -> Iterator[Chart]:
    """`reduced` has each model's figures for each folder of probes."""
    for title, results in reduced.items():
        by_bits, by_dim = list[Line](), list[Line]()
        for name, result in results.items():
            for lines, curve in (
                (by_bits, {**result.by_bits, 32: result}),
                (by_dim, {**result.by_dim, result.dim: result}),
            ):
                points: Points = [(step, each.geometric_mean) for step, each in curve.items()]
                lines.append(Line(name, models.index(name), points))
        y = _axis("geometric mean", by_bits + by_dim, 1)
        for how, unit, lines in ("Bit truncation", "bits", by_bits), ("PCA", "dimensions", by_dim):
            largest = max(line.points[-1][0] for line in lines)
            ticks = [2**power for power in range(math.ceil(math.log2(largest)) + 1)]
            note = (
                f"The probes' accuracy with fewer {unit}; higher is better, and chance is 0.5. "
                "All lines are on the same words, so they can be compared."
            )
            yield Chart(f"{how}: {title}", Axis(unit, ticks, math.log2), y, lines, note)


def _axis(title: str, lines: list[Line], side: int) -> Axis:
    values = [point[side] for line in lines for point in line.points]
    low, high = min(values), max(values)
    margin = (abs(low) / 10 or 1) if math.isclose(low, high) else 0
    locator = import_extra("matplotlib.ticker", "eval").MaxNLocator(
        5, steps=[1, 2, 5, 10], integer=title == "epoch"
    )
    return Axis(title, locator.tick_values(low - margin, high + margin).tolist())
