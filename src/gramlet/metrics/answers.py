"""A model's likeliest labels for some texts, beside the right ones."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import Flags, Ids, Ints, offsets_of
from gramlet.text.tallies import tally_of


class Answers(NamedTuple):
    """A model's `k` answers for each text, with no threshold, beside the texts' own labels."""

    predicted: Ids
    probabilities: NDArray[np.float64]
    right: Flags
    known: Flags  # whether the text has a feature that the model knows
    gold: Ints
    gold_offsets: Ints

    def among(self, kept: Flags) -> "Answers":
        """Return the answers for some of the texts, which include all that have a label."""
        rows = self.predicted[kept], self.probabilities[kept], self.right[kept], self.known[kept]
        return Answers(*rows, self.gold, self.gold_offsets[np.append(True, kept)])

    def first(self, k: int) -> "Answers":
        """Return the `k` likeliest answers for each text."""
        return Answers(
            self.predicted[:, :k], self.probabilities[:, :k], self.right[:, :k], *self[3:]
        )

    def accuracy(self) -> float:
        """Return the share of the labelled texts whose likeliest label is right."""
        return int(self.right[:, 0].sum()) / max(
            int(np.count_nonzero(np.diff(self.gold_offsets))), 1
        )


def answers_of(ranking: Ranking, gold: Ints, gold_offsets: Ints) -> Answers:
    """Return a ranking beside each text's own labels, which are in the model's numbers."""
    texts = np.arange(len(ranking.known), dtype=np.int64)
    # A (text, label) pair is packed into one number, so that pairs can be sorted and searched.
    pairs = tally_of(np.repeat(texts, np.diff(gold_offsets)) << 32 | gold).keys
    given = texts[:, None] << 32 | ranking.labels
    right = np.append(pairs, -2)[np.searchsorted(pairs, given)] == given
    offsets = offsets_of(np.bincount(pairs >> 32, minlength=len(texts)))
    return Answers(*ranking[:2], right, ranking.known, pairs & 0xFFFFFFFF, offsets)


def joined(parts: list[Answers]) -> Answers:
    """Return the answers of several parts as one. Narrower rows are filled with no answer."""
    width = max(part.predicted.shape[1] for part in parts)

    def stacked(tables: Iterable[NDArray[Any]], filler: int) -> NDArray[Any]:
        gaps = ((table, ((0, 0), (0, width - table.shape[1]))) for table in tables)
        return np.concatenate([np.pad(*gap, constant_values=filler) for gap in gaps])

    predicted, probabilities, right, known, gold, offsets = zip(*parts, strict=True)
    rows = stacked(predicted, -1), stacked(probabilities, 0), stacked(right, 0)
    sizes = np.concatenate([np.diff(each) for each in offsets])
    return Answers(*rows, np.concatenate(known), np.concatenate(gold), offsets_of(sizes))


def passing(answers: Answers, threshold: float) -> Flags:
    """Return which of the answers `predict` would give at `threshold`."""
    passed: Flags = (answers.probabilities >= threshold) & (answers.predicted >= 0)
    return passed & (answers.known[:, None] | (threshold == 0))
