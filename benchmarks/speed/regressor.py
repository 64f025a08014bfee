"""The regressor beside ridge regression, and beside a classifier of the same grades."""

import re
import sys
from functools import cache
from statistics import median

import numpy as np

from benchmarks.data import SCRATCH, Split, classification, unlabelled
from benchmarks.measure import THREADS, alternate, run
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import target
from gramlet import Classifier
from gramlet.metrics.values import spearman

_SENTIMENTS = "very_negative", "negative", "neutral", "positive", "very_positive"
_RATING = re.compile(r"(?<![\d/.])(10|\d(?:\.\d)?) ?(?:/|out of) ?10(?![\d/])")
_NOISE = 1.05  # Two timings that differ by less than this factor count as equal.


def against_others(rounds: int) -> None:
    for name in "sst5", "imdb":
        train, test = graded(name)
        models = {kind: SCRATCH / f"{kind}.gramlet" for kind in ("regressor", "classifier")}
        commands = (
            (gramlet("train", kind, train, "-o", path, "--threads", THREADS), path)
            for kind, path in models.items()
        )
        _compare(f"{name}: training", "s", *(each.seconds for each in alternate(rounds, *commands)))

        timer, texts = [sys.executable, PROGRAMS / "time_predict.py", "gramlet"], unlabelled(train)
        times = [
            [run([*timer, path, texts]).json() for path in models.values()] for _ in range(rounds)
        ]
        for way, job in ("call", "a single call"), ("batch", "a text in a batch"):
            medians = (median(each[way] for each in side) for side in zip(*times, strict=True))
            _compare(f"{name}: {job}", "µs", *medians)

        ours = run(gramlet("evaluate", models["regressor"], test, "--json")).json()["spearman"]
        rows = [line.split(" ", 1) for line in test.read_text().split("\n")[:-1]]
        answers = Classifier.load(models["classifier"]).predict_batch([t for _, t in rows], k=-1)
        expected = [sum(float(label) * chance for label, chance in each) for each in answers]
        grades = [float(label.removeprefix("__label__")) for label, _ in rows]
        others = {
            "ridge regression on TF-IDF": float(run(peer("ridge", train, test)).output),
            "the classifier's expected grade": spearman(np.array(expected), np.array(grades)),
        }
        for other, theirs in others.items():
            claim = f"{name}: the regressor's Spearman is at least that of {other}"
            target(claim, f"{ours:.3f} and {theirs:.3f}", ours >= theirs)


def _compare(job: str, unit: str, ours: float, theirs: float) -> None:
    measured = f"{ours:.2f} {unit} and {theirs:.2f} {unit}"
    target(f"{job} is as fast as the classifier's", measured, ours <= _NOISE * theirs)


@cache
def graded(name: str) -> Split:
    """Return sst5 with grades of 0 to 4, or IMDB's reviews that say "7/10", with that cut out."""
    split = Split(SCRATCH / f"{name}-grades.train", SCRATCH / f"{name}-grades.test")
    for source, path in zip(classification(name), split, strict=True):
        lines = []
        for line in source.read_text().split("\n")[:-1]:
            label, text = line.removeprefix("__label__").split(" ", 1)
            if name == "sst5":
                lines.append(f"__label__{_SENTIMENTS.index(label)} {text}\n")
            elif ratings := _RATING.findall(text):
                lines.append(f"__label__{round(float(ratings[-1]))} {_RATING.sub('', text)}\n")
        path.write_text("".join(lines))
    return split
