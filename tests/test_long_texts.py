"""Every model reads the whole of a text, in a small multiple of its size."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import examples, write_lines

import gramlet
from gramlet import Classifier, InputError
from gramlet.compat import fasttext
from gramlet.engine.texts import pack
from gramlet.formats.fasttext import write_fasttext
from gramlet.models.classifier import bags, prediction, scoring
from gramlet.text import grams, ngrams
from gramlet.text.vocabulary import Vocabulary

STORED = Path(__file__).parent / "stored" / "version-1"
TEXTS, LABELS = examples()
ODD = [
    *TEXTS[:5],
    " ".join(TEXTS[:40]),
    "apple </s> iron iron __label__nobody é黄金 " + f"__label__{LABELS[0]} judo",
    "ᚠᚢ ᚠᚢ",
    "</s>",
    " ",
]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The file of a classifier in fastText's format."""
    path = tmp_path_factory.mktemp("plain") / "a.bin"
    shape = {"word_ngrams": 3, "subwords": "2-4", "buckets": 5000, "dim": 7, "epochs": 20}
    Classifier.train(TEXTS, labels=LABELS, preset="fasttext", threads=1, **shape).save(path)
    return path


@pytest.fixture
def tiny_pieces(monkeypatch):
    def shrink():
        monkeypatch.setattr(prediction, "LONG_BYTES", 0)
        monkeypatch.setattr(bags, "_LONG", 0)
        monkeypatch.setattr(ngrams, "_PIECE_BYTES", 5)
        monkeypatch.setattr(ngrams, "_PIECE_WORDS", 3)
        monkeypatch.setattr(grams, "LONG_BYTES", 0)
        monkeypatch.setattr(grams, "PIECE_BYTES", 32)

    return shrink


