import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import TOPICS, examples, write_lines

from gramlet import Classifier, InputError, load, sample
from gramlet.embedding.output_layer import LOSSES
from gramlet.engine import random, spill
from gramlet.models.classifier import initial, selection

TEXTS, LABELS = examples()
FASTTEXT = {"preset": "fasttext", "epochs": 20, "learning_rate": 0.5, "dim": 10, "buckets": 1000}
BOTH = pytest.mark.parametrize("preset", [{}, FASTTEXT], ids=["gramlet", "fasttext"])


def train(texts=TEXTS, labels=LABELS, **settings):
    return Classifier.train(texts, labels=labels, **{"threads": 1, **settings})


def precision(model, topics=TOPICS):
    texts, labels = examples(seed=1, topics=topics)
    return model.evaluate(texts, labels=labels).precision


@BOTH
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns(preset, loss):
    assert precision(train(loss=loss, **preset)) > 0.98


@BOTH
def test_one_thread_and_one_seed_give_the_same_bytes(preset, tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        train(seed=seed, **preset).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert not np.array_equal(*(load(tmp_path / name).embed(TEXTS) for name in "ac"))


@BOTH
def test_many_threads_learn_as_well(preset):
    assert precision(train(*examples(20_000), **preset | {"threads": 4, "epochs": 2})) > 0.98


@BOTH
def test_a_file_sorted_by_label_is_as_good_as_shuffled(preset):
    labels, texts = zip(*sorted(zip(LABELS, TEXTS, strict=True)), strict=True)
    assert precision(train(texts, labels, **preset)) > 0.98


def test_a_corpus_too_large_for_memory_trains_as_well(monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 100)
    monkeypatch.setattr(random, "_WINDOW_BYTES", 160_000)
    monkeypatch.setattr(selection, "_PIECE_TOKENS", 500)
    monkeypatch.setattr(selection, "_MOST_COUNTED", 100)
    labels, texts = zip(*sorted(zip(*examples(3000)[::-1], strict=True)), strict=True)
    assert precision(train(texts, labels)) > 0.98


def test_past_its_budget_a_table_keeps_the_commonest_features(monkeypatch):
    monkeypatch.setattr(initial, "_TABLE_BYTES", 8000)
    model = train([*TEXTS, "zyzzyva"], [*LABELS, "fruit"])
    assert model.parameters.features.rows == 400
    assert precision(model) > 0.98


@pytest.mark.parametrize("held_out_by", ["calibration", "share", "folds"])
@pytest.mark.parametrize("word_ngrams", [1, 2])
def test_a_full_table_does_not_flatter_the_held_out_figure(monkeypatch, held_out_by, word_ngrams):
    monkeypatch.setattr(initial, "_TABLE_BYTES", 60_000)
    generator = np.random.default_rng(0)
    words, fillers = generator.integers(60_000, size=20_000), generator.integers(50, size=20_000)
    texts = [f"w{word} f{filler}" for word, filler in zip(words, fillers, strict=True)]
    labels = [f"l{word % 5}" for word in words]
    settings = {"labels": labels[:12_000], "subwords": None, "word_ngrams": word_ngrams}
    model = Classifier.train(
        texts[:12_000], valid=0.1 if held_out_by == "share" else None, **settings
    )
    judged = (
        Classifier.cross_validate(texts[:12_000], **settings) if held_out_by == "folds" else model
    )
    on_new_texts = model.evaluate(texts[12_000:], labels=labels[12_000:]).precision
    assert judged.held_out.value < on_new_texts + 0.03


def test_two_examples_are_enough():
    model = train(["good", "bad"], ["yes", "no"])
    assert [model.predict(text)[0][0] for text in ("good", "bad")] == ["yes", "no"]


def test_more_labels_than_columns():
    topics = {f"t{n}": [f"w{n}a", f"w{n}b"] for n in range(400)}
    model = train(*examples(6000, topics=topics), subwords=None)
    assert model.dim == 256
    assert precision(model, topics) > 0.95


def test_unsegmented_chinese_works_by_default():
    test = [line for line in sample.TEST.read_text("utf-8").splitlines() if not line.isascii()]
    assert Classifier.train(sample.TRAIN, threads=1).evaluate(test).precision > 0.8


@pytest.mark.parametrize("tokenizer", ["whitespace", "characters", "jieba"])
def test_other_tokenizers(tokenizer):
    assert precision(train(tokenizer=tokenizer, drop_punctuation=True, word_ngrams=3)) > 0.95


def test_texts_with_several_labels_get_them_all():
    second, others = examples(seed=2)
    texts = [f"{a} {b}" for a, b in zip(TEXTS, second, strict=True)]
    model = train(texts, list(zip(LABELS, others, strict=True)))
    assert model.info()["loss"] == "one-vs-all"
    answers = model.predict("apple melon and copper zinc", k=-1, threshold=0.5)
    assert {label for label, _ in answers} == {"fruit", "metal"}


@pytest.mark.parametrize("loss", ["softmax", "hierarchical", "one-vs-all"])
def test_probabilities_are_calibrated(loss):
    model = train(*examples(5000, noise=0.4), loss=loss)
    texts, labels = examples(5000, seed=1, noise=0.4)
    assert model.evaluate(texts, labels=labels).calibration_error < 0.1


def test_labels_with_spaces_stay_whole():
    assert (
        train(labels=[f"about {label}" for label in LABELS]).predict("judo")[0][0] == "about sport"
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_columns_and_generators_give_the_same_model(frame, model):
    table = frame({"body": TEXTS, "team": LABELS})
    for other in (
        train(table, None, text_column="body", label_column="team"),
        train(table["body"], table["team"]),
        train(iter(TEXTS), iter(LABELS)),
    ):
        assert other.predict("apple iron", k=-1) == model.predict("apple iron", k=-1)


def test_a_byte_order_mark_and_crlf_change_nothing(train_file, model):
    train_file.write_bytes(b"\xef\xbb\xbf" + train_file.read_bytes().replace(b"\n", b"\r\n"))
    assert train(train_file, None).predict("apple iron", k=-1) == model.predict("apple iron", k=-1)


@BOTH
@pytest.mark.parametrize("heavy", ["a", "b"])
def test_weights_settle_a_dispute(preset, heavy):
    texts, labels = ["same words"] * 100, ["a", "b"] * 50
    weights = [9 if label == heavy else 1 for label in labels]
    for options in {"weights": weights}, {"class_weights": {heavy: 9}}:
        assert train(texts, labels, **options, **preset).predict("same words")[0][0] == heavy


@BOTH
def test_balanced_weights_lift_a_rare_label(preset):
    texts, labels = ["x"] * 900 + ["x y"] * 100, ["common"] * 970 + ["rare"] * 30
    assert train(texts, labels, **preset).predict("x y")[0][0] == "common"
    assert train(texts, labels, class_weights="balanced", **preset).predict("x y")[0][0] == "rare"


def test_dropout_curbs_memorising():
    texts = [f"{text} id{number}" for number, text in enumerate(TEXTS)]
    labels = examples(seed=3)[1]
    free, curbed = (train(texts, labels, **FASTTEXT, dropout=share) for share in (0, 0.7))
    assert curbed.history[-1]["loss"] > 1.2 * free.history[-1]["loss"]


@BOTH
def test_weight_decay_shortens_the_vectors(preset):
    free, curbed = (train(**preset, weight_decay=share).embed(TEXTS) for share in (0, 0.05))
    assert np.linalg.norm(curbed) < 0.8 * np.linalg.norm(free)


@BOTH
def test_validation_reports_each_epoch_stops_early_and_keeps_the_best(preset):
    valid, valid_labels = examples(seed=1, noise=0.3)
    seen, texts = [], [f"{text} id{n}" for n, text in enumerate(examples(noise=0.3)[0])]
    options = preset | {"epochs": 200, "valid": valid, "valid_labels": valid_labels}
    model = train(texts, examples(noise=0.3)[1], on_epoch=seen.append, **options)
    assert seen == model.history
    assert 3 < len(seen) < 100
    best = max(epoch["valid_precision"] for epoch in seen)
    assert model.evaluate(valid, labels=valid_labels).precision == best


@BOTH
@pytest.mark.parametrize("loss", ["softmax", "hierarchical", "one-vs-all"])
def test_training_further_adds_labels_and_keeps_the_old(preset, loss, tmp_path):
    train(loss=loss, **preset).save(tmp_path / "old")
    old, colours = load(tmp_path / "old"), {"colour": ["red", "green", "blue", "mauve"]}
    before = old.embed(TEXTS)
    new = train(*examples(100, topics=colours), start_from=old)
    assert new.labels == [*old.labels, "colour"]
    assert precision(new, TOPICS | colours) > 0.95
    assert (old.embed(TEXTS) == before).all()


def test_training_further_refuses_another_shape(model):
    with pytest.raises(InputError, match=r"word_ngrams .* is 3, but the model .* has 2"):
        train(start_from=model, word_ngrams=3)


@BOTH
def test_pretrained_vectors_carry_words_that_no_example_has(preset, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        " ".join([word, *map(str, np.eye(10)[axis] + rng.normal(0, 0.05, 10))])
        for axis, (label, words) in enumerate(TOPICS.items())
        for word in [*words, f"{axis}{axis}"]
    ]
    (path := tmp_path / "words.vec").write_text("\n".join(rows), encoding="utf-8")
    model = train(pretrained=path, **preset)
    assert model.dim == 10
    assert [model.predict(word)[0][0] for word in ("00", "11", "22")] == list(TOPICS)
    with pytest.raises(InputError, match=r"dim is 7, but .* has 10"):
        train(pretrained=path, dim=7)


@pytest.mark.parametrize("preset", ["gramlet", "fasttext"])
def test_a_bin_file_brings_its_subwords(preset, tmp_path):
    train(**FASTTEXT, subwords=(3, 4)).save(path := tmp_path / "words.bin")
    texts = ["apple banana", "iron copper", "tennis rugby"] * 30
    model = train(texts, list(TOPICS) * 30, pretrained=path, preset=preset)
    assert model.info()["subwords"] == [3, 4]
    assert [model.predict(word)[0][0] for word in ("cherryish", "nickels", "hockeys")] == list(
        TOPICS
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"word_ngrams": 2, "buckets": 0}, "buckets 0"),
        ({"negatives": 0}, "negatives must be"),
        ({"dim": 0}, "dim must be"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"subwords": "6-3"}, "subwords must be"),
        ({"loss": "hs"}, "loss must be one of softmax"),
        ({"learning_rate": 1e6}, "try a learning rate of 3"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"preset": "fasttext", "learning_rate": 50}, r"diverged.*try --learning-rate 0\.1"),
        ({"class_weights": "frut=2"}, "class weight for 'frut'"),
        ({"user_dictionary": "words.txt"}, "needs the jieba tokenizer"),
        ({"labels": ["same"] * 300}, "at least two labels"),
        ({"weights": [0] * 300}, "weight of zero"),
        ({"valid": ["a"], "valid_labels": ["other"]}, "none of its labels"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        train(**settings)


def test_a_misspelt_setting_gets_a_suggestion():
    with pytest.raises(TypeError, match="no setting 'epoch'; is it epochs"):
        train(epoch=3)


def test_a_file_with_no_labels_names_the_prefix(tmp_path, model):
    (path := tmp_path / "plain.txt").write_text("just text\n")
    for use in Classifier.train, model.evaluate:
        with pytest.raises(InputError, match=r"plain\.txt.*__label__"):
            use(path)


def test_validation_may_be_text_where_training_is_a_table(tmp_path):
    pd.DataFrame({"q": TEXTS, "a": LABELS}).to_csv(table := tmp_path / "train.csv", index=False)
    valid = write_lines(tmp_path / "valid.txt", TEXTS, LABELS)
    model = Classifier.train(table, text_column="q", label_column="a", valid=valid)
    assert model.evaluate(table).precision == model.evaluate(valid).precision == 1


@BOTH
def test_one_example_of_each_old_label_does_not_end_their_replay(preset):
    old, colours = train(**preset), {"colour": ["red", "green", "blue", "mauve"]}
    texts, labels = examples(200, topics=colours)
    new = train([*texts, "apple", "iron", "judo"], [*labels, *TOPICS], start_from=old)
    assert precision(new, TOPICS | colours) > 0.95
    assert dict(new.predict("", k=-1))["colour"] == pytest.approx(200 / 503)
    assert new.info()["words"] == old.info()["words"] + 4


def test_a_pruned_model_stays_pruned_when_trained_further():
    small = train(**FASTTEXT, word_ngrams=2).compress(max_rows=40)
    same = train(["new", "other"], ["fruit", "metal"], start_from=small, learning_rate=1e-9)
    np.testing.assert_allclose(same.embed(TEXTS[:9]), small.embed(TEXTS[:9]), atol=1e-4)


def test_settings_carry_over_unless_given_even_at_their_default():
    old = train(weight_decay=0.01, class_weights="balanced")
    assert train(start_from=old).settings == old.settings
    assert train(start_from=old, weight_decay=0).settings["weight_decay"] == 0


def test_numpy_numbers_serve_as_settings(tmp_path):
    train(seed=np.int64(1), dropout=np.float32(0.25), drop_punctuation=1).save(tmp_path / "a")
    assert load(tmp_path / "a").settings["dropout"] == 0.25


def test_unsegmented_text_is_refused_for_a_format_with_no_tokenizer(caplog):
    texts, labels = ["今天的天气非常好", "这场比赛十分精彩"], ["weather", "sport"]
    with pytest.raises(InputError, match="no spaces between words"):
        train(texts, labels, for_file="a.bin")
    assert train(texts, labels, for_file="a.bin", tokenizer="whitespace").dim == 100
    train(texts, labels, preset="fasttext")
    assert "no spaces between words" in caplog.text
