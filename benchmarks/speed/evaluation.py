"""The whole suite of evaluations for word vectors."""

from collections import Counter

from benchmarks.data import SCRATCH, data_folder, wikipedia
from benchmarks.measure import THREADS, alternate, run
from benchmarks.peers import gramlet
from benchmarks.results import table, target

_WORDS, _DIM, _SECONDS = 50_000, 100, 60
_FOLDERS = (
    *("word_similarity", "analogy", "outlier", "sentence_similarity", "sentence_completion"),
    *("classification/sst2", "probes"),
)


def suite(rounds: int) -> None:
    trained, model, data = SCRATCH / "all.gramlet", SCRATCH / "suite.vec", SCRATCH / "suite"
    flags = "--dim", _DIM, "--epochs", 1, "--no-subwords", "--threads", THREADS
    run(gramlet("train", "words", wikipedia(), "-o", trained, *flags))
    run(gramlet("compress", trained, "-o", model, "--max-rows", _WORDS, "--no-quantize"))
    if (words := run(gramlet("info", model, "--json")).json()["words"]) != _WORDS:
        raise ValueError(f"the corpus gave {words:,} words, not {_WORDS:,}")
    data.mkdir()
    for folder in _FOLDERS:
        (data / folder.rpartition("/")[2]).symlink_to(data_folder().resolve() / folder)

    page = SCRATCH / "report.html"
    figures, report = alternate(
        rounds,
        (gramlet("evaluate", model, data, "--json"), None),
        (gramlet("report", model, "--data", data, "-o", page), page),
    )
    tasks = Counter(each["task"] for each in figures.json_lines())
    table(
        f"Every evaluation of {_WORDS:,} words by {_DIM} dimensions, from a .vec file",
        ["Command", "Seconds", "Peak MB"],
        [
            [name, f"{each.seconds:.1f}", f"{each.megabytes:.0f}"]
            for name, each in (("`evaluate`", figures), ("`report`", report))
        ],
    )
    print("Files and folders:", ", ".join(f"{count} {task}" for task, count in tasks.items()))
    slowest = max(figures.seconds, report.seconds)
    target(f"The whole suite in under {_SECONDS} s", f"{slowest:.1f} s", slowest < _SECONDS)
