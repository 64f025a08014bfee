"""Static embeddings beside model2vec, on a model that model2vec distilled."""

import os
import sys
from functools import cache
from pathlib import Path

from benchmarks.data import SCRATCH, classification, unlabelled
from benchmarks.measure import THREADS, race_inside, run
from benchmarks.peers import PROGRAMS, peer, python
from benchmarks.results import compare

_TEXTS = {"sentences": "banking77", "news items": "ag_news", "reviews": "imdb"}
_DISTILL = """
import sys
from model2vec.distill import distill
distill("sentence-transformers/all-MiniLM-L6-v2", pca_dims=256).save_pretrained(sys.argv[1])
"""


def embedding(rounds: int) -> None:
    for noun, name in _TEXTS.items():
        job = _model(), unlabelled(classification(name).train), THREADS
        ours = [sys.executable, PROGRAMS / "time_static.py", "gramlet", *job]
        theirs = peer("time_static", "model2vec", *job, environment="static")
        for way, times in race_inside(rounds, ours, theirs).items():
            case = f"{noun}, {way}"
            compare("Embed with a static model", case, "model2vec", times, wanted=1.5, unit="µs")


@cache
def _model() -> Path:
    """Return the folder in `$GRAMLET_STATIC`, or else distil one, which takes a minute."""
    if named := os.environ.get("GRAMLET_STATIC"):
        return Path(named)
    run([python("static-distilling"), "-c", _DISTILL, folder := SCRATCH / "model2vec"])
    return folder
