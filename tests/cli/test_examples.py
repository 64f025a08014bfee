"""Every command's help has an example, and they work one after another in one folder."""

import csv
import io
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from gramlet import sample
from gramlet.cli import commands
from gramlet.cli.main import run

PAGES = [
    *(f"train {kind}" for kind in commands._TRAINERS),
    *commands._STAND_INS,
    *commands._COMMANDS,
    "",
]
# These take minutes, never end, download a model, need PyTorch, or have tests that run just this.
NOT_RUN = {"tune", "serve", "distill", "train tagger", "demo", "train", ""}
TREEBANK = """\
1\tCats\tcat\tNOUN\t_\t_\t2\tnsubj\t_\t_
2\tchase\tchase\tVERB\t_\t_\t0\troot\t_\t_
3\tmice\tmouse\tNOUN\t_\t_\t2\tobj\t_\t_
"""


def examples(page, capsys):
    """Return the words and the standard input of each example in a command's help."""
    with suppress(SystemExit):
        run([*page.split(), "--help"])
    block = capsys.readouterr().out.split("\nExample:\n")[1].split("\n\n")[0]
    found = []
    for line in block.splitlines():
        echo, _, rest = line.partition("gramlet ")
        rest, _, path = rest.partition(" > ")[0].partition(" < ")
        found.append((shlex.split(rest), "".join(shlex.split(echo)[1:2]), path))
    return found


@pytest.mark.parametrize("page", PAGES)
def test_each_help_has_examples_of_its_own_command_that_parse(page, capsys):
    found = examples(page, capsys)
    assert found
    for words, *_ in found:
        assert " ".join(words).startswith(page)
        assert callable(commands.parse(words))


def test_the_menu_groups_every_command_by_job(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    run(["--help"])
    blocks = [block.splitlines() for block in capsys.readouterr().out.split("\n\n")[3:-1]]
    groups = {rows[0]: [row.split()[0] for row in rows[1:] if row[2] != " "] for rows in blocks}
    assert groups["Label texts:"] == ["predict", "explain"]
    listed = sorted(name for names in groups.values() for name in names)
    assert listed == sorted([*commands._COMMANDS, *commands._STAND_INS])


def write_inputs():
    def rows(path):
        lines = path.read_text("utf-8").splitlines()
        return [line.removeprefix("__label__").split(" ", 1) for line in lines]

    tables = {
        "tickets.csv": [("label", "text"), *rows(sample.TRAIN)],
        "test.csv": [("label", "text"), *rows(sample.TEST)],
        "grades.csv": [("score", "text"), *((len(a), b) for a, b in rows(sample.TRAIN))],
    }
    for name, table in tables.items():
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(table)
    texts = sample.english()
    files = {
        "corpus.txt": [*texts, *(f"{text} man king woman package" for text in texts[:5])],
        "new.txt": texts[:3],
        "companies.txt": ["Acme Widgets", "Zanzibar Coffee"],
        "pairs.tsv": ["refund\tmoney back", "parcel\tpackage", "bill\tinvoice"],
        "facts.tsv": ["paris\tin\tfrance", "rome\tin\titaly", "italy\tborders\tfrance"],
        "treebank.conllu": [TREEBANK],
    }
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines) + "\n", "utf-8")
    shutil.copy(sample.TRAIN, "train.txt")
    Path("tests").mkdir()
    shutil.copy(sample.TEST, "tests")


def test_the_quick_examples_run(tmp_path, monkeypatch, capsys):
    pytest.importorskip("jinja2")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAMLET_THREADS", "1")
    write_inputs()
    for page in (page for page in PAGES if page not in NOT_RUN):
        for words, echoed, path in examples(page, capsys):
            data = Path(path).read_bytes() if path else echoed.encode()
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
            assert run(words) == 0, (words, capsys.readouterr().err)


def test_the_sample_never_replaces_a_file(tmp_path, capsys):
    (tmp_path / "inbox.csv").write_text("mine", "utf-8")
    assert run(["sample", str(tmp_path)]) == 1
    assert "inbox.csv already exists" in capsys.readouterr().err
    assert [(each.name, each.read_text("utf-8")) for each in tmp_path.iterdir()] == [
        ("inbox.csv", "mine")
    ]
