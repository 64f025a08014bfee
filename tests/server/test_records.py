import asyncio
from dataclasses import replace

import httpx
import pytest
from support import examples

import gramlet
from gramlet.limits import MAX_REQUEST_TEXTS
from gramlet.server import answering, service
from gramlet.server.app import build_app


@pytest.fixture
def ask(by_columns):
    return lambda question, route="/predict": by_columns[0].post(route, json=question)


def locally(model, question):
    async def post():
        transport = httpx.ASGITransport(build_app({"only": model}))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.post("/predict", json=question)

    return asyncio.run(post())


@pytest.mark.parametrize("route", ["/predict", "/explain", "/embed"])
@pytest.mark.parametrize(
    "question",
    [
        {"model": "mail", "subject": "apple", "body": "and judo"},
        {"model": "mail", "Body": "and judo", "Subject": "apple"},
        {"model": "mail", "subject": None, "body": "apple and judo"},
        {"model": "mail", "subject": "apple and judo"},
        {"model": "mail", "record": {"id": 7, "subject": "apple", "body": "and judo"}},
        {"model": "news", "title": "apple", "text": "and judo"},
        {"model": "cars", "record": {"model": "apple", "k": "and judo"}},
    ],
)
def test_fields_give_the_answer_for_their_joined_text(ask, route, question):
    joined = ask({"model": question["model"], "text": "apple and judo"}, route)
    assert ask(question, route).raise_for_status().json() == joined.json()


@pytest.mark.parametrize("count", [0, 3, MAX_REQUEST_TEXTS])
def test_a_batch_of_records_gives_what_their_texts_give(ask, count):
    records = [{"subject": row, "body": "iron, zinc"} for row in range(count)]
    texts = [f"{row} iron, zinc" for row in range(count)]
    found = ask({"model": "mail", "records": records}).raise_for_status().json()
    assert found == ask({"model": "mail", "texts": texts}).json()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"model": "mail", "subject": "a", "bdy": "b"}, "columns are subject, body"),
        ({"model": "mail", "subject": "a", "text": "b"}, "give either"),
        ({"model": "mail", "subject": "a", "records": []}, "give either"),
        ({"model": "mail", "records": [{"body": "a"}, {"bdy": "b"}]}, "record 2: there is no"),
        ({"model": "mail", "record": {}}, "no field 'subject'"),
        ({"model": "mail", "subject": {"a": 1}, "body": ""}, "must be a string"),
        ({"model": "Civic", "text": "a"}, '"record"'),
        ({"model": "cars", "Model": "a", "k": 2}, "both a column and an option"),
    ],
)
def test_unclear_fields_are_refused_with_the_cause(ask, question, message):
    assert message in ask(question).json()["error"]["message"]


def test_the_columns_are_listed(by_columns):
    client, models = by_columns
    listed = {each["id"]: each["text_columns"] for each in client.get("/v1/models").json()["data"]}
    assert listed == {name: list(model.text_columns) for name, model in models.items()}
    assert listed["mail"] == ["subject", "body"]


def test_a_stored_threshold_gives_none_of_these(by_columns):
    model = gramlet.Classifier(replace(by_columns[1]["mail"].parameters, threshold=0.9))
    assert locally(model, {"body": "qqq"}).json() == {"labels": [], "probabilities": []}
    assert locally(model, {"texts": ["qqq"]}).json()["results"][0]["labels"] == []
    assert len(locally(model, {"body": "qqq", "threshold": 0}).json()["labels"]) == 1


def test_a_multi_label_model_gives_every_label_that_passes(monkeypatch):
    texts, labels = examples()
    model = gramlet.Classifier.train(texts, [[label, "any"] for label in labels], threads=1)
    question = {"texts": [texts[0]] * 3, "threshold": 0.5}
    assert set(locally(model, question).json()["results"][0]["labels"]) == {labels[0], "any"}
    monkeypatch.setattr(service, "MAX_ANSWER_VALUES", 5)
    assert locally(model, question).status_code == 422


@pytest.mark.parametrize(
    ("question", "direct"),
    [
        ({"texts": ["a"] * 32}, True),
        ({"records": [{"body": "a"}] * 32}, True),
        ({"texts": ["a"] * 500}, False),
        ({"texts": ["a"] * 32, "k": -1}, False),
    ],
)
def test_only_a_small_batch_skips_the_threads(by_columns, monkeypatch, question, direct):
    calls, in_turns = [], answering.in_turns
    monkeypatch.setattr(answering, "in_turns", lambda *given: calls.append(1) or in_turns(*given))
    assert locally(by_columns[1]["mail"], question).status_code == 200
    assert (not calls) == direct
