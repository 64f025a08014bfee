"""Choosing the words of word vectors: in training, in loading, and afterwards."""

import numpy as np
import pytest
from support import topic_texts

from gramlet import InputError, WordVectors

TEXTS = topic_texts(300)[0]
KINDS = [{"subwords": None}, {"buckets": 2000}, {"subwords": None, "loss": "hierarchical"}]


def train(texts=TEXTS, **settings):
    return WordVectors.train(texts, **{"dim": 8, "epochs": 2, "threads": 1} | settings)


def test_a_given_vocabulary_takes_the_place_of_the_minimum_count(caplog):
    texts = [[1, 2, 3, 4]] * 50 + [[1, 5]]
    model = train(texts, vocabulary=[5, 2, 1, 9])
    assert model.words == ["1", "2", "5", "9"]
    assert "'9'" in caplog.text
    assert set(train(texts, start_from=model, vocabulary=[]).words) == set(model.words)
    with pytest.raises(InputError, match="a given vocabulary"):
        train(texts, vocabulary=[1, 2], min_count=2)


def test_each_epochs_model_is_a_copy_that_stays_as_it_was():
    seen = []
    final = train(epochs=3, buckets=2000, after_epoch=seen.append)
    assert [len(model.history) for model in seen] == [1, 2, 3]
    assert not np.array_equal(seen[0].vectors, seen[1].vectors)
    assert seen[2].similar(final.words[0]) == final.similar(final.words[0])
    with pytest.raises(InputError, match="the method svd"):
        WordVectors.train(TEXTS, method="svd", after_epoch=print)


@pytest.mark.parametrize("settings", KINDS)
def test_given_vectors_are_kept_exactly_and_move_no_other(settings, tmp_path):
    old = train(**settings)
    before, rows = old.vectors.copy(), np.arange(24.0).reshape(3, 8)
    old.with_vectors([old.words[0], "Newword", 7], rows).save(tmp_path / "a.gramlet")
    new = WordVectors.load(tmp_path / "a.gramlet")
    assert new.words == [*old.words, "newword", "7"]
    np.testing.assert_allclose([new[old.words[0]], new["Newword"], new[7]], rows, atol=1e-4)
    np.testing.assert_array_equal(new.vectors[1:-2], before[1:])
    np.testing.assert_array_equal(old.vectors, before)
    assert "newword" in train(start_from=new).words
    with pytest.raises(InputError, match="8 numbers for each of 1 keys"):
        old.with_vectors(["a"], [[1, 2]])


@pytest.mark.parametrize("suffix", [".gramlet", ".bin", ".vec", ".w2v", ".glove"])
def test_a_limit_keeps_the_first_words(suffix, tmp_path):
    (model := train(buckets=2000)).save(path := tmp_path / f"a{suffix}")
    first = WordVectors.load(path, limit=5)
    assert first.words == model.words[:5]
    np.testing.assert_allclose(first.vectors, model.vectors[:5], atol=1e-4)
    assert WordVectors.load(path, limit=10**9).words == model.words
