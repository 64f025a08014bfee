"""gensim's `Phrases`, which has counts, and `FrozenPhrases`, which has only scores."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from gramlet.engine.arrays import AnyArray, Doubles, offsets_of
from gramlet.formats.files import require
from gramlet.formats.gensim.instructions import TUPLE
from gramlet.formats.gensim.saved import SavedObject
from gramlet.formats.gensim.values import key_text
from gramlet.text.vocabulary import Vocabulary


class SavedPhrases:
    """Version 3 has bytes for words, and calls the connector words common terms."""

    def __init__(self, saved: SavedObject) -> None:
        self._saved, self._graph = saved, saved.graph
        self.is_frozen = saved.name == "FrozenPhrases"
        self.threshold, self.min_count = saved.number("threshold"), saved.number("min_count")
        delimiter = saved.value("delimiter")
        connectors = saved.value(saved.first_of("connector_words", "common_terms")) or ()
        require(isinstance(delimiter, str | bytes), "it has no delimiter")
        require(isinstance(connectors, frozenset | tuple | list), "its connector words are garbled")
        self.delimiter, self.connectors = key_text(delimiter), frozenset(map(key_text, connectors))
        scorer = self._graph.name(saved.fields.get("scoring", 0)) or saved.value("scoring")
        is_npmi = scorer in ("npmi", "gensim.models.phrases.npmi_scorer")
        self.scoring = "npmi" if is_npmi else "default"

    def table(self) -> tuple[list[str], AnyArray]:
        """Return the words and phrases with their counts, or if frozen the phrases with scores."""
        graph, name = self._graph, "phrasegrams" if self.is_frozen else "vocab"
        keys, values = graph.pairs(self._saved.node(name))
        if not len(keys) or graph.nodes.kinds[keys[0]] != TUPLE:
            return graph.words(keys), graph.numbers(values)
        # Version 3 has a tuple of each frozen phrase's words, and at first a count with its score.
        parts = list(map(graph.children, keys.tolist()))
        words, offsets = graph.words(np.concatenate(parts)), offsets_of(list(map(len, parts)))
        graph.spend(len(words) * len(self.delimiter))
        names = [self.delimiter.join(words[a:b]) for a, b in pairwise(offsets.tolist())]
        is_counted = graph.nodes.kinds[values[0]] == TUPLE
        return names, graph.numbers(graph.child(values, 1) if is_counted else values)

    def pairs(self) -> tuple[list[str], list[str], Doubles]:
        """Return each phrase's first word, all the rest of it, and its score, best first.

        gensim knows a phrase only by its joined name, and new_york_city may be made in two ways.
        """
        if self.is_frozen:
            names, numbers = self.table()
        else:  # Most of what was counted is too rare to be a phrase, and need not become a string.
            keys, values = self._graph.pairs(self._saved.node("vocab"))
            counted = Vocabulary(self._graph.word_texts(keys), self._graph.numbers(values))
            least = self.min_count if self.scoring == "npmi" or self.threshold >= 0 else 0
            rows = np.flatnonzero(counted.counts >= least)
            names, numbers = self._graph.words(keys[rows]), counted.counts[rows]
        splits: list[tuple[Any, ...]] = [
            (row, *split)
            for row, name in enumerate(names)
            if self.delimiter in name
            for split in self._splits(name)
        ]
        owners, firsts, rests, lasts = ([split[at] for split in splits] for at in range(4))
        scores = numbers[owners].astype(float)
        if not self.is_frozen:
            counts = np.append(counted.counts, 0).astype(float)  # An unknown word's number is -1.
            sides = counts[counted.ids(firsts)], counts[counted.ids(lasts)]
            scores = self._scores(*sides, scores, len(counted))
        kept = np.flatnonzero(scores > self.threshold)
        best = kept[np.argsort(-scores[kept], kind="stable")].tolist()
        return [firsts[at] for at in best], [rests[at] for at in best], scores[best]

    def _splits(self, name: str) -> Iterator[tuple[Any, ...]]:
        """Yield each first word, rest and last word that has only connector words between."""
        parts = name.split(self.delimiter) if self.delimiter else list(name)
        self._graph.spend(len(name))
        if len(parts) == 2:
            yield parts[0], parts[1], parts[1]
            return
        for start in range(1, len(parts)):
            for last in range(start, len(parts)):
                self._graph.spend(len(name))
                pieces = parts[:start], parts[start:], parts[last:]
                yield tuple(map(self.delimiter.join, pieces))
                if parts[last] not in self.connectors:
                    break

    def _scores(self, firsts: Doubles, lasts: Doubles, both: Doubles, entries: int) -> Doubles:
        """Mikolov et al. (2013), or else Bouma's (2009) normalised mutual information."""
        with np.errstate(all="ignore"):
            if self.scoring == "default":
                scores = (both - self.min_count) / (firsts * lasts) * entries
            else:
                total = float(self._saved.number("corpus_word_count"))
                chance = both / total
                scores = np.log(chance / (firsts / total * (lasts / total))) / -np.log(chance)
        return np.where((firsts > 0) & (lasts > 0) & (both > 0), scores, -np.inf)
