"""What gensim saved opens with gensim's answers, in `gramlet.load` and in the stand-in."""

import gzip
import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from gensim_support import ODD_WORDS, OLD, SMALL, gensim, saved, stories, tagged
from numpy.testing import assert_allclose, assert_array_equal

import gramlet
from gramlet.compat.gensim import models as stand_in
from gramlet.embedding.huffman import path_signs

theirs = gensim.models


@cache
def word2vec():
    return theirs.Word2Vec(stories() + [ODD_WORDS] * 5, hs=1, **SMALL)


def assert_same_vectors(path, expected):
    ours, keyed = gramlet.load(path), stand_in.KeyedVectors.load(path)
    keyed = getattr(keyed, "wv", keyed)
    assert ours.words == list(map(str, expected.index_to_key))
    assert keyed.index_to_key == expected.index_to_key
    assert keyed.key_to_index == expected.key_to_index
    assert_array_equal(keyed.expandos["count"], expected.expandos["count"])
    for vectors in ours.vectors, keyed.vectors:
        assert_allclose(vectors, expected.vectors, atol=1e-6)
    return ours, keyed


@pytest.mark.parametrize("name", ["w.model", "w.model.gz", "w.model.bz2"])
@pytest.mark.parametrize("settings", [{}, {"sep_limit": 1}], ids=["whole", "side files"])
def test_word_vectors_equal_gensims(tmp_path, name, settings):
    model = word2vec()
    assert_same_vectors(saved(model, tmp_path / name, **settings), model.wv)
    assert_same_vectors(saved(model.wv, tmp_path / f"kv.{name}", **settings), model.wv)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_every_protocol_gives_the_layers_and_the_huffman_codes(tmp_path, protocol):
    model = word2vec()
    path = saved(model, tmp_path / "w.model", pickle_protocol=protocol)
    assert_same_vectors(path, model.wv)
    ours = stand_in.Word2Vec.load(path)
    assert_array_equal(ours.syn1, model.syn1)
    assert_array_equal(ours.syn1neg, model.syn1neg)
    assert (ours.corpus_count, ours.window, ours.hs) == (model.corpus_count, 5, 1)
    signs = path_signs(ours.tree, np.arange(len(model.wv)))
    for row, found in enumerate(signs):
        points, codes = (model.wv.get_vecattr(row, name) for name in ("point", "code"))
        assert np.count_nonzero(found) == len(points)
        assert_array_equal(found[points], 1 - 2 * codes.astype(int))


def test_tokens_are_kept_as_given_and_plain_text_is_split_at_spaces(tmp_path):
    wv = word2vec().wv
    ours = gramlet.load(saved(wv, tmp_path / "w.kv"))
    assert "New York" in ours
    assert "The" not in ours
    assert_array_equal(ours["New York"], wv["New York"])
    expected = [wv[["the", "police"]].mean(axis=0), wv[["New York", "the"]].mean(axis=0)]
    assert_allclose(ours.embed(["the  police\n", ["New York", "the"]]), expected, atol=1e-6)
    ours.save(tmp_path / "w.gramlet")
    assert gramlet.load(tmp_path / "w.gramlet").words == wv.index_to_key


@pytest.mark.parametrize("key", [int, np.int64, np.str_, lambda n: n + 2**63, lambda n: (n, "a")])
def test_keys_keep_their_values(tmp_path, key):
    wv = theirs.KeyedVectors(2)
    wv.index_to_key = [key(n) for n in range(20, 0, -1)]
    wv.key_to_index = {each: row for row, each in enumerate(wv.index_to_key)}
    wv.vectors, wv.expandos = np.arange(40.0).reshape(20, 2), {"count": np.arange(20)}
    assert_same_vectors(saved(wv, tmp_path / "w.kv"), wv)


def test_unused_rows_and_a_users_attributes_survive(tmp_path):
    wv = theirs.KeyedVectors(2, count=3)
    wv.add_vector("up", [0, 1])
    wv.set_vecattr("up", "part", "adverb")
    wv.source, wv.similarity = {"year": 2020}, "hides a method"
    path = saved(wv, tmp_path / "w.kv")
    assert gramlet.load(path).words == ["up"]
    ours = stand_in.KeyedVectors.load(path)
    assert (ours.add_vector("down", [0, -1]), ours.similarity("up", "down")) == (1, -1)
    assert (ours.get_vecattr("up", "part"), ours.source) == ("adverb", {"year": 2020})


