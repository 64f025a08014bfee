"""Queries on the stand-in's `KeyedVectors`, beside gensim's."""

import sys
from statistics import median

import numpy as np

from benchmarks.data import SCRATCH
from benchmarks.measure import run, target
from benchmarks.peers import PROGRAMS, peer
from gramlet import WordVectors

_WANTED = 2, 1, 1


def queries(rounds: int) -> None:
    rows = np.random.default_rng(0).standard_normal((50_000, 100))
    path = SCRATCH / "keyed.w2v"
    WordVectors.from_arrays([f"word{row}" for row in range(len(rows))], rows).save(path)
    mine = [sys.executable, PROGRAMS / "time_keyed.py", "gramlet", path]
    commands = mine, peer("time_keyed", "gensim", path)
    times = [[run(command).json() for command in commands] for _ in range(rounds)]
    for job, wanted in zip(times[0][0], _WANTED, strict=True):
        ours, theirs = (median(each[side][job] for each in times) for side in range(2))
        measured = f"{ours:.2f} µs and {theirs:.2f} µs, {theirs / ours:.1f}x"
        target(f"{job} is {wanted}x as fast as gensim's", measured, theirs >= wanted * ours)
