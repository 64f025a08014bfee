"""Holding examples out, so that a figure measured on them is true of new texts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gramlet.engine.arrays import Hashes, Ids, Ints, Words64, is_first_of_run, sorted_distinct
from gramlet.engine.kernels import kernel
from gramlet.engine.random import mix
from gramlet.models.classifier.examples import Examples
from gramlet.text.corpus import Corpus

FEWEST_TO_CALIBRATE = 20

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def splits(
    examples: Examples, share: float, seed: int, folds: int = 1
) -> Iterator[tuple[Examples, Examples]]:
    """Yield, for each fold, the examples to train on and a `share` of them that is held out.

    No example is held out twice, so `splits(examples, 1 / k, seed, k)` is k-fold cross-validation.
    Texts that are alike once tokenised stay on one side, and count as one towards the share. Each
    label is held out in proportion, and a text with several goes by its rarest. Either side may be
    empty if there are few distinct texts.
    """
    members, generator = examples.members, np.random.default_rng(seed)
    keys = copy_keys(examples, generator.integers(2**63))
    # Sorting brings copies together. It also shuffles the texts, as the keys depend on the seed.
    order = np.argsort(keys)
    is_first = is_first_of_run(keys[order])
    groups = np.empty(len(members), np.int64)
    groups[order] = np.cumsum(is_first) - 1
    strata = _strata(examples)[members[np.minimum.reduceat(order, np.flatnonzero(is_first))]]

    # Each label's texts are spread evenly from 0 to 1, so any stretch of that holds its share.
    sizes, by_label = np.bincount(strata), np.argsort(strata, kind="stable")
    ranks = np.empty(len(strata))
    ranks[by_label] = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    spread = (ranks + generator.random(len(sizes))[strata]) / sizes[strata]
    places = np.empty(len(strata), np.int64)
    places[np.argsort(spread)] = np.arange(len(strata))
    places = places[groups]
    for fold in range(folds):
        start, stop = (round(edge * share * len(strata)) for edge in (fold, fold + 1))
        held = (start <= places) & (places < stop)
        yield replace(examples, members=members[~held]), replace(examples, members=members[held])


def split_to_calibrate(
    examples: Examples, enough: int, seed: int
) -> tuple[Examples, Examples | None, bool]:
    """Return the examples to train on, any to hold back, and whether the two share no text."""
    size, fewest_distinct = len(examples.members), FEWEST_TO_CALIBRATE // 2
    spare = min(size // 10, enough)
    if spare < FEWEST_TO_CALIBRATE:
        return examples, None, False
    distinct = distinct_texts(examples)
    if distinct >= 3 * fewest_distinct:
        wanted = max(min(distinct // 10, spare), fewest_distinct)
        return *next(splits(examples, wanted / distinct, seed)), True
    # These are a handful of texts over and over, so those to be predicted will be copies too.
    held, rest = np.split(np.random.default_rng(seed).permutation(examples.members), [spare])
    return replace(examples, members=np.sort(rest)), replace(examples, members=held), False


def distinct_texts(examples: Examples) -> int:
    """Return how many of the examples differ once tokenised."""
    return len(sorted_distinct(copy_keys(examples)))


def _strata(examples: Examples) -> Ints:
    """Return a number for each text that is the same for the same rarest label, or 0 for none.

    Texts with grades go by the tenth of the grades that theirs is in.
    """
    if examples.grades is not None:
        return np.searchsorted(np.quantile(examples.grades, np.arange(1, 10) / 10), examples.grades)
    targets, rarity = examples.targets, np.argsort(np.argsort(-examples.labels.counts)) + 1
    rarest = np.zeros(len(targets.offsets) - 1, np.int64)
    labelled = np.diff(targets.offsets) > 0
    rarest[labelled] = np.maximum.reduceat(rarity[targets.labels], targets.offsets[:-1][labelled])
    return rarest


def copy_keys(examples: Examples, salt: int | np.integer = 0) -> Words64:
    """Return a number for each example, which is the same for texts that are alike."""
    numbers = np.arange(1, len(examples.corpus.vocabulary) + 1, dtype=np.uint32)
    return text_keys(examples.corpus, examples.members, numbers, salt)


def text_keys(corpus: Corpus, texts: Ints, words: Hashes, salt: int | np.integer) -> Words64:
    """Return a hash of each of some texts, given a number for each word of the corpus."""
    keys = np.full(len(texts), salt, np.uint64)
    _hash_texts(corpus.ids, corpus.offsets, words, texts, keys)
    return keys


@kernel
def _hash_texts(ids: Ids, offsets: Ints, words: Hashes, texts: Ints, keys: Words64) -> None:
    """Mix each text's tokens into its key."""
    for place in range(len(texts)):
        for at in range(offsets[texts[place]], offsets[texts[place] + 1]):
            keys[place] = mix(keys[place] + np.uint64(words[ids[at]]), _MULTIPLIER)
