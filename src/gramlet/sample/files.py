"""The sample in the shapes that the manual's examples read: spreadsheets, shards and plain text."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from gramlet.errors import InputError
from gramlet.sample import TEST, TRAIN


def write_files(folder: str | Path) -> dict[str, str]:
    """Write the files, and return a description of each by its name."""
    files = _files()
    for name in files:
        if (path := Path(folder, name)).exists():
            raise InputError(f"{path} already exists; name another folder")
    for name, (_, content) in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
    return {name: description for name, (description, _) in files.items()}


def _files() -> dict[str, tuple[str, str]]:
    """Return the description and the content of each file."""
    train, test = _messages(TRAIN), _messages(TEST)
    tickets = [(text, team) for text, team in train if text.isascii()]
    unseen = [(text, team) for text, team in test if text.isascii()]
    inbox = [(number, text) for number, (text, _) in enumerate(unseen, 1)]
    languages = [(text, "en" if text.isascii() else "zh") for text, _ in train]
    records = [json.dumps({"text": text}, ensure_ascii=False) for text, _ in test]
    return {
        "tickets.csv": ("Support messages, each with its team", _table(("body", "team"), tickets)),
        "test.csv": ("Other messages, to test on", _table(("body", "team"), unseen)),
        "inbox.csv": ("Those with no team", _table(("id", "body"), inbox)),
        "corpus.txt": ("The tickets as plain text", _lines(text for text, _ in tickets)),
        "languages.csv": ("English and Chinese messages", _table(("text", "label"), languages)),
        "crawl/0.jsonl": ("A shard of a small data set", _lines(records[::2])),
        "crawl/1.jsonl": ("Another shard", _lines(records[1::2])),
        "labelled/train.txt": ("Both languages, in fastText's format", TRAIN.read_text("utf-8")),
        "labelled/test.txt": ("More of the same, to test on", TEST.read_text("utf-8")),
    }


def _messages(path: Path) -> list[tuple[str, str]]:
    lines = (line.partition(" ") for line in path.read_text("utf-8").splitlines())
    return [(text, label.removeprefix("__label__")) for label, _, text in lines]


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return file.getvalue()


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
