"""Training and ranking on WN18, beside PyKEEN.

PyKEEN would take hours over the whole job, so both do a few epochs and rank 300 test triples.
"""

import json
import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.data import SCRATCH, knowledge_base
from benchmarks.measure import THREADS, run
from benchmarks.peers import PROGRAMS, peer
from benchmarks.results import table, target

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
    ratios: dict[str, list[float]] = {"training": [], "ranking": []}

    def rows() -> Iterator[list[object]]:
        for case in _CASES:
            job = json.dumps(_SHARED | case), train, valid, sample
            commands = [
                peer("graph_job", "pykeen", *job, environment="pykeen"),
                [sys.executable, PROGRAMS / "graph_job.py", "gramlet", *job],
            ]
            runs = [
                [run(each, PYSTOW_HOME=str(SCRATCH)) for each in commands] for _ in range(rounds)
            ]
            cells: list[object] = list(case.values())
            for step, found in ratios.items():
                theirs, ours = (median(pair[who].json()[step] for pair in runs) for who in (0, 1))
                found.append(theirs / ours)
                cells += [f"{theirs:.1f} s", f"{ours:.2f} s", f"{found[-1]:.0f}x"]
            hits = " / ".join(f"{each.json()['hits']:.3f}" for each in runs[0])
            yield [*cells, hits, " / ".join(f"{each.megabytes:.0f}" for each in runs[0])]

    steps = [cell for step in ratios for cell in (f"PyKEEN's {step}", "Ours", "Ratio")]
    header = ["Method", "Negatives", "Epochs", *steps, "Hits@10, theirs / ours", "MB"]
    table("Graph embeddings on WN18", header, rows())
    for step, found in ratios.items():
        target(f"Graph {step}, 10x PyKEEN", f"{min(found):.0f}x at worst", min(found) >= 10)
