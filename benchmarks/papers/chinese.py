"""An informal comparison of ways to classify Chinese with fastText, repeated on public data."""

import functools
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import gramlet
from benchmarks.data import SCRATCH, classification
from benchmarks.measure import THREADS
from benchmarks.results import table

_SETS = ("zh_thucnews_titles", "zh_smp2017")
_CHARACTERS = {"tokenizer": "characters"}
_BIGRAMS = {**_CHARACTERS, "epochs": 30, "word_ngrams": 2}
_ROWS: list[tuple[str, dict[str, Any], str]] = [
    ("Unsegmented", {"tokenizer": "whitespace"}, ".264"),
    ("jieba words", {"tokenizer": "jieba"}, ".768"),
    ("Characters, as in the rows below", _CHARACTERS, ".772"),
    ("Rate 0.3", {**_CHARACTERS, "learning_rate": 0.3}, ".748"),
    ("25 epochs", {**_CHARACTERS, "epochs": 25}, ".827"),
    ("25 epochs, no punctuation", {**_CHARACTERS, "epochs": 25, "drop_punctuation": True}, ".801"),
    ("30 epochs, bigrams", _BIGRAMS, ".821"),
    ("The same, hierarchical", {**_BIGRAMS, "loss": "hierarchical"}, ".761"),
    ("Pretrained character vectors", {**_CHARACTERS, "pretrained": True}, ".862"),
    ("The same, 30 epochs, bigrams", {**_BIGRAMS, "pretrained": True}, ".909"),
    ("30 epochs, bigrams, rate 0.5", {**_BIGRAMS, "learning_rate": 0.5}, ""),
    ("The same, dropout 0.5", {**_BIGRAMS, "learning_rate": 0.5, "dropout": 0.5}, ""),
    ("The same, weight decay 0.0001", {**_BIGRAMS, "learning_rate": 0.5, "weight_decay": 1e-4}, ""),
    ("gramlet's defaults", {"preset": "gramlet"}, ""),
    ("gramlet's defaults, no dropout", {"preset": "gramlet", "dropout": 0.0}, ""),
]


@functools.cache
def _character_vectors() -> Path:
    """The report's were trained on far more text. Here there are only the two training files."""
    sources = [classification(name).train for name in _SETS]
    options = {"subwords": None, "dim": 300, "epochs": 20, "subsample": 1e-3, "threads": THREADS}
    gramlet.WordVectors.train(sources, **_CHARACTERS, **options).save(SCRATCH / "characters.vec")
    return SCRATCH / "characters.vec"


def comparison(rounds: int) -> None:
    def accuracies(name: str, settings: dict[str, Any]) -> str:
        split, options = (
            classification(name),
            {"preset": "fasttext", "threads": THREADS, **settings},
        )
        if options.get("pretrained"):
            options["pretrained"] = _character_vectors()
        models = [
            gramlet.Classifier.train(split.train, seed=seed, **options) for seed in range(rounds)
        ]
        means = (mean(model.evaluate(part).precision or 0 for model in models) for part in split)
        return " / ".join(f"{value:.3f}" for value in means)

    def rows() -> Iterator[list[object]]:
        for title, settings, published in _ROWS:
            yield [title, *(accuracies(name, settings) for name in _SETS), published]

    table("Chinese: training / test accuracy", ["Input and settings", *_SETS, "Reported"], rows())
