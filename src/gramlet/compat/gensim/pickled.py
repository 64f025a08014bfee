"""The stand-in's objects, from the files that gensim itself saved."""

from typing import Any

import numpy as np

from gramlet.compat.gensim.saving import SaveLoad, class_named
from gramlet.embedding.gensim_words import checked_tree, end_of_line_vector
from gramlet.formats.files import checking
from gramlet.formats.gensim import GensimFile
from gramlet.formats.gensim.phrases import SavedPhrases
from gramlet.formats.gensim.saved import SavedObject
from gramlet.formats.gensim.vectors import SavedVectors, documents_of, output_layer, words_of
from gramlet.text.ngrams import END_OF_LINE


def from_file(file: GensimFile, mmap: bool) -> Any:
    """Return an object of the class that was saved. Only `mmap` makes any array read-only."""
    file.saved.mmap = mmap
    with checking(file.saved.path), np.errstate(all="ignore"):
        if file.kind == "phrases":
            return _phrases(file.saved)
        if file.saved.name.endswith("KeyedVectors"):
            return _keyed_vectors(words_of(file.saved))
        return _model(file.saved)


def _settings(saved: SavedObject) -> dict[str, Any]:
    """Return the plain attributes, less any that would hide one of the class's methods."""
    cls = class_named(saved.name)
    return {
        name: value
        for name, value in saved.settings.items()
        if not hasattr(getattr(cls, name, None), "__get__")
    }


def _keyed_vectors(vectors: SavedVectors) -> Any:
    saved = vectors.saved
    state = _settings(saved) | {"vector_size": vectors.dim, "expandos": vectors.expandos()}
    state |= {"index_to_key": vectors.keys, "key_to_index": vectors.key_to_index()}
    for name in "vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf":
        if name in saved:
            state[name] = saved.array(name)
    if not vectors.has_subwords:
        return class_named(saved.name)._from_state(state | {"vectors": vectors.rows})
    state |= {name: saved.whole(name) for name in ("min_n", "max_n", "bucket")}
    own, ngrams, is_used = vectors.rows, None, bool(vectors.subwords()[0] or state["bucket"])
    if is_used and len(own):
        ngrams = vectors.subword_rows(to_copy=True)
        if not saved.mmap:  # As the two ends of one table, they need no second copy to be summed.
            table = np.concatenate([own, ngrams], dtype=np.float32)
            own, ngrams = np.split(table, [len(own)])
    state |= {"vectors_vocab": own, "vectors_ngrams": ngrams}
    keyed: Any = class_named(saved.name)._from_state(state)
    if ngrams is not None and (row := keyed.key_to_index.get(END_OF_LINE)) is not None:
        keyed.vectors[row] = end_of_line_vector(vectors, vectors.rows[row], ngrams)
    return keyed


def _model(saved: SavedObject) -> SaveLoad:
    words = words_of(saved)
    attributes = _settings(saved) | {"wv": _keyed_vectors(words), "vector_size": words.dim}
    attributes["seed"] = saved.whole("seed", 1) % 2**32
    attributes["wv"].expandos.setdefault("count", words.counts())
    if saved.name == "Doc2Vec":
        attributes["dv"] = _keyed_vectors(documents_of(saved))
    for name in "syn1", "syn1neg":
        if (layer := output_layer(saved, name, words)) is not None:
            attributes[name] = np.asarray(layer, np.float32)
    if "syn1" in attributes:
        attributes["tree"] = checked_tree(words)
    model: SaveLoad = class_named(saved.name).from_attributes(attributes)  # type: ignore[attr-defined]
    return model


def _phrases(saved: SavedObject) -> SaveLoad:
    phrases, state = SavedPhrases(saved), _settings(saved)
    names, numbers = phrases.table()
    state.pop("common_terms", None)
    state |= {"delimiter": phrases.delimiter, "connector_words": phrases.connectors}
    state |= {"scoring": phrases.scoring, "corpus_word_count": saved.whole("corpus_word_count", 0)}
    table = dict(zip(names, numbers.tolist(), strict=True))
    state["phrasegrams" if phrases.is_frozen else "vocab"] = table
    return class_named(saved.name)._from_state(state)
