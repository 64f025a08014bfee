"""The command that serves models over HTTP."""

import os
from contextlib import suppress

from gramlet.cli.options import Threads
from gramlet.cli.output import write
from gramlet.errors import import_extra


def serve(
    *models: str,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allow_host: tuple[str, ...] = (),
    allow_origin: tuple[str, ...] = (),
    threads: Threads = None,
) -> None:
    """Serve models over HTTP, with a page to try them at / and a description at /docs.

    Args:
        models: Model files. Each is named by its file's stem.
        host: The address to listen on; 0.0.0.0 lets other machines in.
        port: 0 takes any free one.
        token: A bearer token for clients to send. Default: $GRAMLET_TOKEN, which is safer, since
            other users can see a command's options.
        allow_host: A name by which a proxy reaches the server. May be repeated.
        allow_origin: A site whose pages may use the server, such as https://app.example.com. May
            be repeated.

    Example:
        gramlet serve tickets.gramlet --port 8080
    """
    for module in "fastapi", "prometheus_client", "uvicorn":
        import_extra(module, "serve")
    from gramlet.server import running

    with suppress(KeyboardInterrupt):  # A signal is how a server is meant to end.
        running.serve(
            models,
            host=host,
            port=port,
            token=os.environ.get("GRAMLET_TOKEN") if token is None else token,
            allowed_hosts=allow_host,
            allowed_origins=allow_origin,
            threads=threads,
            on_ready=lambda url: write(f"ready on {url}\n"),
        )
