"""MkDocs' hooks, which turn pages that were written to be read in the repository into a site.

The README and the changelog become pages. `<!-- generated: NAME -->` becomes that part of the
reference, and a paragraph that is only a link to a Python file becomes the docstring there.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

from tools.manual import reference

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
ADDED_PAGES = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}

_GENERATORS = {"commands": reference.commands_page, "python": reference.python_page}
_MARKER = re.compile(r"<!-- generated: (\w+) -->")
_SOURCE_LINK = re.compile(r"(?<=\n\n)\[([^\]]+)\]\(([^)#]+\.py)#?(\w*)\)$", re.MULTILINE)
_LINK = re.compile(r"\[([^\]]+)\]\((?!https?:)([^)#\s]+)(#[^)]*)?\)")


def on_files(files, config):
    for path, name in ADDED_PAGES.items():
        files.append(File.generated(config, name, content=path.read_text("utf-8")))
    return files


def on_page_markdown(markdown, page, **_):
    name = page.file.src_uri
    folder_in_site = (DOCS / name).parent
    folder = ROOT if name in ADDED_PAGES.values() else folder_in_site

    def quoted(link):
        title, path, function = link.groups()
        return f"### {title}\n\n{reference.docstring_in(folder / path, function)}"

    def relinked(link):
        text, target = link[1], (folder / link[2]).resolve()
        if target in ADDED_PAGES:
            target = DOCS / ADDED_PAGES[target]
        elif target.exists() and not target.is_relative_to(DOCS):
            return text  # A file of the repository that the site does not have.
        return (
            f"[{text}]({Path(os.path.relpath(target, folder_in_site)).as_posix()}{link[3] or ''})"
        )

    markdown = _LINK.sub(relinked, _SOURCE_LINK.sub(quoted, markdown))
    return _MARKER.sub(lambda marker: _GENERATORS[marker[1]](), markdown)
