"""The kinds of paragraph vector of Le and Mikolov (2014), on a third as many IMDB reviews."""

from collections.abc import Iterator

from benchmarks.data import SCRATCH, reviews
from benchmarks.measure import THREADS, run
from benchmarks.peers import gramlet
from benchmarks.quality import our_inference, review_error
from benchmarks.results import table

_METHODS = {
    "dbow": "",
    "dbow --train-words": "",
    "dm-mean": "",
    "dm-sum": "8.06",
    "dm-concat": "7.63",
    "both": "7.42",
}


def methods(_: int) -> None:
    model = SCRATCH / "documents.gramlet"

    def rows() -> Iterator[list[object]]:
        for method, published in _METHODS.items():
            flags = "--method", *method.split(), "--epochs", 10, "--threads", THREADS
            seconds = run(
                gramlet("train", "documents", reviews().train, "-o", model, *flags)
            ).seconds
            run(our_inference(model))
            yield [method, f"{100 * review_error():.1f}", published, f"{seconds:.0f} s"]

    table(
        "Paragraph vectors on IMDB: error in percent",
        ["Method", "Error", "Published", "Training"],
        rows(),
    )
