"""Word vectors from co-occurrence counts."""

import pickle
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, save_npz, vstack

from benchmarks.data import SCRATCH, data_folder, wikipedia
from benchmarks.measure import THREADS, Command, alternate, race_inside, run
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import compare, table, target
from gramlet import load, word_similarity
from gramlet.embedding.search import unit_rows
from gramlet.embedding.window_training import frequent_words
from gramlet.models.words.counts.coding import encode
from gramlet.models.words.counts.pmi import positive_pmi
from gramlet.models.words.counts.training import coded_rank, dictionary_words, penalty_for
from gramlet.models.words.settings import METHOD_DEFAULTS
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import read_texts
from gramlet.text.corpus import build_corpus
from gramlet.text.tokenizer import Tokenizer

_DIM = 52
_DEVELOPMENT = ("EN-MEN-TR-3k", "EN-MTurk-771", "EN-SimVerb-3500")
_OURS, _THEIRS = SCRATCH / "ours.npy", SCRATCH / "theirs.npy"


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


def _ours(job: str, data: object, *arguments: object) -> Command:
    (source := SCRATCH / "data.pickle").write_bytes(pickle.dumps(data))
    program = PROGRAMS / "gramlet_factorise.py"
    return [sys.executable, program, job, source, _OURS, _DIM, THREADS, *arguments]


def _theirs(job: str, source: object, *arguments: object) -> Command:
    return peer("factorise", job, source, _THEIRS, _DIM, *arguments)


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
    times = race_inside(rounds, _ours("svd", matrix), _theirs("svd", path))["fitting"]
    reduced = np.load(_OURS), sparse @ np.load(_THEIRS).T
    norms = (np.linalg.norm(rows.astype(float)) for rows in reduced)
    case, quality = "the PMI matrix of 15M tokens", "Norm kept {:.1f} / {:.1f}".format(*norms)
    compare("Take a truncated SVD", case, "scikit-learn", times, quality=quality)


def _dictionary(points: Any, rounds: int) -> None:
    """We run as many epochs as it takes to reach scikit-learn's objective."""
    penalty = penalty_for("sparse", _DIM, METHOD_DEFAULTS["sparse"]["penalty"], len(points))
    np.save(path := SCRATCH / "points.npy", points)

    def objective(command: Command, written: Path) -> float:
        run(command)
        codes = encode(points, dictionary := np.load(written), penalty, THREADS)
        errors = ((points - codes @ dictionary) ** 2).sum(axis=1)
        return float(np.mean(errors / 2 + penalty.weight * np.abs(codes).sum(axis=1)))

    for stop, passes in ("its own stopping rule", 0), ("30 passes", 30):
        theirs = _theirs("dictionary", path, penalty.weight, passes)
        goal = objective(theirs, _THEIRS)
        for epochs in (2**n for n in range(10)):
            ours = _ours("dictionary", (points, penalty), epochs)
            if (reached := objective(ours, _OURS)) <= goal:
                break
        else:
            sys.exit(f"{epochs} epochs did not reach scikit-learn's objective of {goal:.4f}")
        times = race_inside(rounds, ours, theirs)["fitting"]
        case = f"{_DIM} atoms, {len(points):,} words, against {stop}"
        quality = f"Objective {reached:.4f} / {goal:.4f}"
        compare("Learn a sparse dictionary", case, "scikit-learn", times, wanted=3, quality=quality)
