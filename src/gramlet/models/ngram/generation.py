"""Drawing text from a language model."""

from collections.abc import Iterator

import numpy as np

from gramlet.models.ngram.backoffs import probabilities
from gramlet.models.ngram.scorer import Scorer, State
from gramlet.models.ngram.sentences import MARKERS
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

_COLDEST = 1e-9


def continuation(
    scorer: Scorer,
    vocabulary: Vocabulary,
    state: State,
    max_tokens: int,
    temperature: float,
    generator: np.random.Generator,
) -> Iterator[str]:
    """Yield words until `</s>` is drawn."""
    unknown, begin, end = vocabulary.ids(MARKERS).tolist()
    for _ in range(max_tokens):
        log10_probs = scorer.log10_probs(state)
        log10_probs[[unknown, max(begin, unknown)]] = -np.inf
        if log10_probs[chosen := int(log10_probs.argmax())] == -np.inf:
            return
        if temperature > _COLDEST:
            sums = probabilities((log10_probs - log10_probs[chosen]) / temperature).cumsum()
            chosen = int(sums.searchsorted(generator.random() * sums[-1], "right"))
        if chosen == end:
            return
        (word,) = vocabulary.texts.between(chosen, chosen + 1).strings()
        yield word
        state = scorer.advance(state, word)[1]


def joined(tokens: list[str], tokenizer: Tokenizer) -> str:
    """Return text that splits into these tokens."""
    if tokenizer.name == "characters":
        return "".join(tokens).replace("▁", " ")
    return " ".join(tokens)
