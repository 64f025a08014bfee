"""The command that measures a model."""

from typing import TYPE_CHECKING

import gramlet
from gramlet.cli.options import (
    DEFAULT_READING,
    Json,
    K,
    Model,
    Reading,
    Threads,
    Threshold,
    keywords,
)
from gramlet.cli.output import write, write_json, write_table

if TYPE_CHECKING:
    from gramlet.metrics import Evaluation


def evaluate(
    model: Model,
    /,
    *files: str,
    k: K = 1,
    threshold: Threshold = 0.0,
    precision: float | None = None,
    out_of_scope: str | None = None,
    json: Json = False,
    threads: Threads = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Measure a classifier: precision and recall, overall and by label, and its confusions.

    Args:
        files: Labelled text. Default: standard input.
        precision: Find the lowest threshold that gives this precision, and use it.
        out_of_scope: A file of texts that fit no label. Reports how many get none.
    """
    evaluation = gramlet.load(model).evaluate(
        files or "-",
        k=k,
        threshold=threshold,
        precision=precision,
        out_of_scope=out_of_scope,
        threads=threads,
        **keywords(reading),
    )
    if json:
        write_json(evaluation.as_dict())
    else:
        write_evaluation(evaluation)


def write_evaluation(evaluation: "Evaluation") -> None:
    summary: list[tuple[str, object]] = [
        ("examples", evaluation.examples),
        (f"P@{evaluation.k}", evaluation.precision),
        (f"R@{evaluation.k}", evaluation.recall),
        ("calibration error", evaluation.calibration_error),
    ]
    if evaluation.threshold:
        summary += [("threshold", str(evaluation.threshold)), ("answered", evaluation.answered)]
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
