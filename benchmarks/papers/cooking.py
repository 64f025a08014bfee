"""The steps of fastText's tutorial on tagging cooking questions."""

import re
from collections.abc import Iterator
from statistics import mean
from typing import Any

import gramlet
from benchmarks.data import classification
from benchmarks.measure import THREADS
from benchmarks.results import table

_STEPS: list[tuple[str, bool, dict[str, Any], str]] = [
    ("Defaults", False, {}, ".124 / .054"),
    ("Lower case, punctuation split off", True, {}, ".164 / .072"),
    ("and 25 epochs", True, {"epochs": 25}, ".501 / .218"),
    ("or a rate of 1", True, {"learning_rate": 1.0}, ".563 / .245"),
    ("or both", True, {"epochs": 25, "learning_rate": 1.0}, ".585 / .255"),
    ("and bigrams", True, {"epochs": 25, "learning_rate": 1.0, "word_ngrams": 2}, ".599 / .261"),
    ("gramlet's defaults, on the raw text", False, {"preset": "gramlet"}, ""),
]


def tutorial(rounds: int) -> None:
    raw = [path.read_text() for path in classification("cooking")]
    cleaned = [re.sub(r"([.!?,'/()])", r" \1 ", text).lower() for text in raw]

    def rows() -> Iterator[list[object]]:
        for title, clean, settings, published in _STEPS:
            train, test = (text.split("\n") for text in (cleaned if clean else raw))
            options = {"preset": "fasttext", "threads": THREADS, **settings}
            models = [
                gramlet.Classifier.train(train, seed=seed, **options) for seed in range(rounds)
            ]
            cells = []
            for k in (1, 5):
                figures = [model.evaluate(test, k=k) for model in models]
                precision = mean(each.precision or 0 for each in figures)
                cells.append(f"{precision:.3f} / {mean(each.recall for each in figures):.3f}")
            yield [title, cells[0], published, cells[1]]

    table("The cooking tutorial", ["Step", "P@1 / R@1", "Published", "P@5 / R@5"], rows())
