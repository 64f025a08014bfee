"""The command that measures a model."""

from collections.abc import Callable
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from gramlet.cli import graph
from gramlet.cli.figures import (
    write_evaluation,
    write_facts,
    write_ranks,
    write_result_json,
    write_results,
    write_value_evaluation,
)
from gramlet.cli.options import Json, ModelPath, Retokenizer, load_model
from gramlet.cli.output import shown, write
from gramlet.cli.signatures import Option
from gramlet.errors import InputError, check_choice, refuse, warn
from gramlet.evaluate.settings import EvaluateSettings
from gramlet.evaluate.tasks import TASKS
from gramlet.paths import is_url, path_name
from gramlet.protocols import cannot
from gramlet.settings import declared, only

if TYPE_CHECKING:
    from gramlet.evaluate.discovery import FoundTest

_TASK_HELP = f"One of {', '.join(TASKS)}. Default: what the model and each file suggest."
_WRITERS: dict[str, Callable[[Any], None]] = {
    "classification": write_evaluation,
    "regression": write_value_evaluation,
    "perplexity": lambda result: write_facts(asdict(result)),
    "link-prediction": write_ranks,
}


def evaluate(
    model: ModelPath,
    /,
    *files: str,
    task: Annotated[str | None, Option(_TASK_HELP)] = None,
    tokenizer: Retokenizer = None,
    json: Json = False,
    settings: EvaluateSettings,
    density: graph.DensitySettings,
) -> None:
    """Measure a model on test data: labels, perplexity, similarity, analogies and more.

    Args:
        files: The test data, or folders to search for it. Default: standard input.

    Example:
        gramlet evaluate tickets.gramlet test.csv
        gramlet evaluate lm.gramlet new.txt
    """
    check_choice("task", task, list(TASKS))
    loaded = graph.ranked_as_asked(load_model(model, tokenizer), density)
    if task and not TASKS[task].suits(loaded):
        raise cannot(loaded, f"be evaluated on {task}", model)
    typed, files = files, tuple(_searchable(path, loaded) for path in files)
    urls = {copy: path_name(url) for copy, url in zip(files, typed, strict=True) if is_url(url)}
    tests = [test for path in files or ["-"] for test in _tests_in(path, loaded, task, settings)]
    names = dict.fromkeys(test.task for test in tests)
    used = {key for name in names for key in declared(TASKS[name].settings)}
    unused = [key for key in settings if key not in used]
    refuse((f"--{key.replace('_', '-')}" for key in unused), f"the task {' or '.join(names)}")

    written = False
    for name, group in groupby(tests, lambda test: test.task):
        chosen: dict[str, object] = only(TASKS[name].settings, settings)
        if results := _run(list(group), loaded, chosen, named=files or ("-",)):
            if written and not json:
                write("\n")
            _write(name, [(_as_named(path, urls), each) for path, each in results], json)
            written = True
    if not written:
        raise InputError("the model knows too little of these files for any figure")


def _searchable(path: str, model: object) -> str:
    """Return a local copy of remote tests that must be searched, or read twice to guess a task."""
    if not is_url(path):
        return path
    from gramlet.evaluate.detect_task import has_one_task
    from gramlet.formats.cache import local_copy
    from gramlet.stores.url import locate

    is_streamed = has_one_task(model) and not locate(path).is_dir()
    return path if is_streamed else str(local_copy(path, folders=True))


def _as_named(path: str, urls: dict[str, str]) -> str:
    """Return a test's URL, if it is in one of the local copies."""
    copy = next((copy for copy in urls if path.startswith(copy)), None)
    return urls[copy] + path.removeprefix(copy) if copy else path


def _tests_in(
    path: str, model: object, task: str | None, settings: EvaluateSettings
) -> list["FoundTest"]:
    """Return the task of a file, or the tasks and files that are found in a folder."""
    from gramlet.evaluate.detect_task import guess_task
    from gramlet.evaluate.discovery import FoundTest, applies, find_tests

    if not Path(path).is_dir() or (task and TASKS[task].takes_folders):
        return [FoundTest(task or guess_task(model, path, settings), path, {})]
    encoding = settings.get("encoding", "utf-8")
    found = [
        test
        for test in find_tests(Path(path), encoding)
        if test.task == (task or test.task) and applies(test, model, encoding)
    ]
    if not found:
        raise InputError(
            f"{path}: nothing in this directory looks like {task or 'a'} test for this model; "
            "name the files in it, or give --task"
        )
    return sorted(found, key=lambda test: list(TASKS).index(test.task))


def _run(
    tests: list["FoundTest"], model: object, settings: dict[str, object], named: tuple[str, ...]
) -> list[tuple[str, Any]]:
    """Return each file with its result. One that the model knows none of fails only if `named`."""
    from gramlet.evaluate.results import NothingToScoreError

    task, paths, results = TASKS[tests[0].task], [test.path for test in tests], []
    if task.joins_files and set(paths) <= set(named):
        return [("", task.run(model, paths, **settings))]
    for _, path, implied in tests:
        try:
            results.append((path, task.run(model, path, **implied | settings)))
        except NothingToScoreError as error:
            if path in named:
                raise
            warn("%s", error)
    return results


def _write(name: str, results: list[tuple[str, Any]], json: bool) -> None:
    if json:
        for path, result in results:
            write_result_json(result, **({"file": path, "task": name} if path else {}))
    elif name in _WRITERS:
        for path, result in results:
            if path:
                write(f"{shown(path)}\n")
            _WRITERS[name](result)
    else:
        write_results(name, results)
