import numpy as np
import pytest
from support import examples

import gramlet
from gramlet.compat import fasttext
from gramlet.embedding import folding

TEXTS, LABELS = examples()
ASKED = [*TEXTS[:20], "", "unheard", " ".join(TEXTS * 10)]


@pytest.fixture
def fold_small_tables(monkeypatch):
    return lambda: monkeypatch.setattr(folding, "_LEAST_BYTES", 0)


@pytest.mark.parametrize(("labels", "dim"), [(1, 32), (4, 100), (5, 33), (16, 300)])
def test_a_row_becomes_its_scores(labels, dim, fold_small_tables, monkeypatch):
    random = np.random.default_rng(0)
    table, output = random.random((50, dim + 3), "f4"), random.random((labels, dim), "f4")
    table[:, dim:] = np.nan
    assert folding.folded(table, output) is None
    fold_small_tables()
    monkeypatch.setattr(folding, "_PIECE_BYTES", 4000)
    scores = folding.folded(table, output)
    np.testing.assert_allclose(scores[:, :labels], table[:, :dim] @ output.T, rtol=1e-5)


@pytest.mark.parametrize("subwords", [None, (2, 4)])
@pytest.mark.parametrize("loss", ["softmax", "hierarchical", "one-vs-all"])
def test_a_folded_model_gives_the_same_answers(loss, subwords, tmp_path, fold_small_tables):
    settings = {"loss": loss, "subwords": subwords, "word_ngrams": 2, "buckets": 5000}
    path = tmp_path / "a.bin"
    gramlet.Classifier.train(TEXTS, LABELS, preset="fasttext", **settings).save(path)

    def answers():
        model, stand_in = gramlet.load(path), fasttext.load_model(path)
        pairs = model.predict_batch(ASKED, -1)
        assert pairs == [model.predict(text, -1) for text in ASKED]
        pairs += map(zip, *stand_in.predict(ASKED, -1))
        vectors = [*model.embed(ASKED), stand_in.get_sentence_vector(ASKED[0])]
        return model.parameters.for_ranking().dim, list(map(dict, pairs)), vectors

    dim, expected, vectors = answers()
    fold_small_tables()
    folded_dim, found, same_vectors = answers()
    assert folded_dim <= len(set(LABELS)) < dim
    assert found == [pytest.approx(each, abs=1e-5) for each in expected]
    np.testing.assert_array_equal(same_vectors, vectors)
