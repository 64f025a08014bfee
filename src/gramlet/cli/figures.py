"""Printing the results of evaluations, and facts about models."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Any

from gramlet.cli.output import shown, write, write_json, write_table

if TYPE_CHECKING:
    from gramlet.evaluate.link_prediction import LinkPrediction
    from gramlet.metrics.evaluation import Evaluation
    from gramlet.metrics.values import ValueEvaluation
    from gramlet.models.classifier.held_out import HeldOut

_Figures = dict[str, Any]
_Row = tuple[str, _Figures]


def write_facts(facts: dict[str, Any]) -> None:
    write_table((name.replace("_", " "), as_text(value)) for name, value in facts.items())


def write_held_out(figures: "HeldOut | None") -> None:
    advice = (
        "nothing was held out; for a figure on new texts, give --valid 0.2 or use cross-validate"
    )
    write(f"{shown(figures or advice)}\n")


def write_ranks(result: "LinkPrediction") -> None:
    rows = [(name, *figures.values()) for name, figures in asdict(result).items()]
    write_table([("", "mean rank", "MRR", "hits@10"), *rows])


def as_text(value: Any) -> Any:
    """Return a list as options spell it, with commas, and with slashes between lists."""
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], list):
        return "/".join(str(as_text(row)) for row in value)
    return ",".join(f"{item:.4g}" if isinstance(item, float) else str(item) for item in value)


def write_result_json(result: Any, **first: str) -> None:
    """JSON has no infinity, which a perplexity may reach, so that is written as null."""
    write_json(
        first
        | {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in asdict(result).items()
        }
    )


def write_results(task: str, results: list[tuple[str, Any]]) -> None:
    """Write a table with a row for each file, below those of its parts.

    Several files get a row of means, and no breakdown such as `by_length`. Parts that lack the
    file's main figure get a table of their own.
    """
    rows, totals = list[_Row](), []
    distinct = len({Path(path).name for path, _ in results}) == len(results)
    for path, result in results:
        figures = asdict(result)
        totals.append({name: each for name, each in figures.items() if not isinstance(each, dict)})
        rows += _parts(figures, breakdowns=len(results) == 1)
        rows.append(((Path(path).name if distinct else path) or "all", totals[-1]))
    if len(results) > 1:
        shares = (name for name in totals[0] if all(type(row[name]) is float for row in totals))
        rows.append(("mean", {name: mean(row[name] for row in totals) for name in shares}))
    main = next(iter(totals[0]))
    if apart := [row for row in rows if main not in row[1]]:
        _write_rows(task, apart)
        write("\n")
    _write_rows(task, [row for row in rows if main in row[1]])


def _write_rows(task: str, rows: list[_Row]) -> None:
    columns = dict.fromkeys(name for _, row in rows for name in row if row[name] is not None)
    header = ["95%" if name.endswith("_interval") else name.replace("_", " ") for name in columns]
    cells = ([name, *(_cell(row.get(column, "")) for column in columns)] for name, row in rows)
    write_table([[task, *header], *cells])


def _parts(figures: _Figures, breakdowns: bool) -> Iterator[_Row]:
    for field, parts in figures.items():
        if not isinstance(parts, dict) or (field.startswith("by_") and not breakdowns):
            continue
        prefix = field[3:].replace("_", " ") + " " if field.startswith("by_") else ""
        yield from ((f"{prefix}{name}", part) for name, part in parts.items())


def _cell(value: Any) -> Any:
    return "{:.3f} to {:.3f}".format(*value) if isinstance(value, tuple) else value


def write_value_evaluation(evaluation: "ValueEvaluation") -> None:
    write_table(
        [
            ("examples", evaluation.examples),
            ("spearman", evaluation.spearman),
            ("pearson", evaluation.pearson),
            ("rmse", f"{evaluation.rmse:.5g}"),
            ("rmse of guessing the mean", f"{evaluation.baseline_rmse:.5g}"),
            ("mean error", f"{evaluation.mean_error:+.5g}"),
        ]
    )


def write_evaluation(evaluation: "Evaluation") -> None:
    summary: list[tuple[str, object]] = [
        ("examples", evaluation.examples),
        (f"P@{evaluation.k}" if evaluation.k > 0 else "precision", evaluation.precision),
        (f"R@{evaluation.k}" if evaluation.k > 0 else "recall", evaluation.recall),
        ("calibration error", evaluation.calibration_error),
    ]
    if evaluation.threshold:
        summary += [("threshold", str(evaluation.threshold)), ("answered", evaluation.answered)]
    if evaluation.best_threshold is not None:
        summary += [
            ("micro F1", evaluation.micro_f1),
            ("macro F1", evaluation.macro_f1),
            ("best threshold", str(evaluation.best_threshold)),
            ("micro F1 at it", evaluation.best_micro_f1),
            ("macro F1 at it", evaluation.best_macro_f1),
        ]
    if evaluation.out_of_scope is not None:
        summary.append(
            ("out of scope, rejected", f"{evaluation.rejected} of {evaluation.out_of_scope}")
        )
    if evaluation.unknown_labels:
        summary.append(("labels that the model lacks", ", ".join(evaluation.unknown_labels[:10])))
    write_table(summary)

    write("\n")
    by_label = [(name, *vars(figures).values()) for name, figures in evaluation.labels.items()]
    write_table([("label", "precision", "recall", "F1", "examples"), *by_label])
    if evaluation.confusions:
        write("\n")
        confusions = [tuple(vars(confusion).values()) for confusion in evaluation.confusions[:10]]
        write_table([("label", "taken for", "times"), *confusions])
