"""The parameters that training starts from: fresh, on pretrained vectors, or an earlier model's."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.huffman import NO_TREE, grafted, huffman_tree
from gramlet.embedding.pretrained import Pretrained
from gramlet.embedding.quantization import row_norms
from gramlet.embedding.rows import copy_rows, randomize, shares_buckets
from gramlet.embedding.tables import dense
from gramlet.engine.arrays import Floats, Ids, Ints, aligned_zeros
from gramlet.engine.simd import padded
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.models.classifier.bags import make_bags
from gramlet.models.classifier.config import MANY_LABELS, ClassifierConfig
from gramlet.models.classifier.examples import Examples
from gramlet.models.classifier.label_tree import with_neighbours
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.selection import select_features
from gramlet.models.classifier.settings import AnyLoss
from gramlet.models.classifier.splits import split_to_calibrate
from gramlet.models.classifier.validation import Validation, enough_to_calibrate
from gramlet.text.ngrams import hashing
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

WIDEST = 256
"""The largest default `dim`. Up to this many labels, each has a column of the table to itself."""

_FEW_TEXTS = 0.01  # Up to this share may have several labels, and still one is predicted.
_TABLE_BYTES = 135_000_000
_ROWS_PER_LABEL = 8  # However small the table, each label needs some features of its own.
_NODE_LENGTH = 4  # Nodes of a clustered tree start long, so that they stay distinct as they learn.


def working_table(rows: int, dim: int, pooling: str) -> Floats:
    """Return zeros to train in. With Adagrad, a row ends in its sum of squares and its own rate."""
    return aligned_zeros(rows, padded(dim + 2 * (pooling == "normalized")))


def labels_and_loss(examples: Examples, loss: AnyLoss | None) -> tuple[Vocabulary, AnyLoss]:
    """Return a new model's labels, and `loss` or else the one that suits the examples."""
    if len(labels := examples.labels.by_count()) < 2 and loss != "squared":
        raise InputError(
            f"{examples.name}: every example has the label {labels.words[0]!r}; "
            "a classifier needs at least two labels"
        )
    several = np.mean(np.diff(examples.targets.offsets) != 1) > _FEW_TEXTS
    return labels, loss or ("one-vs-all" if several else "softmax")


def fresh(
    examples: Examples,
    tokenizer: Tokenizer,
    config: ClassifierConfig,
    pretrained: Pretrained | None,
) -> ClassifierParameters:
    """Return an untrained model."""
    labels, loss = labels_and_loss(examples, config.loss)
    adaptive = config.preset == "gramlet"
    dim = config.dim or min(len(labels), WIDEST)
    generator = np.random.default_rng(config.seed)
    is_clustered = adaptive and loss == "hierarchical" and len(labels) > MANY_LABELS

    def trained_first() -> Ints:
        usable = examples.usable_with(loss).weighted()
        enough = enough_to_calibrate(len(labels), is_clustered)
        return split_to_calibrate(usable, enough, config.seed)[0].members

    static = pretrained.static if pretrained else None
    inherited = pretrained.features if pretrained and not static else None
    features = _features(examples, trained_first, tokenizer, config, dim, inherited)
    features = _with_words(features, pretrained, dim)
    table = working_table(features.rows + (static.dim if static else 0), dim, features.pooling)
    if not adaptive:
        randomize(table[: len(features.words), :dim], generator)
    if pretrained and not static:
        copy_rows(pretrained.features, pretrained.table, features, table)

    output = _first_outputs(len(labels), dim, 0, generator) * np.float32(adaptive)
    tree = huffman_tree(labels.counts) if loss == "hierarchical" else NO_TREE
    model = ClassifierParameters(features, labels, table, output, loss, tree, static=static)
    if is_clustered:
        # The trainer clusters the labels, once it knows which examples are held out.
        exclusive = np.mean(np.diff(examples.targets.offsets) > 1) <= _FEW_TEXTS
        return replace(model, output=_NODE_LENGTH * output, curve=(1.0, 0.0, float(exclusive)))
    return model


