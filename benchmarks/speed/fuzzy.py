"""Matching names by spelling beside RapidFuzz, and CHARAGRAM compressed or started from a student.

The settings of the search were chosen with the seed 1, and with other kinds of name.
"""

import json
import sys
from statistics import median_low

from benchmarks.data import SCRATCH
from benchmarks.measure import THREADS, run
from benchmarks.names import companies, queries
from benchmarks.paraphrases import (
    SIMLEX,
    STS_DEV,
    WORDS,
    WS353,
    correlations,
    files,
    trained,
    with_defaults,
)
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import table, target

_SCORERS = "ratio", "token_sort_ratio", "token_set_ratio", "token_ratio", "WRatio"


def matching(rounds: int) -> None:
    names = companies(50_000, seed=0)
    (path := SCRATCH / "names.json").write_text(json.dumps([names, *queries(names, 1000, seed=0)]))
    commands = {
        name: peer("match_names", name, path, THREADS, environment="static") for name in _SCORERS
    }
    theirs = {name: run(command).json() for name, command in commands.items()}
    best = max(theirs, key=lambda name: (theirs[name][1], -theirs[name][0]))
    again = (run(commands[best]).json() for _ in range(rounds - 1))
    theirs[best] = their_seconds, their_share = median_low([theirs[best], *again])
    job = sys.executable, PROGRAMS / "match_names.py", "gramlet", path, THREADS
    ours = seconds, share = median_low(run(job).json() for _ in range(rounds))
    rows = ([name, *figures] for name, figures in {"gramlet": ours, **theirs}.items())
    table("1,000 queries among 50,000 company names", ["Method", "Seconds", "Right"], rows)
    target(f"As often right as {best}", f"{share:.3f} and {their_share:.3f}", share >= their_share)
    target("5x its speed", f"{their_seconds / seconds:.1f}x", their_seconds >= 5 * seconds)


def compression(_: int) -> None:
    paths = {"None": (large := with_defaults(of_words=False, from_corpus=False))}
    for name, flags in ("Default", []), *((size, ["--max-size", size]) for size in ("8MB", "2MB")):
        paths[name] = SCRATCH / f"charagram-{name}.gramlet"
        run(gramlet("compress", large, "-o", paths[name], "--threads", THREADS, *flags))
    rows = (
        [name, f"{path.stat().st_size / 1e6:.1f}", *correlations(path, STS_DEV)]
        for name, path in paths.items()
    )
    table("CHARAGRAM compressed", ["Compression", "MB", "STS dev"], rows)


def from_a_student(_: int) -> None:
    from benchmarks.speed.distillation import student

    model = trained("paraphrase", "charagram-student", *files(*WORDS), "--pretrained", student())
    ws353, simlex = correlations(model, WS353, SIMLEX)
    measured = f"{simlex:.3f}, with {ws353:.3f} on WS-353"
    target("CHARAGRAM from a static embedding: SimLex-999, .60", measured, simlex >= 0.6)
