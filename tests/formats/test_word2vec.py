import gzip

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gramlet import InputError, WordVectors, load
from gramlet.formats import word2vec


def read(folder, text):
    (path := folder / "a.vec").write_bytes(text.encode())
    model = load(path)
    return model.words, model.vectors.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "2 2\na 1 -.5\nb 2e1 +3.\n",
        "a 1 -0.5 \nb 20 3",
        "\ufeff2 2 \r\na 1 -5E-1\r\n\r\nb  20 3\r\n",
        "a\t1 -.5\nb\t20 3\n",
        "2\t2\na\t1\t-.5\t\nb\t20\t3\n",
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
        ("0 2\n", "holds 0 vectors"),
        ("word,0,1,2,3\na,1,2,3,4\n", "not as CSV"),
        ("0.5\t1.5\n-2.5e-03\t3.0\n", "only numbers"),
        ("3 0\n", "dimension must be"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_file_read_in_many_pieces_keeps_its_order_and_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(word2vec, "_PIECE_BYTES", 50)
    lines = [f"w{n} {n} 0.5" + "\n" * (1 + n % 3) for n in range(200)]
    assert read(tmp_path, "".join(lines)) == (
        [f"w{n}" for n in range(200)],
        [[n, 0.5] for n in range(200)],
    )
    with pytest.raises(InputError, match="line 400"):
        read(tmp_path, "".join(lines) + "bad 1")


def test_the_first_of_a_repeated_word_wins(tmp_path, caplog):
    assert read(tmp_path, "3 1\na 1\nb 2\na 3\n") == (["a", "b"], [[1], [2]])
    assert "the first being 'a'" in caplog.text


@pytest.mark.parametrize("suffix", [".vec", ".w2v", ".glove", ".bin", ".gramlet"])
@given(st.integers(0, 10**6), st.integers(1, 5))
@example(seed=800, dim=1)  # The first float's bytes spell 89_?
def test_every_format_round_trips(tmp_path_factory, suffix, seed, dim):
    words = ["a\u00a0b", "日本", "\udcff\udcfe", "12", "tab\tbed"]
    model = WordVectors.from_arrays(words, np.random.default_rng(seed).normal(size=(5, dim)))
    model.save(path := tmp_path_factory.getbasetemp() / f"a{suffix}")
    assert load(path).words == words
    assert (load(path).vectors == model.vectors).all()


@pytest.mark.parametrize("suffix", [".vec", ".w2v"])
def test_a_word_with_a_space_is_refused_at_save(tmp_path, suffix):
    with pytest.raises(InputError, match="cannot hold the word 'new york'"):
        WordVectors.from_arrays(["new york"], [[1]]).save(tmp_path / f"a{suffix}")
    assert not list(tmp_path.iterdir())


def test_a_binary_file_of_the_wrong_length_is_refused(tmp_path):
    WordVectors.from_arrays("abc", np.eye(3) / 3).save(path := tmp_path / "a.w2v")
    whole = path.read_bytes()
    for data in whole[:-3], whole[:20], whole + b"d more":
        path.write_bytes(data)
        with pytest.raises(InputError, match="truncated or damaged"):
            load(path)


@pytest.mark.parametrize(
    "content", [b"2 2\ra 1 2\rb 3 4\r", b"a 1 2\rb 3 4", b"a\t1\t2\rb\t3\t4\r\n"]
)
def test_lines_may_end_with_a_carriage_return(content, tmp_path):
    (path := tmp_path / "a.vec").write_bytes(content)
    assert load(path)["b"].tolist() == [3, 4]


@pytest.mark.parametrize("suffix", [".vec", ".w2v", ".glove"])
@pytest.mark.parametrize("limit", [1, 9000, 10**12, None])
def test_the_first_vectors_are_read_whatever_follows_them(tmp_path, suffix, limit):
    rows = np.random.default_rng(0).standard_normal((10_000, 70), np.float32)
    WordVectors.from_arrays(range(10_000), rows).save(path := tmp_path / f"v{suffix}")
    if limit in (1, 9000):
        path.write_bytes(path.read_bytes()[:-100])
    file = word2vec.read_first(path, limit)
    assert file.words.strings() == list(map(str, range(10_000)))[:limit]
    assert (file.vectors == rows[:limit]).all()


@pytest.mark.parametrize("end", [b"\n\n", b"\r\n", b"\r"])
def test_a_limit_counts_vectors_and_not_lines(tmp_path, end):
    (path := tmp_path / "v").write_bytes(gzip.compress(end.join([b"a 1 2", b"b 3 4", b"c 5 6"])))
    assert word2vec.read_first(path, 2).vectors.tolist() == [[1, 2], [3, 4]]
    path.write_text("no vectors")
    assert word2vec.read_first(path, 2) is None
