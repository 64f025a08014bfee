"""A classifier's parameters to and from files: ours, and fastText's."""

import math
from dataclasses import asdict, replace
from typing import Any, cast, get_args

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.huffman import NO_TREE, huffman_tree, is_tree
from gramlet.embedding.stored_features import (
    fasttext_features,
    features_arrays,
    features_description,
    native_features,
)
from gramlet.embedding.tables import dense
from gramlet.engine.texts import pack
from gramlet.errors import InputError, warn
from gramlet.formats import fasttext
from gramlet.formats.fasttext import Arguments, FastTextFile
from gramlet.formats.files import DamagedError, require
from gramlet.formats.matrices import Quantized, unpadded
from gramlet.formats.native import NativeFile, Record, matrix_arrays, vocabulary_arrays
from gramlet.formats.suffixes import is_foreign, output_format
from gramlet.models.classifier.held_out import stored_held_out
from gramlet.models.classifier.parameters import (
    LABEL_PREFIX,
    ClassifierParameters,
    Grading,
    Seen,
    Tuning,
)
from gramlet.models.classifier.reading import REMEMBERED
from gramlet.models.classifier.settings import (
    DEEP_LOSSES,
    DEEP_NOUN,
    REGRESSOR_NOUN,
    Loss,
    check_output,
    inheritable,
)
from gramlet.paths import FilePath, suffix_of
from gramlet.settings import checked, only
from gramlet.sources.settings import InputSettings
from gramlet.text.vocabulary import Vocabulary

KIND, DEEP_KIND, REGRESSOR_KIND = "classifier", "deep classifier", "regressor"


def check_holds(path: FilePath | None, parameters: ClassifierParameters) -> None:
    """Raise unless the format that `path` names can hold this model, at least once quantised."""
    tokenizer, counts = parameters.features.tokenizer, parameters.labels.counts
    if parameters.hidden or parameters.grading:
        output_format(path or "", DEEP_NOUN if parameters.hidden else REGRESSOR_NOUN, ())
    check_output(path, parameters.preset, tokenizer.name, tokenizer.drop_punctuation)
    has_tree = parameters.loss == "hierarchical"
    if is_foreign(path) and has_tree and (parameters.tree != huffman_tree(counts)).any():
        raise InputError(
            f"{path}: fastText's format cannot hold labels that were added to a hierarchical "
            "model; save it as .gramlet"
        )


def needs_compressing(parameters: ClassifierParameters, path: FilePath | None) -> bool:
    """Return whether `path` can hold this model only once it is quantised."""
    is_ftz = suffix_of(path or "") == ".ftz"
    asked = is_ftz or (is_foreign(path) and parameters.features.pruned)
    return asked and not isinstance(parameters.table, Quantized)


def restore(file: NativeFile | FastTextFile) -> ClassifierParameters:
    """Return the classifier in a file, having checked all that kernels will rely on."""
    if isinstance(file, FastTextFile):
        parameters = _from_fasttext(file)
    else:
        read = _from_deep if file.kind == DEEP_KIND else _from_linear
        parameters = _with_record(read(file), file)
    require(len(parameters.labels), "it has no labels")
    require(np.isfinite(dense(parameters.output)).all(), "its weights are not all numbers")
    return parameters


def to_native(parameters: ClassifierParameters) -> NativeFile:
    """Lay out a `classifier`, a `regressor` or a `deep classifier`.

    A `classifier` has:

    - `subwords`, `word_ngrams`, `buckets`: which n-grams are features.
    - `pooling`: `mean` or `normalized`, as `embedding/features.py` states.
    - `words`, `labels`: vocabularies.
    - `listed` (uint32, ascending): the buckets that have a row. It is absent if all do.
    - `pruned`: whether other buckets are left out of the mean, instead of counting as zeros.
    - `table`: a matrix, with a row for each word and then for each bucket or listed bucket.
    - `output`, `scale`, `bias`, `log_weights`: a score is `scale` times a row of `output` times the
      text's vector, plus `bias`, plus the optional `log_weights`.
    - `curve` (4 float32): optional, for sigmoid losses, in place of `scale`. With `s` a row of
      `output` times the text's vector, `t` the best such score and `g(x) = x / (6 + abs(x))`, the
      log odds are `c0·s + c1·g(s) + c2·(s − t) + c3·(g(s) − g(t))`, plus the biases.
    - With the hierarchical loss, `curve` has three numbers and `scale` still applies. With `p` a
      leaf's probability in the tree, `q` has the log odds `c0·logit(p) + c1`. If `c2` is 0, `q` is
      the label's probability. If it is 1, the labels exclude each other, and going from the best
      down, each gets `q` times what those before it have left.
    - `loss`, `tree` (int32): with the hierarchical loss, each inner node's two children. A child is
      an earlier node, or `~label`.
    - `squared_gradients`: optional. It is Adagrad's state, for further training.
    - `record`: also the column names (`text_column` is a list if there are several), and the header
      of any fastText file that it came from. It may hold a `threshold` with the `precision` that it
      was chosen for, and `held_out`: a list of measure, value, low, high, examples, guess and
      baseline.
    - `seen` (uint8, at most 16 KB): optional, with a hashed bit for each training text. It holds
      the first of the record's `seen_slots` bits.

    A `regressor` is the same, with the loss `squared` and one label. Its fields `mean`,
    `deviation`, `lowest` and `highest` describe the training grades. A text's value is `mean +
    deviation · score`, cut off at `lowest` and `highest`.

    A `deep classifier` has `hidden_layers`, `loss`, `words`, `labels` and a network.
    """
    file = (_to_deep if parameters.hidden else _to_linear)(parameters)
    description = {**file.description, "loss": parameters.loss, "record": stored_record(parameters)}
    arrays = file.arrays | vocabulary_arrays("labels", parameters.labels)
    if parameters.seen:
        arrays["seen"] = parameters.seen.bits
    return NativeFile(file.kind, description, arrays)


