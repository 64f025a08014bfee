"""Timing whole processes, and printing the results."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

THREADS = 2

# A child's peak memory starts from its parent's, so commands are started by a small process.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\0", time.perf_counter() - began, usage.ru_maxrss)
sys.exit(bool(status))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def json(self) -> Any:
        return json.loads(self.output)

    def json_lines(self) -> list[Any]:
        return list(map(json.loads, self.output.splitlines()))


def run(command: Sequence[object], **environment: str) -> Run:
    """Run a command to its end, and return its time, peak memory and output."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, stdout=subprocess.PIPE, text=True, env=os.environ | environment)
    output, _, costs = done.stdout.rpartition("\0")
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    seconds, kilobytes = map(float, costs.split())
    return Run(seconds, kilobytes / 1000, output)


def alternate(rounds: int, *commands: tuple[Sequence[object], Path | None]) -> list[Run]:
    """Run commands in turn, each with the file that it writes, and return each one's median run."""
    runs: list[list[Run]] = [[] for _ in commands]
    for _ in range(rounds):
        for results, (command, written) in zip(runs, commands, strict=True):
            if written:
                written.unlink(missing_ok=True)
            os.sync()  # One program is not to pay for flushing the other's file.
            results.append(run(command))
    return [statistics.median_low(results) for results in runs]


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def target(claim: str, measured: str, met: bool) -> None:
    print(f"- {claim}: {measured} ({'met' if met else 'MISSED'})", flush=True)


def main(description: str | None, benchmarks: Mapping[str, Callable[[int], None]]) -> None:
    """Run the benchmarks named on the command line, or all. Each is given the number of rounds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(benchmarks)}")
    parser.add_argument("--rounds", type=int, default=3, help="runs to take the median or mean of")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(benchmarks):
        parser.error(f"there is no benchmark {min(unknown)}")
    for name in arguments.names or benchmarks:
        benchmarks[name](arguments.rounds)
