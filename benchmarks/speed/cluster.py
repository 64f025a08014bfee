"""Jobs on a cluster of Ray nodes that share this machine's cores, beside the same jobs without."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import SCRATCH, classification, wikipedia
from benchmarks.local_cluster import local_cluster
from benchmarks.measure import THREADS, Run, alternate, run
from benchmarks.peers import gramlet
from benchmarks.quality import word_scores
from benchmarks.results import table, target
from benchmarks.speed.annotate import annotate_command, models, shards

_ALONE, _SPREAD = SCRATCH / "alone.gramlet", SCRATCH / "spread.gramlet"
_REPLICAS = 4


def annotating(rounds: int) -> None:
    """Start-up is the time of the same command on a record for each node."""
    tiny = [SCRATCH / f"tiny-{number}.jsonl" for number in range(THREADS)]
    for path in tiny:
        path.write_text('{"text": "one"}\n')
    jobs = [(files, models()) for files in (tiny, shards(1000))]
    alone = alternate(
        rounds, *((annotate_command(*job, "--threads", THREADS), None) for job in jobs)
    )
    with local_cluster(*[1] * THREADS) as cluster:
        commands = (annotate_command(*job, "--ray", cluster.address) for job in jobs)
        spread = alternate(rounds, *((command, None) for command in commands))
    rates = [1000 / (whole.seconds - start.seconds) for start, whole in (alone, spread)]
    rows = (
        [title, f"{start.seconds:.1f} s", f"{whole.seconds:.1f} s", f"{rate:.1f}"]
        for title, (start, whole), rate in zip(
            ("Alone", "Ray"), (alone, spread), rates, strict=True
        )
    )
    table("Annotating 1 GB", ["Run", "Start-up", "Whole command", "MB a second"], rows)
    target("80% of the local rate", f"{rates[1] / rates[0]:.0%}", rates[1] >= 0.8 * rates[0])


def _loopback_bytes() -> int:
    lines = Path("/proc/net/dev").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.split()[0] == "lo:")


def _both(address: str, *command: object) -> list[str]:
    """Train alone and on the cluster. Return the two times, and the traffic between nodes."""
    alone: Run = run(gramlet("train", *command, "-o", _ALONE, "--threads", THREADS))
    before = _loopback_bytes()
    spread = run(gramlet("train", *command, "-o", _SPREAD, "--ray", address))
    traffic = (_loopback_bytes() - before) / 1e9
    return [f"{alone.seconds:.1f} s", f"{spread.seconds:.1f} s", f"{traffic:.1f} GB"]


def _qualities(address: str) -> Iterator[tuple[str, list[str], list[float]]]:
    for name, flags in [("Skip-gram", ()), ("CBOW", ("--method", "cbow"))]:
        costs = _both(address, "words", wikipedia(), "--epochs", 3, "--no-subwords", *flags)
        similarity, analogies = zip(*map(word_scores, (_ALONE, _SPREAD)), strict=True)
        yield f"{name}, similarity", costs, list(similarity)
        yield f"{name}, analogies", ["", "", ""], list(analogies)
    tuned = "--preset", "fasttext", "--epochs", 10, "--learning-rate", 0.5
    for name, flags in [("ag_news", ()), ("banking77", ()), ("ag_news", tuned)]:
        train, test = classification(name)
        costs = _both(address, "classifier", train, *flags)
        figures = (run(gramlet("evaluate", x, test, "--json")).json() for x in (_ALONE, _SPREAD))
        title = f"{name}{', fasttext preset' * bool(flags)}, P@1"
        yield title, costs, [each["precision"] for each in figures]


def training(_: int) -> None:
    """The head has no CPUs, so that all the replicas' traffic passes between nodes."""
    with local_cluster(0, *[1] * _REPLICAS) as cluster:
        rows = [["5-grams", *_both(cluster.address, "lm", wikipedia()), "", ""]]
        same = filecmp.cmp(_ALONE, _SPREAD, shallow=False)
        results = list(_qualities(cluster.address))
    rows += [[title, *costs, *scores] for title, costs, scores in results]
    header = ["Model", "Alone", "Four replicas", "Traffic", "Quality alone", "With replicas"]
    table("Training", header, rows)
    target("The same n-gram file", "identical" if same else "different", same)
    for title, _, (alone, spread) in results:
        target(f"{title} within 2 points", f"{100 * (spread - alone):+.1f}", spread >= alone - 0.02)
