"""The pages of `--help`, made from docstrings. A command that runs does not import this."""

import inspect
import re
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence

from gramlet.cli.signatures import Argument, Command, arguments_of

_WIDEST, _NARROWEST = 100, 60
_VALUE_NAMES = {str: "TEXT", int: "INT", float: "FLOAT", bool: ""}


def summary(command: Command) -> str:
    return _docstring(command)[0][0]


def menu(
    program: str, description: str, groups: Mapping[str, Mapping[str, str]], examples: Sequence[str]
) -> str:
    """Return the page that lists commands, each with its summary, under their headings."""
    options = {"-h, --help": "Describe a command.", "--version": "Print gramlet's version."}
    return _page(f"{program} COMMAND", [description], examples, {**groups, "Options": options})


def command_page(program: str, command: Command) -> str:
    return _page(*describe(program, command))


def describe(
    program: str, command: Command
) -> tuple[str, list[str], list[str], dict[str, dict[str, str]]]:
    """Return a command's usage, paragraphs and examples, and its arguments under their headings."""
    paragraphs, described, examples = _docstring(command)
    arguments = list(arguments_of(command))
    sections: dict[str, dict[str, str]] = defaultdict(dict)
    for each in arguments:
        text = described.get(each.name) or each.option.help
        heading = "Arguments" if each.positional else each.option.group
        sections[heading][_entry(each)] = " ".join([text, *_notes(each, text)])

    usage = [_place(each) for each in arguments if each.positional]
    usage += [_flag_use(each) for each in arguments if each.required and not each.positional]
    usage += ["[OPTIONS]"] if any(not each.positional for each in arguments) else []
    return " ".join([program, *usage]), paragraphs, examples, sections


def _place(argument: Argument) -> str:
    name = argument.name.upper()
    return f"[{name}...]" if argument.takes_the_rest else name


def _flag_use(argument: Argument) -> str:
    return f"{argument.flags[-1]} {argument.name.upper()}"


def _entry(argument: Argument) -> str:
    if argument.positional:
        return ", ".join([argument.name.upper(), *reversed(argument.flags)])
    value = _VALUE_NAMES[str if argument.may_be_text else argument.type]
    value = "CHOICE" if argument.choices else value
    more = "..." if argument.option.greedy else ""
    return f"{', '.join(reversed(argument.flags))} {value}{more}".strip()


def _notes(argument: Argument, text: str) -> list[str]:
    notes = [f"[one of: {', '.join(argument.choices)}]"] if argument.choices else []
    if argument.required:
        return [*notes, "[required]"]
    unset = argument.default is None or argument.default is False or argument.repeats
    if unset or argument.takes_the_rest or "Default:" in text:
        return notes
    return [*notes, f"[default: {argument.default}]"]


def _docstring(command: Command) -> tuple[list[str], dict[str, str], list[str]]:
    """Return a docstring's paragraphs, each parameter's entry in `Args:`, and its `Example:`."""
    text, _, examples = (inspect.getdoc(command) or "").partition("\n\nExample:\n")
    prose, _, listed = text.partition("\n\nArgs:")
    _, *entries = re.split(r"\n {4}(\w+): ", listed)
    described = dict(zip(entries[::2], entries[1::2], strict=True))
    return prose.split("\n\n"), described, [line.strip() for line in examples.splitlines()]


def _page(
    usage: str,
    paragraphs: list[str],
    examples: Sequence[str],
    sections: Mapping[str, Mapping[str, str]],
) -> str:
    width = min(max(shutil.get_terminal_size().columns - 1, _NARROWEST), _WIDEST)

    def wrapped(text: str, margin: str = "") -> str:
        return textwrap.fill(
            " ".join(text.split()),
            width,
            initial_indent=margin,
            subsequent_indent=" " * len(margin),
            break_on_hyphens=False,
        )

    column = max((len(name) for rows in sections.values() for name in rows), default=0)
    blocks = [f"Usage: {usage}", *map(wrapped, paragraphs)]
    if examples:  # They come before the options, which may be many, and stay whole for copying.
        blocks.append("\n  ".join(["Example:", *examples]))
    for heading, rows in sections.items():
        lines = (
            wrapped(text, f"  {name:{column}}  ") or f"  {name}" for name, text in rows.items()
        )
        blocks.append("\n".join([f"{heading}:", *lines]))
    return "\n\n".join(blocks) + "\n"
