"""fastText's dictionary and first weights, trained by our kernels."""

import math
import sys
from dataclasses import replace

import numpy as np

from gramlet.embedding.rows import randomize
from gramlet.embedding.tables import dense
from gramlet.emulation.fasttext.arguments import Args, loss_name, model_name
from gramlet.emulation.fasttext.lines import TrainingText, opening, starting_with
from gramlet.emulation.fasttext.word_training import fit_words
from gramlet.engine.arrays import aligned_zeros, sorted_distinct
from gramlet.engine.simd import padded
from gramlet.errors import DivergedError, InputError
from gramlet.formats.fasttext import FastTextFile
from gramlet.models.base import load
from gramlet.models.classifier import storage
from gramlet.models.classifier.config import linear_config
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.selection import select_features
from gramlet.models.classifier.settings import ClassifierSettings
from gramlet.models.classifier.training import Monitor, fit
from gramlet.models.words.model import WordVectors
from gramlet.settings import checked
from gramlet.text.ngrams import hashing, subwords_of
from gramlet.text.vocabulary import Vocabulary


class NotANumberError(DivergedError, RuntimeError):
    """Training diverged. Scripts that search for a learning rate catch a `RuntimeError`."""


def train(args: Args) -> tuple[FastTextFile, Args]:
    """Return a trained model, and the arguments that it went by."""
    args, classifies = args.for_training(), args.model is model_name.supervised
    pretrained = read_pretrained(args)
    text = TrainingText.read(args.input, args.label, ends=not classifies)
    file = untrained(text, args, pretrained)
    del pretrained
    if args.verbose > 0:
        print(f"Read {text.tokens // 10**6}M words", file=sys.stderr)
        print(f"Number of words:  {len(file.words)}", file=sys.stderr)
        print(f"Number of labels: {len(file.labels)}", file=sys.stderr)
    return trained(file, text, args), args


def read_pretrained(args: Args) -> WordVectors | None:
    if not args.pretrainedVectors:
        return None
    with opening(args.pretrainedVectors, "loading"):
        vectors = load(args.pretrainedVectors)
    if not isinstance(vectors, WordVectors):
        raise InputError(f"{args.pretrainedVectors} holds no word vectors; expected a .vec file")
    if vectors.dim != args.dim:
        found = f"Dimension of pretrained vectors ({vectors.dim})"
        raise InputError(f"{found} does not match dimension ({args.dim})!")
    return vectors


def untrained(text: TrainingText, args: Args, pretrained: WordVectors | None) -> FastTextFile:
    """Return a model whose input matrix can be trained in place. Only buckets in use get a row."""
    header, classifies, running = args.header(), args.model is model_name.supervised, args.running()
    words, tokens = text.corpus.vocabulary.by_count(max(args.minCount, 1)), text.tokens
    real_words = len(words) - np.count_nonzero(words.ids(["</s>"]) >= 0)
    if not len(words) or (real_words < 2 and not classifies):
        raise InputError(f"{text.name}: Empty vocabulary. Try a smaller -minCount value.")
    if pretrained:
        names = pretrained.parameters.features.words.texts
        usable = np.flatnonzero(~starting_with(names, args.label))  # No label may be a word too.
        known = names.take(usable)
        words = words.merged(Vocabulary(known, np.ones(known.size, np.int64))).by_count()
        tokens += known.size

    ngrams = hashing(header.subwords, max(header.word_ngrams, 1), header.buckets)
    if classifies:
        listed = select_features(text.corpus, ngrams, 1, None, running["threads"])[1]
    else:
        listed = sorted_distinct(subwords_of(ngrams, words.texts)[0])
    table = aligned_zeros(len(words) + len(listed), padded(args.dim))
    randomize(table[: len(words), : args.dim], np.random.default_rng(running["seed"]))
    if pretrained:
        table[words.ids(known), : args.dim] = pretrained.vectors[usable]
    labels = text.labels.by_count(args.minCountLabel)
    output = np.zeros((len(labels if classifies else words), args.dim), np.float32)
    return FastTextFile(
        header, words, labels, tokens, table, output, listed, label_prefix=args.label
    )


def trained(
    file: FastTextFile, text: TrainingText, args: Args, deadline: float = math.inf
) -> FastTextFile:
    """Train `file.input` in place. A classifier raises `TimeoutError` once past `deadline`."""
    classifies = args.model is model_name.supervised
    if classifies and args.pretrainedVectors and not len(text.labels):
        return file  # This is how people turn a `.vec` file into a `.bin`.
    examples = text.examples(file.labels, args.label) if classifies else None
    if not (args.epoch and args.lr):
        return file
    settings = {"epochs": args.epoch, "learning_rate": max(args.lr, 1e-9), **args.running()}
    settings |= {"negatives": args.neg} if args.loss is loss_name.ns else {}
    history: list[dict[str, float]] = []
    try:
        if examples is None:
            output, history = fit_words(file, text, args, settings)
        else:
            config = linear_config(checked(ClassifierSettings, {"preset": "fasttext", **settings}))
            config = replace(config, pretrained=args.pretrainedVectors or None)
            monitor = Monitor(on_epoch=history.append, deadline=deadline)
            output = dense(fit(classifier_of(file), examples, config, monitor).output)
    except DivergedError:
        message = f"Encountered NaN. An lr of {args.lr:g} is too high; try {args.lr / 4:g}"
        raise NotANumberError(message) from None
    if args.verbose > 0 and history:
        loss = np.mean([epoch["loss"] for epoch in history])
        print(f"Progress: 100.0% lr:  0.000000 avg.loss: {loss:9.6f}", file=sys.stderr)
    return replace(file, output=output)


def classifier_of(file: FastTextFile) -> ClassifierParameters:
    """Return a classifier whose labels keep their prefix."""
    return replace(storage.restore(file), labels=file.labels)
