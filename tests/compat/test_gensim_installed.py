"""What `import gensim` gives after `install(gensim=True)`."""

import pickle
import subprocess
import sys

import pytest

PROGRAM = """
import pickle, sys
import gramlet.compat
gramlet.compat.install(gensim=True)
from gensim.models import *

sampled, hierarchical = pickle.load(sys.stdin.buffer)
print(type(sampled) is Word2Vec, sampled.wv.most_similar("a")[0][0])
sampled.train([["a", "b"]] * 9, total_examples=9, epochs=1)
sampled.save(sys.argv[1])
try:
    hierarchical.train([["a", "b"]] * 9, total_examples=9, epochs=1)
except ValueError as error:
    print(error)
try:
    from gensim.corpora.dictionary import Dictionary
except ImportError as error:
    print(error)
"""


def test_pickle_opens_gensims_models_and_what_is_lacking_says_so(tmp_path):
    models = pytest.importorskip("gensim.models")
    given = [models.Word2Vec([["a", "b", "c"]] * 9, vector_size=4, hs=hs) for hs in (0, 1)]
    command = [sys.executable, "-c", PROGRAM, tmp_path / "a.model"]
    run = subprocess.run(command, input=pickle.dumps(given), capture_output=True, check=True)
    opened, refused, lacking = run.stdout.decode().splitlines()
    assert opened == f"True {given[0].wv.most_similar('a')[0][0]}"
    assert "open the file with load" in refused
    assert "stand-in for gensim has no gensim.corpora.dictionary" in lacking
