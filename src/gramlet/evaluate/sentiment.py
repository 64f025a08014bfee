"""Sentiment, or any labelling, by logistic regression on a model's vectors of the texts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from gramlet.engine.arrays import Flags
from gramlet.engine.texts import pack
from gramlet.errors import InputError, refuse
from gramlet.evaluate.classifiers import FOLDS, answers_right, cross_validate, folds_of
from gramlet.evaluate.datasets.files import entries, numbered_lines, part_of
from gramlet.evaluate.matching import respelt
from gramlet.evaluate.results import Interval, NothingToScoreError, accuracy_of
from gramlet.evaluate.settings import SentimentSettings
from gramlet.protocols import Embeds, require
from gramlet.settings import resolve, takes_settings
from gramlet.sources.read import Source, is_table, read_batches, source_name
from gramlet.sources.settings import InputConfig

TREE = re.compile(r"\(([0-4]) .*\)")
"""A line of the Stanford Sentiment Treebank, which starts with the whole sentence's rating."""


@dataclass(frozen=True)
class Sentiment:
    accuracy: float
    accuracy_interval: Interval
    examples: int
    trained_on: int | None
    """How many examples there were to train on, or None after cross-validation."""
    coverage: float
    """The share of the test texts that have a vector. The rest are classified as zeros."""


@takes_settings
def sentiment(model: Embeds, source: Source, **settings: Unpack[SentimentSettings]) -> Sentiment:
    """Return the accuracy of logistic regression on a model's vectors of labelled texts.

    Any labels will do. The Sentiment Treebank's trees give its binary task.

    Args:
        source: The texts to test on, or a folder of files that are named for train, dev and test.

    Example:
        >>> vectors = gramlet.WordVectors.train(gramlet.sample.TRAIN, dim=20)
        >>> figures = gramlet.sentiment(vectors, gramlet.sample.TEST, train=gramlet.sample.TRAIN)
        >>> figures.examples, figures.trained_on
        (100, 400)
    """
    right, covered, trained_on = classify_vectors(model, source, settings)
    return Sentiment(*accuracy_of(right), len(right), trained_on or None, float(covered.mean()))


def classify_vectors(
    model: Embeds, source: Source, settings: SentimentSettings
) -> tuple[Flags, Flags, int]:
    """Return which test texts get their label, which have a vector, and how many texts trained."""
    require(model, Embeds)
    train, valid = settings.get("train"), settings.get("valid")
    parts = {"train": train, "valid": valid, "test": source}
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        refuse((part for part in ("train", "valid") if parts[part] is not None), "a folder")
        parts = {**split_in(Path(source))}
    elif train is None and valid is not None:
        raise InputError("valid goes with train; give both, or neither")
    reading = resolve(InputConfig, settings)
    examples = [
        (part, text, label)
        for part, each in parts.items()
        if each is not None
        for text, label in _read(each, reading)
    ]
    roles, texts, names = zip(*examples, strict=True)
    training, tuning, test = np.array(roles) == np.array([["train"], ["valid"], ["test"]])
    labels = np.unique(names, return_inverse=True)[1]
    counts = np.bincount(labels[training if training.any() else test])
    if (counts >= FOLDS).sum() < 2:
        raise InputError(
            f"{source_name(source if train is None else train)}: two labels need at least {FOLDS} "
            "examples each to train on"
        )
    if training.any() and not np.isin(labels[test], labels[training]).any():
        raise InputError(f"{source_name(source)}: none of its labels is in the training texts")

    vectors = model.embed(respelt(pack(texts), model), threads=settings.get("threads"))
    if not (covered := np.asarray(vectors[test].any(axis=1))).any():
        raise NothingToScoreError(f"{source_name(source)}: the model has a vector for no text")
    if not training.any():
        right = cross_validate("logistic", vectors, labels, folds_of(labels))
    else:
        if not tuning.any():
            tuning[training] = folds_of(labels[training], 10) == 0
        right = answers_right("logistic", vectors, labels, tuning, test)
    return right, covered, int(training.sum())


def split_in(folder: Path) -> dict[str, Path]:
    """Return a folder's train and test files, and its valid file if it has one."""
    files = [(part, path) for path in entries(folder)[0] if (part := part_of(path))]
    if len(parts := dict(files)) < len(files) or not {"train", "test"} <= parts.keys():
        raise InputError(
            f"{folder}: expected one file named for train, one for test and perhaps one for dev; "
            "otherwise name the test file, with --train and --valid"
        )
    return parts


def _read(source: Source, reading: InputConfig) -> list[tuple[str, str]]:
    """Return each text with its label."""
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        lines = () if is_table(source, reading) else numbered_lines(source, reading.encoding)
        if TREE.fullmatch(next(iter(lines), (0, ""))[1]):
            return _read_trees(source, reading.encoding)
    examples: list[tuple[str, str]] = []
    for batch in read_batches(source, reading, labelled=True):
        if (several := np.diff(batch.label_offsets) > 1).any():
            number = len(examples) + int(several.argmax()) + 1
            raise InputError(f"{source_name(source)}: example {number} has several labels")
        examples += zip(batch.texts.strings(), batch.labels.strings(), strict=True)
    if not examples:
        raise InputError(f"{source_name(source)}: there are no labelled texts")
    return examples


def _read_trees(path: str | os.PathLike[str], encoding: str) -> list[tuple[str, str]]:
    """Return the binary task, which leaves out neutral sentences."""
    examples = []
    for number, line in numbered_lines(path, encoding):
        if not (tree := TREE.fullmatch(line)):
            raise InputError(f"{path}, line {number}: expected a tree, got {line[:60]!r}")
        if tree[1] != "2":
            words = re.findall(r"\(\d ([^()]+)\)", line)
            examples.append((" ".join(words), "positive" if tree[1] > "2" else "negative"))
    if not examples:
        raise InputError(f"{path}: every sentence is neutral")
    return examples
