"""The stand-in's `KeyedVectors`, by itself and beside gensim's."""

import copy
import gzip
import io
import json
import pickle

import numpy as np
import pytest
from support import needs

import gramlet
from gramlet.compat import gensim
from gramlet.compat.gensim.models import KeyedVectors
from gramlet.compat.gensim.models.fasttext_vectors import FastTextKeyedVectors
from gramlet.compat.gensim.scripts.glove2word2vec import glove2word2vec
from gramlet.formats.detect import read_model_file
from gramlet.formats.native import NativeFile, write_native

KEYS = [f"w{number}" for number in range(197)] + ["Éa", "W1", 500]
ROWS = np.random.default_rng(0).standard_normal((200, 21), np.float32)


def filled(kind=KeyedVectors, keys=KEYS):
    vectors = kind(21)
    vectors.add_vectors(keys, ROWS)
    return vectors


def warmed():
    vectors = filled()
    for _ in range(20):
        vectors.most_similar("w0")
    assert vectors._search
    return vectors


@pytest.fixture(scope="module")
def real():
    return pytest.importorskip("gensim")


def assert_alike(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(ours, np.ndarray):
        np.testing.assert_allclose(ours, theirs, atol=1e-5, strict=True)
    else:
        assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.filterwarnings("ignore:Call to deprecated")  # gensim calls its own old names.
@pytest.mark.parametrize(
    "query",
    [
        "v['Éa'], v[500], v[3], v[['w1', 500, 7]], v.get_vector('w1', norm=True)",
        "[key in v for key in ('w1', 'x', 500, 199, 200, -1)], v.get_index('x', -1), str(v)",
        "v.most_similar('w1'), v.most_similar(500, topn=999), v.most_similar('w1', topn=0)",
        "v.most_similar(['w1', ('w2', 0.5), ROWS[9]], ['w3'], 3), v.most_similar(ROWS[:2])",
        "v.most_similar('w1', restrict_vocab=9), v.most_similar('w1', clip_start=5, clip_end=30)",
        "v.most_similar('w1', topn=None), v.similar_by_vector(ROWS[4], 2), v.similar_by_key('w1')",
        "v.most_similar_cosmul(['w1', 'w2'], 'w3'), v.most_similar_cosmul('w1', topn=4)",
        "v.similarity('w1', 500), v.distance('w1', 'w2'), v.n_similarity(['w1', 'x'], KEYS[:4])",
        "v.distances('w1'), v.distances(ROWS[0], ['w1', 'w2']), v.closer_than('w1', 'w2')",
        "v.rank('w1', 'w2'), v.doesnt_match(KEYS[:5]), v.rank_by_centrality(KEYS[:5])",
        "v.most_similar_to_given('w9', KEYS[:5]), v.relative_cosine_similarity('w1', 'w2')",
        "v.get_mean_vector(['w1', 'x', 'w2'], [1, 2, -3]), v.get_mean_vector(['x'])",
        "v.get_normed_vectors(), v.vectors_for_all(['w5', 'x', 'w1', 'w5']).vectors",
    ],
)
def test_queries_give_gensims_answers_and_types(real, query):
    expected = eval(query, globals() | {"v": (theirs := filled(real.models.KeyedVectors))})
    for ours in filled(), warmed():
        assert_alike(eval(query, globals() | {"v": ours}), expected)
    assert theirs.key_to_index == ours.key_to_index


def test_evaluations_give_gensims_figures(real, tmp_path):
    ours, theirs = (
        filled(kind, [*KEYS[:-1], "z"]) for kind in (KeyedVectors, real.models.KeyedVectors)
    )
    lines = [": easy"]
    for a, b, c in np.reshape(KEYS[2:62], (-1, 3)).tolist():
        lines.append(f"{a} {b} {c} {ours.most_similar([b, c], a, 1)[0][0]}")
    (questions := tmp_path / "q").write_text(
        "\n".join([*lines, ": hard", "w1 w2 w3 w4", "w1 x y z"])
    )
    (pairs := tmp_path / "p").write_text("# a\tb\t1\nW2\tw3\t1\nw4\tw1\t3\nx\tw1\t2\nw5\tw9\t4\n")
    for options in {}, {"dummy4unknown": True}, {"case_insensitive": False, "restrict_vocab": 50}:
        found, expected = (v.evaluate_word_analogies(questions, **options) for v in (ours, theirs))
        assert found == expected
        found, expected = (v.evaluate_word_pairs(pairs, **options) for v in (ours, theirs))
        np.testing.assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-5)


