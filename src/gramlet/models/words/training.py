"""Training word vectors: from text, from an earlier model, or from a checkpoint.

For skip-gram and CBOW, a line may be of any length. Windows stop at its ends, and every 10,000
tokens. Lines are shuffled in each epoch, and the words of a window share their negatives. The rate
falls to zero along a parabola. An epoch's loss is the mean over all its predictions. The loss `nce`
fixes its biases at the words' frequencies, and fastText's `negative_power` is 0.5.

By default the epochs are 50 million tokens' worth, from 5 to 40. Under 500,000 tokens, `subsample`
rises from 0.0001 to as much as 0.01.

With `start_from`, an old word moves only by the new text's share of its count, so a little text
cannot undo a lot. A tree's output layer starts again, as does that of a file that holds none.
"""

import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from gramlet.cluster_steps import ClusterSteps, check_cluster
from gramlet.embedding import window_training as training
from gramlet.embedding import word_storage as storage
from gramlet.embedding.features import Features
from gramlet.embedding.rows import copy_rows, randomize
from gramlet.embedding.tables import dense, padded_copy
from gramlet.embedding.window_training import OnEpoch, Position
from gramlet.embedding.windows import MEAN, SEPARATE
from gramlet.embedding.word_parameters import TrainedWith, WordParameters
from gramlet.engine.arrays import aligned_zeros, sorted_distinct
from gramlet.engine.progress import progress
from gramlet.engine.simd import padded
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, refuse
from gramlet.formats.detect import read_model_file
from gramlet.formats.files import check_writable, checking
from gramlet.formats.native import NativeFile, Record, write_native
from gramlet.formats.suffixes import is_foreign
from gramlet.formats.word2vec import checked_words
from gramlet.models.words import baskets
from gramlet.models.words.settings import (
    COUNT_METHODS,
    WINDOW_METHODS,
    WordConfig,
    WordSettings,
    word_config,
)
from gramlet.paths import FilePath
from gramlet.settings import check_agreement, checked, only, resolve
from gramlet.sources.read import Source, source_name
from gramlet.sources.settings import InputConfig
from gramlet.sources.token_lists import default_tokenizer
from gramlet.sources.unlabelled import read_texts
from gramlet.sources.user_dictionary import tokenizer_for
from gramlet.stores.url import locate
from gramlet.text.corpus import Corpus, build_corpus
from gramlet.text.ngrams import hashing, subwords_of
from gramlet.text.phrase_learning import join_corpus, learn_phrases
from gramlet.text.phrases import PhraseJoiner
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.unsegmented import check_segmented
from gramlet.text.vocabulary import Vocabulary

Trainer = Callable[[Corpus, Features, WordConfig, OnEpoch], WordParameters]
"""Gives the words of `Features` their vectors, and records its `history`."""
AfterEpoch = Callable[[WordParameters], object] | None


def train(
    source: Source,
    settings: WordSettings,
    earlier: WordParameters | None,
    on_epoch: OnEpoch,
    for_file: FilePath | None,
    ray: ClusterSteps | None,
    vocabulary: Iterable[object] | None = None,
    after_epoch: AfterEpoch = None,
) -> WordParameters:
    check_cluster(ray)
    inherited = _inherited(settings, earlier) if earlier else {}
    # Mistakes are refused before the text is read, which then settles the last defaults.
    config, reading = word_config(settings, inherited, tokens=1), resolve(InputConfig, settings)
    if trainer := _trainer(config.method):
        given = {"ray": ray, "after_epoch": after_epoch, "vocabulary": vocabulary}
        refuse((name for name in given if given[name] is not None), f"the method {config.method}")
    if vocabulary is not None and "min_count" in settings and not config.phrases:
        refuse(["min_count"], "a given vocabulary")
    if config.checkpoint:
        check_writable(config.checkpoint)
    defaults, batches = default_tokenizer(read_texts(source, reading), settings)
    # Other programs' files hold no tokenizer, and their readers split at white space.
    assumes_spaces = is_foreign(for_file) and not (earlier or defaults or "tokenizer" in settings)
    if earlier and earlier.features.tokenizer != Tokenizer("whitespace"):
        tokenizer = earlier.features.tokenizer  # New words must be spelt as the old ones were.
    else:
        inherited |= {"tokenizer": "whitespace"} if assumes_spaces else defaults
        tokenizer = tokenizer_for(word_config(settings, inherited, tokens=1), reading.encoding)
    corpus, name = build_corpus(batches, tokenizer), source_name(source)
    if assumes_spaces:
        check_segmented(corpus, name, refuse=True)

    threads, phrases = thread_count(config.threads), earlier.phrases if earlier else PhraseJoiner()
    for pairs in phrases.passes:
        corpus = join_corpus(corpus, tokenizer, pairs, threads)
    if config.phrases and not earlier:
        phrases, corpus = learn_phrases(
            corpus, tokenizer, config.phrases, config.min_count, threads
        )

    words = training.chosen_words(corpus, config.min_count, vocabulary)
    if not earlier and not trainer:
        inherited |= _defaults_for_items(corpus, words, settings)
    config = word_config(settings, inherited, max(len(corpus.ids), 1))
    features = _features(words, tokenizer, config, earlier)
    training.check_trainable(corpus, features.words, config.min_count, name)
    if for_file and is_foreign(for_file):
        checked_words(features.words.texts, for_file)
    if trainer:
        return _described(trainer(corpus, features, config, on_epoch), config, phrases)
    start = _described(_initial(features, config, earlier), config, phrases)
    return _fit(start, corpus, config, on_epoch, after_epoch, ray)


