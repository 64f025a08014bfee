"""Nakatani's (2012) table of n-gram smoothing methods."""

from collections.abc import Iterator

from benchmarks.data import data_folder
from benchmarks.results import table, target
from gramlet.evaluate.smoothing import compare_smoothing

# For each order: alpha and its perplexity, the heuristic and the best discount with theirs, and
# the perplexity with modified discounts.
_PUBLISHED = {
    "brown": [
        "1.0000 1171.142 0.604 1171.068 1.000 1152.640 1155.159",
        "0.0031 1335.287 0.761 562.420 0.872 556.637 543.748",
        "0.0010 9491.406 0.881 549.436 0.965 542.305 520.433",
    ],
    "reuters": [
        "1.0000 854.850 0.564 855.384 1.000 850.667 850.833",
        "0.0018 207.485 0.670 143.591 0.704 143.527 142.154",
        "0.0004 512.933 0.762 93.349 0.799 93.246 89.477",
    ],
    "movie_reviews": [
        "1.0000 908.244 0.561 908.691 1.000 902.749 903.249",
        "0.0023 515.530 0.739 283.122 0.806 282.376 278.357",
        "0.0007 2735.080 0.851 239.729 0.918 238.210 230.498",
    ],
}


def nakatani(_: int) -> None:
    same: list[bool] = []

    def rows() -> Iterator[list[object]]:
        for name, published in _PUBLISHED.items():
            path = data_folder() / f"corpus/documents/{name}.txt.gz"
            results = compare_smoothing(path, protocol="nakatani")
            for order, expected in enumerate(published, 1):
                additive, heuristic, tuned, modified = (r for r in results if r.order == order)
                figures = additive.perplexity, *heuristic[2:], *tuned[2:], modified.perplexity
                cells = [f"{additive.parameter:.4f}", *(f"{figure:.3f}" for figure in figures)]
                same.extend(map(str.__eq__, cells, expected.split()))
                yield [f"{name} {order}", *cells]

    header = ["Corpus, order", "Alpha", "Additive", "D", "Heuristic", "Best D", "Tuned", "Modified"]
    table("Smoothing methods", header, rows())
    target("Every published figure, to the digit", f"{sum(same)} of {len(same)}", all(same))