@needs("scipy")
def test_word_movers_distance_moves_each_word_to_its_nearest():
    vectors = KeyedVectors(1)
    vectors.add_vectors(["a", "b", "c", "d"], [[0], [10], [1], [13]])
    assert vectors.wmdistance(["a", "b", "x"], ["d", "c"], norm=False) == pytest.approx(2)
    assert vectors.wmdistance(["a"], ["x"]) == float("inf")


def test_searches_see_every_kind_of_write():
    def through_a_held_view(vectors):
        view = vectors.vectors[7:]
        for _ in range(20):
            vectors.most_similar("w0")
        view[0] = 3 * ROWS[0]

    for write in (
        lambda vectors: vectors.vectors.__setitem__(7, 3 * ROWS[0]),
        lambda vectors: vectors.__setitem__("w7", 3 * ROWS[0]),
        lambda vectors: setattr(vectors, "vectors", ROWS[[*range(7), 0, *range(8, 200)]]),
        lambda vectors: copy.copy(vectors).vectors.__setitem__(7, ROWS[0]),
        through_a_held_view,
    ):
        write(vectors := warmed())
        assert vectors.most_similar("w0", topn=1) == [("w7", pytest.approx(1))]


def test_a_keys_vector_is_read_only_and_holding_it_does_not_slow_searches():
    vector = (vectors := filled())["w1"]
    with pytest.raises(ValueError, match="read-only"):
        vector += 1
    for _ in range(20):
        vectors.most_similar("w0")
    assert vectors._search


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
def test_trained_and_loaded_vectors_get_the_faster_search(kind, tmp_path):
    options = {"bucket": 100} if kind == "FastText" else {}
    model = getattr(gensim.models, kind)([KEYS[:50]] * 5, vector_size=8, workers=1, **options)
    model.save(tmp_path / "model")
    model.wv.save_word2vec_format(tmp_path / "words", binary=True)
    words = KeyedVectors.load_word2vec_format(tmp_path / "words")
    for vectors in model.wv, type(model).load(tmp_path / "model").wv, words:
        for _ in range(20):
            vectors.most_similar("w0")
        assert vectors._search


def test_added_vectors_replace_others_only_if_asked_and_a_misfit_changes_nothing():
    vectors = KeyedVectors(1)
    vectors.add_vectors(["1", 1, "1"], [[1], [2], [3]], {"count": np.array([7, 8, 9])})
    vectors.add_vectors([1, "b"], [[4], [5]])
    vectors["1"] = [6]
    with pytest.raises(gramlet.InputError, match=r"1 values for each of 2 keys.*\(2, 2\)"):
        vectors.add_vectors(["c", "d"], np.eye(2))
    assert (vectors.index_to_key, vectors.vectors.tolist()) == (["1", 1, "b"], [[6], [2], [5]])
    assert vectors.expandos["count"].tolist() == [7, 8, 0]


@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz"])
@pytest.mark.parametrize("binary", [False, True])
def test_word2vec_files_pass_to_and_from_gensim(real, tmp_path, name, binary):
    path, counts = str(tmp_path / name), str(tmp_path / "counts")
    kinds = KeyedVectors, real.models.KeyedVectors
    for writer, reader in kinds, kinds[::-1]:
        (vectors := filled(writer)).set_vecattr("w5", "count", 9)
        vectors.save_word2vec_format(path, counts, binary)
        loaded = reader.load_word2vec_format(path, counts, binary, limit=199)
        assert loaded.index_to_key == ["w5", *KEYS[:5], *KEYS[6:-1]]
        assert (loaded[KEYS[:-1]] == ROWS[:-1]).all()
        assert loaded.get_vecattr("w5", "count") == 9


def test_a_file_gives_its_vectors_to_the_keys_that_it_shares_and_locks_them(tmp_path):
    (path := tmp_path / "v").write_text("2 1\nb 5\nc 7\n")
    (vectors := KeyedVectors(1)).add_vectors(["a", "b"], [[1], [2]])
    vectors.intersect_word2vec_format(path)
    assert (vectors.vectors.tolist(), vectors.vectors_lockf.tolist()) == ([[1], [5]], [1, 0])


def test_arguments_settle_what_a_files_content_cannot(tmp_path):
    (path := tmp_path / "v").write_bytes(b"2 1\ncaf\xe9 5\n2 7\n")
    loaded = KeyedVectors.load_word2vec_format(path, no_header=True, encoding="latin1")
    assert (loaded.index_to_key, loaded.vectors.tolist()) == (["2", "café"], [[1], [5]])
    with pytest.raises(UnicodeDecodeError):
        KeyedVectors.load_word2vec_format(path)
    path.write_bytes(gzip.compress(b"1 1\na 1234"))
    assert KeyedVectors.load_word2vec_format(path, binary=True)["a"].tobytes() == b"1234"


