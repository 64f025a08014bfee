import asyncio
import socket
import threading
import time

import httpx
import numpy as np
import openai
import pytest
from stored_models import FOLDER

import gramlet
from gramlet.cli.main import run
from gramlet.engine.texts import Texts
from gramlet.limits import MAX_REQUEST_BYTES, MAX_REQUEST_TEXTS
from gramlet.server.app import build_app

TEXTS = ["some apple and melon", "", "iron\n黄金"]


def results(client, route, texts=TEXTS, **options):
    """Return a batch's answers, which must be those of its texts alone."""
    batch = client.post(route, json={"texts": texts, **options}).raise_for_status().json()
    assert batch["results"] == [
        client.post(route, json={"text": text, **options}).json() for text in texts
    ]
    return batch["results"]


def pairs(answer):
    return list(zip(*answer.values(), strict=True))


def test_it_listens_on_loopback_and_is_healthy(client):
    assert client.base_url.host == "127.0.0.1"
    assert client.get("/health").json() == {"status": "ok"}


def test_predictions_are_the_librarys(client, served):
    expected = gramlet.load(served["topics.v2"]).predict_batch(TEXTS, k=-1, threshold=0.01)
    assert list(map(pairs, results(client, "/predict", k=-1, threshold=0.01))) == expected


def test_explanations_are_the_librarys(client, served):
    model = gramlet.load(served["topics.v2"])
    answers = results(client, "/explain", label="metal", top=100)
    for text, answer in zip(TEXTS, answers, strict=True):
        expected = model.explain(text, "metal")
        assert (answer["label"], answer["probability"]) == ("metal", expected.probability)
        assert list(map(tuple, answer["features"])) == expected.features
    assert [answer["known"] for answer in answers] == [True, False, True]


def test_the_top_features_may_speak_against_the_label(client):
    question = {"text": "apple with some", "label": "metal", "top": 1}
    ((word, weight),) = client.post("/explain", json=question).json()["features"]
    assert (word, weight < 0) == ("apple", True)


def test_a_regressors_explanation_adds_up_to_its_value(every_kind):
    client, _ = every_kind
    answer, unknown = results(client, "/explain", ["some apple", "qqq"], model="regressor")
    total = answer["base"] + sum(weight for _, weight in answer["features"])
    assert total == pytest.approx(answer["value"], abs=1e-4)
    assert (answer["known"], unknown["known"]) == (True, False)
    refused = client.post("/explain", json={"model": "regressor", "text": "a", "label": "b"})
    assert "label is for classifiers" in refused.json()["error"]["message"]


def test_tags_are_the_librarys(every_kind):
    pytest.importorskip("torch")
    client, files = every_kind
    expected = gramlet.load(files["tagger"]).tag_batch(TEXTS)
    assert list(map(pairs, results(client, "/tag"))) == expected
    assert "100,000 characters" in client.post("/tag", json={"text": "a " * 50_001}).text
    assert "only tag" in client.post("/predict", json={"model": "tagger", "text": "a"}).text


def test_a_saved_index_gives_rows_and_ids(start_server, tmp_path):
    rows = [{"id": "a", "name": "Acme"}, {"id": "z", "name": "Zenith"}]
    gramlet.TextIndex(rows, id_column="id").save(tmp_path / "names.gramlet")
    with start_server(tmp_path / "names.gramlet") as client:
        assert results(client, "/similar", ["ZENITH", ""], k=1) == [
            {"neighbours": ["Zenith"], "cosines": [1], "rows": [2], "ids": ["z"]},
            {"neighbours": [], "cosines": [], "rows": [], "ids": []},
        ]


def test_vectors_are_the_librarys(client, served):
    vectors = [answer["vector"] for answer in results(client, "/embed", model="words")]
    assert np.array_equal(np.float32(vectors), gramlet.load(served["words"]).embed(TEXTS))


def test_scores_and_next_words_are_the_librarys(client, served):
    model, scores = gramlet.load(served["lm"]), results(client, "/score", eos=False)
    assert [each["log10_prob"] for each in scores] == model.score_batch(TEXTS, eos=False)
    assert [(each["tokens"], each["unknown"]) for each in scores] == [(4, 1), (0, 0), (3, 0)]
    expected = [model.next(text, 3) for text in TEXTS]
    assert list(map(pairs, results(client, "/next", k=3))) == expected


