"""A student of all-MiniLM-L6-v2, made from general text and judged on the STS benchmark.

`$GRAMLET_DISTILL_SECONDS` is the time budget. `$GRAMLET_STUDENT` names a student that is already
made, for the benchmarks that only use one.
"""

import csv
import gzip
import os
import random
import re
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.data import SCRATCH, contents, data_folder
from benchmarks.measure import THREADS, Run, run
from benchmarks.peers import gramlet
from benchmarks.results import target
from gramlet import load
from gramlet.metrics.values import spearman

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
_LIMIT_SECONDS = 20 * 60
_SENTENCES = {
    "classification/imdb/train.txt*": 45_000,
    "classification/ag_news/train-sample*": 40_000,
    "sentence_completion/holmes_train/*": 25_000,
    "corpus/documents/brown*": 17_000,
    "corpus/documents/reuters*": 8_000,
}


def from_minilm(rounds: int) -> None:
    """It runs once, whatever `rounds` is, since it takes minutes."""
    path, done = _distilled()
    target("Distilling takes at most 20 minutes", f"{done.seconds:.0f} s", done.seconds <= 1200)
    size = path.stat().st_size / 1e6
    target("The student takes at most 32 MB", f"{size:.1f} MB", size <= 32)
    texts, score = done.json()["history"][0]["texts"], sts_benchmark(path)
    measured = f"{score:.3f}, from {texts:,} texts in {done.megabytes:,.0f} MB of memory"
    target("Its Spearman on the STS benchmark's test set is .77 or more", measured, score >= 0.77)

    run(gramlet("compress", path, "-o", small := SCRATCH / "small.gramlet", "--max-size", "8MB"))
    size, kept = small.stat().st_size / 1e6, sts_benchmark(small)
    measured = f"{kept:.3f} at {size:.1f} MB"
    target("At 8 MB it is within .01 of that", measured, size <= 8 and kept >= score - 0.01)


def student() -> Path:
    return Path(os.environ.get("GRAMLET_STUDENT") or _distilled()[0])


def sts_benchmark(path: Path, part: str = "test") -> float:
    lines = contents(f"sentence_similarity/stsbenchmark/*-{part}.csv*").decode().splitlines()
    *sides, scores = zip(*csv.reader(lines), strict=True)
    first, second = map(load(path).embed, sides)
    return spearman((first * second).sum(axis=1), np.array(scores, float))


@cache
def _distilled() -> tuple[Path, Run]:
    path = SCRATCH / "student.gramlet"
    seconds = os.environ.get("GRAMLET_DISTILL_SECONDS", _LIMIT_SECONDS - 30)
    flags = "-o", path, "--seconds", seconds, "--threads", THREADS, "--json"
    return path, run(gramlet("distill", TEACHER, corpus(), *flags))


def corpus() -> Path:
    """Return a file of short texts of several kinds. None is in any STS or SICK file."""
    chance, banned = random.Random(0), _sts_texts()

    def short(text: str) -> str:
        if len(words := text.split()) > 24:
            start = chance.randrange(len(words) - (length := chance.randint(5, 18)))
            words = words[start : start + length]
        return " ".join(words)

    def some(texts: list[str], count: int) -> list[str]:
        chosen = chance.sample(texts, min(count, len(texts)))
        cut = (short(text) for text in chosen if _key(text) not in banned)
        # gramlet would cut a longer text again, into pieces that had not been checked.
        return [text for text in cut if _key(text) not in banned and len(text.encode()) <= 160]

    def lines(pattern: str) -> list[str]:
        return contents(pattern).decode(errors="replace").split("\n")

    texts = some([line for line in lines("corpus/enwiki15m/*") if len(line) > 100], 110_000)
    for pattern, count in _SENTENCES.items():
        whole = re.sub(r"__label__\S+", ". ", " ".join(lines(pattern)))
        texts += some([each for each in re.split(r"(?<=[.!?])\s+", whole) if len(each) > 15], count)
    treebank = lines("pos/en_ewt-ud-train*")
    texts += some([line[9:] for line in treebank if line.startswith("# text = ")], 12_000)
    phrases = lines("paraphrase/ppdb_phrases/ppdb_train*")
    texts += some([line.partition("|||")[0] for line in phrases], 20_000)
    (path := SCRATCH / "general.txt").write_text("\n".join(texts) + "\n")
    return path


def _sts_texts() -> set[str]:
    found = set()
    for path in data_folder().glob("sentence_similarity/*/*"):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        lines = data.decode(errors="replace").split("\n")
        rows = csv.reader(lines) if ".csv" in path.suffixes else (x.split("\t") for x in lines)
        found |= {_key(cell) for row in rows for cell in row}
    return found


def _key(text: str) -> str:
    return re.sub(r"\W+", "", text.lower())
