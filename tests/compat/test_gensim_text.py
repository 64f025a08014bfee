"""The stand-in's phrases and its helpers for text, by themselves and beside gensim's."""

import pickle

import numpy as np
import pytest

import gramlet
from gramlet.compat import gensim
from gramlet.compat.gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phraser, Phrases

PIECES = ["new york", "bank of the west", "of", "the", "york times", *"bcdefghijk"]
TEXTS = [" ".join(row).split() for row in np.random.default_rng(0).choice(PIECES, (300, 6))] + [[]]


def by_count(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0.2},
        {"threshold": 0.2, "connector_words": ENGLISH_CONNECTOR_WORDS, "delimiter": " "},
        {"threshold": 0.3, "scoring": "npmi", "min_count": 2},
        {"threshold": -0.1, "scoring": "npmi"},
        {"threshold": 30, "scoring": by_count, "min_count": 999},
        {"threshold": 0.05, "max_vocab_size": 60},
    ],
)
def test_phrases_equal_gensims(options):
    real = pytest.importorskip("gensim.models.phrases")
    ours, theirs = Phrases(iter(TEXTS), **options), real.Phrases(TEXTS, **options)
    assert (ours.vocab, str(ours)) == (theirs.vocab, str(theirs))
    assert ours.export_phrases() == pytest.approx(theirs.export_phrases())
    assert ours.find_phrases(TEXTS) == pytest.approx(theirs.find_phrases(TEXTS))
    assert list(ours[TEXTS]) == list(ours.freeze()[iter(TEXTS)]) == list(theirs[TEXTS]) != TEXTS
    assert ENGLISH_CONNECTOR_WORDS == real.ENGLISH_CONNECTOR_WORDS


def test_phrases_learn_more_after_saving_and_a_joined_corpus_can_be_read_again(tmp_path):
    options = {"threshold": 0.2, "connector_words": {"of", "the"}}
    Phrases(TEXTS[:100], **options).save(path := tmp_path / "phrases")
    (phrases := Phrases.load(path)).add_vocab(TEXTS[100:])
    assert phrases.vocab == Phrases(TEXTS, **options).vocab
    Phraser(phrases).save(path)
    for each in phrases, Phraser.load(path), pickle.loads(pickle.dumps(phrases)):
        corpus = each[[["the", "bank", "of", "the", "west", "of"], []]]
        assert list(corpus) == list(corpus) == [corpus[0], []]
        assert corpus[0] == ["the", "bank_of_the_west", "of"]


@pytest.mark.parametrize("options", [{}, {"connector_words": {"of", "the"}, "delimiter": "+"}])
def test_saved_phrases_are_also_one_of_our_models(tmp_path, options):
    once = list((first := Phrases(TEXTS, threshold=0.2, **options))[TEXTS])
    second = Phrases(once, min_count=1, threshold=0.05, **options)
    for phrases, texts in (first, TEXTS), (first.freeze(), TEXTS), (second, once):
        phrases.save(path := tmp_path / "phrases")
        assert gramlet.load(path).join(texts) == list(phrases[texts]) != texts


@pytest.mark.parametrize(
    "options", [{"min_count": 0}, {"threshold": 0}, {"scoring": "npmi"}, {"scoring": "dice"}]
)
def test_unusable_settings_of_phrases_are_refused(options):
    with pytest.raises(gramlet.InputError, match="must be"):
        Phrases(**options)


@pytest.mark.parametrize(
    "call",
    [
        "utils.simple_preprocess(text)",
        "utils.simple_preprocess(text.encode() + b'\\xff', True, 1, 4)",
        "utils.tokenize(text, deacc=True)",
        "parsing.preprocessing.strip_tags(text)",
        "parsing.strip_punctuation(text)",
        "parsing.strip_numeric(text)",
        "parsing.strip_non_alphanum(text)",
        "parsing.strip_multiple_whitespaces(text)",
        "parsing.split_alphanum(text)",
        "parsing.preprocess_string(text, [str.lower, gensim.parsing.strip_short])",
        "matutils.unitvec(np.array([3.0, -4]), 'l1')",
        "matutils.argsort([3, 9, 1], 2, reverse=True)",
    ],
)
def test_helpers_equal_gensims(call):
    text = "<b>Šéf</b> a1b22 _x y_z, İstanbul!?\t\n日本語 ٣x² antidisestablishment"
    ours, theirs = (
        list(eval(f"gensim.{call}", {"gensim": each, "text": text, "np": np}))
        for each in (gensim, pytest.importorskip("gensim"))
    )
    assert ours == theirs


def test_sentences_are_written_a_line_each_and_compressed_by_name(tmp_path):
    corpus = gensim.utils.RepeatCorpus([["é", "b"], ["c"]], 3)
    gensim.utils.save_as_line_sentence(corpus, path := tmp_path / "text.bz2")
    with gensim.utils.open(path) as file:
        assert (file.read(), path.read_bytes()[:2]) == ("é b\nc\né b\n", b"BZ")
