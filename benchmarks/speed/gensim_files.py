"""Opening gensim's saved models, beside gensim."""

import sys

from benchmarks.data import SCRATCH
from benchmarks.measure import race_inside, run
from benchmarks.peers import PROGRAMS, peer
from benchmarks.results import compare


def loading(rounds: int) -> None:
    """Time the call alone, with everything imported, since gensim takes a second to import."""
    (folder := SCRATCH / "gensim-files").mkdir(parents=True, exist_ok=True)
    run(peer("gensim_files", "save", folder))
    theirs = peer("gensim_files", "gensim", folder)
    for reader, title in ("gramlet", "`gramlet.load`"), ("stand-in", "the stand-in"):
        ours = [sys.executable, PROGRAMS / "gensim_files.py", reader, folder]
        for name, times in race_inside(rounds, ours, theirs).items():
            compare("Open gensim's saved models", f"{name}, {title}", "gensim", times)
