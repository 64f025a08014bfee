"""Link prediction with default settings, beside the figures of Bordes et al. (2013)."""

from collections.abc import Iterator

from benchmarks.data import SCRATCH, knowledge_base
from benchmarks.measure import THREADS, Run, run
from benchmarks.peers import gramlet
from benchmarks.results import table, target

_PUBLISHED = {
    "structured": ("1011 / 985", ".685 / .805", 0.805),
    "transe": ("263 / 251", ".754 / .892", 0.892),
}
_MODEL = SCRATCH / "graph.gramlet"
_HEADER = ["Mean rank", "MRR", "Hits@10"]


def _train(name: str, method: str) -> Run:
    flags = "--method", method, "--threads", THREADS
    return run(gramlet("train", "graph", knowledge_base(name)[0], "-o", _MODEL, *flags))


def _evaluate(name: str, *flags: str) -> Run:
    train, valid, test = knowledge_base(name)
    known = "--known", train, "--known", valid
    return run(gramlet("evaluate", _MODEL, test, *known, "--threads", THREADS, "--json", *flags))


def _figures(ranking: Run) -> list[str]:
    raw, filtered = ranking.json()["raw"], ranking.json()["filtered"]
    digits = {"mean_rank": 1, "mrr": 3, "hits_at_10": 3}
    return [f"{raw[name]:.{n}f} / {filtered[name]:.{n}f}" for name, n in digits.items()]


def wn18(_: int) -> None:
    claims = []

    def rows() -> Iterator[list[object]]:
        for method, (*published, bar) in _PUBLISHED.items():
            training, ranking = _train("wn18", method), _evaluate("wn18")
            times = [f"{each.seconds:.1f} s" for each in (training, ranking)]
            yield [method, *_figures(ranking), *published, *times]
            hits, seconds = (
                ranking.json()["filtered"]["hits_at_10"],
                training.seconds + ranking.seconds,
            )
            claims.append((f"`{method}`, filtered hits@10 of {bar}", f"{hits:.3f}", hits >= bar))
            claims.append((f"`{method}`, all in 3 minutes", f"{seconds:.0f} s", seconds < 180))
            if method == "structured":
                ranking = _evaluate("wn18", "--kde")
                yield [
                    "structured, `--kde`",
                    *_figures(ranking),
                    "",
                    "",
                    "",
                    f"{ranking.seconds:.1f} s",
                ]

    header = ["Method", *_HEADER, "Published mean rank", "Published hits@10", "Training", "Ranking"]
    table("WN18, raw / filtered", header, rows())
    for claim in claims:
        target(*claim)


def other_sets(_: int) -> None:
    def rows() -> Iterator[list[object]]:
        for name in "umls", "kinship", "wn18rr", "fb15k-237":
            for method in _PUBLISHED:
                _train(name, method)
                yield [name, method, *_figures(_evaluate(name))]
                if name in ("umls", "kinship"):
                    yield [name, f"{method}, `--kde`", *_figures(_evaluate(name, "--kde"))]

    table("Other knowledge bases, raw / filtered", ["Set", "Method", *_HEADER], rows())
