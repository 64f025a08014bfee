"""Static embeddings beside model2vec, on a model that model2vec distilled."""

import os
import sys
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.data import SCRATCH, classification, contents, unlabelled
from benchmarks.measure import THREADS, run, target
from benchmarks.peers import PROGRAMS, gramlet, peer

_TEXTS = {"sentences": "banking77", "news items": "ag_news", "reviews": "imdb"}
_DISTILL = """
import sys
from model2vec.distill import distill
distill("sentence-transformers/all-MiniLM-L6-v2", pca_dims=256).save_pretrained(sys.argv[1])
"""


def embedding(rounds: int) -> None:
    for noun, name in _TEXTS.items():
        texts = unlabelled(classification(name).train)
        for threads in 1, THREADS:
            arguments = _model(), texts, threads
            commands = (
                [sys.executable, PROGRAMS / "time_embed.py", "gramlet", *arguments],
                peer("time_embed", "model2vec", *arguments, environment="static"),
            )
            times = [[run(command).json() for command in commands] for _ in range(rounds)]
            jobs = "one at a time", f"in a batch on {threads} of the cores"
            for job, (ours, theirs) in zip(jobs, np.median(times, axis=0).T, strict=True):
                if threads == THREADS or job != jobs[0]:
                    measured = f"{ours:.2f} µs and {theirs:.2f} µs, {theirs / ours:.1f}x"
                    claim = f"Embedding {noun} {job} is 1.5x as fast as model2vec"
                    target(claim, measured, theirs >= 1.5 * ours)


def compression(_: int) -> None:
    (pairs := SCRATCH / "sts.csv").write_bytes(contents("sentence_similarity/stsbenchmark/*test*"))
    run(gramlet("compress", _model(), "-o", small := SCRATCH / "8.gramlet", "--max-size", "8MB"))
    before, after = (
        run(gramlet("evaluate", model, pairs, "--json")).json()["spearman"]
        for model in (_model(), small)
    )
    measured = f"{before:.3f}, and {after:.3f} at {small.stat().st_size / 1e6:.1f} MB"
    target("At 8 MB, the STS benchmark's score is within .01", measured, after >= before - 0.01)


@cache
def _model() -> Path:
    """Return the folder in `$GRAMLET_STATIC`, or else distil one, which takes a minute."""
    if named := os.environ.get("GRAMLET_STATIC"):
        return Path(named)
    run([sys.executable, "-c", _DISTILL, folder := SCRATCH / "model2vec"])
    return folder
