"""Finding rows that are probably mislabelled, from answers that were not trained on them.

A row is a suspect if another label is over twice as likely as its own, or if it is a copy of a text
and its label is not the commonest among the copies. Its score is one less the probability of its
own label, or one less the share of its copies that agree. With the default preset, two brief rounds
on other folds refine the order.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Doubles, Ints
from gramlet.engine.texts import Texts
from gramlet.metrics.answers import Answers
from gramlet.models.classifier.examples import Examples
from gramlet.models.classifier.folds import folds_of
from gramlet.models.classifier.learners import Learner, out_of_fold
from gramlet.models.classifier.splits import copy_keys, distinct_texts
from gramlet.models.classifier.training import LinearLearner

_LEAD = 2  # Another label must be this many times as likely as a row's own, or it is a close call.
_BRIEF_EPOCHS = 4
_FOLDS = 5


class Suspect(NamedTuple):
    row: int
    """Its place in its file or list, from 1. A header is not counted."""
    text: str
    label: str
    suggestion: str
    score: float
    """From 0 to 1: how unlikely its label is, by the model or by the labels of its copies."""


def find_suspects(
    learner: Learner, examples: Examples, answers: Answers, separator: str, texts: Texts, rows: Ints
) -> list[Suspect]:
    """Return the suspects among `examples.members`, each of which has a row of `answers`."""
    names, best, own = learner.labels.words, answers.probabilities[:, 0], _chance_of_own(answers)
    doubted = np.flatnonzero(best > _LEAD * own).tolist()
    if isinstance(learner, LinearLearner) and learner.config.preset == "gramlet":
        own = _with_second_opinions(learner, examples.members, own)
    found: dict[int, tuple[float, tuple[int, ...]]] = {
        at: (1 - own[at], (int(answers.predicted[at, 0]),)) for at in doubted
    }
    for at, share, others in _outvoted(examples, answers):
        found[at] = max(1 - own[at], 1 - share), others

    def suspect(at: int) -> Suspect:
        (score, suggested), member = found[at], int(examples.members[at])
        label, suggestion = (
            separator.join(names[number] for number in numbers)
            for numbers in (_labels_at(answers, at), suggested)
        )
        text = texts.between(member, member + 1).strings()[0].strip()
        return Suspect(int(rows[member]), text, label, suggestion, float(score))

    order = sorted(found, key=lambda at: (-found[at][0], -best[at], examples.members[at]))
    return list(map(suspect, order))


def _chance_of_own(answers: Answers) -> Doubles:
    """Return the probability of each text's likeliest own label, or if it has none, of none."""
    own = (answers.probabilities * answers.right).max(axis=1)
    return np.where(np.diff(answers.gold_offsets) > 0, own, 1 - answers.probabilities[:, 0])


def _with_second_opinions(learner: LinearLearner, members: Ints, own: Doubles) -> Doubles:
    """Return the mean of `own` and the same from two brief rounds on other folds.

    A model learns the true labels before it memorises the wrong ones (Arpit et al. 2017), so brief
    training is misled less.
    """
    brief, chances = copy(learner), np.zeros(learner.examples.size)
    brief.config = replace(learner.config, epochs=_BRIEF_EPOCHS)
    folds = min(_FOLDS, distinct_texts(replace(learner.examples, members=members)))
    for number in 1, 2:
        parts = folds_of(learner.examples, folds, learner.config.seed + number)
        held, answers = out_of_fold(brief, parts)
        chances[held.members] += _chance_of_own(answers)
    return (own + chances[members]) / 3


def _labels_at(answers: Answers, at: int) -> tuple[int, ...]:
    return tuple(answers.gold[answers.gold_offsets[at] : answers.gold_offsets[at + 1]].tolist())


def _outvoted(examples: Examples, answers: Answers) -> Iterator[tuple[int, float, tuple[int, ...]]]:
    """Yield each copy of a text whose labels are no commoner among the copies than some others.

    With it come the share of the copies that agree with it, and those other labels.
    """
    _, groups, sizes = np.unique(copy_keys(examples), return_inverse=True, return_counts=True)
    copies = defaultdict(list)
    for at in np.flatnonzero(sizes[groups] > 1).tolist():
        copies[groups[at]].append((at, _labels_at(answers, at)))
    for group in copies.values():
        votes = Counter(labels for _, labels in group)
        leaders = votes.most_common(2)
        for at, labels in group if len(votes) > 1 else ():
            others, count = next(leader for leader in leaders if leader[0] != labels)
            if count >= votes[labels]:
                yield at, votes[labels] / len(group), others
