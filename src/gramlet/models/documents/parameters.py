"""Everything that trained document vectors are, as plain data and in our file."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.huffman import is_tree
from gramlet.embedding.stored_features import features_arrays, features_description, native_features
from gramlet.embedding.tables import padded_copy
from gramlet.engine.arrays import Floats, Ids, aligned_zeros
from gramlet.engine.simd import padded
from gramlet.errors import InputError
from gramlet.formats.files import DamagedError, require
from gramlet.formats.native import NativeFile, Record, vocabulary_arrays
from gramlet.models.documents.settings import DocumentConfig, DocumentSettings, document_config
from gramlet.settings import checked
from gramlet.sources.values import as_string
from gramlet.text.vocabulary import Vocabulary

KIND = "document vectors"


class PartWeights(NamedTuple):
    """What inference needs of one of `DocumentConfig.parts`, with rows padded for SIMD."""

    words: Floats  # no rows if words are not inputs
    output: Floats


@dataclass(frozen=True, eq=False)
class DocumentParameters:
    features: Features
    ids: Vocabulary
    vectors: Floats
    """A row for each id: `config.dim` columns for each part."""
    parts: tuple[PartWeights, ...]
    config: DocumentConfig
    """What they were trained with, which inference must follow."""
    fast_concat: bool
    """See `WindowState`. Inference must follow this too."""
    record: Record
    tree: Ids | None = None
    """The tree of a model from another program, as `word_sampler` takes it."""


def id_text(document: object) -> str:
    """Return a document's id, which may be given as a string or a number, as it is stored."""
    if not (text := as_string(document)):
        raise InputError(f"a document's id must be a string or a number, got {document!r}")
    return text


def part_weights(words: Floats, outputs: list[Floats], dim: int) -> PartWeights:
    """Return padded copies of unpadded matrices. `outputs` has one for each loss."""
    rows, inputs = len(outputs[0]), outputs[0].shape[1] // dim
    output = aligned_zeros(len(outputs) * rows, inputs * padded(dim))
    for matrix, room in zip(outputs, np.split(output, len(outputs)), strict=True):
        room.reshape(rows, inputs, -1)[..., :dim] = matrix.reshape(rows, inputs, dim)
    return PartWeights(padded_copy(words), output)


def part_shapes(
    method: str, config: DocumentConfig, words: int, tree: Ids | None = None
) -> list[tuple[int, int]]:
    """Return the shapes of a part's two matrices."""
    width, inputs = padded(config.dim), 2 * config.window + 1 if method == "dm-concat" else 1
    outputs = words * (2 if tree is not None and config.loss != "hierarchical" else 1)
    return [(words * (method != "dbow" or config.train_words), width), (outputs, inputs * width)]


def _part_names(method: str, tree: Ids | None) -> list[str]:
    """With a tree the outputs have another name, so that a reader that ignores it must refuse."""
    return [f"{method}.words", f"{method}.output" if tree is None else f"{method}.tree_output"]


def to_native(parameters: DocumentParameters) -> NativeFile:
    """Lay out `document vectors`.

    - `words`, `ids`: vocabularies.
    - `vectors`: a row for each id.
    - `METHOD.words`, `METHOD.output`: what inference needs, for each method that is joined. Each
      vector is padded to a multiple of 16 columns.
    - `record`: inference follows the settings in it.
    - `tree` (int32): optional, from gensim, with each inner node's two children. Outputs are then
      named `METHOD.tree_output`. With the loss `sampled` they have the words' rows, then the
      nodes'.
    - `brisk`: whether `dm-concat` shrinks its window, shares negatives and trains the document at
      four times the rate. It is false if absent.
    """
    description = features_description(parameters.features)
    description["record"] = {**parameters.record, "settings": parameters.config.recorded()}
    description["brisk"] = parameters.fast_concat
    arrays = features_arrays(parameters.features) | vocabulary_arrays("ids", parameters.ids)
    arrays["vectors"] = parameters.vectors
    for method, part in zip(parameters.config.parts, parameters.parts, strict=True):
        arrays |= zip(_part_names(method, parameters.tree), part, strict=True)
    if parameters.tree is not None:
        arrays["tree"] = parameters.tree
    return NativeFile(KIND, description, arrays)


def restore(file: NativeFile) -> DocumentParameters:
    """Return the model in a file, having checked all that kernels will rely on."""
    features, ids = native_features(file), file.vocabulary("ids")
    words, record = features.words, file.record()
    require(len(words) > 1 and len(ids) and not features.buckets, "its vocabulary is garbled")
    require(words.counts.all(), "it has words that never occurred")
    try:
        settings = checked(DocumentSettings, record.get("settings", {}))
        config = document_config(settings, {}, tokens=1)
    except (InputError, TypeError) as error:
        raise DamagedError(str(error)) from error
    require("epochs" in settings and "subsample" in settings, "its settings are incomplete")
    parts, tree = [], file.optional("tree", np.int32, len(words) - 1, 2)
    require(tree is None or (is_tree(tree) and config.loss != "nce"), "its tree is garbled")
    for method in config.parts:
        shapes = part_shapes(method, config, len(words), tree)
        named = zip(_part_names(method, tree), shapes, strict=True)
        parts.append(PartWeights(*(file.array(name, np.float32, *shape) for name, shape in named)))
    vectors = file.array("vectors", np.float32, len(ids), config.dim * len(parts))
    fast_concat = "brisk" in file.description and file.value("brisk", bool)
    return DocumentParameters(
        features, ids, vectors, tuple(parts), config, fast_concat, record, tree
    )
