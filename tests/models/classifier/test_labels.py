"""Labels in the forms that people have them in: read as meant, or refused with a way out."""

import json
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import TOPICS, examples

from gramlet import Classifier, InputError, load
from gramlet.models.classifier.config import settings_for_labels
from gramlet.models.classifier.examples import Targets

TEXTS, LABELS = examples()
MORE, OTHERS = examples(seed=2)
PAIRED = [f"{a} {b}" for a, b in zip(TEXTS, MORE, strict=True)]
TAGS = [sorted({a, b}) for a, b in zip(LABELS, OTHERS, strict=True)]
MATRIX = np.array([[name in tags for name in TOPICS] for tags in TAGS], int)


def train(texts=TEXTS, labels=LABELS, **settings):
    return Classifier.train(texts, labels=labels, threads=1, **settings)


def given(model, text):
    return {label for label, _ in model.predict(text, k=-1, threshold=0.5)}


MATRICES = {
    "array": np.asarray,
    "booleans": lambda matrix: matrix > 0,
    "floats": lambda matrix: matrix.astype(np.float32),
    "lists": lambda matrix: matrix.tolist(),
    "column of arrays": lambda matrix: pd.Series(list(matrix)),
    "written lists": lambda matrix: list(map(str, matrix)),
    "sparse": lambda matrix: pytest.importorskip("scipy.sparse").csc_matrix(matrix),
    "pandas": lambda matrix: pd.DataFrame(matrix, columns=list(TOPICS)),
    "polars": lambda matrix: pl.DataFrame(dict(zip(TOPICS, matrix.T, strict=True))),
}


@pytest.mark.parametrize("kind", MATRICES)
def test_a_matrix_has_a_label_for_each_column(kind):
    labels, names = MATRICES[kind](MATRIX), list(TOPICS if kind in ("pandas", "polars") else "012")
    model = train(PAIRED, labels, valid=PAIRED, valid_labels=labels)
    assert given(model, "apple melon rugby judo") == {names[0], names[2]}
    figures = model.evaluate(PAIRED, labels=labels, k=-1, threshold=0.5)
    assert [figures.labels[name].examples for name in names] == MATRIX.sum(axis=0).tolist()
    assert figures.precision > 0.95


@pytest.mark.parametrize("kind", ["array", "lists"])
def test_a_row_of_zeros_teaches_that_no_label_applies(kind):
    labels = MATRICES[kind](np.array([[each == "fruit", each == "metal"] for each in LABELS], int))
    model = train(labels=labels, class_weights="balanced")
    assert [given(model, text) for text in ("apple melon", "judo rugby")] == [{"0"}, set()]
    assert model.evaluate(TEXTS, labels=labels).precision == 1
    assert model.evaluate(TEXTS, labels=labels, threshold=1e-12).precision < 0.8
    assert train(labels=labels, preset="fasttext").labels == model.labels


def test_a_table_of_labels_with_other_values_names_the_column():
    with pytest.raises(InputError, match="the column 'id' does not"):
        train(labels=pd.DataFrame({"id": range(300), "spam": MATRIX[:, 0]}))


@pytest.mark.parametrize("written", [str, json.dumps, tuple, lambda tags: np.array(tags)])
@pytest.mark.parametrize("separator", [None, ","])
def test_a_list_written_in_a_cell_is_several_labels(written, separator, tmp_path):
    cells = [str(written(tags)) for tags in TAGS]
    pd.DataFrame({"text": PAIRED, "label": cells}).to_csv(path := tmp_path / "tags.csv")
    assert sorted(train(path, None, label_separator=separator).labels) == list(TOPICS)


@pytest.mark.parametrize("separator", [", ", ",", ";", "|"])
def test_joined_tags_ask_for_their_separator(separator):
    cells = list(map(separator.join, TAGS))
    with pytest.raises(InputError, match=rf"--label-separator '\{separator[0]}'"):
        train(PAIRED, cells)
    assert sorted(train(PAIRED, cells, label_separator=separator[0]).labels) == list(TOPICS)


