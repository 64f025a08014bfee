import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest

import gramlet
from benchmarks import publish
from gramlet.cli import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_MORE = {"cluster.md", "serving.md", "tagging.md"}  # A cluster, a server, a treebank.


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if "```python" in page.read_text("utf-8") and page.name not in NEED_MORE
    ],
    ids=lambda page: page.name,
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), names := {})
    assert "gramlet" in names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for file, anchor in links:
        assert (target := page.parent / file if file else page).exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def commands_in(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    for block in re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL):
        for line in re.findall(r"(?:^|\$ |\| |&& )gramlet (.*)", block, re.MULTILINE):
            words = shlex.split(line, comments=True)
            yield list(takewhile(lambda word: word[0] not in "<>|&", words))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_examples_parse(page):
    for words in commands_in(page):
        if words[0] not in commands._STAND_INS:
            assert callable(commands.parse(words))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_reference_names_every_command_and_public_name():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    names = [*commands._COMMANDS, *commands._TRAINERS, *commands._STAND_INS, *gramlet.__all__]
    assert [name for name in names if not re.search(rf"[` ]{name}[` .]", reference)] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_pages_and_the_chart_show_the_recorded_results():
    pages = publish.current_pages()
    assert [path.name for path, text in pages.items() if path.read_text("utf-8") != text] == []
