"""Training and compressing classifiers."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

from benchmarks.data import SCRATCH, TEN_SETS, classification
from benchmarks.measure import THREADS, alternate, run, table, target
from benchmarks.peers import gramlet, peer

TUNED = ("--preset", "fasttext", "--epochs", 25, "--learning-rate", 0.5, "--word-ngrams", 2)
THEIRS = SCRATCH / "theirs.bin"

_SVM_CHARACTERS = {"langid75": [4], "zh_thucnews_titles": [2]}


def train(name: str, model: Path, *options: object) -> list[object]:
    source = classification(name).train
    return gramlet("train", "classifier", source, "-o", model, "--threads", THREADS, *options)


def tuned_fasttext(name: str, model: Path) -> list[object]:
    options = json.dumps({"epoch": 25, "lr": 0.5, "wordNgrams": 2, "thread": THREADS})
    return peer("fasttext_train", "train_supervised", classification(name).train, model, options)


def _evaluation(name: str, model: Path) -> Any:
    return run(gramlet("evaluate", model, classification(name).test, "--json")).json()


def _judged_by_fasttext(name: str, model: Path) -> float:
    return float(run(peer("fasttext_test", model, classification(name).test)).output)


def _megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6


def defaults(rounds: int) -> None:
    ours, small = SCRATCH / "ours.gramlet", SCRATCH / "small.gramlet"
    results: list[dict[str, Any]] = []

    def rows() -> Iterator[list[object]]:
        for name in TEN_SETS:
            mine, other = alternate(
                rounds, (train(name, ours), ours), (tuned_fasttext(name, THEIRS), THEIRS)
            )
            svm = float(
                run(peer("svm", *classification(name), *_SVM_CHARACTERS.get(name, []))).output
            )
            run(gramlet("compress", ours, "-o", small))
            figures = _evaluation(name, ours)
            result = {
                "precision": figures["precision"],
                "svm": svm,
                "fasttext": _judged_by_fasttext(name, THEIRS),
                "error": figures["calibration_error"],
                "seconds": mine.seconds,
                "their_seconds": other.seconds,
                "size": _megabytes(ours),
                "small_size": _megabytes(small),
                "small_precision": _evaluation(name, small)["precision"],
            }
            results.append(result)
            yield [
                name,
                *(result[key] for key in ("precision", "svm", "fasttext", "error")),
                *(f"{each.seconds:.2f} s, {each.megabytes:.0f} MB" for each in (mine, other)),
                f"{result['size']:.0f} MB",
                f"{result['small_size']:.1f} MB, {result['small_precision']:.3f}",
            ]

    header = ["Set", "P@1", "SVM", "fastText", "Calibration error", "Training", "fastText's"]
    table("Default settings", [*header, "File", "Compressed"], rows())

    def column(key: str) -> list[float]:
        return [result[key] for result in results]

    precision, svm = mean(column("precision")), mean(column("svm"))
    measured = f"{precision:.4f}; the SVM has {svm:.4f} and fastText {mean(column('fasttext')):.4f}"
    target("Mean P@1 at least the SVM's", measured, precision >= max(svm, 0.889))
    gap = min(result["precision"] - result["svm"] for result in results)
    target("No set more than 2 points below the SVM", f"{100 * gap:+.1f} at worst", gap >= -0.02)
    ratio = sum(column("their_seconds")) / sum(column("seconds"))
    target("Training 4x tuned fastText, the ten sets together", f"{ratio:.1f}x", ratio >= 4)
    target("Each model under 150 MB", f"{max(column('size')):.0f} MB", max(column("size")) < 150)
    size = max(column("small_size"))
    loss = max(result["precision"] - result["small_precision"] for result in results)
    measured = f"{size:.3f} MB and {100 * loss:.1f} points at worst"
    target("Compressed, under 5 MB and within a point", measured, size < 5 and loss <= 0.01)
    error = mean(column("error")[1:])
    target("Calibration error at most 0.05 on single-label sets", f"{error:.3f}", error <= 0.05)


def preset(rounds: int) -> None:
    ours = SCRATCH / "ours.bin"
    ratios, gaps, memories = [], [], []

    def rows() -> Iterator[list[object]]:
        for name in ("imdb", "cooking", "ag_news"):
            runs = alternate(
                rounds, (train(name, ours, *TUNED), ours), (tuned_fasttext(name, THEIRS), THEIRS)
            )
            precisions = [_judged_by_fasttext(name, model) for model in (ours, THEIRS)]
            ratios.append(runs[1].seconds / runs[0].seconds)
            gaps.append(precisions[0] - precisions[1])
            memories.append(runs[0].megabytes / runs[1].megabytes)
            costs = (f"{each.seconds:.2f} s, {each.megabytes:.0f} MB" for each in runs)
            yield [name, *costs, f"{ratios[-1]:.1f}x", *precisions]

    header = ["Set", "gramlet", "fastText", "Ratio", "P@1", "fastText's P@1"]
    table("The fasttext preset", header, rows())
    ratio = geometric_mean(ratios)
    measured = f"{ratio:.1f}x, and {min(ratios):.1f}x at worst"
    target("4x fastText, and no set under 2x", measured, ratio >= 4 and min(ratios) >= 2)
    target("P@1 within a point", f"{100 * min(gaps):+.1f} at worst", min(gaps) >= -0.01)
    target("No more memory", f"{max(memories):.2f} of fastText's at worst", max(memories) <= 1)


def compress(rounds: int) -> None:
    ours, theirs = SCRATCH / "ours.ftz", SCRATCH / "theirs.ftz"
    ratios, gaps = [], []

    def rows() -> Iterator[list[object]]:
        for name, cutoff in (("cooking", 100_000), ("ag_news", 100_000), ("ag_news", 0)):
            source = classification(name).train
            if cutoff:
                run(tuned_fasttext(name, THEIRS))
            pruning = {
                "input": str(source),
                "cutoff": cutoff,
                "retrain": True,
                "epoch": 5,
                "lr": 0.05,
            }
            options = json.dumps({"qnorm": True, "thread": THREADS, **(pruning if cutoff else {})})
            flags = [source, "--max-rows", cutoff] if cutoff else ["--max-size", "1GB"]
            runs = alternate(
                rounds,
                (gramlet("compress", THEIRS, *flags, "-o", ours, "--threads", THREADS), ours),
                (peer("fasttext_train", "quantize", THEIRS, theirs, options), theirs),
            )
            precisions = [_judged_by_fasttext(name, model) for model in (ours, theirs)]
            ratios.append(runs[1].seconds / runs[0].seconds)
            gaps.append(precisions[0] - precisions[1])
            costs = [
                f"{each.seconds:.2f} s, {_megabytes(model):.1f} MB"
                for each, model in zip(runs, (ours, theirs), strict=True)
            ]
            kept = f"{cutoff:,}, trained again" if cutoff else "all"
            yield [name, kept, *costs, f"{ratios[-1]:.1f}x", *precisions]

    header = ["Set", "Rows kept", "gramlet", "fastText", "Ratio", "P@1", "fastText's P@1"]
    table("Compressing a model of fastText's", header, rows())
    target("4x fastText", f"{min(ratios):.1f}x at worst", min(ratios) >= 4)
    target("As accurate, to half a point", f"{100 * min(gaps):+.1f} at worst", min(gaps) >= -0.005)