def peak_bytes(call):
    """Return the most that `call` asks for at once, whether or not it touches it."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("gap", [" </s> ", "\n", "\0", " __label__x ", " </s>\n</s> "])
def test_nothing_in_a_text_hides_the_rest(plain, gap):
    model, text = gramlet.load(plain), f"the{gap}{TEXTS[0]} {TEXTS[0]}"
    assert model.predict(text)[0][0] == model.predict_batch([text])[0][0][0] == LABELS[0]
    assert set(TEXTS[0].split()) <= dict(model.explain(text).features).keys()
    assert not np.allclose(*model.embed([text, f"the{gap}"]))


def test_only_a_models_own_labels_are_skipped(plain):
    own, strange = f"iron __label__{LABELS[0]}", "iron __label__apple"
    vectors = gramlet.load(plain).embed(["iron", own, strange])
    assert (vectors[0] == vectors[1]).all()
    assert not np.allclose(vectors[0], vectors[2])


def test_the_stand_in_stops_where_fasttext_does(plain):
    vector = fasttext.load_model(plain).get_sentence_vector
    assert (vector("iron __label__apple </s> apple") == vector("iron")).all()


@pytest.mark.parametrize(
    "name", ["plain", "classifier", "classifier-compressed", "charagram", "paragram"]
)
def test_pieces_give_the_vector_of_the_whole(name, plain, tiny_pieces):
    model = gramlet.load(plain if name == "plain" else STORED / f"{name}.gramlet")
    texts = [*ODD, "my parcel is late, late, late and my card was charged"]
    whole = model.embed(texts)
    ranked = model.predict_batch(texts, 2, 0.01) if isinstance(model, Classifier) else []
    tiny_pieces()
    np.testing.assert_allclose(model.embed(texts), whole, atol=1e-4)
    for text, expected in zip(texts, ranked, strict=False):
        assert dict(model.predict_batch([text], 2, 0.01)[0]) == pytest.approx(
            dict(expected), abs=1e-4
        )


def test_pieces_give_the_stand_ins_answer_and_the_explanation(plain, tiny_pieces):
    model, own, texts = fasttext.load_model(plain), gramlet.load(plain), ODD[:-2] * 2
    (labels, values), shares = model.predict(texts), dict(own.explain(ODD[5]).features)
    tiny_pieces()
    assert model.predict(texts)[0] == labels
    np.testing.assert_allclose(model.predict(texts)[1], values, atol=1e-5)
    assert dict(own.explain(ODD[5]).features) == pytest.approx(shares, abs=1e-6)


@pytest.mark.parametrize(("word_ngrams", "dim"), [(1, 3), (2, 20), (4, 3)])
def test_blocks_of_tokens_give_the_vector_of_the_whole(word_ngrams, dim, tmp_path, monkeypatch):
    shape, path = {"word_ngrams": word_ngrams, "dim": dim, "buckets": 5000}, tmp_path / "a.bin"
    Classifier.train(TEXTS, labels=LABELS, preset="fasttext", **shape).save(path)
    words = " ".join(TEXTS).split()
    texts = [*ODD[:-2], *(" ".join(words[:count]) for count in range(12))]

    def vectors():
        stand_in = fasttext.load_model(path).get_sentence_vector
        return [*gramlet.load(path).embed(texts), *map(stand_in, texts)]

    whole = vectors()
    for tokens in 1, 3:
        monkeypatch.setattr(scoring, "_BLOCK_TOKENS", tokens)
        np.testing.assert_allclose(vectors(), whole, atol=1e-5)


def test_texts_that_are_weighed_in_pieces_train_as_well(tiny_pieces):
    tiny_pieces()
    model = Classifier.train(TEXTS[:100], labels=LABELS[:100], threads=1)
    assert model.evaluate(TEXTS[100:], labels=LABELS[100:]).precision > 0.95


def test_a_long_text_or_word_has_the_mean_of_a_short_one():
    model = gramlet.load(STORED / "words.gramlet")
    short, long = model.embed(["my parcel is latish ", "my parcel is latish " * 200_000])
    np.testing.assert_allclose(long, short, atol=1e-4 * abs(short).max())
    short, long = model.embed(["parcel" * 600, "parcel" * 100_000])
    np.testing.assert_allclose(long, short, atol=1e-2 * abs(short).max())


@pytest.mark.parametrize("unit", ["my parcel is late ", "parcel"])
@pytest.mark.parametrize("name", ["classifier", "words", "charagram", "documents", "training"])
def test_memory_is_a_small_multiple_of_the_text(name, unit):
    def peak(size):
        text = unit * (size // len(unit))
        if name == "training":
            texts = [text, "iron"]
            return peak_bytes(lambda: Classifier.train(texts, labels=["a", "b"], epochs=1))
        return peak_bytes(lambda: gramlet.load(STORED / f"{name}.gramlet").embed([text]))

    assert peak(2 << 20) - peak(1 << 20) < 25 << 20


def test_a_supervised_file_with_no_labels_gives_its_vectors(plain, tmp_path):
    whole, path = fasttext.load_model(plain), tmp_path / "bare.bin"
    file, no_labels = whole.f.model.file, Vocabulary(pack([]), np.empty(0, np.int64))
    write_fasttext(replace(file, labels=no_labels, output=file.output[:0]), path)
    bare, vectors = fasttext.load_model(path), gramlet.load(path)
    assert (bare["apple"] == whole["apple"]).all()
    assert (bare.get_sentence_vector("an apple") == whole.get_sentence_vector("an apple")).all()
    vectors.save(tmp_path / "again.bin")
    np.testing.assert_allclose(gramlet.load(tmp_path / "again.bin")["apple"], whole["apple"], 1e-5)
    with pytest.raises(InputError, match="no labels"):
        bare.test(write_lines(tmp_path / "test.txt", TEXTS, LABELS))


def test_training_with_no_labels_turns_pretrained_vectors_into_a_model(tmp_path):
    (tmp_path / "a.vec").write_text("2 2\ntea 1 2\nmilk 3 4\n")
    (tmp_path / "a.txt").write_text("tea with milk\n")
    options = {"pretrainedVectors": tmp_path / "a.vec", "dim": 2, "verbose": 0}
    assert fasttext.train_supervised(tmp_path / "a.txt", **options)["milk"].tolist() == [3, 4]


@pytest.mark.parametrize("method", ["charagram", "char-lstm"])
def test_pieces_give_a_network_the_spelling_of_the_whole(method, tiny_pieces):
    pytest.importorskip("torch")
    from gramlet.networks.characters import spell, vocabulary_of

    texts = pack([f" {text} " for text in ODD])
    vocabulary, long = vocabulary_of(method, texts, 2), pack([" my parcel is late" * 100_000])
    whole = spell(method, vocabulary, texts)
    spell(method, vocabulary, long)
    assert peak_bytes(lambda: spell(method, vocabulary, long)) < 25 * long.offsets[-1]
    tiny_pieces()
    pieces = spell(method, vocabulary, texts)
    assert pieces.offsets.tolist() == whole.offsets.tolist()
    in_order = list if method == "char-lstm" else sorted
    assert in_order(pieces.ids) == in_order(whole.ids)
