"""The stand-in's Word2Vec, FastText and Doc2Vec."""

import gzip
import inspect
import io
import pickle

import numpy as np
import pytest

import gramlet
from gramlet.compat.gensim import utils
from gramlet.compat.gensim.models import (
    Doc2Vec,
    FastText,
    Word2Vec,
    doc2vec,
    fasttext,
    keyedvectors,
    word2vec,
)
from gramlet.compat.gensim.models.callbacks import CallbackAny2Vec
from gramlet.compat.gensim.models.doc2vec import TaggedDocument
from gramlet.errors import InputError

# Text `i` draws on the twenty integers of topic `i % 5`.
_DRAWS = np.random.default_rng(0).integers(20, size=(500, 20))
WALKS = (_DRAWS + 20 * (np.arange(500) % 5)[:, None]).tolist()
TEXTS = [[f"w{item}" for item in walk] for walk in WALKS]
TAGGED = [TaggedDocument(text, [at, f"topic{at % 5}"]) for at, text in enumerate(TEXTS)]
SMALL = {"vector_size": 20, "workers": 1, "sample": 0}


def topic(key):
    return int(str(key).removeprefix("w")) // 20


def purity(vectors):
    pairs = [(key, near) for key in vectors.index_to_key for near, _ in vectors.most_similar(key)]
    return np.mean([topic(key) == topic(near) for key, near in pairs])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sg": 1},
        {"sg": 1, "hs": 1},
        {"hs": 1, "negative": 0, "sorted_vocab": 0},
        {"hs": 1, "workers": 2},
        {"cbow_mean": 0, "shrink_windows": False},
        {"sg": 1, "window": 10**7},
    ],
)
def test_integers_are_kept_and_find_their_topic(settings):
    model = Word2Vec(WALKS, **SMALL | settings)
    assert sorted(model.wv.index_to_key) == list(range(100))
    assert purity(model.wv) > 0.95
    trained = [getattr(model, name, np.zeros(1)).any() for name in ("syn1", "syn1neg")]
    assert trained == [bool(model.hs), bool(model.negative)]


@pytest.mark.parametrize("odd", [1, "a\vb", "\ud800", ("pair", 2), "plain"])
def test_tokens_are_never_split_or_merged(odd):
    keys = ["1", "New York", "new york", "", "é\n"]
    wv = Word2Vec([keys, []] * 300 + [[odd, *keys]] * 5, **SMALL).wv
    counts = {key: wv.get_vecattr(key, "count") for key in wv.index_to_key}
    assert counts == {odd: 5, **dict.fromkeys(keys, 305)}


def test_the_constructor_does_what_two_steps_do(tmp_path):
    (path := tmp_path / "texts.txt").write_text("".join(" ".join(text) + "\n" for text in TEXTS))
    model = Word2Vec(**SMALL)
    model.build_vocab(iter(TEXTS))
    assert (model.corpus_count, model.corpus_total_words) == (500, 10_000)
    assert model.train(TEXTS, total_examples=500, epochs=5) == (50_000, 50_000)
    for other in Word2Vec(TEXTS, **SMALL), Word2Vec(corpus_file=path, **SMALL):
        np.testing.assert_array_equal(other.wv.vectors, model.wv.vectors)


@pytest.mark.parametrize("settings", [{}, {"hs": 1, "negative": 0}])
def test_an_update_keeps_the_old_words_and_learns_the_new(settings):
    old, new = [walk for walk in WALKS if walk[0] < 60], [walk for walk in WALKS if walk[0] >= 60]
    model = Word2Vec(old, sg=1, **SMALL, **settings)
    keys, before = list(model.wv.index_to_key), model.wv.vectors.copy()
    model.build_vocab(new, update=True)
    model.train(new, total_examples=model.corpus_count, epochs=5)
    assert model.wv.index_to_key[:60] == keys
    np.testing.assert_array_equal(model.wv.vectors[:60], before)
    assert len(model.wv) == 100
    assert purity(model.wv) > 0.95


