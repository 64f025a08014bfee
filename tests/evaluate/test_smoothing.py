import random

import pytest
from ngram_support import METHODS, sentences
from support import data_file

from gramlet import InputError
from gramlet.evaluate.smoothing import compare_smoothing, plot

PHRASES = sentences(300)
DOCUMENTS = [" ".join(random.Random(seed).choices(PHRASES, k=5)) for seed in range(100)]


def test_every_method_is_tuned_and_additive_loses():
    results = compare_smoothing(DOCUMENTS)
    figures = {(result.order, result.method): result.perplexity for result in results}
    assert figures.keys() == {(order, method) for order in (1, 2, 3) for method in METHODS}
    assert figures[2, "modified-kneser-ney"] < figures[1, "absolute"]
    assert figures[3, "kneser-ney"] < figures[3, "additive"]
    assert compare_smoothing(DOCUMENTS, seed=1) != results


def test_the_published_table_for_brown():
    results = compare_smoothing(data_file("corpus/documents/brown.txt.gz"), protocol="nakatani")
    assert [round(result.perplexity, 3) for result in results] == [
        *(1171.142, 1171.068, 1152.640, 1155.159),
        *(1335.287, 562.420, 556.637, 543.748),
        *(9491.406, 549.436, 542.305, 520.433),
    ]


def test_too_few_documents_are_refused():
    with pytest.raises(InputError, match="leaves 0 of 5 documents"):
        compare_smoothing(DOCUMENTS[:5])


def test_the_plot_names_each_method(tmp_path):
    pytest.importorskip("matplotlib")
    plot(compare_smoothing(DOCUMENTS, protocol="nakatani"), tmp_path / "plot.svg")
    assert "heuristic" in (tmp_path / "plot.svg").read_text()
