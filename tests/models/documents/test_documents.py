from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import TOPICS, topic_texts

from gramlet import DocumentVectors, InputError, load, sample

TEXTS, LABELS = topic_texts(400)
METHODS = ["dbow", "dm-mean", "dm-sum", "dm-concat", "both"]


def train(texts=TEXTS, **settings):
    small = {
        "dim": 8,
        "epochs": 40,
        "subsample": 0,
        "window": 1,
        "learning_rate": 0.05,
        "threads": 1,
    }
    return DocumentVectors.train(texts, **small | settings)


@pytest.fixture(scope="module")
def documents():
    return train()


def agreement(answers, labels, known=LABELS):
    return np.mean(
        [known[int(found[0][0])] == label for found, label in zip(answers, labels, strict=True)]
    )


@pytest.mark.parametrize(
    "settings",
    [
        *({"method": each} for each in METHODS),
        {"train_words": True},
        {"loss": "hierarchical"},
        {"loss": "nce"},
    ],
)
def test_every_method_places_old_and_new_documents_by_topic(settings, tmp_path):
    (trained := train(**settings)).save(tmp_path / "a")
    model, (texts, labels) = load(tmp_path / "a"), topic_texts(100, seed=1)
    assert model.dim == (16 if settings.get("method") == "both" else 8)
    assert agreement(model.similar_to(range(400), k=1), LABELS) > 0.75
    assert agreement(model.similar_batch(texts, k=1), labels) > 0.75
    assert (model.embed(texts) == trained.embed(texts)).all()
    assert model.history[-1]["loss"] < model.history[0]["loss"]


@pytest.mark.parametrize("method", ["dbow", "dm-mean"])
def test_inference_is_repeatable_and_changes_nothing(method):
    model, texts = train(method=method, epochs=5), topic_texts(3000, seed=2)[0]
    before = [matrix.copy() for matrix in model.parameters.parts[0]]
    together = model.embed(texts, threads=3)
    assert (model.embed([texts[7], texts[7] + " unheard"], threads=1) == together[7]).all()
    assert all(map(np.array_equal, before, model.parameters.parts[0]))


def test_only_unknown_words_give_zeros_and_no_neighbours(documents):
    assert not documents.embed(["", "unheard of"]).any()
    assert documents.similar("unheard") == []
    assert (
        train([*TEXTS, "", "once"], epochs=1).vectors.any(axis=1).tolist()
        == [True] * 400 + [False] * 2
    )


def test_one_long_and_three_short_documents_all_train():
    texts = [" ".join(TEXTS * 10), *TEXTS[:3]]
    trained, untrained = (
        train(texts, threads=2, epochs=1, learning_rate=rate) for rate in (0.05, 1e-9)
    )
    assert np.abs(trained.vectors - untrained.vectors).max(axis=1).min() > 1e-6
    assert np.isfinite(trained.embed(texts[:1])).all()


def test_ids_come_from_a_column_and_may_repeat():
    model = train(pd.DataFrame({"text": TEXTS, "topic": LABELS}), id_column="topic")
    assert sorted(model.ids) == sorted(TOPICS)
    assert model.similar("apple melon grape", k=1)[0][0] == "fruit"
    assert (model["metal"] == train(ids=LABELS)["metal"]).all()
    with pytest.raises(KeyError, match="no document 'metl'; did you mean 'metal'"):
        model.similar_to("metl")


@pytest.mark.parametrize("method", ["dbow", "dm-concat", "both"])
def test_training_further_grows_the_tables(method):
    old = train(method=method)
    texts, labels = topic_texts(200, seed=3, topics=TOPICS | {"colour": ["red", "green", "blue"]})
    new = DocumentVectors.train(texts, start_from=old, threads=1)
    assert new.ids == list(map(str, range(600)))
    assert (new.vectors[:400] == old.vectors).all()
    assert agreement(new.similar_to(range(400, 600), k=1), labels, LABELS + labels) > 0.75


def test_word_vectors_exist_only_where_they_were_trained(documents):
    assert (
        train(train_words=True, window=5).word_vectors.similar("apple", 1)[0][0] in TOPICS["fruit"]
    )
    with pytest.raises(InputError, match="--train-words"):
        _ = documents.word_vectors


