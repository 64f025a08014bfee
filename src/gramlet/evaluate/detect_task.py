"""Which task a file sets, judged from its first lines."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gramlet.errors import InputError, warn
from gramlet.evaluate.analogies import read_questions
from gramlet.evaluate.datasets.completion import MACHINE_LINE, is_header
from gramlet.evaluate.datasets.files import lines_of, without_comments
from gramlet.evaluate.datasets.pairs import read_rated_pairs
from gramlet.evaluate.sentence_similarity import gold_file
from gramlet.evaluate.sentiment import TREE
from gramlet.evaluate.tasks import TASKS
from gramlet.evaluate.word_similarity import evenly_spaced
from gramlet.protocols import cannot
from gramlet.settings import only
from gramlet.sources.read import read_batches
from gramlet.sources.records import named_columns
from gramlet.sources.settings import InputConfig, PairSettings

_TOP = 50
_NUMBER = re.compile(r"(^|[\s,;|])-?\d+(\.\d+)?($|[\s,;|])")
_RATED_PAIR = re.compile(r"([^\s,;]+[\s,;]+){2}-?\d[\d.,]*")
_SENTENCE = re.compile(r"\s|[\u3040-\u9fff]{6}|[，。？！]")


def usual_task(model: object) -> str | None:
    return next((name for name, task in TASKS.items() if task.suits(model)), None)


def has_one_task(model: object) -> bool:
    """Return whether a model was made for one task, so that any other must be asked for by name."""
    return usual_task(model) not in ("similarity", "perplexity")


def guess_task(model: object, path: str, options: Mapping[str, object]) -> str:
    """Return the task that a model and a file suggest."""
    if (usual := usual_task(model)) is None:
        raise cannot(model, "be evaluated on any task")
    if has_one_task(model):
        return usual
    file, is_pipe = Path(path), path == "-" or (Path(path).exists() and not Path(path).is_file())
    settings = only(PairSettings, options)
    if usual == "perplexity":
        is_text = is_pipe or bool(named_columns(settings))
        return "perplexity" if is_text else _task_of_language_model(model, file, settings)
    if is_pipe:
        raise InputError("a pipe can be read only once; give --task, such as --task similarity")
    top = top_of(file, settings.get("encoding", "utf-8"))
    return marked_task(file, top, settings) or _likely_task(top)


def _task_of_language_model(model: object, file: Path, settings: PairSettings) -> str:
    """Return completion for sentences with gaps. Any other file may be text to score."""
    if _has_gaps(top := top_of(file, settings.get("encoding", "utf-8"))):
        return "completion"
    if TASKS["similarity"].suits(model) and (task := marked_task(file, top, settings)):
        message = "%s is scored as text; to test the model's vectors on it, give --task %s"
        warn(message, file, task)
    return "perplexity"


def top_of(file: Path, encoding: str) -> list[str]:
    """Return the first lines that are not comments, or none if the file is not text."""
    with suppress(InputError):
        lines = (line for line in map(str.strip, lines_of(file, encoding)) if line[:1] != "#")
        return list(islice(lines, _TOP))
    return []


def marked_task(file: Path, top: list[str], settings: PairSettings) -> str | None:
    """Return the task of a file whose layout plain text would not have."""
    lines = list(filter(None, top))
    if (gold := gold_file(file)) and gold.is_file():
        return "sentence-similarity"
    if _has_gaps(top):
        return "completion"
    if len(lines) > 1 and lines[0].startswith(":") and len(lines[1].split()) == 4:
        return "analogy"
    if not lines or not is_labelled(lines[0]):
        # A fault among the first lines is for the task to report, so two of them may have to do.
        for count in _TOP, 2:
            with suppress(InputError):
                return _task_of_pairs(file, settings, count)
    return None


def _likely_task(top: list[str]) -> str:
    """Return the task that comes nearest, for a file that was named and so must have one."""
    first = next(filter(None, top), "")
    if is_labelled(first):
        return "sentiment"
    if first.startswith(":") or (first.count(" ") == 3 and not re.search(r"[\t,;]|\d$", first)):
        return "analogy"
    if MACHINE_LINE.match(first) or _has_choices(top):
        return "completion"
    return "odd-one-out" if is_cluster(top) else "similarity"


def fault_in(file: Path, encoding: str) -> tuple[str, str] | None:
    """Return the layout that a file comes nearest to and why it fails as that, if it does."""
    top = [line for line in top_of(file, encoding) if line]
    task = _likely_task(top[1:] or top)  # The first line may be the one at fault.
    try:
        if task == "analogy":
            layout = "analogies"
            read_questions(file, encoding)
        elif any(map(is_labelled, top[:2])):
            layout = "labelled texts"
            next(read_batches(file, InputConfig(encoding=encoding), labelled=True), None)
        elif 2 * sum(bool(_NUMBER.search(line)) for line in top[1:]) >= len(top[1:]):
            layout, settings = "rated pairs", PairSettings(encoding=encoding)
            read_rated_pairs(file, settings, through=lambda rows: evenly_spaced(islice(rows, _TOP)))
    except InputError as error:
        return layout, str(error)
    return None


def _task_of_pairs(file: Path, settings: PairSettings, count: int) -> str | None:
    def first(lines: Iterator[str]) -> Iterator[str]:
        return evenly_spaced(islice(filter(str.strip, without_comments(lines)), count))

    pairs = read_rated_pairs(file, settings, through=first)
    lefts, rights = pairs.left.strings(), pairs.right.strings()
    if all(map(str.isdigit, lefts)):  # Triples of numbered entities.
        return None
    sentences = [
        sum(bool(_SENTENCE.search(text)) for text in pair)
        for pair in zip(lefts, rights, strict=True)
    ]
    # A test of words may hold many phrases, but one of sentences has hardly a pair of lone words.
    if sum(sentences) <= pairs.size or 10 * sentences.count(0) >= pairs.size:
        return "similarity"
    if {*pairs.scores} <= {0, 1}:
        with suppress(InputError):  # A sorted file of ratings may open with just these two.
            pairs = read_rated_pairs(file, settings)
    return "paraphrase" if {*pairs.scores} <= {0, 1} else "sentence-similarity"


def _has_gaps(top: list[str]) -> bool:
    """Return whether there is a table of questions with gaps, or two choices for one question."""
    matches = [MACHINE_LINE.match(line) for line in islice(filter(None, top), 2)]
    if [match and match[2] for match in matches] == ["a", "b"]:
        return len({match[1] for match in matches if match}) == 1
    return _has_choices(top) and any("___" in line for line in top)


def _has_choices(top: list[str]) -> bool:
    return any(is_header(re.split(r"[,;\t]", line)) for line in islice(filter(None, top), 5))


def is_labelled(line: str) -> bool:
    return "__label__" in line or bool(TREE.match(line))


def is_cluster(top: list[str]) -> bool:
    """Return whether a whole file is two runs of short lines: members, then outliers."""
    runs = "".join("w" if line else " " for line in top).split()
    is_short = len(top) < _TOP and all(len(line.split()) < 4 for line in top)
    # A few rated pairs with a blank line among them have the same shape.
    rated = sum(bool(_RATED_PAIR.fullmatch(line)) for line in top)
    return len(runs) == 2 and is_short and 2 * rated < len(top)
