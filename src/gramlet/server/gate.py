"""Who may ask, and the shape of an error."""

import hmac
import logging
import re
import traceback
from collections.abc import Collection, Mapping

import orjson
from fastapi import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from gramlet.server.pages import FILES
from gramlet.text.display import well_formed

_OPEN_PATHS = {"/health", "/openapi.json", *FILES}
"""These tell nothing of the models, and a browser or a probe asks for them with no token."""
_LONGEST_MESSAGE = 1000  # It may quote a whole body.
_NO_PUBLIC_NAME = re.compile(r"(.+\.)?localhost|[0-9.]*|\[.*\]")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """Return an error in the shape that OpenAI's clients show."""
    error = {
        "message": well_formed(message[:_LONGEST_MESSAGE]),
        "type": "invalid_request_error" if status < 500 else "server_error",
        "param": None,
        "code": None,
    }
    return Response(orjson.dumps({"error": error}), status, headers, "application/json")


def failure(error: Exception) -> Response:
    """Log an unexpected exception, without its message, which may quote a client's text."""
    kind, trace = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("gramlet").error("a request failed with %s at:\n%s", kind, trace.rstrip())
    return refusal(500, f"the server failed with {kind}; its log says where")


class Gate:
    """Turns away requests that lack the token, or that another site's page has a browser send.

    Such a page can post to any address, which the request's origin gives away. It can also point
    its own name at 127.0.0.1 to pass for the server's own page, which the host's name gives away.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        hosts: Collection[str] | None,
        origins: Collection[str],
    ) -> None:
        self._origins = {origin.encode() for origin in origins}
        self._app = app
        self._token = None if token is None else token.encode()
        self._hosts = None if hosts is None else {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] == "http" and scope["path"] not in _OPEN_PATHS
        refused = self._refusal(scope["method"], dict(scope["headers"])) if guarded else None
        await (refused or self._app)(scope, receive, send)

    def _refusal(self, method: str, headers: dict[bytes, bytes]) -> Response | None:
        if method == "POST" and _is_cross_site(headers):
            origin = headers.get(b"origin", b"another site")
            if origin not in self._origins:
                page = origin.decode("latin-1")
                return refusal(403, f"to take posts from {page}, serve with --allow-origin")
        if self._token is not None:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
                advice = "send the server's token in the header Authorization: Bearer TOKEN"
                return refusal(401, advice, {"WWW-Authenticate": "Bearer"})
        if self._hosts is not None:
            host = headers.get(b"host", b"").decode("latin-1").lower()
            name = host if host.endswith("]") else host.rsplit(":", 1)[0]
            if not _NO_PUBLIC_NAME.fullmatch(name) and name not in self._hosts:
                return refusal(403, f"to be reached as {name}, serve with --allow-host or a token")
        return None


def _is_cross_site(headers: dict[bytes, bytes]) -> bool:
    """Programs send neither header. Browsers send the first only to HTTPS and to localhost."""
    if (site := headers.get(b"sec-fetch-site")) is not None:
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host", b"").lower()
