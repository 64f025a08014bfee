"""The flags of KenLM's three programs.

They are declared with `argparse`. Its rules differ from those of getopt, which `build_binary` and
`query` follow, and of Boost, which `lmplz` does, so the arguments are first spelt in its way.
"""

import argparse
import getopt
import re
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from gramlet.errors import InputError, warn

LEVELS = {
    **{level: [level] for level in ("word", "sentence", "summary")},
    "0": ["summary"],
    "1": ["sentence", "summary"],
    "2": ["word", "sentence", "summary"],
}

_UNITS = "BKMGTPEZY"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d{1,2})?"
_TRUTHS = {"1": True, "true": True, "yes": True, "on": True}
_TRUTHS |= {"0": False, "false": False, "no": False, "off": False}
_TEMPORARY = "the folder for temporary files, or a prefix in it (default: $TMPDIR)"


class _Parser(argparse.ArgumentParser):
    def __init__(self, program: str, description: str, example: str) -> None:
        super().__init__(f"gramlet {program}", description=description)
        self._example = example

    def format_help(self) -> str:
        return f"{super().format_help()}\nExample:\n  {self.prog} {self._example}\n"

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")

    def as_getopt(self, arguments: Sequence[str]) -> argparse.Namespace:
        """Parse flags that may come anywhere, and whose values may start with a dash."""
        actions = self._option_string_actions
        letters = [flag[1] + ":" * (actions[flag].nargs != 0) for flag in actions if len(flag) == 2]
        try:
            flags, files = getopt.gnu_getopt(list(arguments), "".join(letters), ["help"])
        except getopt.GetoptError as error:
            self.error(error.msg)
        spelt = [flag if actions[flag].nargs == 0 else f"{flag}={value}" for flag, value in flags]
        return self.parse_args([*spelt, "--", *files] if files else spelt)

    def as_boost(self, arguments: Sequence[str]) -> argparse.Namespace:
        """Parse flags whose list may start after `=`, and pass over what belongs to no flag."""
        spelt, actions = [""], self._option_string_actions
        for argument in arguments:
            is_value = spelt[-1] in actions and actions[spelt[-1]].nargs is None
            if is_value and argument not in actions:  # It may start with a dash.
                spelt[-1] += f"={argument}"
            elif match := re.fullmatch(r"(--(?:pr|d)\w*)=([^-].*)", argument):  # The two lists.
                spelt += match.groups()
            else:
                spelt.append(argument)
        flags, others = self.parse_known_args(spelt[1:])
        others = [other for other in others if other != "--"]
        if unknown := [other for other in others if other.startswith("-") and other != "-"]:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        if others:
            warn("ignored %s, as lmplz does; name files with --text and --arpa", " ".join(others))
        return flags

    def switch(self, flag: str, help: str, **options: Any) -> None:
        self.add_argument(flag, action="store_true", help=help, **options)

    def refuse(self, *flags: str, because: str) -> None:
        def refusal(_: str) -> NoReturn:
            raise argparse.ArgumentTypeError(f"not supported, since {because}")

        for flag in flags:
            self.add_argument(flag, type=refusal, help=argparse.SUPPRESS)

    def needless(self, *flags: str) -> None:
        """Accept flags that only tune how KenLM works inside, and say that they do nothing."""

        def notice(flag: str, _: str) -> None:
            warn("%s is not needed here, and has no effect", flag)

        for flag in flags:
            self.add_argument(flag, type=partial(notice, flag), metavar="X", help="has no effect")


def _size(text: str) -> int:
    """Return the bytes in a size as GNU sort reads it."""
    from gramlet.engine.budget import machine_memory

    if not (match := re.fullmatch(rf"\+?({_NUMBER})\s*([%{_UNITS}]?)", text.strip().upper())):
        raise argparse.ArgumentTypeError(f"expected a size such as 80% or 4G, got {text!r}")
    unit = machine_memory() / 100 if match[2] == "%" else 1024 ** _UNITS.index(match[2] or "K")
    if (total := int(float(match[1]) * unit)) < 2**20:
        raise argparse.ArgumentTypeError(f"{text} is too little; give at least 1M")
    return total


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise argparse.ArgumentTypeError(f"expected 0 or 1, got {text!r}")
    return _TRUTHS[text.lower()]


def _use_folder(prefix: str, needed: bool = True) -> None:
    folder = Path(prefix) if Path(prefix).is_dir() or prefix.endswith("/") else Path(prefix).parent
    if folder.is_dir():
        tempfile.tempdir = str(folder)
    elif needed:
        raise argparse.ArgumentTypeError(f"there is no folder {folder}")