def extended(
    earlier: ClassifierParameters,
    examples: Examples,
    config: ClassifierConfig,
    pretrained: Pretrained | None,
) -> ClassifierParameters:
    """Return a copy of `earlier` to train in, with the new features and labels of `examples`."""
    adaptive = earlier.features.pooling == "normalized"
    labels = earlier.labels.merged(examples.labels.by_count())
    old, added = len(earlier.labels), len(labels) - len(earlier.labels)
    widens = adaptive and not earlier.has_clustered_tree
    dim = max(earlier.dim, min(earlier.dim + added, WIDEST)) if widens else earlier.dim
    known = earlier.features
    features = _features(examples, lambda: examples.members, known.tokenizer, config, dim, known)

    output = np.zeros((len(labels), dim), np.float32)
    output[:old, : earlier.dim] = dense(earlier.output)
    if adaptive:
        output[old:] = _first_outputs(added, dim, earlier.dim, np.random.default_rng(config.seed))
    tree = earlier.tree
    if earlier.has_clustered_tree:
        hosts = _nearest_labels(earlier, examples, labels, thread_count(config.threads))
        tree, output = with_neighbours(tree, hosts), np.roll(output, added, axis=0)
        output[:added] *= _NODE_LENGTH
    elif earlier.loss == "hierarchical":
        labels.counts[:old] = earlier.labels.counts  # fastText's format derives the tree from them.
        tree = grafted(tree, labels.counts[old:]) if added else tree
    biases = earlier.label_biases
    grown = replace(
        earlier,
        labels=labels,
        output=output,
        tree=tree,
        label_biases=None if biases is None else np.pad(biases, (0, added)),
        examples=earlier.examples or int(earlier.labels.counts.sum()),
        fasttext_header=None,
        threshold=0.0,
        precision=None,
        held_out=None,
        static=pretrained.static if pretrained else None,
    )
    return trainable_copy(grown, _with_words(features, pretrained, dim), earlier.dim)


def _nearest_labels(
    earlier: ClassifierParameters, examples: Examples, labels: Vocabulary, threads: int
) -> Ids:
    """Return, for each of `labels` that `earlier` lacks, what it predicts for one of its texts."""
    targets, texts = examples.targets_among(labels), np.zeros(len(labels), np.int64)
    texts[targets.labels] = targets.owners
    firsts = replace(examples, members=texts[len(earlier.labels) :])
    bags = make_bags(earlier.features, examples.corpus, threads)
    return Validation(firsts, bags, earlier).ranking(earlier, 1).labels[:, 0]


def trainable_copy(
    parameters: ClassifierParameters, features: Features, columns: int
) -> ClassifierParameters:
    """Return `parameters` ready to train, with rows for `features` copied from those it has."""
    extra = parameters.static.dim if parameters.static else 0
    table = working_table(features.rows + extra, parameters.dim, features.pooling)
    copy_rows(parameters.features, dense(parameters.table)[:, :columns], features, table)
    if (sums := parameters.squared_gradients) is not None:
        copy_rows(parameters.features, sums[:, None], features, table[:, parameters.dim :])
    return replace(parameters, features=features, table=table, squared_gradients=None)


def is_full(model: ClassifierParameters, examples: Examples) -> bool:
    """Return whether some features of the examples may have found no room in the table."""
    is_bounded = model.preset == "gramlet"
    return is_bounded and model.features.rows >= _most_rows(examples, model.dim)


def _most_rows(examples: Examples, dim: int) -> int:
    budget = max(_TABLE_BYTES, 4 * len(examples.corpus.ids)) // (4 * dim + 8)
    return max(budget, _ROWS_PER_LABEL * len(examples.labels))


def _features(
    examples: Examples,
    trained_first: Callable[[], Ints],
    tokenizer: Tokenizer,
    config: ClassifierConfig,
    dim: int,
    inherited: Features | None,
) -> Features:
    """`trained_first` returns the texts that are trained on before the others judge the model."""
    corpus, adaptive = examples.corpus.head(examples.size), config.preset == "gramlet"
    most_rows = _most_rows(examples, dim) if adaptive else None

    def held_out() -> Ints:
        return np.setdiff1d(np.arange(examples.size), trained_first(), assume_unique=True)

    shape = config.subwords, config.word_ngrams, config.buckets
    threads = thread_count(config.threads)
    words, listed = select_features(
        corpus, hashing(*shape, adaptive), config.min_count, most_rows, threads, held_out
    )
    features = Features(tokenizer, words, *shape, "normalized" if adaptive else "mean", listed)
    if inherited is None:
        return features
    features = replace(features, words=words.merged(inherited.words.distinct()).by_count())
    if not shares_buckets(inherited, features):
        return features
    if inherited.listed is None:
        return replace(features, listed=None)
    return replace(features, listed=np.union1d(listed, inherited.listed), pruned=inherited.pruned)


def _with_words(features: Features, pretrained: Pretrained | None, dim: int) -> Features:
    """Return `features` with the whole words of any static embedding, as seen in no example."""
    if not (pretrained and pretrained.static):
        return features
    words = pretrained.features.words  # A tokenizer lists them roughly by frequency.
    count = min(len(words), _TABLE_BYTES // (4 * dim + 8))
    unseen = Vocabulary(words.texts.between(0, count), np.zeros(count, np.int64))
    return replace(features, words=features.words.merged(unseen))


def _first_outputs(count: int, dim: int, taken: int, generator: np.random.Generator) -> Floats:
    """Return unit rows for `count` labels: one-hot past column `taken` if they fit, or random."""
    if taken + count <= dim:
        return np.eye(count, dim, taken, np.float32)
    codes = generator.standard_normal((count, dim), np.float32)
    unit: Floats = codes / row_norms(codes)[:, None]
    return unit
