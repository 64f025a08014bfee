"""The report, as a browser shows it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import TOPICS, examples, write_lines

import gramlet
from gramlet import Classifier, NgramModel, Regressor, WordVectors, sample

sync_api = pytest.importorskip("playwright.sync_api")

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is absent")

MARKUP = "</text></svg><img/src=x/onerror=alert(1)>$x_{$&amp;"
TOPIC_WORDS = [word for topic in TOPICS.values() for word in topic]
WORDS = [*TOPIC_WORDS, MARKUP, "北京", *(f"w{number}" for number in range(100))]
DESKTOP, PHONE = 1280, 390


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report on some models."""

    def opened(models, **settings):
        gramlet.report(models, tmp_path / "page.html", **settings)
        browser.set_viewport_size({"width": DESKTOP, "height": 800})
        browser.goto((tmp_path / "page.html").as_uri())
        return browser

    return opened


@pytest.fixture(scope="module")
def full_report(tmp_path_factory):
    """A report with every section, and more columns than any screen has room for."""
    data, generator = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    rows = generator.normal(size=(len(WORDS), 8))
    rows[:18, :3] += 5 * np.repeat(np.eye(3), 6, axis=0)
    good = WordVectors.from_arrays(WORDS, rows)
    pairs = [(f"w{a}", f"w{b}") for a in range(100) for b in range(a)][:3000]
    ratings = [good.similarity(*pair) + generator.normal(0, 0.2) for pair in pairs]
    ratings[:3] = [good.similarity(*pair) for pair in pairs[:3]]
    lines = [f"{a}\t{b}\t{rating:.3f}\n" for (a, b), rating in zip(pairs, ratings, strict=True)]
    (data / "pairs.tsv").write_text("".join(lines))
    (data / "broken.tsv").write_text("".join(["w1\tw2\n", *lines[:9]]))
    for folder in "probes", "tickets":
        (data / folder).mkdir()
    (data / "probes/order.tsv").write_text("".join(f"w{n}\tw{n + 50}\n" for n in range(12)))
    texts, labels = examples(120)
    labels = [{"fruit": "水果", "metal": MARKUP}.get(label, label) for label in labels]
    train = write_lines(data / "tickets/train.txt", texts[:60], labels[:60])
    test = write_lines(data / "tickets/test.txt", texts[60:], labels[60:])
    models = {
        "good": good,
        "noisy": WordVectors.from_arrays(WORDS[:70], rows[:70] + generator.normal(size=(70, 8))),
        "tiny": WordVectors.from_arrays(WORDS[20:23], rows[20:23]),
        "<b>分类": Classifier.train(train, valid=train, epochs=3, threads=1),
        **{f"seen-{n}": Classifier.train(test, epochs=2, threads=1) for n in range(4)},
    }
    output = tmp_path_factory.mktemp("report") / "page.html"
    gramlet.report(models, output, data=data, words=["北京", "apple", "zzz", MARKUP])
    return output.as_uri()


@pytest.fixture(params=[DESKTOP, PHONE])
def page(request, browser, full_report):
    browser.set_viewport_size({"width": request.param, "height": 800})
    browser.goto(full_report)
    return browser


def texts(within, selector):
    return [" ".join(text.split()) for text in within.locator(selector).all_text_contents()]


def cells(page, test):
    """Return what each model's cell says in a test's row, and under "" what its heading does."""
    row = page.locator(".scores tr").filter(has=page.get_by_text(test, exact=True))
    found = dict(zip(texts(row, ".who"), texts(row, "td > div"), strict=True))
    (found[""],) = texts(row, "th")
    return found


def test_a_model_that_covers_three_pairs_neither_wins_nor_shrinks_the_test(page):
    row = cells(page, "pairs.tsv")
    assert row[""] == "pairs.tsv the same 1,225 of 3,000 pairs"
    assert row["tiny"] == "1.000 not compared covers 3 of 3,000"
    assert row["good"].split()[1] == "best"
    assert row["good"].endswith("on all 3,000")
    assert row["noisy"].endswith("covers 1,225 of 3,000")
    assert texts(page, "tr:has-text('pairs.tsv') .best .who") == ["good"]


def test_classifiers_and_vectors_share_a_row_with_no_winner_within_the_noise(page):
    row = cells(page, str(Path("tickets/test.txt")))
    assert row[""].endswith("the same 60 texts no winner within the noise")
    assert [row[name].split()[1] for name in ("good", "<b>分类")] == ["level", "level"]
    assert "by logistic regression" in row["good"]
    assert "not compared" in row["seen-0"]
    assert "trained on about 100%" in row["seen-0"]


def test_probes_are_drawn_from_the_words_that_the_models_share(show, tmp_path):
    (tmp_path / "probes").mkdir()
    (tmp_path / "probes/kinds.tsv").write_text("".join(f"a{n}\tb{n}\n" for n in range(40)))
    words = [f"{letter}{n}" for n in range(40) for letter in "ab"]
    rows = np.random.default_rng(0).normal(size=(80, 3))
    models = {f"{n}": WordVectors.from_arrays(words[:n], rows[:n]) for n in (80, 40)}
    row = cells(show(models, data=tmp_path), "probes/kinds, term")
    assert "the same 20 couples" in row[""]
    assert row["40"] == row["80"] + " knows 40 of 80 words"


def test_the_page_stands_alone_and_keeps_words_as_text(page):
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    assert page.locator("img, script, b").count() == 0
    assert texts(page, "#neighbours dt")[:4] == ["北京", "apple", "zzz", MARKUP]
    matrix = page.locator(".matrix").first
    assert texts(matrix, "tbody th") == [MARKUP, "sport", "水果"]
    assert sum(map(int, filter(None, texts(matrix, "td")))) == 60
    assert "<b>分类" in texts(page, "#training .legend > span")
    assert texts(page, "#reductions figcaption") == ["Bit truncation: probes", "PCA: probes"]


