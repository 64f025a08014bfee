"""An explanation's weights, laid over the text as it was written."""

import unicodedata
from collections import Counter
from itertools import islice

from gramlet.engine.texts import pack
from gramlet.text.ngrams import END_OF_LINE, START_OF_LINE
from gramlet.text.tokenizer import Tokenizer

_LONGEST = 3000  # characters
_VISIBLE_SPACE = "▁"  # The characters tokenizer makes a token of each gap.


def weighted_pieces(
    text: str, tokenizer: Tokenizer, features: list[tuple[str, float]]
) -> list[tuple[str, float]]:
    """Return the start of a text in pieces: each token with its weight, and what lies between."""
    start = text[:_LONGEST]
    tokens = tokenizer.split(start)
    weights = _token_weights(tokenizer.split(text), dict(features), len(tokens))
    if (bounds := _bounds(start, tokens, tokenizer)) is None:
        # The text cannot be lined up with its tokens, so it is shown as the model read it.
        return [each for pair in zip(tokens, weights, strict=False) for each in (pair, (" ", 0.0))]
    pieces, done = [], 0
    for (first, stop), weight in zip(bounds, weights, strict=False):
        if first >= done:
            pieces += [(start[done:first], 0.0), (start[first:stop], weight)]
        else:  # One character, such as ½, gave several tokens.
            pieces[-1] = pieces[-1][0] + start[done:stop], pieces[-1][1] + weight
        done = stop
    return [*pieces, (start[done:] + "…" * (start != text), 0.0)]


def _token_weights(tokens: list[str], features: dict[str, float], count: int) -> list[float]:
    """Share each feature among its occurrences and their words. Return the first `count` sums."""
    line, weights = [START_OF_LINE, *tokens, END_OF_LINE], [0.0] * min(count, len(tokens))
    for length in {name.count(" ") + 1 for name in features}:
        runs = list(map(" ".join, zip(*(line[at:] for at in range(length)), strict=False)))
        occurrences = Counter(runs)
        for first, run in enumerate(islice(runs, count + 1), -1):
            words = range(max(first, 0), min(first + length, len(tokens)))
            for word in filter(len(weights).__gt__, words):
                weights[word] += features.get(run, 0) / occurrences[run] / len(words)
    return weights


def _bounds(text: str, tokens: list[str], tokenizer: Tokenizer) -> list[tuple[int, int]] | None:
    """Return where each token is in the text, by normalising one character at a time."""
    starts = [at for at, each in enumerate(text) if not (at and unicodedata.combining(each))]
    spans = list(zip(starts, [*starts[1:], len(text)], strict=False))
    characters = [text[first:stop] for first, stop in spans]
    pairs = zip(characters, tokenizer.prepare(pack(characters)).strings(), strict=True)
    forms = [form.strip() or " " * character.isspace() for character, form in pairs]
    normalised = "".join(forms).replace(_VISIBLE_SPACE, " ")
    origins = [span for span, form in zip(spans, forms, strict=True) for _ in form]
    bounds, done = [], 0
    for token in tokens:
        at = normalised.find(token.replace(_VISIBLE_SPACE, " "), done)
        if at < 0 or any(map(str.isalnum, normalised[done:at])):
            return None
        done = at + len(token)
        bounds.append((origins[at][0], origins[done - 1][1]))
    return bounds
