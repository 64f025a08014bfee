"""Making a classifier small: prune its rows, train the rest again, and quantise them."""

import json
from dataclasses import dataclass, replace

import numpy as np

from gramlet.embedding.quantization import quantize, quantized_bytes, row_norms
from gramlet.embedding.tables import dense
from gramlet.engine.arrays import Ints
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.formats.matrices import Matrix
from gramlet.formats.suffixes import is_foreign
from gramlet.models.classifier.calibration import SIGMOID_LOSSES
from gramlet.models.classifier.config import linear_config, settings_after
from gramlet.models.classifier.examples import Examples
from gramlet.models.classifier.initial import trainable_copy
from gramlet.models.classifier.parameters import LABEL_PREFIX, ClassifierParameters
from gramlet.models.classifier.recalibration import recalibrated, regraded, with_precision_kept
from gramlet.models.classifier.settings import ClassifierSettings
from gramlet.models.classifier.storage import stored_record, to_native
from gramlet.models.classifier.training import Monitor, fit
from gramlet.paths import FilePath
from gramlet.settings import checked, only
from gramlet.text.ngrams import END_OF_LINE

_USUAL_BYTES = 5_000_000
_USUAL_BYTES_A_LABEL = 500  # Past 10,000 labels, they alone would soon fill the usual size.
_HEADER_BYTES = 2500  # our format's description and list of arrays, less the record
_ARRAY_BYTES = 200  # the most that one array adds to that list


@dataclass(frozen=True, kw_only=True)
class ClassifierCompressionConfig:
    max_size: int | None = None
    max_rows: int | None = None
    subvector_width: int = 2
    epochs: int | None = None  # For this and the rate, None leaves it to the model.
    learning_rate: float | None = None
    threads: int | None = None
    seed: int = 0


def compress(
    parameters: ClassifierParameters, examples: Examples | None, config: ClassifierCompressionConfig
) -> ClassifierParameters:
    if seen := parameters.seen:  # The marks of the training texts get a hundredth of the room.
        room = (config.max_size or _USUAL_BYTES) // 100
        parameters = replace(
            parameters, seen=seen._replace(bits=seen.bits[:room]) if room >= _ARRAY_BYTES else None
        )
    small, threads = pruned(parameters, config), thread_count(config.threads)
    if examples is not None:
        small = _retrained(small, examples, config)
    bias = small.bias
    width = min(config.subvector_width, small.dim)
    table = quantize(dense(small.table)[:, : small.dim], width, config.seed, threads)
    output: Matrix = small.output
    if _output_bytes(small) < dense(output).nbytes:
        output = quantize(dense(output), min(2, small.dim), config.seed, threads)
    small = replace(
        _without_history(parameters),
        features=small.features,
        table=table,
        output=output,
        label_biases=small.label_biases,
        squared_gradients=None,
        held_out=None,
    )
    if parameters.grading:
        # Training again has left the rows centred. Without that, made-up texts must do.
        return (
            replace(small, bias=bias)
            if examples
            else regraded(small, parameters, config.seed, threads)
        )
    # Only the gramlet preset was calibrated in the first place.
    if parameters.preset == "gramlet":
        small = recalibrated(small, parameters, config.seed, threads)
    return with_precision_kept(small, parameters, config.seed, threads)


def largest_file(parameters: ClassifierParameters, path: FilePath | None) -> int:
    """Return a bound on the bytes that saving to `path` writes."""
    file, buckets = to_native(parameters), parameters.features.buckets
    size = sum(array.nbytes + _ARRAY_BYTES for array in file.arrays.values())
    size += _escaped_bytes(file.description) + len(LABEL_PREFIX) * len(parameters.labels)
    return size + 4 * parameters.dim * buckets * is_foreign(path)


def _escaped_bytes(value: object) -> int:
    """Our format holds its description as JSON inside a string of JSON."""
    return len(json.dumps(json.dumps(value)))


def _without_history(parameters: ClassifierParameters) -> ClassifierParameters:
    return replace(parameters, record=parameters.record | {"history": []})


def _output_bytes(parameters: ClassifierParameters) -> int:
    """Quantising the output costs some accuracy, so it is done only where it halves the size."""
    labels, dim = parameters.output.shape
    quantized = quantized_bytes(labels, dim, 2)
    return quantized if 2 * quantized < 4 * labels * dim else 4 * labels * dim