def test_document_vectors_can_be_exported(documents, tmp_path):
    documents.save(tmp_path / "a.vec")
    assert (load(tmp_path / "a.vec")["17"] == documents[17]).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ids": [{"a": "b"}] * 400}, "id must be a string or a number"),
        ({"ids": [[]] * 400}, "document 1 has an empty list of ids"),
        ({"ids": [["a", "b"]] * 400, "method": "dm-concat"}, "one id for each text"),
        ({"ids": ["a b"] * 400, "for_file": "a.vec"}, "cannot hold the word 'a b'"),
        ({"ids": ["a"]}, "400 documents but 1 ids"),
        ({"method": "dm-sum", "train_words": True}, "always trains words"),
        ({"min_count": 10**6}, "minimum count"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        train(**settings)


def test_one_added_document_gets_the_vector_that_inference_would_give(documents):
    text = "apple melon the grape cherry more apple banana"
    grown = DocumentVectors.train([text], ids=[7.5], start_from=documents)
    assert dict(grown.similar(text, k=401))["7.5"] > 0.9
    assert list(grown)[-1] == "7.5"
    assert grown.similar_to(np.int64(3)) == grown.similar_to("3")


def test_one_id_gives_one_list_of_neighbours(documents):
    assert documents.similar_to(3, k=2) == documents.similar_to([3], k=2)[0]
    assert len(documents.similar_to(3, k=-1)) == len(documents) - 1
    with pytest.raises(TypeError, match="use similar_to"):
        documents.similar(0)


def test_a_concatenating_model_is_inferred_as_it_was_trained(tmp_path):
    fast = train(method="dm-concat", epochs=2)
    DocumentVectors(replace(fast.parameters, fast_concat=False)).save(tmp_path / "a")
    plain = load(tmp_path / "a")
    assert not np.allclose(plain.embed(TEXTS[:3]), fast.embed(TEXTS[:3]))
    for model in plain, fast:
        further = DocumentVectors.train(TEXTS, start_from=model, epochs=1)
        assert further.parameters.fast_concat == (model is fast)


@pytest.mark.parametrize("method", ["dbow", "dm-mean"])
def test_each_of_a_texts_ids_is_trained(method):
    ids = [[number, label] for number, label in enumerate(LABELS)]
    model = train(ids=ids, method=method)
    assert len(model) == 400 + len(TOPICS)
    for label in TOPICS:
        nearest = [key for key, _ in model.similar_to(label, k=20) if key.isdigit()]
        assert np.mean([LABELS[int(key)] == label for key in nearest]) > 0.75
    for cells, options in (ids, {}), ([f"{a}|{b}" for a, b in ids], {"id_separator": "|"}):
        rows = [{"text": text, "key": cell} for text, cell in zip(TEXTS, cells, strict=True)]
        assert (
            train(rows, id_column="key", method=method, **options).vectors == model.vectors
        ).all()


def test_a_long_text_keeps_all_its_ids_in_every_passage():
    model = train([" ".join(TEXTS * 5), TEXTS[0]], ids=[["a", "b"], "c"], epochs=1)
    assert dict(model.similar_to("a"))["b"] > 0.8


def test_each_epochs_model_can_infer():
    seen = []
    final = train(epochs=2, after_epoch=seen.append, vocabulary=" ".join(TEXTS[:9]).split())
    first, last, wanted = (model.embed(TEXTS[:1]) for model in (*seen, final))
    assert (first != last).any()
    assert (last == wanted).all()


def test_documents_are_added_without_training(documents):
    more = documents.with_vectors(["new", 0], documents.vectors[[5, 6]])
    assert (len(documents), len(more)) == (400, 401)
    assert [more.similar_to(key, k=1)[0][0] for key in ("new", 0)] == ["5", "6"]


def test_the_defaults_tell_a_few_short_texts_apart():
    vectors = DocumentVectors.train(sample.TRAIN, threads=1).vectors
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert np.median(vectors @ vectors.T) < 0.5
