"""Sentence completion (Zweig and Burges 2011): which of a few words fills a gap."""

import os
from dataclasses import dataclass
from typing import TypeGuard, Unpack

import numpy as np

from gramlet.embedding.search import unit_rows
from gramlet.engine.arrays import Doubles, Flags, Floats, Ids, Ints, ragged_take
from gramlet.engine.texts import pack
from gramlet.errors import refuse
from gramlet.evaluate.datasets.completion import GapQuestion, read_questions
from gramlet.evaluate.matching import Lookup, respelt, words_in
from gramlet.evaluate.results import Interval, NothingToScoreError, accuracy_of
from gramlet.evaluate.settings import CompletionSettings, LookupSettings
from gramlet.models.base import load
from gramlet.paths import FilePath, path_name
from gramlet.protocols import Embeds, HasVocabulary, PredictsContexts, ScoresTexts, cannot, has
from gramlet.settings import only, takes_settings

_WEIGHTS = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class CompletionFigures:
    accuracy: float
    """Over all the questions. Unknown choices come last, and choices that tie share the point."""
    accuracy_interval: Interval
    questions: int
    coverage: float
    """The share of the questions whose choices are all known."""


@dataclass(frozen=True)
class Completion(CompletionFigures):
    """The figures of the first of `methods`."""

    method: str
    weight: float | None
    """The first model's share of a mix."""
    methods: dict[str, CompletionFigures]


@takes_settings
def sentence_completion(
    model: ScoresTexts | HasVocabulary | Embeds,
    source: FilePath,
    **settings: Unpack[CompletionSettings],
) -> Completion:
    """Return the share of gaps that a model fills rightly, by each method that it allows.

    A table has the columns `id,question,a),b),...`, with `_____` for the gap. The answers are in a
    column `answer`, in `answers`, or in the one file beside the questions with `answer` in its
    name. Unknown choices come last, and ties share the point. Each method scores a choice in its
    own way:

    - `language-model`: the log probability of the filled sentence.
    - `similarity`, for any vectors: its summed cosines with the other words.
    - `skipgram`, for skip-gram in a `.gramlet` or `.bin` file: its output layer's summed scores for
      the other words.
    - `mix`, with `mix_with`: both models' scores on one scale, each by the first that it has of
      `language-model`, `skipgram` and `similarity`. The `weight` in the result is the best on all
      the questions.

    Args:
        model: A language model, or any vectors.
        source: A table of questions and their choices, or a file in Microsoft's "machine format".

    Example:
        >>> from pathlib import Path
        >>> model = gramlet.NgramModel.train(gramlet.sample.english(), order=2)
        >>> _ = Path("gaps.csv").write_text("question,a,b,answer\\nI _____ to pay,want,order,a")
        >>> gramlet.sentence_completion(model, "gaps.csv").accuracy
        1.0
    """
    mix_with, weight = settings.get("mix_with"), settings.get("weight")
    if mix_with is None and weight is not None:
        refuse(["weight"], "one model, without --mix-with")
    other = load(mix_with) if isinstance(mix_with, str | os.PathLike) else mix_with
    matching = only(LookupSettings, settings)
    encoding = matching.pop("encoding", "utf-8")
    if not any(map(_has_vectors, (model, other))):
        refuse(matching, "a language model")
    questions = read_questions(source, settings.get("answers"), encoding)
    right = np.array([question.answer for question in questions])

    def figures(credits: Doubles, *tables: Doubles) -> CompletionFigures:
        covered = ~np.isnan(tables).any(axis=(0, 2))
        return CompletionFigures(*accuracy_of(credits), len(credits), float(covered.mean()))

    tables = _score_tables(model, questions, matching, source)
    methods = {name: figures(_credits(table, right), table) for name, table in tables.items()}
    if other is not None:
        theirs = _score_tables(other, questions, matching, source)
        pair = tables[_strongest(tables)], theirs[_strongest(theirs)]
        credits, weight = _mixed(*pair, right, weight)
        methods = {"mix": figures(credits, *pair), **methods}
    method, first = next(iter(methods.items()))
    return Completion(**vars(first), method=method, weight=weight, methods=methods)


def fill_gaps(model: object, source: FilePath, encoding: str) -> tuple[str, Doubles, Flags]:
    """Return a model's strongest method, each question's credit by it, and which are covered."""
    questions = read_questions(source, None, encoding)
    tables = _score_tables(model, questions, {}, source)
    method, right = _strongest(tables), np.array([question.answer for question in questions])
    covered = np.asarray(~np.isnan(tables[method]).any(axis=1))
    return method, _credits(tables[method], right), covered