def _defaults_for_items(
    corpus: Corpus, words: Vocabulary, settings: WordSettings
) -> dict[str, Any]:
    """Return the defaults that differ where the words are not those of a language."""
    if settings.get("subwords") or settings.get("buckets"):
        return {}
    if baskets.are_baskets(corpus):
        usual = word_config(settings, {}, len(corpus.ids)).epochs
        return {"subwords": None, "epochs": min(usual, baskets.MOST_EPOCHS)}
    # Integers that share digits have nothing else in common.
    return {"subwords": None} if re.fullmatch(rb"[-\d]+", words.texts.data.data) else {}


def _trainer(method: str) -> Trainer | None:
    """Return the trainer of any method but skip-gram and CBOW. Its import may lack an extra."""
    if method in WINDOW_METHODS:
        return None
    if method in COUNT_METHODS:
        from gramlet.models.words.counts.training import fit
    else:
        from gramlet.models.words.ranking.training import fit
    return fit


def _described(model: WordParameters, config: WordConfig, phrases: PhraseJoiner) -> WordParameters:
    """Return `model` with its settings, and the phrases that it has vectors for."""
    used, phrases = config.recorded(), phrases.within(model.features.words)
    record: Record = {"settings": used, **model.record}
    return replace(model, phrases=phrases, record=record, trained_with=only(TrainedWith, used))


def _inherited(settings: WordSettings, earlier: WordParameters) -> dict[str, Any]:
    """Return the settings that further training takes from `earlier`, if `settings` allow that."""
    features, used = earlier.features, earlier.trained_with
    if (method := settings.get("method") or used.get("method", "skipgram")) not in WINDOW_METHODS:
        raise InputError(f"{method} cannot train a model further; use --method skipgram or cbow")
    if earlier.composed and features.subwords:
        raise InputError(
            "a compressed model with subwords cannot be trained further; use the original"
        )
    fixed = {
        "tokenizer": features.tokenizer.name,
        "drop_punctuation": features.tokenizer.drop_punctuation,
        "user_dictionary": None,
        "dim": earlier.dim,
        "subwords": features.subwords,
        "buckets": features.buckets if features.subwords else 0,
        "phrases": tuple(used.get("phrases", ())) or None,
    }
    check_agreement(settings, fixed, "the model to be trained further")
    carried = used if used.get("method") in WINDOW_METHODS else {}
    unset = {name: value for name, value in carried.items() if name not in settings}
    return {**checked(WordSettings, unset), **fixed}