def test_every_table_and_chart_says_what_its_figure_means(page):
    assert len(texts(page, "h3 + .note + .wide > .scores")) == len(texts(page, ".scores")) == 3
    notes = dict(zip(texts(page, "figcaption"), texts(page, "figure .note"), strict=True))
    assert "do not compare it" in notes["Training: loss"]
    assert "same validation data" in notes["Convergence: valid precision"]


def test_nothing_is_out_of_sight_unless_the_keyboard_can_scroll_to_it(page):
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    boxes = page.locator(".wide")
    scrolling = boxes.evaluate_all("boxes => boxes.map(box => box.scrollWidth > box.clientWidth)")
    assert scrolling[:3] == [width == DESKTOP, False, False]
    assert page.locator(".scores .who").first.is_visible() == (width == PHONE)
    for _ in range(page.locator("nav a").count() + 1):
        page.keyboard.press("Tab")
    sync_api.expect(page.get_by_role("region", name="Classification")).to_be_focused()
    if width == DESKTOP:
        page.keyboard.press("ArrowRight")
        sync_api.expect(boxes.first).not_to_have_js_property("scrollLeft", 0)


def test_dark_mode_has_light_text_on_a_dark_page(page):
    page.emulate_media(color_scheme="dark")
    colours = page.locator("body").evaluate(
        "body => ['color', 'backgroundColor'].map(name => getComputedStyle(body)[name])"
    )
    page.emulate_media(color_scheme="light")
    ink, paper = (int(colour[4:].split(",")[0]) for colour in colours)
    assert paper < 50 < 200 < ink


def test_a_file_that_is_bad_on_its_first_line_is_listed(page):
    reasons = dict(zip(texts(page, "#left-out dt"), texts(page, "#left-out dd"), strict=True))
    assert "line 1: expected 3 cells" in reasons["broken.tsv"]
    assert reasons.keys() == {"broken.tsv", "probes", str(Path("tickets/test.txt"))}


def test_a_labelled_test_may_open_with_a_bare_text_and_other_files_are_listed(
    show, model, tmp_path
):
    lines = "__label__fruit apple\n" * 3 + "__label__metal apple\n"
    (tmp_path / "test.txt").write_text("no label\n" + lines)
    (tmp_path / "questions.txt").write_text("a b c\n: kinds\na b c d\n")
    (tmp_path / "notes.txt").write_text("Some notes\non these tests.\n")
    model.save(tmp_path / "m.gramlet")
    page = show({"m": model}, data=tmp_path)
    assert cells(page, "test.txt") == {"": "test.txt 4 texts", "m": "0.750"}
    assert texts(page, ".mistakes li") == ["metal was taken for fruit once"]
    notes, questions = texts(page, "#left-out dd")
    assert notes == "it suits none of these models"
    assert questions.startswith("read as analogies, line 1: expected four words")


def test_with_no_data_there_is_a_hint(show, model):
    assert "--data FOLDER" in show({"model": model}).locator(".hint").inner_text()


@pytest.mark.parametrize("kind", ["subwords", "static"])
def test_an_unknown_word_is_marked_and_its_guesses_are_folded_away(show, kind):
    model = gramlet.load(sample.STATIC)
    if kind == "subwords":
        model = WordVectors.train(sample.TRAIN, dim=8, epochs=1, min_count=2, threads=1)
    page = show({kind: model}, words=["Password", "passwordish"])
    known, unknown = page.locator("#neighbours dd").all()
    assert len(texts(known, ".neighbour:visible")) == 10
    assert not {"password", "unknown"} & {*known.inner_text().split()}
    assert (texts(unknown, ".flag"), texts(unknown, ".neighbour:visible")) == (["unknown"], [])
    unknown.locator("summary").press("Enter")
    assert len(texts(unknown, ".neighbour:visible")) == 10


def test_a_static_embedding_answers_analogies_from_its_own_words(show, tmp_path):
    (tmp_path / "questions.txt").write_text(": shop\norder refund password account")
    model = gramlet.load(sample.STATIC)
    candidates = gramlet.analogies(model, tmp_path / "questions.txt").candidates
    page = show({"static": model}, data=tmp_path)
    assert candidates > 100
    assert f"among {candidates} words" in cells(page, "questions.txt")["static"]
    assert len(texts(page, "#neighbours .neighbour:visible")) == 80


def test_perplexities_are_compared_only_over_one_vocabulary(show, tmp_path):
    english = sample.english()
    (tmp_path / "test.txt").write_text("\n".join(english[150:]))
    models = {f"{order}-grams": NgramModel.train(english[:150], order=order) for order in (1, 2)}
    models["small"] = NgramModel.train(english[:9], order=2)
    row = cells(show(models, data=tmp_path), "test.txt")
    wanted = models["2-grams"].evaluate(tmp_path / "test.txt").perplexity
    assert row["2-grams"].startswith(f"{wanted:.1f} best")
    assert "not compared" in row["small"]


def test_a_regressor_gets_the_figure_of_its_own_evaluation(show, tmp_path):
    lines, labels = examples(90)
    grades = [len(label) + n % 3 for n, label in enumerate(labels)]
    rows = [f"{line},{grade}\n" for line, grade in zip(lines, grades, strict=True)]
    (tmp_path / "grades.csv").write_text("".join(["text,score\n", *rows[60:]]))
    model = Regressor.train(lines[:60], labels=grades[:60], threads=1)
    wanted = model.evaluate(tmp_path / "grades.csv").spearman
    assert cells(show({"m": model}, data=tmp_path), "grades.csv")["m"].startswith(f"{wanted:.3f}")
