import io
import sys

import pytest

from gramlet.cli.main import run


@pytest.fixture
def gramlet(capsys, monkeypatch, tmp_path, train_file, model):
    """Runs a command beside `train.txt` and `model`, and returns its output, or else its error."""
    monkeypatch.chdir(tmp_path)
    model.save("model")

    def command(line, *more, stdin="", fails=False):
        monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())))
        )
        status = run([*line.split(), *more])
        out, error = capsys.readouterr()
        assert bool(status) == fails, error
        assert error.count("\n") == fails
        return error if fails else out

    return command
