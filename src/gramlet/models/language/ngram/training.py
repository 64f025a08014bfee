"""Training an n-gram model: read, count, smooth and prune."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramlet.cluster_steps import ClusterSteps, check_cluster
from gramlet.engine.arrays import Flags, Ids, Ints
from gramlet.engine.budget import Budget
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, check_number, refuse, warn
from gramlet.models.language.ngram.counting import count
from gramlet.models.language.ngram.merging import Counts
from gramlet.models.language.ngram.parameters import NgramParameters
from gramlet.models.language.ngram.settings import NgramSettings, file_format
from gramlet.models.language.ngram.smoothing import (
    FALLBACK,
    CountStatistics,
    Smoothing,
    adjust,
    estimate,
    usual_discounts,
)
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import find_contexts, parents, select, subset
from gramlet.models.language.ngram.tuning import tune
from gramlet.models.language.sentences import Sentences, read_sentences, read_training
from gramlet.models.language.settings import LanguageConfig, SmoothingMethod, splitting_defaults
from gramlet.models.language.tokens import MARKERS
from gramlet.paths import FilePath
from gramlet.settings import recorded, resolve
from gramlet.sources.read import Source
from gramlet.sources.settings import InputConfig
from gramlet.sources.user_dictionary import tokenizer_for
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

_RECORDED = "method", "order", "tokenizer", "drop_punctuation", "min_count", "max_words"


@dataclass(frozen=True, kw_only=True)
class NgramConfig(LanguageConfig):
    """It is here, and not beside the settings, so that scoring need not wait for its definition."""

    method: SmoothingMethod = "modified-kneser-ney"
    discounts: Sequence[Sequence[float]] | None = None
    """One row for all orders, or a row for each. None means to estimate them from the counts."""
    alpha: float = 1.0
    prune: Sequence[float] = (0,)
    vocabulary: FilePath | Iterable[str] | None = None
    memory: int | None = None
    # Only `gramlet lmplz` offers the rest.
    fallback: Sequence[float] = FALLBACK
    """The discounts of an order whose counts give no usable ones."""
    least_outcomes: int = 0
    """Leave room for words that were never seen, up to this many in all."""
    uniform: bool = True
    """As in `CountStatistics`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        prune = list(self.prune)
        whole = all(count % 1 == 0 and 0 <= count < 2**32 for count in prune)
        if not (whole and 1 <= len(prune) <= self.order and prune == sorted(prune)):
            raise InputError(
                f"prune takes up to {self.order} counts that never fall, such as 0,0,1; "
                f"got {','.join(f'{count:g}' for count in prune)}"
            )
        if (rows := self.discounts) is None:
            return
        width = 3 if self.method == "modified-kneser-ney" else 1
        if len(rows) not in (1, self.order) or any(len(row) != width for row in rows):
            raise InputError(
                f"the method {self.method} takes {width} discount(s), either once or for each of "
                f"the {self.order} orders; got {rows}"
            )
        for row in rows:
            for seen, discount in enumerate(row, 1):
                check_number(f"the discount for a count of {seen}", discount, 1e-6, seen)

    @property
    def thresholds(self) -> list[int]:
        """For each order, the highest count that is pruned."""
        given = list(map(int, self.prune))
        return given + given[-1:] * (self.order - len(given))


def ngram_config(settings: NgramSettings, *, tuned: bool, for_file: FilePath | None) -> NgramConfig:
    """Return the settings with their defaults. `tuned` says whether there is validation text."""
    method = settings.get("method", NgramConfig.method)
    unused = "discounts" if method == "additive" else "alpha"
    refuse(settings.keys() & {unused}, f"the method {method}")
    if tuned and settings.keys() & {"discounts", "alpha"}:
        raise InputError("valid is for tuning discounts or alpha, so give either it or them")
    foreign = file_format(for_file, settings.get("order", NgramConfig.order)) != ".gramlet"
    return resolve(NgramConfig, settings, splitting_defaults(settings, foreign=foreign))


def train(
    source: Source,
    valid: Source | None,
    reading: InputConfig,
    config: NgramConfig,
    budget: Budget,
    ray: ClusterSteps | None,
) -> NgramParameters:
    check_cluster(ray)
    tokenizer = tokenizer_for(config, reading.encoding)
    listed = _listed_words(config.vocabulary, reading.encoding, tokenizer, budget)
    (vocabulary, stream), held_out = read_training(
        source, valid, reading, config, tokenizer, budget
    )
    raw = count(stream, len(vocabulary), config.order, budget, config.threads, ray)
    del stream
    return from_counts(raw, vocabulary, tokenizer, config, budget, listed, held_out)


