"""Building n-gram models and scoring with them, beside KenLM."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import SCRATCH, contents, prose, read_lines, reviews, wikipedia, write_lines
from benchmarks.kenlm import program
from benchmarks.measure import (
    THREADS,
    Command,
    Times,
    alternate,
    on_one_core,
    quietly,
    race_inside,
    race_several,
    run,
)
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import compare, target

ARPA, PROBING = SCRATCH / "theirs.arpa", SCRATCH / "theirs.klm"
DOCUMENT = 230
"""The tokens of a mean review."""

_OURS, _OUR_ARPA, _CONVERTED = SCRATCH / "a.gramlet", SCRATCH / "a.arpa", SCRATCH / "b.gramlet"
_CALLS = [("Score a document", DOCUMENT, 3), ("Score a sentence", 12, 1.5)]
"""Each job, the tokens of its texts, and the ratio wanted."""


class Corpus(NamedTuple):
    name: str
    order: int
    train: Path
    other_text: str

    def training(self, output: Path, *flags: object) -> Command:
        settings = "--order", self.order, "--tokenizer", "whitespace", "--threads", THREADS
        return quietly(*gramlet("train", "lm", self.train, "-o", output, *settings, *flags))

    def lmplz_flags(self, output: Path) -> Command:
        limits = "-S", "4G", "--discount_fallback"
        return "-o", self.order, *limits, "--text", self.train, "--arpa", output

    def cut(self, length: int) -> Path:
        """Return a file of the start of the other text, with `length` tokens on each line."""
        tokens = self.other_text.split()[:1_200_000]
        starts = range(0, len(tokens) - length, length)
        return write_lines("texts.txt", (" ".join(tokens[at : at + length]) for at in starts))


def corpora() -> Iterator[Corpus]:
    parts = (contents(f"corpus/ptb/ptb.{part}.*").decode() for part in ("train", "valid", "test"))
    train, valid, test = (text.replace("<unk>", "UNK") for text in parts)
    yield Corpus("Penn Treebank", 5, write_lines("ptb.txt", train.splitlines()), valid + test)

    other = reviews().test.read_text()
    words_alone = re.sub(r" [^\w\s]", "", other)
    characters = write_lines("characters.txt", map(_spelt_out, read_lines(wikipedia(0.2))))
    spelt_out = "\n".join(map(_spelt_out, words_alone.split("\n")[:2000]))
    yield Corpus("characters", 5, characters, spelt_out)
    yield Corpus("6M tokens", 4, prose(), other)
    yield Corpus("enwiki15m", 5, wikipedia(), words_alone)


def _spelt_out(line: str) -> str:
    return " ".join(line.replace(" ", "_"))


def building(rounds: int) -> None:
    for corpus in corpora():
        _building(corpus, rounds)
    (bounded,) = alternate(1, (corpus.training(_CONVERTED, "--memory", "1G"), _CONVERTED))
    peak = f"{bounded.megabytes:,.0f} MB, in {bounded.seconds:.1f} s"
    target(f"{corpus.name} in 1.3 GB with `--memory 1G`", peak, bounded.megabytes < 1300)


def _building(corpus: Corpus, rounds: int) -> None:
    stand_in = quietly(*gramlet("lmplz", *corpus.lmplz_flags(_OUR_ARPA)))
    train, to_arpa = race_several(
        rounds,
        [(corpus.training(_OURS), _OURS), (stand_in, _OUR_ARPA)],
        (quietly(program("lmplz"), *corpus.lmplz_flags(ARPA)), ARPA),
    )
    binary = quietly(*gramlet("build_binary", ARPA, _CONVERTED.with_suffix(".klm")))
    one, two = race_several(
        rounds,
        [(on_one_core(binary), None), (binary, None)],
        (quietly(program("build_binary"), ARPA, PROBING), PROBING),
    )
    test = write_lines("test.txt", corpus.other_text.splitlines())
    figures = [run(gramlet("evaluate", path, test, "--json")).json() for path in (_OURS, PROBING)]
    perplexities = [f"{each['perplexity']:.3f}" for each in figures]
    sizes = [path.stat().st_size / 1e6 for path in (_OURS, PROBING)]
    quality = "Perplexity {} / {}, in {:.0f} / {:.0f} MB".format(*perplexities, *sizes)
    both = Times(train.ours, train.theirs + one.theirs)  # KenLM needs both programs for this.
    name, wanted = corpus.name, 2 if corpus.name == "Penn Treebank" else 5
    compare("Build an n-gram model", name, "KenLM", both, wanted=wanted, quality=quality)
    compare("`lmplz`", name, "KenLM", to_arpa, wanted=2.5)
    compare("`build_binary`, on one core", name, "KenLM", one)
    compare("`build_binary`, two cores against one", name, "KenLM", two, wanted=3)
    is_as_good = len(set(perplexities)) == 1 and sizes[0] <= sizes[1]
    target(f"{name}: the same perplexity, in no larger a file", quality, is_as_good)
    for path in (ARPA, _OUR_ARPA, _CONVERTED.with_suffix(".klm")):
        path.unlink()


def scoring(rounds: int) -> None:
    """Time `score` on our own file, and through the stand-in, against KenLM on its probing file."""
    ways = {"": ("gramlet", _OURS), ", through `compat`": ("gramlet.compat.kenlm", PROBING)}
    for corpus in corpora():
        run(corpus.training(_OURS))
        run(gramlet("convert", _OURS, "-o", PROBING))
        for job, length, wanted in _CALLS:
            for suffix, ours in ways.items():
                times, quality = scoring_times(rounds, *ours, PROBING, corpus.cut(length))
                case = corpus.name + suffix
                compare(job, case, "KenLM", times, wanted=wanted, unit="µs", quality=quality)


def scoring_times(
    rounds: int, module: str, ours: Path, theirs: Path, texts: Path
) -> tuple[Times, str]:
    """Return the microseconds that `score` takes, and a line on how well the scores agree."""
    found = race_inside(
        rounds,
        [sys.executable, PROGRAMS / "time_score.py", module, ours, texts],
        quietly(*peer("time_score", "kenlm", theirs, texts, environment="kenlm")),
    )
    totals = found["total"]
    error = max(abs(total / totals.theirs - 1) for total in totals.ours.values())
    return found["call"], f"Totals differ by {error:.0e}"
