"""Where a classifier's training and validation examples come from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from gramlet.errors import InputError
from gramlet.models.classifier.examples import Examples, read_examples
from gramlet.text.input_settings import InputSettings
from gramlet.text.sources.batch import Batch
from gramlet.text.sources.read import Source, applicable, read_batches
from gramlet.text.tokenizer import Tokenizer

REMEMBERED = ("text_column", "label_column", "label_separator")
"""The input settings that a model records, so that tables like its own need not repeat them."""


@dataclass(frozen=True)
class TrainingData:
    source: Source
    reading: InputSettings
    labels: Iterable[Any] | None = None
    weights: Iterable[float] | None = None
    valid: Source | None = None
    valid_labels: Iterable[Any] | None = None

    @property
    def columns(self) -> dict[str, str]:
        return {name: value for name in REMEMBERED if (value := getattr(self.reading, name))}

    def read(
        self, tokenizer: Tokenizer, through: Callable[[Iterable[Batch]], Iterable[Batch]] = iter
    ) -> tuple[Examples, Examples | None]:
        """Return the training and validation examples, reading the smaller set first."""
        valid = None
        if self.valid is not None:
            reading = replace(applicable(self.reading, self.valid, self.source), weight_column=None)
            batches = read_batches(self.valid, reading, labelled=True, labels=self.valid_labels)
            valid = read_examples(batches, tokenizer, self.valid)
        elif self.valid_labels is not None:
            raise InputError("valid_labels were given without the texts that they belong to, valid")
        batches = read_batches(
            self.source, self.reading, labelled=True, labels=self.labels, weights=self.weights
        )
        return read_examples(through(batches), tokenizer, self.source), valid