@pytest.mark.parametrize("lengths", [{}, {"min_n": 1, "max_n": 2}, {"max_n": 0}])
def test_subwords_equal_gensims(tmp_path, lengths):
    model = theirs.FastText(stories()[:20] + [ODD_WORDS[:4]] * 5, bucket=500, **lengths, **SMALL)
    for each in model, model.wv:
        path = saved(each, tmp_path / "f.model", sep_limit=1000)
        for ours in assert_same_vectors(path, model.wv):
            for word in ["Policeé", "two words"] * bool(model.wv.bucket):
                assert_allclose(ours[word], model.wv[word], atol=1e-6)


@pytest.mark.parametrize("cls", ["Word2Vec", "FastText"])
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}])
def test_a_model_trains_further_from_where_it_was(tmp_path, cls, loss):
    buckets = {"bucket": 2000} if cls == "FastText" else {}
    model = getattr(theirs, cls)(stories(), **SMALL, **loss, **buckets)
    path, more = saved(model, tmp_path / "w.model"), [["the", "zebra", "police"]] * 9
    getattr(stand_in, cls).load(path).save(tmp_path / "again.model")
    ours = getattr(stand_in, cls).load(tmp_path / "again.model")
    ours.build_vocab(more, update=True)
    ours.train(more, total_examples=len(more), epochs=1)
    further = gramlet.WordVectors.train(more, start_from=gramlet.load(path), threads=1)
    for vectors in ours.wv, further:
        assert vectors["zebra"].any()
        assert _cosines(vectors["said"], model.wv["said"]) > 0.99


def _cosines(a, b):
    return np.sum(a * b, axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


@pytest.mark.parametrize(
    "settings",
    [
        {"dm": 0},
        {"dm": 0, "hs": 1, "negative": 0},
        {"dm": 0, "hs": 1, "dbow_words": 1, "window": 2},
        {"dm": 1},
        {"dm_mean": 0, "hs": 1, "negative": 0},
        {"dm_concat": 1, "window": 2},
    ],
    ids=str,
)
def test_inferred_documents_agree_with_gensims(tmp_path, settings):
    model = theirs.Doc2Vec(tagged(), **SMALL | {"epochs": 20}, **settings)
    path, texts = saved(model, tmp_path / "d.model"), stories()[:20]
    ours, drop_in = gramlet.load(path), stand_in.Doc2Vec.load(path)
    assert_array_equal(ours.vectors, model.dv.vectors)
    ours.save(tmp_path / "d.gramlet")
    assert_array_equal(gramlet.load(tmp_path / "d.gramlet").embed(texts), ours.embed(texts))
    # Inference is random. Taking the mean away leaves what tells one text from another.
    expected = np.array([model.infer_vector(text) for text in texts])
    for found in ours.embed(texts), np.array([drop_in.infer_vector(text) for text in texts]):
        assert _cosines(found - found.mean(axis=0), expected - expected.mean(axis=0)).mean() > 0.8
    further = gramlet.DocumentVectors.train(texts, start_from=ours, epochs=1, threads=1)
    assert len(further) == 120


def test_the_ends_of_a_text_are_padded_with_the_null_word(tmp_path):
    model = theirs.Doc2Vec(tagged(), dm_concat=1, window=2, sample=0, **SMALL)
    inferred = [gramlet.load(saved(model, tmp_path / "d.model")).embed([["police"]])]
    model.wv.vectors[model.wv.key_to_index["\0"]] += 1
    inferred.append(gramlet.load(saved(model, tmp_path / "d.model")).embed([["police"]]))
    assert not np.allclose(*inferred)


def test_tags_may_be_integers_and_strings(tmp_path):
    model = theirs.Doc2Vec(tagged(lambda number: [2 * number, f"kind {number % 3}"]), **SMALL)
    path = saved(model, tmp_path / "d.model", sep_limit=1)
    ours, drop_in = gramlet.load(path), stand_in.Doc2Vec.load(path)
    assert drop_in.dv.index_to_key == model.dv.index_to_key
    assert drop_in.dv.key_to_index == model.dv.key_to_index
    for tag in 0, 198, "kind 2":
        assert_array_equal(ours[tag], model.dv[tag])
        assert_array_equal(drop_in.dv[tag], model.dv[tag])
    assert_array_equal(ours.word_vectors["police"], model.wv["police"])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"connector_words": theirs.phrases.ENGLISH_CONNECTOR_WORDS},
        {"scoring": "npmi", "threshold": 0.3, "delimiter": " "},
    ],
    ids=["plain", "connectors", "npmi"],
)
def test_phrases_equal_gensims(tmp_path, settings):
    texts, settings = stories(), {"min_count": 2, "threshold": 5} | settings
    for _ in range(2):  # The second pass has delimiters within its words.
        counted = theirs.Phrases(texts, **settings)
        for model in counted, counted.freeze():
            path, expected = saved(model, tmp_path / "p.model"), [model[text] for text in texts]
            ours, drop_in = gramlet.load(path), stand_in.Phrases.load(path)
            ours.save(tmp_path / "p.gramlet")
            assert type(drop_in).__name__ == type(model).__name__
            assert expected != texts
            assert [drop_in[text] for text in texts] == expected
            assert ours.join(texts) == gramlet.load(tmp_path / "p.gramlet").join(texts) == expected
        assert ours.scores == pytest.approx(model.phrasegrams)
        texts = expected


