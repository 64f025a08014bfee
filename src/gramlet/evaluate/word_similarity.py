"""Word similarity: how well cosines rank pairs of words as people did."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from gramlet.embedding.search import unit_rows
from gramlet.evaluate.datasets.files import without_comments
from gramlet.evaluate.datasets.pairs import read_rated_pairs
from gramlet.evaluate.matching import Lookup
from gramlet.evaluate.results import Correlation, NothingToScoreError, correlate
from gramlet.evaluate.sentence_similarity import Compared
from gramlet.evaluate.settings import LookupSettings, WordSimilaritySettings
from gramlet.protocols import Embeds, HasVocabulary
from gramlet.settings import only, takes_settings
from gramlet.sources.read import Source, source_name
from gramlet.sources.records import named_columns
from gramlet.sources.settings import PairSettings

_TAG = re.compile(r"-[nvj]$")  # MEN's lemmas end in their part of speech, which few models keep.
_PLAIN = re.compile(r'\s*([^\s",;]+)\s+([^\s",;]+)\s+(-?\d[\d.,]*)\s*')
_TITLE = re.compile(r"(score|sim|human|mean|rating|gold|related|value)\D*$", re.IGNORECASE)
_MOST_TITLES = 5


@dataclass(frozen=True)
class WordSimilarity(Correlation):
    covered: int
    coverage: float
    """The share of the pairs whose words both have a vector. Only those are scored."""


@takes_settings
def word_similarity(
    model: HasVocabulary | Embeds, source: Source, **settings: Unpack[WordSimilaritySettings]
) -> WordSimilarity:
    """Return how well the cosines of pairs of words correlate with people's ratings.

    The figures are Spearman's and Pearson's. WS-353, SimLex-999, SimVerb, MEN and Rare Words are
    read as they were published.

    Args:
        source: Files, a data frame or tuples, with two words and a score in each row.

    Example:
        >>> rows = [[1, 0], [0.9, 0.1], [0.8, 0.3], [0, 1]]
        >>> vectors = gramlet.WordVectors.from_arrays(["cat", "dog", "cow", "car"], rows)
        >>> pairs = [("cat", "dog", 9), ("cat", "cow", 6), ("cat", "car", 1)]
        >>> round(gramlet.word_similarity(vectors, pairs).spearman, 2)
        1.0
    """
    pairs, cosines, covered = compare_words(model, source, settings)
    figures = correlate(pairs.scores[covered], cosines[covered])
    if figures.spearman is None:
        raise NothingToScoreError(
            f"{source_name(source)}: the model has both words of {figures.pairs} of the "
            f"{pairs.size} pairs, and a correlation needs at least two that differ"
        )
    return WordSimilarity(
        **vars(replace(figures, pairs=pairs.size)),
        covered=figures.pairs,
        coverage=figures.pairs / pairs.size,
    )


def compare_words(
    model: HasVocabulary | Embeds, source: Source, settings: WordSimilaritySettings
) -> Compared:
    """Return the scored pairs of `source` with their cosines."""
    lookup, reading = Lookup(model, only(LookupSettings, settings)), only(PairSettings, settings)
    through = without_comments if named_columns(reading) else evenly_spaced
    pairs = read_rated_pairs(source, reading, through=through)
    words = pairs.left.strings() + pairs.right.strings()
    if all(_TAG.search(word) and lookup.find(word) < 0 for word in words):
        words = [word[:-2] for word in words]
    vectors, known = lookup.vectors(words)
    lefts, rights = np.split(unit_rows(vectors), 2)
    return Compared(pairs, (lefts * rights).sum(axis=1), known[: pairs.size] & known[pairs.size :])


def evenly_spaced(lines: Iterable[str]) -> Iterator[str]:
    """Return a file's lines without comments, and as tab-separated cells if they are a plain list.

    A plain list has two words and a score on each line, with any white space between them. It may
    start with a few lines of titles, which become blank.
    """
    lines = list(without_comments(lines))
    plain = list(map(_PLAIN.fullmatch, lines))
    start = next((at for at, match in enumerate(plain) if match), 0)
    titles = list(filter(str.strip, lines[:start]))
    if any(
        line.strip() for line, match in zip(lines[start:], plain[start:], strict=True) if not match
    ):
        return iter(lines)
    if titles and (len(titles) > _MOST_TITLES or not _TITLE.search(titles[-1])):
        return iter(lines)
    return ("\t".join(match.groups()) + "\n" if match else "\n" for match in plain)
