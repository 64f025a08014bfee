"""CHARAGRAM's quality, its training against PyTorch, and its embedding against a transformer."""

import json
import sys

from benchmarks.data import SCRATCH
from benchmarks.measure import LEVELS, THREADS, Times, race_inside
from benchmarks.paraphrases import (
    PHRASES,
    SIMLEX,
    STS_DEV,
    STS_TEST,
    WORDS,
    WS353,
    correlations,
    files,
    with_defaults,
)
from benchmarks.peers import PROGRAMS, peer
from benchmarks.results import compare, table, target
from gramlet.sources.pairs import read_pairs


def quality(_: int) -> None:
    scores = {
        (of_words, from_corpus): correlations(
            with_defaults(of_words=of_words, from_corpus=from_corpus),
            *(WS353, STS_DEV, SIMLEX, STS_TEST),
        )
        for of_words in (True, False)
        for from_corpus in (False, True)
    }
    table(
        "CHARAGRAM with its defaults: Spearman",
        ["Pairs", "`--pretrained`", "WS-353", "STS dev", "SimLex-999", "STS test"],
        (
            ["words" if of_words else "all", "enwiki15m" if from_corpus else "", *figures]
            for (of_words, from_corpus), figures in scores.items()
        ),
    )
    simlex, sts = scores[True, True][2], scores[False, True][3]
    target("SimLex-999, .58", f"{simlex:.3f}", simlex >= 0.58)
    target("STS benchmark, .74", f"{sts:.3f}", sts >= 0.74)


def training(rounds: int) -> None:
    """Both train the paper's sentence model. Only the steps are timed."""
    program = sys.executable, PROGRAMS / "time_charagram.py"
    for batch_size in 100, 256:
        job = batch_size, THREADS, *files(*WORDS, *PHRASES)
        found = race_inside(rounds, [*program, "gramlet", *job], [*program, "torch", *job])
        case, loss = f"a pair, in batches of {batch_size}", _both("Loss", found["loss"])
        compare(
            "Train CHARAGRAM", case, "PyTorch", found["pair"], wanted=5, unit="µs", quality=loss
        )


def embedding(rounds: int) -> None:
    left, right, scores = read_pairs(files(STS_TEST), scored=True)
    data = {"texts": left.strings() + right.strings(), "scores": scores.tolist()}
    (path := SCRATCH / "sentences.json").write_text(json.dumps(data))
    model, job = with_defaults(of_words=False, from_corpus=True), (path, THREADS)
    ours = [sys.executable, PROGRAMS / "time_embed.py", model, *job]
    peers = (peer("time_embed", way, *job, environment="minilm") for way in ("torch", "onnx"))
    found = race_inside(rounds, ours, *peers)
    spearman = _both("Spearman", found["spearman"])
    for way, wanted in ("in a batch", 100), ("one at a time", 2):
        compare(
            "Embed with CHARAGRAM, against a transformer",
            f"STS sentences, {way}",
            "all-MiniLM-L6-v2",
            found[way],
            wanted=wanted,
            unit="µs",
            quality=spearman,
        )


def _both(name: str, figures: Times) -> str:
    return f"{name} {figures.ours[LEVELS[0]]:.3f} / {figures.theirs:.3f}"
