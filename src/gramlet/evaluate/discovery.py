"""Which tasks a folder holds, and which of them suit a model."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gramlet.errors import InputError
from gramlet.evaluate.datasets.completion import is_answers
from gramlet.evaluate.datasets.files import entries, part_of, stem
from gramlet.evaluate.detect_task import (
    has_one_task,
    is_cluster,
    is_labelled,
    marked_task,
    top_of,
    usual_task,
)
from gramlet.evaluate.sentence_similarity import gold_file
from gramlet.evaluate.sentiment import TREE, split_in
from gramlet.evaluate.tasks import TASKS
from gramlet.formats.suffixes import is_foreign
from gramlet.paths import FilePath
from gramlet.protocols import Predicts, PredictsValues, RanksTriples, has, require
from gramlet.sources.read import is_table, read_batches
from gramlet.sources.settings import InputConfig, PairSettings, TripleSettings
from gramlet.sources.triples import read_triples

_SENTIMENT = re.compile(
    r"sentiment|polarity|sst[-_]?\d?|imdb|pos(itive)?|neg(ative)?", re.IGNORECASE
)
CANDIDATES = ("classification", "regression", "link-prediction", "perplexity")
"""Tasks that a layout only allows. `applies` holds the first three against a model's own names."""


class FoundTest(NamedTuple):
    task: str
    path: str
    settings: dict[str, object]
    """Those that the files round it imply."""


def find_tests(folder: Path, encoding: str = "utf-8") -> Iterator[FoundTest]:
    """Yield the tasks in a folder and those below it, for models of any kind.

    Training files are passed over, as are dev files that have a test file beside them.
    """
    for here, files in _walk(folder):
        if _holds_probes(here):
            yield from (FoundTest("probes", str(here), {}), FoundTest("reductions", str(here), {}))
            continue
        tops = {file: top_of(file, encoding) for file in files}
        if tops and all(map(is_cluster, tops.values())):
            yield FoundTest("odd-one-out", str(here), {})
        else:
            yield from _tests_in(here, tops, encoding)


def possible_tests(folder: Path) -> Iterator[Path]:
    """Yield the files that `find_tests` looks at, less models, reports and other tests' helpers."""
    for here, files in _walk(folder):
        helping = {gold_file(file) for file in files}
        if "test" in map(part_of, files):
            helping |= {file for file in files if part_of(file) == "valid"}
        for file in [] if _holds_probes(here) else files:
            is_output = is_foreign(file) or file.suffix in (".gramlet", ".html")
            if not (is_output or file in helping or is_answers(file)):
                yield file


def _walk(folder: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each folder with its files, less all that is named for training."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    for at, below, _ in os.walk(folder, followlinks=True):
        files, folders = entries(here := Path(at))
        yield here, [file for file in files if part_of(file) != "train"]
        looping = [each for each in folders if here.resolve().is_relative_to(each.resolve())]
        searched = [each for each in folders if part_of(each) != "train" and each not in looping]
        below[:] = [] if _holds_probes(here) else [each.name for each in searched]


def _holds_probes(folder: Path) -> bool:
    return bool({"probe", "probes"} & {folder.resolve().name, folder.resolve().parent.name})


def _tests_in(folder: Path, tops: dict[Path, list[str]], encoding: str) -> Iterator[FoundTest]:
    parts = {file: part_of(file) for file in entries(folder)[0]}
    for file, top in tops.items():
        first = next(filter(None, top), "")
        if parts[file] == "valid" and "test" in parts.values():
            continue
        if ".conllu" in file.suffixes:
            yield FoundTest("tagging", str(file), {})
            continue
        if any("__label__" in line for line in top) or is_table(file, InputConfig()):
            yield FoundTest("classification", str(file), {})
            yield FoundTest("regression", str(file), {})
        if parts[file] and 3 in (len(first.split(separator)) for separator in "\t, "):
            known = [other for other in parts if parts[other] and other != file]
            yield FoundTest("link-prediction", str(file), {"known": known or None})
        held_out = parts[file] and ("train" in parts.values() or stem(file).isalpha())
        if task := marked_task(file, top, PairSettings(encoding=encoding)):
            yield FoundTest(task, str(file), {})
        elif is_cluster(top):
            yield FoundTest("odd-one-out", str(file), {})
        elif held_out and _is_prose(file, first):
            yield FoundTest("perplexity", str(file), {})
    if _holds_sentiment(folder, tops, encoding):
        yield FoundTest("sentiment", str(folder), {})


def _is_prose(file: Path, line: str) -> bool:
    marked = "\t" in line or is_labelled(line)
    return bool(line) and not marked and not is_table(file, InputConfig())


def _holds_sentiment(folder: Path, tops: dict[Path, list[str]], encoding: str) -> bool:
    with suppress(InputError):
        test = split_in(folder)["test"]
        if any(map(TREE.match, tops[test][:1])):
            return True
        names = [*_labels(test, None, encoding), folder.resolve().name]
        return any(map(_SENTIMENT.fullmatch, names))
    return False


def applies(test: FoundTest, model: object, encoding: str = "utf-8") -> bool:
    """Return whether a test suits a model, which must know most of any labels or entities."""
    if not has_one_task(model):
        return TASKS[test.task].suits(model)
    if test.task != usual_task(model):
        return False
    if test.task == "tagging":
        return True
    with suppress(InputError, StopIteration):
        if has(model, PredictsValues):  # Any file of grades will do, and others are refused.
            figures = TASKS[test.task].run(model, test.path, encoding=encoding)
            return figures.spearman is not None
        if has(model, Predicts):
            names, own = _labels(test.path, model, encoding), set(model.labels)
        else:
            triples = next(read_triples(test.path, TripleSettings(encoding=encoding)))
            names, own = triples.heads, set(require(model, RanksTriples).entities)
        return 2 * sum(name in own for name in names) > len(names)
    return False


def _labels(path: FilePath, model: Predicts | None, encoding: str) -> list[str]:
    """Return the labels of a file's first batch. A classifier knows its own table's columns."""
    read = read_batches if model is None else model._read
    batch = next(read(path, InputConfig(encoding=encoding), labelled=True), None)
    return [] if batch is None else list(batch.labels.strings())
