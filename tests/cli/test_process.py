"""What only a process of its own can show."""

import gzip
import json
import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

from gramlet import sample


def start(*arguments, stderr=PIPE, **options):
    command = [sys.executable, "-m", "gramlet", *map(str, arguments)]
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=stderr, text=True, **options)


@pytest.mark.parametrize(("line", "text"), [("train classifier", b"--word-ngrams"), ("", b"serve")])
def test_help_imports_nothing_heavy(line, text):
    program = f"import sys, gramlet.cli.main as m; m.run({[*line.split(), '--help']})\n"
    program += "assert not {'numpy', 'numba'} & sys.modules.keys()"
    assert text in subprocess.check_output([sys.executable, "-c", program])


def test_each_line_is_answered_as_it_arrives(model, tmp_path):
    model.save(tmp_path / "model")
    with start("predict", tmp_path / "model") as process:
        for text, label in ("apple", "fruit"), ("iron", "metal"):
            print(text, file=process.stdin, flush=True)
            assert process.stdout.readline().startswith(label)


def test_a_piped_model_is_described(model, tmp_path):
    model.save(path := tmp_path / "model")
    command = [sys.executable, "-m", "gramlet", "info", "-", "--json"]
    facts = json.loads(subprocess.check_output(command, input=path.read_bytes()))
    assert (facts["labels"], facts["bytes"]) == (model.labels, None)


def test_a_reader_that_leaves_causes_no_complaint(model, tmp_path):
    model.save(tmp_path / "model")
    (tmp_path / "many.txt").write_text("apple\n" * 500_000)
    with start("predict", tmp_path / "model", tmp_path / "many.txt") as process:
        process.stdout.readline()
        process.stdout.close()
        assert "Error" not in process.stderr.read()


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C would reach the whole console")
def test_ctrl_c_leaves_the_old_model(tmp_path):
    (path := tmp_path / "model").write_text("old")
    options = "--valid", sample.TEST, "--epochs", 10**6, "--patience", 10**6
    screen, terminal = os.openpty()  # Only a terminal is told that training has started.
    line = "train", "classifier", sample.TRAIN, "-o", path, *options
    with start(*line, stderr=terminal) as process, os.fdopen(screen, encoding="utf-8") as lines:
        os.close(terminal)
        assert any("epoch 1: loss" in each for each in lines)
        process.send_signal(signal.SIGINT)
        assert any(each.endswith("gramlet: interrupted\n") for each in lines)
    assert process.returncode == 130
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["model.gramlet", "model.bin"])
def test_a_disk_that_fills_leaves_the_old_model(name, tmp_path):
    resource = pytest.importorskip("resource", reason="only POSIX limits the size of files")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    (path := tmp_path / name).write_text("old")
    with start("train", "classifier", sample.TRAIN, "-o", path, preexec_fn=limit) as process:
        error = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1
    assert name in error
    assert "too large" in error
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def with_small_files(*arguments, stdout=PIPE, **variables):
    """Run a command that can write no file of over 50,000 bytes."""
    resource = pytest.importorskip("resource", reason="only POSIX limits the size of files")
    return subprocess.run(
        [sys.executable, "-m", "gramlet", *map(str, arguments)],
        stdout=stdout,
        stderr=PIPE,
        text=True,
        env=os.environ | variables,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_is_cut_short_is_an_error(model, tmp_path, unbuffered):
    model.save(tmp_path / "model")
    (tmp_path / "many.txt").write_text("apple\n" * 4000)
    with (tmp_path / "out").open("w") as out:
        line = "predict", tmp_path / "model", tmp_path / "many.txt"
        result = with_small_files(*line, stdout=out, PYTHONUNBUFFERED=unbuffered)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "too large" in result.stderr


def test_a_full_temporary_folder_is_named(tmp_path):
    (path := tmp_path / "m.arpa.gz").write_bytes(gzip.compress(bytes(100_000)))
    error = with_small_files("info", path, TMPDIR=str(tmp_path)).stderr
    assert error.startswith(f"gramlet: {tmp_path}: File too large; set TMPDIR")


@pytest.mark.parametrize("command", ["predict", "score"])
def test_applying_a_model_imports_no_help_and_no_training_settings(command):
    program = f"import sys, gramlet.cli.commands as c; c.parse(['{command}', 'model'])\n"
    program += "print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not [
        name for name in imported if name.startswith(("gramlet.models", "gramlet.cli.help"))
    ]


def test_the_demo_needs_no_extra():
    extras = ["fastapi", "jinja2", "matplotlib", "pyarrow", "ray", "rjieba", "sklearn", "torch"]
    program = f"import sys; sys.modules |= dict.fromkeys({extras})\n"
    program += "from gramlet.cli.main import main; main()"
    assert b"gramlet similar" in subprocess.check_output([sys.executable, "-c", program, "demo"])
