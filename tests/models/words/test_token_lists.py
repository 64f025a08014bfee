"""Lists of tokens and of integers, and keys that must come back as they were given."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest

import gramlet
from gramlet import DocumentVectors, InputError, Phrases, WordVectors

MILK = "Whole Milk 107"
ITEMS = [MILK, "SKU-9", "sku-9", " lead", "two\nlines", "__label__x", "a long name " * 9]
BASKETS = [ITEMS, ITEMS[::-1]] * 20
COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


@pytest.mark.parametrize("subwords", [None, "3-6"])
def test_tokens_are_taken_as_given_in_training_and_after_loading(tmp_path, subwords):
    WordVectors.train(iter(BASKETS), dim=8, subwords=subwords).save(tmp_path / "m.gramlet")
    model = gramlet.load(tmp_path / "m.gramlet")
    assert sorted(model.words) == sorted(ITEMS)
    assert not any(word in model for word in ("whole milk 107", "Whole", "lead", " SKU-9"))
    assert {word for word, _ in model.similar(MILK)} == set(ITEMS[1:])
    rows = np.array([model[item] for item in ITEMS])
    close = {"atol": 1e-6, "rtol": 0}
    np.testing.assert_allclose(model.vectors[list(map(model.words.index, ITEMS))], rows, **close)
    np.testing.assert_allclose(model.embed(ITEMS), rows, **close)
    np.testing.assert_allclose(model.embed([MILK])[0], rows[0], **close)
    np.testing.assert_allclose(model.embed([ITEMS, []]), [rows.mean(0), rows[0] * 0], **close)
    np.testing.assert_allclose(model.embed(["SKU-9 sku-9"])[0], rows[1:3].mean(0), **close)


def test_an_unknown_token_is_not_the_mean_of_its_parts():
    model = WordVectors.train(BASKETS, dim=8, subwords=None)
    for query in (model.__getitem__, model.similar):
        with pytest.raises(KeyError):
            query("SKU-9 sku-9")


@pytest.mark.parametrize("seed", range(4))
def test_a_few_short_lists_are_enough_to_train_on(seed):
    assert WordVectors.train([[MILK, "SKU-9"]] * 20, dim=8, seed=seed).words == [MILK, "SKU-9"]


def test_a_named_tokenizer_splits_lists_again():
    assert "milk" in WordVectors.train(BASKETS, dim=8, tokenizer="unicode").words


@pytest.mark.parametrize("kind", [list, set, np.array])
def test_integers_are_keys_without_subwords(kind):
    model = WordVectors.train([kind([101, -2, 3])] * 20, dim=8)
    assert sorted(model.words) == ["-2", "101", "3"]
    assert (101 in model, np.int32(-2) in model, 1011 in model) == (True, True, False)
    singly = [pytest.approx(dict(model.similar(query))) for query in ("101", ["3", "-2"])]
    assert list(map(dict, model.similar_batch([101, [3, -2]]))) == singly
    np.testing.assert_array_equal(model.embed([[3]])[0], model[3])
    with pytest.raises(KeyError):
        model[1011]


@pytest.mark.parametrize("token", [0.5, ["nested"], "a\vb"])
def test_what_cannot_be_a_token_is_refused_with_its_row(token):
    with pytest.raises(InputError, match="row 2: a token"):
        WordVectors.train([["a", "b"], ["a", token]])


def test_a_column_of_lists_is_taken_as_given(tmp_path):
    parquet, arrow = pytest.importorskip("pyarrow.parquet"), pytest.importorskip("pyarrow")
    parquet.write_table(table := arrow.table({"text": BASKETS}), tmp_path / "b.parquet")
    for source in (table, tmp_path / "b.parquet"):
        assert sorted(WordVectors.train(source, dim=8).words) == sorted(ITEMS)


def test_further_training_keeps_new_tokens_whole():
    start = WordVectors.from_arrays(["SKU-9", "tea"], np.eye(2))
    assert set(WordVectors.train(BASKETS, start_from=start).words) == {*ITEMS, "tea"}


def test_phrases_join_whole_tokens(tmp_path):
    lists = [[MILK, "SKU-9"]] * 10
    Phrases.train(lists, thresholds=[0.5]).save(tmp_path / "p.gramlet")
    phrases, joined = gramlet.load(tmp_path / "p.gramlet"), f"{MILK}_SKU-9"
    assert phrases.join([["A b", MILK, "SKU-9"], [], "A b"]) == [["A b", joined], [], "A b"]
    model = WordVectors.train([[MILK, "SKU-9", "A b"]] * 10, phrases=[0.5], dim=8, subsample=0)
    assert sorted(model.words) == ["A b", joined]
    np.testing.assert_allclose(model.embed(lists[:1])[0], model[joined], atol=1e-6)


def test_documents_and_an_index_take_tokens_as_given(tmp_path):
    DocumentVectors.train(BASKETS, dim=8, train_words=True).save(tmp_path / "d.gramlet")
    model = gramlet.load(tmp_path / "d.gramlet")
    assert sorted(model.word_vectors.words) == sorted(ITEMS)
    as_list, as_string, other = model.embed([[MILK], MILK, [MILK.lower()]])
    assert (as_list.any(), (as_list == as_string).all(), other.any()) == (True, True, False)
    index = gramlet.TextIndex(model.word_vectors, [[MILK, "SKU-9"], ["sku-9"]])
    assert index.similar_batch([[MILK, "SKU-9"]], k=1) == [[(f"{MILK} SKU-9", pytest.approx(1))]]


def test_a_classifier_learns_from_lists_of_integers():
    model = gramlet.Classifier.train([[1, 2], [3, 4]] * 10, labels=["low", "high"] * 10)
    assert [best[0][0] for best in model.predict_batch([[4, 3], "1 2"])] == ["high", "low"]


def test_ids_in_a_table_are_kept_exactly_and_compared_in_one_unicode_form(tmp_path):
    ids = ["007", "7", "1.0", "1", " 1", "__label__7", "Smith, J", DECOMPOSED]
    rows = "".join(f'"{name}",red tea\n' for name in [*ids, COMPOSED])
    (tmp_path / "d.csv").write_text("id,text\n" + rows, encoding="utf-8")
    model = DocumentVectors.train(tmp_path / "d.csv", id_column="id", dim=8)
    assert model.ids == ids
    np.testing.assert_array_equal(model[COMPOSED], model.vectors[-1])


@pytest.mark.parametrize(("stored", "asked"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
def test_a_word_is_found_in_either_unicode_form(stored, asked):
    model = WordVectors.from_arrays([stored, "tea"], [[1, 0], [1, 1]])
    assert (asked in model, model[asked].tolist()) == (True, [1, 0])
    assert model.similar(asked) == model.similar(stored)


@pytest.mark.parametrize("suffix", [".vec", ".w2v", ".glove"])
def test_a_format_refuses_keys_that_it_cannot_hold_before_training(tmp_path, suffix):
    with pytest.raises(InputError, match="cannot hold"):
        WordVectors.train(BASKETS, for_file=f"m{suffix}", on_epoch=pytest.fail)
    for key in ("a b", "a\nb", ""):
        with pytest.raises(InputError, match="cannot hold"):
            WordVectors.from_arrays([key], [[1, 2]]).save(tmp_path / f"m{suffix}")


@pytest.mark.parametrize("key", ["1.0", "a\t1", "\ufeffa"])
def test_glove_refuses_a_first_key_that_would_be_misread(tmp_path, key):
    with pytest.raises(InputError, match="cannot hold"):
        WordVectors.from_arrays([key, "2.5"], np.eye(2)).save(tmp_path / "m.glove")


def test_keys_with_spaces_come_back_from_fasttexts_format(tmp_path):
    WordVectors.from_arrays([MILK, "tea"], np.eye(2)).save(tmp_path / "m.bin")
    assert gramlet.load(tmp_path / "m.bin").embed([MILK, "tea"]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("suffix", [".vec", ".w2v"])
def test_rows_that_the_header_does_not_count_are_read(tmp_path, suffix):
    path = tmp_path / f"m{suffix}"
    WordVectors.from_arrays(["tea", "cup", "<unk>"], np.eye(3)).save(path)
    (tmp_path / "low").write_bytes(b"2" + path.read_bytes()[1:])
    model = gramlet.load(tmp_path / "low")
    assert (model.words, model["<unk>"].tolist()) == (["tea", "cup", "<unk>"], [0, 0, 1])


def test_evaluation_spells_words_as_training_did():
    words = ["\N{FULLWIDTH LATIN SMALL LETTER A}b", DECOMPOSED, "co\N{SOFT HYPHEN}op", "Straße"]
    model = WordVectors.train([" ".join(words)] * 20, dim=8)
    pairs = [(words[0], word, score) for score, word in enumerate(words[1:])]
    assert gramlet.word_similarity(model, pairs).coverage == 1


def test_a_list_means_the_same_in_any_working_folder(tmp_path, monkeypatch):
    def words(source):
        return set(WordVectors.train(source, min_count=1, dim=8, subsample=0).words)

    monkeypatch.chdir(tmp_path)
    for name in ("test", "a.txt", "my b.txt"):
        Path(name).write_text("secret one")
    assert words(["test", "red tea"]) == words(("test", "red tea")) == {"test", "red", "tea"}
    assert "secret" not in words(["a.txt", "red tea"])
    for files in (["a.txt", "my b.txt"], ["./test"], ["test", Path("a.txt")], ["a.txt", "test"]):
        assert words(files) == {"secret", "one"}
    with pytest.raises(FileNotFoundError):
        words(["a.txt", "mistyped.csv"])
    for unclear in (["test"], ("test",)):
        with pytest.raises(InputError, match=r"pathlib\.Path"):
            words(unclear)


@pytest.mark.parametrize("arranged", [list, sorted])
def test_noisy_baskets_find_their_groups_with_default_settings(arranged):
    random = np.random.default_rng(0)
    groups = np.where(
        random.random((5000, 6)) < 0.5,
        random.integers(20, size=(5000, 6)),
        random.integers(20, size=(5000, 1)),
    )
    names = np.array([f"item-{number}" for number in random.permutation(600)])
    baskets = names[30 * groups + random.integers(30, size=groups.shape)]
    model = WordVectors.train(map(arranged, baskets.tolist()), threads=1)
    group_of = {name: number // 30 for number, name in enumerate(names)}
    found = zip(model.words, model.similar_batch(model.words), strict=True)
    assert np.mean([group_of[a] == group_of[b] for a, near in found for b, _ in near]) > 0.9


def test_text_keeps_its_subwords_and_epochs():
    used = WordVectors.train(gramlet.sample.TRAIN, dim=8).settings
    assert (used["subwords"], used["epochs"]) == ([3, 6], 40)


def test_a_label_in_a_list_leaves_no_token_behind():
    lists = [["__label__food", MILK], ["__label__tools", "SKU-9"]] * 10
    model = gramlet.Classifier.train(lists, tokenizer="tokens")
    assert set(model.parameters.features.words.words) - {"</s>"} == {MILK, "SKU-9"}


def test_lists_in_json_lines_are_taken_as_given(tmp_path):
    (tmp_path / "b.jsonl").write_text((json.dumps({"text": [MILK, 7]}) + "\n") * 20)
    assert sorted(WordVectors.train(tmp_path / "b.jsonl", dim=8).words) == ["7", MILK]
