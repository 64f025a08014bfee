"""Write the recorded figures into the manual: python -m benchmarks.publish.

`docs/results.md` and the chart are written whole. In the other pages, what stands between
`<!-- results: NAME -->` and `<!-- end -->` becomes that benchmark's tables, or the `summary`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any, TypeAlias

from benchmarks.chart import Bar, drawing
from benchmarks.results import file_for, is_met, ratios

DOCS = Path(__file__).parents[1] / "docs"
CHARTED = (
    *("Train a classifier", "Predict one text", "Train word vectors", "Train document vectors"),
    *("Embed with a static model", "Build an n-gram model", "Score a document"),
    *("Annotate a data set", "Serve predictions"),
)
"""The commonest jobs. In each, both sides have the same settings and the same number of cores."""

SUMMARISED = (
    *CHARTED,
    *("Predict a batch", "Predict a file, on one core", "Compress a classifier"),
    *("Train with very many labels", "Predict with very many labels", "Infer document vectors"),
    *("Use word vectors", "Run a gensim script on text", "Open gensim's saved models"),
    *("`lmplz`", "`build_binary`, on one core", "`query`, on one core", "Score a sentence"),
    *("Score a word at a time", "Build a trie, on one core"),
)
"""The jobs in the `summary`. The others are summed up at the top of `docs/results.md`."""

Result: TypeAlias = Mapping[str, Any]

_BLOCK = re.compile(r"(<!-- results: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_LEVEL_NAMES = {"v4": "AVX-512", "v3": "AVX2", "v2": "SSE4.2", "v8": "NEON"}
_INTRODUCTION = """# All results

Every figure that the benchmarks recorded, written by `python -m benchmarks.publish`.
[Benchmarks](benchmarks.md) has the summary and the method. Where a cell has two figures, ours is
first. A missed target is in bold. These are the jobs that the summary leaves out:
"""


def current_pages() -> dict[Path, str]:
    """Return what each file that shows results should hold."""
    manual = {path: path.read_text("utf-8") for path in DOCS.rglob("*.md")}
    files = filter(Path.exists, map(file_for, _LEVEL_NAMES))
    return pages([json.loads(file.read_text("utf-8")) for file in files], manual)


def pages(machines: Iterable[Mapping[str, Result]], manual: Mapping[Path, str]) -> dict[Path, str]:
    """Return the pages, from each machine's results by benchmark.

    Where several ran a benchmark, a page of the manual shows the first one's tables.
    """
    runs: dict[str, list[Result]] = {}
    jobs: dict[str, list[Result]] = {}
    for results in machines:
        for name, result in results.items():
            runs.setdefault(name, []).append(result)
            for comparison in result["comparisons"]:
                jobs.setdefault(comparison["job"], []).append(comparison)
    blocks = {name: "\n".join(_tables(each[0], titled=False)) for name, each in runs.items()}
    blocks["summary"] = _summary({job: jobs[job] for job in jobs if job in SUMMARISED})
    written, shown = {}, set()
    for path, text in manual.items():
        if names := {found[2] for found in _BLOCK.finditer(text)}:
            written[path] = _BLOCK.sub(lambda found: found[1] + blocks[found[2]] + found[3], text)
            shown |= names
    parts = [_INTRODUCTION, _summary({job: jobs[job] for job in jobs if job not in SUMMARISED})]
    for name, (first, *others) in runs.items():
        parts += [f"## {name}\n", _run(first, with_tables=name not in shown)]
        parts += [_run(each, with_tables=True) for each in others]
    written[DOCS / "results.md"] = "\n".join(parts)
    bars = [Bar(job, _peers(jobs[job]), _ratios(jobs[job])) for job in CHARTED if job in jobs]
    return written | {DOCS / "speed.svg": drawing(bars)}


def _summary(jobs: Mapping[str, list[Result]]) -> str:
    levels = list(dict.fromkeys(_best_level(case) for cases in jobs.values() for case in cases))
    rows = []
    for job, cases in jobs.items():
        spreads = [_spread(_ratios(cases, level)) for level in levels]
        rows.append([job, _peers(cases), *spreads, f"{sum(map(is_met, cases))} of {len(cases)}"])
    titles = [f"{_LEVEL_NAMES[level]} machine" for level in levels]
    return _table(["Job", "Against", *titles, "Cases on target"], rows)


def _run(result: Result, *, with_tables: bool) -> str:
    rounds = "One round" if result["rounds"] == 1 else f"{result['rounds']} rounds"
    parts = [f"{rounds} at commit {result['commit']}, on {result['machine']}.\n"]
    if comparisons := result["comparisons"]:
        parts.append(_comparisons(comparisons))
    if with_tables:
        parts += _tables(result, titled=True)
    if targets := result["targets"]:
        rows = ([each["claim"], _marked(each["measured"], each["met"])] for each in targets)
        parts.append(_table(["Target", "Measured"], rows))
    return "\n".join(parts)


def _comparisons(comparisons: Sequence[Result]) -> str:
    levels, rows = comparisons[0]["ours"], []
    for each in comparisons:
        cells = [
            f"{each['ours'][level]:.3g}, "
            + _marked(f"{ratio:.1f}x", ratio >= (each["wanted"] or 0))
            for level, ratio in ratios(each).items()
        ]
        memory = each["megabytes"] and "{:,} / {:,} MB of memory".format(*each["megabytes"])
        notes = ". ".join(filter(None, [each["quality"], memory]))
        wanted = f"{each['wanted']}x" if each["wanted"] else ""
        theirs = f"{each['theirs']:.3g} {each['unit']}"
        rows.append([each["job"], each["case"], theirs, *cells, wanted, notes])
    return _table(["Job", "Case", "Peer", *map(_LEVEL_NAMES.get, levels), "Target", "Also"], rows)


def _tables(result: Result, *, titled: bool) -> Iterator[str]:
    for table in result["tables"]:
        if titled or len(result["tables"]) > 1:
            yield f"{table['title']}:\n"
        yield _table(table["header"], table["rows"])


def _table(header: Sequence[Any], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _best_level(case: Result) -> str:
    """Return the level that the machine which ran a case picks by itself. It is timed first."""
    return next(iter(case["ours"]))


def _ratios(cases: Iterable[Result], level: str | None = None) -> list[float]:
    """Return the ratios at each machine's best level, or only of the machine with this one."""
    return [ratios(case)[_best_level(case)] for case in cases if level in (_best_level(case), None)]


def _spread(found: Sequence[float]) -> str:
    if not found:
        return "not run"
    typical = f"{geometric_mean(found):.1f}x"
    return f"{typical} ({min(found):.1f} to {max(found):.1f})" if len(found) > 1 else typical


def _peers(cases: Iterable[Result]) -> str:
    return " or ".join(dict.fromkeys(name for case in cases for name in case["peer"].split(" or ")))


def _marked(measured: str, met: bool) -> str:
    return measured if met else f"**{measured}**"


if __name__ == "__main__":
    for page, contents in current_pages().items():
        page.write_text(contents, "utf-8")
