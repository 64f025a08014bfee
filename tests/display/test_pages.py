import pickle
import re
from dataclasses import asdict
from html import unescape
from pathlib import Path

import pytest

import gramlet
from gramlet import sample
from gramlet.models.classifier.shading import weighted_pieces
from gramlet.text.tokenizer import Tokenizer


def cells(result):
    """Return the text of each cell, by rows."""
    rows = re.findall(r"<tr>(.*?)</tr>", result._repr_html_())
    return [[text_of(cell) for cell in re.findall(r"<t[hd] .*?</t[hd]>", row)] for row in rows]


def text_of(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def test_users_text_stays_text(marked, marked_model):
    text = f"apple {' '.join(marked)}\n\n# iron \\(x\\)"
    evaluation = marked_model.evaluate(["apple", "iron", "iron"], labels=marked)
    for result in marked_model, evaluation, marked_model.explain(text, marked[1]):
        html = result._repr_html_()
        assert all(label in text_of(html) for label in marked)
        assert "<img" not in html
        assert not set("*`[$\\\n") & set(html)
    assert text in text_of(html)


def test_bytes_that_are_not_text_can_be_sent_to_a_browser(marked_model):
    html = marked_model.explain("apple \udcff \x1b")._repr_html_()
    assert "apple ? \\x1b" in text_of(html.encode().decode())


def test_many_labels_are_cut_to_the_weakest():
    labels = [f"label{number}" for number in range(30)]
    texts = [f"word{number}" for number in range(30)]
    model = gramlet.Classifier.train(texts * 5, labels * 5, subwords=None, threads=1)
    result = model.evaluate([*texts[:-1], texts[0]], labels)
    rows = cells(result)
    assert rows[rows.index(["label", "precision", "recall", "F1", "examples"]) + 1][0] == "label29"
    assert rows[-1] == ["label29", "label0", "1"]
    assert len(rows) < 20
    assert "10 of 30 labels" in result._repr_html_()


def test_cross_validation_shows_its_suspects():
    texts = [f"{word} {number}" for word in ("apple pear", "iron zinc") for number in range(20)]
    labels = ["metal"] + ["fruit"] * 19 + ["metal"] * 20
    result = gramlet.Classifier.cross_validate(texts, labels, threads=1)
    assert ["1", "apple pear 0", "metal", "fruit"] in [row[:4] for row in cells(result)]


def test_a_regressors_results_show():
    model = gramlet.Regressor.train(["great", "awful"], labels=[5, 0])
    assert ["spearman", "1.000"] in cells(model.evaluate(["great", "awful"], labels=[4, 1]))
    html = model.explain("Great, awful")._repr_html_()
    shades = re.findall(r"rgba\((\d+)[^>]*>(\w+)", html)
    assert shades == [("30", "Great"), ("245", "awful")]
    assert "knows no word" in model.explain("zzz")._repr_html_()


def test_perplexity_shows():
    result = gramlet.NgramModel.train(sample.english(), order=2).evaluate(["I want a refund"])
    assert cells(result)[0] == ["perplexity", f"{result.perplexity:.3f}"]


def test_every_kind_of_model_shows():
    paths = sorted((Path(__file__).parents[1] / "stored").rglob("*.gramlet"))
    assert paths
    for model in map(gramlet.load, paths):
        assert text_of(model._repr_html_()).startswith(f"{type(model).__name__}: {model.summary()}")


def test_an_explanation_keeps_its_text_out_of_its_fields(marked_model):
    explanation = marked_model.explain("An APPLE")
    assert list(asdict(explanation)) == ["label", "probability", "features"]
    assert "APPLE" in pickle.loads(pickle.dumps(explanation))._repr_html_()


def test_a_word_gets_its_share_of_each_feature_that_it_is_in():
    features = [("no", 4.0), ("no way", 2.0), ("way </s>", 0.5), ("</s>", 9.0)]
    pieces = weighted_pieces("No, NO  way", Tokenizer(), features)
    assert [pair for pair in pieces if pair[1]] == [("No", 2), ("NO", 3), ("way", 1.5)]


@pytest.mark.parametrize("name", ["unicode", "whitespace", "characters", "tokens", "jieba"])
@pytest.mark.parametrize(
    "text", ["", " Ｓtraße ½ cafe\u0301 ﬁn\n我的快递, <s> مرحبا 👩‍💻 a\u00adb "]
)
def test_the_text_is_shown_as_it_was_written(name, text):
    if name == "jieba":
        pytest.importorskip("rjieba")
    tokens = (tokenizer := Tokenizer(name)).split(text)
    pieces = weighted_pieces(text, tokenizer, [(each, tokens.count(each)) for each in tokens])
    assert "".join(piece for piece, _ in pieces) == text
    assert sum(weight for _, weight in pieces) == pytest.approx(len(tokens), abs=0.5)


def test_a_text_that_cannot_be_lined_up_is_shown_as_its_tokens():
    pieces = weighted_pieces("ｶﾞ Ab", Tokenizer(), [("ab", 1.0)])
    assert [piece.lower() for piece, weight in pieces if weight] == ["ab"]


def test_a_long_text_is_cut():
    pieces = weighted_pieces("ab " * 10_000, Tokenizer(), [("ab", 10_000.0)])
    assert (pieces[1], pieces[-1], len(pieces)) == (("ab", 1), (" …", 0), 2001)
