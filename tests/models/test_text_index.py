import pickle
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from support import examples, topic_texts

from gramlet import Classifier, DocumentVectors, InputError, TextIndex, WordVectors

TEXTS = topic_texts(40)[0]


@pytest.mark.parametrize(
    "train",
    [
        lambda: WordVectors.train(TEXTS, dim=6),
        lambda: DocumentVectors.train(TEXTS, dim=6),
        lambda: Classifier.train(examples(100)[0], labels=examples(100)[1]),
    ],
)
def test_an_index_takes_its_model_into_a_file_or_a_pickle(train, tmp_path):
    index = TextIndex(train(), TEXTS)
    index.save(tmp_path / "a")
    loaded, expected = TextIndex.load(tmp_path / "a"), index.similar(TEXTS[0], k=-1)
    assert len(expected) == len(index)
    for copy in loaded, pickle.loads(pickle.dumps(loaded)):
        assert (copy.texts, copy.similar(TEXTS[0], k=-1)) == (index.texts, expected)


def test_an_index_of_another_librarys_model_searches_but_cannot_be_saved(tmp_path):
    def embed(texts):
        return np.ones((len(texts) if isinstance(texts, list) else texts.size, 1), np.float32)

    index = TextIndex(SimpleNamespace(dim=1, embed=embed), ["only"])
    assert index.similar("any") == [("only", 1)]
    with pytest.raises(InputError, match="one of gramlet's models"):
        index.save(tmp_path / "a")


def plain_cosines(texts, query):
    def bag(text):
        text = f" {' '.join(text.split())} "
        grams = (text[at : at + n] for n in (1, 2, 3) for at in range(len(text) - n + 1))
        return Counter(gram for gram in grams if gram != " ")

    bags, asked = list(map(bag, texts)), bag(query)
    frequencies = Counter(gram for each in bags for gram in each)

    def weight(grams):
        rarity = {gram: np.log1p(len(texts) / max(frequencies[gram], 1)) ** 0.5 for gram in grams}
        return sum(count * 2 ** (2 - len(gram)) * rarity[gram] for gram, count in grams.items())

    return [weight(each & asked) / (weight(each) * weight(asked)) ** 0.5 for each in bags]


@pytest.mark.parametrize("count", [1, 17, 300])
def test_spelling_scores_are_cosines_of_weighted_ngrams(count):
    draw = random.Random(count)
    texts = ["a" + "".join(draw.choices("aabcdeж北 ", k=draw.randrange(12))) for _ in range(count)]
    texts[-1] = "c" * 200 + "a"  # More repeats than a byte can count.
    index = TextIndex(texts)
    for query in "abж 北z", "aaaa", texts[-1]:
        found = index.similar(query, k=-1)
        by_row = [match.score for match in sorted(found, key=lambda match: match.row)]
        assert by_row == pytest.approx(plain_cosines(texts, query), abs=2e-5)
        assert found == sorted(found, key=lambda match: -match.score)
        assert index.similar(query, k=3) == found[:3]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("widgits, ACME", "Acme Widgets Ltd"),
        ("James John", "James John"),
        ("john james", "John James"),
        ("ibm", "I.B.M."),
        ("lodz", "Łódź"),
        ("3m", "3M"),
        ("x", "X"),
        ("c#", "C#"),
        ("北京图书馆", "北京大学图书馆"),
        ("гаспром", "Газпром"),
        ("삼송전자", "삼성전자"),
        ("กรุงเทบ", "กรุงเทพ"),
        ("محمد", "مُحَمَّد"),
    ],
)
def test_spelling_is_matched_in_any_script(query, text):
    others = ["Acme Ltd", "John James", "James John", "C", "IBS", "Lode", "南京大学", "3", "Xe"]
    assert TextIndex([*others, text]).similar(query, k=1)[0].text == text


def test_odd_texts_match_themselves_and_a_batch_is_a_loop():
    odd = ["a\nb", "\udcff apple", "🍎" * 3, "iron " * 40_000, "\0x"]
    index = TextIndex([*odd, "?"])
    found = index.similar_batch([*odd, "", "?", "z"], k=1, threads=2)
    assert found == [*([(text.strip(), 1)] for text in odd), [], [], []]
    assert found[:5] == [index.similar(text, k=1) for text in odd]
    assert index.similar_batch([]) == []
    assert TextIndex(["?"]).similar("a") == []


@pytest.mark.parametrize("model", [None, WordVectors.from_arrays(["tea", "car"], np.eye(2))])
def test_repeated_texts_keep_their_rows_and_ids(model, tmp_path):
    rows = [{"sku": sku, "Name": name} for sku, name in enumerate(["tea", " ", "car", "tea"], 7)]
    index = TextIndex(model, rows, id_column="sku")
    index.save(tmp_path / "a")
    for each in index, TextIndex.load(tmp_path / "a"), pickle.loads(pickle.dumps(index)):
        found = pickle.loads(pickle.dumps(each.similar("tea", k=2)))
        assert [(text, score) for text, score in found] == [("tea", 1), ("tea", 1)]
        assert [(match.row, match.id) for match in found] == [(1, "7"), (4, "10")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TextIndex(WordVectors.from_arrays(["a"], [[1]])), "give the texts"),
        (lambda: TextIndex(["a"], ["b"]), "a model that embeds"),
        (lambda: TextIndex([]), "no texts"),
        (lambda: TextIndex(["a"], id_column="id"), "id_column"),
        (lambda: TextIndex(["a"], text_column="name"), "text_column"),
        (lambda: TextIndex([{"name": "a"}], id_column="id"), "'id'"),
        (lambda: TextIndex(["a"]).similar("a", k=0), "k"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
