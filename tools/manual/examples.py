"""Running the manual's examples. `make examples` writes what they print into its pages.

A page's blocks run in order, on one thread, in a new folder that has the files of `gramlet sample`.
Blocks of `sh` and `python` need only succeed. In `console` and `pycon`, each command is followed by
what it prints. A block that starts with `NOT_RUN` is passed over.
"""

import io
import math
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from gramlet.sample.files import write_files

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_MEASUREMENTS = "benchmarks.md", "results.md", "papers.md"  # Their commands run for hours.
TEACHING_PAGES = [page for page in PAGES if page.name not in _MEASUREMENTS]
BLOCK = re.compile(r"^```(sh|console|python|pycon)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NOT_RUN = "# Not run by the tests: "

_SHELL_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
_PYTHON_COMMAND = re.compile(r"^>>> (.*\n(?:\.\.\. .*\n)*)", re.MULTILINE)
_NUMBER = re.compile(r"([-+]?\d+\.\d+(?:e[-+]?\d+)?)")
_SHOWN_ADDRESS = "http://127.0.0.1:8000"
_SHELL = f'set -e; gramlet() {{ {shlex.quote(sys.executable)} -m gramlet "$@"; }}; '


class Session:
    """A reader's shell and Python, in the current folder."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._names: dict[str, Any] = {}
        self._address: str | None = None

    def with_output(self, block: re.Match[str]) -> str:
        """Run a block, and return it with what its commands print now."""
        language, code = block.groups()
        if code.startswith(NOT_RUN):
            return block[0]
        if language == "sh":
            self._shell(code)
        elif language == "python":
            self._python(code, "exec")
        elif language == "console":
            code = "".join(it[0] + self._shell(it[1]) for it in _SHELL_COMMAND.finditer(code))
        else:
            commands = _PYTHON_COMMAND.finditer(code)
            code = "".join(it[0] + self._python(it[1].replace("\n... ", "\n")) for it in commands)
        return f"```{language}\n{code}```"

    def _shell(self, command: str) -> str:
        if command.startswith("gramlet serve "):
            return self._serve(command)
        done = subprocess.run(
            ["bash", "-c", _SHELL + self._addressed(command)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if done.returncode:
            raise RuntimeError(f"{command} ended with status {done.returncode}:\n{done.stdout}")
        return "".join(f"{line.rstrip()}\n" for line in done.stdout.splitlines())

    def _python(self, code: str, mode: str = "single") -> str:
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(self._addressed(code), "<example>", mode), self._names)
        return printed.getvalue()

    def _serve(self, command: str) -> str:
        """Start a server on a free port, since another program may have the one that is shown."""
        words = [sys.executable, "-m", *shlex.split(command.removesuffix("&")), "--port", "0"]
        server = subprocess.Popen(words, stdout=subprocess.PIPE, encoding="utf-8")
        self._cleanup.enter_context(server)
        self._cleanup.callback(server.terminate)
        if not (ready := server.stdout.readline()):
            raise RuntimeError(f"{command} did not start")
        self._address = ready.split()[-1]
        return ready.replace(self._address, _SHOWN_ADDRESS)

    def _addressed(self, code: str) -> str:
        if _SHOWN_ADDRESS not in code:
            return code
        if not self._address:
            raise RuntimeError(f"the page has started no server for: {code}")
        return code.replace(_SHOWN_ADDRESS, self._address)


@contextmanager
def _session(with_sample: bool) -> Iterator[Session]:
    with ExitStack() as cleanup:
        cleanup.enter_context(chdir(cleanup.enter_context(TemporaryDirectory())))
        variables = {"GRAMLET_THREADS": "1", "MPLBACKEND": "agg", "no_proxy": "127.0.0.1"}
        cleanup.enter_context(mock.patch.dict(os.environ, variables))
        os.environ.pop("GRAMLET_TOKEN", None)
        if with_sample:
            write_files(".")
        yield Session(cleanup)


def refreshed(page: str) -> str:
    """Run a page's examples, and return its text with what they print now."""
    with _session(with_sample="$ gramlet sample\n" not in page) as session:
        return BLOCK.sub(session.with_output, page)


def agrees(shown: str, printed: str) -> bool:
    """Return whether two lines are the same, but for the rounding of another processor."""
    ours, theirs = _NUMBER.split(shown), _NUMBER.split(printed)
    pairs = zip(map(float, ours[1::2]), map(float, theirs[1::2]), strict=True)
    same_words = [it.split() for it in ours[::2]] == [it.split() for it in theirs[::2]]
    return same_words and all(math.isclose(a, b, rel_tol=0.01, abs_tol=0.01) for a, b in pairs)


def main() -> None:
    for path in map(Path, sys.argv[1:] or TEACHING_PAGES):
        page = path.read_text("utf-8")
        if BLOCK.search(page) and (current := refreshed(page)) != page:
            path.write_text(current, "utf-8")
            print(f"refreshed {path}")


if __name__ == "__main__":
    main()
