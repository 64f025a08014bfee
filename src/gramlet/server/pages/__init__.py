"""The page for trying models, and the page that describes the API. Neither needs the internet.

`index.js` runs the first, and has `answers.js` draw what comes back. `docs.js` draws the second
from the OpenAPI description. Both ask through `client.js`, and offer `snippets.js` to copy.
"""

from collections.abc import Callable
from importlib.resources import files

from fastapi import Request, Response

# `mimetypes` would ask Windows's registry, where a script is often plain text.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}

FILES = {"/": "index.html", "/docs": "docs.html"} | {
    f"/pages/{file.name}": file.name
    for file in files(__name__).iterdir()
    if file.name.endswith((".css", ".js"))
}
"""The file for each path."""


def endpoint_for(path: str) -> Callable[[Request], Response]:
    """Return the function that answers for one of `FILES`."""
    file, media_type = files(__name__) / FILES[path], _TYPES[FILES[path].rpartition(".")[2]]
    return lambda _: Response(file.read_bytes(), media_type=media_type)
