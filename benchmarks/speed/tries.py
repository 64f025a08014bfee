"""KenLM's tries: building them, scoring from them, and perplexity at a size. And `score` itself."""

import filecmp
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.data import SCRATCH, contents
from benchmarks.kenlm import program
from benchmarks.measure import alternate, run, table, target
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.speed.ngram import ORDER, corpora, cut, quietly, written

_ARPA, _PROBING = SCRATCH / "model.arpa", SCRATCH / "model.klm"
_OURS, _THEIRS, _NATIVE = SCRATCH / "ours.trie", SCRATCH / "theirs.trie", SCRATCH / "a.gramlet"
_SMALLEST = "-q", 8, "-a", 255, "trie"
_PRUNINGS = "0 0 1", "0 1", "0 3"
_DOCUMENT, _SENTENCE = 230, 12


def _train(corpus: Path, output: Path, order: int = ORDER) -> None:
    settings = "--order", order, "--tokenizer", "whitespace"
    run(quietly(*gramlet("train", "lm", corpus, "-o", output, *settings)))


def _microseconds(ours: Path, theirs: Path, texts: Path, rounds: int) -> tuple[float, float]:
    """Return the time of `score` for each text: ours, and then KenLM's."""
    commands = (
        [sys.executable, PROGRAMS / "time_score.py", "gramlet", ours, texts],
        quietly(*peer("time_score", "kenlm", theirs, texts, environment="kenlm")),
    )
    times = [[run(command).json()[0] for command in commands] for _ in range(rounds)]
    first, second = map(median, zip(*times, strict=True))
    return first, second


def tries(rounds: int) -> None:
    """Build and query the tries of the largest corpus."""
    *_, (name, corpus, text) = corpora()
    _train(corpus, _ARPA)
    for title, flags in ("plain", ("trie",)), ("quantised", _SMALLEST):
        ours, theirs = alternate(
            rounds,
            (quietly(*gramlet("build_binary", *flags, _ARPA, _OURS)), _OURS),
            (quietly(program("build_binary"), "-S", "4G", *flags, _ARPA, _THEIRS), _THEIRS),
        )
        ratio, same = theirs.seconds / ours.seconds, filecmp.cmp(_OURS, _THEIRS, shallow=False)
        measured = f"{ours.seconds:.1f} s against {theirs.seconds:.1f}, {ratio:.1f}x"
        target(f"Building a {title} trie of {name}, 3x", measured, ratio >= 3)
        target("The same bytes", f"{_OURS.stat().st_size / 1e6:,.1f} MB", same)
        mine, other = _microseconds(_OURS, _THEIRS, cut(text, _DOCUMENT), rounds)
        measured = f"{mine:.1f} µs against {other:.1f}, {other / mine:.1f}x"
        target("Scoring a document from it, 2x", measured, other >= 2 * mine)
    run(gramlet("compress", _ARPA, "-o", _NATIVE))
    size, limit = (path.stat().st_size / 1e6 for path in (_NATIVE, _THEIRS))
    target("A compressed model is no larger", f"{size:,.1f} MB against {limit:,.1f}", size <= limit)
    _ARPA.unlink()


def sizes(rounds: int) -> None:
    """Compare `compress --max-size` with `lmplz --prune` and then KenLM's smallest 8-bit trie."""
    name, corpus, text = next(corpora())
    test, rows = written("test.txt", text), []
    _train(corpus, _NATIVE)
    for pruning in _PRUNINGS:
        flags = "-o", ORDER, "-S", "1G", "--text", corpus, "--arpa", _ARPA
        run(quietly(program("lmplz"), *flags, "--prune", *pruning.split()))
        run(quietly(program("build_binary"), "-S", "1G", *_SMALLEST, _ARPA, _THEIRS))
        size = _THEIRS.stat().st_size
        run(gramlet("compress", _NATIVE, "-o", _OURS, "--max-size", size))
        figures = (run(gramlet("evaluate", at, test, "--json")).json() for at in (_THEIRS, _OURS))
        rows.append([pruning, size / 1e6, *(each["perplexity"] for each in figures)])
    table(f"Perplexity at a size: {name}", ["`--prune`", "MB", "KenLM", "gramlet"], rows)
    for _, megabytes, theirs, ours in rows:
        target(f"No worse at {megabytes:.2f} MB", f"{ours / theirs - 1:+.1%}", ours <= theirs)


def _models() -> Iterator[tuple[str, Path, str, int]]:
    """Yield the usual corpora and one of another kind, each with other text and an order."""
    yield from ((*each, ORDER) for each in corpora())
    parts = (
        contents(f"classification/imdb/{part}*").decode().lower() for part in ("train", "test")
    )
    train, test = (re.sub(r"__label__\S+ |[^\w\s]", "", part) for part in parts)
    yield "Reviews, order 4", written("train.txt", train), test, 4


def scoring(rounds: int) -> None:
    """Time `score` on our own file against KenLM's on its probing file."""
    for name, corpus, text, order in _models():
        _train(corpus, _NATIVE, order)
        run(gramlet("convert", _NATIVE, "-o", _PROBING))
        for title, length, wanted in ("a document", _DOCUMENT, 3), ("12 tokens", _SENTENCE, 1.5):
            ours, theirs = _microseconds(_NATIVE, _PROBING, cut(text, length), rounds)
            measured = f"{ours:.2f} µs against {theirs:.2f}, {theirs / ours:.1f}x"
            target(f"{name}: {title}, {wanted}x", measured, theirs >= wanted * ours)