def test_saved_vectors_keep_keys_and_attributes_and_are_one_of_our_models(tmp_path):
    (vectors := filled()).set_vecattr(500, "tag", "last")
    vectors.notes, vectors.other = {"from": (1, b"x", {2.5})}, len
    with pytest.raises(TypeError, match=r"only data; leave it out with ignore=\['other'\]"):
        vectors.save(path := tmp_path / "v.kv")
    assert not list(tmp_path.iterdir())
    vectors.save(path, ignore=["other"])
    vectors.save(handle := io.BytesIO(), ignore=["other"])
    assert len(handle.getvalue()) == path.stat().st_size < 1.5 * ROWS.nbytes
    mapped = KeyedVectors.load(path, mmap="r")
    for loaded in KeyedVectors.load(path), mapped, pickle.loads(pickle.dumps(vectors)):
        assert loaded.key_to_index == vectors.key_to_index
        assert (loaded.notes, loaded.get_vecattr(500, "tag")) == (vectors.notes, "last")
        assert loaded.most_similar(500) == vectors.most_similar(500)
        assert loaded.vectors.flags.writeable == (loaded is not mapped)
    (model := gramlet.load(path)).save(tmp_path / "v.gramlet")
    assert (model[500] == KeyedVectors.load(tmp_path / "v.gramlet")["500"]).all()
    with pytest.raises(gramlet.InputError, match="holds a KeyedVectors, and no Word2Vec"):
        gensim.models.Word2Vec.load(path)


@pytest.mark.parametrize(
    "state",
    [
        [],
        {"object": ["Popen", {}]},
        {"object": ["KeyedVectors", {"__class__": 1}]},
        {"object": ["KeyedVectors", {"index_to_key": [], "vectors": {"rows": ["none", 0, 1]}}]},
        {"array": ["table", "O", [1]]},
    ],
)
def test_a_saved_file_with_strange_attributes_is_refused(tmp_path, state):
    filled().save(path := tmp_path / "v.kv")
    file, text = read_model_file(path), np.frombuffer(json.dumps(state).encode(), np.uint8)
    write_native(
        NativeFile(file.kind, file.description, file.arrays | {"gensim.state": text}), path
    )
    with pytest.raises(gramlet.InputError, match=r"v\.kv: the file is truncated or damaged"):
        KeyedVectors.load(path)


def test_subword_vectors_equal_gensims_before_and_after_saving(real, tmp_path):
    both = (
        FastTextKeyedVectors(21, 2, 4, 50),
        real.models.fasttext.FastTextKeyedVectors(21, 2, 4, 50),
    )
    for vectors in both:
        vectors.index_to_key, vectors.key_to_index = ["né", "a"], {"né": 0, "a": 1}
        vectors.init_post_load(ROWS[:52].copy())
    both[0].save(path := tmp_path / "v.kv")
    for ours in both[0], FastTextKeyedVectors.load(path), gramlet.load(path):
        for word in "né", "a", "unknown", "日本語":
            assert_alike(ours[word], both[1][word])


@pytest.mark.parametrize("name", ["models.LdaModel", "downloader.load", "corpora.Dictionary"])
def test_what_is_lacking_says_so(name):
    with pytest.raises(ImportError, match=f"has no gensim.{name}: .*use gensim itself"):
        eval(f"gensim.{name}")
    assert not hasattr(gensim.models, "anything_else")


@pytest.mark.parametrize(("count", "dim"), [(1, 3), (2, 16), (4, 17), (3000, 5)])
def test_a_search_of_held_vectors_equals_a_full_sort(count, dim):
    vectors, rows = KeyedVectors(dim), np.random.default_rng(0).normal(size=(count, dim))
    vectors.index_to_key, vectors.vectors = list(range(count)), rows.tolist()
    cosines = rows @ rows[0] / np.linalg.norm(rows, axis=1) / np.linalg.norm(rows[0])
    for topn in 1, 10, 5000:
        found = [cosine for _, cosine in vectors.similar_by_vector(0, topn)]
        np.testing.assert_allclose(found, np.sort(cosines)[::-1][1 : topn + 1], atol=1e-6)


def test_a_glove_file_gets_its_line_of_sizes(tmp_path):
    (tmp_path / "glove").write_text("up 0.0 1.0\ndown 0.5 -1.0\n")
    assert glove2word2vec(tmp_path / "glove", tmp_path / "out") == (2, 2)
    assert (tmp_path / "out").read_text().startswith("2 2\nup ")
    assert KeyedVectors.load_word2vec_format(tmp_path / "out")["down"].tolist() == [0.5, -1]
