import numpy as np
import pytest

from gramlet.embedding.search import Search, cosines, unit_rows


@pytest.mark.parametrize("dim", [1, 16, 37])
def test_cosines_equal_numpys_and_are_zero_for_a_row_of_zeros(dim):
    rows = np.random.default_rng(0).standard_normal((9, dim), np.float32)
    rows[4] = 0
    units = unit_rows(rows)
    np.testing.assert_allclose(cosines(rows, units[0]), units @ units[0], atol=1e-6)


def sketched(rows):
    search = Search(rows)
    while "_sketch" not in vars(search):
        search.nearest_rows(rows[:1], 1)
    return search


@pytest.mark.parametrize("dim", [1, 2, 7, 16, 37, 300, 5000])
@pytest.mark.parametrize("kind", ["spread", "pointing one way", "signs", "one large column"])
def test_the_sketch_loses_none_of_the_nearest_rows(dim, kind):
    rows = np.random.default_rng(dim).standard_normal((1100 if dim < 1000 else 70, dim), np.float32)
    if kind == "pointing one way":
        rows += 30
    elif kind == "signs":  # Every code and weight is as large as can be, and so is a row's own sum.
        rows = np.sign(rows)
    elif kind == "one large column":
        rows[:, 0] *= 1000
    search, units = sketched(rows), unit_rows(rows).astype(np.float64)
    for row in range(0, len(rows), 23):
        (found,), (values,) = search.nearest_rows(3 * rows[row : row + 1], 5)
        exact = units @ units[row]
        assert len(set(found)) == 5
        np.testing.assert_allclose(values, exact[found], atol=5e-6)
        np.testing.assert_allclose(values, np.sort(exact)[:-6:-1], atol=5e-6)


def test_the_sketch_finds_nothing_for_a_query_with_no_direction_and_skips_broken_rows():
    rows = np.array([[1, 0], [0, 0], [np.nan, 1], [-1, 1]], np.float32)
    queries = np.array([[0, 0], [np.nan, 1], [np.inf, 1], [2, 0]], np.float32)
    found, _ = sketched(rows).nearest_rows(queries, 4)
    assert found.tolist() == [[-1] * 4] * 3 + [[0, 1, 3, -1]]