def from_counts(
    raw: Counts,
    vocabulary: Vocabulary,
    tokenizer: Tokenizer,
    config: NgramConfig,
    budget: Budget,
    listed: Vocabulary | None = None,
    held_out: Sentences | None = None,
) -> NgramParameters:
    """Return the model of some counts, which are overwritten. Only `listed` words are kept."""
    trie, threads = raw.trie, thread_count(config.threads)
    allowed = None if listed is None else listed.ids(vocabulary.texts) >= 0
    kept = _survivors(raw, config.thresholds, allowed, budget)
    kept_words = np.flatnonzero(kept[trie.level(0)]) if len(kept) else np.arange(len(vocabulary))
    histograms = adjust(raw, config.method, threads)
    contexts = find_contexts(trie, budget, threads)
    outcomes = max(len(kept_words) - 1, config.least_outcomes)
    statistics = CountStatistics(*raw, contexts, kept, outcomes, budget, config.uniform)
    smoothing = _untuned_smoothing(config, histograms, warns=held_out is None)
    if held_out is not None:
        stream = held_out.stream_for(vocabulary.take(kept_words))
        ids: Ids = kept_words.astype(np.int32)[stream]
        smoothing = tune(statistics, ids, config.method, smoothing)
    log10_probs, backoffs = estimate(statistics, smoothing, threads)
    del statistics, contexts
    if len(kept):
        trie, vocabulary = subset(trie, kept, budget, threads), vocabulary.take(kept_words)
        log10_probs, backoffs = select(log10_probs, kept, budget), select(backoffs, kept, budget)
    used = {name: value for name, value in recorded(config).items() if name in _RECORDED}
    used |= _described(config.method, smoothing)
    if any(config.thresholds):
        used["prune"] = config.thresholds
    table = NgramTable(trie, log10_probs, backoffs)
    return NgramParameters(tokenizer, vocabulary, table, {"settings": used})


def _listed_words(
    given: FilePath | Iterable[str] | None, encoding: str, tokenizer: Tokenizer, budget: Budget
) -> Vocabulary | None:
    if given is None:
        return None
    if isinstance(given, str | os.PathLike):
        reading = InputConfig(format="text", encoding=encoding)
        return read_sentences(given, reading, tokenizer, budget).vocabulary
    return read_sentences(iter(given), InputConfig(), tokenizer, budget).vocabulary


def _survivors(raw: Counts, thresholds: list[int], allowed: Flags | None, budget: Budget) -> Flags:
    """Return which n-grams pruning leaves, or an empty array if there is no pruning."""
    if allowed is None and not any(thresholds):
        return np.zeros(0, bool)
    trie, counts = raw
    kept = budget.zeros(trie.size, bool)
    for level, threshold in enumerate(thresholds):
        for nodes in trie.pieces(level):
            kept[nodes] = counts[nodes] > threshold
            if allowed is not None:
                kept[nodes] &= allowed[trie.words[nodes]]
                kept[nodes] &= kept[parents(trie, nodes)] if level else True
        kept[: len(MARKERS)] = True
    return kept


def _untuned_smoothing(config: NgramConfig, histograms: Ints, warns: bool) -> Smoothing:
    """Return the parameters that were given, or else the usual ones."""
    smoothing = Smoothing.none(config.order)
    if config.method == "additive":
        smoothing.alphas[:] = config.alpha
        return smoothing
    if config.discounts:
        smoothing.discounts[:, 1:] = config.discounts
        return smoothing
    modified, failed = config.method == "modified-kneser-ney", []
    fallback = config.fallback if modified else config.fallback[:1]
    for level, histogram in enumerate(histograms):
        usual = usual_discounts(histogram, modified)
        smoothing.discounts[level, 1:] = usual or fallback
        failed += [] if usual else [str(level + 1)]
    if failed and warns:
        warn(
            "the counts give no usable discounts at order %s, so they fall back to %s; "
            "this is usual for characters and for very little text",
            ", ".join(failed),
            ", ".join(f"{discount:g}" for discount in fallback),
        )
    return smoothing


def _described(method: SmoothingMethod, smoothing: Smoothing) -> dict[str, Any]:
    if method == "additive":
        return {"alpha": float(smoothing.alphas[0])}
    columns = slice(1, 4 if method == "modified-kneser-ney" else 2)
    return {"discounts": smoothing.discounts[:, columns].tolist()}
