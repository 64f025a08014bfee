"""The command that measures a classifier or a regressor with no test file."""

import csv
from typing import TYPE_CHECKING

import gramlet
from gramlet.cli.figures import write_evaluation, write_held_out, write_value_evaluation
from gramlet.cli.options import Json, NoSubwords, require_files, subwords_as_flagged
from gramlet.cli.output import check_destination, shown, write, write_json
from gramlet.cli.train import ModelSettings
from gramlet.errors import InputError, refuse
from gramlet.models.classifier.settings import REGRESSOR_NOUN, ClassifierSettings, RegressorSettings
from gramlet.paths import path_name, suffix_of
from gramlet.settings import only

if TYPE_CHECKING:
    from gramlet.models.classifier.suspects import Suspect

_NOT_CSV = ".xlsx", ".xls", ".tsv", ".json", ".jsonl", ".parquet", ".gz", ".zst"


def cross_validate(
    *files: str,
    folds: int = 5,
    regressor: bool = False,
    suspects: str | None = None,
    k: int | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    json: Json = False,
    settings: ModelSettings,
    no_subwords: NoSubwords = False,
) -> None:
    """Measure a classifier with no test file, and find mislabelled rows.

    Args:
        files: Labelled text, as for train.
        folds: Into how many parts to split it. Each is answered by a model trained on the rest.
        regressor: Measure a regressor instead, with the flags and defaults of train regressor.
        suspects: A CSV file in which to list the rows that are probably mislabelled.
        k: Labels to give each text; -1 for all. Default: as for predict.
        threshold: Leave out labels with a lower probability.
        precision: Find the lowest threshold that gives this precision, and use it.

    Example:
        gramlet cross-validate tickets.csv --suspects suspects.csv
    """
    require_files(files)
    settings = subwords_as_flagged(settings, no_subwords)
    if regressor:
        for_labels = {"suspects": suspects, "k": k, "threshold": threshold, "precision": precision}
        refuse((name for name, value in for_labels.items() if value is not None), REGRESSOR_NOUN)
        _cross_validate_regressor(files, folds, settings, json)
        return
    if suspects is not None:
        if suffix_of(suspects) in _NOT_CSV:
            raise InputError(f"{path_name(suspects)}: suspects are saved as CSV; end it in .csv")
        others = settings.get("pretrained"), settings.get("user_dictionary")
        check_destination(suspects, *files, *others)
    result = gramlet.Classifier.cross_validate(
        files,
        folds=folds,
        k=k,
        threshold=threshold,
        precision=precision,
        **settings,
    )
    if suspects is not None:
        _save_suspects(result.suspects, suspects)
    if json:
        write_json(result.as_dict())
        return
    write_evaluation(result)
    write("\n")
    write_held_out(result.held_out)
    if suspects is not None:
        write(f"saved {shown(suspects)}: {len(result.suspects):,} rows to check\n")


def _cross_validate_regressor(
    files: tuple[str, ...], folds: int, settings: ClassifierSettings, json: bool
) -> None:
    own = only(RegressorSettings, settings)
    refuse((name for name in settings if name not in own), REGRESSOR_NOUN)
    result = gramlet.Regressor.cross_validate(files, folds=folds, **own)
    if json:
        write_json(result.as_dict())
        return
    write_value_evaluation(result)
    write("\n")
    write_held_out(result.held_out)


def _save_suspects(suspects: "list[Suspect]", path: str) -> None:
    from gramlet.formats.files import replacing
    from gramlet.formats.spreadsheet import as_text_cell
    from gramlet.models.classifier.suspects import Suspect

    # Excel takes a file for UTF-8 only if it starts with a byte order mark. ASCII needs none.
    is_ascii = all((each.text + each.label + each.suggestion).isascii() for each in suspects)
    encoding = "ascii" if is_ascii else "utf-8-sig"
    with replacing(path) as draft, draft.open("w", -1, encoding, "replace", newline="") as file:
        table = csv.writer(file)
        table.writerow(Suspect._fields)
        for row, *cells, score in suspects:
            table.writerow([row, *(as_text_cell(str(cell)) for cell in cells), f"{score:.6f}"])
