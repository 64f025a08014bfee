"""Running each model on the tests in a folder, and noting all that is left out."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gramlet.engine.progress import progress
from gramlet.errors import InputError, warn
from gramlet.evaluate.detect_task import fault_in
from gramlet.evaluate.discovery import CANDIDATES, FoundTest, applies, find_tests, possible_tests
from gramlet.evaluate.probes import ProbeSuite, Reductions, reductions_of
from gramlet.evaluate.report.confusions import ConfusionMatrix, confusion_matrix
from gramlet.evaluate.report.items import ITEMS, Items
from gramlet.evaluate.report.paired import sharing
from gramlet.evaluate.sentiment import split_in


class LeftOut(NamedTuple):
    test: str
    """Empty for a model that no test suits."""
    model: str
    """Empty for a file that no model was tested on."""
    reason: str


class Tested:
    """What some models did on a folder of tests. One bad file does not stop the others."""

    def __init__(self, models: dict[str, Any], encoding: str) -> None:
        self._models, self._encoding, self._folder = models, encoding, Path()
        self.items = defaultdict[str, dict[str, dict[str, Items]]](lambda: defaultdict(dict))
        """By task, by test and by model."""
        self.reductions = defaultdict[str, dict[str, Reductions]](dict)
        self.matrices: dict[tuple[str, str], ConfusionMatrix] = {}
        self.word_pairs: list[str] = []
        """The files of word similarity that could be read."""
        self.left_out: list[LeftOut] = []

    def run(self, folder: Path) -> None:
        # Reductions are run with the probes.
        found = [test for test in find_tests(folder, self._encoding) if test.task != "reductions"]
        self._folder, plan = folder, list(self._plan(found))
        with progress("Evaluating", len(plan)) as advance:
            for test, names in plan:
                (self._probe if test.task == "probes" else self._score)(test, names)
                advance(1)
        for each in self.left_out if self.items else ():
            warn("%s: %s: %s", each.model, each.test, each.reason)
        unused = list(self._unused(found, [test for test, _ in plan]))
        self.left_out += unused
        if not self.items:
            reasons = (f"{each.test}: {each.reason}" for each in self.left_out)
            reason = next(reasons, f"{folder}: nothing in it looks like a test")
            raise InputError(f"no figure for any model; {reason}")
        if unused:
            more = f" and {len(unused) - 1} more" if len(unused) > 1 else ""
            warn("no model was tested on %s%s; the page says why", unused[0].test, more)
        for name in self._models:
            if not any(name in names for _, names in plan):
                warn("%s: no test in %s suits it", name, folder)
                self.left_out.append(LeftOut("", name, "no test in the folder suits it"))

    def _plan(self, found: list[FoundTest]) -> Iterator[tuple[FoundTest, list[str]]]:
        """Yield each test that suits any of the models, with those that it does."""
        for test in found:
            models = self._models.items()
            if names := [name for name, model in models if applies(test, model, self._encoding)]:
                yield test, names
                if test.task == "classification" and (learnt := _for_vectors(test)) not in found:
                    yield from self._plan([learnt] if learnt else [])

    def _score(self, test: FoundTest, names: list[str]) -> None:
        # Vectors that learn a test's labels share a row with the classifiers that have them.
        task = "classification" if test.task == "sentiment" else test.task
        title = self._title(_file_of(test))
        for name in names:
            with self._noting(title, name):
                items = ITEMS[test.task](
                    self._models[name], test.path, self._encoding, **test.settings
                )
                _check_has_figure(items)
                self.items[task][title][name] = items
                if items.confusions:
                    self.matrices[name, title] = confusion_matrix(items.confusions)
                if task == "similarity" and test.path not in self.word_pairs:
                    self.word_pairs.append(test.path)

    def _probe(self, test: FoundTest, names: list[str]) -> None:
        """A probe's items are drawn from known words, so those must be shared beforehand."""
        title, suites = self._title(Path(test.path)), {}
        for name in names:
            with self._noting(title, name):
                suites[name] = ProbeSuite(
                    self._models[name], test.path, {"encoding": self._encoding}
                )
        if not suites:
            return
        compared, shared = sharing({name: suite.known for name, suite in suites.items()})
        for name, suite in suites.items():
            with self._noting(title, name):
                if name in compared and len(compared) > 1:
                    suite.draw_from(shared)
                credits, known = suite.credits(suite.vectors), suite.known
                note = "" if known.all() else f"knows {known.sum():,} of {len(known):,} words"
                for probe, values in credits.items():
                    items = Items(values, note=note, is_fair=name in compared)
                    self.items["probes"][f"{title}/{probe}"][name] = items
                if name in compared:
                    self.reductions[title][name] = reductions_of(suite, credits)

    def _unused(self, found: list[FoundTest], run: list[FoundTest]) -> Iterator[LeftOut]:
        """Yield the files that were recognised but suit no model, or that were not recognised."""
        used = {_file_of(test) for test in run}
        recognised = {_file_of(test) for test in found if test.task not in CANDIDATES}
        for file in possible_tests(self._folder):
            if file not in used and file.parent not in used:
                reason, title = "it suits none of these models", self._title(file)
                if recognised.isdisjoint([file, file.parent]) and (
                    fault := fault_in(file, self._encoding)
                ):
                    reason = f"read as {fault[0]}, {self._reason(fault[1], title)}"
                yield LeftOut(title, "", reason)

    @contextmanager
    def _noting(self, title: str, name: str) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.left_out.append(LeftOut(title, name, self._reason(str(error), title)))

    def _title(self, path: Path) -> str:
        """Return a test's path within the folder."""
        return path.resolve().name if path == self._folder else str(path.relative_to(self._folder))

    def _reason(self, message: str, title: str) -> str:
        """Return an error without the file's name, which the page shows beside it."""
        return message.removeprefix(str(self._folder / title)).lstrip(":, ")


def _for_vectors(test: FoundTest) -> FoundTest | None:
    """Return a classifier's test as one for vectors, if a training file is beside it."""
    learnt = FoundTest("sentiment", str(Path(test.path).parent), {})
    with suppress(InputError):
        return learnt if _file_of(learnt) == Path(test.path) else None
    return None


def _file_of(test: FoundTest) -> Path:
    """Return the file that holds a test's items, or their folder if there are several."""
    return split_in(Path(test.path))["test"] if test.task == "sentiment" else Path(test.path)


def _check_has_figure(items: Items) -> None:
    scored, sides = items.scored, [] if items.ratings is None else [items.values, items.ratings]
    if not scored.any() or not all(np.ptp(side[scored]) for side in sides):
        raise InputError(
            f"the model covers {scored.sum():,} of its {len(scored):,} items"
            + (", and a correlation needs at least two that differ" if sides else "")
        )
