from dataclasses import astuple

import numpy as np
import pytest

import gramlet
from gramlet.evaluate.link_prediction import rank_triples


class Table:
    """A model that looks its scores up by relation, head and tail."""

    def __init__(self, scores):
        self.scores = scores.astype(np.float32)
        self.relations, self.entities = (list(map(str, range(size))) for size in scores.shape[:2])

    def score_entities(self, given, relation, gap):
        return (self.scores[relation].T if gap == "head" else self.scores[relation])[given]


def test_ranks_are_those_counted_one_triple_at_a_time():
    rng = np.random.default_rng(0)
    scores = rng.integers(20, size=(3, 30, 30))  # Many of them tie.
    tests, known = (rng.integers([30, 3, 30], size=(count, 3)).tolist() for count in (150, 700))
    true, ranks = set(map(tuple, tests + known)), []
    for head, relation, tail in tests:
        own = scores[relation, head, tail]
        for rivals in (
            [(other, relation, tail) for other in range(30) if other != head],
            [(head, relation, other) for other in range(30) if other != tail],
        ):
            shares = {(h, r, t): (1 + np.sign(scores[r, h, t] - own)) / 2 for h, r, t in rivals}
            ranks.append([1 + sum(shares.values()), 1 + sum(map(shares.get, shares.keys() - true))])
    expected = [(each.mean(), (1 / each).mean(), (each <= 10).mean()) for each in np.array(ranks).T]
    result = gramlet.link_prediction(Table(scores), tests, known=known)
    assert np.array(astuple(result)) == pytest.approx(np.array(expected))
    by_triple = rank_triples(Table(scores), tests, {"known": known})
    assert by_triple.reshape(-1, 2).tolist() == ranks


def test_a_model_that_scores_all_alike_ranks_in_the_middle():
    result = gramlet.link_prediction(Table(np.zeros((1, 41, 41))), [(0, 0, 1)])
    assert (result.raw.mean_rank, result.filtered.hits_at_10) == (21, 0)


def test_triples_with_unknown_names_are_left_out_and_counted(caplog):
    model = Table(np.arange(9).reshape(1, 3, 3))
    result = gramlet.link_prediction(
        model, [(0, 0, 1), (0, 0, "x"), (0, "x", 1)], known=[(0, 0, 7)]
    )
    assert result == gramlet.link_prediction(model, [(0, 0, 1)])
    assert "left out 2 of 3 triples" in caplog.text
    with pytest.raises(gramlet.InputError, match="no triple has names that are all in the model"):
        gramlet.link_prediction(model, [(0, 0, "x")])
