"""The reference for the commands and for Python, as Markdown, from the source's own help."""

import ast
import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import gramlet
from gramlet import compat, protocols, sample
from gramlet.cli import commands
from gramlet.cli.help import describe

_LINE_LENGTH = 80


def commands_page() -> str:
    parts = []
    for heading, names in commands._JOBS.items():
        parts.append(f"## {heading}")
        for name in names:
            if name == "train":
                kinds = commands._TRAINERS
                parts += [_command(f"train {kind}", kind, kinds) for kind in kinds]
            elif name in commands._STAND_INS:
                parts.append(_stand_in(name))
            else:
                parts.append(_command(name, name, names))
    return "\n\n".join([*parts, _stand_in("fasttext supervised")])


def _command(title: str, name: str, modules: dict[str, str]) -> str:
    function = commands._function(name, modules)
    usage, paragraphs, examples, sections = describe(f"gramlet {title}", function)
    parts = [f"### {title}", *map(_escaped, paragraphs), _code("text", usage)]
    parts += ["For example:", _code("sh", "\n".join(examples))]
    return "\n\n".join([*parts, *(_table(heading, rows) for heading, rows in sections.items())])


def _stand_in(name: str) -> str:
    """Return the help of another program's command, which has that program's layout."""
    command = [sys.executable, "-m", "gramlet", *name.split(), "--help"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    return f"### {name}\n\n{_code('text', printed.stdout + printed.stderr)}"


def python_page() -> str:
    from gramlet.compat.sklearn import TextClassifier

    public = {name: getattr(gramlet, name) for name in [*gramlet.__all__, "Cluster"]}
    public["compat.install"], public["compat.sklearn.TextClassifier"] = (
        compat.install,
        TextClassifier,
    )
    classes = {name: each for name, each in sorted(public.items()) if inspect.isclass(each)}
    parts = []
    for name, each in classes.items():
        parts += _class(name, each, classes)
    parts.append("## Functions")
    parts += [_function(name, public[name]) for name in sorted(public) if name not in classes]
    for module in protocols, sample:
        parts += [f"## {module.__name__}", _markdown(inspect.getdoc(module) or "")]
        parts.append(_table("Name", dict(_summaries(module))))
    return "\n\n".join(parts)


def _class(name: str, shown: type, public: Mapping[str, type]) -> Iterator[str]:
    """Yield the parts of a class's section. What it inherits from a `public` class is there."""
    yield f"## {name}"
    if "__init__" in vars(shown) and "Args:" in (shown.__doc__ or ""):
        yield _code("python", _signature(name, shown))
    bases = {base: other for other, base in public.items() if base in shown.__mro__[1:]}
    yield _markdown(inspect.getdoc(shown) or "")
    if bases:
        links = (f"[`{other}`](#{other.lower()})" for other in bases.values())
        yield f"It also has the methods of {' and '.join(links)}."
    for member in sorted(dir(shown), key=lambda member: (member != "train", member)):
        owner = next((base for base in shown.__mro__ if member in vars(base)), object)
        is_ours = owner.__module__.startswith("gramlet") and owner not in bases
        if member.startswith("_") or not is_ours:
            continue
        value = getattr(shown, member)
        if isinstance(value, property | cached_property):
            yield f"### {name}.{member}\n\n{_markdown(inspect.getdoc(value) or '')}"
        elif inspect.isroutine(value) and inspect.getdoc(value):
            yield _function(f"{name}.{member}", value)


def _function(name: str, function: Callable[..., Any]) -> str:
    signature = _code("python", _signature(name.rpartition(".")[2], function))
    return f"### {name}\n\n{signature}\n\n{_markdown(inspect.getdoc(function) or '')}"


def _signature(name: str, function: Callable[..., Any]) -> str:
    """Return a call with its defaults, and `**settings` for those that the help lists."""
    parameters = inspect.signature(inspect.unwrap(function)).parameters.values()
    bare = (each.replace(annotation=each.empty) for each in parameters)
    call = inspect.Signature([each for each in bare if each.name not in ("self", "cls")])
    return textwrap.fill(f"{name}{call}", _LINE_LENGTH, subsequent_indent="    ")


def _summaries(module: Any) -> Iterator[tuple[str, str]]:
    """Yield the name and docstring of each class, function or constant that has one."""
    body = ast.parse(inspect.getsource(module)).body
    for node, following in zip(body, [*body[1:], None], strict=True):
        match node, following:
            case (ast.ClassDef(name=name) | ast.FunctionDef(name=name), _):
                if not name.startswith("_") and (text := ast.get_docstring(node)):
                    yield name, text
            case ast.Assign(targets=[ast.Name(id=name)]), ast.Expr(ast.Constant(str(text))):
                yield name, text


def docstring_in(path: Path, function: str = "") -> str:
    """Return the docstring of a Python file, or of a function in it."""
    node: Any = ast.parse(path.read_text("utf-8"))
    if function:
        (node,) = (each for each in ast.walk(node) if getattr(each, "name", "") == function)
    if not (text := ast.get_docstring(node)):
        raise ValueError(f"{path} {function} has no docstring")
    return _markdown(text)


def _markdown(docstring: str) -> str:
    prose, *rest = re.split(r"\n\n(Args|Settings|Example):\n", docstring)
    sections = dict(zip(rest[::2], map(textwrap.dedent, rest[1::2]), strict=True))
    parts = [_escaped(prose)]
    if example := sections.pop("Example", None):
        parts.append(_code("pycon", example))
    for heading, text in sections.items():
        _, *entries = re.split(r"^(\w+): ", text, flags=re.MULTILINE)
        rows = dict(zip(entries[::2], entries[1::2], strict=True))
        parts.append(_table("Arguments" if heading == "Args" else heading, rows))
    return "\n\n".join(parts)


def _table(heading: str, rows: Mapping[str, str]) -> str:
    lines = (f"| `{name}` | {_escaped(' '.join(text.split()))} |" for name, text in rows.items())
    return "\n".join([f"| {heading} | |", "| --- | --- |", *lines])


def _code(language: str, text: str) -> str:
    return f"```{language}\n{text.strip()}\n```"


def _escaped(text: str) -> str:
    """Return help as Markdown, in which `<s>` or `__label__` outside backticks is plain text."""
    pieces = text.split("`")
    pieces[::2] = (re.sub(r"[_*|\[]", r"\\\g<0>", it).replace("<", "&lt;") for it in pieces[::2])
    return "`".join(pieces)
