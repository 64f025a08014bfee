"""The routes."""

from collections.abc import Collection, Mapping
from typing import Any

from fastapi import FastAPI, Request, Response, Security
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from gramlet import __version__
from gramlet.engine.threads import thread_count
from gramlet.models.base import Model
from gramlet.server import messages, pages
from gramlet.server.answering import Answering, Endpoint
from gramlet.server.catalog import Catalog
from gramlet.server.examples import examples_for
from gramlet.server.gate import Gate, failure, refusal
from gramlet.server.messages import Results
from gramlet.server.metrics import Metered, Metrics
from gramlet.server.service import Service


def build_app(
    models: Mapping[str, Model[Any]],
    *,
    token: str | None = None,
    hosts: Collection[str] | None = None,
    origins: Collection[str] = (),
    threads: int | None = None,
) -> ASGIApp:
    """Return an application that serves models by name.

    Clients must send `token`, if there is one. `hosts` are the only names, beside localhost and
    addresses, by which it may be reached; None allows any. Web pages at `origins` may use it.
    """
    catalog = Catalog(models)
    service, metrics = Service(catalog, threads), Metrics()
    app = FastAPI(
        title="gramlet",
        version=__version__,
        docs_url=None,  # FastAPI's own pages need a public CDN.
        redoc_url=None,
        exception_handlers={HTTPException: _refuse, Exception: _fail},
    )
    secured = [Security(HTTPBearer(auto_error=False))] if token else []  # `Gate` enforces it.

    explained = _one_or_many(messages.LabelExplanation) | _one_or_many(messages.ValueExplanation)
    questions: dict[str, tuple[Endpoint, Any]] = {
        "/predict": (service.predict, _one_or_many(messages.Labels) | _one_or_many(messages.Value)),
        "/explain": (service.explain, explained),
        "/tag": (service.tag, _one_or_many(messages.Tagged)),
        "/embed": (service.embed, _one_or_many(messages.Vector)),
        "/score": (service.score, _one_or_many(messages.TextScore)),
        "/similar": (service.similar, _one_or_many(messages.Neighbours)),
        "/next": (service.next, _one_or_many(messages.NextWords)),
        "/v1/embeddings": (service.embeddings, messages.OpenAiVectors),
    }
    errors: dict[int | str, Any] = {"4XX": {"model": messages.Refusal}}
    for path, (endpoint, schema) in questions.items():
        app.post(
            path,
            response_model=schema,
            responses=errors,
            dependencies=secured,
            openapi_extra=examples_for(path),
        )(endpoint)
    app.get("/v1/models", dependencies=secured)(catalog.models)
    app.get("/v1/models/{name}", dependencies=secured)(catalog.model)
    app.get("/metrics", dependencies=secured, response_class=Response)(metrics.report)
    app.get("/health")(health)
    for path in pages.FILES:
        app.add_route(path, pages.endpoint_for(path), include_in_schema=False)

    service.prepare()
    endpoints = {path: endpoint for path, (endpoint, _) in questions.items()}
    workers = thread_count(threads) + 1
    answering = Answering(app, endpoints, service.is_quick, workers, catalog.most_columns)
    guarded: ASGIApp = Gate(answering, token, hosts, origins)
    if origins:
        guarded = CORSMiddleware(guarded, list(origins), ["GET", "POST"], allow_headers=["*"])
    return Metered(guarded, metrics, questions)


async def health() -> dict[str, str]:
    """Answers once the models are loaded."""
    return {"status": "ok"}


def _one_or_many(answer: Any) -> Any:
    return answer | Results[answer]


async def _refuse(_: Request, error: Any) -> Response:
    return refusal(error.status_code, error.detail, error.headers)


async def _fail(_: Request, error: Exception) -> Response:
    return failure(error)
