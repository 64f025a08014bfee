import numpy as np
import pytest
from support import paraphrases

from gramlet import Charagram, InputError
from gramlet.embedding.search import unit_rows

TEXTS = [text for pair in paraphrases() for text in pair]


@pytest.mark.parametrize("method", ["charagram", "paragram"])
def test_a_compressed_model_keeps_its_vectors_in_a_file(method, tmp_path):
    model = Charagram.train(paraphrases(), method=method, dim=22)
    (small := model.compress()).save(tmp_path / "a")
    vectors = Charagram.load(tmp_path / "a").embed(TEXTS)
    assert np.array_equal(vectors, small.embed(TEXTS))
    assert (unit_rows(vectors) * unit_rows(model.embed(TEXTS))).sum(axis=1).min() > 0.95


def test_rows_are_dropped_to_fit_and_their_grams_still_count_by_spelling(tmp_path):
    model = Charagram.train([(f"item {n}", f"no {n * 7}") for n in range(500)], dim=32, epochs=1)
    (small := model.compress(max_size="45KB")).save(tmp_path / "a")
    assert 42_000 < (tmp_path / "a").stat().st_size <= 45_000
    assert small.info()["rows"] < model.info()["rows"] / 2
    assert small.similar("item 417", 1, among=["item 202", "item 417"])[0].row == 2
    with pytest.raises(InputError, match="cannot fit in 9,000 bytes"):
        model.compress(max_size=9000)
    with pytest.raises(InputError, match="dim"):
        model.compress(dim=8)
    with pytest.raises(InputError, match="leave out the data"):
        model.compress(paraphrases())
