import sys

import pytest

import gramlet
from gramlet import InputError, to_frame
from gramlet.errors import MissingExtraError

pandas = pytest.importorskip("pandas")


def test_predictions_join_their_rows_even_with_no_answer(marked, marked_model):
    rows = pandas.DataFrame({"text": ["iron", "", "apple"]}, index=[7, 3, 5])
    answers = marked_model.predict_batch(rows, threshold=0.1, k=1)
    joined = rows.join(to_frame(answers, index=rows.index))
    assert joined["label"].fillna("none").to_dict() == {7: marked[1], 3: "none", 5: marked[0]}
    assert joined["score"][7] == answers[0][0][1]
    assert list(to_frame([[], []])) == ["label", "score"]


def test_several_answers_share_their_texts_index(marked_model):
    assert to_frame(marked_model.predict_batch(["a", "b"], k=2)).index.tolist() == [0, 0, 1, 1]
    assert to_frame(marked_model.predict("a", k=3)).shape == (3, 2)


def test_an_evaluation_has_a_row_for_each_label(marked, marked_model):
    result = marked_model.evaluate(["apple", "iron", "iron"], labels=marked)
    assert to_frame(result)["recall"].to_dict() == dict(zip(marked, [1, 1, 0], strict=True))
    assert to_frame(result.confusions).to_dict("records") == [
        {"label": marked[2], "predicted": marked[1], "count": 1}
    ]
    bins = to_frame(result.calibration)
    gaps = (bins["probability"] - bins["accuracy"]).abs() * bins["examples"]
    assert gaps.sum() / 3 == pytest.approx(result.calibration_error)
    both = to_frame([result, result], index=["old", "new"])
    assert both["recall"]["new"] == result.recall
    assert "confusions" not in both


def test_other_results_get_their_own_columns(marked_model):
    index = gramlet.TextIndex(["Acme", "Zenith"])
    matches = to_frame(index.similar_batch(["zenit"], k=1), index=["zenit"])
    assert matches.loc["zenit", ["text", "row"]].tolist() == ["Zenith", 2]
    assert to_frame(marked_model.history).to_dict("records") == marked_model.history
    explanation = marked_model.explain("apple")
    assert to_frame(explanation)["weight"].to_dict() == dict(explanation.features)
    assert to_frame([0.5, 2.0])["value"].tolist() == [0.5, 2]
    assert list(to_frame([[("cats", "NOUN")]])) == ["word", "tag"]
    perplexity = gramlet.NgramModel.train(["a b"], order=1).evaluate(["a"])
    assert to_frame(perplexity)["tokens"]["all"] == 2


def test_what_is_no_result_is_refused(marked_model, monkeypatch):
    for value in marked_model, "text", ["text"], marked_model.info():
        with pytest.raises(InputError, match="to_frame takes"):
            to_frame(value)
    with pytest.raises(InputError, match="1 names for 2 results"):
        to_frame([1.0, 2.0], index=["a"])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(MissingExtraError, match=r"gramlet\[notebook\]"):
        to_frame([])


def test_a_tasks_result_has_a_row_for_each_part(tmp_path):
    vectors = gramlet.WordVectors.train(gramlet.sample.english(), min_count=1, dim=8, threads=1)
    (path := tmp_path / "questions.txt").write_text(": <b>\nmy parcel your order\n")
    frame = to_frame(result := gramlet.analogies(vectors, path))
    assert frame["covered"].to_dict() == {"all": 1, "<b>": 1}
    assert tuple(frame.loc["all", ["accuracy_low", "accuracy_high"]]) == result.accuracy_interval
