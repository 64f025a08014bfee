"""KenLM's tries: building them, scoring from them, and perplexity at a size."""

import filecmp

from benchmarks.data import SCRATCH, write_lines
from benchmarks.kenlm import program
from benchmarks.measure import on_one_core, quietly, race_several, run
from benchmarks.peers import gramlet
from benchmarks.results import compare, table, target
from benchmarks.speed.ngram import ARPA, DOCUMENT, corpora, scoring_times

_OURS, _THEIRS, _NATIVE = SCRATCH / "ours.trie", SCRATCH / "theirs.trie", SCRATCH / "a.gramlet"
_SMALLEST = "-q", 8, "-a", 255, "trie"
_PRUNINGS = "0 0 1", "0 1", "0 3"


def building(rounds: int) -> None:
    """Build and query the tries of the largest corpus. KenLM builds them on one thread."""
    *_, corpus = corpora()
    run(corpus.training(ARPA))
    for title, flags in ("plain", ("trie",)), ("quantised", _SMALLEST):
        ours, case = (
            quietly(*gramlet("build_binary", *flags, ARPA, _OURS)),
            f"{corpus.name}, {title}",
        )
        one, two = race_several(
            rounds,
            [(on_one_core(ours), _OURS), (ours, _OURS)],
            (quietly(program("build_binary"), "-S", "4G", *flags, ARPA, _THEIRS), _THEIRS),
        )
        compare("Build a trie, on one core", case, "KenLM", one)
        compare("Build a trie, two cores against one", case, "KenLM", two, wanted=3)
        same = filecmp.cmp(_OURS, _THEIRS, shallow=False)
        target(f"{case}: KenLM's very bytes", f"{_OURS.stat().st_size / 1e6:,.1f} MB", same)
        times, quality = scoring_times(rounds, "gramlet", _OURS, _THEIRS, corpus.cut(DOCUMENT))
        compare("Score a document from a trie", case, "KenLM", times, unit="µs", quality=quality)
    run(gramlet("compress", ARPA, "-o", _NATIVE))
    size, limit = (path.stat().st_size / 1e6 for path in (_NATIVE, _THEIRS))
    target("A compressed model is no larger", f"{size:,.1f} MB against {limit:,.1f}", size <= limit)
    ARPA.unlink()


def sizes(rounds: int) -> None:
    """Compare `compress --max-size` with `lmplz --prune` and then KenLM's smallest 8-bit trie."""
    corpus, rows = next(corpora()), []
    test = write_lines("test.txt", corpus.other_text.splitlines())
    run(corpus.training(_NATIVE))
    for pruning in _PRUNINGS:
        run(quietly(program("lmplz"), *corpus.lmplz_flags(ARPA), "--prune", *pruning.split()))
        run(quietly(program("build_binary"), "-S", "1G", *_SMALLEST, ARPA, _THEIRS))
        size = _THEIRS.stat().st_size
        run(gramlet("compress", _NATIVE, "-o", _OURS, "--max-size", size))
        figures = (run(gramlet("evaluate", at, test, "--json")).json() for at in (_THEIRS, _OURS))
        rows.append([pruning, size / 1e6, *(each["perplexity"] for each in figures)])
    table(f"Perplexity at a size: {corpus.name}", ["`--prune`", "MB", "KenLM", "gramlet"], rows)
    for _, megabytes, theirs, ours in rows:
        target(f"No worse at {megabytes:.2f} MB", f"{ours / theirs - 1:+.1%}", ours <= theirs)
