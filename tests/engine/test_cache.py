import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gramlet

PROGRAM = "from gramlet.caller import call; print(call())"
CALLEE = "from gramlet.engine.jit import inline\n@inline\ndef value():\n    return {}\n"
CALLER = """from gramlet.callee import value
from gramlet.engine.jit import kernel
@kernel
def call():
    return value()
"""


@pytest.fixture
def package(tmp_path):
    folder = shutil.copytree(Path(gramlet.__file__).parent, tmp_path / "gramlet")
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def run(package, cache):
    environment = os.environ | {"PYTHONPATH": str(package.parent), "GRAMLET_CACHE": str(cache)}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )
    return done.stdout.strip(), "compiling" in done.stderr


def test_a_kernel_compiles_once_and_again_when_its_callee_changes(package, tmp_path):
    assert run(package, tmp_path / "cache") == ("1", True)
    assert run(package, tmp_path / "cache") == ("1", False)
    (package / "callee.py").write_text(CALLEE.format(22))
    assert run(package, tmp_path / "cache") == ("22", True)


def test_kernels_run_without_a_writable_cache(package):
    assert run(package, package / "caller.py" / "cache") == ("1", True)