def test_neighbours_are_the_librarys(client, served):
    answer = client.post("/similar", json={"text": "iron zinc", "k": 3}).json()
    expected = gramlet.load(served["words"]).similar(["iron", "zinc"], 3)
    # After its first few queries a model searches another way, which may round otherwise.
    assert pairs(answer) == [(word, pytest.approx(cosine)) for word, cosine in expected]


def test_any_model_that_embeds_searches_the_texts_given(client):
    among = ["copper and zinc", "a grape"]
    # BLAS may round a batch's cosines differently from one query's, in the last bit.
    question = {"texts": ["melon", "iron"], "model": "topics.v2", "among": among, "k": 1}
    answers = client.post("/similar", json=question).json()["results"]
    assert [answer["neighbours"] for answer in answers] == [among[1:], among[:1]]
    assert [answer["rows"] for answer in answers] == [[2], [1]]


@pytest.mark.parametrize("route", ["/predict", "/explain", "/embed", "/score", "/similar", "/next"])
def test_an_empty_batch_has_no_results(client, route):
    model = {"model": "words"} if route == "/embed" else {}
    assert results(client, route, [], **model) == []


def test_openais_client_gets_vectors(client, served):
    expected = gramlet.load(served["words"]).embed(TEXTS)
    expected /= np.maximum(np.linalg.norm(expected, axis=1, keepdims=True), 1e-30)
    with openai.OpenAI(base_url=str(client.base_url.join("/v1")), api_key="none") as theirs:
        assert [model.id for model in theirs.models.list()] == list(served)
        assert theirs.models.retrieve("topics.v2").id == "topics.v2"
        for options in {}, {"encoding_format": "float", "dimensions": 8}:
            answer = theirs.embeddings.create(model="words", input=TEXTS, **options)
            assert np.allclose([each.embedding for each in answer.data], expected, atol=1e-6)
        assert theirs.embeddings.create(model="words", input="iron zinc").usage.total_tokens == 2
        with pytest.raises(openai.NotFoundError, match=r"topics\.v2, words"):
            theirs.embeddings.create(model="text-embedding-3-small", input="a")
        with pytest.raises(openai.NotFoundError, match="no model 'other'") as caught:
            theirs.models.retrieve("other")
        assert caught.value.type == "invalid_request_error"


@pytest.mark.parametrize(
    ("route", "question", "status", "message"),
    [
        ("/predict", {}, 422, "either text or texts"),
        ("/predict", {"text": "a", "texts": []}, 422, "either text or texts"),
        ("/predict", {"text": 1}, 422, "text: Input should be a valid string"),
        ("/predict", {"text": "a", "top": 2}, 422, "top: Extra inputs"),
        ("/predict", {"text": "a", "k": 0}, 422, "k must be at least 1"),
        ("/predict", {"text": "a", "threshold": 2}, 422, "threshold must be"),
        ("/predict", {"text": "a", "model": "lm"}, 422, "has no predict"),
        ("/predict", {"texts": ["a"] * (MAX_REQUEST_TEXTS + 1)}, 422, "at most 10000"),
        ("/predict", {"text": "a" * MAX_REQUEST_BYTES}, 413, "over the limit"),
        ("/explain", {"text": "a", "label": "wood"}, 422, "no label 'wood'"),
        ("/explain", {"text": "a", "top": 0}, 422, "top: Input should be greater"),
        ("/tag", {"text": "a"}, 422, "no model here has tag, only predict, explain"),
        ("/embed", {"text": "a"}, 422, "name a model"),
        ("/similar", {"text": "irn"}, 422, "did you mean 'iron'"),
        ("/similar", {"texts": ["iron " * 6000] * 2}, 422, "at most 10,000 words"),
        ("/similar", {"texts": ["iron " * 5000] + [""] * 5000}, 422, "the limit is 4,000,000"),
        ("/predict", dict.fromkeys(map(str, range(40_000))), 422, "too many values"),
        ("/v1/embeddings", {"input": [[]] * 20_000}, 422, "too many values"),
        ("/next", {"text": "a", "k": 10**30}, 422, "the limit is 4,000,000"),
        ("/v1/embeddings", {"model": "words", "input": [1, 2]}, 422, "ctx_length=False"),
        ("/v1/embeddings", {"input": [[1, 2]]}, 422, "check_embedding_ctx_length=False"),
        ("/v1/embeddings", {"input": [[1] * 500] * 100}, 422, "check_embedding_ctx_length=False"),
        ("/v1/embeddings", {"model": "words", "input": "a", "dimensions": 4}, 422, "has 8"),
        ("/other", {}, 404, "Not Found"),
    ],
)
def test_bad_questions_are_refused_with_the_cause(client, route, question, status, message):
    response = client.post(route, json=question)
    assert response.status_code == status
    assert message in response.json()["error"]["message"]


