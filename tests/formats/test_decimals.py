import numpy as np
import pytest

from gramlet.engine.jit import kernel
from gramlet.formats.decimals import LONGEST_NUMBER, read_number, write_number


@kernel
def _read(text):
    return read_number(text, np.int64(0), len(text))


@kernel
def _write(value, out):
    return write_number(value, out, np.int64(0))


def read(text):
    return np.float32(_read(np.frombuffer(bytearray(text.encode()), np.uint8)))


def test_numbers_are_written_shortest_and_read_back():
    rng, out = np.random.default_rng(0), np.empty(LONGEST_NUMBER, np.uint8)
    anything = rng.integers(2**32, size=5000, dtype=np.uint32).view(np.float32)
    usual = np.float32([*rng.uniform(-9, 0, 5000), *10.0 ** np.arange(-9, 7), 0, -99, -np.inf])
    for value in [*usual, *anything[np.isfinite(anything)]]:
        text = out[: _write(value, out)].tobytes().decode()
        assert np.float32(text) == read(text) == value
        if 1e-9 < abs(value) < 1e6:
            assert len(text) == len(np.format_float_positional(value, trim="-"))


@pytest.mark.parametrize(
    "text",
    ["+1.", "-.5", "1e3", "-2.5E-07", "-Infinity", "0." + "0" * 30 + "123", "1" * 30, "1e-999"],
)
def test_other_spellings_are_read(text):
    assert read(text) == np.float32(text)


@pytest.mark.parametrize("text", ["-", ".", "1e", "1e+", "e1", "1.2.3", "1,5", "--1", "0x1", "in"])
def test_anything_else_is_not_a_number(text):
    assert np.isnan(read(text))
