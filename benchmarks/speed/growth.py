"""How time and memory grow when one side of the data gets ten times as large."""

import functools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data import SCRATCH
from benchmarks.measure import run
from benchmarks.peers import PROGRAMS
from benchmarks.results import table, target

_ALLOWED = 15  # Ten, and room for sorting and for tables that leave the processor's cache.


class _Size(NamedTuple):
    rows: int
    length: int
    vocabulary: int
    labels: int


class _Kind(NamedTuple):
    model: str
    suffix: str
    rows: int
    settings: dict[str, Any]


def _kinds(model: str, suffix: str, rows: int, methods: str, **settings: Any) -> dict[str, _Kind]:
    return {
        f"{model}, {method}": _Kind(model, suffix, rows, {"method": method, **settings})
        for method in methods.split()
    }


KINDS = {
    "Classifier": _Kind("Classifier", ".labelled", 20_000, {"epochs": 1}),
    "Classifier, fasttext": _Kind("Classifier", ".labelled", 20_000, {"preset": "fasttext"}),
    "Classifier, deep": _Kind("Classifier", ".labelled", 2000, {"epochs": 1, "hidden_layers": 2}),
    **_kinds("WordVectors", ".txt", 20_000, "skipgram", epochs=1, phrases=[100]),
    **_kinds("WordVectors", ".txt", 2000, "svd", dim=26),
    **_kinds("WordVectors", ".txt", 2000, "nnse sparse forest", dim=26, epochs=1),
    **_kinds("WordVectors", ".txt", 500, "senna global-context", epochs=1),
    **_kinds("DocumentVectors", ".txt", 20_000, "both dm-concat", epochs=1),
    **_kinds("NgramModel", ".txt", 20_000, "modified-kneser-ney"),
    **_kinds("NeuralLanguageModel", ".txt", 200, "nnlm rnnlm lbl hlbl", epochs=1),
    **_kinds("GraphEmbedding", ".triples.tsv", 20_000, "structured transe", epochs=1),
    **_kinds("Charagram", ".pairs.tsv", 1000, "charagram paragram", epochs=1),
    **_kinds("Charagram", ".pairs.tsv", 100, "char-cnn char-lstm", epochs=1, dim=16),
    **_kinds("Tagger", ".conllu", 100, "charagram", epochs=1),
}


@functools.cache
def _file(size: _Size, suffix: str) -> Path:
    """Return random words, with Zipf's frequencies, in the layout that `suffix` names."""
    random = np.random.default_rng(0)
    letters = random.integers(97, 123, (size.vocabulary, 6), np.uint8)
    words = letters.view("S6").ravel().astype(str).astype(object)
    ranks = size.vocabulary ** random.random((size.rows, size.length))
    labels = random.integers(size.labels, size=size.rows)
    rows = zip(words[ranks.astype(int)].tolist(), labels, strict=True)
    half = size.length // 2
    lines = {
        ".txt": lambda row, _: " ".join(row),
        ".labelled": lambda row, label: f"__label__{label} {' '.join(row)}",
        ".triples.tsv": lambda row, label: f"{row[0]}\tr{label}\t{row[1]}",
        ".pairs.tsv": lambda row, _: f"{' '.join(row[:half])}\t{' '.join(row[half:])}",
        ".conllu": lambda row, label: "".join(
            f"{at}\t{word}\t_\tT{label}\t_\t_\t0\t_\t_\t_\n" for at, word in enumerate(row, 1)
        ),
    }
    path = SCRATCH / ("-".join(map(str, size)) + suffix)
    path.write_text("".join(lines[suffix](*row) + "\n" for row in rows))
    return path


def _measured(kind: _Kind) -> dict[str, list[float]]:
    """Return the seconds and megabytes at the usual size, and with each side grown."""
    usual = _Size(kind.rows, 20, kind.rows, 20)
    absent = {".txt": "labels", ".pairs.tsv": "labels", ".triples.tsv": "length"}.get(kind.suffix)
    sizes = {"warm-up": _Size(100, 20, 100, 20), "usual": usual} | {
        side: usual._replace(**{side: 10 * value})
        for side, value in usual._asdict().items()
        if side != absent
    }
    files = [_file(size, suffix) for size in sizes.values() for suffix in (kind.suffix, ".txt")]
    settings = json.dumps(kind.settings | {"threads": 1})
    command = [sys.executable, PROGRAMS / "grow.py", kind.model, settings, *files]
    results = run(command, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1").json_lines()
    return dict(zip(list(sizes)[1:], results, strict=True))


def tenfold(_rounds: int) -> None:
    misses = []

    def rows() -> Iterator[list[object]]:
        for title, kind in KINDS.items():
            costs = _measured(kind)
            usual = costs.pop("usual")
            factors = {side: np.divide(cost, usual) for side, cost in costs.items()}
            misses.extend(f"{title}: {side}" for side in factors if max(factors[side]) > _ALLOWED)
            cells = (
                "{:.1f} / {:.1f}".format(*factors[side]) if side in factors else ""
                for side in _Size._fields
            )
            yield [title, f"{kind.rows:,}", "{:.2f} s, {:.0f} MB".format(*usual), *cells]

    header = ["Model", "Rows", "Cost", *(f"10x {side}" for side in _Size._fields)]
    table("The factors by which time / memory grow", header, rows())
    target(f"No factor over {_ALLOWED}", "; ".join(misses) or "every cell", not misses)