@pytest.mark.parametrize("body", [b"", b"[", b'{"text": "\xff"}', b"[" * 10_000])
def test_a_body_that_is_not_json_is_refused(client, body):
    assert "Invalid JSON" in client.post("/predict", content=body).json()["error"]["message"]


def test_punctuation_within_texts_does_not_count_as_values(client):
    texts = ['",[{,\\'] * MAX_REQUEST_TEXTS
    question = {"model": "topics.v2", "texts": texts, "among": texts, "k": 1}
    assert len(client.post("/similar", json=question).json()["results"]) == len(texts)


def test_a_body_of_no_stated_length_is_cut_off_at_the_limit(client):
    chunks = (b" " * (MAX_REQUEST_BYTES // 16) for _ in range(17))
    assert client.post("/predict", content=chunks).status_code == 413


def test_a_request_cannot_name_a_file(client, served):
    path = str(served["topics.v2"])
    assert client.post("/predict", json={"text": "a", "model": path}).status_code == 404
    # To the library, a bare string is a file to read; here it is only a text.
    assert client.post("/score", json={"text": path}).json()["log10_prob"] == pytest.approx(
        gramlet.load(served["lm"]).score(path)
    )
    assert str(served["lm"].parent) not in client.get("/v1/models").text


def test_a_token_is_needed_for_all_that_tells_of_the_models(locked):
    for headers in {}, {"Authorization": "Bearer sesam"}, {"Authorization": "Basic sesame"}:
        assert locked.post("/predict", json={"text": "a"}, headers=headers).status_code == 401
    assert [locked.get(path).status_code for path in ("/v1/models", "/metrics")] == [401, 401]
    assert locked.get("/health").status_code == 200
    headers = {"Authorization": "Bearer sesame", "Host": "proxy.test"}
    assert locked.post("/predict", json={"text": "a"}, headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:80", 200), ("[::1]", 200), ("localhost.test", 403)]
)
def test_without_a_token_it_answers_only_to_local_names(client, host, status):
    assert client.get("/v1/models", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.test", "Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://localhost:3000", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:8", "Host": "localhost:8"}, 200),
        ({"Origin": "https://proxy.test", "Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_only_the_servers_own_page_may_post(client, headers, status):
    assert client.post("/predict", json={"text": "a"}, headers=headers).status_code == status


def test_an_allowed_site_may_post_and_read_the_answer(served, start_server):
    with start_server(served["lm"], "--allow-origin", "https://App.test/") as client:
        headers = {"Origin": "https://app.test", "Sec-Fetch-Site": "cross-site"}
        answer = client.post("/score", json={"text": "a"}, headers=headers).raise_for_status()
        assert answer.headers["access-control-allow-origin"] == "https://app.test"


def test_idle_connections_outlast_a_load_balancers(served, monkeypatch):
    kept = []
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: kept.append(server.config))
    assert run(["serve", str(served["lm"]), "--port", "0"]) == 0
    assert kept[0].timeout_keep_alive > 600


class Slow(gramlet.Model):
    """Takes 2 ms for a text, and fails on one."""

    dim, seen = 1, 0

    def embed(self, texts, *, threads=None):
        if "secret" in texts.strings():
            raise KeyError(texts.strings()[0])
        time.sleep(0.002 * texts.size)
        self.seen += texts.size
        return np.float32([[len(text)] for text in texts.strings()])


def local_client(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")


def test_an_unexpected_exception_is_json_and_is_counted_but_its_text_is_not_logged(caplog):
    async def ask(app):
        async with local_client(app) as local:
            return await local.post("/embed", json={"text": "secret"}), await local.get("/metrics")

    answer, metrics = asyncio.run(ask(build_app({"slow": Slow(None)})))
    assert (answer.status_code, answer.json()["error"]["type"]) == (500, "server_error")
    assert 'count{route="/embed",status="500"} 1.0' in metrics.text
    assert "KeyError" in caplog.text
    assert "secret" not in caplog.text


def test_long_batches_let_a_short_one_pass_and_stop_when_their_clients_leave():
    model = Slow(None)
    app, body = build_app({"slow": model}, threads=1), b'{"texts": [%s""]}' % (b'"",' * 3000)

    async def leave_when(left):
        messages, sent = [{"type": "http.request", "body": body}], asyncio.Queue()

        async def receive():
            if not messages:
                await left.wait()
            return messages.pop() if messages else {"type": "http.disconnect"}

        scope = {"type": "http", "method": "POST", "path": "/embed", "headers": []}
        await app(scope, receive, sent.put)
        return (await sent.get())["status"]

    async def ask():
        left, texts = asyncio.Event(), ["a" * length for length in range(100)]
        long = asyncio.gather(*(leave_when(left) for _ in range(4)))
        await asyncio.sleep(0.05)
        async with local_client(app) as local:
            answers = (await local.post("/embed", json={"texts": texts})).json()["results"]
        assert answers == [{"vector": [length]} for length in range(100)]
        left.set()
        assert await long == [499] * 4

    asyncio.run(ask())
    time.sleep(0.5)
    seen = model.seen
    time.sleep(0.2)
    assert model.seen == seen < 3000


def test_metrics_count_requests_by_route_and_status(client):
    def count():
        name = 'gramlet_request_seconds_count{route="/score",status="422"} '
        return float(client.get("/metrics").text.split(name)[1].split()[0])

    client.post("/score")
    before = count()
    client.post("/score")
    client.get("/invented")
    assert count() == before + 1
    assert "invented" not in client.get("/metrics").text


def test_openapi_describes_the_questions(client):
    described = client.get("/openapi.json").json()
    assert {"/predict", "/embed", "/score", "/similar", "/next"} < set(described["paths"])
    assert described["components"]["schemas"]["Predict"]["properties"]["k"]["description"]


def test_each_example_has_the_shape_of_a_real_answer(client, every_kind):
    paths = client.get("/openapi.json").json()["paths"]
    for path in [path for path in paths if "post" in paths[path]]:
        question, answer = (
            each["content"]["application/json"]["example"]
            for each in (
                paths[path]["post"]["requestBody"],
                paths[path]["post"]["responses"]["200"],
            )
        )
        if path == "/tag" and "tagger" not in every_kind[1]:
            continue
        server = every_kind[0] if path == "/tag" else client
        model = {"model": "words"} if "embed" in path else {}
        assert server.post(path, json=question | model).json().keys() == answer.keys(), path


def test_a_model_that_may_be_slow_stays_off_the_event_loop():
    class Where(gramlet.Model):
        dim = 1

        def embed(self, texts, *, threads=None):
            on_loop = threading.current_thread() is loop_thread
            return np.full((texts.size if isinstance(texts, Texts) else 1, 1), on_loop, np.float32)

    async def ask(app):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as local:
            return (await local.post("http://localhost/embed", json={"text": "a"})).json()

    loop_thread = threading.current_thread()
    assert asyncio.run(ask(build_app({"where": Where(None)}))) == {"vector": [0]}


def test_a_search_is_ready_for_many_single_queries():
    model = gramlet.load(FOLDER / "version-1/graph-transe.gramlet")
    build_app({"graph": model})
    assert "_sketch" in vars(model._search)


def test_what_cannot_be_served_is_refused_in_a_line(served, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        model, port = str(served["lm"]), str(taken.getsockname()[1])
        for arguments, message in [
            ([], "at least one model"),
            ([model, model], "both be named lm"),
            ([model, "--allow-origin", "app.test"], "written like https://"),
            ([model, "--token", ""], "the token must be"),
            ([model, "--port", port], f"cannot listen on 127.0.0.1, port {port}: "),
        ]:
            assert run(["serve", *arguments]) == 1
            assert message in capsys.readouterr().err
