"""A progress bar, shown only on a terminal's standard error or in a notebook."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

_DELAY_SECONDS = 0.2
"""Work that ends sooner gets no bar, and does not wait for tqdm to be imported."""
_REDRAW_SECONDS = 0.2  # In a notebook, where each drawing is a message to the browser.


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by an amount. Any thread may call it."""
    new_bar = _NotebookBar if _in_notebook() else _terminal_bar if _on_terminal() else None
    if new_bar is None:
        yield lambda amount: None
        return

    bar: Any = None
    done, due, lock = 0.0, time.monotonic() + _DELAY_SECONDS, threading.Lock()

    def advance(amount: float) -> None:
        nonlocal bar, done
        with lock:
            # An estimated total may be passed, and tqdm would warn of that.
            done = min(done + amount, total) if total else done + amount
            if bar is not None:
                bar.update(done - bar.n)
            elif time.monotonic() >= due:
                bar = new_bar(description, total, done)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def write_progress(line: str) -> None:
    """Write a line above any bar, on a terminal only."""
    if _on_terminal():
        if tqdm := sys.modules.get("tqdm"):
            tqdm.tqdm.write(line, sys.stderr)
        else:
            print(line, file=sys.stderr)


def _on_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


def _in_notebook() -> bool:
    """Return whether this is a Jupyter kernel's own process, and not a worker forked from it."""
    if not hasattr(ipython := sys.modules.get("IPython"), "get_ipython"):
        return False
    from multiprocessing import parent_process

    return hasattr(cast(Any, ipython).get_ipython(), "kernel") and parent_process() is None


class _NotebookBar:
    """An output that is redrawn in place, and emptied at the end.

    tqdm's own bar for notebooks needs ipywidgets, and its text would stay behind, coloured as an
    error.
    """

    def __init__(self, description: str, total: float | None, done: float) -> None:
        from IPython.display import display

        self._description, self._total, self.n = description, total, done
        self._started, self._done_at_start = time.monotonic(), done
        self._drawn = self._started
        self._output = display(self._drawing(), raw=True, display_id=True)

    def update(self, amount: float) -> None:
        self.n += amount
        if (now := time.monotonic()) >= self._drawn + _REDRAW_SECONDS:
            self._drawn = now
            self._output.update(self._drawing(), raw=True)

    def close(self) -> None:
        self._output.update({"text/plain": "", "text/html": ""}, raw=True)

    def _drawing(self) -> dict[str, str]:
        from html import escape

        from tqdm import tqdm

        elapsed, value = self._drawn - self._started, ""
        text = f"{self._description} {tqdm.format_interval(elapsed)}"
        if self._total:
            share, gained = self.n / self._total, self.n - self._done_at_start
            text, value = f"{self._description} {share:.0%}", f' value="{share:.3f}"'
            if gained:
                text += f", {tqdm.format_interval(elapsed * (self._total - self.n) / gained)} left"
        return {"text/plain": text, "text/html": f"<progress{value}></progress> {escape(text)}"}


def _terminal_bar(description: str, total: float | None, done: float) -> Any:
    from tqdm import tqdm

    # Callers count in units that mean nothing to a user, so only shares and times are shown.
    layout = (
        "{desc} {percentage:3.0f}% |{bar:40}| {remaining} left" if total else "{desc} {elapsed}"
    )
    return tqdm(
        desc=description, total=total, initial=done, bar_format=layout, leave=False, miniters=0
    )
