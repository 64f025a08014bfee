import json

import numpy as np
import pytest

import gramlet
from gramlet import InputError, Regressor
from gramlet.cli.main import run
from gramlet.metrics.values import spearman

WORTH = {"awful": -2, "poor": -1, "fair": 0, "good": 1, "superb": 2}


def graded(count, seed=0):
    """Return texts, and grades that are the sum of their words' worth and some noise."""
    generator = np.random.default_rng(seed)
    words = generator.choice(list(WORTH), (count, 2))
    fillers = generator.integers(300, size=(count, 2))
    texts = [f"{a} w{x} {b} w{y}" for (a, b), (x, y) in zip(words, fillers, strict=True)]
    return texts, np.vectorize(WORTH.get)(words).sum(axis=1) + generator.normal(0, 0.3, count)


TEXTS, GRADES = graded(1000)
NEW_TEXTS, NEW_GRADES = graded(1000, seed=1)


@pytest.fixture(scope="module")
def model():
    return Regressor.train(TEXTS, GRADES, threads=1)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{text},web,{grade:.2f}\n" for text, grade in zip(TEXTS, GRADES, strict=True))
    (tmp_path / "graded.csv").write_text("text,label,Score\n" + "".join(rows))
    return "graded.csv"


@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (5000, 1e5), (-1, -50), (1, 1e9)])
def test_the_scale_of_the_grades_changes_nothing_else(model, factor, shift):
    scaled = Regressor.train(TEXTS, factor * GRADES + shift, threads=1)
    values = (np.array(scaled.predict_batch(NEW_TEXTS)) - shift) / factor
    assert abs(np.mean(values - NEW_GRADES)) < 0.06
    assert np.abs(values - model.predict_batch(NEW_TEXTS)).mean() < 0.15


def test_values_stay_in_range_and_unbiased_where_most_grades_are_the_lowest():
    model = Regressor.train(TEXTS, np.maximum(GRADES - 1, 0), threads=1)
    values = [*model.predict_batch(NEW_TEXTS), model.predict("superb " * 9000)]
    assert min(values) == 0
    assert max(values) <= GRADES.max() - 1
    assert abs(np.mean(values[:-1] - np.maximum(NEW_GRADES - 1, 0))) < 0.04


def test_an_unknown_text_gets_the_weighted_mean():
    model = Regressor.train(["good", "bad", "odd"], [4, 0, 100], weights=[3, 1, 0])
    assert model.predict("") == model.predict_batch(["zzz"])[0] == pytest.approx(3)
    assert model.summary() == "values from 0 to 4"


def test_evaluate_agrees_with_numpy_and_with_the_held_out_figures(model):
    figures, values = model.evaluate(NEW_TEXTS, NEW_GRADES), model.predict_batch(NEW_TEXTS)
    assert figures.pearson == pytest.approx(np.corrcoef(values, NEW_GRADES)[0, 1])
    assert figures.rmse == pytest.approx(np.sqrt(np.mean((values - NEW_GRADES) ** 2)))
    assert figures.rmse < 0.4 * figures.baseline_rmse
    assert model.held_out.value == pytest.approx(figures.rmse, rel=0.25)
    assert Regressor.cross_validate(TEXTS, GRADES).rmse == pytest.approx(figures.rmse, rel=0.15)


def test_equal_values_share_their_rank():
    assert spearman(np.array([1.0, 1, 9]), np.array([1.0, 2, 3])) == pytest.approx(0.75**0.5)
    assert spearman(np.ones(3), np.arange(3.0)) is None


def test_an_explanation_adds_up_to_the_value(model):
    explanation = model.explain("good w3 awful")
    assert explanation.base + sum(dict(explanation.features).values()) == pytest.approx(
        explanation.value, abs=1e-4
    )
    assert (explanation.features[0][0], explanation.features[-1][0]) == ("good", "awful")


@pytest.mark.parametrize("data", [{}, {"source": TEXTS, "labels": GRADES}], ids=["alone", "data"])
def test_a_compressed_model_fits_its_size_and_keeps_its_values(model, data, tmp_path):
    model.compress(max_size="12KB", **data).save(path := tmp_path / "small.gramlet")
    figures = gramlet.load(path).evaluate(NEW_TEXTS, NEW_GRADES)
    assert path.stat().st_size <= 12_000
    assert figures.rmse < 0.45 * figures.baseline_rmse
    assert abs(figures.mean_error) < 0.15


def test_distinct_grades_take_no_vocabulary(model):
    assert len(model.parameters.labels) == model.parameters.dim == 1


def test_lines_pairs_dicts_and_decimal_commas_give_the_same_model():
    sources = [
        ["__label__-1.5 bad", "__label__3 good"],
        [("bad", -1.5), ("good", 3)],
        [("bad", "-1,5"), ("good", " 3")],
        [{"text": "bad", "label": -1.5}, {"text": "good", "label": 3}],
        [{"text": "bad", "score": -1.5}, {"text": "good", "score": 3}],
    ]
    assert len({Regressor.train(each, threads=1).predict("good") for each in sources}) == 1


@pytest.mark.parametrize(
    ("grades", "message"),
    [
        ([1, None, "high"], "row 3: the grade 'high' is not a number"),
        ([1, float("inf"), 2], "row 2: the grade 'inf' is not a number"),
        ([1, 2, ["1", "2"]], "row 3: a text needs one grade"),
        (["900", "1,200", "5"], "row 2: .* could mark thousands"),
        ([2, 2, 2], "every example has the grade 2"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_bad_grades_are_refused_with_their_row(grades, message):
    with pytest.raises(InputError, match=message):
        Regressor.train(["a", "b", "c"], grades)


def test_the_commands_go_from_a_table_to_values(table, capsys):
    def output(line, status=0):
        assert run(line.split()) == status
        return capsys.readouterr()[status]

    trained = output(f"train regressor {table} -o m.gramlet --valid 0.2")
    assert "held-out rmse" in trained
    assert "always guessing the mean" in trained
    first = json.loads(output(f"predict m.gramlet {table} --json").splitlines()[0])
    assert first == {"value": pytest.approx(gramlet.load("m.gramlet").predict(TEXTS[0]))}
    folds = json.loads(output(f"cross-validate {table} --regressor --json"))
    assert folds.keys() == json.loads(output(f"evaluate m.gramlet {table} --json")).keys()
    assert folds["spearman"] > 0.9
    assert "regressor" in output(f"cross-validate {table} --regressor --suspects s.csv", 1)
    refusal = output(f"train regressor {table} -o x.gramlet --label-column label", 1)
    assert "graded.csv, row 1: the grade 'web'" in refusal


def test_the_server_gives_values_for_texts_and_records():
    testing = pytest.importorskip("fastapi.testclient")
    from gramlet.server.app import build_app

    rows = [{"title": "a", "body": "good", "score": 5}, {"title": "a", "body": "bad", "score": 0}]
    model = Regressor.train(rows, text_column=["title", "body"])
    client = testing.TestClient(build_app({"quality": model}))
    answer = {"value": pytest.approx(model.predict("a good"))}
    assert client.post("/predict", json={"title": "a", "body": "good"}).json() == answer
    assert client.post("/predict", json={"texts": ["a good"]}).json() == {"results": [answer]}
    assert client.post("/predict", json={"text": "a", "k": 2}).status_code == 422
    assert client.get("/v1/models/quality").json()["predicts"] == "value"
