"""Neural language models on the Penn Treebank, and deep averaging networks on sentiment.

All use the default settings and one thread. Best epochs and weights come from validation files.
"""

import time
from collections.abc import Iterator
from statistics import mean

import gramlet
from benchmarks.data import classification, data_folder
from benchmarks.results import table, target

_OPTIONS = {"tokenizer": "whitespace", "threads": 1}
# Iyyer et al. (2015), from random vectors
_PUBLISHED = {"sst2": 0.832, "sst5": 0.454}


def treebank(_: int) -> None:
    train, valid, test = (
        data_folder() / f"corpus/ptb/ptb.{part}.txt.gz" for part in ("train", "valid", "test")
    )
    ngrams = gramlet.NgramModel.train(train, order=5, **_OPTIONS)
    counted, found = ngrams.evaluate(test).perplexity, {}

    def rows() -> Iterator[list[object]]:
        yield [
            "5-gram",
            "",
            "",
            f"{ngrams.evaluate(valid).perplexity:.1f}",
            f"{counted:.1f}",
            "",
            "",
        ]
        for method in "rnnlm", "hlbl", "lbl", "nnlm":
            began = time.process_time()
            model = gramlet.NeuralLanguageModel.train(train, method=method, valid=valid, **_OPTIONS)
            trained = time.process_time()
            alone = model.evaluate(test, threads=1)
            speed = alone.tokens / (time.process_time() - trained)
            mixed = gramlet.LanguageModel.mix([model, ngrams], valid=valid, threads=1)
            found[method] = alone.perplexity, mixed.evaluate(test, threads=1).perplexity
            best = min(epoch["valid_perplexity"] for epoch in model.history)
            yield [
                *(method, f"{trained - began:.0f}", f"{speed:,.0f}"),
                *(f"{perplexity:.1f}" for perplexity in (best, *found[method])),
                f"{mixed.settings['weights'][0]:.2f}",
            ]

    header = ["Model", "Training, CPU s", "Tokens scored a second", "Valid", "Test"]
    table("Penn Treebank perplexity", [*header, "With the 5-gram", "Its own weight"], rows())
    alone, mixed = found["rnnlm"]
    target("RNNLM under 150", f"{alone:.1f}", alone < 150)
    target("Interpolated, better than either", f"{mixed:.1f}", mixed < min(alone, counted))


def averaging(rounds: int) -> None:
    def accuracy(name: str, layers: int, seed: int) -> float:
        train, test = classification(name)
        (valid,) = data_folder().glob(f"classification/{name}/dev.txt*")
        options = {"hidden_layers": layers, "seed": seed, "threads": 1}
        return gramlet.Classifier.train(train, valid=valid, **options).evaluate(test).recall

    def row(name: str) -> list[object]:
        means = (
            mean(accuracy(name, layers, seed) for seed in range(rounds)) for layers in range(4)
        )
        return [name, *means, _PUBLISHED[name]]

    header = ["Set", "Default classifier", "1 hidden layer", "2", "3", "Published, 3"]
    table("Deep averaging networks, test accuracy", header, map(row, _PUBLISHED))
