import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import spearmanr
from support import SYNONYMS, paraphrases

import gramlet
from gramlet import Charagram, InputError, TextIndex
from gramlet.protocols import FindsNeighbours

TRAIN = [pair for place, pair in enumerate(paraphrases()) if place % 6]
HELD_OUT = paraphrases()[::6]
TEXTS = ["Big car!", "", "老 船", "never seen 42", "a" * 70_000]


@pytest.fixture(scope="module")
def model():
    return Charagram.train(TRAIN, dim=100, threads=1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"mining": "mix"},
        {"method": "paragram"},
        {"preset": "paper", "epochs": 80},
        {"whitening": 0.5},
    ],
    ids=str,
)
def test_new_combinations_of_synonyms_are_matched(settings, tmp_path):
    model = Charagram.train(TRAIN, valid=HELD_OUT, threads=1, **settings)
    assert model.history[-1]["valid_precision"] == 1
    assert model.history[-1]["loss"] < model.history[0]["loss"] / 2
    model.save(tmp_path / "model")
    for copy in gramlet.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(copy.embed(TEXTS), model.embed(TEXTS), rtol=1e-5, atol=1e-6)
        assert copy.info() == model.info()


def test_the_papers_model_is_tanh_of_the_bias_and_the_known_ngrams():
    model = Charagram.train(TRAIN, preset="paper", dim=7, threads=1)
    grams, table, line = model.parameters.grams, model.parameters.table[:, :7], " big big cab "
    rows = set(grams.ids(line[at : at + n] for n in (2, 3, 4) for at in range(14 - n))) - {-1}
    assert "g h" in grams.words
    expected = np.tanh(table[list(rows)].sum(axis=0) + table[-1])
    np.testing.assert_allclose(model.embed(["Big  big cab"])[0], expected, atol=1e-5)
    assert not model.embed(["zzz"]).any()


def test_the_preset_follows_the_kind_of_pairs():
    settings = Charagram.train(SYNONYMS, preset="paper", dim=4, epochs=1).settings
    assert (settings["subwords"], settings["activation"], settings["batch_size"]) == (
        [2, 6],
        "linear",
        25,
    )


def test_paragram_averages_words_and_starts_from_pretrained_ones(tmp_path):
    (path := tmp_path / "a.vec").write_text("3 3\nbig 1 0 0\nhuge 1 1 0\ncar 0 0 1\n")
    model = Charagram.train(TRAIN, method="paragram", pretrained=path, learning_rate=1e-9)
    big, car, mean = model.embed(["big", "car", "big car big"])
    np.testing.assert_allclose(mean, (2 * big + car) / 3, atol=1e-6)
    assert model.similarity("big", "huge") == pytest.approx(0.5**0.5, abs=1e-3)


def test_charagram_learns_of_words_from_pretrained_ones(model, tmp_path):
    (path := tmp_path / "a.vec").write_text("3 2\nsofa 1 0\ncouch 1 0\nwindow 0 1\n")
    assert Charagram.train(TRAIN, pretrained=path).similarity("sofa", "couch") > 0.3
    assert model.similarity("sofa", "couch") < 0.2


def test_a_batch_is_a_loop_and_an_empty_text_gets_zeros(model):
    vectors = model.embed(TEXTS, threads=2)
    np.testing.assert_array_equal(vectors, [model.embed([text])[0] for text in TEXTS])
    assert vectors.any(axis=1).tolist() == [True, False, True, True, True]
    assert model.embed([]).shape == (0, 100)


def test_one_seed_gives_one_model(model):
    again = Charagram.train(TRAIN, dim=100, threads=1)
    np.testing.assert_array_equal(again.embed(TEXTS), model.embed(TEXTS))


