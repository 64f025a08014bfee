"""Keeping the best tenth of a data set, beside a fixed threshold that keeps the same records."""

import shutil

from benchmarks.measure import THREADS, alternate, run
from benchmarks.results import table, target
from benchmarks.speed.annotate import annotate_command, models, shards


def keep_top(rounds: int, megabytes: int = 1000) -> None:
    command = annotate_command(
        shards(megabytes), models(), "--probabilities=quality=high", "--threads", THREADS
    )
    output = command[command.index("-o") + 1]
    top = [*command, "--keep-top=quality_high=10%"]
    summary = run([*top, "--json"]).json()
    fixed = [*command, f"--keep=quality_high>={summary['cuts'][0]['cut']!r}"]

    timed = []
    for _ in range(rounds):
        shutil.rmtree(str(output))  # Otherwise the sample would be found beside the receipts.
        timed.append(alternate(1, (top, None), (fixed, None)))
    shutil.rmtree(str(output))
    runs = [
        sorted(each, key=lambda done: done.seconds)[rounds // 2]
        for each in zip(*timed, strict=True)
    ]
    rows = [
        [title, f"{done.seconds:.1f} s", f"{done.megabytes:,.0f} MB"]
        for title, done in zip(("`--keep-top`", "A fixed threshold"), runs, strict=True)
    ]
    table(f"The best tenth of {megabytes:,} MB", ["Run", "Time", "Memory"], rows)
    extra, share = runs[0].seconds / runs[1].seconds - 1, summary["written"] / summary["records"]
    target("At most a fifth longer", f"{extra:+.0%}", extra <= 0.2)
    target("Within half a point of 10%", f"{share:.2%}", abs(share - 0.1) <= 0.005)
