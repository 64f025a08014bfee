"""gensim's `Phrases` and `FrozenPhrases`.

gramlet's own phrases keep no counts. These must, as a dict of strings: scripts read `vocab`, add to
it, change `threshold` afterwards, and score pairs with functions of their own.
"""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise, takewhile
from typing import Any

import numpy as np

from gramlet.compat.gensim.saving import SaveLoad
from gramlet.engine.texts import pack
from gramlet.errors import InputError, check_choice
from gramlet.formats.native import NativeFile
from gramlet.text.linked_phrases import Linking
from gramlet.text.phrases import PhraseJoiner, PhrasePairs
from gramlet.text.tokenizer import Tokenizer

Sentences = Iterable[Iterable[str]]
Scored = tuple[str, float] | tuple[None, None]

ENGLISH_CONNECTOR_WORDS = frozenset(
    ["a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to"]
) | {"with", "without"}


def original_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """Return word2vec's score (Mikolov et al. 2013), scaled by the number of words and pairs."""
    product = worda_count * wordb_count
    return (bigram_count - min_count) / product * len_vocab if product else -math.inf


def npmi_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """Return normalised pointwise mutual information (Bouma 2009), which is from -1 to 1."""
    if bigram_count < max(min_count, 1):
        return -math.inf
    a, b, both = (count / corpus_word_count for count in (worda_count, wordb_count, bigram_count))
    return -math.log(both / (a * b)) / math.log(both)


_SCORERS = {"default": original_scorer, "npmi": npmi_scorer}


class _Joined:
    """A corpus with its phrases joined, which can be read as often as the corpus can."""

    def __init__(self, phrases: "_PhrasesTransformation", corpus: Any) -> None:
        self.obj, self.corpus = phrases, corpus

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.obj.__getitem__, self.corpus)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, place: int | slice) -> Any:
        return self.obj[self.corpus[place]]


