"""The neighbours of chosen words."""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.search import Search
from gramlet.engine.arrays import Floats
from gramlet.engine.texts import pack
from gramlet.evaluate.datasets.pairs import read_rated_pairs
from gramlet.evaluate.detect_task import has_one_task
from gramlet.evaluate.matching import Lookup, matcher
from gramlet.evaluate.word_similarity import evenly_spaced
from gramlet.protocols import CompletesTriples, Embeds, EmbedsPieces, HasVocabulary, has
from gramlet.sources.settings import PairSettings

_NEIGHBOURS, _USUAL_WORDS, _BORROWED_WORDS = 10, 8, 30_000


class Neighbourhood(NamedTuple):
    model: str
    among: int
    neighbours: dict[str, list[tuple[str, float]]]
    """Empty for a word that has no vector."""
    known: set[str]
    """The neighbours of any other word are guesses from its spelling."""
    is_borrowed: bool
    """Whether the model lists no words, so that those searched stand for the ones it knows."""


class _EntitiesAsWords:
    def __init__(self, graph: CompletesTriples) -> None:
        self.words, self.vectors = graph.entities, graph.vectors
        self._rows = {entity: row for row, entity in enumerate(self.words)}

    def __contains__(self, entity: str) -> bool:
        return entity in self._rows

    def __getitem__(self, entity: str) -> Floats:
        return np.asarray(self.vectors[self._rows[entity]])


def neighbourhoods(
    models: dict[str, object], words: list[str], word_pairs: list[str], encoding: str
) -> list[Neighbourhood]:
    """A model that lists no words is searched over the others', or those of `word_pairs`."""
    pools, searched = dict[str, list[str]](), dict[str, HasVocabulary | Embeds]()
    for name, model in models.items():
        if has(model, HasVocabulary):
            searched[name], pools[name] = model, model.words
        elif has(model, CompletesTriples):
            searched[name] = _EntitiesAsWords(model)
        elif has(model, Embeds) and not has_one_task(model):
            searched[name] = model
            if has(model, EmbedsPieces) and (whole := model._whole_words()):
                pools[name] = whole
    borrowed = max(pools.values(), key=len, default=[])[:_BORROWED_WORDS]
    if not borrowed and searched:
        borrowed = _tested_words(word_pairs, encoding) or words
    return [
        _neighbourhood(name, model, pools.get(name), borrowed, words)
        for name, model in searched.items()
        if borrowed or has(model, HasVocabulary)
    ]


def _tested_words(paths: list[str], encoding: str) -> list[str]:
    if not paths:
        return []
    pairs = read_rated_pairs(paths, PairSettings(encoding=encoding), through=evenly_spaced)
    return list(dict.fromkeys(pairs.left.followed_by(pairs.right).strings()))


def _neighbourhood(
    name: str,
    model: HasVocabulary | Embeds,
    own: list[str] | None,
    borrowed: list[str],
    words: list[str],
) -> Neighbourhood:
    lookup = Lookup(model, {"use_subwords": True})
    pool = lookup.words or own or list(dict.fromkeys(borrowed))
    if not words:  # Models are easiest to compare on the same words, if they know them.
        words = _usual_words(borrowed or pool)
        if 2 * len(_known(model, words, pool)) < len(words):
            words = _usual_words(pool)
    words, find = list(dict.fromkeys(words)), lookup.find if lookup.words else matcher(pool).find
    vectors = lookup.matrix() if lookup.words else lookup.vectors(pool)[0]
    search = Search(np.array(vectors, np.float32, order="C"), pack(pool))
    queries, themselves = lookup.vectors(words, parts=True)[0], [[find(word)] for word in words]
    neighbours = dict(zip(words, search.nearest(queries, _NEIGHBOURS, themselves), strict=True))
    known = {word for word, row in zip(words, queries, strict=True) if row.any()}
    known &= _known(model, words, pool)
    return Neighbourhood(name, len(pool), neighbours, known, not (lookup.words or own))


def _known(model: HasVocabulary | Embeds, words: list[str], pool: list[str]) -> set[str]:
    """Return the words that have vectors of their own, and the phrases that are made of such."""
    if has(model, HasVocabulary):
        listed = Lookup(model, {}).vectors(words, parts=True)[1]
        return {word for word, found in zip(words, listed, strict=True) if found or word in model}
    parts = {word: word.replace("_", " ").split() for word in words}
    asked, find = [part for each in parts.values() for part in each], matcher(pool).find
    if has(model, EmbedsPieces):
        whole = set(model._whole_words(asked))
    else:
        whole = {part for part in asked if find(part) >= 0}
    return {word for word in words if find(word) >= 0 or whole.issuperset(parts[word])}


def _usual_words(pool: list[str]) -> list[str]:
    """Return some words that are common, though not the commonest."""
    words = [word for word in pool if word.isalpha() and len(word) > 1] or pool
    words = words[min(len(words) // 10, 300) : 3000]
    return words[:: max(len(words) // _USUAL_WORDS, 1)][:_USUAL_WORDS]
