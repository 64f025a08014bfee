"""Timing gramlet and its peers in turn."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from gramlet.engine.machine_code import level

THREADS = 2
LEVELS = ("v4", "v3") if level() == "v4" else (level(),)
"""Most processors lack AVX-512, so one that has it also times the kernels for AVX2."""

Command: TypeAlias = Sequence[object]
Job: TypeAlias = tuple[Command, Path | None]
"""A command, and the file that it writes."""

# A child's peak memory starts from its parent's, so commands are started by a small process.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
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


class Times(NamedTuple):
    """How long one piece of work took on both sides."""

    ours: dict[str, float]
    """By processor level."""
    theirs: float
    megabytes: tuple[float, float] | None = None
    """Our peak memory and theirs, if whole processes were timed."""
    outputs: tuple[str, str] = ("", "")
    """What those processes printed."""


def run(command: Command, **environment: str) -> Run:
    """Run a command to its end, and return its time, peak memory and output."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, stdout=subprocess.PIPE, text=True, env=os.environ | environment)
    output, _, costs = done.stdout.rpartition("\0")
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    seconds, kilobytes = map(float, costs.split())
    return Run(seconds, kilobytes / 1000, output)


def alternate(rounds: int, *jobs: Job) -> list[Run]:
    """Run jobs in turn, and return each one's median run."""
    runs: list[list[Run]] = [[] for _ in jobs]
    for place in _turns(rounds, len(jobs)):
        command, written = jobs[place]
        if written:
            written.unlink(missing_ok=True)
        os.sync()  # One program is not to pay for flushing the other's file.
        runs[place].append(run(command))
    return [statistics.median_low(results) for results in runs]


def race(rounds: int, ours: Job, *peers: Job) -> Times:
    """Time whole processes: ours at each level, against the fastest of the peers."""
    (times,) = race_several(rounds, [ours], *peers)
    return times


def race_several(rounds: int, ours: Sequence[Job], *peers: Job) -> list[Times]:
    """Do what `race` does for several ways of doing one job, with the same runs of the peers."""
    jobs = [(each, written) for command, written in ours for each in _at_levels(command)]
    runs = alternate(rounds, *jobs, *peers)
    theirs, found = min(runs[len(jobs) :]), []
    for start in range(0, len(jobs), len(LEVELS)):
        seconds = {name: each.seconds for name, each in zip(LEVELS, runs[start:], strict=False)}
        memory, outputs = (
            (runs[start].megabytes, theirs.megabytes),
            (runs[start].output, theirs.output),
        )
        found.append(Times(seconds, theirs.seconds, memory, outputs))
    return found


def race_inside(rounds: int, ours: Command, *peers: Command) -> dict[str, Times]:
    """Run programs that time themselves, each printing a JSON object of times by name.

    Return each time that ours shares with a peer, against the peer that is fastest at it.
    """
    commands = [*peers, *_at_levels(ours)]
    printed: list[list[Any]] = [[] for _ in commands]
    for place in _turns(rounds, len(commands)):
        printed[place].append(run(commands[place]).json())
    medians = [
        {name: statistics.median(each[name] for each in results) for name in results[0]}
        for results in printed
    ]
    theirs, mine = medians[: len(peers)], dict(zip(LEVELS, medians[len(peers) :], strict=True))
    return {
        name: Times({level: times[name] for level, times in mine.items()}, min(others))
        for name in medians[-1]
        if (others := [times[name] for times in theirs if name in times])
    }


def on_one_core(command: Command) -> Command:
    """gramlet starts a thread for each core that it may use, so this gives it one thread."""
    return ["taskset", "--cpu-list", min(os.sched_getaffinity(0)), *command]


def quietly(*command: object) -> Command:
    return ["/bin/sh", "-c", 'exec "$@" 2>/dev/null', "sh", *command]


def _turns(rounds: int, jobs: int) -> list[int]:
    """Return the order to run jobs in: forwards, then backwards, and so on.

    A job's time can depend on the one before it. A virtual machine, for one, gives idle memory back
    to its host, and the next job that needs much of it then waits for every page.
    """
    return [job for turn in range(rounds) for job in sorted(range(jobs), reverse=turn % 2 == 1)]


def _at_levels(command: Command) -> list[Command]:
    return [["env", f"GRAMLET_CPU={name}", *command] for name in LEVELS]
