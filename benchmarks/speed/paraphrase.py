"""CHARAGRAM's quality, its training against PyTorch, and its embedding against a transformer."""

import json
import sys
from statistics import median_low

from benchmarks.data import SCRATCH
from benchmarks.measure import THREADS, run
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
from benchmarks.results import table, target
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
    rows, ratios = [], []
    for batch_size in 100, 256:
        job = PROGRAMS / "time_charagram.py", batch_size, THREADS, *files(*WORDS, *PHRASES)
        runs = [run([sys.executable, *job]).json() for _ in range(rounds)]
        (theirs, their_loss), (ours, our_loss) = (
            median_low(each) for each in zip(*runs, strict=True)
        )
        ratios.append(ours / theirs)
        speeds = f"{theirs:,.0f}", f"{ours:,.0f}", f"{ratios[-1]:.1f}x"
        rows.append([batch_size, *speeds, their_loss, our_loss])
    header = ["Batch", "PyTorch", "gramlet", "Ratio", "PyTorch's loss", "Our loss"]
    table("The paper's sentence model: pairs a second", header, rows)
    target("Training, 5x PyTorch", f"{min(ratios):.1f}x at worst", min(ratios) >= 5)


def embedding(rounds: int) -> None:
    left, right, scores = read_pairs(files(STS_TEST), scored=True)
    data = {"texts": left.strings() + right.strings(), "scores": scores.tolist()}
    (path := SCRATCH / "sentences.json").write_text(json.dumps(data))
    model, job = with_defaults(of_words=False, from_corpus=True), (path, THREADS)
    commands = {
        "gramlet": [sys.executable, PROGRAMS / "time_embed.py", model, *job],
        "all-MiniLM-L6-v2": peer("time_embed", "torch", *job, environment="minilm"),
        "all-MiniLM-L6-v2, ONNX": peer("time_embed", "onnx", *job, environment="minilm"),
    }
    results = {
        name: median_low(run(command).json() for _ in range(rounds))
        for name, command in commands.items()
    }
    table(
        "Embedding the STS benchmark's test sentences",
        ["Model", "Sentences a second", "One at a time", "Spearman"],
        (
            [name, f"{many:,.0f}", f"{one:,.0f}", score]
            for name, (many, one, score) in results.items()
        ),
    )
    ours, *theirs = (result[0] for result in results.values())
    target("Embedding, 100x MiniLM", f"{ours / max(theirs):.0f}x", ours >= 100 * max(theirs))
