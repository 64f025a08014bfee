"""Which words of a text speak for a label."""

from collections.abc import Iterator
from dataclasses import InitVar, dataclass, field
from math import isnan
from typing import Any

import numpy as np

from gramlet.display.shown import Shown
from gramlet.embedding.huffman import path_signs
from gramlet.embedding.tables import dense
from gramlet.engine.arrays import Doubles, Floats, Ids
from gramlet.engine.texts import pack
from gramlet.engine.threads import spans
from gramlet.formats.matrices import Quantized
from gramlet.models.classifier.counted_text import END, CountedText
from gramlet.models.classifier.deep.prediction import last_hidden
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.prediction import written_labels
from gramlet.text.ngrams import START_OF_LINE, word_hashes, word_ngrams_in_pieces
from gramlet.text.tokenizer import Tokenizer

_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class _OfText(Shown):
    """Keeps the text and its tokenizer for a notebook. They are no fields, so JSON has neither."""

    _text: InitVar[tuple[str, Tokenizer] | None] = field(default=None, kw_only=True)

    def __post_init__(self, text: tuple[str, Tokenizer] | None) -> None:
        object.__setattr__(self, "_text", text)

    def _page(self, title: str, unit: str) -> str:
        from gramlet.display.pages import explanation_page
        from gramlet.models.classifier.shading import weighted_pieces

        text, tokenizer = vars(self)["_text"] or ("", Tokenizer())
        features = vars(self)["features"]  # Each subclass declares them, as its last field.
        return explanation_page(title, weighted_pieces(text, tokenizer, features), features, unit)

    def _rows(self) -> list[tuple[str, dict[str, Any]]]:
        return [(name, {"weight": weight}) for name, weight in vars(self)["features"]]


@dataclass(frozen=True)
class Explanation(_OfText):
    label: str
    probability: float
    features: list[tuple[str, float]]
    """Known words, with their subwords, and word n-grams: what each adds to the label's log odds,
    largest first. The end of the text is the word `</s>`."""

    def _repr_html_(self) -> str:
        return self._page(f"{self.label}: probability {self.probability:.3f}", "log odds")


@dataclass(frozen=True)
class ValueExplanation(_OfText):
    value: float
    base: float
    """With the `features` this adds up to the value, before that is cut off at its range."""
    features: list[tuple[str, float]]
    """As for a classifier, but what each adds is in the grades' own unit."""

    def _repr_html_(self) -> str:
        return self._page(f"{self.value:.4g}, from a base of {self.base:.4g}", "adds")


def shares(parameters: ClassifierParameters, text: str, label: str) -> list[tuple[str, float]]:
    """Return the `features` of an `Explanation`."""
    features, direction = parameters.features, _direction(parameters, label)
    counted = CountedText.read(features, features.tokenizer.prepare(pack([text])))
    if parameters.hidden:
        totals = {
            word: float(change @ direction) for word, change in _left_out(parameters, counted)
        }
    else:
        totals = _terms(parameters, counted.without_labels(written_labels(parameters)), direction)
    return sorted(totals.items(), key=lambda pair: -pair[1])


def _terms(
    parameters: ClassifierParameters, text: CountedText, direction: Floats
) -> dict[str, float]:
    """Return what each word and n-gram adds to a linear model's vector, along `direction`."""
    names, (buckets, counts), mass = text.words.strings(), text.ngrams, 0.0
    # NaN marks a word or an n-gram that has no row.
    words, ngrams = np.full(len(names), np.nan), np.full(len(counts), np.nan)
    for sums, pieces in (words, text.word_rows()), (ngrams, text.ngram_rows()):
        for owners, rows, weights, added in pieces:
            sums[owners] = np.nan_to_num(sums[owners])
            np.add.at(sums, owners, weights * _along(parameters, rows, direction))
            mass += added
    words /= text.divisor(mass)
    ngrams /= text.divisor(mass) * counts  # The occurrences of a bucket share its weight.

    known = np.flatnonzero(~np.isnan(words))
    totals = {names[word]: float(words[word]) for word in sorted(known, key=lambda w: w == END)}
    hashing, hashes = text.features.recipe.hashing, word_hashes(text.words)
    for rules, ids, found in word_ngrams_in_pieces(hashing, hashes, text.ids):
        line = [START_OF_LINE] * rules.from_start + [names[word] for word in ids.tolist()]
        bounds = (
            slice(first, stop)
            for first in range(len(line))
            for stop in range(first + 2, min(first + rules.word_ngrams, len(line)) + 1)
        )
        for share, span in zip(ngrams[buckets.searchsorted(found)].tolist(), bounds, strict=False):
            if not isnan(share):
                name = " ".join(line[span])
                totals[name] = totals.get(name, 0) + share
    return totals


def _along(parameters: ClassifierParameters, rows: Ids, direction: Floats) -> Doubles:
    products = np.empty(len(rows))
    for start, stop in spans(len(rows), 1 + _VALUES_AT_ONCE // parameters.dim):
        products[start:stop] = _rows(parameters, rows[start:stop]) @ direction
    return products


def _left_out(parameters: ClassifierParameters, text: CountedText) -> Iterator[tuple[str, Floats]]:
    """Yield each known word, and how a network's last hidden layer differs for having it."""
    words = parameters.features.words
    ids, counts = words.ids(text.words), text.counts.copy()
    counts[END] -= 1  # A network does not mark the end of a text.
    known = np.flatnonzero((ids >= 0) & (counts > 0))
    ids, counts = ids[known], counts[known]
    sums = _rows(parameters, ids) * counts[:, None]
    # The first row leaves out nothing, and each other row one word.
    removed, counts_left = np.pad(sums, ((1, 0), (0, 0))), counts.sum() - np.append(0, counts)
    means = (sums.sum(axis=0) - removed) / np.maximum(counts_left, 1)[:, None]
    layers = last_hidden(parameters, means)
    return zip(words.texts.take(ids).strings(), layers[0] - layers[1:], strict=True)


def _rows(parameters: ClassifierParameters, rows: Ids) -> Floats:
    if isinstance(parameters.table, Quantized):
        return dense(parameters.table.take(rows.astype(np.int64)))
    return parameters.table[rows, : parameters.dim]


def _direction(parameters: ClassifierParameters, label: str) -> Floats:
    """Return the vector whose product with a text's vector is the log odds of `label`."""
    output = dense(parameters.output) * np.float32(parameters.scale)
    number = parameters.labels.words.index(label)
    direction: Floats = output[number]
    if parameters.loss == "hierarchical":
        direction = (path_signs(parameters.tree, np.array([number])).T * output).sum(axis=0)
    elif parameters.loss == "softmax":  # The odds are against the mean of the other labels.
        direction = direction - (output.sum(axis=0) - direction) / max(len(output) - 1, 1)
    return direction
