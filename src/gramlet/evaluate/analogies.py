"""Analogies, a : b :: c : d, by 3CosAdd (Mikolov et al. 2013) and 3CosMul (Levy and Goldberg 2014).

Thousands of questions use only a few hundred words. So the cosines of just those words with the
vocabulary are found by BLAS, a block at a time, and each question combines three rows of them.
"""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Unpack

import numpy as np

from gramlet.embedding.search import unit_rows
from gramlet.embedding.tables import padded_copy
from gramlet.engine.arrays import Flags, Floats, Floats2d, Ids, Ids2d, Number
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.simd import (
    LANES,
    add,
    lanes_at_least,
    load,
    multiply,
    multiply_add,
    splat,
    subtract,
    trailing_zeros,
)
from gramlet.engine.threads import spans
from gramlet.errors import InputError
from gramlet.evaluate.datasets.files import lines_of, rows_of, without_comments
from gramlet.evaluate.matching import Lookup, matcher
from gramlet.evaluate.results import Interval, NothingToScoreError, accuracy_of
from gramlet.evaluate.settings import AnalogySettings, LookupSettings
from gramlet.paths import FilePath, path_name
from gramlet.protocols import Embeds, EmbedsPieces, HasVocabulary, has
from gramlet.settings import only, takes_settings

_BLOCK = 512
_EPSILON = np.float32(1e-6)


@dataclass(frozen=True)
class AnalogyFigures:
    accuracy: float | None
    """By 3CosAdd, among the questions covered."""
    accuracy_interval: Interval | None
    accuracy_3cosmul: float | None
    questions: int
    covered: int
    coverage: float
    """The share of the questions whose four words are all in the vocabulary."""


@dataclass(frozen=True)
class Analogies(AnalogyFigures):
    candidates: int
    """How many words an answer was chosen from."""
    sections: dict[str, AnalogyFigures]


class Answered(NamedTuple):
    names: list[str]
    sections: list[int]
    """Each question's place in `names`."""
    covered: Flags
    right: Flags
    """A row for each question: by 3CosAdd, and by 3CosMul."""
    candidates: int


@takes_settings
def analogies(
    model: HasVocabulary | Embeds, source: FilePath, **settings: Unpack[AnalogySettings]
) -> Analogies:
    """Return the share of analogies that a model answers rightly, overall and by section.

    Answers are chosen among `max_words`. A static embedding chooses among the words that are one
    piece, and any other model with no vocabulary among the file's own words, which is far easier.

    The accuracy is given by 3CosAdd and by 3CosMul. Phrases in the file have underscores.

    Args:
        source: A file of `a b c d` lines, for "a is to b as c is to d", under `: section` lines.

    Example:
        >>> from pathlib import Path
        >>> rows = [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1]]
        >>> vectors = gramlet.WordVectors.from_arrays(["man", "king", "woman", "queen"], rows)
        >>> _ = Path("questions.txt").write_text("man king woman queen")
        >>> gramlet.analogies(vectors, "questions.txt").accuracy
        1.0
    """
    names, sections, covered, right, candidates = answer_questions(model, source, settings)

    def figures(chosen: Flags) -> AnalogyFigures:
        by_add, by_multiply = right[chosen & covered].T
        asked, count = int(chosen.sum()), len(by_add)
        if not count:
            return AnalogyFigures(None, None, None, asked, 0, 0.0)
        return AnalogyFigures(
            *accuracy_of(by_add), float(by_multiply.mean()), asked, count, count / asked
        )

    section_of = np.array(sections)
    by_section = {name: figures(section_of == number) for number, name in enumerate(names)}
    return Analogies(**vars(figures(section_of >= 0)), candidates=candidates, sections=by_section)


