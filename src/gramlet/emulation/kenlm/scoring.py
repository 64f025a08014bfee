"""Scoring with KenLM's arithmetic, which sums a sentence in float32."""

import math

import numpy as np

from gramlet.engine.answers import Scores
from gramlet.engine.arrays import Doubles2d
from gramlet.engine.kernels import kernel
from gramlet.engine.texts import Texts
from gramlet.models.language.ngram.scorer import NgramScorer
from gramlet.models.language.ngram.scoring import (
    EOS,
    IN_FLOAT32,
    LITERAL,
    TokenScores,
    marker_options,
)


def kenlm_options(bos: bool, eos: bool) -> int:
    """Return the options to score with. KenLM adds its markers even to a text that has them."""
    return LITERAL | IN_FLOAT32 | marker_options(bos, eos)


def perplexity(log10_prob: float, tokens: float) -> float:
    """Return the perplexity by C's `pow`, from which NumPy's may differ in the last digit."""
    return math.pow(10, power) if (power := -log10_prob / tokens) < 308 else math.inf


@kernel
def _add_up(tokens: TokenScores, eos: bool, figures: Doubles2d) -> None:
    """Fill in the rest of each text's figures of `Scores`, given its number of tokens."""
    stop = np.int64(0)
    for text in range(len(figures)):
        start, stop = stop, stop + np.int64(figures[text, 1])
        total, unknown_total, unknown = np.float32(0), 0.0, 0
        for token in range(start, stop):
            total += tokens.log10_probs[token]
            if not tokens.ids[token] and token < stop - eos:
                unknown_total, unknown = unknown_total + tokens.log10_probs[token], unknown + 1
        figures[text, 0], figures[text, 2], figures[text, 3] = total, total - unknown_total, unknown


class KenlmScorer(NgramScorer):
    """Sums in float32, and never calls the closing `</s>` unknown, even if the model lacks it."""

    def score_tokens(self, text: bytes, options: int) -> tuple[list[float], list[int], list[bool]]:
        log10_probs, lengths, unknown = super().score_tokens(text, options)
        if options & EOS:
            unknown[-1] = False
        return log10_probs, lengths, unknown

    def scores(self, texts: Texts, options: int, threads: int) -> Scores:
        return self.details(self._tokenizer.prepare(texts), options)[0]

    def details(self, prepared: Texts, options: int) -> tuple[Scores, TokenScores]:
        exact, tokens = super().details(prepared, options)
        figures = np.empty((prepared.size, 4))
        figures[:, 1] = exact.tokens
        _add_up(tokens, bool(options & EOS), figures)
        return self._as_scores(figures), tokens
