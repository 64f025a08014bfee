"""The manual's examples run and print what it shows, and its links and its reference are whole."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import takewhile

import pytest
from support import needs

import gramlet
from benchmarks import publish
from gramlet.cli import commands
from tools.manual import examples, reference
from tools.manual.examples import BLOCK, NOT_RUN, PAGES, ROOT

TEXTS = {page.relative_to(ROOT).as_posix(): page.read_text("utf-8") for page in PAGES}
WITH_EXAMPLES = [
    name
    for name, text in TEXTS.items()
    if ROOT / name in examples.TEACHING_PAGES
    and any(not code.startswith(NOT_RUN) for _, code in BLOCK.findall(text))
]
needs_a_shell = pytest.mark.skipif(
    os.name != "posix" or not shutil.which("curl"), reason="it needs bash and curl"
)


@needs_a_shell
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_print_what_the_page_shows(name):
    shown, printed = TEXTS[name].splitlines(), examples.refreshed(TEXTS[name]).splitlines()
    alike = [a if examples.agrees(a, b) else b for a, b in zip(shown, printed, strict=False)]
    assert alike + printed[len(shown) :] == shown, "if the new output is right, run `make examples`"


@needs_a_shell
def test_refreshing_replaces_only_the_output():
    page = "Text\n\n```console\n$ echo new\n{}\n```\n\n```pycon\n>>> 1 + 1\n{}\n```\n"
    assert examples.refreshed(page.format("old", "3")) == page.format("new", "2")


@needs_a_shell
@pytest.mark.parametrize("code", ["gramlet info absent.gramlet", "curl http://127.0.0.1:8000/"])
def test_an_example_that_fails_or_has_no_server_is_an_error(code):
    with pytest.raises(RuntimeError, match=r"status 1|no server"):
        examples.refreshed(f"```sh\n{code}\necho done\n```\n")


def test_output_may_differ_only_in_its_last_digits():
    assert examples.agrees("billing 0.9826 of 50", "billing  0.98271 of 50")
    for other in "billing 0.9 of 50", "returns 0.9826 of 50", "billing 0.9826 of 51", "billing":
        assert not examples.agrees("billing 0.9826 of 50", other)


@pytest.mark.parametrize("name", TEXTS)
def test_examples_that_are_not_run_still_parse(name):
    for language, code in BLOCK.findall(TEXTS[name].replace("\\\n", " ")):
        if language == "python":
            compile(code, name, "exec")
        for line in re.findall(r"^gramlet (.*)", code, re.MULTILINE):
            words = takewhile(lambda word: word[0] not in "<>|&", shlex.split(line, comments=True))
            assert callable(commands.parse(list(words)))


def test_every_block_is_in_a_language_that_is_run():
    languages = set(re.findall(r"^```(\w+)", "\n".join(TEXTS.values()), re.MULTILINE))
    assert languages <= {"sh", "console", "python", "pycon", "text"}


def links(path):
    """Yield the file and the anchor of each link to the repository."""
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        yield (path.parent / file).resolve() if file else path, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", [*TEXTS, "CHANGELOG.md"])
def test_links_lead_to_files_headings_and_docstrings(name):
    for target, anchor in links(ROOT / name):
        assert target.exists()
        if target.suffix == ".py":
            assert reference.docstring_in(target, anchor)
        elif anchor:
            assert anchor in anchors(target)


def test_every_page_is_two_clicks_from_the_readme():
    first = {target for target, _ in links(PAGES[0]) if target in PAGES}
    second = {target for page in first for target, _ in links(page)}
    assert set(PAGES[1:]) - first - second == set()


def test_the_reference_has_every_command_with_its_flags():
    page = reference.commands_page()
    names = [
        *commands._COMMANDS,
        *commands._STAND_INS,
        *(f"train {it}" for it in commands._TRAINERS),
    ]
    assert [name for name in names if f"### {name}\n" not in page] == ["train"]
    assert "| `--label-prefix TEXT` | What marks a word as a label" in page
    assert r"Default: \_\_label\_\_." in page


@needs("ray")
def test_the_reference_has_every_public_name_with_its_settings():
    # In a process of its own: it imports Ray, which the cluster's tests must be the first to do.
    code = "from tools.manual import reference; print(reference.python_page())"
    command = [sys.executable, "-X", "utf8", "-c", code]
    page = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    assert [name for name in gramlet.__all__ if f"## {name}\n" not in page] == []
    training = page.partition("### Classifier.train\n")[2].partition("###")[0]
    assert "**settings)" in training
    assert "| `word_ngrams` |" in training


def test_the_pages_and_the_chart_show_the_recorded_results():
    pages = publish.current_pages()
    assert [path.name for path, text in pages.items() if path.read_text("utf-8") != text] == []