def answer_questions(
    model: HasVocabulary | Embeds, source: FilePath, settings: AnalogySettings
) -> Answered:
    lookup = Lookup(model, only(LookupSettings, settings))
    names, sections, questions = read_questions(source, settings.get("encoding", "utf-8"))
    if words := lookup.words:
        find, vectors = lookup.find, lookup.matrix()
    else:
        asked = dict.fromkeys(word for each in questions for word in each)
        words = model._whole_words() if has(model, EmbedsPieces) else list(asked)
        vectors, known = lookup.vectors(words)
        words, vectors = list(compress(words, known)), vectors[known]
        find = matcher(words).find
    numbers = np.array([list(map(find, each)) for each in questions], np.int32).reshape(-1, 4)
    covered = numbers.min(axis=1) >= 0
    if not covered.any():
        raise NothingToScoreError(
            f"{path_name(source)}: none of its {len(questions):,} questions has four known words"
        )
    spellings = np.array(list(map(find, words)), np.int32)
    right = np.zeros((len(questions), 2), bool)
    right[covered] = best_answers(vectors, spellings, numbers[covered]) == numbers[covered, 3:]
    return Answered(names, sections, covered, right, len(words))


def read_questions(path: FilePath, encoding: str) -> tuple[list[str], list[int], list[list[str]]]:
    """Return the names of the sections, and each question's section and words."""
    names: dict[str, int] = {}
    section, sections, questions = "all", [], []
    for number, cells in rows_of(without_comments(lines_of(path, encoding)), path):
        if (line := " ".join(cells).strip()).startswith(":"):
            section = line[1:].strip()
        elif len(words := line.split()) == 4:
            sections.append(names.setdefault(section, len(names)))
            questions.append(words)
        else:
            message = f"expected four words or ': section', got {line[:60]!r}"
            raise InputError(f"{path_name(path)}, line {number}: {message}")
    return list(names), sections, questions


def best_answers(vectors: Floats, spellings: Ids, questions: Ids) -> Ids:
    """Return each question's answers by 3CosAdd and by 3CosMul.

    `spellings` gives each word the number of the first that differs from it only in case.
    """
    used, inverse = np.unique(questions[:, :3], return_inverse=True)
    asked, places = unit_rows(vectors[used]), inverse.reshape(-1, 3).astype(np.int32)
    scores, answers = (
        np.full((len(questions), 2), -1e30, np.float32),
        np.full((len(questions), 2), -1, np.int32),
    )
    for start, stop in spans(len(vectors), 8 * _BLOCK):
        block = asked @ unit_rows(vectors[start:stop]).T
        for low, high in spans(stop - start, _BLOCK):
            cosines = padded_copy(block[:, low:high])
            _improve(
                cosines, spellings[start + low : start + high], questions, places, scores, answers
            )
    return answers


@kernel
def _improve(
    cosines: Floats2d,
    spellings: Ids,
    questions: Ids2d,
    places: Ids2d,
    scores: Floats2d,
    answers: Ids2d,
) -> None:
    half = splat(0.5)
    for question in range(len(questions)):
        a, b, c = (
            cosines[places[question, 0]],
            cosines[places[question, 1]],
            cosines[places[question, 2]],
        )
        best, asked = scores[question], questions[question]
        for at in range(0, len(spellings), LANES):
            x, y, z = load(a, at), load(b, at), load(c, at)
            lanes = lanes_at_least(subtract(add(y, z), x), splat(best[0]))
            # The ratio is compared without dividing, with some slack for rounding.
            product = multiply(multiply_add(y, half, half), multiply_add(z, half, half))
            divisor = multiply_add(x, half, splat(0.5 - _EPSILON))
            lanes |= lanes_at_least(product, multiply(divisor, splat(best[1])))
            while lanes and at + trailing_zeros(lanes) < len(spellings):
                word, lanes = at + trailing_zeros(lanes), lanes & (lanes - 1)
                spelling = spellings[word]
                if spelling != asked[0] and spelling != asked[1] and spelling != asked[2]:
                    ratio = (1 + b[word]) * (1 + c[word]) / (2 + 2 * a[word] + 4 * _EPSILON)
                    _keep(
                        b[word] + c[word] - a[word], spelling, best, answers[question], np.int64(0)
                    )
                    _keep(np.float32(ratio), spelling, best, answers[question], np.int64(1))


@inline
def _keep(score: Number, answer: Number, scores: Floats, answers: Ids, way: Number) -> None:
    if score > scores[way]:
        scores[way], answers[way] = score, answer
