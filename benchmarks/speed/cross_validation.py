"""Cross-validating a classifier, and finding mislabelled rows."""

import csv
import json
import random
from pathlib import Path

from benchmarks.data import SCRATCH, classification
from benchmarks.measure import THREADS, race, run
from benchmarks.peers import gramlet, peer
from benchmarks.results import compare, target

_CHANGED = 0.05


def five_folds(rounds: int) -> None:
    for name in "banking77", "imdb":
        source = classification(name).train
        ours = gramlet("cross-validate", source, "--json", "--threads", THREADS)
        theirs = peer("cross_validate", "svm", source, THREADS)
        times = race(rounds, (ours, None), (theirs, None))
        accuracies = json.loads(times.outputs[0])["precision"], float(times.outputs[1])
        quality = "Accuracy {:.3f} / {:.3f}".format(*accuracies)
        compare("Cross-validate", name, "scikit-learn", times, wanted=5, quality=quality)


def suspects(_rounds: int) -> None:
    listed = SCRATCH / "suspects.csv"
    for name in "trec", "ag_news", "banking77":
        source, changed = _with_changed_labels(name)
        run(gramlet("cross-validate", source, "--suspects", listed, "--threads", THREADS))
        with listed.open(encoding="utf-8-sig", newline="") as file:
            ours = [int(record["row"]) for record in csv.DictReader(file)]
        command = peer("cross_validate", "cleanlab", source, THREADS, environment="cleanlab")
        found, by_them = (
            len(changed.intersection(rows[: len(changed)])) for rows in (ours, run(command).json())
        )
        target(
            f"{name}: the first 5% of suspects hold as many changed labels as cleanlab's",
            f"{found} and {by_them} of {len(changed)}",
            found >= by_them,
        )


def _with_changed_labels(name: str) -> tuple[Path, set[int]]:
    """Return a training file in which some rows have another label, and those rows, from 1."""
    lines = classification(name).train.read_text().split("\n")[:-1]
    rows, generator = [line.split(" ", 1) for line in lines], random.Random(0)
    labels = sorted({label for label, _ in rows})
    changed = generator.sample(range(len(rows)), round(_CHANGED * len(rows)))
    for at in changed:
        rows[at][0] = generator.choice([label for label in labels if label != rows[at][0]])
    path = SCRATCH / f"{name}.changed"
    path.write_text("".join(f"{label} {text}\n" for label, text in rows))
    return path, {at + 1 for at in changed}
