"""Matching names by spelling beside RapidFuzz, and CHARAGRAM compressed or started from a student.

The settings of the search were chosen with the seed 1, and with other kinds of name.
"""

import json
import sys

from benchmarks.data import SCRATCH
from benchmarks.measure import THREADS, race_inside, run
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
from benchmarks.results import compare, table, target
from benchmarks.speed.distillation import student

_SCORERS = "ratio", "token_sort_ratio", "token_set_ratio", "token_ratio", "WRatio"


def matching(rounds: int) -> None:
    names = companies(50_000, seed=0)
    (path := SCRATCH / "names.json").write_text(json.dumps([names, *queries(names, 1000, seed=0)]))
    commands = {
        name: peer("match_names", name, path, THREADS, environment="static") for name in _SCORERS
    }
    theirs = {name: run(command).json() for name, command in commands.items()}
    best = max(theirs, key=lambda name: (theirs[name]["right"], -theirs[name]["seconds"]))
    ours = sys.executable, PROGRAMS / "match_names.py", "gramlet", path, THREADS
    found = race_inside(rounds, ours, commands[best])
    right, their_right = min(found["right"].ours.values()), found["right"].theirs
    case, quality = f"1,000 among 50,000, `{best}`", f"Right {right:.3f} / {their_right:.3f}"
    compare("Match names", case, "RapidFuzz", found["seconds"], wanted=5, quality=quality)
    target("As often right as RapidFuzz's best scorer", quality, right >= their_right)
    rows = ([name, *figures.values()] for name, figures in theirs.items())
    table("RapidFuzz's scorers", ["Scorer", "Seconds", "Right"], rows)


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
    model = trained("paraphrase", "charagram-student", *files(*WORDS), "--pretrained", student())
    ws353, simlex = correlations(model, WS353, SIMLEX)
    measured = f"{simlex:.3f}, with {ws353:.3f} on WS-353"
    target("CHARAGRAM from a static embedding: SimLex-999, .60", measured, simlex >= 0.6)
