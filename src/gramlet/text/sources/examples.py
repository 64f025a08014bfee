"""Which rows count as examples, and what is said about the rest."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from gramlet.errors import InputError
from gramlet.text.sources.batch import Batch, Place, select


def every_row(batches: Iterable[tuple[Batch, Place]]) -> Iterator[Batch]:
    """Yield the batches whole."""
    for batch, place in batches:
        _require_weights(batch, place)
        yield batch


def labelled_rows(batches: Iterable[tuple[Batch, Place]], name: str, hint: str) -> Iterator[Batch]:
    """Yield the rows of one source that have a label, and warn once of any text left out.

    `hint` says where labels were expected, for a source that has none.
    """
    kept = left_out = 0
    first_left_out = ""
    for batch, place in batches:
        has_label = np.diff(batch.label_offsets) > 0
        if not has_label.all():
            unlabelled = zip(
                np.flatnonzero(~has_label), select(batch.texts, ~has_label).strings(), strict=True
            )
            if with_text := [int(row) for row, text in unlabelled if text.strip()]:
                left_out += len(with_text)
                first_left_out = first_left_out or place.of(with_text[0])
            batch = Batch(
                select(batch.texts, has_label),
                batch.labels,
                batch.label_offsets[np.append(True, has_label)],
                None if batch.weights is None else batch.weights[has_label],
            )
            place = place._replace(numbers=place.numbers[has_label])
        if batch.texts.size:
            _require_weights(batch, place)
            kept += batch.texts.size
            yield batch
    if not kept:
        raise InputError(
            f"{name}: no text has a label; {hint}"
            if left_out
            else f"{name}: there is nothing to read; give at least one text with a label"
        )
    if left_out:
        texts = (
            "1 text that has no label, at"
            if left_out == 1
            else f"{left_out} texts that have no label, the first at"
        )
        logging.getLogger("gramlet").warning("%s: left out %s %s", name, texts, first_left_out)


def _require_weights(batch: Batch, place: Place) -> None:
    if batch.weights is not None and (missing := np.isnan(batch.weights)).any():
        raise place.error(int(missing.argmax()), "the weight is missing; give a number from 0 up")
