"""`query`, and the calls that a decoder makes of the `kenlm` module: ours beside the originals."""

import sys
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.data import SCRATCH, read_lines, write_lines
from benchmarks.kenlm import program
from benchmarks.measure import Job, on_one_core, quietly, race_inside, race_several, run
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import compare, target
from benchmarks.speed.ngram import PROBING, Corpus, corpora
from gramlet import engine

_QUERY_BYTES = 100_000_000
_UTTERANCES = 40


def stand_ins(rounds: int) -> None:
    for corpus in corpora():
        run(corpus.training(PROBING))
        _query(corpus, rounds)
        _word_calls(corpus, rounds)
        if corpus.name in ("Penn Treebank", "enwiki15m"):
            _decoding(corpus, rounds)


def _query(corpus: Corpus, rounds: int) -> None:
    data = corpus.other_text.encode()
    data = (data * (_QUERY_BYTES // len(data) + 1))[:_QUERY_BYTES]
    (queries := SCRATCH / "queries.txt").write_bytes(data[: data.rindex(b"\n") + 1])

    def job(*command: object) -> Job:
        return ["/bin/sh", "-c", 'exec "$@" <"$0" >/dev/null 2>&1', queries, *command], None

    ours, case = gramlet("query", PROBING), f"{corpus.name}, 100 MB"
    theirs = job(program("query"), PROBING)
    one, two = race_several(rounds, [job(*on_one_core(ours)), job(*ours)], theirs)
    compare("`query`, on one core", case, "KenLM", one)
    compare("`query`, two cores against one", case, "KenLM", two, wanted=3)


def _word_calls(corpus: Corpus, rounds: int) -> None:
    job = PROBING, corpus.cut(24)
    ours = [sys.executable, PROGRAMS / "time_words.py", "gramlet.compat.kenlm", *job]
    theirs = quietly(*peer("time_words", "kenlm", *job, environment="kenlm"))
    found = race_inside(rounds, ours, theirs)
    totals = found.pop("total")
    for call, times in found.items():  # Each takes under a microsecond, so level is the target.
        case = f"{corpus.name}, `{call}`"
        compare("Score a word at a time", case, "KenLM", times, wanted=1, unit="µs")
    same = set(totals.ours.values()) == {totals.theirs}
    target(f"{corpus.name}: the same scores", "to the last bit" if same else "they differ", same)


def _decoding(corpus: Corpus, rounds: int) -> None:
    lines = filter(str.isascii, map(str.lower, read_lines(corpus.cut(20))))
    texts = write_lines("utterances.txt", list(lines)[:_UTTERANCES])
    words = write_lines("words.txt", set(corpus.train.read_text().split()))
    (search_path := SCRATCH / "packages").mkdir(exist_ok=True)  # gramlet, but not our NumPy.
    (search_path / "gramlet").unlink(missing_ok=True)
    (search_path / "gramlet").symlink_to(Path(engine.__file__).parents[1])

    def decode(module: str) -> Any:
        command = peer("ctc_decode", module, PROBING, words, texts, environment="pyctcdecode")
        return run(quietly(*command), PYTHONPATH=str(search_path)).json()

    runs = [(decode("kenlm"), decode("gramlet")) for _ in range(rounds)]
    theirs, ours = (median(each["seconds"] for each in side) for side in zip(*runs, strict=True))
    same = runs[0][0]["beams"] == runs[0][1]["beams"]
    claim = f"{corpus.name}: pyctcdecode finds the same beams, at most 10% slower"
    measured = f"{'the same' if same else 'others'}, in {ours:.2f} s against {theirs:.2f}"
    target(claim, measured, same and ours <= 1.1 * theirs)