def test_added_vectors_train_and_locked_ones_stay():
    model = Word2Vec(WALKS, hs=1, **SMALL)
    model.wv.add_vectors(["new"], np.ones((1, 20)))
    model.wv.vectors_lockf = np.arange(101) >= 50
    before = model.wv.vectors.copy()
    model.train([[*walk, "new"] for walk in WALKS], total_examples=500, epochs=1)
    assert (model.wv.vectors != before).any(axis=1).tolist() == [False] * 50 + [True] * 51


def test_the_vocabulary_is_trimmed_as_asked():
    texts = [["a"] * 9 + ["b"] * 7 + ["c"] * 5 + ["d"]]

    def rule(word, count, min_count):
        return {"a": utils.RULE_DISCARD, "d": utils.RULE_KEEP}.get(word)

    assert Word2Vec(texts, trim_rule=rule, **SMALL).wv.index_to_key == ["b", "c", "d"]
    for name in "max_final_vocab", "max_vocab_size":
        assert Word2Vec(texts, **{name: 2}, **SMALL).wv.index_to_key == ["a", "b"]


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_callback_sees_each_epoch(kind):
    seen = []

    class Watch(CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append((model.wv.most_similar("w0")[0][1], model.get_latest_training_loss()))

    model = kind(**SMALL, **({"bucket": 500} if kind is FastText else {}))
    model.build_vocab(TEXTS)
    model.train(TEXTS, total_examples=500, epochs=3, compute_loss=True, callbacks=[Watch()])
    cosines, losses = zip(*seen, strict=True)
    assert len(set(cosines)) == 3
    assert cosines[-1] == model.wv.most_similar("w0")[0][1]
    assert 0 < losses[2] - losses[1] < losses[0]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dm_mean": 0},
        {"dm": 0, "window": 0},
        {"dm": 0, "dbow_words": 1},
        {"dm": 0, "hs": 1},
        {"dm": 0, "hs": 1, "negative": 0},
        {"dm_concat": 1, "window": 2, "hs": 1, "epochs": 20},
    ],
)
def test_documents_infer_their_topic_here_and_in_gramlet(settings, tmp_path):
    one_tag = [TaggedDocument(text, [f"topic{at % 5}"]) for at, text in enumerate(TEXTS)]
    model = Doc2Vec(one_tag if "dm_concat" in settings else TAGGED, **SMALL | settings)
    assert model.dv.index_to_key[-5:] == [f"topic{number}" for number in range(5)]
    inferred = np.array([model.infer_vector(text, epochs=30) for text in TEXTS[:20]])
    topics = model.dv.get_normed_vectors()[-5:]
    assert np.mean((inferred @ topics.T).argmax(axis=1) == np.arange(20) % 5) >= 0.9

    model.save(path := tmp_path / "documents.model")
    np.testing.assert_array_equal(Doc2Vec.load(path).infer_vector(TEXTS[0], epochs=30), inferred[0])
    ours = gramlet.load(path)
    assert (ours.embed(TEXTS[:5], epochs=30) @ topics.T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    further = gramlet.DocumentVectors.train(TEXTS[:5], ids="vwxyz", start_from=ours, threads=1)
    assert len(further) == len(ours) + 5


def test_the_null_word_of_concatenation_is_trained():
    texts = [TaggedDocument(text, [at]) for at, text in enumerate(TEXTS)]
    model = Doc2Vec(dm_concat=1, window=2, **SMALL)
    model.build_vocab(texts)
    before = model.wv["\0"].copy()
    model.train(texts, total_examples=500, epochs=2)
    assert (model.wv["\0"] != before).all()


def test_every_tag_of_a_document_is_trained():
    model = Doc2Vec(TAGGED, dm=0, **SMALL)
    assert model.dv.index_to_key[:500] == list(range(500))
    assert {near % 5 for near, _ in model.dv.most_similar("topic3")} == {3}
    assert model.dv.get_vecattr("topic3", "doc_count") == 100


@pytest.mark.parametrize(
    ("kind", "texts", "settings"),
    [(Word2Vec, WALKS, {}), (FastText, TEXTS, {"bucket": 500}), (Doc2Vec, TAGGED, {})],
)
def test_a_saved_model_trains_on_as_the_original_does(kind, texts, settings, tmp_path):
    model = kind(texts, hs=1, epochs=1, **SMALL, **settings)
    model.comment = "mine"
    model.save(path := tmp_path / "a.model")
    copies = kind.load(path), kind.load(path, mmap="r"), pickle.loads(pickle.dumps(model))
    for each in model, *copies:
        each.train(texts, total_examples=500, epochs=1)
        assert (each.comment, each.wv.index_to_key) == ("mine", model.wv.index_to_key)
        np.testing.assert_array_equal(each.wv.vectors, model.wv.vectors)
    assert gramlet.load(path).dim == 20


@pytest.mark.parametrize("settings", [{}, {"hs": 1, "negative": 0}])
def test_fasttexts_file_keeps_the_model(settings, tmp_path):
    model = FastText(TEXTS, sg=1, bucket=5000, **SMALL, **settings)
    assert purity(model.wv) > 0.9
    fasttext.save_facebook_model(model, path := tmp_path / "a.bin")
    loaded = fasttext.load_facebook_model(path)
    for vectors in loaded.wv, fasttext.load_facebook_vectors(path), gramlet.load(path):
        for word in "w12", "unseen":
            np.testing.assert_allclose(vectors[word], model.wv[word], atol=1e-6)
    loaded.build_vocab(more := [[*text, "w19x"] for text in TEXTS[:50:5]], update=True)
    loaded.train(more, total_examples=10, epochs=1)
    assert topic(loaded.wv.most_similar("w19x")[0][0]) == 0
    assert loaded.wv.vectors_vocab.shape == loaded.wv.vectors.shape == (101, 20)


@pytest.mark.parametrize("sg", [0, 1])
def test_a_model_scores_and_predicts_within_a_topic(sg):
    model = Word2Vec(WALKS, hs=1, sg=sg, **SMALL)
    alike, mixed, empty = model.score([[1, 2, 3], [1, 22, 43], []])
    assert mixed < alike < empty == 0
    assert {topic(word) for word, _ in model.predict_output_word([41, 42])} == {2}
    assert model.predict_output_word(["unseen"]) is None


def test_a_corpus_with_nothing_to_learn_is_warned_of(caplog):
    assert len(Word2Vec([["a"]] * 5, hs=1, **SMALL).wv) == 1
    assert Word2Vec(WALKS, **SMALL).train([[]], total_examples=1, epochs=1) == (0, 0)
    assert caplog.text.count("nothing was learnt") == 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Word2Vec([["rare"]]), RuntimeError, "build vocabulary"),
        (lambda: Word2Vec(text for text in TEXTS), TypeError, "generator"),
        (lambda: Word2Vec(TEXTS, corpus_file="a.txt"), TypeError, "not both"),
        (lambda: Word2Vec(TEXTS, negative=0), ValueError, "no loss"),
        (lambda: Word2Vec(workers=-1), ValueError, "workers"),
        (lambda: Word2Vec().build_vocab(TEXTS, update=True), RuntimeError, "no vocabulary"),
        (lambda: Word2Vec(TEXTS).train(TEXTS, epochs=1), ValueError, "total_examples"),
        (lambda: Doc2Vec(TAGGED, dm_concat=1), ValueError, "just one known tag"),
        (lambda: Doc2Vec().infer_vector("a text"), TypeError, "list of tokens"),
    ],
)
def test_mistakes_raise_what_gensim_would(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_array_of_the_wrong_shape_never_reaches_a_kernel():
    model = Doc2Vec(TAGGED, epochs=1, **SMALL)
    model.syn1neg = model.syn1neg[:, :8]
    with pytest.raises(InputError, match="shape"):
        model.train(TAGGED, total_examples=500, epochs=1)


def test_files_are_read_as_sentences(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress("a b c\n\nd é\n".encode()))
    (tmp_path / "b").write_text("The/at-tl dog/nn ./.")
    path = tmp_path / "a.gz"
    assert list(word2vec.LineSentence(path, 2)) == [["a", "b"], ["c"], ["d", "é"]]
    assert list(word2vec.Text8Corpus(path, 4)) == [["a", "b", "c", "d"], ["é"]]
    assert len(list(word2vec.PathLineSentences(tmp_path, limit=1))) == 2
    assert list(word2vec.BrownCorpus(tmp_path)) == [["the/at", "dog/nn"]]
    lines = doc2vec.TaggedLineDocument(io.BytesIO(b"a\n\nb"))
    assert list(lines) == list(lines) == [(["a"], [0]), ([], [1]), (["b"], [2])]


@pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec])
def test_arguments_and_vocabulary_are_gensims(kind):
    real = getattr(pytest.importorskip("gensim.models"), kind.__name__)
    for method in "__init__", "build_vocab", "build_vocab_from_freq", "predict_output_word":
        ours, theirs = (inspect.signature(getattr(it, method)).parameters for it in (kind, real))
        assert [(it.name, it.default) for it in ours.values()] == [
            (it.name, it.default) for it in theirs.values()
        ]
    models = [it(**SMALL, **({"bucket": 50} if kind is FastText else {})) for it in (kind, real)]
    for model in models:
        model.build_vocab(TAGGED if kind is Doc2Vec else TEXTS)
    assert models[0].wv.index_to_key == models[1].wv.index_to_key
    assert str(models[0]) == str(models[1])


