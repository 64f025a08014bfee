import numpy as np
import pytest
from support import needs

from gramlet import InputError, WordVectors, analogies, word_similarity
from gramlet.evaluate.word_similarity import read_pairs

RANDOM = np.random.default_rng(0)
WORDS = [f"{kind}{n}" for n in range(1500) for kind in ("a", "b_c")] + ["A3", "B_C7", "A20"]


@pytest.fixture(scope="module")
def vectors():
    """Each `b_c` is its `a` plus one offset and some noise."""
    firsts = RANDOM.normal(size=(1500, 1, 10))
    rows = np.hstack(
        [firsts, firsts + RANDOM.normal(size=10) + RANDOM.normal(0, 0.3, firsts.shape)]
    ).reshape(-1, 10)
    return WordVectors.from_arrays(WORDS, np.vstack([rows, 1.1 * rows[[6, 15, 40]] + 0.01]))


@pytest.fixture
def files(tmp_path):
    questions = [
        f"a{i} B_c{i} a{j} b_c{j}" for i in range(12) for j in [*range(12, 25), 1400, 9999]
    ]
    (tmp_path / "questions").write_text(
        "\n".join([": one", *questions[:70], ": two", *questions[70:]])
    )
    pairs = [f"a{n}\tB_c{n + n % 3}\t{n * 7 % 10}" for n in [*range(50), 1400, 9999]]
    (tmp_path / "pairs").write_text("\n".join(["# scores", *pairs]))
    return tmp_path / "questions", tmp_path / "pairs"


@needs("gensim")
@pytest.mark.parametrize(("max_words", "keep_case"), [(300_000, False), (100, False)])
def test_the_figures_are_gensims(vectors, files, max_words, keep_case):
    from gensim.models import KeyedVectors

    theirs = KeyedVectors(10)
    theirs.add_vectors(WORDS, vectors.vectors.copy())
    options = {"restrict_vocab": max_words, "case_insensitive": not keep_case}
    score, sections = theirs.evaluate_word_analogies(str(files[0]), **options)
    ours = analogies(vectors, files[0], max_words=max_words, keep_case=keep_case)
    assert 0.1 < ours.accuracy == score < 1
    for section in sections[:2]:
        figures = ours.sections[section["section"]]
        assert figures.covered == len(section["correct"] + section["incorrect"])
        assert round(figures.accuracy * figures.covered) == len(section["correct"])

    pearson, spearman, unknown = theirs.evaluate_word_pairs(str(files[1]), **options)
    ours = word_similarity(vectors, files[1], max_words=max_words, keep_case=keep_case)
    assert (ours.spearman, ours.pearson, 100 - 100 * ours.coverage) == pytest.approx(
        (spearman[0], pearson[0], unknown), abs=1e-5
    )


def test_3cosmul_matches_numpy(vectors, files):
    units = vectors.vectors[:3000] / np.linalg.norm(vectors.vectors[:3000], axis=1, keepdims=True)
    right = []
    for i in range(12):
        for j in [*range(12, 25), 1400]:
            a, b, c = (1 + units[asked := [2 * i, 2 * i + 1, 2 * j]] @ units.T) / 2
            scores = b * c / (a + 1e-6)
            scores[asked] = 0
            right.append(scores.argmax() == 2 * j + 1)
    figures = analogies(vectors, files[0], max_words=3000)
    assert (figures.accuracy_3cosmul, figures.covered, figures.questions) == (
        np.mean(right),
        168,
        180,
    )


def test_case_can_be_kept(vectors, files):
    with pytest.raises(InputError, match="none of its 180 questions"):
        analogies(vectors, files[0], keep_case=True)
    with pytest.raises(InputError, match="both words of 0 of the 52 pairs"):
        word_similarity(vectors, files[1], keep_case=True)


@pytest.mark.parametrize(
    "text",
    [
        "a b 1.5\nc d 2",
        '\ufeffWord 1,Word 2,Human (mean)\r\na,b,1.5\r\n,,\r\n"c", d,2\r\n',
        "a;b;1,5\n\nc;d;2\n",
        "a\tb\t1.5\t\nc \td\t2",
    ],
)
def test_pairs_as_people_save_them(text, tmp_path):
    (tmp_path / "pairs").write_bytes(text.encode())
    assert read_pairs(tmp_path / "pairs", "utf-8") == [("a", "b", 1.5), ("c", "d", 2)]


@pytest.mark.parametrize(
    ("task", "text"),
    [
        (word_similarity, "a b 1\nc d high"),
        (word_similarity, "a b 1\nc d nan"),
        (analogies, ": one\na b c"),
    ],
)
def test_a_malformed_line_is_named(task, text, vectors, tmp_path):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match="file, line 2: expected"):
        task(vectors, tmp_path / "file")


def test_a_bad_first_line_is_not_taken_for_a_header(tmp_path):
    (tmp_path / "pairs").write_text("a b n/a\nc d 2\n")
    with pytest.raises(InputError, match="line 1"):
        read_pairs(tmp_path / "pairs", "utf-8")
