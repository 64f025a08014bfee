"""Training and predicting with 100,000 labels, beside fastText's hierarchical loss."""

import random
import sys

from benchmarks.data import SCRATCH, Split, read_lines, unlabelled, wikipedia, write_lines
from benchmarks.fasttext import program
from benchmarks.measure import THREADS, race, race_inside, run
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import compare, target
from benchmarks.speed.prediction import FASTEST
from benchmarks.speed.supervised import command

TUNED = {"loss": "hs", "epoch": 10, "lr": 1, "wordNgrams": 2}
"""The rate was the best of 0.25 to 4 on a like task from novels. More epochs gain nothing."""

_WORDS = 12


def sources(labels: int) -> Split:
    """Return runs of words, each labelled with the paragraph of Wikipedia that it is from.

    Longer paragraphs get more runs, by Zipf's law, down to three. Runs may overlap, as the queries
    for one product do, but no two start at the same word.
    """
    generator, lines = random.Random(0), []
    paragraphs = sorted(dict.fromkeys(read_lines(wikipedia())), key=lambda text: -text.count(" "))
    for rank, words in enumerate(map(str.split, paragraphs[:labels]), 1):
        starts = range(len(words) - _WORDS + 1)
        for start in generator.sample(starts, min(round(3 * (labels / rank) ** 0.5), len(starts))):
            lines.append(" ".join([f"__label__{rank}", *words[start : start + _WORDS]]))
    generator.shuffle(lines)
    test = write_lines("sources.test", lines[: labels // 10])
    return Split(write_lines("sources.train", lines[labels // 10 :]), test)


def against_hierarchical(rounds: int, labels: int = 100_000) -> None:
    (source, test), case = sources(labels), f"{labels:,} labels, our defaults"
    ours, theirs = SCRATCH / "sources.gramlet", SCRATCH / "sources.bin"
    times = race(
        rounds,
        (gramlet("train", "classifier", source, "-o", ours, "--threads", THREADS), ours),
        command([program()], "supervised", source, theirs, TUNED),
    )
    mine = run(gramlet("evaluate", ours, test, "--json")).json()["precision"]
    other = float(run(peer("fasttext_test", theirs, test)).output)
    sizes = " / ".join(f"{path.stat().st_size / 1e6:.0f}" for path in (ours, theirs))
    quality = f"P@1 {mine:.3f} / {other:.3f}, in {sizes} MB"
    compare("Train with very many labels", case, "fastText", times, wanted=1, quality=quality)
    target(f"With {labels:,} labels, P@1 above fastText's", quality, mine > other)

    texts = unlabelled(test)
    calls = race_inside(
        rounds,
        [sys.executable, PROGRAMS / "time_predict.py", "gramlet", ours, texts],
        peer("time_predict", "fasttext", theirs, texts),
        peer("time_predict", "fasttext", theirs, texts, environment="turbo"),
        peer("time_predict", "fasttext_new", theirs, texts),
    )
    for call, how in ("call", "one text"), ("batch", "a batch"):
        compare("Predict with very many labels", f"{case}, {how}", FASTEST, calls[call], unit="µs")
    for path in ours, theirs:  # Together they take over a gigabyte.
        path.unlink()
