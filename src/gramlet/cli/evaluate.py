"""The command that measures a model."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import gramlet
from gramlet.cli import language_files
from gramlet.cli.options import (
    DEFAULT_READING,
    Json,
    K,
    Model,
    Reading,
    Retokenizer,
    Threads,
    Threshold,
    keywords,
    load_as,
)
from gramlet.cli.output import write, write_json, write_table
from gramlet.errors import InputError

if TYPE_CHECKING:
    from gramlet.metrics import Evaluation


Task = Literal["classification", "similarity", "analogy"]


@dataclass(frozen=True, kw_only=True)
class _ForLabels:
    k: K = 1
    threshold: Threshold = 0.0
    precision: float | None = None
    """Find the lowest threshold that gives this precision, and use it."""
    out_of_scope: str | None = None
    """A file of texts that fit no label. Reports how many get none."""
    threads: Threads = None


@dataclass(frozen=True, kw_only=True)
class _ForWords:
    max_words: int = 300_000
    """Use only this many of the commonest words."""
    keep_case: bool = False
    """Tell upper case from lower."""
    use_subwords: bool = False
    """In word similarity, give unknown words the vectors of their subwords."""


_LABELS, _WORDS = _ForLabels(), _ForWords()


def evaluate(
    model: Model,
    /,
    *files: str,
    task: Task | None = None,
    tokenizer: Retokenizer = None,
    json: Json = False,
    for_labels: Annotated[_ForLabels, Parameter(name="*", group="Classification")] = _LABELS,
    for_words: Annotated[
        _ForWords, Parameter(name="*", group="Word similarity and analogies")
    ] = _WORDS,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Measure a model: a classifier's labels, word vectors, or a language model's perplexity.

    Args:
        files: The test data. Default: standard input.
        task: Default: what the model and each file suggest.
    """
    wanted = {None: ("predict", "perplexity", "words"), "classification": ("predict",)}
    methods = wanted.get(task, ("words",))
    loaded = load_as(model, f"be evaluated on {task or 'any task here'}", *methods)
    loaded = language_files.retokenized(loaded, tokenizer)
    if hasattr(loaded, "perplexity"):
        language_files.refuse(task=task)
        _refuse(for_words, "a language model")
        _refuse(replace(for_labels, threads=None), "a language model")
        language_files.evaluate(loaded, files, json, for_labels.threads, reading)
        return
    if hasattr(loaded, "predict"):
        _refuse(for_words, "a classifier")
        evaluation = loaded.evaluate(files or "-", **keywords(for_labels, reading))
        write_json(evaluation.as_dict()) if json else write_evaluation(evaluation)
        return
    _refuse(for_labels, "word vectors")
    _refuse(replace(reading, encoding=DEFAULT_READING.encoding), "word vectors")
    for path in files or ["-"]:
        options = {**keywords(for_words), "encoding": reading.encoding}
        if (task or _task_of(path, reading.encoding)) == "similarity":
            result = asdict(gramlet.word_similarity(loaded, path, **options))
        elif options.pop("use_subwords"):
            raise InputError("--use-subwords does not apply to analogies; leave it out")
        else:
            result = asdict(gramlet.analogies(loaded, path, **options))
        write_json({"file": path, **result}) if json else _write_figures(path, result)


def _refuse(options: Any, model: str) -> None:
    for name, value in vars(options).items():
        if value != getattr(type(options), name):
            raise InputError(
                f"--{name.replace('_', '-')} does not apply here to {model}; leave it out"
            )


def _task_of(path: str, encoding: str) -> Task:
    from gramlet.evaluate.analogies import has_questions

    if not Path(path).is_file() and (path == "-" or Path(path).exists()):
        raise InputError("a pipe can be read only once; give --task similarity or --task analogy")
    return "analogy" if has_questions(path, encoding) else "similarity"


def _write_figures(path: str, result: dict[str, Any]) -> None:
    sections = result.pop("sections", {})
    rows = [
        (name, *figures.values()) for name, figures in {**sections, Path(path).name: result}.items()
    ]
    write_table([("", *(name.replace("_", " ") for name in result)), *rows])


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
