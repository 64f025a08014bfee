import ast
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import gramlet

sync_api = pytest.importorskip("playwright.sync_api")
expect, sync_playwright = sync_api.expect, sync_api.sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is absent")

MARKUP = "<img src=x onerror=alert(1)>中文"
ARABIC = "لم يصل الطلب!"
AWKWARD = "it's \"tennis\" \\n $HOME `id` !! %s\n''' <b>judo</b>\t\u202e\u2028 🍎 null"
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(tab):
    """The one tab, in which no script may fail, and nothing may come from another machine."""
    faults = []

    def on_error(error):
        faults.append(error)

    def on_request(request):
        if not request.url.startswith("http://127.0.0.1:"):
            faults.append(request.url)

    tab.on("pageerror", on_error)
    tab.on("request", on_request)
    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(color_scheme="light")
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.remove_listener("pageerror", on_error)
    tab.remove_listener("request", on_request)
    assert faults == []


@pytest.fixture(scope="module")
def others(tmp_path_factory, start_server, model):
    """A client of an index that has ids, and of a classifier that has a threshold."""
    folder = tmp_path_factory.mktemp("others")
    rows = [{"id": "A-1", "name": "Acme " + "x" * 80}, {"id": MARKUP, "name": ARABIC}]
    gramlet.TextIndex(rows, id_column="id").save(folder / "names.gramlet")
    gramlet.Classifier(replace(model.parameters, threshold=0.9)).save(folder / "strict.gramlet")
    with start_server(folder / "names.gramlet", folder / "strict.gramlet") as client:
        yield client


def visit(page, client, path="/"):
    page.goto(str(client.base_url.join(path)))


def run(page, text=None, model=None, job=None):
    """Fill in what is given and press Run. Return the first cell of the answer."""
    for menu, choice in ("#model", model), ("#job", job):
        if choice:
            page.locator(menu).select_option(choice)
    if text is not None:
        page.locator("#boxes textarea").last.fill(text)
    page.get_by_role("button", name="Run").click()
    return page.get_by_role("cell").first


def enter_token(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_label("Token").press("Enter")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_prediction_shows_the_words_behind_it_and_all_text_as_text(page, client):
    visit(page, client)
    expect(run(page, "<img src=y> tennis today")).to_have_text(MARKUP)
    expect(page.locator("blockquote")).to_have_text("<img src=y> tennis today")
    expect(page.locator("h3").last).to_have_text(f"The words behind {MARKUP}")
    expect(page.locator("table").last.get_by_role("cell").first).to_have_text("tennis")
    expect(page.locator("th")).to_have_text(["Label", "Probability", "Words", "Weight"])
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("server", ["client", "every_kind"])
def test_every_job_of_every_kind_of_model_has_an_answer_that_fits_a_phone(page, server, request):
    client = request.getfixturevalue(server)
    client = client[0] if server == "every_kind" else client
    page.set_viewport_size(PHONE)
    visit(page, client)
    page.get_by_label("Text").fill("apple")
    for model in client.get("/v1/models").json()["data"]:
        page.locator("#model").select_option(model["id"])
        jobs = page.locator("#job option").evaluate_all("all => all.map(o => [o.value, o.text])")
        assert set(model["routes"]) <= dict(jobs).keys()
        for job, title in jobs:
            page.locator("#job").select_option(job)
            if job == "among":
                page.get_by_label("Candidates").fill("iron\napple")
            page.get_by_label("Text").press("Control+Enter")
            expect(page.locator("h2").first).to_have_text(f"{model['id']} · {title}")
            shown = page.locator("article").inner_text()
            assert not any(sign in shown for sign in ("undefined", "NaN", "knows no")), shown
            assert fits(page), (model["id"], job)


def test_an_index_shows_ids_and_rows(page, others):
    visit(page, others)
    run(page, ARABIC)
    expect(page.locator("th")).to_have_text(["Neighbour", "Id", "Row", "Similarity"])
    first = page.locator("tbody tr").first.get_by_role("cell")
    expect(first).to_have_text([ARABIC, MARKUP, "2", "1.000"])


def test_a_text_below_the_threshold_is_none_of_these(page, others):
    visit(page, others)
    run(page, "apple iron judo", "strict")
    expect(page.locator("h3").first).to_have_text("None of these")


def test_there_is_a_box_for_each_column(page, by_columns):
    visit(page, by_columns[0])
    page.get_by_label("body").fill("tennis\nand judo")
    expect(page.locator("#boxes textarea")).to_have_count(2)
    expect(run(page)).to_have_text("sport")
    expect(page.get_by_text("The boxes make one record")).to_be_visible()
    page.locator("#model").select_option("cars")
    expect(page.locator("[name=k]")).to_have_value("tennis\nand judo")
    page.locator("[name=model]").fill("apple")
    expect(run(page, "")).to_have_text("fruit")


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("curl"), reason="needs sh and curl")
@pytest.mark.parametrize("by_line", [False, True])
def test_the_copied_requests_give_the_same_answer_and_hold_no_token(page, locked, by_line):
    visit(page, locked)
    enter_token(page, "sesame")
    page.get_by_label("An answer for each line").set_checked(by_line)
    with page.expect_response("**/predict") as sent:
        run(page, AWKWARD, "topics.v2")
    question = sent.value.request.post_data_json
    assert question.get("texts", question.get("text")) == (
        AWKWARD.split("\n") if by_line else AWKWARD
    )
    environment = os.environ | {"GRAMLET_TOKEN": "sesame", "no_proxy": "127.0.0.1"}
    for name, program, read in [
        ("curl", "sh", json.loads),
        ("Python", sys.executable, ast.literal_eval),
    ]:
        page.get_by_role("button", name=name).click()
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        code = page.evaluate("navigator.clipboard.readText()")
        assert "sesame" not in code + page.content()
        output = subprocess.check_output([program, "-c", code], env=environment, encoding="utf-8")
        assert read(output) == sent.value.json()
    names = {}
    exec(code[code.index("question =") : code.index("request =")], names)
    assert names["question"] == question


