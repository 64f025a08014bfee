import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramlet.errors import InputError
from gramlet.formats.word2vec import read_text_vectors


def read(folder, text):
    (path := folder / "a.vec").write_bytes(text.encode())
    words, vectors = read_text_vectors(path)
    return words.strings(), vectors.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "2 2\na 1 -.5\nb 2e1 +3.\n",
        "a 1 -0.5 \nb 20 3",
        "\ufeff2 2 \r\na 1 -5E-1\r\n\r\nb  20 3\r\n",
    ],
)
def test_dialects_give_the_same_vectors(tmp_path, text):
    assert read(tmp_path, text) == (["a", "b"], [[1, -0.5], [20, 3]])


def test_only_an_ascii_space_ends_a_word(tmp_path):
    assert read(tmp_path, "2 1\na\u00a0b 1\n\u2009 2\n")[0] == ["a\u00a0b", "\u2009"]


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=2, max_size=9))
def test_any_float_reads_back_exactly(tmp_path_factory, values):
    line = "w " + " ".join(str(np.float32(value)) for value in values)
    assert read(tmp_path_factory.getbasetemp(), line)[1] == [values]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 2\na 1 2\nb 1\n", "line 3: expected a word and 2 finite numbers"),
        ("2 2\na 1 2 3\nb 1 2\n", "line 2"),
        ("a 1 2\nb 1 nan\n", "line 2"),
        ("a 1 2\nb 1,5 2\n", "line 2"),
        ("a 1 2\nb 1e99 2\n", "line 2"),
        ("3 2\na 1 2\n", "holds 1 vectors, but its first line says 3"),
        ("", "holds 0 vectors"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
