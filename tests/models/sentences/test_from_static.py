import pytest
from static_support import model2vec_folder, table, wordpiece

import gramlet

PAIRS = [("abab", "the"), ("big", "large"), ("🙂", "smile")]


@pytest.fixture
def folder(tmp_path):
    """A static embedding in which "parcel" and "late" mean the same, as do "un" and "##able"."""
    tokenizer = wordpiece()
    vectors, row = table(tokenizer.get_vocab_size()), tokenizer.token_to_id
    vectors[row("parcel")], vectors[row("un")] = vectors[row("late")], vectors[row("##able")]
    return model2vec_folder(tmp_path / "static", tokenizer, vectors)


@pytest.mark.parametrize("form", ["folder", "file", "model"])
def test_words_that_no_pair_has_start_from_a_static_embedding(folder, form, tmp_path):
    (static := gramlet.load(folder)).save(file := tmp_path / "static.gramlet")
    given = {"folder": folder, "file": file, "model": static}[form]
    gramlet.Charagram.train(PAIRS, pretrained=given).save(tmp_path / "a")
    assert gramlet.load(tmp_path / "a").similarity("parcel", "late") > 0.25
    assert gramlet.Charagram.train(PAIRS).similarity("parcel", "late") < 0.1


def test_a_word_of_the_pairs_starts_from_its_pieces_if_it_has_any(folder):
    pairs = [*PAIRS, ("unable", "cannot")]
    model = gramlet.Charagram.train(pairs, method="paragram", pretrained=folder, learning_rate=1e-9)
    assert model.similarity("unable", "un") == pytest.approx(1, abs=1e-3)
    assert model.embed(["🙂"]).any()
