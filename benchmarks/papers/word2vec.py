"""The comparisons of Mikolov et al. (2013a, 2013b), on a corpus some fifty times smaller."""

from collections.abc import Iterator

from benchmarks.data import SCRATCH, wikipedia
from benchmarks.measure import THREADS, run
from benchmarks.peers import gramlet
from benchmarks.quality import questions, semantic_and_syntactic
from benchmarks.results import table

_MODEL = SCRATCH / "words.w2v"


def _accuracy(*flags: object, share: float = 1) -> tuple[float, float, float]:
    """Return the accuracy on all of Google's analogies, the semantic ones, and the syntactic."""
    fixed = "--no-subwords", "--epochs", 3, "--threads", THREADS
    run(gramlet("train", "words", wikipedia(share), "-o", _MODEL, *fixed, *flags))
    result = run(gramlet("evaluate", _MODEL, questions(), "--max-words", 30_000, "--json")).json()
    return result["accuracy"], *semantic_and_syntactic(result["sections"])


def _skipgram(negatives: int = 5) -> list[object]:
    return [
        "--learning-rate",
        0.025,
        "--window",
        5,
        *(["--negatives", negatives] if negatives else []),
    ]


def architectures(_: int) -> None:
    cbow = ["--method", "cbow", "--learning-rate", 0.05, "--window", 5, "--negatives", 5]
    rows = [("CBOW", cbow, "24 / 64"), ("Skip-gram", _skipgram(), "55 / 59")]
    table(
        "Skip-gram against CBOW: analogies",
        ["Model", "Semantic", "Syntactic", "Published: 320M words, 640 dimensions"],
        (
            [title, *_accuracy(*flags, "--dim", 100)[1:], published]
            for title, flags, published in rows
        ),
    )


def losses(_: int) -> None:
    rows = [("sampled", 5, "59 → 60"), ("hierarchical", 0, "47 → 55"), ("nce", 5, "53")]

    def accuracies() -> Iterator[list[object]]:
        for loss, negatives, published in rows:
            flags = *_skipgram(negatives), "--loss", loss, "--dim", 100
            yield [
                loss,
                *(_accuracy(*flags, "--subsample", share)[0] for share in (0, 1e-4)),
                published,
            ]

    header = ["Loss", "No subsampling", "0.0001", "Published: 1B words, 300 dimensions"]
    table("Skip-gram's losses: analogies", header, accuracies())


def sizes(_: int) -> None:
    shares, flags = (
        (0.25, 0.5, 1),
        ("--method", "cbow", "--learning-rate", 0.05, "--window", 5, "--negatives", 5),
    )
    rows = (
        [dim, *(_accuracy(*flags, "--dim", dim, share=share)[0] for share in shares)]
        for dim in (50, 100, 300)
    )
    table(
        "CBOW by dimension and corpus size: analogies",
        ["Dimension", "4M", "8M", "15M tokens"],
        rows,
    )
