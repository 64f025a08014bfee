"""What benchmarks find. It is printed at once, and kept in a JSON file for `publish.py`."""

import argparse
import datetime
import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.measure import LEVELS, Times

FOLDER = Path(__file__).parent

_found: dict[str, list[dict[str, Any]]] = {"comparisons": [], "tables": [], "targets": []}
"""By the benchmark that is running."""


def file_for(level: str) -> Path:
    """Return the file of results from a processor whose best level is this.

    Each has its own, since ratios depend on a processor's caches as well as on its instructions.
    """
    return FOLDER / f"results-{level}.json"


def compare(
    job: str,
    case: str,
    peer: str,
    times: Times,
    *,
    wanted: float | None = 2,
    unit: str = "s",
    quality: str = "",
) -> None:
    """Record our time beside a peer's.

    Args:
        job: What a user does. The summary gives one line to all the cases of a job.
        wanted: How many times as fast we must be at every processor level, if there is a target.
        quality: How good both results are, ours first.
    """
    ours = {level: _rounded(time) for level, time in times.ours.items()}
    found = {"job": job, "case": case, "peer": peer, "unit": unit, "wanted": wanted}
    found |= {"ours": ours, "theirs": _rounded(times.theirs), "quality": quality}
    found["megabytes"] = times.megabytes and list(map(round, times.megabytes))
    _found["comparisons"].append(found)
    measured = ", ".join(f"{ratio:.1f}x at {level}" for level, ratio in ratios(found).items())
    verdict = "met" if is_met(found) else "MISSED"
    print(
        f"- {job}, {case}: {measured} ({verdict}); {peer} {found['theirs']} {unit}. {quality}",
        flush=True,
    )


def ratios(comparison: Mapping[str, Any]) -> dict[str, float]:
    """Return how many times as fast as the peer we were, by processor level."""
    return {level: comparison["theirs"] / time for level, time in comparison["ours"].items()}


def is_met(comparison: Mapping[str, Any]) -> bool:
    return min(ratios(comparison).values()) >= (comparison["wanted"] or 0)


def target(claim: str, measured: str, met: bool) -> None:
    """Record a target that is no ratio of times."""
    _found["targets"].append({"claim": claim, "measured": measured, "met": bool(met)})
    print(f"- {claim}: {measured} ({'met' if met else 'MISSED'})", flush=True)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Record a table, and print each row as soon as it is known."""
    print(f"\n### {title}\n\n{' | '.join(header)}")
    written = []
    for row in rows:
        written.append([f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row])
        print(" | ".join(written[-1]), flush=True)
    _found["tables"].append({"title": title, "header": list(header), "rows": written})


def main(description: str | None, benchmarks: Mapping[str, Callable[[int], None]]) -> None:
    """Run the benchmarks named on the command line, or all. Each is given the number of rounds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(benchmarks)}")
    parser.add_argument("--rounds", type=int, default=3, help="runs to take the median or mean of")
    parser.add_argument(
        "--results", type=Path, default=file_for(LEVELS[0]), help="the file to add the results to"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(benchmarks):
        parser.error(f"there is no benchmark {min(unknown)}")
    missed = []
    for name in arguments.names or benchmarks:
        conditions = _conditions() | {"rounds": arguments.rounds}
        benchmarks[name](arguments.rounds)
        _save(arguments.results, name, conditions | _found)
        met = [*map(is_met, _found["comparisons"]), *(each["met"] for each in _found["targets"])]
        missed += [] if all(met) else [name]
        for findings in _found.values():
            findings.clear()
    if missed:
        sys.exit(f"targets were missed in: {', '.join(missed)}")


def _conditions() -> dict[str, str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, python = len(os.sched_getaffinity(0)), platform.python_version()
    commit = ["git", "-C", FOLDER, "rev-parse", "--short", "HEAD"]
    return {
        "machine": f"{cores} cores of {processor[1] if processor else platform.machine()}, "
        f"Python {python}",
        "commit": subprocess.check_output(commit, text=True).strip(),
        "date": datetime.date.today().isoformat(),
    }


def _save(path: Path, name: str, result: Mapping[str, Any]) -> None:
    results = json.loads(path.read_text("utf-8")) if path.exists() else {}
    results[name] = result
    path.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", "utf-8")


def _rounded(time: float) -> float:
    return float(f"{time:.4g}")
