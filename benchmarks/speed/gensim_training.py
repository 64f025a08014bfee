"""Training through the stand-in for gensim, beside gensim: the same script, on lists of tokens."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gramlet
from benchmarks.data import SCRATCH, classification, wikipedia, write_lines
from benchmarks.measure import THREADS, race_inside
from benchmarks.peers import PROGRAMS, peer
from benchmarks.quality import word_scores
from benchmarks.results import compare, target

_TOLERANCE = 0.01  # About what two seeds of one program differ by.
_Scorer = Callable[[Path], float]


class _Case(NamedTuple):
    title: str
    wanted: float
    data: Callable[[], tuple[Path, _Scorer]]
    settings: dict[str, Any]
    kind: str = "Word2Vec"


def _written(name: str, lines: Iterable[Iterable[object]]) -> Path:
    return write_lines(f"{name}.txt", (" ".join(map(str, line)) for line in lines))


def _agreement(groups: Any) -> _Scorer:
    """Return a scorer: the share of each key's ten nearest that are of its own group."""

    def score(path: Path) -> float:
        model = gramlet.load(path)
        keys = model.words[:2000]
        pairs = zip(keys, model.similar_batch(keys), strict=True)
        same = [groups[int(key)] == groups[int(near)] for key, found in pairs for near, _ in found]
        return float(np.mean(same))

    return score


@cache
def _text() -> tuple[Path, _Scorer]:
    return wikipedia(0.1), lambda path: word_scores(path)[0]


@cache
def _articles() -> tuple[Path, _Scorer]:
    lines = classification("dbpedia_sample").train.read_text().split("\n")[:-1]
    labels, texts = zip(*(line.split(" ", 1) for line in lines), strict=True)
    words = (re.findall(r"\w+", text.lower()) for text in texts)
    return _written("articles", words), _agreement(labels)


@cache
def _walks(nodes: int) -> tuple[Path, _Scorer]:
    """Walks of 80 steps on a graph of communities of 20. Half of the edges are random."""
    random, groups = np.random.default_rng(0), np.arange(nodes) // 20
    starts = np.repeat(np.arange(nodes), 5)
    near = 20 * groups[starts] + random.integers(20, size=len(starts))
    ends = np.where(random.random(len(starts)) < 0.5, near, random.integers(nodes, size=len(near)))
    sources, targets = np.append(starts, ends), np.append(ends, starts)
    targets, degrees = targets[np.argsort(sources)], np.bincount(sources)
    steps = [random.permutation(np.arange(5000) % nodes)]
    for _ in range(79):
        at = steps[-1]
        steps.append(targets[(degrees.cumsum() - degrees)[at] + random.integers(degrees[at])])
    return _written(f"walks{nodes}", np.transpose(steps)), _agreement(groups)


@cache
def _baskets() -> tuple[Path, _Scorer]:
    """Baskets of 1,000 items of uneven popularity. A quarter of a basket is from one aisle."""
    random, groups = np.random.default_rng(0), np.arange(1000) % 50
    popularity = 1 / np.arange(5, 1005)
    items = random.choice(1000, (40_000, 16), p=popularity / popularity.sum())
    in_aisle = items // 50 * 50 + random.integers(50, size=(len(items), 1))
    items = np.where(random.random(items.shape) < 0.25, in_aisle, items).tolist()
    sizes = random.integers(2, 17, len(items))
    baskets = (dict.fromkeys(row[:size]) for row, size in zip(items, sizes, strict=True))
    return _written("baskets", baskets), _agreement(groups)


_NODE2VEC = {"sg": 1, "vector_size": 128, "window": 10, "min_count": 0, "epochs": 1}
_DEEPWALK = {"hs": 1, "vector_size": 128, "alpha": 0.05, "min_count": 1, "epochs": 1}
_TEXTS = [
    _Case("Skip-gram", 8, _text, {"sg": 1}),
    _Case("CBOW", 4, _text, {}),
    _Case("Doc2Vec, dm", 4, _articles, {}, "Doc2Vec"),
    _Case("Doc2Vec, dbow", 4, _articles, {"dm": 0}, "Doc2Vec"),
]
_ITEMS = [
    _Case("node2vec, 100 nodes", 5, lambda: _walks(100), _NODE2VEC),
    _Case("node2vec, 1,000 nodes", 5, lambda: _walks(1000), _NODE2VEC),
    _Case("karateclub's DeepWalk, 1,000 nodes", 5, lambda: _walks(1000), _DEEPWALK),
    _Case("Baskets", 5, _baskets, {"sg": 1, "window": 1000}),
]


def _compare(job: str, cases: list[_Case], rounds: int) -> None:
    worse, files = [], (SCRATCH / "a.w2v", SCRATCH / "b.w2v")
    for title, wanted, data, settings, kind in cases:
        corpus, score = data()
        script = kind, corpus, json.dumps(settings | {"workers": THREADS})
        program = sys.executable, PROGRAMS / "gensim_script.py"
        times = race_inside(
            rounds,
            [*program, "gramlet.compat.gensim", *script, files[0]],
            peer("gensim_script", "gensim", *script, files[1]),
        )["training"]
        ours, theirs = map(score, files)
        worse += [title] if ours < theirs - _TOLERANCE else []
        quality = f"Quality {ours:.3f} / {theirs:.3f}"
        compare(job, title, "gensim", times, wanted=wanted, quality=quality)
    target("As good as gensim's", f"not {'; '.join(worse)}" if worse else "every case", not worse)


def on_text(rounds: int) -> None:
    _compare("Run a gensim script on text", _TEXTS, rounds)


def on_items(rounds: int) -> None:
    _compare("Run a gensim script on walks or baskets", _ITEMS, rounds)
