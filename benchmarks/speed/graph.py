"""Training and ranking on WN18, beside PyKEEN.

PyKEEN would take hours over the whole job, so both do a few epochs and rank 300 test triples.
"""

import json
import sys

from benchmarks.data import SCRATCH, knowledge_base
from benchmarks.measure import THREADS, race_inside
from benchmarks.peers import PROGRAMS, peer
from benchmarks.results import compare

_SHARED = {"dim": 64, "margin": 3.6, "learning_rate": 1.5, "threads": THREADS}
_CASES = [
    {"method": "transe", "negatives": 1, "epochs": 4},
    {"method": "transe", "negatives": 32, "epochs": 2},
    {"method": "structured", "negatives": 1, "epochs": 2},
]
_TEST_TRIPLES = 300


def against_pykeen(rounds: int) -> None:
    train, valid, test = knowledge_base("wn18")
    sample = SCRATCH / "wn18-sample.txt"
    sample.write_bytes(b"".join(test.read_bytes().splitlines(keepends=True)[:_TEST_TRIPLES]))
    for case in _CASES:
        job = json.dumps(_SHARED | case), train, valid, sample
        ours = [sys.executable, PROGRAMS / "graph_job.py", "gramlet", *job]
        theirs = peer("graph_job", "pykeen", *job, environment="pykeen")
        found = race_inside(rounds, ours, ["env", f"PYSTOW_HOME={SCRATCH}", *theirs])
        name = "`{method}`, {epochs} epochs, `--negatives {negatives}`".format(**case)
        quality = f"Hits@10 {min(found['hits'].ours.values()):.3f} / {found['hits'].theirs:.3f}"
        training, ranking = found["training"], found["ranking"]
        compare("Train a graph embedding", name, "PyKEEN", training, wanted=10, quality=quality)
        compare("Rank links in a graph", name, "PyKEEN", ranking, wanted=10)
