"""How models, evaluations and explanations are laid out in a notebook.

- A model shows what `info` says of it, with its settings folded away.
- A classifier's evaluation shows the main figures, the ten weakest labels and the ten commonest
  confusions. Cross-validation adds the ten likeliest suspects, which trains a little more, once.
- Any other evaluation shows its figures with their intervals, and a table for each breakdown.
- An explanation shows the first 3,000 characters, shaded, and the five strongest features on each
  side. A word's shade is its own weight plus its share of the word pairs that it is in.

Texts and labels are shown as written, and never read as HTML, Markdown or mathematics.
"""

import re
from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

from gramlet.display.markup import escaped, folded, page, paragraph, shaded, table, worded
from gramlet.display.rows import Row, figures_of, parts_of

if TYPE_CHECKING:
    from gramlet.metrics.evaluation import Evaluation
    from gramlet.models.base import Model

_MOST_ROWS = 10
_MOST_PARTS = 20
_MOST_FACTS = 7
_TITLES = {
    "ValueEvaluation": "Evaluation",
    "CrossValidation": "Cross-validation",
    "ValueCrossValidation": "Cross-validation",
}


def model_page(model: "Model[Any]") -> str:
    facts = model.info()
    settings, _, _ = facts.pop("settings"), facts.pop("history"), facts.pop("kind")
    if facts.get("subwords"):
        facts["subwords"] = "-".join(map(str, facts["subwords"]))
    # A setting is shown in full, so that it can be typed in again.
    listed = table((), [(name, str(value)) for name, value in settings.items()])
    title = f"{type(model).__name__}: {model.summary()}"
    return page(title, _facts(facts), listed and folded("settings", listed))


def result_page(result: Any) -> str:
    blocks = [_facts(figures_of(result))]
    for field, parts in parts_of(result):
        rows = [{field: name, **_with_intervals(figures)} for name, figures in parts]
        blocks.append(_first_rows(rows, _MOST_PARTS, "rows", "result"))
    return page(_title(result), *blocks, _held_out(result))


def evaluation_page(result: "Evaluation") -> str:
    at = f" at {result.k}" if result.k > 0 else ""
    facts: Row = {
        "examples": result.examples,
        f"precision{at}": result.precision,
        f"recall{at}": result.recall,
        "macro F1": result.macro_f1,
        "calibration error": result.calibration_error,
    }
    if result.threshold:
        facts |= {"threshold": str(result.threshold), "answered": result.answered}
    if result.best_threshold is not None:
        facts |= {"micro F1": result.micro_f1, "best threshold": str(result.best_threshold)}
        facts |= {"micro F1 at it": result.best_micro_f1, "macro F1 at it": result.best_macro_f1}
    if result.out_of_scope is not None:
        facts["out of scope, rejected"] = f"{result.rejected:,} of {result.out_of_scope:,}"
    facts |= {"labels that the model lacks": result.unknown_labels, "trained_on": result.trained_on}

    weakest = sorted(result.labels.items(), key=lambda pair: (pair[1].f1, -pair[1].examples))
    labels = [{"label": name, **vars(figures)} for name, figures in weakest]
    confusions = [
        {"label": each.label, "taken for": each.predicted, "times": each.count}
        for each in result.confusions
    ]
    suspects = [each._asdict() for each in getattr(result, "suspects", ())]
    return page(
        _title(result),
        _facts(facts),
        _first_rows(labels, _MOST_ROWS, "labels, weakest first", "result"),
        _first_rows(confusions, _MOST_ROWS, "confusions", "result.confusions"),
        _held_out(result),
        paragraph("<b>Rows that are probably mislabelled</b>") if suspects else "",
        _first_rows(suspects, _MOST_ROWS, "suspects", "result.suspects"),
    )


def explanation_page(
    title: str, pieces: Sequence[tuple[str, float]], features: list[tuple[str, float]], unit: str
) -> str:
    """`pieces` make up the text. Each has its weight, in the `unit` of the features' weights."""
    strongest = max((abs(weight) for _, weight in pieces), default=0)
    text = "".join(
        shaded(piece, weight / strongest, f"{weight:+.3g}") if weight else escaped(piece)
        for piece, weight in pieces
    )
    raising = [pair for pair in features if pair[1] > 0][:5]
    lowering = [pair for pair in reversed(features) if pair[1] < 0][:5]
    return page(
        title,
        paragraph(text),
        table(("for (blue)", unit), raising),
        table(("against (orange)", unit), lowering),
        "" if strongest else paragraph("The model knows no word of this text."),
    )


def _title(result: object) -> str:
    name = type(result).__name__
    return _TITLES.get(name) or re.sub(r"(?<=.)(?=[A-Z])", " ", name).capitalize()


def _held_out(result: object) -> str:
    held_out = getattr(result, "held_out", None)
    return paragraph(escaped(str(held_out))) if held_out else ""


def _facts(figures: Row) -> str:
    """Return the figures, one to a row. Many make several short tables, which sit side by side."""
    rows = [
        (name.replace("_", " "), value)
        for name, value in _with_intervals(figures).items()
        if value != [] and (value or name != "trained_on")
    ]
    height = ceil(len(rows) / ceil(len(rows) / _MOST_FACTS)) if rows else 1
    return "".join(table((), rows[at : at + height]) for at in range(0, len(rows), height))


def _with_intervals(figures: Row) -> Row:
    """Return the figures with each interval in words, which follows the figure that it is for."""
    return {
        name.replace("_interval", " 95% interval"): (
            " to ".join(map(worded, value)) if name.endswith("_interval") and value else value
        )
        for name, value in figures.items()
    }


def _first_rows(rows: list[Row], most: int, noun: str, whole: str) -> str:
    header = [name.replace("_", " ").replace("f1", "F1") for name in rows[0]] if rows else []
    note = f"{most} of {len(rows):,} {noun}. All: gramlet.to_frame({whole})"
    return table(header, [list(row.values()) for row in rows[:most]], note * (len(rows) > most))