def stored_record(parameters: ClassifierParameters) -> dict[str, Any]:
    """Return a file's `record`, which holds several fields beside the settings and the history."""
    record = {**parameters.record, "examples": parameters.examples, "columns": parameters.columns}
    if parameters.label_prefix != LABEL_PREFIX:
        record["label_prefix"] = parameters.label_prefix
    if parameters.fasttext_header:
        arguments, tokens = parameters.fasttext_header
        record["fasttext"] = {**arguments._asdict(), "tokens": tokens}
    if parameters.tuning:
        record["tuning"] = parameters.tuning._asdict()
    if parameters.threshold:
        record["threshold"] = parameters.threshold
    if parameters.precision is not None:
        record["precision"] = parameters.precision
    if parameters.held_out:
        record["held_out"] = list(parameters.held_out)
    if parameters.seen:
        record["seen_slots"] = parameters.seen.slots
    return record


def _with_record(parameters: ClassifierParameters, file: NativeFile) -> ClassifierParameters:
    record = file.record(columns=dict, examples=int, label_prefix=str, fasttext=dict)
    file.record(threshold=float, precision=float, held_out=list, seen_slots=int)
    require(0 <= record.get("threshold", 0) <= 1, "its threshold is not a probability")
    bits, slots = file.optional("seen", np.uint8, None), record.get("seen_slots", 0)
    require(bits is None or 0 < 8 * len(bits) <= slots < 2**63, "its marks of texts are garbled")
    require(record.get("columns", {}).keys() <= set(REMEMBERED), "it names unknown columns")
    header = dict(record.get("fasttext", {}))
    tokens = header.pop("tokens", 0)
    try:
        return replace(
            parameters,
            examples=record.get("examples", 0),
            inherited=inheritable(record.get("settings", {})),
            columns=checked(InputSettings, record.get("columns", {})),
            label_prefix=record.get("label_prefix", LABEL_PREFIX),
            fasttext_header=(Arguments(**header), tokens) if header else None,
            tuning=Tuning(**record["tuning"]) if "tuning" in record else None,
            threshold=record.get("threshold", 0.0),
            precision=record.get("precision"),
            held_out=stored_held_out(record["held_out"]) if "held_out" in record else None,
            seen=None if bits is None else Seen(bits, slots),
            record=only(Record, record),
        )
    except (TypeError, InputError) as error:
        raise DamagedError(f"its record is garbled: {error}") from None


def _loss_in(file: NativeFile, known: tuple[str, ...]) -> Loss:
    loss = file.value("loss", str)
    require(loss in known, f"it has the unknown loss {loss!r}")
    return cast(Loss, loss)


def _to_linear(parameters: ClassifierParameters) -> NativeFile:
    optional = {
        "tree": parameters.tree if parameters.loss == "hierarchical" else None,
        "curve": np.array(parameters.curve, np.float32) if parameters.curve else None,
        "log_weights": parameters.label_biases,
        "squared_gradients": parameters.squared_gradients,
    }
    arrays = {
        **features_arrays(parameters.features),
        **matrix_arrays("table", unpadded(parameters.table, parameters.dim)),
        **matrix_arrays("output", parameters.output),
        **{name: array for name, array in optional.items() if array is not None},
    }
    calibration = {"scale": parameters.scale, "bias": parameters.bias}
    description = features_description(parameters.features) | calibration
    if parameters.grading:
        return NativeFile(REGRESSOR_KIND, description | parameters.grading._asdict(), arrays)
    return NativeFile(KIND, description, arrays)


def _grading_in(file: NativeFile, labels: Vocabulary) -> Grading:
    grading = Grading(*(file.value(name, float) for name in Grading._fields))
    is_ordered = grading.lowest <= grading.mean <= grading.highest and grading.deviation > 0
    require(np.isfinite(grading).all() and is_ordered, "its range of grades is garbled")
    require(len(labels) == 1, "it has several outputs")
    return grading


