"""Classifiers and regressors that learn from a static embedding."""

import json

import numpy as np
import pytest
from static_support import model2vec_folder, tokenizers

import gramlet
from gramlet import Classifier, InputError, Regressor
from gramlet.cli.main import run

TOPICS = {
    "fruit": "apple pear plum cherry mango lemon melon grape peach fig",
    "tool": "hammer saw drill wrench chisel pliers file axe spanner rake",
    "pet": "dog cat hamster parrot rabbit ferret goldfish puppy kitten pony",
}
WORDS = {label: words.split() for label, words in TOPICS.items()}
FILLERS = ["my", "the", "old", "new", "small", "that"]
TEXTS = [f"{FILLERS[at]} {words[at]}" for words in WORDS.values() for at in range(5)]
LABELS = [label for label in WORDS for _ in range(5)]
NEW_TEXTS = [f"the {word}" for words in WORDS.values() for word in words[5:]]


def embedding_folder(folder, mark=""):
    """Words of a topic, and its name, lie close together. `mark` starts a word, as in GPT-2."""
    generator = np.random.default_rng(0)
    centres = dict(zip(WORDS, generator.normal(size=(3, 24)), strict=True))
    rows = {"[UNK]": np.zeros(24), "##s": generator.normal(size=24) / 10}
    rows |= {mark + word: generator.normal(size=24) / 5 for word in FILLERS}
    for label, words in WORDS.items():
        rows |= {
            mark + it: centres[label] + generator.normal(size=24) / 3 for it in [label, *words]
        }
    vocabulary = {token: at for at, token in enumerate(rows)}
    if mark:
        tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = tokenizers.decoders.ByteLevel()
    else:
        tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
        tokenizer.normalizer = tokenizers.normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    return model2vec_folder(folder, tokenizer, np.array([*rows.values()], "f4"), normalize=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return embedding_folder(tmp_path_factory.mktemp("static"))


@pytest.fixture(scope="module")
def model(folder):
    return train(folder)


def train(pretrained, texts=TEXTS, labels=LABELS, **options):
    return Classifier.train(texts, labels=labels, pretrained=pretrained, threads=1, **options)


def answers(model, texts=NEW_TEXTS):
    return [pairs[0][0] for pairs in model.predict_batch(texts, k=1, threshold=0)]


def test_words_that_no_example_has_get_their_neighbours_label(model):
    assert answers(model) == LABELS != answers(train(None))


def test_a_folder_a_file_and_a_loaded_model_give_the_same_classifier(model, folder, tmp_path):
    (loaded := gramlet.load(folder)).save(tmp_path / "static.gramlet")
    for source in loaded, tmp_path / "static.gramlet":
        assert train(source).predict_batch(NEW_TEXTS) == model.predict_batch(NEW_TEXTS)


def test_another_tokenizer_than_wordpiece_serves_too(tmp_path):
    assert answers(train(embedding_folder(tmp_path, "Ġ"))) == LABELS


def test_the_saved_model_scores_as_the_one_in_training_did(folder, tmp_path):
    valid, epochs = [*NEW_TEXTS, "apple apple dog", "small saws"], []
    truth = [*LABELS, "pet", "fruit"]
    texts, labels = [*TEXTS, "two saws"], [*LABELS, "tool"]
    options = {"valid": valid, "valid_labels": truth, "epochs": 1, "on_epoch": epochs.append}
    train(folder, texts, labels, **options).save(tmp_path / "m.gramlet")
    ranked = gramlet.load(tmp_path / "m.gramlet").predict_batch(valid, k=-1)
    logs = np.log([[dict(each)[label] for label in WORDS] for each in ranked])
    right = logs[np.arange(len(truth)), [[*WORDS].index(label) for label in truth]]
    smoothing = 1 / (len(valid) + 2)
    loss = -(1 - smoothing) * right.mean() - smoothing * logs.mean()
    assert loss == pytest.approx(epochs[0]["valid_loss"], rel=1e-3)


def test_the_share_of_the_pretrained_vector_goes_to_the_words(model):
    explanation = model.explain("the old ferret")
    assert (explanation.label, explanation.features[0][0]) == ("pet", "ferret")
    logs = np.log([chance for _, chance in model.predict("the old ferret", k=-1)])
    total = sum(share for _, share in explanation.features)
    assert total == pytest.approx(logs[0] - logs[1:].mean(), rel=1e-3)


def test_a_compressed_model_keeps_what_it_knew(model, tmp_path):
    for data in {}, {"source": TEXTS, "labels": LABELS}:
        model.compress(**data, max_size="10KB").save(tmp_path / "small.gramlet")
        assert (tmp_path / "small.gramlet").stat().st_size <= 10_000
        assert answers(gramlet.load(tmp_path / "small.gramlet")) == LABELS


def test_a_very_long_text_is_answered(model):
    assert model.predict("kitten pony " * 60_000)[0][0] == "pet"


def test_probabilities_follow_the_evidence_of_a_few_examples(model, folder):
    noise = train(folder, labels=["a", "b", "c"] * 5)
    assert model.held_out.value == 1
    assert model.held_out.examples == len(TEXTS)
    assert max(pairs[0][1] for pairs in noise.predict_batch(NEW_TEXTS)) < 0.6
    assert min(pairs[0][1] for pairs in model.predict_batch(NEW_TEXTS)) > 0.6


def test_one_example_a_label_is_enough(folder):
    model = train(folder, TEXTS[::5], LABELS[::5])
    assert answers(model) == LABELS
    assert model.held_out is None


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "one-vs-all"},
        {"loss": "sampled"},
        {"loss": "hierarchical"},
        {"dim": 2},
        {"subwords": None, "word_ngrams": 1},
        {"class_weights": "balanced"},
        {"valid": 0.2},
        {"precision": 0.9},
    ],
    ids=str,
)
def test_other_settings_learn_from_it_too(folder, options):
    assert np.mean(np.array(answers(train(folder, **options))) == LABELS) > 0.85