@pytest.mark.parametrize(("kind", "texts"), [(Word2Vec, TEXTS), (Doc2Vec, TAGGED)])
def test_a_scripts_own_functions_do_not_stop_saving(kind, texts, tmp_path):
    model = kind(texts, hashfxn=lambda word: 1, epochs=1, **SMALL)
    model.callbacks = [CallbackAny2Vec()]
    model.save(path := tmp_path / "a.model")
    for each in kind.load(path), pickle.loads(pickle.dumps(model)):
        assert (each.hashfxn, each.callbacks) == (hash, ())
        np.testing.assert_array_equal(each.wv.vectors, model.wv.vectors)


def test_a_model_without_its_output_layer_is_saved_and_trained_again(tmp_path):
    Word2Vec(WALKS, epochs=1, **SMALL).save(path := tmp_path / "a.model", ignore=["syn1neg"])
    Word2Vec.load(path).save(path)
    (model := Word2Vec.load(path)).train(WALKS, total_examples=500, epochs=5)
    assert purity(model.wv) > 0.95


def test_a_loop_that_takes_alpha_below_zero_keeps_what_was_learnt(caplog, tmp_path):
    model = Doc2Vec(dm=0, **SMALL)
    model.build_vocab(TAGGED)
    for _ in range(16):
        before = model.dv.vectors.copy()
        model.train(TAGGED, total_examples=500, epochs=1)
        model.alpha -= 0.002
        model.min_alpha = model.alpha
    assert "alpha is 0 or less" in caplog.text
    np.testing.assert_array_equal(model.dv.vectors, before)
    model.save(path := tmp_path / "a.model")
    inferred = Doc2Vec.load(path).infer_vector(TEXTS[3], epochs=30)
    assert (model.dv.get_normed_vectors()[-5:] @ inferred).argmax() == 3


def test_fasttexts_format_is_written_to_an_open_file(tmp_path):
    model = FastText(TEXTS, bucket=50, epochs=1, **SMALL)
    fasttext.save_facebook_model(model, path := tmp_path / "a.bin")
    fasttext.save_facebook_model(model, handle := io.BytesIO())
    assert handle.getvalue() == path.read_bytes()
    assert isinstance(model.wv, keyedvectors.FastTextKeyedVectors)
    with pytest.raises(InputError, match="try load_facebook_model"):
        FastText.load(path)


def test_an_integer_and_its_digits_are_trained_apart():
    texts = [[str(item) if at % 2 else item for item in WALKS[0]] for at in range(200)]
    wv = Word2Vec(texts, sg=1, **SMALL).wv
    for key in wv.index_to_key:
        assert type(wv.most_similar(key, topn=1)[0][0]) is type(key)
