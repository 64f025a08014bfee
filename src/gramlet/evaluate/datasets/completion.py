"""Questions of sentence completion: a table, or the files of Microsoft's challenge."""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from gramlet.errors import InputError, refuse
from gramlet.evaluate.datasets.files import entries, lines_of, rows_of
from gramlet.paths import FilePath, path_name

_GAP = re.compile(r"_{3,}")
MACHINE_LINE = re.compile(r"(\d+)([a-z])\) ([^[]*)\[([^]]+)\](.*)")
"""One choice in the challenge's "machine format": `1a) It was [raining] hard.`"""


class GapQuestion(NamedTuple):
    before: str
    after: str
    choices: list[str]
    answer: int


class _Draft(NamedTuple):
    line: int
    id: str
    before: str
    after: str
    choices: dict[str, str]
    """By their letters."""
    answer: str | None = None


def read_questions(path: FilePath, answers: FilePath | None, encoding: str) -> list[GapQuestion]:
    """The answers are in a column of that name, in `answers`, or in a file beside `path`."""
    name, lines = path_name(path), list(lines_of(path, encoding))
    drafts = _from_machine_format(lines, name) if _is_machine(lines) else _from_table(lines, path)
    if not drafts:
        raise InputError(f"{name}: there are no questions")
    if drafts[0].answer is None:
        given = _read_answers(answers := answers or _answers_beside(path), encoding)
        drafts = [draft._replace(answer=given.get(draft.id)) for draft in drafts]
    elif answers is not None:
        refuse(["answers"], f"{name}, which has a column of them")
    # An answer of "a" is a letter, unless other answers show that they are the words themselves.
    lettered = all((draft.answer or "").strip("()").lower() in draft.choices for draft in drafts)
    questions = []
    for line, id, before, after, choices, answer in drafts:
        texts = list(choices.values())
        letter = (answer or "").strip("()").lower()
        right = answer if answer in texts and not lettered else choices.get(letter)
        if len(texts) < 2 or right is None:
            found = f"{answer!r}" if answer else "missing"
            raise InputError(
                f"{name}, line {line}: question {id} needs two choices or more, one of them its "
                f"answer, which is {found}{f' in {answers}' if answers else ''}"
            )
        questions.append(GapQuestion(before, after, texts, texts.index(right)))
    return questions


def _is_machine(lines: list[str]) -> bool:
    return bool(MACHINE_LINE.match(next(filter(str.strip, lines), "")))


def _machine_lines(lines: list[str], name: str) -> list[tuple[int, re.Match[str]]]:
    parsed = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if match := MACHINE_LINE.match(line):
            parsed.append((number, match))
        elif line:
            message = f"expected a line such as '1a) It was [raining] hard.', got {line[:60]!r}"
            raise InputError(f"{name}, line {number}: {message}")
    return parsed


def _from_machine_format(lines: list[str], name: str) -> list[_Draft]:
    drafts = []
    for id, group in groupby(_machine_lines(lines, name), lambda each: each[1][1]):
        numbers, matches = zip(*group, strict=True)
        choices = _once(((n, m[2], m[4]) for n, m in zip(numbers, matches, strict=True)), name)
        drafts.append(_Draft(numbers[0], id, matches[0][3], matches[0][5], choices))
    return drafts


def _names(cells: list[str]) -> list[str]:
    return [cell.lower().strip('() "') for cell in cells]


def is_header(cells: list[str]) -> bool:
    return {"question", "a", "b"} <= {*_names(cells)}


def _from_table(lines: list[str], path: FilePath) -> list[_Draft]:
    rows = rows_of(lines, path)
    if (start := next((at for at, row in enumerate(rows) if is_header(row[1])), None)) is None:
        raise InputError(
            f"{path_name(path)}: expected a table with the columns id, question, a), b) and so on"
        )
    header, drafts = _names(rows[start][1]), []
    below = (row for row in rows[start + 1 :] if row[1] != rows[start][1])
    for place, (line, cells) in enumerate(below, 1):
        row = dict(zip(header, cells, strict=False))
        if len(cells) != len(header) or len(sides := _GAP.split(row["question"])) != 2:
            raise InputError(
                f"{path_name(path)}, line {line}: expected {len(header)} cells as in the header, "
                "and one gap of _____ in the question"
            )
        choices = {name: cell for name, cell in row.items() if re.fullmatch("[a-z]", name) and cell}
        id = row.get("id", str(place))
        drafts.append(_Draft(line, id, sides[0], sides[1], choices, row.get("answer")))
    return drafts


def is_answers(file: Path) -> bool:
    return "answer" in file.name.lower()


def _answers_beside(path: FilePath) -> Path:
    named = Path(path).with_name(Path(path).name.replace("questions", "answers"))
    files = entries(named.parent)[0] if Path(path).is_file() else []
    others = [file for file in files if is_answers(file) and file != Path(path)]
    if named not in others and len(others) != 1:
        raise InputError(f"{path_name(path)} has no column of answers; give them with --answers")
    return named if named in others else others[0]


def _read_answers(path: FilePath, encoding: str) -> dict[str, str]:
    if _is_machine(lines := list(lines_of(path, encoding))):
        given = [(line, each[1], each[2]) for line, each in _machine_lines(lines, path_name(path))]
    else:
        given = [(line, cells[0], cells[1]) for line, cells in rows_of(lines, path) if cells[1:]]
    return _once(given, path_name(path))


def _once(items: Iterable[tuple[int, str, str]], name: str) -> dict[str, str]:
    """Return the values by their keys, given each line's number, key and value."""
    found: dict[str, str] = {}
    for line, key, value in items:
        if found.setdefault(key, value) != value:
            raise InputError(f"{name}, line {line}: {key} was already given, as {found[key]!r}")
    return found
