"""Wieting et al. (2016): the analyses of CHARAGRAM, and its comparison with other encoders.

The paper trains for 10 epochs on 9 million phrase pairs, or 50 on 770,000 word pairs, and tags the
Wall Street Journal. Here there are 470,000 pairs in all, fewer epochs, and UD English EWT.
"""

import random
import time
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import mean
from types import SimpleNamespace
from typing import Any

import gramlet
from benchmarks.data import wikipedia
from benchmarks.measure import THREADS
from benchmarks.paraphrases import (
    PHRASES,
    SIMLEX,
    STS_DEV,
    WORDS,
    WS353,
    files,
    pretrained,
    trained,
    with_defaults,
)
from benchmarks.results import table, target
from gramlet.sources.pairs import read_pairs

_Pairs = list[tuple[str, str]]

_SENTENCE_SETS = "sentence_similarity/sts201[2-5]/*.tsv*", "sentence_similarity/sick/*test*"
_PHRASE_PAIRS = 20_000
_COMMON = 20  # occurrences in the first tenth of enwiki15m
# Every encoder gets the softmax loss, and none gets idf weights or pretrained vectors.
_PLAIN = {"preset": "paper", "loss": "softmax", "batch_size": 100}
_ENCODERS: dict[str, tuple[dict[str, Any], int, int]] = {  # With the epochs of words and phrases.
    "charCNN": ({"method": "char-cnn"}, 20, 2),
    "charLSTM": ({"method": "char-lstm", "dim": 160}, 25, 6),
    "PARAGRAM-PHRASE": ({"method": "paragram", **_PLAIN}, 20, 25),
    "CHARAGRAM": (_PLAIN, 20, 8),
}
_PUBLISHED = {  # WS-353, SimLex-999, and the mean of 22 sentence sets.
    "charCNN": "33.2, 30.6, 59.2",
    "charLSTM": "51.4, 54.5, 41.9",
    "PARAGRAM-PHRASE": "-, -, 66.2",
    "CHARAGRAM": "58.4, 63.3, 68.7",
}
_TAGGERS = {"char-cnn": "97.02", "char-lstm": "96.90", "charagram": "96.99"}


def _convergence(title: str, models: dict[str, Path], figure: str) -> None:
    histories = [gramlet.load(model).history for model in models.values()]
    rows = zip(*histories, strict=True)
    cells = ([f"{row[0]['epoch']:g}", *(each[figure] for each in row)] for row in rows)
    table(title, ["Epoch", *models], cells)


def analyses(_: int) -> None:
    flags = *files(*WORDS, *PHRASES), "--preset", "paper", "--epochs", 2, "--valid", *files(STS_DEV)
    paths = {
        "PARAGRAM-PHRASE": trained(
            "paraphrase", "paragram", *flags, "--method", "paragram", *pretrained()
        ),
        "CHARAGRAM": trained("paraphrase", "paper", *flags),
    }
    _convergence("The paper's settings: Spearman on the STS dev file", paths, "valid_spearman")

    paths["CHARAGRAM, our defaults"] = with_defaults(of_words=False, from_corpus=True)
    models = {name: gramlet.load(path) for name, path in paths.items()}
    words = [gram.strip() for gram in models["PARAGRAM-PHRASE"].parameters.grams.words]
    results = [
        gramlet.sentence_similarity(
            model, files(_SENTENCE_SETS[0]), vocabulary=SimpleNamespace(words=words)
        )
        for model in models.values()
    ]
    for field, title in ("by_unknown_words", "Words that PARAGRAM lacks"), ("by_length", "Words"):
        bins = [getattr(result, field) for result in results]
        table(
            f"STS 2012-15, {field.replace('_', ' ')}: Pearson",
            [title, "Pairs", *models],
            (
                [key, first.pairs, *(each[key].pearson for each in bins)]
                for key, first in bins[0].items()
            ),
        )

    queries = ["not able", "not possible", "not legal", "vehicals", "serious-looking", "babyyyyyy"]
    indexes = [gramlet.TextIndex(models[name], words[:50_000]) for name in models]
    answers = zip(*(index.similar_batch(queries, 4) for index in indexes), strict=True)
    cells = ([", ".join(word for word, _ in found) for found in row] for row in answers)
    rows = ([query, *row] for query, row in zip(queries, cells, strict=True))
    table("The nearest of 50,000 words", ["Query", *models], rows)


