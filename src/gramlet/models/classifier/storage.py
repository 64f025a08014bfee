"""A classifier's parameters to and from files: ours, and fastText's."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramlet.errors import InputError
from gramlet.formats import fasttext
from gramlet.formats.fasttext import Arguments, FastTextFile, write_fasttext
from gramlet.formats.files import DamagedError, require
from gramlet.formats.matrices import Quantized
from gramlet.formats.native import NativeFile, matrix_arrays, vocabulary_arrays, write_native
from gramlet.formats.suffixes import is_foreign
from gramlet.limits import MAX_BUCKETS, MAX_NGRAM
from gramlet.models.classifier.features import Features
from gramlet.models.classifier.parameters import LABEL_PREFIX, NO_TREE, Parameters
from gramlet.models.classifier.settings import check_output
from gramlet.models.classifier.training_data import REMEMBERED
from gramlet.models.huffman import huffman_tree, is_tree
from gramlet.models.outputs import LOSSES
from gramlet.models.tables import dense
from gramlet.text.sources.streams import FilePath
from gramlet.text.texts import pack
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

KIND = "classifier"

_RECORD = {"settings": dict, "columns": dict, "history": list, "examples": int, "label_prefix": str}


def save(parameters: Parameters, path: FilePath) -> None:
    """Write the format that the extension names: fastText's for `.bin` and `.ftz`, or else ours."""
    features = parameters.features
    check_output(
        path, features.preset, features.tokenizer.name, features.tokenizer.drop_punctuation
    )
    if not is_foreign(path):
        write_native(_to_native(parameters), path)
    else:
        write_fasttext(_to_fasttext(parameters, path), path)


def needs_compressing(parameters: Parameters, path: FilePath | None) -> bool:
    """Return whether `path` can hold this model only once it is quantised."""
    asked = Path(path or "").suffix.lower() == ".ftz" or (
        is_foreign(path) and parameters.features.pruned
    )
    return asked and not isinstance(parameters.table, Quantized)


def largest_file(parameters: Parameters, path: FilePath | None) -> int:
    """Return a bound on the bytes that `save` writes to `path`."""
    file, features = _to_native(parameters), parameters.features
    size = sum(array.nbytes + 200 for array in file.arrays.values())
    size += len(json.dumps(json.dumps(file.description))) + len(LABEL_PREFIX) * len(
        parameters.labels
    )
    return size + 4 * parameters.dim * features.buckets * is_foreign(path)


def restore(file: NativeFile | FastTextFile) -> Parameters:
    """Return the classifier in a file, having checked all that kernels will rely on."""
    parameters = _from_native(file) if isinstance(file, NativeFile) else _from_fasttext(file)
    require(len(parameters.labels), "it has no labels")
    require(np.isfinite(dense(parameters.output)).all(), "its weights are not all numbers")
    return parameters


def _unpadded(parameters: Parameters) -> Any:
    table = parameters.table
    return table if isinstance(table, Quantized) else table[:, : parameters.dim]


def _to_native(parameters: Parameters) -> NativeFile:
    features = parameters.features
    description = {
        "tokenizer": dataclasses.asdict(features.tokenizer),
        "subwords": features.subwords,
        "word_ngrams": features.word_ngrams,
        "buckets": features.buckets,
        "pooling": features.pooling,
        "pruned": features.pruned,
        "loss": parameters.loss,
        "scale": parameters.scale,
        "bias": parameters.bias,
        "record": parameters.record,
    }
    optional: dict[str, NDArray[Any] | None] = {
        "listed": features.listed,
        "tree": parameters.tree if parameters.loss == "hierarchical" else None,
        "log_weights": parameters.log_weights,
        "squared_gradients": parameters.squared_gradients,
    }
    arrays = {
        **vocabulary_arrays("words", features.words),
        **vocabulary_arrays("labels", parameters.labels),
        **matrix_arrays("table", _unpadded(parameters)),
        **matrix_arrays("output", parameters.output),
        **{name: array for name, array in optional.items() if array is not None},
    }
    return NativeFile(KIND, description, arrays)


