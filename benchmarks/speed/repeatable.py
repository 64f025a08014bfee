"""Whether training gives the same file on any number of threads, and how long each takes."""

import hashlib
from collections.abc import Iterator

from benchmarks.data import SCRATCH, classification
from benchmarks.measure import THREADS, alternate
from benchmarks.peers import gramlet
from benchmarks.results import table, target
from benchmarks.speed.regressor import graded

_THREADS = 1, THREADS, 16
_MOST_SLOWING = 1.25


def on_any_threads(rounds: int) -> None:
    sources = {
        ("classifier", "banking77"): classification("banking77").train,
        ("classifier", "ag_news"): classification("ag_news").train,
        ("classifier", "imdb"): classification("imdb").train,
        ("regressor", "sst5"): graded("sst5").train,
    }
    models = [SCRATCH / f"threads-{count}.gramlet" for count in _THREADS]
    same, slowing = [], []

    def rows() -> Iterator[list[object]]:
        for (kind, name), source in sources.items():
            jobs = (
                (gramlet("train", kind, source, "-o", model, "--threads", count), model)
                for count, model in zip(_THREADS, models, strict=True)
            )
            seconds = [each.seconds for each in alternate(rounds, *jobs)]
            same.append(len({hashlib.sha256(x.read_bytes()).digest() for x in models}) == 1)
            slowing.append(seconds[-1] / seconds[1])
            yield [f"{name}, {kind}", *(f"{x:.2f} s" for x in seconds), "yes" if same[-1] else "no"]

    header = ["Set", "1 thread", *(f"{count} threads" for count in _THREADS[1:]), "Same bytes"]
    table("Training on any number of threads", header, rows())
    target("The same bytes on any number of threads", f"{sum(same)} of {len(same)}", all(same))
    claim = f"{_THREADS[-1]} threads take at most a quarter longer than {THREADS}"
    target(claim, f"{max(slowing):.2f} times at worst", max(slowing) <= _MOST_SLOWING)
