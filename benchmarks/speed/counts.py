"""Word vectors from co-occurrence counts."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, save_npz, vstack

from benchmarks.data import SCRATCH, data_folder, wikipedia
from benchmarks.measure import THREADS, alternate, run
from benchmarks.peers import gramlet, peer
from benchmarks.results import table, target
from gramlet import load, word_similarity
from gramlet.embedding.search import unit_rows
from gramlet.embedding.window_training import frequent_words
from gramlet.models.words.counts.coding import encode, first_dictionary, learn
from gramlet.models.words.counts.pmi import positive_pmi
from gramlet.models.words.counts.training import coded_rank, dictionary_words, penalty_for
from gramlet.models.words.settings import METHOD_DEFAULTS
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import read_texts
from gramlet.text.corpus import build_corpus
from gramlet.text.tokenizer import Tokenizer

_DIM = 52
_DEVELOPMENT = ("EN-MEN-TR-3k", "EN-MTurk-771", "EN-SimVerb-3500")
_FITTED = SCRATCH / "fitted.npy"


def _similarities(model: Any) -> tuple[float, float]:
    """Return the mean Spearman of the sets that defaults were chosen on, and of the others."""
    scores = {
        path.stem: word_similarity(model, path).spearman
        for path in data_folder().glob("word_similarity/*.txt")
    }
    development = [scores.pop(name) for name in _DEVELOPMENT]
    return statistics.mean(development), statistics.mean(scores.values())


def forest(rounds: int) -> None:
    path, results = SCRATCH / "a.gramlet", {}
    same_penalty = "--penalty", METHOD_DEFAULTS["forest"]["penalty"]
    cases = [(method,) for method in ("forest", "sparse", "nnse", "svd")]
    cases += [("sparse", *same_penalty), ("nnse", *same_penalty)]

    def rows() -> Iterator[list[object]]:
        for case in cases:
            flags = "--dim", _DIM, "--threads", THREADS, "--method", *case
            command = gramlet("train", "words", wikipedia(), "-o", path, *flags)
            (cost,), model = alternate(rounds, (command, path)), load(path)
            development, others = _similarities(model)
            results[case] = cost, others
            yield [
                *(case[0], f"{model.settings.get('penalty', '')}"),
                *(f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f} MB"),
                *(f"{(model.vectors != 0).mean():.0%}", development, others),
            ]

    header = ["Method", "Penalty", "Time", "Memory", "Non-zero"]
    header += ["Similarity, 3 development sets", "10 other sets"]
    table(f"Vectors from counts, 15M tokens, {_DIM} dimensions", header, rows())
    cost, ours = results[cases[0]]
    measured = f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"
    target("forest in 5 minutes and 4 GB", measured, cost.seconds < 300 and cost.megabytes < 4000)
    for title, rivals in ("their defaults", cases[1:3]), ("its penalty", cases[4:]):
        best = max(results[case][1] for case in rivals)
        claim = f"forest's similarity above sparse and nnse at {title}"
        target(claim, f"{ours:.3f} against {best:.3f}", ours > best)


def _timed(rounds: int, job: Callable[[], Any]) -> tuple[float, Any]:
    result, seconds = job(), []  # The first call loads the kernels.
    for _ in range(rounds):
        began = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


def _theirs(job: str, source: object, *arguments: object) -> tuple[float, Any]:
    seconds = float(run(peer("factorise", job, source, _FITTED, _DIM, *arguments)).output)
    return seconds, np.load(_FITTED)


def factorising(rounds: int) -> None:
    """Both sides start from the same matrix in memory, and only fitting is timed."""
    corpus = build_corpus(read_texts(wikipedia(), InputConfig()), Tokenizer("unicode"))
    matrix = positive_pmi(corpus, frequent_words(corpus, 5), 5, THREADS)
    _svd(matrix, rounds)
    rows = matrix.reduced(coded_rank(_DIM), np.random.default_rng(0), THREADS)
    _dictionary(unit_rows(rows[: dictionary_words(_DIM)]), rounds)


def _svd(matrix: Any, rounds: int) -> None:
    sparse = vstack(
        [
            csr_array((values, columns, offsets.astype(np.int32)), (len(offsets) - 1, matrix.size))
            for _, offsets, columns, values in matrix.blocks
        ]
    )
    save_npz(path := SCRATCH / "pmi.npz", sparse, compressed=False)
    mine, rows = _timed(rounds, lambda: matrix.reduced(_DIM, np.random.default_rng(0), THREADS))
    other, directions = _theirs("svd", path)
    kept = [f"{np.linalg.norm(each.astype(float)):.1f}" for each in (rows, sparse @ directions.T)]
    table(
        "The SVD of the PMI matrix",
        ["gramlet", "TruncatedSVD", "Ratio", "Norm kept, ours / theirs"],
        [[f"{mine:.2f} s", f"{other:.2f} s", f"{other / mine:.1f}x", " / ".join(kept)]],
    )


def _dictionary(points: Any, rounds: int) -> None:
    defaults, ratios = METHOD_DEFAULTS["sparse"], []
    penalty = penalty_for("sparse", _DIM, defaults["penalty"], len(points))
    np.save(path := SCRATCH / "points.npy", points)

    def fitted(epochs: int) -> Any:
        dictionary = first_dictionary(points, penalty, np.random.default_rng(0))
        list(learn(points, dictionary, penalty, epochs, THREADS))
        return dictionary

    def objective(dictionary: Any) -> float:
        codes = encode(points, dictionary, penalty, THREADS)
        errors = ((points - codes @ dictionary) ** 2).sum(axis=1)
        return float(np.mean(errors / 2 + penalty.weight * np.abs(codes).sum(axis=1)))

    def cell(seconds: float, dictionary: Any) -> str:
        return f"{seconds:.2f} s, {objective(dictionary):.4f}"

    def rows() -> Iterator[list[object]]:
        for title, passes in ("Its own rule", 0), ("30 passes", 30):
            other = _theirs("dictionary", path, penalty.weight, passes)
            goal = objective(other[1])
            epochs = next(2**n for n in range(10) if objective(fitted(2**n)) <= goal)
            mine = _timed(rounds, partial(fitted, epochs))
            ratios.append(other[0] / mine[0])
            yield [title, cell(*other), epochs, cell(*mine), f"{ratios[-1]:.0f}x"]
        epochs = defaults["epochs"]
        yield ["", "", epochs, cell(*_timed(rounds, partial(fitted, epochs))), ""]

    header = ["scikit-learn stops by", "Its time, objective", "Our epochs", "Ours", "Ratio"]
    table(f"Learning {_DIM} atoms from {len(points):,} words", header, rows())
    target("3x MiniBatchDictionaryLearning", f"{min(ratios):.0f}x at worst", min(ratios) >= 3)