def _from_linear(file: NativeFile) -> ClassifierParameters:
    features, labels = native_features(file), file.vocabulary("labels")
    grading = _grading_in(file, labels) if file.kind == REGRESSOR_KIND else None
    loss = _loss_in(file, ("squared",) if grading else get_args(Loss))
    output, tree = file.matrix("output", len(labels), None), NO_TREE
    if loss == "hierarchical":
        tree = file.array("tree", np.int32, len(labels) - 1, 2)
        require(is_tree(tree), "its tree of labels is garbled")
    scale, bias = file.value("scale", float), file.value("bias", float)
    require(0 < scale < math.inf and math.isfinite(bias), "its scale is not a positive number")
    curve = file.optional("curve", np.float32, 3 if loss == "hierarchical" else 4)
    require(curve is None or np.isfinite(curve).all(), "its curve is not all numbers")
    if curve is not None and loss == "hierarchical":
        require(curve[0] > 0 and curve[2] in (0, 1), "its curve is garbled")
    table = file.matrix("table", features.rows, output.shape[1])
    return replace(
        ClassifierParameters(features, labels, table, output, loss, tree, scale, bias),
        curve=() if curve is None else tuple(curve.tolist()),
        label_biases=file.optional("log_weights", np.float32, len(labels)),
        squared_gradients=file.optional("squared_gradients", np.float32, features.rows),
        grading=grading,
    )


def _to_deep(parameters: ClassifierParameters) -> NativeFile:
    """The arrays have the names that PyTorch gives them."""
    features, last = parameters.features, (parameters.output, parameters.label_biases)
    arrays = vocabulary_arrays("words", features.words)
    arrays |= matrix_arrays("network.table.weight", parameters.table)
    for number, (weights, biases) in enumerate([*parameters.hidden, last]):
        arrays |= matrix_arrays(f"network.layers.{number}.weight", weights)
        arrays[f"network.layers.{number}.bias"] = np.asarray(biases)
    description = {"tokenizer": asdict(features.tokenizer), "hidden_layers": len(parameters.hidden)}
    return NativeFile(DEEP_KIND, description, arrays)


def _from_deep(file: NativeFile) -> ClassifierParameters:
    words, labels = file.vocabulary("words"), file.vocabulary("labels")
    loss, depth = _loss_in(file, DEEP_LOSSES), file.value("hidden_layers", int)
    require(len(words) and depth > 0, "it has no words or layers")
    table, layers = file.matrix("network.table.weight", len(words), None), []
    dim = table.shape[1]
    for number in range(depth + 1):
        name, width = f"network.layers.{number}", dim if number < depth else len(labels)
        biases = file.array(f"{name}.bias", "f4", width)
        layers.append((file.matrix(f"{name}.weight", width, dim), biases))
    arrays = file.arrays.values()
    require(all(np.isfinite(each).all() for each in arrays), "its weights are not all numbers")
    output, biases = layers.pop()
    features = Features(file.tokenizer(), words, None, 1, 0, "mean")
    hidden = tuple((dense(weights), added) for weights, added in layers)
    return ClassifierParameters(
        features, labels, table, output, loss, label_biases=biases, hidden=hidden
    )


def _from_fasttext(file: FastTextFile) -> ClassifierParameters:
    names, loss = file.labels.words, cast(Loss, fasttext.LOSSES[file.arguments.loss])
    prefix = LABEL_PREFIX if all(name.startswith(LABEL_PREFIX) for name in names) else ""
    labels = Vocabulary(pack(name.removeprefix(prefix) for name in names), file.labels.counts)
    tree = huffman_tree(labels.counts) if loss == "hierarchical" and names else NO_TREE
    return replace(
        ClassifierParameters(fasttext_features(file), labels, file.input, file.output, loss, tree),
        label_prefix=prefix,
        fasttext_header=(file.arguments, file.tokens),
    )


def to_fasttext(parameters: ClassifierParameters, path: FilePath) -> FastTextFile:
    check_holds(path, parameters)
    if needs_compressing(parameters, path):
        raise InputError(f"{path} can hold this model only if it is quantised; use compress")
    if parameters.threshold:
        message = "%s: fastText's format cannot hold the threshold, so give %s when predicting"
        warn(message, path, parameters.threshold)
    features, labels, settings = parameters.features, parameters.labels, parameters.inherited
    shortest, longest = features.subwords or (0, 0)
    arguments = Arguments(
        dim=parameters.dim,
        window=5,
        epochs=settings.get("epochs", 5),
        min_count=settings.get("min_count", 1),
        negatives=settings.get("negatives", 5),
        word_ngrams=features.word_ngrams,
        loss=fasttext.LOSS_CODES[parameters.loss],
        model=fasttext.SUPERVISED,
        buckets=features.buckets,
        shortest=shortest,
        longest=longest,
    )
    tokens = int(features.words.counts.sum() + labels.counts.sum())
    arguments, tokens = parameters.fasttext_header or (arguments, tokens)
    prefixed = pack(parameters.label_prefix + name for name in labels.words)
    return FastTextFile(
        arguments,
        features.words,
        Vocabulary(prefixed, labels.counts),
        tokens,
        unpadded(parameters.table, parameters.dim),
        parameters.output,
        features.listed,
        features.pruned,
    )
