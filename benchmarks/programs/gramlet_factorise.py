"""Usage: JOB INPUT OUTPUT DIM THREADS ARGUMENT... Do what `factorise.py` does, with gramlet.

INPUT is a pickle that the benchmark has just written.
"""

import json
import pickle
import sys
import time
from pathlib import Path

import numpy as np

from gramlet.models.words.counts.coding import first_dictionary, learn


def svd(matrix):
    return matrix.reduced(dim, np.random.default_rng(0), threads)


def dictionary(problem, epochs):
    points, penalty = problem
    atoms = first_dictionary(points, penalty, np.random.default_rng(0))
    list(learn(points, atoms, penalty, int(epochs), threads))
    return atoms


job, source, output = sys.argv[1:4]
dim, threads = map(int, sys.argv[4:6])
data = pickle.loads(Path(source).read_bytes())
began = time.perf_counter()
fitted = globals()[job](data, *sys.argv[6:])
print(json.dumps({"fitting": time.perf_counter() - began}))
np.save(output, fitted)