def test_texts_may_have_several_labels(folder):
    texts = [*TEXTS, "apple saw", "dog pear", "drill cat"]
    labels = [*([it] for it in LABELS), ["fruit", "tool"], ["pet", "fruit"], ["tool", "pet"]]
    best = train(folder, texts, labels).predict("melon pony", k=2)
    assert {label for label, _ in best} == {"fruit", "pet"}


def test_folds_and_tuning_use_it(folder):
    options = {"labels": LABELS, "pretrained": folder, "threads": 1}
    figures = Classifier.cross_validate(TEXTS, **options)
    assert figures.precision == 1
    assert not figures.suspects
    assert answers(Classifier.tune(TEXTS, seconds=0.05, **options)) == LABELS


def test_further_training_keeps_its_words_and_can_use_it_for_new_labels(folder):
    first = train(folder, TEXTS[:10], LABELS[:10])
    assert answers(train(None, TEXTS[:10], LABELS[:10], start_from=first))[:10] == LABELS[:10]
    assert answers(train(folder, start_from=first)) == LABELS


def test_it_is_left_out_where_it_does_harm(folder, caplog):
    generator = np.random.default_rng(0)
    known = [word for words in WORDS.values() for word in words]
    own = [[f"{side}{letter}" for letter in "abcdefghij"] for side in ("xq", "zv")]
    texts = [f"{generator.choice(own[n % 2])} {generator.choice(known)}" for n in range(40)]
    model, plain = (train(each, texts, ["a", "b"] * 20) for each in (folder, None))
    assert "is left out: it has only 50% of the words" in caplog.text
    assert model.predict_batch(texts) == plain.predict_batch(texts)


def test_it_is_left_out_of_another_language_where_there_are_too_few_texts_for_a_trial(folder):
    texts, labels = ["das paket ist spät", "geld zurück bitte dog"], ["a", "b"]
    model, plain = (train(each, texts, labels) for each in (folder, None))
    assert model.predict_batch(NEW_TEXTS) == plain.predict_batch(NEW_TEXTS)


def test_folds_do_not_count_on_vectors_that_new_texts_will_lack(folder):
    """The embedding has these plurals only in pieces, so a model knows just those it has seen."""
    texts = [f"{' '.join(FILLERS)} {word}s" for words in WORDS.values() for word in words]
    model = train(folder, texts, np.repeat([*WORDS], 10))
    assert model.held_out.value < 0.7


def test_a_regressor_grades_words_that_no_example_has(folder):
    grades = np.repeat([5, 3, 1], 5)
    model = Regressor.train(TEXTS, labels=grades, pretrained=folder, threads=1)
    assert np.abs(model.predict_batch(NEW_TEXTS) - grades).max() < 1
    assert Regressor.cross_validate(TEXTS, labels=grades, pretrained=folder).pearson > 0.9


def test_a_network_starts_from_it(folder):
    pytest.importorskip("torch")
    model = train(folder, hidden_layers=1, epochs=20)
    assert model.dim == 24
    assert answers(model) == LABELS


def test_the_commands_take_it(folder, tmp_path, capsys):
    rows = (f"__label__{n // 5} {text}\n" for n, text in enumerate(TEXTS))
    (data := tmp_path / "data.txt").write_text("".join(rows))
    for kind in "classifier", "regressor":
        flags = ["--pretrained", str(folder), "-o", str(tmp_path / "m.gramlet"), "--json"]
        assert not run(["train", kind, str(data), *flags])
        assert json.loads(capsys.readouterr().out)["held_out_examples"] == len(TEXTS)


def test_what_cannot_use_it_says_so(folder, model):
    for options in {"for_file": "m.bin"}, {"preset": "fasttext"}:
        with pytest.raises(InputError, match=r"is a static embedding.*save as \.gramlet"):
            train(folder, **options)
    with pytest.raises(InputError, match="holds no word vectors and no static embedding"):
        train(model)
    with pytest.raises(InputError, match="must be a file, a folder or a loaded model"):
        train(3)
    with pytest.raises(InputError, match="regressor"):
        Regressor.train(TEXTS, labels=range(15), for_file="m.bin")


def test_loaded_word_vectors_start_a_classifier_but_not_a_regressor(model):
    vectors = gramlet.WordVectors.train(TEXTS, dim=6, min_count=1, epochs=1, threads=1)
    assert train(vectors).dim == 6
    with pytest.raises(InputError, match="a regressor needs a static embedding"):
        Regressor.train(TEXTS, labels=range(15), pretrained=vectors)
    with pytest.raises(InputError, match="cannot take word vectors"):
        train(vectors, start_from=model)
