import pickle

import numpy as np
import pytest
from support import TOPICS, fnv, topic_texts

from gramlet import InputError, WordVectors, load

WORDS = [f"word{n}" for n in range(500)]


@pytest.fixture
def plain():
    return WordVectors.from_arrays(WORDS, np.random.default_rng(0).normal(size=(500, 21)))


@pytest.fixture(scope="module")
def trained():
    return WordVectors.train(
        topic_texts()[0], dim=12, epochs=3, subwords="3-4", subsample=0, threads=1
    )


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def test_neighbours_match_numpy(plain):
    units = unit(plain.vectors)
    cosines = units @ unit(units[1] + units[2] - units[0])
    order = [row for row in np.argsort(-cosines) if row > 2][:7]
    expected = [(WORDS[row], pytest.approx(cosines[row], abs=1e-5)) for row in order]
    assert (
        plain.similar(WORDS[1:3], 7, minus=WORDS[0]) == plain.analogy(*WORDS[:3], k=7) == expected
    )
    assert plain.analogy_batch([WORDS[3:6], WORDS[:3]], k=7)[1] == expected


@pytest.mark.parametrize("spread", [1e-3, 0.03, 1])
def test_lone_queries_are_exact_among_rows_that_point_one_way(spread):
    rows = 1 + spread * np.random.default_rng(0).normal(size=(500, 21))
    rows[7] = 0
    model, units = WordVectors.from_arrays(WORDS, rows), unit(np.delete(rows, 7, axis=0))
    for query in np.vstack([units[:30], -units[:5]]):
        expected = np.sort(np.append(units @ query, 0))[::-1][:5]
        assert [cosine for _, cosine in model.similar(query, 5)] == pytest.approx(
            expected, abs=1e-6
        )


def test_a_batch_returns_what_a_loop_would(plain):
    for word, answers in zip(WORDS, plain.similar_batch(WORDS, k=3), strict=True):
        assert dict(answers) == pytest.approx(dict(plain.similar(word, k=3)), abs=1e-6)
    assert plain.similar_batch([]) == []
    assert len(plain.similar("word0", k=9999)) == len(plain.similar("word0", k=-1)) == 499


def test_vectors_cannot_change_behind_the_neighbours_back(plain):
    plain.similar("word0")
    with pytest.raises(ValueError, match="read-only"):
        plain.vectors[9] = 0
    changed = plain.vectors.copy()
    changed[9] = 1e-3 * changed[0]
    assert WordVectors.from_arrays(WORDS, changed).similar("word0", 1) == [
        ("word9", pytest.approx(1))
    ]


def test_a_text_is_the_mean_of_its_known_words(plain):
    vectors = plain.embed(["word1 unheard word2 word1", "word3", "", "unheard"])
    np.testing.assert_allclose(vectors[0], plain.vectors[[1, 2, 1]].mean(axis=0), atol=1e-6)
    assert (vectors[1] == plain["word3"]).all()
    assert not vectors[2:].any()


def test_a_word_is_the_mean_of_its_rows(trained):
    features, table = trained.parameters.features, trained.parameters.table[:, :12]
    rows = dict(zip(features.listed.tolist(), table[len(trained) :], strict=True))
    assert trained.subwords("Zinc") == ["<zi", "<zin", "zin", "zinc", "inc", "inc>", "nc>"]
    for word in "zinc", "zincs":
        parts = [
            rows.get(fnv(part) % features.buckets, np.zeros(12)) for part in trained.subwords(word)
        ]
        own = [table[trained.words.index(word)]] if word in trained else []
        np.testing.assert_allclose(trained[word], np.mean(parts + own, axis=0), atol=1e-6)


def test_texts_embed_alike_before_and_after_all_words_are_composed(trained):
    texts, fresh = ["zinc zincs apple", "Apple, melon"], WordVectors(trained.parameters)
    np.testing.assert_allclose(fresh.embed(texts), fresh.embed(texts * 500)[:2], atol=1e-6)


def test_words_are_looked_up_as_the_tokenizer_spells_them(trained):
    assert "Fußball" in trained
    assert (trained["APPLE"] == trained["apple"]).all()
    assert (trained["Apple-Melon"] == trained.embed(["apple - melon"])[0]).all()
    assert "apple" not in dict(trained.similar("APPLE"))


@pytest.mark.parametrize(
    "text", ["zinc", "ZINC", "zincs", "zinc, iron", "", "\udcff", "zinc " * 999]
)
def test_one_text_gets_what_it_would_in_a_batch(trained, text):
    (expected, _), model = trained.embed([text, "iron"]), WordVectors(trained.parameters)
    np.testing.assert_allclose(model.embed([text]), [expected], atol=1e-6)
    assert (text in model) == (text.lower() == "zinc")
    if expected.any():
        np.testing.assert_allclose(model[text], expected, atol=1e-6)


def test_vectors_with_no_tokenizer_know_a_word_as_it_is_or_amid_white_space():
    model = WordVectors.from_arrays(["U.S.", "é"], [[0, 1], [1, 0]])
    for word in "U.S.", " U.S.", "U.S.\n", "\té", "e\u0301":
        assert word in model
    for word in "u.s.", "U.S", "U.S.,", "É", "U.S. é", "U.S.\u00a0", "":
        assert word not in model


def test_the_odd_one_out(trained):
    assert trained.odd_one_out(["apple", "judo", "melon", "grape"]) == "judo"
    assert trained.similarity("apple", "melon") > trained.similarity("apple", "judo")
    with pytest.raises(InputError, match="at least three"):
        trained.odd_one_out(["apple", "judo"])


def test_an_unknown_word_gets_near_spellings(plain, trained):
    with pytest.raises(KeyError, match="no word 'wrod123'; did you mean 'word123'"):
        plain.similar("wrod123")
    with pytest.raises(InputError, match=r"no word 'жжж'$"):
        trained["жжж"]


@pytest.mark.parametrize("limit", [{}, {"max_rows": 60}, {"max_size": 17_000}])
def test_compressed_vectors_keep_their_neighbours(trained, limit, tmp_path):
    trained.compress(**limit).save(path := tmp_path / "a")
    small = pickle.loads(pickle.dumps(load(path)))
    assert small.info()["quantized"]
    assert small.parameters.features.rows <= limit.get("max_rows", 10**9)
    assert path.stat().st_size <= limit.get("max_size", 10**9)
    assert (unit(small.vectors) * unit(trained.vectors)).sum(axis=1).min() > 0.99
    assert limit or small.similar("bananna", 1)[0][0] in TOPICS["fruit"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": ["some text"]}, "leave out the data"),
        ({"epochs": 2}, "epochs does not apply to word vectors"),
        ({"bits": 2, "quantize": False}, "bits does not apply"),
        ({"for_file": "a.vec"}, "cannot be saved as .vec"),
        ({"dim": 22}, "dim must be a whole number from 1 to 21"),
    ],
)
def test_compression_refuses_what_does_not_apply(plain, arguments, message):
    with pytest.raises(InputError, match=message):
        plain.compress(**arguments)