def _score_tables(
    model: object, questions: list[GapQuestion], matching: LookupSettings, source: FilePath
) -> dict[str, Doubles]:
    """Return each method's row for each question: NaN for unknown choices, -inf past the last."""
    sizes = np.array([len(question.choices) for question in questions])
    offered, tables = np.arange(sizes.max()) < sizes[:, None], {}
    for method, scores in _methods(model, questions, matching).items():
        if np.isnan(scores).all():
            raise NothingToScoreError(f"{path_name(source)}: the model knows none of its choices")
        tables[method] = np.full(offered.shape, -np.inf)
        tables[method][offered] = scores
    return tables


def _has_vectors(model: object) -> TypeGuard[HasVocabulary | Embeds]:
    return has(model, Embeds) or has(model, HasVocabulary)


def _methods(
    model: object, questions: list[GapQuestion], matching: LookupSettings
) -> dict[str, Doubles]:
    """Return each method's score for every choice, one question after another."""
    choices = [choice for question in questions for choice in question.choices]
    methods = {}
    if has(model, ScoresTexts):
        filled = [q.before + choice + q.after for q in questions for choice in q.choices]
        texts = respelt(pack(filled + choices), model)
        halves = texts.between(0, len(filled)), texts.between(len(filled), texts.size)
        whole, alone = (list(model._measure([half])) for half in halves)
        unknown = np.concatenate([scores.unknown for scores in alone]) > 0
        log10_probs = np.concatenate([scores.log10_probs for scores in whole])
        methods["language-model"] = np.where(unknown, np.nan, np.maximum(log10_probs, -1e9))
    if _has_vectors(model):
        lookup = Lookup(model, matching)
        corpus = words_in(
            pack(" ".join(q.before.split() + q.after.split()) for q in questions), model
        )
        words, (vectors, known) = corpus.vocabulary.words, lookup.vectors(choices, parts=True)
        owners = np.repeat(np.arange(len(questions)), [len(q.choices) for q in questions])
        contexts = _sums(unit_rows(lookup.vectors(words)[0]), corpus.ids, corpus.offsets)
        cosines = (unit_rows(vectors) * contexts[owners]).sum(axis=1)
        methods["similarity"] = np.where(known, cosines, np.nan)
        if has(model, PredictsContexts):
            positions, offsets = ragged_take(corpus.offsets, owners)
            numbers = np.array(list(map(lookup.find, words)), np.int32)[corpus.ids[positions]]
            if (outputs := model._context_scores(vectors, numbers, offsets)) is not None:
                methods["skipgram"] = np.where(known, outputs, np.nan)
    if not methods:
        raise cannot(model, "fill gaps, since it neither scores texts nor has vectors")
    return methods


def _sums(rows: Floats, ids: Ids, offsets: Ints) -> Doubles:
    return np.array([rows[part].sum(axis=0) for part in np.split(ids, offsets[1:-1])], np.float64)


def _strongest(tables: dict[str, Doubles]) -> str:
    """Return the method that Mikolov et al. (2013) mix: a model's own predictions, if any."""
    return next(name for name in ("language-model", "skipgram", "similarity") if name in tables)


def _credits(scores: Doubles, right: Ints) -> Doubles:
    scores = np.where(np.isnan(scores), np.finfo(np.float64).min, scores)
    best = scores == scores.max(axis=1, keepdims=True)
    credits: Doubles = best[np.arange(len(right)), right] / best.sum(axis=1)
    return credits


def _mixed(
    first: Doubles, second: Doubles, right: Ints, weight: float | None
) -> tuple[Doubles, float]:
    """Return each question's credit, and the weight that was given or is best for them all."""
    a, b = _standardised(first), _standardised(second)
    weights = _WEIGHTS if weight is None else np.array([weight])
    credits = np.array(
        [_credits(np.where(first == -np.inf, first, w * a + (1 - w) * b), right) for w in weights]
    )
    early, late = np.split(credits, [len(right) // 2], axis=1)
    crossed = np.append(early[_best_row(late)], late[_best_row(early)])
    return crossed, round(float(weights[_best_row(credits)]), 10)


def _best_row(credits: Doubles) -> int:
    """Of rows that tie, take the middle one, so that neither model is favoured."""
    totals = credits.sum(axis=1)
    best = np.flatnonzero(np.isclose(totals, totals.max(), rtol=1e-12))
    return int(best[len(best) // 2])


def _standardised(scores: Doubles) -> Doubles:
    """Return each choice's lead over its question's worst, on a scale that any model shares.

    An unknown choice is just behind the worst.
    """
    known = np.isfinite(scores)
    worst = scores.min(axis=1, keepdims=True, where=known, initial=np.finfo(np.float64).max)
    leads: Doubles = np.where(known, scores, worst) - worst
    return np.where(known, leads / (float(leads[known].mean()) or 1), -1e-9)
