"""Unusual shapes of data: long documents, Chinese, many labels and many dimensions."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.data import SCRATCH, Split, classification, wikipedia, write_lines
from benchmarks.fasttext import program as fasttext_program
from benchmarks.measure import THREADS, Job, race, race_inside, run
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import compare
from benchmarks.speed.prediction import FASTEST
from benchmarks.speed.supervised import MODULE, command

_LOOK_UPS = "`model[word]`", "`word in model`"


def _split(name: str, train: list[str], test: list[str]) -> Split:
    return Split(write_lines(f"{name}.train", train), write_lines(f"{name}.test", test))


def _examples(path: Path) -> list[list[str]]:
    return [line.split(" ", 1) for line in path.read_text().split("\n")[:-1]]


def long_documents() -> Split:
    """Reviews of one label, joined into documents of 100 KB to 3 MB."""

    def joined(path: Path) -> Iterator[str]:
        examples = _examples(path)
        for label in sorted({label for label, _ in examples}):
            texts = iter(text for other, text in examples if other == label)
            for count in 80, 80, 160, 320, 640, 2400:
                yield " ".join([label, *(next(texts) for _ in range(count))])

    return _split("long", *(list(joined(path)) for path in classification("imdb")))


def chinese() -> Split:
    """Titles with a space after each character, which fastText needs."""
    parts = map(_examples, classification("zh_thucnews_titles"))
    return _split("zh", *([" ".join([label, *text]) for label, text in part] for part in parts))


def many_labels() -> Split:
    """Runs of 20 words, labelled with the stretch of Wikipedia that they are from."""
    words = wikipedia(0.2).read_text().split()
    train, test = (
        [
            " ".join([f"__label__{label}", *words[300 * label + at : 300 * label + at + 20]])
            for at in starts
            for label in range(0, 10_000, step)
        ]
        for starts, step in (((0, 40), 1), ((20,), 5))
    )
    return _split("labels", train, test)


_SHAPES: dict[str, tuple[Callable[[], Split], int, int]] = {  # with the epochs and dimensions
    "Long documents": (long_documents, 2, 100),
    "Chinese": (chinese, 25, 100),
    "10,000 labels": (many_labels, 1, 100),
    "300 dimensions": (lambda: classification("ag_news"), 5, 300),
}


def classifiers(rounds: int) -> None:
    for shape, (make, epochs, dim) in _SHAPES.items():
        files, ours, theirs = make(), SCRATCH / "ours.bin", SCRATCH / "theirs.bin"
        both: dict[str, Any] = {"dim": dim, "seed": 1}
        options = both | {"epoch": epochs, "lr": 0.5, "wordNgrams": 2, "thread": THREADS}
        options["bucket"] = 500_000
        settings = both | {"epochs": epochs, "learning_rate": 0.5, "word_ngrams": 2}
        settings |= {"buckets": 500_000, "preset": "fasttext", "threads": THREADS}
        program = [sys.executable, PROGRAMS / "time_classifier.py"]
        trainer = peer("time_classifier", "fasttext", *files, theirs, json.dumps(options))
        loaders = [
            peer("time_classifier", "fasttext_new", *files, theirs, "{}"),
            peer("time_classifier", "fasttext", *files, theirs, "{}", environment="turbo"),
        ]
        own = [*program, "gramlet", *files, ours, json.dumps(settings)]
        for job, times in race_inside(rounds, own, trainer, *loaders).items():
            compare("Classifiers on unusual data", f"{shape}, {job}", FASTEST, times)
        stand_in = [*program, MODULE, *files, theirs, "{}"]
        loaders.append(peer("time_classifier", "fasttext", *files, theirs, "{}"))
        for job, times in race_inside(rounds, stand_in, *loaders).items():
            case = f"{shape}, {job}, through `compat`"
            compare("Classifiers on unusual data", case, FASTEST, times)


def commands(rounds: int) -> None:
    """Whole processes. Each side predicts with the model that fastText trained."""
    model, large = SCRATCH / "theirs.bin", SCRATCH / "large.txt"

    def compared(case: str, ours: Job, theirs: Job) -> None:
        compare("Commands on unusual data", case, "fastText", race(rounds, ours, theirs))

    for shape, (make, epochs, dim) in _SHAPES.items():
        train, test = make()
        large.write_bytes(10 * test.read_bytes())
        options = {"epoch": epochs, "dim": dim, "lr": 0.5, "wordNgrams": 2, "bucket": 500_000}
        compared(
            f"{shape}, `fasttext supervised`",
            command(gramlet("fasttext"), "supervised", train, SCRATCH / "ours.bin", options),
            command([fasttext_program()], "supervised", train, model, options),
        )
        for ours, theirs, path in (
            ("predict", "predict-prob", test),
            ("predict", "predict-prob", large),
            ("evaluate", "test", large),
        ):
            compared(
                f"{shape}, `{ours}` on {path.stat().st_size / 1e6:.1f} MB",
                (gramlet(ours, model, path), None),
                ([fasttext_program(), theirs, model, path], None),
            )


def vectors_folder() -> Path:
    """Return what `time_vectors.py` reads: vectors of 300 dimensions, and texts."""
    folder = SCRATCH / "vectors"
    folder.mkdir(exist_ok=True)
    flags = "--dim", 300, "--epochs", 1, "--buckets", 500_000, "--min-count", 10
    run(gramlet("train", "words", wikipedia(0.2), "-o", folder / "words.bin", *flags))
    for suffix in ".vec", ".w2v":
        run(gramlet("convert", folder / "words.bin", "-o", folder / f"words{suffix}"))
    words = wikipedia().read_text().split()[-400_000:]
    for name, length in ("short", 20), ("long", 200_000):
        lines = (" ".join(words[at : at + length]) + "\n" for at in range(0, len(words), length))
        (folder / f"{name}.txt").write_text("".join(lines))
    return folder


def vectors(rounds: int) -> None:
    folder = vectors_folder()
    ours = [sys.executable, PROGRAMS / "time_vectors.py", "gramlet", folder]
    peers = [peer("time_vectors", library, folder) for library in ("gensim", "fasttext")]
    for case, times in race_inside(rounds, ours, *peers).items():
        # A look-up takes under a microsecond, and saving an array is bound by the disk.
        is_level = case in _LOOK_UPS or case in ("Saving `.bin`", "Saving its own format")
        compare("Use word vectors", case, "gensim or fastText", times, wanted=1 if is_level else 2)
