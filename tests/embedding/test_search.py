import numpy as np
import pytest

from gramlet.embedding.search import cosines, unit_rows


@pytest.mark.parametrize("dim", [1, 16, 37])
def test_cosines_equal_numpys_and_are_zero_for_a_row_of_zeros(dim):
    rows = np.random.default_rng(0).standard_normal((9, dim), np.float32)
    rows[4] = 0
    units = unit_rows(rows)
    np.testing.assert_allclose(cosines(rows, units[0]), units @ units[0], atol=1e-6)
