"""Which labels a classifier takes for which."""

from collections import Counter
from typing import NamedTuple

import numpy as np

_MOST_LABELS, _MOST_MISTAKES = 24, 5


class ConfusionMatrix(NamedTuple):
    labels: list[str]
    counts: list[list[int]]
    """A row for each right label, and a column for each answer and then for all others."""
    hidden: int
    commonest: list[tuple[str, str, int]]
    """The commonest mistakes: the label, the answer and how often."""


def confusion_matrix(counts: Counter[tuple[str, str]]) -> ConfusionMatrix:
    """`counts` are by label and answer. Of many labels, the most confused are shown."""
    errors = Counter[str]()
    for (label, answer), count in counts.items():
        errors.update(dict.fromkeys((label, answer), count * (label != answer)))
    labels = sorted(label for label, _ in errors.most_common(_MOST_LABELS))
    places = {label: place for place, label in enumerate(labels)}
    matrix = np.zeros((len(labels) + 1, len(labels) + 1), np.int64)
    for (label, answer), count in counts.items():
        matrix[places.get(label, -1), places.get(answer, -1)] += count
    wrong = [(*pair, count) for pair, count in counts.most_common() if pair[0] != pair[1]]
    hidden = len(errors) - len(labels)
    return ConfusionMatrix(labels, matrix[:-1].tolist(), hidden, wrong[:_MOST_MISTAKES])