@pytest.mark.parametrize(
    "name", ["model-from-gensim-3.8.0.w2v", "word2vec_3.3", "old_keyedvectors_320.dat"]
)
def test_old_word_vectors_equal_gensims(name):
    model = theirs.KeyedVectors.load(str(OLD / name))
    assert_same_vectors(OLD / name, getattr(model, "wv", model))


def test_a_model_from_version_3_trains_further():
    model = stand_in.Word2Vec.load(OLD / "model-from-gensim-3.8.0.w2v")
    before, model.sample = model.wv["t"].copy(), 0
    model.train([["t", "e", "s", "t"]], total_examples=1, epochs=5)
    assert (model.min_count, model.seed, model.tree.shape) == (1, 21, (2, 2))
    assert (model.wv["t"] != before).any()


def test_documents_from_version_3_have_their_numbers():
    model = gramlet.load(OLD / "old_d2v_models" / "d2v_3.4.0.mdl")
    assert (model.ids, model.embed(["first document"]).shape) == (["0", "1"], (1, 4))


@pytest.mark.parametrize("name", sorted(path.name for path in OLD.glob("phrase[rs]-*")))
def test_old_phrases_equal_gensims(name):
    text = ["graph", "minors", "survey", "human", "interface", "system"]
    expected = theirs.Phrases.load(str(OLD / name))[text]
    assert stand_in.Phrases.load(OLD / name)[text] == expected
    assert gramlet.load(OLD / name).join([text]) == [expected]


def test_side_files_are_found_after_compressing_and_by_url(tmp_path):
    path = saved(word2vec(), tmp_path / "w.model", sep_limit=1)
    (tmp_path / "w.model.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert_same_vectors(tmp_path / "w.model.gz", word2vec().wv)
    memory = pytest.importorskip("fsspec").filesystem("memory")
    for each in tmp_path.iterdir():
        memory.pipe(f"/gensim/{each.name}", each.read_bytes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAMLET_CACHE", str(tmp_path / "cache"))
        assert_same_vectors("memory://gensim/w.model.gz", word2vec().wv)


def test_a_model_has_its_own_arrays_unless_mapping_is_asked_for(tmp_path):
    path = saved(word2vec().wv, tmp_path / "w.kv", sep_limit=1)
    ours, keyed = gramlet.load(path), stand_in.KeyedVectors.load(path)
    assert not stand_in.KeyedVectors.load(path, mmap="r").vectors.flags.writeable
    (tmp_path / "w.kv.vectors.npy").write_bytes(b"")
    assert keyed.vectors.flags.writeable
    assert_array_equal(pickle.loads(pickle.dumps(ours)).vectors, word2vec().wv.vectors)


def test_a_command_opens_a_model_without_importing_gensim(tmp_path):
    path = saved(word2vec(), tmp_path / "w.model", sep_limit=1)
    command = [sys.executable, "-X", "importtime", "-m", "gramlet", "similar", path, "police"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert word2vec().wv.most_similar("police")[0][0] in result.stdout
    assert " gensim" not in result.stderr
