"""Classifiers that learn from a distilled static embedding, by the number of examples."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks.data import SCRATCH, TEN_SETS, classification, contents, unlabelled
from benchmarks.measure import run
from benchmarks.peers import PROGRAMS, peer
from benchmarks.results import table, target
from benchmarks.speed.distillation import student
from gramlet import Classifier, StaticEmbedding

SIX_SETS = "banking77", "clinc150", "ag_news", "sst2", "trec", "dbpedia_sample"

_DRAWS = 5
_AIMS = {5: 0.69, 20: 0.79}


def few_examples(_rounds: int) -> None:
    static = StaticEmbedding.load(student())
    for size, aim in _AIMS.items():
        rows = [
            [name, *_figures(name, size, None), *_figures(name, size, static)] for name in SIX_SETS
        ]
        means = np.mean([row[1:] for row in rows], axis=0).tolist()
        header = ["Set", "Plain", "Calibration error", "`--pretrained`", "Calibration error"]
        table(f"{size} examples a label", header, [*rows, ["Mean", *means]])
        target(f"With {size} a label, mean P@1 of {aim}", f"{means[2]:.4f}", means[2] >= aim)


def against_model2vec(rounds: int) -> None:
    """Its classifier takes minutes, so each round is one draw."""
    static, draws = StaticEmbedding.load(student()), min(rounds, _DRAWS)
    static.save(folder := f"{SCRATCH}/student/")
    for size in _AIMS:
        rows = []
        for name in SIX_SETS:
            files = classification(name).test, *(_draw(name, size, seed) for seed in range(draws))
            command = peer("model2vec_classifier", folder, *files, environment="static-training")
            theirs = mean(json.loads(run(command).output.splitlines()[-1]))
            rows.append((name, _figures(name, size, static, draws)[0], theirs))
        table(f"{size} examples a label", ["Set", "gramlet", "model2vec"], rows)
        ours, theirs = (mean(column) for column in list(zip(*rows, strict=True))[1:])
        target(
            f"With {size} a label, above model2vec", f"{ours:.3f} and {theirs:.3f}", ours > theirs
        )


def full_sets(_rounds: int) -> None:
    """One thread trains, so that the differences are not those of racing updates."""
    static, rows = StaticEmbedding.load(student()), []
    for name in TEN_SETS:
        train, test = classification(name)
        models = (Classifier.train(train, pretrained=each, threads=1) for each in (None, static))
        rows.append((name, *(model.evaluate(test).precision for model in models)))
    table("All the examples", ["Set", "Plain", "`--pretrained`"], rows)
    worst, average = min(row[2] - row[1] for row in rows), mean(row[2] for row in rows)
    target("No set lower by over half a point", f"{100 * worst:+.1f} at worst", worst >= -0.005)
    target("Mean P@1 above .90", f"{average:.4f}", average > 0.9)


def calls(rounds: int) -> None:
    timer = sys.executable, PROGRAMS / "time_predict.py", "gramlet"
    paths = SCRATCH / "plain.gramlet", SCRATCH / "pretrained.gramlet"
    for name in "banking77", "ag_news":
        for path, pretrained in zip(paths, (None, student()), strict=True):
            Classifier.train(_draw(name, 20, 0), pretrained=pretrained).save(path)
        texts = unlabelled(classification(name).test)
        times = [
            [run([*timer, path, texts]).json()["call"] for path in paths] for _ in range(rounds)
        ]
        plain, ours = map(median, zip(*times, strict=True))
        measured = f"{ours:.1f} µs and {plain:.1f} µs"
        target(
            f"{name}: a call takes at most twice a plain one's time", measured, ours <= 2 * plain
        )


def deep_averaging(_rounds: int) -> None:
    (train, test), valid = classification("sst2"), SCRATCH / "sst2.dev"
    valid.write_bytes(contents("classification/sst2/dev*"))
    models = (
        Classifier.train(
            train, valid=valid, hidden_layers=2, pretrained=student(), seed=seed, threads=1
        )
        for seed in range(3)
    )
    accuracy = mean(model.evaluate(test).precision for model in models)
    target("The deep averaging network on SST-2 gets .83", f"{accuracy:.4f}", accuracy >= 0.83)


def _figures(
    name: str, size: int, static: StaticEmbedding | None, draws: int = _DRAWS
) -> list[float]:
    """Return the mean accuracy and calibration error."""
    models = (
        Classifier.train(_draw(name, size, seed), pretrained=static, threads=1)
        for seed in range(draws)
    )
    results = [model.evaluate(classification(name).test) for model in models]
    figures: list[float] = np.mean(
        [(each.precision, each.calibration_error) for each in results], axis=0
    ).tolist()
    return figures


def _draw(name: str, size: int, seed: int) -> Path:
    """Return a file with `size` random training examples of each label."""
    lines, by_label = classification(name).train.read_bytes().split(b"\n")[:-1], defaultdict(list)
    for at in np.random.default_rng(seed).permutation(len(lines)):
        by_label[lines[at].split(b" ", 1)[0]].append(lines[at] + b"\n")
    path = SCRATCH / f"{name}-{size}-{seed}.train"
    path.write_bytes(b"".join(line for some in by_label.values() for line in some[:size]))
    return path
