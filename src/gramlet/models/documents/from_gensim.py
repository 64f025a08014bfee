"""gensim's `Doc2Vec` as our parameters."""

from typing import cast

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.gensim_words import TOKENIZER, checked_tree, floats, vocabulary_of
from gramlet.errors import InputError
from gramlet.formats.files import require
from gramlet.formats.gensim.saved import SavedObject
from gramlet.formats.gensim.vectors import documents_of, output_layer, training_settings, words_of
from gramlet.formats.native import Record
from gramlet.models.documents.parameters import DocumentParameters, part_shapes, part_weights
from gramlet.models.documents.settings import DocumentSettings, document_config
from gramlet.paths import path_name


def restore(saved: SavedObject) -> DocumentParameters:
    vectors, documents = words_of(saved), documents_of(saved)
    (words, _), (ids, rows) = vocabulary_of(vectors), vocabulary_of(documents)
    fits = len(words) == len(vectors.rows) > 1 and documents.dim == vectors.dim
    require(fits, "its words and documents do not fit each other")
    sampled, hierarchical = (output_layer(saved, name, vectors) for name in ("syn1neg", "syn1"))
    outputs = [floats(layer) for layer in (sampled, hierarchical) if layer is not None]
    method, name = _method(saved), path_name(saved.path)
    if not outputs:
        raise InputError(f"{name} was saved without the layer that infers; save its dv alone")
    if method == "dm-concat" and saved.whole("dm_tag_count") != 1:
        raise InputError(f"{name} joins several tags end to end (dm_tag_count), as gramlet cannot")

    settings = training_settings(saved, words.counts) | {"method": method, "dim": vectors.dim}
    settings["tokenizer"] = TOKENIZER.name
    if method == "dbow":
        settings["train_words"] = bool(saved.value("dbow_words") and saved.whole("window") > 0)
    if sampled is None:
        settings = {key: each for key, each in settings.items() if not key.startswith("negative")}
        settings["loss"] = "hierarchical"
    config = document_config(cast(DocumentSettings, settings), {}, tokens=1)
    tree = None if hierarchical is None else checked_tree(vectors)
    shapes = part_shapes(method, config, len(words), tree)
    part = part_weights(floats(vectors.rows[: shapes[0][0]]), outputs, vectors.dim)
    require(list(map(np.shape, part)) == shapes, "its output layer does not fit its window")
    features = Features(TOKENIZER, words, None, 1, 0, "mean")
    record: Record = {"settings": config.recorded()}
    table = floats(documents.rows[rows])
    return DocumentParameters(features, ids, table, (part,), config, False, record, tree)


def _method(saved: SavedObject) -> str:
    if saved.value("sg") or saved.whole("window") <= 0:  # With no window, dm sees no words either.
        return "dbow"
    if saved.value("dm_concat"):
        return "dm-concat"
    return "dm-mean" if saved.value("cbow_mean") else "dm-sum"
