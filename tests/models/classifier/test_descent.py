import math

import numpy as np
import pytest
from support import examples

from gramlet.models.classifier import batches
from gramlet.models.classifier.config import linear_config
from gramlet.models.classifier.descent import descend, new_descent_workspace
from gramlet.models.classifier.examples import TrainingData
from gramlet.models.classifier.initial import fresh
from gramlet.models.classifier.trainer import Trainer
from gramlet.sources.settings import InputConfig
from gramlet.text.tokenizer import Tokenizer

RATE, DECAY, MARGIN = 0.1, 0.01, 15


def rows_of(bags, text):
    """Yield a text's rows and weights, with each word's subwords spelt out."""
    texts, words = bags.texts, bags.words
    for entry in range(*texts.offsets[text : text + 2]):
        row, weight = texts.rows[entry], texts.weights[entry]
        if row >= 0:
            yield row, weight
        else:
            for part in words.rows[slice(*words.offsets[~row : ~row + 2])]:
                yield part, weight * (1 if part < words.first_subword else words.share)


def plain_step(table, output, seen, entries, label, weight, output_rate):
    """Softmax with a margin, and Adagrad with one sum of squares and one rate for each row.

    The gradient is that of `seen`, the table and the output at the start of the batch.
    """
    dim = output.shape[1]
    pooled = sum(share * seen[0][row, :dim] for row, share in entries)
    wanted = np.eye(len(output))[label]
    odds = np.exp(seen[1] @ pooled - MARGIN * wanted)
    errors = wanted - odds / odds.sum()
    gradient = errors @ seen[1]
    output += weight * output_rate / (1 + pooled @ pooled) * np.outer(errors, pooled)
    for row, share in entries:
        table[row, dim] += (weight * share) ** 2 * (gradient @ gradient)
        step = RATE * table[row, dim + 1] / math.sqrt(table[row, dim] + 0.01) * weight * share
        table[row, :dim] = (1 - DECAY) * table[row, :dim] + step * gradient
    return -weight * math.log(odds[label] / odds.sum())


@pytest.mark.parametrize(("dim", "output_rate"), [(3, 0), (2, 0.5)])
@pytest.mark.parametrize("batch", [None, 3])
def test_the_default_step_matches_numpy(dim, output_rate, batch, monkeypatch):
    (texts, labels), generator = examples(8), np.random.default_rng(0)
    weights = generator.uniform(0.5, 1, len(texts))
    data, _ = TrainingData(texts, InputConfig(), labels, weights).read(Tokenizer())
    config = linear_config({"dim": dim, "dropout": 0, "threads": 1})
    state = Trainer(fresh(data, Tokenizer(), config, None), data, config, math.inf).state
    state.table[:, :dim] = generator.normal(0, 0.1, (len(state.table), dim))
    state.table[:, dim + 1] = generator.uniform(0.5, 2, len(state.table))

    table, output = state.table.astype(float), state.layer.weights[:, :dim].astype(float)
    order, expected = generator.permutation(len(texts)), 0
    for place, text in enumerate(order):
        if place % (batch or 1) == 0:
            seen = table.copy(), output.copy()
        entries, label = list(rows_of(state.bags, text)), state.targets.labels[text]
        expected += plain_step(table, output, seen, entries, label, weights[text], output_rate)

    workspace = new_descent_workspace(state, DECAY, generator)
    if batch:
        monkeypatch.setattr(batches, "_batch_size", lambda *_: batch)
        loss = batches.visit_in_batches(state, order, RATE, 0, [workspace], lambda _: None)
    else:
        loss = descend(state, workspace, order, RATE, RATE)
    assert loss == pytest.approx(expected, rel=1e-4)
    np.testing.assert_allclose(state.table, table, atol=1e-4)
    np.testing.assert_allclose(state.layer.weights[:, :dim], output, atol=1e-4)
