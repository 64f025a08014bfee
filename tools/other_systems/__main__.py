"""Try the wheels in `dist/` on other systems, as far as one x86-64 Linux machine can.

`make other-systems` runs every check. `ONLY='windows models'` picks some, and `TESTS` is passed
on to pytest.

It needs `micromamba`, Debian's `qemu-user`, `libc6-arm64-cross`, `wine` and `wine64`, and 5 GB in
`build/`. The times are from two shared cores, after a few minutes of installing on the first run.

- `libraries`: each library's format and symbols are right, and `v2` holds no AVX instruction.
- `processors`: a Core 2 is refused in one line, and a Haswell runs `v3`.
- `pythons`: the wheel predicts on Python 3.11 with NumPy 1.26, and on 3.12 to 3.14.
- `models`: eleven models saved on each of this machine, ARM64, Nehalem and Wine give the same
  answers on all four, to a relative 1e-5. This takes a minute, and those above take seconds.
- `windows`: the tests pass under Wine, in 6 minutes.
- `arm64`, `nehalem`: the tests pass under qemu. A part of them takes over 10 minutes.

If `OPENBLAS_CORETYPE` names a processor with AVX, importing NumPy crashes on the emulated Nehalem.
"""

import argparse
import functools
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from tools.other_systems import libraries
from tools.other_systems.systems import ARM_LIBRARIES, FOLDER, System, wheel

Faults: TypeAlias = Iterator[str]


def _x86(processor: str) -> System:
    # qemu warns of each feature that it cannot emulate, unless it is told not to check.
    emulator = "qemu-x86_64", "-cpu", f"{processor},check=off"
    return System(processor.lower(), "linux-x86_64", emulator)


NATIVE = System("native", "linux-x86_64")
EMULATED = [
    System(
        "arm64", "linux-arm64", ("qemu-aarch64", "-cpu", "cortex-a72", "-L", str(ARM_LIBRARIES))
    ),
    _x86("Nehalem"),
    System("windows", "windows-x86_64", ("wine",)),
]
TOO_OLD, WITH_AVX2 = _x86("core2duo"), _x86("Haswell")
PYTHONS = [
    System("numpy-1.26", "linux-x86_64", version="3.11", packages=("numpy==1.26.*",)),
    *(System(f"python-{v}", "linux-x86_64", version=v) for v in ("3.12", "3.13", "3.14")),
]

# All that the tests use but PyTorch, Ray, a browser and the peers, whose tests then skip.
# Polars needs `rtcompat` on a processor without AVX.
TEST_PACKAGES = [
    *("fastapi", "httpx", "hypothesis", "jinja2", "matplotlib", "openai", "pandas"),
    *("polars[rtcompat]", "prometheus-client", "pyarrow", "pytest", "rjieba", "scikit-learn"),
    *("sentencepiece", "uvicorn[standard]"),
]
STORED_CLASSIFIER = "tests/stored/version-1/classifier.gramlet"
PREDICT = "-m", "gramlet", "predict", STORED_CLASSIFIER


def check_libraries() -> Faults:
    for platform in libraries.PLATFORMS:
        yield from (f"{platform}: {fault}" for fault in libraries.faults(platform))


def check_processors() -> Faults:
    TOO_OLD.install()
    yield from _refuses(TOO_OLD, "too old")
    for code in "import gramlet; gramlet.load('model')", "from gramlet.compat import fasttext":
        done = TOO_OLD.run("-c", code, capture_output=True)
        if done.returncode != 1 or "UnsupportedProcessorError: this processor" not in done.stderr:
            yield f"{TOO_OLD.name}: `{code}` {_outcome(done)}"

    WITH_AVX2.install()
    code = "from gramlet.engine.machine_code import level; print(level())"
    if (done := WITH_AVX2.run("-c", code, capture_output=True)).stdout != "v3\n":
        yield f"{WITH_AVX2.name}: asked for its level, it {_outcome(done)}"
    yield from _predicts(WITH_AVX2)
    yield from _refuses(WITH_AVX2, "one of v2, v3 on", GRAMLET_CPU="v4")


def check_pythons() -> Faults:
    for system in PYTHONS:
        system.install()
        yield from _predicts(system)


def check_models() -> Faults:
    folder = FOLDER / "models"
    shutil.rmtree(folder, ignore_errors=True)
    systems = NATIVE, *EMULATED
    for system in systems:
        system.install(TEST_PACKAGES if system.emulator else ["pytest"])
        if system.run("tests/exchanged_models.py", "save", folder / system.name).returncode:
            yield f"{system.name} could not save its models"
    for system in systems:
        print(f"{system.name} opens ", end="", flush=True)
        if system.run("tests/exchanged_models.py", "open", folder).returncode:
            yield f"{system.name} does not give the same answers"


def check_tests(system: System, arguments: Sequence[str]) -> Faults:
    system.install(TEST_PACKAGES)
    cache = f"cache_dir={system.folder / 'pytest'}"  # So that `--last-failed` is of this system.
    if system.run("-m", "pytest", "-q", "-o", cache, *arguments).returncode:
        yield "tests failed"


def _predicts(system: System) -> Faults:
    done = system.run(*PREDICT, input="some apple and melon\n", capture_output=True)
    if done.returncode or not done.stdout.startswith("fruit"):
        yield f"{system.name}: `gramlet predict` {_outcome(done)}"


def _refuses(system: System, reason: str, **variables: str) -> Faults:
    done = system.run(*PREDICT, input="", capture_output=True, env=os.environ | variables)
    if (done.returncode, done.stderr.count("\n")) != (1, 1) or reason not in done.stderr:
        yield f"{system.name}: `gramlet predict` should refuse in one line, but {_outcome(done)}"


def _outcome(done: subprocess.CompletedProcess[str]) -> str:
    return f"ended with status {done.returncode} and printed {done.stdout + done.stderr!r}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="*", help="the checks to run; by default all")
    parser.add_argument("--tests", type=shlex.split, default=[], help="arguments for pytest")
    options = parser.parse_args()
    # Each check, quickest first, and the systems that it uses.
    checks: dict[str, tuple[Callable[[], Faults], Sequence[System]]] = {
        "libraries": (check_libraries, []),
        "processors": (check_processors, [TOO_OLD, WITH_AVX2]),
        "pythons": (check_pythons, PYTHONS),
        "models": (check_models, [NATIVE, *EMULATED]),
    }
    for each in EMULATED:
        checks[each.name] = functools.partial(check_tests, each, options.tests), [each]
    names = options.only or list(checks)
    if unknown := set(names) - checks.keys():
        sys.exit(f"there is no check {min(unknown)!r}; choose from {', '.join(checks)}")
    systems = [system for name in names for system in checks[name][1]]
    if missing := sorted({each for system in systems for each in system.missing()}):
        sys.exit(f"install these first: {'; '.join(missing)}")
    for system in systems:
        wheel(system.platform)  # If one is absent, say so before the slow work.

    summary, failed = [], False
    for name in names:
        print(f"== {name}", flush=True)
        start, faults = time.monotonic(), list(checks[name][0]())
        minutes = (time.monotonic() - start) / 60
        summary += [f"{name}: {'FAILED' if faults else 'passed'} in {minutes:.1f} minutes"]
        summary += [f"  {fault}" for fault in faults]
        failed |= bool(faults)
    print(*summary, sep="\n")
    sys.exit(failed)


if __name__ == "__main__":
    main()
