"""Remembered scores, which models with few words keep."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from ngram_support import sentences

from gramlet import NgramModel, load
from gramlet.models.language.ngram import memo

TEXT = sentences(300, words=8)
QUERIES = [*sentences(150, seed=1, words=10), *sentences(12, seed=2, words=10, longest=400)]


def answers(model):
    markers = list(product([True, False], repeat=2))
    return [model.score_tokens(text, bos, eos) for text in QUERIES for bos, eos in markers]


@pytest.mark.parametrize("slots", [4, 1 << 18])
@pytest.mark.parametrize(("name", "order"), [("a", 3), ("a", 20), ("a.klm", 5), ("a.trie", 5)])
def test_remembering_changes_no_answer(name, order, slots, tmp_path, monkeypatch):
    NgramModel.train(TEXT, order=order, tokenizer="whitespace").save(path := tmp_path / name)
    monkeypatch.setattr(memo, "_MOST_SLOTS", 0)
    expected = answers(load(path))
    monkeypatch.setattr(memo, "_MOST_SLOTS", slots)
    model = load(path)
    assert answers(model) == answers(model) == expected
    assert model._scorer._model.memo.any()


def test_threads_can_fight_over_its_slots(monkeypatch):
    monkeypatch.setattr(memo, "_MOST_SLOTS", 16)
    model, texts = (
        NgramModel.train(TEXT, order=3, tokenizer="whitespace"),
        [" ".join(QUERIES)] * 200,
    )
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(model.score, texts)) == {model.score(texts[0])}
