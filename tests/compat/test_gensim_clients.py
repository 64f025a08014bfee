"""`install(gensim=True)`, and published libraries that run on it unchanged."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import PEERS

import gramlet

INSTALL = "import gramlet.compat; gramlet.compat.install(gensim=True)\n"
MODES = """
import importlib.metadata, importlib.util, multiprocessing, sys
import gramlet.compat, pytest

gramlet.compat.install()
assert "gramlet.compat" not in str(importlib.util.find_spec("gensim"))

sys.modules["gensim"] = sys.modules["gensim.models"] = sys  # The original, already imported.
gramlet.compat.install(gensim=True)
gramlet.compat.install()
import gensim.downloader, gensim.models.keyedvectors
from gensim.models import KeyedVectors, Word2Vec
from gensim.parsing.preprocessing import strip_tags
assert gensim is gramlet.compat.gensim and KeyedVectors is gensim.models.keyedvectors.KeyedVectors
assert importlib.metadata.version("gensim") == gensim.__version__
for program in "import gensim.models.ldamodel", "from gensim.corpora import Dictionary":
    with pytest.raises(ImportError, match="stand-in for gensim has no gensim.*no topic models"):
        exec(program)
with multiprocessing.get_context("spawn").Pool(1) as pool:
    assert pool.apply(eval, ["__import__('gensim').__name__"]) == "gramlet.compat.gensim"
"""
# Two cliques of ten with one edge between them: a node's neighbours should be of its own.
GRAPH = """
import networkx, numpy as np
graph = networkx.barbell_graph(10, 0)

def check(rows, half=10):
    rows = rows - rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    nearest = (rows @ rows.T - 9 * np.eye(len(rows))).argmax(axis=1)
    assert np.mean(nearest // half == np.arange(2 * half) // half) >= 0.9, nearest
"""
CLIENTS = {
    "node2vec": """
from node2vec import Node2Vec
from node2vec.edges import HadamardEmbedder
model = Node2Vec(graph, 16, 20, 20, workers=2, quiet=True, seed=0).fit(window=4, min_count=1)
check(model.wv[list(map(str, graph))])
edges = HadamardEmbedder(model.wv, quiet=True).as_keyed_vectors()
assert len(edges.most_similar(str(("1", "2")))) == 10
edges.save_word2vec_format("edges.txt")
""",
    "PecanPy": """
import sys, gramlet
from pecanpy import cli, pecanpy
networkx.write_edgelist(graph, "graph.edg", delimiter="\\t", data=False)
walker = pecanpy.FirstOrderUnweighted(p=1, q=1, workers=1, random_state=0)
walker.read_edg("graph.edg", weighted=False, directed=False)
check(walker.embed(16, 20, 20, 4, epochs=5)[np.argsort(list(map(int, walker.nodes)))])
sys.argv[1:] = "--input graph.edg --output graph.emb --workers 1 --dimensions 8".split()
sys.argv += ["--mode", "FirstOrderUnweighted"]
cli.main()
assert gramlet.load("graph.emb").vectors.shape == (20, 8)
""",
    "DeepWalk": """
from karateclub import DeepWalk
model = DeepWalk(dimensions=16, workers=1)
model.fit(graph)
check(model.get_embedding())
""",
    "Graph2Vec": """
from karateclub import Graph2Vec
graphs = [make(n) for make in (networkx.cycle_graph, networkx.wheel_graph) for n in range(20, 30)]
model = Graph2Vec(dimensions=16, workers=1, epochs=100, down_sampling=0, min_count=1)
model.fit(graphs)
check(model.get_embedding())
check(model.infer(graphs))
""",
    "nlpaug": """
import gramlet
from nlpaug.augmenter.word import WordEmbsAug
words = ["quick", "fast", "parcel", "packet", "rare"]
rows = [[9, 1], [8, 1], [1, 9], [1, 8], [9, 1]]
for kind, name in ("word2vec", "a.w2v"), ("glove", "a.glove"), ("fasttext", "a.vec"):
    gramlet.WordVectors.from_arrays(words, rows).save(name)
    augmenter = WordEmbsAug(kind, name, top_k=1, aug_p=1, force_reload=True)
    augmenter.model.read(name, max_num_vector=4)
    assert augmenter.augment("quick parcel") == ["fast packet"]
""",
}


def run(interpreter, program, folder, **variables):
    done = subprocess.run(
        [interpreter, "-c", program],
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | variables,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr


def test_gensim_is_replaced_only_when_named_and_then_in_workers_too(tmp_path):
    run(sys.executable, MODES, tmp_path)


@pytest.mark.skipif(
    not (PEERS / "gensim-clients/installed").exists(),
    reason="gensim's clients are absent; run make gensim",
)
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_gives_good_answers_where_there_is_no_gensim(client, tmp_path):
    (tmp_path / "gramlet").symlink_to(Path(gramlet.__file__).parent)  # And not our NumPy.
    python, program = PEERS.resolve() / "gensim-clients/bin/python", GRAPH + CLIENTS[client]
    # PecanPy's walks take longer to compile than to run as they are.
    variables = {"NUMBA_DISABLE_JIT": "1"} if client == "PecanPy" else {}
    run(python, INSTALL + program, tmp_path, PYTHONPATH=str(tmp_path), **variables)