@pytest.mark.parametrize("written", ["[{}]", "{{{}}}"])
def test_a_list_without_quotes_asks_for_its_separator(written):
    cells = [written.format(", ".join(tags)) for tags in TAGS]
    with pytest.raises(InputError, match="--label-separator ','"):
        train(PAIRED, cells)
    assert sorted(train(PAIRED, cells, label_separator=",").labels) == list(TOPICS)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([f"${row % 50}.99" for row in range(300)], "decimal numbers"),
        ([f"{row % 50}.5%" for row in range(300)], "decimal numbers"),
        ([" ".join(sorted({"abcdefg"[n % 7], "abcdefg"[n // 7 % 7]})) for n in range(300)], "' '"),
        ([round(1 + row % 97 / 25, 2) for row in range(300)], "decimal numbers.*train regressor"),
        ([f"3,{row % 50:02}" for row in range(300)], "decimal numbers"),
        ([f"T-{row}" for row in range(300)], "a label that no other has, such as 'T-0'"),
        ([f"{a},{b.split()[0]}" for a, b in zip(LABELS, TEXTS, strict=True)], "joined by ','"),
        ([" ".join(random.Random(n).sample("abcdefgh", 3)) for n in range(300)], "joined by ' '"),
        (2 * np.eye(3, dtype=int)[np.arange(300) % 3] - 1, "the same labels"),
    ],
)
def test_labels_that_are_not_classes_are_refused_unless_trusted(labels, message):
    with pytest.raises(InputError, match=f"{message}.*--trust-labels"):
        train(labels=labels)
    assert len(train(labels=labels, trust_labels=True, epochs=1).labels) > 1


@pytest.mark.parametrize(
    "names",
    [
        ["Food, drink", "Health, beauty", "Toys"],
        ["Paris, France", "Lyon, France", "Bonn, Germany"],
        ["Portland, OR", "Portland, ME", "Salem, OR", "Salem, MA", "Boston, MA"],
        ["Yes, surely", "Yes, probably", "No, probably", "No, surely"],
        [f"{colour} {thing}" for colour in "abcde" for thing in "vwxyz"],
        ["very good", "good", "bad", "very bad"],
        ["billing", "billing|refund", "billing|invoice"],
        ["(0, 5)", "[5, 10)", "[other]"],
        ["0.5", "1.0", "1.5", "2.0", "2.5", "3.0"],
        ["007", "7", "1.0", "1", "True", "true"],
    ],
)
def test_ordinary_labels_are_kept_exactly(names):
    labels = [names[row % len(names)] for row in range(300)]
    assert sorted(train(labels=labels, epochs=1).labels) == sorted(names)


def test_unicode_forms_are_one_label_spelt_as_first_seen():
    apart, whole = "cafe\u0301", "caf\u00e9"
    texts, labels = ["latte", "mocha", "green"], [apart, [whole, apart], "tea"]
    model = train(texts, labels, class_weights={whole: 2}, valid=["latte"], valid_labels=[whole])
    assert (model.labels, model.parameters.labels.counts.tolist()) == ([apart, "tea"], [2, 1])
    assert model.evaluate(["latte"], labels=[whole]).precision == 1
    assert train(["latte"], [whole], start_from=model).labels == model.labels


@pytest.mark.parametrize(
    ("first", "later"), [([1, 2], ["1.0", "2.0"]), (["true", "x"], [True, "x"])]
)
def test_a_label_is_recognised_after_a_reader_has_changed_it(first, later):
    assert train(["good", "bad"], first).evaluate(["good", "bad"], labels=later).precision == 1


def test_evaluating_on_wholly_other_labels_is_an_error(model):
    with pytest.raises(InputError, match=r"none of these texts' labels, such as \['0'\]"):
        model.evaluate(["apple"], labels=[0])


def test_owners_have_room_for_a_label_where_the_default_integer_has_32_bits(monkeypatch):
    arange = np.arange
    monkeypatch.setattr(np, "arange", lambda *span, dtype=np.int32: arange(*span, dtype=dtype))
    owners = Targets(np.zeros(2, np.int32), np.array([0, 1, 2], np.int64)).owners
    assert (owners << 32).tolist() == [0, 2**32]


def test_very_many_labels_get_a_loss_that_does_not_score_them_all():
    assert settings_for_labels({}, 5000, 300_000)["loss"] == "sampled"
    assert settings_for_labels({}, 100_000, 300_000)["loss"] == "hierarchical"
    assert settings_for_labels({"preset": "fasttext"}, 100_000, 300_000)["loss"] == "hierarchical"
    assert settings_for_labels({"loss": "softmax"}, 100_000, 300_000) == {"loss": "softmax"}
    assert settings_for_labels({}, 200, 10**7) == settings_for_labels({}, 2000, 10_000) == {}


def test_one_vs_all_probabilities_sum_to_the_number_of_labels(tmp_path):
    topics = {f"t{n}": [f"w{n}a", f"w{n}b", f"w{n}c"] for n in range(120)}

    def tagged(count, seed):
        (a, x), (b, y) = (examples(count, seed + n, topics, noise=0.2) for n in (0, 1))
        return list(map(" ".join, zip(a, b, strict=True))), list(zip(x, y, strict=True))

    train(*tagged(5000, 0), subwords=None).save(path := tmp_path / "tags.gramlet")
    model, (texts, labels) = load(path), tagged(1000, 5)
    sums = [sum(dict(pairs).values()) for pairs in model.predict_batch(texts, k=-1)]
    assert np.mean(sums) == pytest.approx(2, rel=0.15)
    assert model.evaluate(texts, labels=labels).calibration_error < 0.08
    small = model.compress(max_rows=1000, threads=1)
    sums = [sum(dict(pairs).values()) for pairs in small.predict_batch(texts, k=-1)]
    assert np.mean(sums) == pytest.approx(2, rel=0.25)