def lmplz() -> _Parser:
    parser = _Parser(
        "lmplz",
        "Estimate a modified Kneser-Ney model, and write it as ARPA.",
        "-o 3 --text corpus.txt --arpa other.arpa",
    )
    add, switch = parser.add_argument, parser.switch
    add("-o", "--order", type=int, required=True, metavar="N", help="from 1 to 20")
    add("--text", default="-", metavar="FILE", help="a sentence a line (default: standard input)")
    add("--arpa", default="-", metavar="FILE", help="the model (default: standard output)")
    add(
        "--prune",
        type=int,
        nargs="+",
        action="extend",
        metavar="COUNT",
        help="drop n-grams seen at most this often, by order; the last number repeats",
    )
    add("--limit_vocab_file", metavar="FILE", help="drop n-grams with a word that is not in it")
    switch("--skip_symbols", "leave <unk> out of the text, as <s> and </s> always are")
    add(
        "--discount_fallback",
        type=float,
        nargs="*",
        metavar="D",
        help="for counts of 1, 2 and more, where the text gives none (default: 0.5 1 1.5)",
    )
    add(
        "--interpolate_unigrams",
        type=_truth,
        nargs="?",
        const=True,
        default=True,
        metavar="0|1",
        help="0 gives <unk> all that unigrams are discounted by, as SRILM does (default: 1)",
    )
    add("--vocab_pad", type=int, default=0, metavar="N", help="smooth as if for at least N words")
    switch("--verbose_header", "start with comments on the input")
    switch("--renumber", "list words in order of their hashes")
    switch("--collapse_values", "fold the back-offs into the probabilities")
    add(
        "-S",
        "--memory",
        type=_size,
        metavar="SIZE",
        help="such as 80%% or 4G; the rest goes to temporary files (default: 50%%)",
    )
    add("-T", "--temp_prefix", type=_use_folder, metavar="PATH", help=_TEMPORARY)
    parser.needless("--minimum_block", "--sort_block", "--block_count", "--vocab_estimate")
    parser.refuse("--intermediate", because="those files are KenLM's own; write ARPA instead")
    return parser


def build_binary() -> _Parser:
    parser = _Parser(
        "build_binary",
        "Turn an ARPA file into a binary file that KenLM loads.",
        "trie other.arpa other.trie",
    )
    parser.usage = "%(prog)s [flags] [probing|trie] INPUT [OUTPUT]"
    add, switch = parser.add_argument, parser.switch
    add("files", nargs="+", metavar="FILE", help="without an OUTPUT, its size is estimated")
    add(
        "-u",
        dest="unknown",
        type=float,
        default=-100.0,
        metavar="X",
        help="the log10 probability of <unk>, if the file has none (default: -100)",
    )
    switch("-s", "allow a file without <s> or </s>, which then act as <unk>", dest="unmarked")
    switch("-i", "read positive log10 probabilities as 0", dest="positive")
    switch("-v", "store only the hashes of the words", dest="unlisted")
    add(
        "-p",
        dest="spread",
        type=float,
        default=1.5,
        metavar="X",
        help="buckets for each n-gram, above 1 (default: 1.5)",
    )
    add(
        "-q",
        dest="prob_bits",
        type=int,
        metavar="N",
        help="quantise a trie's probabilities to N bits, 1 to 25",
    )
    add(
        "-b",
        dest="backoff_bits",
        type=int,
        metavar="N",
        help="and its back-offs to N, 2 to 25 (default: as -q)",
    )
    add(
        "-a",
        dest="array_bits",
        type=int,
        metavar="N",
        help="move up to N bits of a trie's pointers to arrays; 255 gives the smallest file",
    )
    # KenLM needs no temporary files to build a probing file, so it does not look for the folder.
    add("-T", "-t", type=partial(_use_folder, needed=False), metavar="PATH", help=_TEMPORARY)
    parser.needless("-w", "-S", "-m")
    parser.refuse("-r", because="gramlet writes no rest costs; leave it out")
    return parser


def query() -> _Parser:
    parser = _Parser("query", "Score each line of standard input.", "other.arpa < new.txt")
    parser.epilog = "A word prints as: word=id, the length of its n-gram, its log10 probability."
    add, switch = parser.add_argument, parser.switch
    add("model", help="an ARPA file, any binary file of KenLM's, or a file of gramlet's")
    switch("-n", "add neither <s> nor </s>", dest="unmarked")
    switch("-b", "answer each line as it arrives", dest="unbuffered")
    add(
        "-v",
        dest="levels",
        action="append",
        choices=LEVELS,
        help="what to print, given once or more; 0 is the summary, 1 adds sentences (default: 2)",
    )
    add(
        "-l",
        dest="loading",
        choices=("lazy", "populate", "read", "parallel"),
        help="lazy reads only as much of the model as is needed; the others read it all first",
    )
    return parser
