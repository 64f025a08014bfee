"""Opening gensim's saved models, beside gensim."""

import sys
from statistics import median

from benchmarks.data import SCRATCH
from benchmarks.measure import run, target
from benchmarks.peers import PROGRAMS, peer


def loading(rounds: int) -> None:
    """Time the call alone, with everything imported, since gensim takes a second to import."""
    (folder := SCRATCH / "gensim-files").mkdir(parents=True, exist_ok=True)
    run(peer("gensim_files", "save", folder))
    ours = [sys.executable, PROGRAMS / "gensim_files.py"]
    commands = (
        peer("gensim_files", "gensim", folder),
        [*ours, "gramlet", folder],
        [*ours, "stand-in", folder],
    )
    times = [[run(command).json() for command in commands] for _ in range(rounds)]
    for name in times[0][0]:
        theirs, *found = (median(each[side][name] for each in times) for side in range(3))
        for reader, seconds in zip(("gramlet.load", "the stand-in"), found, strict=True):
            claim = f"{name}: {reader} opens it as fast as gensim"
            target(claim, f"{seconds:.3f} s and {theirs:.3f} s", seconds <= theirs)
