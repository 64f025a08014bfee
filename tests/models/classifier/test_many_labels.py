"""Thousands of labels: the clustered tree, and everything that is done with its model."""

import random
from dataclasses import replace

import numpy as np
import pytest

import gramlet
from gramlet import Classifier
from gramlet.embedding.huffman import is_tree, path_signs
from gramlet.errors import InputError

SHELVES, ITEMS = 8, 130


def catalogue(count, seed, each=1):
    """Return texts with `each` labels. A label has words of its own, and those of its shelf."""
    rng, texts, labels = random.Random(seed), [], []
    for _ in range(count):
        items = rng.sample(range(SHELVES * ITEMS), each)
        words = [
            f"shelf{item % SHELVES}{letter}" for item in items for letter in rng.sample("abcd", 2)
        ]
        words += [f"item{item}{rng.choice('ab')}" for item in items if rng.random() < 0.7]
        rng.shuffle(words)
        texts.append(" ".join([*words, f"filler{rng.randrange(50)}"]))
        labels.append([str(item) for item in items])
    return texts, labels


def train(texts, labels, **settings):
    usual = {"loss": "hierarchical", "dim": 30, "subwords": None, "word_ngrams": 1, "threads": 1}
    return Classifier.train(texts, labels=labels, **usual | settings)


TRAIN, TEST = catalogue(15_000, 0), catalogue(1500, 1)


@pytest.fixture(scope="module")
def model():
    return train(*TRAIN)


def test_labels_with_like_texts_share_a_branch(model):
    tree, shelves = model.parameters.tree, np.array(model.labels, int) % SHELVES
    assert is_tree(tree)
    signs = path_signs(tree, np.arange(len(shelves)))
    assert np.abs(signs).sum(axis=1).max() <= 20
    right_of_root = np.bincount(shelves, signs[:, len(tree) - 1] > 0) / ITEMS
    assert (np.abs(right_of_root - 0.5) > 0.45).all()


def test_it_is_as_accurate_as_it_says(model):
    best = [pairs[0] for pairs in model.predict_batch(TEST[0])]
    accuracy = np.mean([[label] == own for (label, _), own in zip(best, TEST[1], strict=True)])
    assert accuracy > 0.6  # Three texts in ten have no word of their label's own.
    assert np.mean([chance for _, chance in best]) == pytest.approx(accuracy, abs=0.04)
    assert model.held_out.value == pytest.approx(accuracy, abs=0.04)


def test_probabilities_are_the_trees_own_put_through_the_curve(model):
    slope, shift, _ = model.parameters.curve
    plain = Classifier(replace(model.parameters, curve=()))
    for text in TEST[0][:20]:
        labels, chances = zip(*plain.predict(text, k=4), strict=True)
        odds = np.exp(shift) * (np.array(chances) / (1 - np.array(chances))) ** slope
        left = np.cumprod([1, *(1 / (1 + odds[:-1]))])
        found = model.predict(text, k=4)
        assert dict(found) == pytest.approx(
            dict(zip(labels, left * odds / (1 + odds), strict=True))
        )
        assert model.predict(text, k=-1, threshold=found[2][1]) == found[:3]


def test_threads_do_not_change_the_model():
    one, three = (train(*TRAIN, epochs=1, threads=threads).parameters for threads in (1, 3))
    assert (one.tree == three.tree).all()
    assert (one.table == three.table).all()
    assert one.curve == three.curve


def test_held_out_texts_do_not_shape_the_tree():
    texts, labels = TRAIN
    trees = [
        train(texts, labels, epochs=1, valid=valid, valid_labels=own).parameters.tree
        for valid, own in (TEST, catalogue(500, 2))
    ]
    assert (trees[0] == trees[1]).all()


def test_labels_whose_texts_are_all_alike_still_get_a_shallow_tree():
    labels = list(map(str, range(1100))) * 2
    tree = train(["the same"] * len(labels), labels, epochs=1).parameters.tree
    assert is_tree(tree)
    assert np.abs(path_signs(tree, np.arange(1100))).sum(axis=1).max() <= 26


def test_a_text_with_several_labels_gets_each_that_passes(model):
    tagger, (texts, labels) = train(*catalogue(20_000, 0, each=2)), catalogue(500, 1, each=2)
    given = tagger.predict_batch(texts, threshold=0.3)
    assert max(map(len, given)) > 1
    right = [label in own for pairs, own in zip(given, labels, strict=True) for label, _ in pairs]
    said = [chance for pairs in given for _, chance in pairs]
    assert np.mean(said) == pytest.approx(np.mean(right), abs=0.08)
    assert tagger.evaluate(texts, labels, threshold=0.3).precision == pytest.approx(np.mean(right))
    assert len(model.predict("item1a item2a", threshold=1e-6)) == 1


def test_it_is_saved_explained_and_compressed(model, tmp_path):
    model.save(path := tmp_path / "items.gramlet")
    assert gramlet.load(path).predict_batch(TEST[0], k=2) == model.predict_batch(TEST[0], k=2)
    assert model.explain("filler1 item9a shelf1a", "9").features[0][0] == "item9a"
    small = model.compress()
    assert small.evaluate(*TEST).precision > model.evaluate(*TEST).precision - 0.03


def test_pruning_keeps_common_words_though_their_rows_are_short():
    texts = [f"{text} stray{number}" for number, text in enumerate(TRAIN[0])]
    small = train(texts, TRAIN[1]).compress(max_rows=4000)
    kept = set(small.parameters.features.words.words)
    assert {f"shelf{shelf}{letter}" for shelf in range(SHELVES) for letter in "abcd"} <= kept


def test_a_curve_that_does_not_rise_is_refused(model, tmp_path):
    Classifier(replace(model.parameters, curve=(0.0, 1.0, 1.0))).save(
        path := tmp_path / "m.gramlet"
    )
    with pytest.raises(InputError, match="its curve is garbled"):
        gramlet.load(path)


def test_training_further_adds_labels_and_keeps_the_old(model):
    texts, labels = catalogue(300, 3)
    texts += [f"novelty filler{number}" for number in range(30)]
    further = Classifier.train(texts, labels=labels + [["new"]] * 30, start_from=model, threads=1)
    assert further.predict("novelty filler40")[0][0] == "new"
    assert further.evaluate(*TEST).precision > model.evaluate(*TEST).precision - 0.05
