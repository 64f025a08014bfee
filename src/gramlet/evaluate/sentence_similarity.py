"""Sentence similarity, as in STS and SICK: how well cosines follow people's ratings."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from gramlet.embedding.search import unit_rows
from gramlet.engine.arrays import Flags, Floats, Ints, offsets_of
from gramlet.engine.threads import spans
from gramlet.errors import InputError
from gramlet.evaluate.datasets.files import lines_of
from gramlet.evaluate.datasets.pairs import read_rated_pairs
from gramlet.evaluate.matching import matcher, respelt, words_in
from gramlet.evaluate.results import Correlation, NothingToScoreError, correlate
from gramlet.evaluate.settings import SentenceSimilaritySettings
from gramlet.models.base import load
from gramlet.protocols import Embeds, ListsWords, has, require
from gramlet.settings import only, takes_settings
from gramlet.sources.pairs import TextPairs
from gramlet.sources.read import Source, source_name
from gramlet.sources.settings import PairSettings

_UNKNOWN_BINS = (0, 1, 2)
_LENGTH_BINS = (0, 5, 6, 7, 8, 9, 10, 11, 16, 21)
_PAIRS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class SentenceSimilarity(Correlation):
    covered: int
    coverage: float
    """The share of the pairs whose texts both have a vector. The rest get a cosine of 0."""
    by_unknown_words: dict[str, Correlation]
    """By the unknown words in both texts together."""
    by_length: dict[str, Correlation]
    """By the words in the longer text."""


class Compared(NamedTuple):
    pairs: TextPairs
    cosines: Floats
    covered: Flags


@takes_settings
def sentence_similarity(
    model: Embeds, source: Source, **settings: Unpack[SentenceSimilaritySettings]
) -> SentenceSimilarity:
    """Return how well the cosines of pairs of texts correlate with people's ratings.

    The figures are Spearman's and Pearson's, also in bins by unknown words and by length. Give one
    `vocabulary` to compare two models bin by bin. The STS benchmark, SICK and SemEval's `STS.input`
    files, beside their `STS.gs`, are read as they were published.

    Args:
        source: Files, a data frame or tuples, with two texts and a score in each row. Several files
            are scored as one.

    Example:
        >>> rows = [[1, 0], [0.9, 0.1], [0.8, 0.3], [0, 1]]
        >>> vectors = gramlet.WordVectors.from_arrays(["cat", "dog", "cow", "car"], rows)
        >>> pairs = [("a cat", "a dog", 5), ("a cat", "a cow", 3), ("a cat", "a car", 0)]
        >>> round(gramlet.sentence_similarity(vectors, pairs).spearman, 2)
        1.0
    """
    vocabulary = settings.get("vocabulary", model)
    judge = load(vocabulary) if isinstance(vocabulary, str | os.PathLike) else vocabulary
    if not (has(judge, ListsWords) or has(judge, Embeds)):
        raise InputError(
            f"the vocabulary must be a model that lists or embeds words, got {judge!r}"
        )
    pairs, cosines, covered = compare(
        model, source, settings.get("threads"), only(PairSettings, settings)
    )
    figures, count = correlate(pairs.scores, cosines), int(covered.sum())
    if figures.spearman is None or count < 2:
        raise NothingToScoreError(
            f"{source_name(source)}: the model has both vectors of {count} of the {pairs.size} "
            "pairs, and a correlation needs at least two that differ"
        )

    def by(sizes: Ints, starts: tuple[int, ...]) -> dict[str, Correlation]:
        return {
            name: correlate(pairs.scores[chosen], cosines[chosen])
            for name, chosen in _bins(sizes, starts)
        }

    corpus = words_in(pairs.left.followed_by(pairs.right), judge)
    lacking = _lacks(judge, corpus.vocabulary.words)[corpus.ids]
    unknown = np.diff(offsets_of(lacking)[corpus.offsets])
    return SentenceSimilarity(
        **vars(figures),
        covered=count,
        coverage=count / pairs.size,
        by_unknown_words=by(unknown.reshape(2, -1).sum(axis=0), _UNKNOWN_BINS),
        by_length=by(np.diff(corpus.offsets).reshape(2, -1).max(axis=0), _LENGTH_BINS),
    )


def _lacks(model: object, words: list[str]) -> Flags:
    """A model with no list of words lacks those that it embeds as zeros."""
    if has(model, ListsWords):
        return np.array(list(map(matcher(model.words).find, words))) < 0
    return np.array(~require(model, Embeds).embed(words).any(axis=1))


def _bins(sizes: Ints, starts: tuple[int, ...]) -> Iterator[tuple[str, Flags]]:
    """Yield the name and members of each bin that has any."""
    for low, stop in pairwise((*starts, np.inf)):
        if (chosen := (low <= sizes) & (sizes < stop)).any():
            span = f"{low}+" if stop == np.inf else f"{low}-{stop - 1}"
            yield str(low) if stop == low + 1 else span, chosen


def compare(model: Embeds, source: Source, threads: int | None, settings: PairSettings) -> Compared:
    """Return the scored pairs of `source` with their cosines."""
    require(model, Embeds)
    gold = gold_file(source) if isinstance(source, str | os.PathLike) else None
    through = partial(_with_gold, gold, settings.get("encoding", "utf-8")) if gold else None
    pairs = read_rated_pairs(source, settings, through=through)
    texts, size = respelt(pairs.left.followed_by(pairs.right), model), pairs.size
    cosines, covered = np.empty(size, np.float32), np.empty(size, bool)
    for start, stop in spans(size, _PAIRS_AT_ONCE):
        lefts, rights = (
            unit_rows(model.embed(texts.between(at + start, at + stop), threads=threads))
            for at in (0, size)
        )
        cosines[start:stop] = (lefts * rights).sum(axis=1)
        covered[start:stop] = lefts.any(axis=1) & rights.any(axis=1)
    return Compared(pairs, cosines, covered)


def gold_file(path: str | os.PathLike[str]) -> Path | None:
    """Return the file of scores beside one of SemEval's, such as `STS.input.OnWN.txt`."""
    name, found = re.subn(r"^(STS\d*)\.input\.", r"\1.gs.", Path(path).name)
    return Path(path).with_name(name) if found else None


def _with_gold(gold: Path, encoding: str, lines: Iterator[str]) -> Iterator[str]:
    """Put each line's score before it. SemEval leaves the score blank for a pair that has none."""
    both = zip_longest(lines_of(gold, encoding), lines, fillvalue="")
    for number, (score, line) in enumerate(both, 1):
        if score.strip() and not line.strip():
            raise InputError(f"{gold}, line {number}: there is no pair for this score")
        yield "\t".join([score, *line.split("\t")[:2]]) if score.strip() else ""
