"""The commands, in the order of the help. Only the one that is run is imported."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from gramlet import __version__
from gramlet.cli.output import write
from gramlet.cli.usage import UsageError, suggestion

if TYPE_CHECKING:
    from gramlet.cli.signatures import Command

_TRAINERS = {
    "classifier": "train",
    "regressor": "train",
    "words": "vectors",
    "documents": "vectors",
    "lm": "language_training",
    "paraphrase": "paraphrase",
    "graph": "graph_training",
    "tagger": "tagging",
}
_COMMANDS = {
    "demo": "demo",
    "train": "",
    "predict": "apply",
    "embed": "apply",
    "explain": "explain",
    "similar": "queries",
    "analogy": "queries",
    "odd-one-out": "queries",
    "score": "language",
    "next": "language",
    "generate": "language",
    "mix": "language",
    "evaluate": "evaluate",
    "cross-validate": "cross_validation",
    "report": "report",
    "compare-smoothing": "smoothing",
    "tune": "train",
    "distill": "distill",
    "phrases": "vectors",
    "triples": "graph_training",
    "compress": "files",
    "convert": "files",
    "info": "files",
    "annotate": "annotate",
    "serve": "serve",
}
_STAND_INS = {"fasttext": "fasttext", "lmplz": "kenlm", "build_binary": "kenlm", "query": "kenlm"}
"""Other programs' commands, which read their own flags."""

_TRAIN_SUMMARY = "Train a model."
_HELP_FLAGS = {"-h", "--help"}


def parse(arguments: Sequence[str]) -> Callable[[], None]:
    """Return what a command line asks for, ready to call."""
    if arguments and arguments[0] in _STAND_INS:
        return partial(_function(arguments[0], _STAND_INS), *arguments[1:])
    from gramlet.cli.parsing import before_dashes, bind

    first = before_dashes(arguments)
    if "--version" in first:
        return partial(write, f"{__version__}\n")
    words = [word for word in first if word not in _HELP_FLAGS] + list(arguments[len(first) :])
    program, modules = "gramlet", _COMMANDS | _STAND_INS
    if words[:1] == ["train"]:
        program, modules, words = "gramlet train", _TRAINERS, words[1:]
    if not words:
        return partial(_write_menu, program, modules)
    name, *rest = words
    if name not in modules:
        close = suggestion(name, modules)
        raise UsageError(f"Unknown command: {name}.{close} See {program} --help.")
    command = _function(name, modules)
    if _HELP_FLAGS.isdisjoint(first):
        return bind(command, rest)
    if name in _STAND_INS:
        return partial(command, "--help")
    return partial(_write_help, f"{program} {name}", command)


def _function(name: str, modules: dict[str, str]) -> "Command":
    home = import_module(f"gramlet.cli.{modules[name]}")
    function: Command = getattr(home, name.replace("-", "_"))
    return function


def _write_menu(program: str, modules: dict[str, str]) -> None:
    from gramlet.cli.help import menu, summary

    summaries = {
        name: _TRAIN_SUMMARY if name == "train" else summary(_function(name, modules))
        for name in modules
    }
    description = _TRAIN_SUMMARY if modules is _TRAINERS else "Fast, small text models."
    write(menu(program, description, summaries))


def _write_help(program: str, command: "Command") -> None:
    from gramlet.cli.help import command_page

    write(command_page(program, command))
