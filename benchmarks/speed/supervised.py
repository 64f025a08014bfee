"""Training and compressing classifiers with fastText's settings, beside fastText."""

import json
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from benchmarks.data import SCRATCH, Split, classification, passages
from benchmarks.fasttext import program
from benchmarks.measure import THREADS, Command, Job, race, race_several, run
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import compare, target

MODULE = "gramlet.compat.fasttext"
TUNED = {"epoch": 25, "lr": 0.5, "wordNgrams": 2}

_PRESET = "--preset", "fasttext", "--epochs", 25, "--learning-rate", 0.5, "--word-ngrams", 2
_OURS, _THEIRS = SCRATCH / "ours.bin", SCRATCH / "theirs.bin"
_SETS: dict[str, Callable[[], Split]] = {
    "banking77": partial(classification, "banking77"),
    "cooking": partial(classification, "cooking"),
    "ag_news": partial(classification, "ag_news"),
    "passages": passages,
    "imdb": partial(classification, "imdb"),
}


def flags(options: Mapping[str, object]) -> list[object]:
    options = {**options, "thread": THREADS, "verbose": 0}
    return [word for name, value in options.items() for word in (f"-{name}", value)]


def command(side: Command, name: str, source: Path, model: Path, options: Mapping) -> Job:
    """Return a command of fastText's that writes `model`, for its program or for ours."""
    return [*side, name, "-input", source, "-output", model.with_suffix(""), *flags(options)], model


def training(rounds: int) -> None:
    gaps = []
    for name, make in _SETS.items():
        (source, test), options = make(), json.dumps(TUNED | {"thread": THREADS})
        ours = command(gramlet("fasttext"), "supervised", source, _OURS, TUNED)
        theirs = command([program()], "supervised", source, _THEIRS, TUNED)
        gaps += _compared(name, {"`fasttext supervised`": ours}, theirs, test, rounds)
        if name == "ag_news":  # The module, unlike the program, writes no `.vec`.
            job = "train_supervised", source
            module = [sys.executable, PROGRAMS / "fasttext_train.py", *job, _OURS, options, MODULE]
            own = SCRATCH / "own.bin"
            preset = gramlet("train", "classifier", source, "-o", own, *_PRESET)
            ways = {
                "`train_supervised`": (module, _OURS),
                "`--preset fasttext`": ([*preset, "--threads", THREADS], own),
            }
            theirs = peer("fasttext_train", *job, _THEIRS, options), _THEIRS
            gaps += _compared(name, ways, theirs, test, rounds)
    target(
        "P@1 within a point of fastText's", f"{100 * min(gaps):+.1f} at worst", min(gaps) >= -0.01
    )


def _compared(name: str, ways: dict[str, Job], theirs: Job, test: Path, rounds: int) -> list[float]:
    """Time each way of training, and return how far its P@1 is above fastText's."""
    all_times, gaps = race_several(rounds, list(ways.values()), theirs), []
    other = _precision(theirs[1], test)
    for (way, (_, model)), times in zip(ways.items(), all_times, strict=True):
        gaps.append((mine := _precision(model, test)) - other)
        quality = f"P@1 {mine:.3f} / {other:.3f}"
        compare(
            "Train a classifier", f"{name}, {way}", "fastText", times, wanted=5, quality=quality
        )
    return gaps


def _precision(model: Path | None, test: Path) -> float:
    return float(run(peer("fasttext_test", model, test)).output)


def compressing(rounds: int) -> None:
    ours, theirs, gaps = _OURS.with_suffix(".ftz"), _THEIRS.with_suffix(".ftz"), []
    for name, rows in ("cooking", 100_000), ("ag_news", 100_000), ("ag_news", 0):
        source, test = classification(name)
        run(command(gramlet("fasttext"), "supervised", source, _THEIRS, TUNED)[0])
        pruning = {"input": str(source), "cutoff": rows, "retrain": True, "epoch": 5, "lr": 0.05}
        options = json.dumps({"qnorm": True, "thread": THREADS, **(pruning if rows else {})})
        limits = [source, "--max-rows", rows] if rows else ["--max-size", "1GB"]
        times = race(
            rounds,
            (gramlet("compress", _THEIRS, *limits, "-o", ours, "--threads", THREADS), ours),
            (peer("fasttext_train", "quantize", _THEIRS, theirs, options), theirs),
        )
        mine, other = _precision(ours, test), _precision(theirs, test)
        gaps.append(mine - other)
        sizes = " / ".join(f"{path.stat().st_size / 1e6:.1f}" for path in (ours, theirs))
        case = f"{name}, {f'{rows:,} rows, trained again' if rows else 'all rows'}"
        quality = f"P@1 {mine:.3f} / {other:.3f}, in {sizes} MB"
        compare("Compress a classifier", case, "fastText", times, wanted=4, quality=quality)
    target("As accurate, to half a point", f"{100 * min(gaps):+.1f} at worst", min(gaps) >= -0.005)