def _shuffled(patterns: list[str]) -> _Pairs:
    left, right, _ = read_pairs(files(*patterns))
    pairs = {(min(pair), max(pair)) for pair in zip(left.strings(), right.strings(), strict=True)}
    return random.Random(0).sample(sorted(pairs), len(pairs))


def _common_word_pairs() -> _Pairs:
    """Return pairs with so few different words that a network can learn them in minutes.

    Most words of the lexicon are rare, so a random sample of its pairs has few words twice.
    """
    counts = Counter(wikipedia(0.1).read_text("utf-8").split())
    common = {word for word, count in counts.items() if count >= _COMMON and word.isalpha()}
    return [pair for pair in _shuffled(WORDS) if common.issuperset(pair)]


def _before_and_after(
    pairs: _Pairs, settings: dict[str, Any], epochs: int
) -> tuple[tuple[gramlet.Charagram, gramlet.Charagram], float]:
    """Return an encoder untrained and trained, and the CPU seconds that training took."""
    train = partial(gramlet.Charagram.train, threads=1, **settings)
    # At this rate nothing moves. A table needs all the pairs for its rows; a network needs few.
    some = pairs if "preset" in settings else pairs[:1000]
    untrained = train(some, epochs=1, learning_rate=1e-9)
    if "preset" in settings:
        # Rows start sparse, so many cosines are zero, and the tiniest steps would rank those ties.
        rows = untrained.parameters.table
        rows[abs(rows) < 1e-6] = 0
    began = time.process_time()
    return (untrained, train(pairs, epochs=epochs)), time.process_time() - began


def _encoder_row(name: str, words: _Pairs, phrases: _Pairs) -> list[object]:
    settings, word_epochs, phrase_epochs = _ENCODERS[name]
    of_words, word_seconds = _before_and_after(words, settings, word_epochs)
    of_phrases, phrase_seconds = _before_and_after(phrases, settings, phrase_epochs)
    scores = [
        [gramlet.word_similarity(model, path).spearman for model in of_words]
        for path in files(WS353, SIMLEX)
    ]
    judge, sets = partial(gramlet.sentence_similarity, threads=1), files(*_SENTENCE_SETS)
    scores.append([mean(judge(model, path).pearson for path in sets) for model in of_phrases])
    return [
        *(name, f"{word_epochs}; {phrase_epochs}", f"{word_seconds:.0f}; {phrase_seconds:.0f}"),
        *(f"{100 * after:.1f} ({100 * before:.1f})" for before, after in scores),
        _PUBLISHED[name],
    ]


def encoders(_: int) -> None:
    words, phrases = _common_word_pairs(), _shuffled(PHRASES)[:_PHRASE_PAIRS]
    title = f"{len(words):,} word pairs; {len(phrases):,} phrase pairs. In brackets, untrained"
    header = ["Encoder", "Epochs", "CPU seconds", "WS-353", "SimLex-999", "Sentence sets"]
    rows = (_encoder_row(name, words, phrases) for name in _ENCODERS)
    table(title, [*header, "Published, in that order"], rows)


def tagging(_: int) -> None:
    train, dev, test = files("pos/*-train.*", "pos/*-dev.*", "pos/*-test.*")

    def accuracy(model: Path) -> float:
        return float(gramlet.load(model).evaluate(test, threads=THREADS).accuracy)

    flags = train, "--valid", dev, "--epochs", 2
    models = {
        each: trained("tagger", f"short-{each}", *flags, "--method", each) for each in _TAGGERS
    }
    rows = ([each, f"{100 * accuracy(path):.2f}", _TAGGERS[each]] for each, path in models.items())
    table("Tagging after two epochs", ["Encoder", "EWT test", "Published, on WSJ"], rows)
    _convergence("Accuracy on EWT's dev file", models, "valid_accuracy")
    score = accuracy(trained("tagger", "tagger-charagram", train, "--valid", dev))
    target("CHARAGRAM with its defaults, 93%", f"{score:.2%}", score >= 0.93)
