"""Queries on the stand-in's `KeyedVectors`, beside gensim's."""

import sys

import numpy as np

from benchmarks.data import SCRATCH
from benchmarks.measure import race_inside
from benchmarks.peers import PROGRAMS, peer
from benchmarks.results import compare
from gramlet import WordVectors

_WANTED = 2, 1, 1


def queries(rounds: int) -> None:
    rows = np.random.default_rng(0).standard_normal((50_000, 100))
    path = SCRATCH / "keyed.w2v"
    WordVectors.from_arrays([f"word{row}" for row in range(len(rows))], rows).save(path)
    mine = [sys.executable, PROGRAMS / "time_keyed.py", "gramlet", path]
    found = race_inside(rounds, mine, peer("time_keyed", "gensim", path))
    for (call, times), wanted in zip(found.items(), _WANTED, strict=True):
        compare("Query gensim's stand-in", call, "gensim", times, wanted=wanted, unit="µs")