def rows_to_keep(parameters: ClassifierParameters, config: ClassifierCompressionConfig) -> Ints:
    """Return the longest rows that fit the limits in either format, in ascending order."""
    features, labels, dim = parameters.features, parameters.labels, parameters.dim
    lengths = row_norms(dense(parameters.table)[:, :dim])
    if parameters.has_clustered_tree and parameters.squared_gradients is not None:
        # Its common features learn slowly and stay short, but count in many texts.
        lengths *= np.sqrt(parameters.squared_gradients)
    end_of_line = features.words.ids([END_OF_LINE])
    lengths[end_of_line[end_of_line >= 0]] = np.inf
    ranked = np.argsort(-lengths)[: config.max_rows]
    if config.max_size is None and config.max_rows:
        return np.sort(ranked)

    code_books = quantized_bytes(0, dim, config.subvector_width)
    codes = quantized_bytes(1, dim, config.subvector_width) - code_books
    # Beside its codes, an n-gram has its bucket, and in fastText's format its place too.
    costs = np.full(features.rows, codes + (4 if features.pooling == "normalized" else 8))
    # A word has its count, its offset and its spelling.
    costs[: len(features.words)] = codes + 16 + np.diff(features.words.texts.offsets)
    notes = [stored_record(_without_history(parameters)), features.tokenizer.user_words]
    fixed = _HEADER_BYTES + _escaped_bytes(notes) + _output_bytes(parameters)
    fixed += len(parameters.seen.bits) + _ARRAY_BYTES if parameters.seen else 0
    fixed += _ARRAY_BYTES * bool(parameters.grading)
    fixed += code_books + parameters.tree.nbytes
    fixed += _ARRAY_BYTES * (parameters.preset == "gramlet" and parameters.loss in SIGMOID_LOSSES)
    fixed += _ARRAY_BYTES * parameters.has_clustered_tree
    fixed += len(labels.texts.data) + (10 + len(LABEL_PREFIX)) * len(labels)
    if parameters.hidden:
        fixed += sum(each.nbytes + _ARRAY_BYTES for layer in parameters.hidden for each in layer)
        fixed += 4 * len(labels)
    sizes, limit = fixed + np.cumsum(costs[ranked]), config.max_size
    if limit is None:
        limit = max(_USUAL_BYTES, _USUAL_BYTES_A_LABEL * len(labels))
    if sizes[0] > limit:
        raise InputError(
            f"this model cannot fit in {limit:,} bytes: its labels and code books alone take "
            f"{sizes[0]:,}; give a larger --max-size, or train with a smaller --dim"
        )
    return np.sort(ranked[sizes <= limit])


def pruned(
    parameters: ClassifierParameters, config: ClassifierCompressionConfig
) -> ClassifierParameters:
    """Return the model with only its `rows_to_keep`, and with no matrix quantised."""
    parameters = replace(parameters, table=dense(parameters.table), output=dense(parameters.output))
    features, rows = parameters.features, rows_to_keep(parameters, config)
    if len(rows) < features.rows:
        words, ngrams = np.split(rows, [np.searchsorted(rows, len(features.words))])
        ngrams = ngrams - len(features.words)
        listed = ngrams.astype(np.uint32) if features.listed is None else features.listed[ngrams]
        features = replace(features, words=features.words.take(words), listed=listed)
        sums = parameters.squared_gradients
        table, sums = dense(parameters.table)[rows], None if sums is None else sums[rows]
        parameters = replace(parameters, table=table, squared_gradients=sums)
    # fastText's format can list buckets only for a model that ignores the rest.
    ignores_rest = features.pooling == "mean" and features.listed is not None
    return replace(parameters, features=replace(features, pruned=ignores_rest))


def _retrained(
    small: ClassifierParameters, examples: Examples, config: ClassifierCompressionConfig
) -> ClassifierParameters:
    if (small.labels.ids(examples.labels.texts) < 0).any():
        stranger = min(set(examples.labels.words) - set(small.labels.words))
        raise InputError(f"{examples.name} has the label {stranger!r}, which the model lacks")
    settings = checked(ClassifierSettings, only(ClassifierSettings, vars(config)))
    if small.preset == "fasttext":  # The rows need only adjust. These are fastText's values.
        settings = ClassifierSettings(epochs=5, learning_rate=0.05) | settings
    start = trainable_copy(small, small.features, small.dim)
    return fit(start, examples, linear_config(settings_after(settings, small)), Monitor())
