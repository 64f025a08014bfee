"""One seed gives one file, on any number of threads."""

from functools import partial

import numpy as np
import pytest
from support import examples
from threadpoolctl import threadpool_limits

from gramlet import Classifier, Regressor, WordVectors
from gramlet.models.classifier import batches

TEXTS, LABELS = examples(3000, noise=0.1)
THREADS = 1, 2, 3, 8, 32


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    """Training would otherwise start no more threads than there are cores, or than pay."""
    monkeypatch.setattr(batches, "usable_cores", lambda: 32)
    monkeypatch.setattr(batches, "_TASK_WORK", 1)


@pytest.fixture
def files(tmp_path):
    def saved(make, threads=THREADS):
        for count in threads:
            with threadpool_limits(min(count, 4)):
                make(threads=count).save(tmp_path / f"{count}.gramlet")
        return {(tmp_path / f"{count}.gramlet").read_bytes() for count in threads}

    return saved


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "one-vs-all"},
        {"loss": "sampled"},
        {"loss": "hierarchical"},
        {"dim": 2, "weight_decay": 0.01},
        {"valid": 0.2},
        {"precision": 0.9},
        {"class_weights": "balanced", "weights": np.random.default_rng(0).uniform(0.1, 3, 3000)},
    ],
    ids=lambda options: str(options.get("loss") or [*options]),
)
def test_a_classifier_is_the_same_on_any_number_of_threads(files, options):
    assert len(files(partial(Classifier.train, TEXTS, LABELS, epochs=2, **options))) == 1


def test_so_is_a_regressor(files):
    grades = [len(label) + len(text) / 10 for text, label in zip(TEXTS, LABELS, strict=True)]
    assert len(files(partial(Regressor.train, TEXTS, grades))) == 1


def test_so_is_one_that_starts_from_word_vectors_or_from_another(files, tmp_path):
    WordVectors.train(TEXTS, dim=6, min_count=1, epochs=1, threads=1).save(tmp_path / "words.vec")
    earlier = Classifier.train(TEXTS[:1000], LABELS[:1000], epochs=2)
    for start in {"pretrained": tmp_path / "words.vec"}, {"start_from": earlier}:
        assert len(files(partial(Classifier.train, TEXTS, LABELS, epochs=2, **start))) == 1


@pytest.mark.parametrize("size", [300, 3000])
def test_so_is_one_that_starts_from_a_static_embedding(files, tmp_path, size):
    from static_support import model2vec_folder, tokenizers

    words = ["[UNK]", *sorted({word for text in TEXTS for word in text.split()})]
    numbers = {word: number for number, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(numbers, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    rows = np.random.default_rng(0).standard_normal((len(words), 200), np.float32)
    (folder := tmp_path / "static").mkdir()
    options = {"pretrained": model2vec_folder(folder, tokenizer, rows, normalize=True), "epochs": 1}
    assert (
        len(files(lambda **n: Classifier.train(TEXTS[:size], LABELS[:size], **options, **n))) == 1
    )


def test_so_is_a_compressed_one(files):
    large, options = Classifier.train(TEXTS, LABELS, epochs=2), {"max_rows": 300, "epochs": 2}
    assert len(files(partial(large.compress, TEXTS, labels=LABELS, **options), (1, 3, 32))) == 1


def test_cross_validation_finds_the_same_figures_and_suspects():
    found = [Classifier.cross_validate(TEXTS, LABELS, epochs=2, threads=n) for n in (1, 3, 32)]
    assert found[0] == found[1] == found[2]
    assert found[0].suspects == found[1].suspects == found[2].suspects != []


def test_another_seed_gives_another_model():
    models = (Classifier.train(TEXTS, LABELS, epochs=1, seed=seed) for seed in (0, 1))
    assert len({model.predict(TEXTS[0])[0] for model in models}) == 2