def _features(
    words: Vocabulary, tokenizer: Tokenizer, config: WordConfig, earlier: WordParameters | None
) -> Features:
    if earlier:
        old = earlier.features.words.distinct()
        if earlier.output is None:  # Such a file has no counts, so they are guessed by Zipf's law.
            old = Vocabulary(old.texts, 10 * len(old) // np.arange(1, len(old) + 1))
        words = old.merged(words).by_count()
    listed = sorted_distinct(
        subwords_of(hashing(config.subwords, 1, config.buckets), words.texts)[0]
    )
    features = Features(tokenizer, words, config.subwords, 1, config.buckets, "mean", listed)
    if earlier and config.subwords:
        had = earlier.features.listed
        return replace(features, listed=None if had is None else np.union1d(listed, had))
    return features


def _initial(
    features: Features, config: WordConfig, earlier: WordParameters | None
) -> WordParameters:
    dim, words, hierarchical = config.dim, features.words, config.loss == "hierarchical"
    table = aligned_zeros(features.rows, padded(dim))
    output = training.new_outputs(len(words), padded(dim), hierarchical, config.threads)
    randomize(table[: len(words), :dim], np.random.default_rng(config.seed))
    if earlier:
        copy_rows(earlier.features, dense(earlier.table)[:, :dim], features, table)
        # A tree's nodes mean nothing once the counts have changed, so those start again.
        flat = not hierarchical and earlier.trained_with.get("loss") != "hierarchical"
        if flat and earlier.output is not None:
            only_words = replace(features, subwords=None, buckets=0, listed=np.empty(0, np.uint32))
            copy_rows(earlier.features, earlier.output[:, :dim], only_words, output)
    return WordParameters(features, table, dim, output)


def _fit(
    start: WordParameters,
    corpus: Corpus,
    config: WordConfig,
    on_epoch: OnEpoch,
    after_epoch: AfterEpoch,
    ray: ClusterSteps | None,
) -> WordParameters:
    assert start.output is not None
    words, table = start.features.words, dense(start.table)
    stream = training.new_stream(corpus, words, config.subsample)
    pooling = SEPARATE if config.method == "skipgram" else MEAN
    matrices, sampler = (
        (table, start.output, table[:0]),
        training.word_sampler(words.counts, config),
    )
    state = training.new_state(start.features, matrices, sampler, config.window, pooling)
    state = state._replace(update_shares=training.update_shares(corpus, words))
    model = replace(start, output=start.output[: len(words)])
    checkpoint = _Checkpoint(config.checkpoint, model, corpus) if config.checkpoint else None
    position = resumed = (checkpoint and checkpoint.resume()) or Position(0, [], [])
    with progress("Training", config.epochs * len(corpus.ids)) as advance:
        for position in training.train_rounds(state, stream, config, advance, resumed, ray):
            if checkpoint:
                checkpoint.save(position)
            if position.rounds % training.rounds_each_epoch(stream):
                continue
            if on_epoch:
                on_epoch(position.history()[-1])
            if after_epoch:  # It gets a copy, since a model never changes.
                record: Record = {**model.record, "history": position.history()}
                output = start.output[: len(words)].copy()
                after_epoch(replace(model, table=padded_copy(table), output=output, record=record))
    return replace(model, record={**model.record, "history": position.history()})


class _Checkpoint:
    """A model in training, saved with its position and checksums of its text and first weights."""

    def __init__(self, path: FilePath, model: WordParameters, corpus: Corpus) -> None:
        self._path, self._model, words = path, model, model.features.words
        inputs = corpus.ids, corpus.offsets, words.texts.data, words.counts, dense(model.table)
        self._checksums = [zlib.crc32(array.data) for array in inputs]

    def save(self, position: Position) -> None:
        file = storage.to_native(self._model)
        reached = {"history": position.history(), "checkpoint": [self._checksums, *position]}
        file.description["record"] |= reached
        write_native(file, self._path)

    def resume(self) -> Position | None:
        """Copy the saved weights, if there are any, into the model."""
        if not locate(self._path).exists():
            return None
        file, model = read_model_file(self._path), self._model
        match isinstance(file, NativeFile) and file.description.get("record"):
            case {
                "settings": settings,
                "checkpoint": [self._checksums, int(rounds), [*losses], [*counts]],
            } if file and settings == model.record["settings"]:
                with checking(self._path):
                    saved = storage.restore(file)
                assert model.output is not None
                dense(model.table)[:, : model.dim] = dense(saved.table)
                model.output[:, : model.dim] = saved.output
                return Position(rounds, losses, counts)
        raise InputError(
            f"{self._path} is not a checkpoint of this text and these settings; "
            "remove it, or name another file"
        )
