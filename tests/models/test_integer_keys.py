"""The view of a model that answers with integers."""

import pickle

import numpy as np

from gramlet import DocumentVectors, WordVectors

KEYS = [0, -7, 12, "007", "-0", "\N{ARABIC-INDIC DIGIT ONE}", "tea"]


def test_words_and_neighbours_come_back_as_given():
    model = WordVectors.from_arrays(KEYS, [[1, step] for step in range(7)])
    view = pickle.loads(pickle.dumps(model.with_integer_keys()))
    assert view.words == list(view) == KEYS
    assert (len(view), view.dim, 12 in view, 7 in view) == (7, 2, True, False)
    np.testing.assert_array_equal(view[-7], [1, 1])
    assert view.similar(0, k=1) == [(-7, model.similar(0)[0][1])]
    assert [key for key, _ in view.similar_batch([0])[0]] == KEYS[1:]
    assert view.odd_one_out([0, 12, "007"]) == 0
    assert model.words[0] == "0"


def test_ids_come_back_as_given():
    ids = [[number, "all"] for number in range(3)]
    view = DocumentVectors.train([["red", "tea"] * 9] * 3, ids=ids, dim=4).with_integer_keys()
    assert view.ids == [0, "all", 1, 2]
    assert {key for key, _ in view.similar_to("all")} == {0, 1, 2}
