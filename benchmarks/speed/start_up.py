"""From a fresh clone to a first answer: building, the size of an install, and starting."""

import shutil
import sys
from pathlib import Path

from benchmarks.data import SCRATCH, classification, data_folder
from benchmarks.measure import alternate, run
from benchmarks.peers import python
from benchmarks.results import table, target

_ROOT = Path(__file__).parents[2]
_CLONE = SCRATCH / "clone"
_BIN = _CLONE / ".venv-demo/bin"
_TEXT = "This is a sentence in English."
_INSTALLERS = ("pip", "setuptools", "pkg_resources", "_distutils_hack")  # They come with any venv.


def from_a_clone(rounds: int) -> None:
    """Measure the last commit, installed as `make demo` installs it."""
    _building()
    _first_answers(10 * rounds)


def _building() -> None:
    git, make = shutil.which("git"), shutil.which("make")
    shutil.rmtree(_CLONE, ignore_errors=True)
    run([git, "clone", "--quiet", _ROOT, _CLONE])
    for claim, goal in ("Building from source", "wheel"), ("`make demo` in a fresh clone", "demo"):
        seconds = run([make, "--directory", _CLONE, goal, f"PYTHON={sys.executable}"]).seconds
        target(f"{claim} in 3 minutes", f"{seconds:.0f} s", seconds <= 180)
    (packages,) = _CLONE.glob(".venv-demo/lib/*/site-packages")
    ours = [path for path in packages.iterdir() if not path.name.startswith(_INSTALLERS)]
    size = sum(file.stat().st_blocks for path in ours for file in (path, *path.rglob("*"))) * 512e-6
    target("A plain install in 120 MB", f"{size:.0f} MB", size <= 120)
    seconds = run(_unwritable(_BIN / "gramlet", "demo")).seconds
    target("`gramlet demo` in 3 s", f"{seconds:.2f} s", seconds <= 3)


def _first_answers(rounds: int) -> None:
    identifier = data_folder() / "models/fasttext/lid.176.ftz"
    gramlet, line, ngrams = _BIN / "gramlet", SCRATCH / "line.txt", SCRATCH / "a.gramlet"
    line.write_text(f"{_TEXT}\n")
    run([gramlet, "train", "lm", classification("ag_news").train, "-o", ngrams])
    # With NumPy 2, fastText's `predict` works only on a list.
    theirs = f"import fasttext; fasttext.load_model({str(identifier)!r}).predict([{_TEXT!r}])"
    ours = f"import gramlet; gramlet.load({str(identifier)!r}).predict({_TEXT!r})"
    jobs = {
        "fastText's module": (None, [python(), "-c", theirs]),
        "`import numpy` alone": (None, [_BIN / "python", "-c", "import numpy"]),
        "`gramlet.load` and `predict`": (1.3, [_BIN / "python", "-c", ours]),
        "`gramlet predict`": (1.6, [gramlet, "predict", identifier, line]),
        "`gramlet fasttext predict`": (1.6, [gramlet, "fasttext", "predict", identifier, line]),
        f"`gramlet score`, a mapped model of {ngrams.stat().st_size / 1e6:.0f} MB": (
            1.6,
            [gramlet, "score", ngrams, line],
        ),
        "`gramlet --help`": (None, [gramlet, "--help"]),
    }
    runs = alternate(rounds, *((_unwritable(*command), None) for _, command in jobs.values()))
    ratios = [each.seconds / runs[0].seconds for each in runs]
    rows = [
        [name, each.seconds, f"{ratio:.2f}", f"{each.megabytes:.0f}"]
        for name, each, ratio in zip(jobs, runs, ratios, strict=True)
    ]
    table("One answer from a new process", ["Process", "Seconds", "Times fastText's", "MB"], rows)
    for (name, (most, _)), ratio in zip(jobs.items(), ratios, strict=True):
        if most:
            target(f"{name} in {most} times fastText's time", f"{ratio:.2f}", ratio <= most)
    target("A first prediction in 50 MB", f"{runs[2].megabytes:.0f} MB", runs[2].megabytes <= 50)


def _unwritable(*command: object) -> list[object]:
    """Return a command that has nowhere to keep anything, so that every run is like the first."""
    nowhere = [f"{name}=/nonexistent" for name in ("HOME", "TMPDIR", "XDG_CACHE_HOME")]
    return [shutil.which("env"), *nowhere, "PYTHONDONTWRITEBYTECODE=1", *command]
