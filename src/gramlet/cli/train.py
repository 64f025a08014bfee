"""Commands that train a classifier or a regressor."""

import re
import shlex
from typing import Annotated, Any

import gramlet
from gramlet.cli.cluster import NO_RAY, Ray
from gramlet.cli.figures import write_held_out
from gramlet.cli.options import (
    Json,
    NoSubwords,
    Output,
    Settings,
    require_files,
    subwords_as_flagged,
)
from gramlet.cli.output import check_destination, save, write, write_epoch
from gramlet.cli.signatures import Option
from gramlet.models.classifier.settings import ClassifierSettings, RegressorSettings

_MODEL = "Model (in parentheses: the fasttext preset's default)"
ModelSettings = Annotated[ClassifierSettings, Option(group=_MODEL)]
_Precision = Annotated[
    float | None,
    Option("Store the lowest threshold that gives this precision on held-out text, such as 0.95."),
]
_TUNED = ("loss", "dim", "epochs", "learning_rate", "word_ngrams", "dropout", "weight_decay")


def classifier(
    *files: str,
    output: Output,
    valid: str | None = None,
    precision: _Precision = None,
    start_from: str | None = None,
    json: Json = False,
    settings: ModelSettings,
    no_subwords: NoSubwords = False,
    cluster: Ray = NO_RAY,
) -> None:
    """Train a text classifier. The output may also be fastText's .bin or .ftz.

    Args:
        files: Labelled text in fastText's format, CSV, TSV, JSON Lines or Parquet.
        valid: Labelled text on which to judge each epoch, or a share of the files to hold out, such
            as 0.2. The best epoch is kept.
        start_from: A classifier to train further. The files may bring new labels.

    Example:
        gramlet train classifier tickets.csv -o tickets.gramlet
        gramlet train classifier tickets.csv -o sure.gramlet --valid 0.2 --precision 0.9
    """
    chosen = _checked(settings, no_subwords, files, output, valid)
    with cluster.joined() as ray:
        model = gramlet.Classifier.train(
            files,
            valid=file_or_share(valid),
            precision=precision,
            start_from=gramlet.load(start_from) if start_from else None,
            on_epoch=write_epoch if valid and not json else None,
            for_file=output,
            ray=ray,
            **chosen,
        )
    _save(model, output, json)


def regressor(
    *files: str,
    output: Output,
    valid: str | None = None,
    json: Json = False,
    settings: Annotated[RegressorSettings, Option(group="Model")],
    no_subwords: NoSubwords = False,
) -> None:
    """Train a model that gives a text a number, such as a grade from 0 to 5.

    Args:
        files: Graded text: a table with a column of numbers, or lines such as "__label__3 text".
        valid: Graded text on which to judge each epoch, or a share of the files to hold out, such
            as 0.2. The best epoch is kept.

    Example:
        gramlet train regressor grades.csv -o grades.gramlet --label-column score
    """
    chosen = _checked(settings, no_subwords, files, output, valid)
    on_epoch = write_epoch if valid and not json else None
    model = gramlet.Regressor.train(
        files, valid=file_or_share(valid), on_epoch=on_epoch, for_file=output, **chosen
    )
    save(model, output, json)
    if not json:
        write_held_out(model.held_out)


def tune(
    *files: str,
    output: Output,
    valid: str | None = None,
    precision: _Precision = None,
    seconds: float = 60,
    max_size: str | None = None,
    json: Json = False,
    settings: ModelSettings,
    no_subwords: NoSubwords = False,
) -> None:
    """Search for a classifier's best settings. Those that you give stay fixed.

    Args:
        files: Labelled text, as for train.
        valid: Labelled text on which to judge each trial, or a share of the files. Default: 0.2.
        seconds: The time budget.
        max_size: Compress the winner if it is larger than this, such as 2MB.

    Example:
        gramlet tune tickets.csv -o tuned.gramlet --seconds 120
    """
    chosen = _checked(settings, no_subwords, files, output, valid)
    model = gramlet.Classifier.tune(
        files,
        valid=file_or_share(valid),
        precision=precision,
        seconds=seconds,
        max_size=max_size,
        for_file=output,
        **chosen,
    )
    outcome = model.parameters.tuning
    assert outcome
    if not json:
        write(f"best of {outcome.trials} trials: valid P@1 {outcome.valid_precision:.4f}\n")
        write(_as_flags(model.settings) + "\n")
    _save(model, output, json, **outcome._asdict())


def file_or_share(valid: str | None) -> str | float | None:
    """Return a number as a share. A file with such a name can be given as ./0.2."""
    return float(valid) if valid and re.fullmatch(r"-?(\d+\.?\d*|\.\d+)", valid) else valid


def _save(model: "gramlet.Classifier", output: str, json: bool, **more: Any) -> None:
    save(model, output, json, **more)
    if json:
        return
    write_held_out(model.held_out)
    if (precision := model.parameters.precision) and model.threshold:
        write(f"threshold {model.threshold} for a precision of {precision:g}\n")
    elif precision:
        write(f"a precision of {precision:g} needs no threshold\n")


def _checked(
    settings: Settings,
    no_subwords: bool,
    files: tuple[str, ...],
    output: str,
    valid: str | None,
) -> Settings:
    require_files(files)
    others = valid, settings.get("pretrained"), settings.get("user_dictionary")
    check_destination(output, *files, *others)
    return subwords_as_flagged(settings, no_subwords)


def _as_flags(settings: dict[str, Any]) -> str:
    flags = [
        f"--{name.replace('_', '-')} {shlex.quote(str(settings[name]))}"
        for name in ("preset", *_TUNED)
    ]
    lengths = settings.get("subwords")
    return " ".join([*flags, "--subwords {}-{}".format(*lengths) if lengths else "--no-subwords"])