class _PhrasesTransformation(SaveLoad):
    """Joins the pairs of words that a subclass's `score_candidate` accepts, leftmost first."""

    delimiter: str
    scoring: Callable[..., float]

    def __init__(self, connector_words: Iterable[str]) -> None:
        self.connector_words = frozenset(connector_words)

    def __getstate__(self) -> dict[str, Any]:
        names: dict[object, str] = {scorer: name for name, scorer in _SCORERS.items()}
        return super().__getstate__() | {"scoring": names.get(self.scoring, self.scoring)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"scoring": _SCORERS.get(state["scoring"], state["scoring"])})

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Scored:
        """Return the phrase of two words and the connectors between, and its score, or Nones."""
        raise NotImplementedError

    def _candidates(self) -> Iterable[str]:
        """Yield joined words, among which are all the phrases."""
        raise NotImplementedError

    def _to_native(self) -> NativeFile:
        from gramlet.models.words import phrases

        join, found = self.delimiter.join, []
        for name in self._candidates():
            parts = name.split(self.delimiter) if self.delimiter else list(name)
            for cut in range(1, len(parts)):  # Either word may be an earlier pass's phrase.
                between = list(takewhile(self.connector_words.__contains__, parts[cut:-1]))
                first, last = join(parts[:cut]), join(parts[cut + len(between) :])
                if (score := self.score_candidate(first, last, between)[1]) is not None:
                    found.append((score, first, join(parts[cut:])))
        found.sort(reverse=True)
        firsts, rests = pack(each[1] for each in found), pack(each[2] for each in found)
        pairs = PhrasePairs(firsts, rests, np.array([each[0] for each in found], np.float32))
        is_plain = self.delimiter == "_" and not self.connector_words
        linking = None if is_plain else Linking(self.delimiter, self.connector_words)
        ours = phrases.PhraseParameters(Tokenizer("tokens"), PhraseJoiner((pairs,)), {}, linking)
        return phrases.Phrases(ours)._to_native()

    def _pairs(self, tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
        """Yield the places of each word and of the next, passing over connectors."""
        if not (connectors := self.connector_words):
            return pairwise(range(len(tokens)))
        return pairwise([place for place, token in enumerate(tokens) if token not in connectors])

    def _found(self, tokens: list[str]) -> Iterator[tuple[slice, str, float]]:
        taken, score_of = -1, self.score_candidate
        for first, last in self._pairs(tokens):
            if first > taken:
                scored = score_of(tokens[first], tokens[last], tokens[first + 1 : last])
                if scored[1] is not None:
                    taken = last
                    yield slice(first, last + 1), scored[0], scored[1]

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Yield each phrase with its score, and each other token with None."""
        tokens = list(sentence)
        pieces: list[tuple[str, float | None]] = [(token, None) for token in tokens]
        for span, phrase, score in reversed(list(self._found(tokens))):
            pieces[span] = [(phrase, score)]
        yield from pieces

    def __getitem__(self, sentence: Any) -> Any:
        """Return a sentence's tokens with phrases joined, or a corpus of such sentences."""
        items = iter(sentence)
        if (first := next(items, None)) is None:
            return []
        if not isinstance(first, str):
            return _Joined(self, chain([first], items) if items is sentence else sentence)
        tokens = [first, *items]
        for span, phrase, _ in reversed(list(self._found(tokens))):
            tokens[span] = [phrase]
        return tokens

    def find_phrases(self, sentences: Sentences) -> dict[str, float]:
        """Return the phrases that occur in these sentences, with their scores."""
        found = chain.from_iterable(map(self._found, map(list, sentences)))
        return {phrase: score for _, phrase, score in found}


class Phrases(_PhrasesTransformation):
    """Counts of words and of pairs, by which the pairs that go together are joined.

    Example:
        >>> from gramlet.compat.gensim.models import Phrases
        >>> Phrases([["new", "york"]] * 10, threshold=0.1)[["to", "new", "york"]]
        ['to', 'new_york']
    """

    def __init__(
        self,
        sentences: Sentences | None = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40000000,
        delimiter: str = "_",
        progress_per: int = 10000,
        scoring: str | Callable[..., float] = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        super().__init__(connector_words)
        if min_count <= 0:
            raise InputError(f"min_count must be at least 1, got {min_count}")
        if {"default": threshold <= 0, "npmi": abs(threshold) > 1}.get(str(scoring)):
            ranges = "above 0 for default scoring, and from -1 to 1 for npmi"
            raise InputError(f"threshold must be {ranges}; got {threshold}")
        if not callable(scoring):
            check_choice("scoring", str(scoring), list(_SCORERS))
            scoring = _SCORERS[scoring]
        wanted = inspect.signature(original_scorer).parameters.keys()
        if missing := wanted - inspect.signature(scoring).parameters.keys():
            raise InputError(f"the scoring function must also take {', '.join(sorted(missing))}")
        self.scoring, self.min_count, self.threshold = scoring, min_count, threshold
        self.max_vocab_size, self.progress_per = max_vocab_size, progress_per
        self.delimiter, self.min_reduce, self.corpus_word_count = delimiter, 1, 0
        self.vocab: dict[str, int] = {}
        if sentences is not None:
            self.add_vocab(sentences)

    def __str__(self) -> str:
        return (
            f"{type(self).__name__}<{len(self.vocab)} vocab, min_count={self.min_count}, "
            f"threshold={self.threshold}, max_vocab_size={self.max_vocab_size}>"
        )

    def add_vocab(self, sentences: Sentences) -> None:
        """Count more sentences. Past `max_vocab_size` entries, ever commoner ones are forgotten."""
        counts, join = Counter(self.vocab), self.delimiter.join
        for tokens in map(list, sentences):
            words: Iterable[str] = tokens
            pairs: Iterable[Sequence[str]] = pairwise(tokens)
            if self.connector_words:
                words = [token for token in tokens if token not in self.connector_words]
                pairs = [tokens[first : last + 1] for first, last in self._pairs(tokens)]
            counts.update(chain(words, map(join, pairs)))
            self.corpus_word_count += len(tokens)
            if len(counts) > self.max_vocab_size:
                counts = Counter({key: n for key, n in counts.items() if n >= self.min_reduce})
                self.min_reduce += 1
        self.vocab = dict(counts)

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Scored:
        count_of, phrase = self.vocab.get, self.delimiter.join([word_a, *in_between, word_b])
        if (both := count_of(phrase)) and (a := count_of(word_a)) and (b := count_of(word_b)):
            score = self.scoring(
                worda_count=a,
                wordb_count=b,
                bigram_count=both,
                len_vocab=len(self.vocab),
                min_count=self.min_count,
                corpus_word_count=self.corpus_word_count,
            )
            if score > self.threshold:
                return phrase, score
        return None, None

    def _candidates(self) -> Iterable[str]:
        # Neither of the usual scores lets a pair through that is rarer than min_count.
        least = self.min_count if self.scoring in _SCORERS.values() and self.threshold > 0 else 0
        return (name for name, count in self.vocab.items() if count >= least)

    def export_phrases(self) -> dict[str, float]:
        """Return all the phrases, with their scores."""
        split = (name.split(self.delimiter) for name in self._candidates())
        scored = (self.score_candidate(p[0], p[-1], p[1:-1]) for p in split if len(p) > 1)
        return dict(each for each in scored if each[0] is not None)

    def freeze(self) -> "FrozenPhrases":
        """Return the phrases without the counts, which is smaller and faster."""
        return FrozenPhrases(self)


class FrozenPhrases(_PhrasesTransformation):
    """The phrases that a `Phrases` has found, as `phrasegrams`."""

    def __init__(self, phrases_model: Phrases) -> None:
        super().__init__(phrases_model.connector_words)
        self.threshold, self.min_count = phrases_model.threshold, phrases_model.min_count
        self.delimiter, self.scoring = phrases_model.delimiter, phrases_model.scoring
        self.phrasegrams = phrases_model.export_phrases()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()  # A function cannot be saved, and has done its work.
        return state | {"scoring": None} if callable(state["scoring"]) else state

    def _candidates(self) -> Iterable[str]:
        return self.phrasegrams

    def __str__(self) -> str:
        return (
            f"{type(self).__name__}<{len(self.phrasegrams)} phrases, "
            f"min_count={self.min_count}, threshold={self.threshold}>"
        )

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Scored:
        score = self.phrasegrams.get(phrase := self.delimiter.join([word_a, *in_between, word_b]))
        return (None, None) if score is None or score <= self.threshold else (phrase, score)


Phraser = FrozenPhrases
