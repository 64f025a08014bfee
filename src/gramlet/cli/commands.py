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

# Under each heading of the help: the commands, and the modules that hold them.
_KINDS = {
    "From labelled text": {"classifier": "train", "regressor": "train", "tagger": "tagging"},
    "From plain text": {"words": "vectors", "documents": "vectors", "lm": "language_training"},
    "From pairs or facts": {"paraphrase": "paraphrase", "graph": "graph_training"},
}
_STAND_INS = {"fasttext": "fasttext", "lmplz": "kenlm", "build_binary": "kenlm", "query": "kenlm"}
"""Other programs' commands, which read their own flags."""
_JOBS = {
    "Try it out": {"demo": "demo", "sample": "demo"},
    "Make a model": {"train": "", "tune": "train", "distill": "distill"},
    "Label texts": {"predict": "apply", "explain": "explain"},
    "Search and match": {
        "similar": "queries",
        "analogy": "queries",
        "odd-one-out": "queries",
        "embed": "apply",
    },
    "Score and continue texts": dict.fromkeys(["score", "next", "generate", "mix"], "language"),
    "Measure and compare models": {
        "evaluate": "evaluate",
        "cross-validate": "cross_validation",
        "report": "report",
        "compare-smoothing": "smoothing",
    },
    "Put a model to work": {"annotate": "annotate", "serve": "serve"},
    "Inspect or change a model's file": dict.fromkeys(["info", "compress", "convert"], "files"),
    "Prepare text": {"phrases": "vectors", "triples": "graph_training"},
    "Run fastText's and KenLM's commands": _STAND_INS,
}
_TRAINERS = {name: home for group in _KINDS.values() for name, home in group.items()}
_COMMANDS = {
    name: home
    for group in _JOBS.values()
    if group is not _STAND_INS
    for name, home in group.items()
}

_EXAMPLES = (
    "gramlet train classifier tickets.csv -o tickets.gramlet",
    "gramlet predict tickets.gramlet new.txt",
)
_TRAIN_SUMMARY = "Train a classifier, vectors, a language model and more."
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

    def described(name: str) -> str:
        return _TRAIN_SUMMARY if name == "train" else summary(_function(name, modules))

    kinds = modules is _TRAINERS
    groups = {
        heading: {name: described(name) for name in names}
        for heading, names in (_KINDS if kinds else _JOBS).items()
    }
    description = "Train a model." if kinds else "Fast, small text models."
    write(menu(program, description, groups, _EXAMPLES[:1] if kinds else _EXAMPLES))


def _write_help(program: str, command: "Command") -> None:
    from gramlet.cli.help import command_page

    write(command_page(program, command))
