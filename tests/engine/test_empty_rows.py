import numpy as np
import pytest

from gramlet.engine.memory import empty_rows


@pytest.mark.parametrize("shape", [(0, 16), (3, 16), (4096, 256), (5001, 272)])
def test_rows_are_a_plain_matrix_that_starts_on_a_huge_page_if_large(shape):
    rows = empty_rows(*shape)
    rows[:] = 1
    assert (rows.shape, rows.dtype, rows.flags.c_contiguous) == (shape, np.float32, True)
    assert rows.nbytes < 4 << 20 or rows.ctypes.data % (2 << 20) == 0
