"""Results as pandas data frames."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

from gramlet.display.rows import Row, all_rows, figures_of
from gramlet.display.shown import Shown
from gramlet.errors import InputError, import_extra

if TYPE_CHECKING:
    from pandas import DataFrame


def to_frame(result: object, *, index: Iterable[Any] | None = None) -> "DataFrame":
    """Return an evaluation, an explanation or any list of results as a pandas data frame.

    A classifier's evaluation has a row for each label. Predictions and neighbours get the columns
    `label` and `score`. Those of a batch are indexed by their text's place, and a text with no
    answer keeps a row of missing values.

    - Predictions, neighbours and next words have `label` and `score`, and a regressor's `value`.
    - A `TextIndex`'s matches have `text`, `score`, `row` and any `id`. Tags have `word` and `tag`.
    - A classifier's evaluation has `precision`, `recall`, `f1` and `examples`. Its `confusions`
      have `label`, `predicted` and `count`, and its `calibration` has `probability`, `accuracy` and
      `examples` for each bin.
    - Any other evaluation has a row `all`, and one for each part. An interval is two columns, such
      as `spearman_low` and `spearman_high`. A list of evaluations has a row for each.
    - An explanation has each feature's `weight`, and a `history` a row for each epoch.

    Args:
        result: Also a `history`, `confusions`, `calibration`, `suspects`, tags or tokens' scores.
        index: A name for each item of a list, in place of its number: the queries, say, or the
            index of the frame that the texts came from.

    Example:
        >>> model = gramlet.Classifier.train(["great", "awful"], labels=["good", "bad"])
        >>> gramlet.to_frame(model.predict_batch(["awful", "great"]))["label"].tolist()
        ['bad', 'good']
    """
    pandas = import_extra("pandas", "notebook")
    if is_dataclass(result):
        if index is not None:
            raise InputError("index is for a list of results; this one names its own rows")
        named = result._rows() if isinstance(result, Shown) else all_rows(result)
        rows, names = [_split_intervals(row) for _, row in named], [name for name, _ in named]
        return pandas.DataFrame(rows, index=names)
    if not isinstance(result, list | tuple):
        raise _unsuitable(result)

    rows, places = [], []
    for place, item in enumerate(result):
        answers = [_row(each) for each in item] or [{}] if isinstance(item, list) else [_row(item)]
        rows += answers
        places += [place] * len(answers)
    if index is not None:
        given = pandas.Index(index) if not isinstance(index, pandas.Index) else index
        if len(given) != len(result):
            raise InputError(f"index has {len(given):,} names for {len(result):,} results")
        places = given.take(places)
    # Where no text got an answer, code that reads the usual columns must still find them.
    columns = ["label", "score"] if rows and not any(rows) else None
    return pandas.DataFrame(rows, index=places, columns=columns)


def _row(item: Any) -> Row:
    if type(item) is tuple and len(item) == 2:
        names = ("word", "tag") if isinstance(item[1], str) else ("label", "score")
        return dict(zip(names, item, strict=True))
    if hasattr(item, "_asdict"):  # A match keeps its row and id beside the tuple's fields.
        more = getattr(item, "__dict__", {})
        return {**item._asdict(), **{name: each for name, each in more.items() if each is not None}}
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, Real):
        return {"value": item}
    if is_dataclass(item):
        return _split_intervals(figures_of(item))
    raise _unsuitable(item)


def _split_intervals(figures: Row) -> Row:
    """Return the figures with a column of numbers for each end of an interval."""
    row: Row = {}
    for name, value in figures.items():
        if (figure := name.removesuffix("_interval")) == name:
            row[name] = value
        else:
            row[f"{figure}_low"], row[f"{figure}_high"] = value or (None, None)
    return row


def _unsuitable(value: object) -> InputError:
    return InputError(
        "to_frame takes an evaluation, an explanation or a list of results, such as "
        f"model.history or what predict_batch returns; got {reprlib.repr(value)}"
    )
