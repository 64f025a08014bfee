"""Word similarity: how well cosines rank pairs of words as people did."""

import csv
import math
import re
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from gramlet.errors import InputError, import_extra
from gramlet.evaluate.word_lists import MAX_WORDS, matcher, numbered_lines
from gramlet.models.neighbours import unit_rows
from gramlet.protocols import HasVocabulary
from gramlet.text.sources.streams import FilePath, path_name

_HEADER = re.compile(r"(score|sim|human|mean|rating|gold|related|value)\D*$", re.IGNORECASE)
_SCORED = re.compile(r"[\s,;]\d+[.,]\d+$")


@dataclass(frozen=True)
class WordSimilarity:
    spearman: float
    pearson: float
    pairs: int
    covered: int
    coverage: float
    """The share of the pairs whose words both have a vector. Only those are scored."""


def word_similarity(
    model: HasVocabulary,
    path: FilePath,
    *,
    max_words: int = MAX_WORDS,
    keep_case: bool = False,
    use_subwords: bool = False,
    encoding: str = "utf-8",
) -> WordSimilarity:
    """Score a file of `word word score` lines. With `use_subwords`, unknown words count too."""
    statistics = import_extra("scipy.stats", "eval")
    pairs, words = read_pairs(path, encoding), matcher(model, max_words, keep_case)

    def vector(word: str) -> np.typing.NDArray[np.float32] | None:
        if (number := words.find(word)) >= 0:
            return model[model.words[number]]
        try:
            return model[word] if use_subwords else None
        except KeyError:
            return None

    found = [(vector(left), vector(right), score) for left, right, score in pairs]
    covered = [each for each in found if each[0] is not None and each[1] is not None]
    lefts, rights, scores = (np.array([each[place] for each in covered]) for place in range(3))
    cosines = (unit_rows(lefts) * unit_rows(rights)).sum(axis=1) if covered else scores
    if len(set(scores)) < 2 or len(set(cosines)) < 2:
        raise InputError(
            f"{path_name(path)}: the model has both words of {len(covered)} of the {len(pairs)} "
            "pairs, and a correlation needs at least two that differ"
        )
    spearman, pearson = (
        float(test(scores, cosines)[0]) for test in (statistics.spearmanr, statistics.pearsonr)
    )
    return WordSimilarity(spearman, pearson, len(pairs), len(covered), len(covered) / len(pairs))


def read_pairs(path: FilePath, encoding: str) -> list[tuple[str, str, float]]:
    """Fields are separated by tabs, semicolons, commas or spaces. A header may come first."""
    lines = list(numbered_lines(path, encoding))
    top = takewhile(lambda each: not _SCORED.search(each[1]), lines[:5])
    start = max(
        (place for place, (_, line) in enumerate(top, 1) if _HEADER.search(line)), default=0
    )
    pairs = []
    for number, line in lines[start:]:
        try:
            left, right, text = _fields(line)
            if not math.isfinite(score := float(text.replace(",", "."))):
                raise ValueError
        except ValueError:
            message = f"expected two words and a score, got {line[:60]!r}"
            raise InputError(f"{path_name(path)}, line {number}: {message}") from None
        pairs.append((left, right, score))
    return pairs


def _fields(line: str) -> list[str]:
    for separator in "\t;,":
        if len(cells := next(csv.reader([line], delimiter=separator, skipinitialspace=True))) > 2:
            return [cell.strip() for cell in cells if cell.strip()]
    return line.split()
