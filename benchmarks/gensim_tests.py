"""gensim's own tests of the classes that the stand-in has, run from gensim's installed package.

After `make gensim`, run `python -m benchmarks.gensim_tests`. It may be given some of the names
word2vec, fasttext, doc2vec, keyedvectors and phrases, and then options for pytest.

With gensim 4.4.0, those five files have 67, 65, 39, 33 and 54 tests that pass, and 16, 17, 6, 0 and
2 that fail. gensim skips 6. Some train on several threads and check a figure of quality, so a run
may differ by a test or two. Of those that fail:

- 16 call gensim's internals, such as its Cython readers and hashes, or its script.
- 6 open a model that is too old.
- 5 read gensim's log.
- 5 expect another type of error, or one from calling `load` on an instance.
- 4 read `cum_table`, `code`, `estimate_memory` or `dv.key_to_index`.
- 2 save a scoring function.
- 2 expect both losses back from a fastText file.
- 1 expects gensim's choice of words under `max_vocab_size`.
"""

import importlib.util
import os
import sys
from collections.abc import Callable
from contextlib import chdir
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
import pytest

from gramlet import compat

_FILES = ["word2vec", "fasttext", "doc2vec", "keyedvectors", "phrases"]
# The tests import these internals of gensim at their top. Only a test that calls one should fail.
_INTERNALS = {
    "gensim.utils": ["check_output"],
    "gensim.models.fasttext": ["_unpack"],
    "gensim.models.fasttext_inner": ["compute_ngrams", "compute_ngrams_bytes", "ft_hash_bytes"],
    "gensim.models._fasttext_bin": [],
    "testfixtures": ["log_capture"],
    "ot": ["emd2"],  # Without it the tests of `wmdistance` skip, though ours does not need it.
}


def _absent(name: str) -> Callable[..., Any]:
    def fail(*_: object, **__: object) -> None:
        raise NotImplementedError(f"internal: {name}")

    # The stand-in does not log its progress, so the tests that read gensim's log cannot pass.
    return (lambda: lambda test: lambda self: fail()) if name == "log_capture" else fail


def _with_stand_in(folder: Path, names: list[str]) -> None:
    """Replace gensim, all but its package of tests."""
    compat.install(gensim=True)
    for name, functions in _INTERNALS.items():
        try:
            module = importlib.import_module(name)
        except ImportError:
            module = sys.modules[name] = ModuleType(name)
        for function in functions:
            setattr(module, function, _absent(function))
    # These two only make the tests' data, and reach the public reader.
    keyed: Any = importlib.import_module("gensim.models.keyedvectors")
    keyed.pseudorandom_weak_vector = lambda size: np.random.default_rng().random(size, np.float32)
    keyed._load_word2vec_format = lambda cls, binary_chunk_size, **given: cls.load_word2vec_format(
        **given
    )
    tests = sys.modules["gensim.test"] = ModuleType("gensim.test")
    vars(importlib.import_module("gensim"))["test"] = tests
    tests.__path__ = [str(folder)]
    # Its helpers make a corpus for topic models when they are imported.
    with mock.patch.dict(sys.modules, {"gensim.corpora": mock.Mock()}):
        helpers = _from_file(folder, "utils")
    sys.modules[helpers.__name__] = vars(tests)["utils"] = helpers
    for name in _FILES:
        if name in names or (name == "word2vec" and "fasttext" in names):  # That one imports it.
            _from_file(folder, f"test_{name}")


def _from_file(folder: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"gensim.test.{name}", folder / f"{name}.py")
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def main(arguments: list[str]) -> int:
    if not (found := importlib.util.find_spec("gensim")):
        sys.exit("gensim is not installed; run make gensim")
    folder = Path(str(found.origin)).with_name("test")
    names = list(takewhile(_FILES.__contains__, arguments))
    _with_stand_in(folder, names or _FILES)
    files = [str(folder / f"test_{name}.py") for name in names or _FILES]
    options = ["-q", "--tb=no", "-p", "no:cacheprovider", "--import-mode=importlib"]
    options += ["-c", os.devnull, "--rootdir", str(folder), "--disable-warnings"]
    # The fastText tests import word2vec's, which would be counted twice.
    options += ["--deselect", "test_fasttext.py::TestWord2VecModel"]
    # Some of the tests save models into the current folder.
    with TemporaryDirectory() as scratch, chdir(scratch):
        return pytest.main([*files, *options, *arguments[len(names) :]])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
