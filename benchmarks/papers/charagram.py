"""Wieting et al. (2016): the analyses of CHARAGRAM, and its comparison with other encoders.

The paper trains for 10 epochs on 9 million phrase pairs, or 50 on 770,000 word pairs, and tags the
Wall Street Journal. Here there are 470,000 pairs in all, fewer epochs, and UD English EWT.
"""

import random
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

import gramlet
from benchmarks.data import SCRATCH
from benchmarks.measure import THREADS
from benchmarks.paraphrases import (
    PHRASES,
    SIMLEX,
    STS_DEV,
    WORDS,
    WS353,
    correlations,
    files,
    pretrained,
    trained,
    with_defaults,
)
from benchmarks.results import table, target
from gramlet.sources.pairs import read_pairs

_SENTENCE_SETS = "sentence_similarity/sts201[2-5]/*.tsv*", "sentence_similarity/sick/*test*"
_SAMPLE = 20_000
# Every encoder gets the softmax loss, and none gets idf weights or pretrained vectors.
_PLAIN = "--preset paper --loss softmax --batch-size 100"
_ENCODERS = {  # The flags, and the published WS-353, SimLex-999 and mean of 22 sentence sets.
    "charCNN": ("--method char-cnn --batch-size 100", "33.2", "30.6", "59.2"),
    "charLSTM": ("--method char-lstm --batch-size 100", "51.4", "54.5", "41.9"),
    "PARAGRAM-PHRASE": (f"--method paragram {_PLAIN}", "-", "-", "66.2"),
    "CHARAGRAM": (_PLAIN, "58.4", "63.3", "68.7"),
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


def _sample(name: str, patterns: list[str]) -> Path:
    left, right, _ = read_pairs(files(*patterns))
    lines = [f"{a}|||{b}\n" for a, b in zip(left.strings(), right.strings(), strict=True)]
    (path := SCRATCH / f"{name}.txt").write_text("".join(random.Random(0).sample(lines, _SAMPLE)))
    return path


def encoders(_: int) -> None:
    words = _sample("words", WORDS), "--epochs", 2
    phrases = _sample("phrases", PHRASES), "--epochs", 2, "--valid", *files(STS_DEV)
    rows, of_phrases = [], {}
    for name, (flags, *published) in _ENCODERS.items():
        of_words = trained("paraphrase", f"{name}-words", *words, *flags.split())
        of_phrases[name] = trained("paraphrase", f"{name}-phrases", *phrases, *flags.split())
        sentences = mean(correlations(of_phrases[name], *_SENTENCE_SETS, kind="pearson"))
        scores = *correlations(of_words, WS353, SIMLEX), sentences
        rows.append(
            [name, *(f"{100 * a:.1f} ({b})" for a, b in zip(scores, published, strict=True))]
        )
    title = f"Two epochs of {_SAMPLE:,} pairs, and in brackets as published"
    table(title, ["Encoder", "WS-353", "SimLex-999", "Sentence sets"], rows)
    _convergence("Spearman on the STS dev file", of_phrases, "valid_spearman")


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
