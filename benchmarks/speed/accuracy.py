"""The default classifier, untuned, against fastText's autotune and a tuned SVM."""

import hashlib
import json
import re
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.data import (
    SCRATCH,
    TEN_SETS,
    Split,
    classification,
    read_lines,
    tokenized,
    write_lines,
)
from benchmarks.measure import THREADS, alternate, run
from benchmarks.peers import PROGRAMS, gramlet, peer, python
from benchmarks.results import table, target

AUTOTUNE_SECONDS = 60

_LABEL = r"__label__\S+"
_OURS, _SMALL = SCRATCH / "ours.gramlet", SCRATCH / "small.gramlet"


def untuned(rounds: int) -> None:
    results = [_results(name, rounds) for name in TEN_SETS]
    columns = {key: [result[key] for result in results] for key in results[0]}
    rows = [
        [
            name,
            *(result[key] for key in ("precision", "svm", "autotune", "calibration")),
            f"{result['seconds']:.1f} s",
            f"{result['size']:.0f} MB",
            f"{result['small_size']:.1f} MB, {result['small_precision']:.3f}",
        ]
        for name, result in zip(TEN_SETS, results, strict=True)
    ]
    means = [mean(columns[key]) for key in ("precision", "svm", "autotune")]
    header = ["Set", "gramlet", "SVM", "fastText's autotune", "Calibration error", "Training"]
    table("P@1", [*header, "File", "Compressed"], [*rows, ["Mean", *means, "", "", "", ""]])

    ours, svm, _ = means
    target("Mean P@1 at least the SVM's", f"{ours:.3f} and {svm:.3f}", ours >= max(svm, 0.889))
    gap = min(result["precision"] - result["svm"] for result in results)
    target("No set more than 2 points below the SVM", f"{100 * gap:+.1f} at worst", gap >= -0.02)
    size = max(columns["size"])
    target("Each model under 150 MB", f"{size:.0f} MB", size < 150)
    size = max(columns["small_size"])
    loss = max(result["precision"] - result["small_precision"] for result in results)
    measured = f"{size:.3f} MB and {100 * loss:.1f} points at worst"
    target("Compressed, under 5 MB and within a point", measured, size < 5 and loss <= 0.01)
    error = mean(columns["calibration"][1:])
    target("Calibration error at most 0.05 on single-label sets", f"{error:.3f}", error <= 0.05)


def _results(name: str, rounds: int) -> dict[str, Any]:
    train, test = classification(name)
    command = gramlet("train", "classifier", train, "-o", _OURS, "--threads", THREADS)
    (training,) = alternate(rounds, (command, _OURS))
    run(gramlet("compress", _OURS, "-o", _SMALL))
    whole, small = (run(gramlet("evaluate", x, test, "--json")).json() for x in (_OURS, _SMALL))
    return {
        "precision": whole["precision"],
        "calibration": whole["calibration_error"],
        "seconds": training.seconds,
        "size": _OURS.stat().st_size / 1e6,
        "small_size": _SMALL.stat().st_size / 1e6,
        "small_precision": small["precision"],
        "svm": svm_precision(name),
        "autotune": _autotuned_precision(name),
    }


def svm_precision(name: str) -> float:
    """The SVM takes minutes and is repeatable, so its figure is kept with the peers."""
    files = [PROGRAMS / "svm.py", *classification(name)]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    if not (kept := python().parents[1] / f"svm-{digest[:16]}").exists():
        kept.write_text(run(peer("svm", *classification(name))).output)
    return float(kept.read_text())


def _autotuned_precision(name: str) -> float:
    """Autotune searches with every fifth example held out. Its best settings then get them all."""
    train, test = _for_fasttext(classification(name))
    lines = read_lines(train)
    valid = write_lines("autotune.valid", lines[::5])
    rest = write_lines("autotune.train", (x for number, x in enumerate(lines) if number % 5))
    options = {"autotuneDuration": AUTOTUNE_SECONDS, "thread": THREADS}
    return float(run(peer("autotune", rest, valid, train, test, json.dumps(options))).output)


def _for_fasttext(split: Split) -> Split:
    """Return the files as fastText's tutorial prepares them, with Chinese cut into characters."""

    def prepared(line: str) -> str:
        text = re.sub(r"[\u3040-\u30ff\u4e00-\u9fff]", r" \g<0> ", re.sub(_LABEL, "", line))
        return " ".join([*re.findall(_LABEL, line), tokenized(text)])

    return Split(*(write_lines(f"{x.name}.tokens", map(prepared, read_lines(x))) for x in split))
