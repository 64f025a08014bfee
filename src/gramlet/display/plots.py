"""Plots of confusions, calibration and training, on matplotlib's axes and in the user's style."""

from typing import TYPE_CHECKING, Any

import numpy as np

from gramlet.errors import InputError, check_number, import_extra
from gramlet.text.display import shortened, visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gramlet.metrics.evaluation import Evaluation

_LONGEST_LABEL = 36
_CELL_INCHES = 0.27
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # A label's $ is only a dollar.


def confusions(result: "Evaluation", top: int, ax: "Axes | None") -> "Axes":
    check_number("top", top, 2, 200, whole=True)
    labels = _most_confused(result, top)
    places, size = {label: place for place, label in enumerate(labels)}, len(labels)
    names = [_plain(label) for label in labels]
    columns = names + ["(any other)"] * (size < len(result.labels))
    mistakes = np.zeros((size, len(columns)), np.int64)
    for each in result.confusions:
        if each.label in places:
            mistakes[places[each.label], places.get(each.predicted, -1)] += each.count

    points = 10 if size < 8 else 7.5
    margin = 1 + 0.065 * max(map(len, columns))
    side = max(_CELL_INCHES * len(columns), 3) + margin
    ax = ax or _new_axes(side, side)
    # Only mistakes are coloured. On one scale with the right answers, they would all be pale.
    # Nor are a few mistakes among many examples dark, just because there are none worse.
    most = max(mistakes.max(), min(result.labels[label].examples for label in labels) / 4, 1)
    ax.imshow(np.ma.masked_equal(mistakes, 0), cmap="Oranges", vmin=-0.15 * most, vmax=most)
    for row, column in np.argwhere(mistakes).tolist():
        count = mistakes[row, column]
        _write_count(ax, row, column, count, "white" if count > 0.6 * most else "black", points)
    for place, figures in enumerate(map(result.labels.__getitem__, labels)):
        if result.k == 1:  # With more, recall also counts answers that were not the first.
            right = round((figures.recall or 0) * figures.examples)
            _write_count(ax, place, place, right, "grey", points)

    ax.set_xticks(
        range(len(columns)), columns, rotation=50, ha="right", rotation_mode="anchor", **_PLAIN
    )
    ax.set_yticks(range(size), names, **_PLAIN)
    ax.set_xticks(np.arange(len(columns)) - 0.5, minor=True)
    ax.set_yticks(np.arange(size) - 0.5, minor=True)
    ax.grid(False)
    ax.grid(which="minor", color="grey", alpha=0.2)
    ax.tick_params(which="minor", length=0)
    ax.tick_params(labelsize=points + 0.5)
    some = f": {size} of {len(result.labels):,} labels" if size < len(result.labels) else ""
    ax.set(title=f"Confusions{some}", xlabel="taken for", ylabel="right label")
    return ax


def _most_confused(result: "Evaluation", top: int) -> list[str]:
    """Return all the labels if they fit, or else those of the commonest confusions, in pairs."""
    if len(result.labels) <= top:
        return sorted(result.labels)
    paired = (label for each in result.confusions for label in (each.label, each.predicted))
    return list(dict.fromkeys([*paired, *result.labels]))[:top]


def _write_count(ax: "Axes", row: int, column: int, count: int, colour: str, points: float) -> None:
    text = str(count) if count < 1000 else f"{count / 1000:.{int(count < 9950)}f}k"
    ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=points)


def calibration(result: "Evaluation", ax: "Axes | None") -> "Axes":
    """Draw a reliability diagram. Each bin has Wilson's interval, since some hold few texts."""
    stated, right, count = np.array([list(vars(each).values()) for each in result.calibration]).T
    z_squared = 1.96**2
    middle = (right * count + z_squared / 2) / (count + z_squared)
    reach = np.sqrt(z_squared * (right * (1 - right) * count + z_squared / 4)) / (count + z_squared)

    ax = ax or _new_axes(4.8, 5)
    ax.plot([0, 1], [0, 1], "--", color="grey", linewidth=1, label="perfect calibration")
    ax.vlines(stated, middle - reach, middle + reach, color="C0", alpha=0.4, label="95% interval")
    areas = 12 + 250 * count / count.sum()
    ax.scatter(stated, right, areas, "C0", zorder=3, clip_on=False, label="texts (by area)")
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", ylabel="share that are right")
    ax.set_xlabel("probability of the likeliest label")
    ax.set_title(f"Calibration error {result.calibration_error:.3f}", pad=12)
    ax.legend(loc="best", fontsize="small", markerscale=0.6)
    return ax


def history(epochs: list[dict[str, float]], ax: "Axes | None") -> "Axes":
    """Draw losses against the left axis, and other figures against the right."""
    names = dict.fromkeys(name for each in epochs if "epoch" in each for name in each)
    if not (curves := [name for name in names if name != "epoch"]):
        raise InputError(
            "this model has no history to plot: it was not trained in epochs, or it was "
            "compressed, or its file keeps none"
        )
    ax = ax or _new_axes(6.4, 4)
    scores = [name for name in curves if "loss" not in name]
    right = ax.twinx() if scores else ax
    lines = []
    for number, name in enumerate(curves):
        points = [(each["epoch"], each[name]) for each in epochs if {"epoch", name} <= each.keys()]
        lines += (right if name in scores else ax).plot(
            *zip(*points, strict=True),
            color=f"C{number}",
            linestyle="--" if name in scores else "-",
            marker="." if len(points) < 60 else "",
            label=_plain(name.replace("_", " ")) + " (right axis)" * (name in scores),
        )
    right.set_ylabel(", ".join(_plain(name.replace("_", " ")) for name in scores), **_PLAIN)
    ax.set(xlabel="epoch", ylabel="loss")
    losses = [value for line in ax.lines for value in np.asarray(line.get_ydata())]
    if losses and max(losses) > 10 * min(losses) > 0:  # The lower curve would look flat.
        ax.set(yscale="log", ylabel="loss (log scale)")
        ax.yaxis.set_major_formatter("{x:g}")
    ax.locator_params("x", integer=True, min_n_ticks=1)
    # Above the axes, the legend hides no curve of either.
    legend = ax.legend(
        handles=lines, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False
    )
    for text in legend.get_texts():
        text.set(**_PLAIN)
    return ax


def _new_axes(width: float, height: float) -> "Axes":
    pyplot = import_extra("matplotlib.pyplot", "notebook")
    ax: Axes = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    return ax


def _plain(label: str) -> str:
    return shortened(visible(label), _LONGEST_LABEL)