@pytest.mark.parametrize(
    "settings",
    [{"whitening": 0.5}, {"method": "paragram"}, {"preset": "paper", "mining": "mix"}],
    ids=str,
)
def test_any_number_of_threads_writes_the_same_file(settings, tmp_path, monkeypatch):
    monkeypatch.setattr("gramlet.models.sentences.table_training.usable_cores", lambda: 8)
    pairs = [(f"{a} {n}", f"{b} x{n}") for a, b in paraphrases() for n in range(50)]
    words = sorted({word for pair in pairs for text in pair for word in text.split()})
    rows = np.random.default_rng(0).normal(size=(len(words), 200))
    lines = (" ".join([word, *map(str, row)]) + "\n" for word, row in zip(words, rows, strict=True))
    (vectors := tmp_path / "a.vec").write_text("".join(lines), "utf-8")
    # There are enough batches for eight threads, and for rounds of four.
    shared = {"dim": 100, "batch_size": len(pairs) // 140, "epochs": 3, "pretrained": vectors}
    files = set()
    for threads in 1, 2, 3, 8:
        model = Charagram.train(pairs, valid=HELD_OUT, threads=threads, **shared, **settings)
        model.save(tmp_path / "model")
        files.add((tmp_path / "model").read_bytes())
    assert len(files) == 1
    assert model.history[-1]["loss"] < model.history[0]["loss"] / 2


def test_search_survives_misspellings_of_texts_that_training_never_saw(model):
    names = ["Müller Vehicles GmbH", " ", "Acme Widgets", "北京大学图书馆", "Acme Widgets", "a.txt"]
    index = TextIndex(model, names)
    found = index.similar_batch(["muller vehicals", "ACME widgits inc", "北京图书馆", ""], k=1)
    assert [[name for name, _ in each] for each in found] == [
        [names[0]],
        [names[2]],
        [names[3]],
        [],
    ]
    assert len(index) == 5
    assert model.similar("acme", among=names) == index.similar("acme")
    assert len(model.similar("acme", -1, among=names)) == 5
    assert not isinstance(model, FindsNeighbours)
    with pytest.raises(InputError, match="no texts"):
        model.similar("acme", among=[""])
    with pytest.raises(InputError, match="no texts"):
        TextIndex(model, [""])


def test_history_has_four_checks_an_epoch():
    scored = [(*pair, 4) for pair in HELD_OUT] + [("big car", "tiny home", 0), ("dog", "auto", 1)]
    model = Charagram.train(TRAIN, valid=scored, epochs=2, batch_size=5, dim=16)
    assert [each["epoch"] for each in model.history] == [quarter / 4 for quarter in range(1, 9)]
    expected = spearmanr([model.similarity(a, b) for a, b, _ in scored], [s for *_, s in scored])[0]
    assert max(each["valid_spearman"] for each in model.history) == pytest.approx(expected)


def test_the_model_that_did_best_on_valid_is_kept():
    # Training draws together the very pairs that these scores hold apart.
    contrary = [(a, b, 0) for a, b in TRAIN] + [(a, b, 1) for (a, _), (_, b) in pairwise(TRAIN)]
    model = Charagram.train(TRAIN, valid=contrary, dim=64, threads=1)
    scores = [each["valid_spearman"] for each in model.history]
    kept = spearmanr([model.similarity(a, b) for a, b, _ in contrary], [s for *_, s in contrary])[0]
    assert kept == pytest.approx(max(scores), abs=0.01)
    assert kept > scores[-1] + 0.05


def test_a_tie_on_valid_goes_to_the_last_model_which_is_then_whitened():
    settings = {"dim": 32, "whitening": 0.5, "epochs": 3, "batch_size": 32, "threads": 1}
    validated = Charagram.train(TRAIN, valid=[("a", "a"), ("b", "b")], **settings)
    plain = Charagram.train(TRAIN, **settings)
    np.testing.assert_array_equal(validated.embed(TEXTS), plain.embed(TEXTS))


def test_pairs_with_low_scores_are_left_out(caplog):
    pairs = [(*pair, 1) for pair in TRAIN] + [("zebra", "quilt", 0)]
    assert " zebra " not in Charagram.train(pairs, dim=4).parameters.grams.words
    assert "left out 1 of 21 pairs" in caplog.text
    assert " zebra " in Charagram.train(pairs, dim=4, min_score=0).parameters.grams.words


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "softmax", "margin": 0.2}, "margin does not apply to the softmax loss"),
        ({"method": "paragram", "subwords": "2-3"}, "subwords does not apply to paragram"),
        ({"activation": "tanh", "whitening": 1}, "whitening needs"),
        ({"subwords": False}, "needs subwords"),
        ({"batch_size": 1}, "batch_size"),
        ({"learning_rate": 50}, "try a learning rate"),
        ({"for_file": "a.vec"}, "cannot be saved as .vec"),
        ({"min_count": 99}, "no n-gram or word"),
        ({"min_score": 1}, "pairs without scores"),
    ],
)
def test_a_setting_that_cannot_work_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Charagram.train(TRAIN, **settings)


def test_one_pair_is_too_few():
    with pytest.raises(InputError, match="at least two different pairs, got 1"):
        Charagram.train([("a", "b"), ("B", "a"), (" ", "c")])
