import pytest

import gramlet

Figure = pytest.importorskip("matplotlib.figure").Figure


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_labels_are_drawn_as_text_with_their_counts(marked, marked_model, ax):
    result = marked_model.evaluate(["apple", "iron", "iron", "iron"], labels=[*marked, marked[2]])
    result.plot_confusions(ax=ax).figure.draw_without_rendering()  # Bad mathematics would raise.
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == sorted(marked)
    counts = {tuple(names[at] for at in text.get_position()): text.get_text() for text in ax.texts}
    assert counts[marked[1], marked[2]] == "2"
    assert [counts[label, label] for label in marked] == ["1", "1", "0"]


def test_of_150_labels_the_most_confused_are_drawn(ax):
    labels, texts = ([f"{stem}{number}" for number in range(150)] for stem in ("label", "word"))
    model = gramlet.Classifier.train(texts * 5, labels * 5, subwords=None, threads=1)
    result = model.evaluate([*texts[1:], "word0", *["word149"] * 2], [*labels, *["label90"] * 2])
    assert len(result.confusions) == 151
    names = [label.get_text() for label in result.plot_confusions(ax=ax).get_yticklabels()]
    assert (names[:2], len(names)) == (["label90", "label149"], 20)
    # Each label's mistakes are all there, if only in the last column.
    assert ax.images[0].get_array().sum(axis=1).tolist() == [3] + [1] * 19


def test_calibration_has_a_dot_for_each_bin(marked, marked_model, ax):
    result = marked_model.evaluate(["apple", "iron", ""], labels=marked)
    dots = result.plot_calibration(ax=ax).collections[-1].get_offsets().tolist()
    assert dots == [[each.probability, each.accuracy] for each in result.calibration]


def test_each_figure_of_the_history_is_a_curve(ax):
    model = gramlet.Classifier.train(gramlet.sample.TRAIN, valid=0.2, epochs=3, threads=1)
    left, right = model.plot_history(ax=ax).figure.axes
    assert [line.get_label() for line in left.lines] == ["loss", "valid loss"]
    assert list(right.lines[0].get_ydata()) == [each["valid_precision"] for each in model.history]


def test_a_model_with_no_history_says_so():
    with pytest.raises(gramlet.InputError, match="no history to plot"):
        gramlet.NgramModel.train(["a b"], order=1).plot_history()
