"""The classes and functions that gensim's files name. No name is ever imported or called."""

import sys

import numpy as np

from gramlet.errors import InputError, warn
from gramlet.formats.gensim.graph import Graph
from gramlet.formats.gensim.instructions import CALL, INSTANCE, NAME, reachable

KINDS = {
    "Word2Vec": "word vectors",
    "FastText": "word vectors",
    "KeyedVectors": "word vectors",
    "FastTextKeyedVectors": "word vectors",
    "Doc2Vec": "document vectors",
    "Phrases": "phrases",
    "FrozenPhrases": "phrases",
}
"""The classes that can be read, as version 4 calls them, and what each is to us."""

_RENAMED = {
    "Word2VecKeyedVectors": "KeyedVectors",
    "Doc2VecKeyedVectors": "KeyedVectors",
    "EuclideanKeyedVectors": "KeyedVectors",
    "WordEmbeddingsKeyedVectors": "KeyedVectors",
    "Phraser": "FrozenPhrases",
}
_BY_MODULE = {
    "gensim.models.word2vec": "Word2Vec Word2VecVocab Word2VecTrainables Vocab",
    "gensim.models.fasttext": "FastText FastTextKeyedVectors FastTextVocab FastTextTrainables",
    "gensim.models.doc2vec": "Doc2Vec Doc2VecVocab Doc2VecTrainables Doctag",
    "gensim.models.keyedvectors": "KeyedVectors FastTextKeyedVectors Word2VecKeyedVectors "
    "Doc2VecKeyedVectors EuclideanKeyedVectors WordEmbeddingsKeyedVectors Vocab CompatVocab",
    "gensim.models.deprecated.keyedvectors": "Vocab",
    "gensim.models.deprecated.doc2vec": "Doctag",
    "gensim.models.phrases": "Phrases FrozenPhrases Phraser original_scorer npmi_scorer",
    "gensim.models.callbacks": "CallbackAny2Vec",
    "gensim.utils": "call_on_class_only",
    "numpy": "ndarray dtype memmap",
    "numpy.core.memmap": "memmap",
    "numpy.core.multiarray": "_reconstruct scalar",
    "numpy.core.numeric": "_frombuffer",
    "numpy.random": "__RandomState_ctor",
    "numpy.random._pickle": "__randomstate_ctor __bit_generator_ctor __generator_ctor",
    "numpy.random._mt19937": "MT19937",
    "numpy.random._pcg64": "PCG64",
    "numpy.random.bit_generator": "SeedSequence __pyx_unpickle_SeedSequence",
    "builtins": "hash int long set frozenset bytes",
    "collections": "defaultdict",
    "_codecs": "encode",
}
_EXPECTED = {f"{module}.{name}" for module, names in _BY_MODULE.items() for name in names.split()}

_USERS_OWN = "callbacks", "hashfxn", "trim_rule"
"""Attributes for a user's own code, which only training ever ran."""
_KEPT_BY_CALLBACKS = "datetime.", "pathlib.", "collections.", "logging.getLogger", "builtins.list"


def class_of(graph: Graph, node: int) -> str | None:
    """Return which of `KINDS` an object is, if any."""
    if graph.nodes.kinds[node] != INSTANCE or (name := graph.name(node)) not in _EXPECTED:
        return None
    name = name.rpartition(".")[2]
    return name if name in KINDS else _RENAMED.get(name)


def root_class(graph: Graph, path: str) -> str:
    """Return which of `KINDS` a file holds, or say what it holds instead."""
    if found := class_of(graph, graph.root):
        return found
    name = graph.name(graph.root)
    if name == "gensim.models.wrappers.fasttext.FastText":
        raise too_old(path, "it wraps fastText's program", "open fastText's own .bin file")
    if name.startswith("gensim.") and graph.nodes.kinds[graph.root] == INSTANCE:
        raise InputError(
            f"{path} holds {_shown(name)}; of gensim's models, gramlet opens only Word2Vec, "
            "FastText, Doc2Vec, keyed vectors and phrases"
        )
    held = f" of {_shown(name)}" if name else ""
    raise InputError(
        f"{path} is a Python pickle{held}, not a model that gensim saved; gramlet opens no other "
        "pickles, since they can run any code"
    )


def too_old(
    path: str, cause: str, advice: str = "open it in gensim 3.8.3 and save it again"
) -> InputError:
    return InputError(
        f"{path} is from a version of gensim that is too old to read ({cause}); {advice}"
    )


def check_names(graph: Graph, path: str) -> None:
    """Raise if a file names anything unexpected, except a user's callbacks and the like.

    Those are left out, provided that the file only mentions them, and does not ask for a call.
    """
    kinds = graph.nodes.kinds
    named = np.flatnonzero(kinds == NAME).tolist()
    if not (unexpected := [node for node in named if graph.name(node) not in _EXPECTED]):
        return
    fields, is_frozen = graph.fields(graph.root), class_of(graph, graph.root) == "FrozenPhrases"
    if "trainables" in fields:
        fields |= graph.fields(fields["trainables"])
    # Frozen phrases have their scores already, and so no more use for a scoring function.
    own = {name: fields[name] for name in _USERS_OWN + ("scoring",) * is_frozen if name in fields}
    in_model = reachable(graph.nodes, [graph.root], [*own.values()])
    in_own = reachable(graph.nodes, [*own.values()], [graph.root]) & ~in_model
    called = set(graph.child(np.flatnonzero(kinds == CALL), 0).tolist())
    for node in unexpected:
        name = graph.name(node)
        is_pythons = name.partition(".")[0] in sys.stdlib_module_names
        is_harmless = name.startswith(_KEPT_BY_CALLBACKS) or not (is_pythons or node in called)
        if not (in_own[node] and is_harmless):
            advice = "if you trust it, open it in gensim, remove what refers to that, and save it"
            if in_own[node]:
                advice = "if you trust it, open it in gensim, set callbacks = () and hashfxn = "
                advice += "hash, and save it"
            elif node == fields.get("scoring"):
                advice = "to do without this scoring function, freeze the phrases in gensim"
            raise InputError(
                f"{path} is refused: it names {_shown(name)}, which is no part of gensim's models; "
                f"nothing was run; {advice}"
            )
    message = "%s: left out %s, since the callbacks and functions in a file are never run"
    warn(message, path, _shown(graph.name(unexpected[0])))


def _shown(name: str) -> str:
    """Return a name without anything that could act on a terminal."""
    return ascii(name[:100])[1:-1]