def test_a_wrong_token_is_refused_and_the_choices_stay(page, locked):
    visit(page, locked)
    expect(page.get_by_role("alert")).to_contain_text("needs a token")
    enter_token(page, "中文")
    expect(page.get_by_role("alert")).to_contain_text("Refused")
    page.get_by_label("Token").fill("sesame")
    expect(run(page, "apple")).to_have_text("fruit")
    page.get_by_label("Model").select_option("lm")
    page.get_by_label("Job").select_option("next")
    enter_token(page, "sesam")
    expect(page.get_by_role("alert")).to_contain_text("Refused")
    with page.expect_response("**/v1/models"):
        enter_token(page, "sesame")
    run(page)
    expect(page.locator("h2").first).to_have_text("lm · Find the next word")
    expect(page.locator("blockquote")).to_have_text("apple")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_an_answer_keeps_its_own_model_and_text(page, client):
    visit(page, client)
    expect(run(page, "apple")).to_have_text("fruit")
    page.get_by_label("Model").select_option("lm")
    page.get_by_label("Text").fill("iron")
    expect(page.locator("h2").first).to_have_text("topics.v2 · Predict")
    expect(page.locator("blockquote")).to_have_text("apple")


def test_a_wait_is_shown_and_a_late_answer_is_dropped(page, client):
    visit(page, client)
    held = []
    page.route("**/predict", lambda route: held.append(route), times=1)
    with page.expect_request("**/predict"):
        run(page, "apple")
    expect(page.get_by_role("status")).to_have_text("Waiting for topics.v2…")
    expect(run(page, "iron")).to_have_text("metal")
    held[0].fulfill(json={"labels": ["late"], "probabilities": [1]})
    page.wait_for_timeout(100)
    expect(page.get_by_role("cell").first).to_have_text("metal")
    expect(page.get_by_role("status", include_hidden=True)).to_be_empty()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_what_has_no_answer_is_told_what_happened_and_what_to_do(page, client):
    visit(page, client)
    alert = page.get_by_role("alert")
    for text, message in [
        (" \n", "There is no text. Type"),
        ("黄" * 40_000, "too much text for this page: 120,"),
        ("a\n" * 201, "201 lines, and it takes 200. Try a part"),
    ]:
        run(page, text)
        expect(alert).to_contain_text(message)
    run(page, "apple", job="among")
    expect(alert).to_contain_text("There are no candidates")
    for model, job, message in [
        ("topics.v2", "predict", "any label would be a blind guess"),
        ("words", "embed", "its vector is all zeros"),
        ("lm", "score", "these figures say little"),
        ("lm", "next", "these words could follow anything"),
    ]:
        run(page, "qqq xxx", model, job)
        expect(page.locator("article")).to_contain_text(f"knows no word of this text, so {message}")
    run(page, "irn", "words", "similar")
    expect(alert).to_contain_text("did you mean 'iron'")
    page.route("**/similar", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    run(page, "iron")
    expect(alert).to_contain_text("status 502, and is not from gramlet")


def test_a_stopped_server_is_named_as_the_cause(page, served, start_server):
    with start_server(served["topics.v2"]) as client:
        visit(page, client)
        expect(run(page, "apple")).to_have_text("fruit")
    run(page)
    expect(page.get_by_role("alert")).to_contain_text("Check that gramlet serve is still running")
    expect(page.locator("article")).to_have_count(0)


def test_each_line_has_an_answer_even_if_another_has_none(page, client):
    visit(page, client)
    run(page, "apple\n\niron\n")
    expect(page.locator("blockquote")).to_have_text(["apple", "iron"])
    expect(page.locator("article")).to_contain_text(["behind fruit", "behind metal"])
    run(page, "irn\nzinc", "words", "similar")
    expect(page.locator("article")).to_contain_text(["did you mean 'iron'", "copper"])


@pytest.mark.parametrize(("size", "scheme"), [(PHONE, "dark"), (DESKTOP, "light")])
def test_figures_stay_on_one_line_and_an_empty_bar_is_empty(page, client, size, scheme):
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    visit(page, client)
    expect(run(page, "tennis judo " + "q" * 200)).to_have_text(MARKUP)
    assert fits(page)
    heights = page.locator(".figure").evaluate_all("all => all.map(each => each.offsetHeight)")
    assert max(heights) < 30
    for gauge in page.locator("table").first.locator(".gauge").all():
        bar, fill = (gauge.locator(part).bounding_box()["width"] for part in (".bar", "i"))
        assert fill / bar == pytest.approx(float(gauge.inner_text()), abs=0.01)
        expect(gauge.locator(".bar")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")


def test_arabic_runs_from_right_to_left(page, others):
    page.set_viewport_size(PHONE)
    visit(page, others)
    neighbour = run(page, ARABIC).locator("bdi")
    for each in page.get_by_label("Text"), page.locator("blockquote"), neighbour:
        expect(each).to_have_css("direction", "rtl")
    assert fits(page)


def test_the_docs_need_no_internet_and_their_examples_can_be_sent(page, client):
    page.set_viewport_size(PHONE)
    visit(page, client, "/docs")
    for route in "predict", "explain", "embed", "score", "similar", "next", "v1/embeddings":
        section = page.locator(f"[id='{route}']")
        section.get_by_text("All the fields").click()
        section.get_by_role("button", name="Send").click()
        expect(section.get_by_role("status")).to_contain_text("status 200")
        assert "undefined" not in section.inner_text()
    assert fits(page)
    expect(page.locator("#tag")).to_contain_text("No model on this server has this route")
    expect(page.locator("[id='v1/models/{name}'] .snippet")).to_contain_text("models/topics.v2")
    predict = page.locator("#predict")
    expect(predict).to_contain_text("Leave out labels with a lower probability")
    predict.get_by_role("textbox").fill('{"text": "judo"}')
    expect(predict.locator(".snippet")).to_contain_text('{"text": "judo"}')
    predict.get_by_role("button", name="Send").click()
    expect(predict.locator("pre").first).to_contain_text(MARKUP)


def test_the_docs_name_no_model_until_they_have_the_token(page, locked):
    visit(page, locked, "/docs")
    expect(page.locator("#predict .snippet")).to_contain_text("$GRAMLET_TOKEN")
    assert "topics" not in page.content()
    enter_token(page, "sesame")
    expect(page.locator("#predict .snippet")).to_contain_text("topics.v2")
