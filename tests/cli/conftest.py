import io
import sys

import pytest

from gramlet.cli.main import run


@pytest.fixture
def gramlet(capsys, monkeypatch, tmp_path, train_file, model):
    """Runs a command beside `train.txt` and `model`, and returns its output, or else its error.

    On a `terminal`, it returns its progress and its output.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gramlet.engine.progress._DELAY_SECONDS", 1000)
    model.save("model")

    def command(line, *more, stdin="", fails=False, terminal=False):
        monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
        monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())))
        )
        status = run([*line.split(), *more])
        out, error = capsys.readouterr()
        assert bool(status) == fails, error
        if terminal:
            return error, out
        assert error.count("\n") == fails
        return error if fails else out

    return command
