"""How good word and document vectors are."""

import sys
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.data import SCRATCH, classification, data_folder, reviews
from benchmarks.measure import run
from benchmarks.peers import PROGRAMS, gramlet, peer

INFERRED = SCRATCH / "documents.npz"


def questions() -> Path:
    return data_folder() / "analogy/questions-words.txt.gz"


def semantic_and_syntactic(sections: dict[str, Any]) -> tuple[float, float]:
    """Return the accuracy on each half of Google's analogies."""

    def pooled(syntactic: bool) -> float:
        half = [each for name, each in sections.items() if name.startswith("gram") == syntactic]
        right = sum((each["accuracy"] or 0) * each["covered"] for each in half)
        return float(right / sum(each["covered"] for each in half))

    return pooled(False), pooled(True)


def word_scores(model: Path) -> tuple[float, float]:
    """Return the mean Spearman of the similarity sets, and Google's analogies in 30,000 words."""
    sets = sorted(data_folder().glob("word_similarity/*.txt"))
    similarity = run(gramlet("evaluate", model, *sets, "--json")).json_lines()
    analogies = run(gramlet("evaluate", model, questions(), "--max-words", 30_000, "--json")).json()
    return mean(each["spearman"] for each in similarity), analogies["accuracy"]


def our_inference(model: Path) -> list[object]:
    return [sys.executable, PROGRAMS / "gramlet_job.py", "infer", model, reviews().test, INFERRED]


def review_error(vectors: Path = INFERRED) -> float:
    """Return the error on IMDB of the vectors that an inference saved."""
    return float(run(peer("sentiment", vectors, *classification("imdb"))).output)
