"""Predicting with fastText's models, from Python and from a shell."""

import functools
import sys
from pathlib import Path
from statistics import mean

from benchmarks.data import SCRATCH, classification, data_folder, read_lines, unlabelled
from benchmarks.fasttext import program
from benchmarks.measure import Command, Job, on_one_core, race_inside, race_several, run
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.results import compare
from benchmarks.speed.supervised import MODULE, TUNED, command

FASTEST = "the fastest fastText"

_FILE_BYTES = 100_000_000


@functools.cache
def _cases() -> dict[str, tuple[Path, Path]]:
    """Return models, each with a file of texts."""

    def trained(name: str, file_name: str, options: dict[str, float]) -> Path:
        source, model = classification(name).train, SCRATCH / f"{file_name}.bin"
        run(command(gramlet("fasttext"), "supervised", source, model, options)[0])
        return model

    identifier = data_folder() / "models/fasttext/lid.176.ftz"
    reviews, titles = (
        unlabelled(classification("imdb").test),
        unlabelled(*classification("cooking")),
    )
    return {
        "lid.176.ftz, sentences": (identifier, unlabelled(*classification("langid75"))),
        "lid.176.ftz, reviews": (identifier, reviews),
        "imdb with word pairs, reviews": (trained("imdb", "pairs", {"wordNgrams": 2}), reviews),
        "imdb with default flags, reviews": (trained("imdb", "plain", {}), reviews),
        "cooking, titles": (trained("cooking", "cooking", TUNED), titles),
    }


def from_python(rounds: int) -> None:
    for case, job in _cases().items():
        peers = [
            peer("time_predict", "fasttext", *job),
            peer("time_predict", "fasttext", *job, environment="turbo"),
            peer("time_predict", "fasttext_new", *job),
        ]
        for module, suffix in ("gramlet", ""), (MODULE, ", through `compat`"):
            ours = [sys.executable, PROGRAMS / "time_predict.py", module, *job]
            times = race_inside(rounds, ours, *peers)
            compare("Predict one text", case + suffix, FASTEST, times["call"], unit="µs")
            compare("Predict a batch", case + suffix, FASTEST, times["batch"], unit="µs")


def from_a_shell(rounds: int) -> None:
    """fastText's program predicts on one thread, so ours is also timed on one."""
    large, outputs = SCRATCH / "large.txt", [SCRATCH / "ours.txt", SCRATCH / "theirs.txt"]
    for case, (model, source) in _cases().items():
        text = source.read_bytes()
        size = _FILE_BYTES // (10 if "cooking" in case else 1)  # 735 labels slow both sides.
        text *= size // len(text) + 1
        large.write_bytes(text[: text.rindex(b"\n", 0, size) + 1])
        model.read_bytes()  # The first to run is not to fetch it from disk for both.
        ours = gramlet("fasttext", "predict-prob", model, large)
        one, two = race_several(
            rounds,
            [_to_file(on_one_core(ours), outputs[0]), _to_file(ours, outputs[0])],
            _to_file([program(), "predict-prob", model, large], outputs[1]),
        )
        pairs = list(zip(*map(read_lines, outputs), strict=True))[::10]
        quality = f"{mean(a.split()[0] == b.split()[0] for a, b in pairs):.2%} the same label"
        case = f"{case}, {size // 10**6} MB"
        compare("Predict a file, on one core", case, "fastText", one, quality=quality)
        compare("Predict a file, two cores against one", case, "fastText", two, wanted=3)


def _to_file(printing: Command, path: Path) -> Job:
    return ["/bin/sh", "-c", 'exec "$@" > "$0"', path, *printing], path