def _from_native(file: NativeFile) -> Parameters:
    features, labels = _native_features(file), file.vocabulary("labels")
    output = file.matrix("output", len(labels), None)
    loss, tree = file.value("loss", str), NO_TREE
    require(loss in LOSSES, f"it has the unknown loss {loss!r}")
    if loss == "hierarchical":
        tree = file.array("tree", np.int32, len(labels) - 1, 2)
        require(is_tree(tree), "its tree of labels is garbled")
    scale, bias = file.value("scale", float), file.value("bias", float)
    require(0 < scale < math.inf and math.isfinite(bias), "its scale is not a positive number")
    log_weights = file.optional("log_weights", np.float32, len(labels))
    squared_gradients = file.optional("squared_gradients", np.float32, features.rows)
    record = file.value("record", dict)
    for key, kind in _RECORD.items():
        require(isinstance(record.get(key, kind()), kind), f"its {key} is {record.get(key)!r}")
    require(record.get("columns", {}).keys() <= set(REMEMBERED), "it names unknown columns")
    table = file.matrix("table", features.rows, output.shape[1])
    return Parameters(
        features,
        labels,
        table,
        output,
        loss,
        tree,
        scale,
        bias,
        log_weights,
        squared_gradients,
        record,
    )


def _native_features(file: NativeFile) -> Features:
    buckets, word_ngrams = file.value("buckets", int), file.value("word_ngrams", int)
    require(0 <= buckets <= MAX_BUCKETS and 1 <= word_ngrams <= MAX_NGRAM, "bad n-gram settings")
    match file.description.get("subwords"):
        case None:
            subwords = None
        case [int(shortest), int(longest)] if 1 <= shortest <= longest <= MAX_NGRAM:
            subwords = shortest, longest
        case other:
            raise DamagedError(f"its subwords are {other!r}")
    if (listed := file.optional("listed", np.uint32, None)) is not None:
        require((listed[1:] > listed[:-1]).all() and (listed[-1:] < buckets).all(), "bad buckets")
    pooling: Any = file.value("pooling", str)
    require(pooling in ("mean", "normalized"), f"it has the unknown pooling {pooling!r}")
    words, pruned = file.vocabulary("words"), file.value("pruned", bool)
    return Features(
        file.tokenizer(), words, subwords, word_ngrams, buckets, pooling, listed, pruned
    )


def _from_fasttext(file: FastTextFile) -> Parameters:
    arguments, names = file.arguments, file.labels.words
    prefix = LABEL_PREFIX if all(name.startswith(LABEL_PREFIX) for name in names) else ""
    labels = Vocabulary(pack(name.removeprefix(prefix) for name in names), file.labels.counts)
    features = Features(
        Tokenizer("whitespace"),
        file.words,
        arguments.subwords,
        max(arguments.word_ngrams, 1),
        arguments.buckets,
        "mean",
        file.listed,
        file.pruned,
    )
    loss = fasttext.LOSSES[arguments.loss]
    tree = huffman_tree(labels.counts) if loss == "hierarchical" and names else NO_TREE
    record = {"label_prefix": prefix, "fasttext": {**arguments._asdict(), "tokens": file.tokens}}
    return Parameters(features, labels, file.input, file.output, loss, tree, record=record)


def _to_fasttext(parameters: Parameters, path: FilePath) -> FastTextFile:
    features, labels, record = parameters.features, parameters.labels, parameters.record
    if needs_compressing(parameters, path):
        raise InputError(f"{path} can hold this model only if it is quantised; use compress")
    if parameters.loss == "hierarchical" and (parameters.tree != huffman_tree(labels.counts)).any():
        raise InputError(
            f"{path}: fastText's format cannot hold labels that were added to a hierarchical "
            "model; save it as .gramlet"
        )
    settings = record.get("settings", {})
    shortest, longest = features.subwords or (0, 0)
    arguments = Arguments(
        dim=parameters.dim,
        window=5,
        epochs=settings.get("epochs", 5),
        min_count=settings.get("min_count", 1),
        negatives=settings.get("negatives", 5),
        word_ngrams=features.word_ngrams,
        loss={name: code for code, name in fasttext.LOSSES.items()}[parameters.loss],
        model=fasttext.SUPERVISED,
        buckets=features.buckets,
        shortest=shortest,
        longest=longest,
    )
    header = dict(record.get("fasttext", arguments._asdict()))  # A loaded file keeps its own.
    tokens = header.pop("tokens", int(features.words.counts.sum() + labels.counts.sum()))
    prefixed = pack(parameters.label_prefix + name for name in labels.words)
    return FastTextFile(
        Arguments(**header),
        features.words,
        Vocabulary(prefixed, labels.counts),
        tokens,
        _unpadded(parameters),
        parameters.output,
        features.listed,
        features.pruned,
    )
