"""The public data sets, unpacked to plain files."""

import functools
import gzip
import os
import random
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

TEN_SETS = (
    *("cooking", "imdb", "ag_news", "banking77", "clinc150"),
    *("sst2", "trec", "dbpedia_sample", "langid75", "zh_thucnews_titles"),
)

_SCRATCH = tempfile.TemporaryDirectory(prefix="gramlet-benchmark-")
SCRATCH = Path(_SCRATCH.name)

_COOKING_TRAINING_LINES = 12_404
_PATTERNS = {
    "ag_news": ("train-sample*", "test.txt*"),
    "imdb": ("train.txt*", "test-sample*"),
    "zh_smp2017": ("train.txt*", "dev.txt*"),
}


class Split(NamedTuple):
    train: Path
    test: Path


def data_folder() -> Path:
    if not (folder := os.environ.get("GRAMLET_DATA")):
        sys.exit("set GRAMLET_DATA to the folder of data sets; see docs/benchmarks.md")
    return Path(folder)


def contents(pattern: str) -> bytes:
    """Return the matching files of the data folder, unpacked and joined."""
    if not (paths := sorted(data_folder().glob(pattern))):
        sys.exit(f"{data_folder()} has no {pattern}")
    unpack = {".gz": gzip.decompress}
    return b"".join(unpack.get(path.suffix, bytes)(path.read_bytes()) for path in paths)


@functools.cache
def classification(name: str) -> Split:
    if name == "cooking":
        lines = contents("classification/cooking/*").splitlines(keepends=True)
        parts = [
            b"".join(lines[:_COOKING_TRAINING_LINES]),
            b"".join(lines[_COOKING_TRAINING_LINES:]),
        ]
    else:
        patterns = _PATTERNS.get(name, ("train.txt*", "test.txt*"))
        parts = [contents(f"classification/{name}/{pattern}") for pattern in patterns]
    split = Split(SCRATCH / f"{name}.train", SCRATCH / f"{name}.test")
    for path, part in zip(split, parts, strict=True):
        path.write_bytes(part)
    return split


@functools.cache
def knowledge_base(name: str) -> list[Path]:
    """Return the files for training, validation and testing."""
    paths = {part: SCRATCH / f"{name}-{part}.txt" for part in ("train", "valid", "test")}
    for part, path in paths.items():
        path.write_bytes(contents(f"knowledge_base/{name}/{part}.txt*"))
    return list(paths.values())


def unlabelled(*paths: Path) -> Path:
    """Return a file of the texts in `paths`, without their labels."""
    texts = SCRATCH / f"{paths[0].name}.texts"
    texts.write_bytes(b"".join(re.sub(rb"__label__\S+ ", b"", path.read_bytes()) for path in paths))
    return texts


@functools.cache
def wikipedia(share: float = 1) -> Path:
    """Return the first `share` of the lines of enwiki15m."""
    lines = contents("corpus/enwiki15m/*").splitlines(keepends=True)
    path = SCRATCH / f"wikipedia-{share}.txt"
    path.write_bytes(b"".join(lines[: int(share * len(lines))]))
    return path


@functools.cache
def reviews() -> Split:
    """Return IMDB's reviews without labels, in lower case and with punctuation split off."""
    split = Split(*map(unlabelled, classification("imdb")))
    for path in split:
        write_lines(path.name, list(map(tokenized, read_lines(path))))
    return split


@functools.cache
def prose() -> Path:
    """Return 6M tokens of novels, Brown and Reuters, a paragraph or a document on each line.

    No kernel or default of word vectors or language models was tuned on this text.
    """
    lines = [paragraph for book in _books() for paragraph in book]
    for name in "brown", "reuters":
        lines += contents(f"corpus/documents/{name}*").decode().split("\n")[:-1]
    random.Random(0).shuffle(lines)
    return write_lines("prose.txt", lines)


@functools.cache
def passages() -> Split:
    """Return some 11,000 passages of 200 tokens from the 20 longest novels, labelled by novel."""
    books = sorted((" ".join(book).split() for book in _books()), key=len)[-20:]
    lines = [
        " ".join([f"__label__{number}", *tokens[start : start + 200]])
        for number, tokens in enumerate(books)
        for start in range(0, len(tokens), 200)
    ]
    random.Random(0).shuffle(lines)
    test = write_lines("passages.test", lines[:2000])
    return Split(write_lines("passages.train", lines[2000:]), test)


def _books() -> Iterator[list[str]]:
    """Yield the paragraphs of each novel of the Holmes corpus."""
    for path in sorted(data_folder().glob("sentence_completion/holmes_train/*")):
        text = gzip.decompress(path.read_bytes()).decode(errors="replace")
        yield list(filter(None, map(tokenized, re.split(r"\n\s*\n", text))))


def tokenized(text: str) -> str:
    """Return a text as the peers' manuals ask: in lower case, with punctuation split off."""
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def read_lines(path: Path) -> list[str]:
    return path.read_text().split("\n")[:-1]


def write_lines(name: str, lines: Iterable[str]) -> Path:
    (path := SCRATCH / name).write_text("".join(f"{line}\n" for line in lines))
    return path
