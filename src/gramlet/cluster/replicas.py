"""What a replica of each kind of model is sent, and how it trains on that."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gramlet.cluster_steps import Rate
from gramlet.embedding.features import Entries
from gramlet.embedding.tables import padded_copy
from gramlet.embedding.window_training import new_outputs, train_round
from gramlet.embedding.windows import TokenStream, WindowState
from gramlet.engine.arrays import Floats, Ints, ragged_take
from gramlet.models.classifier.descent import TrainingState, new_descent_workspace
from gramlet.models.classifier.examples import Targets
from gramlet.models.classifier.trainer import visit

_Learning = tuple[list[Floats], Callable[[Any, Rate, np.random.Generator], Any]]


def passages(stream: TokenStream, order: Ints) -> tuple[Any, Ints]:
    positions, bounds = ragged_take(stream.bounds, order)
    return stream.ids[positions], bounds


def word_learner(state: WindowState, empty: TokenStream, threads: int) -> _Learning:
    """`state` has a row of outputs for each word, and no `PrivateRows`."""
    words, width = state.outputs.shape
    outputs = new_outputs(words, width, not state.sampler.negatives, threads)
    outputs[:words] = state.outputs
    state = state._replace(table=padded_copy(state.table), outputs=outputs)

    def train(data: Any, rate: Rate, generator: np.random.Generator) -> tuple[float, int]:
        stream = empty._replace(ids=data[0], bounds=data[1])
        order = np.arange(len(stream.bounds) - 1)
        return train_round(state, stream, order, rate, threads, generator, lambda _: None)

    return [state.table, outputs[:words]], train


def examples(state: TrainingState, order: Ints) -> tuple[Entries, Targets, Floats]:
    texts, targets = state.bags.texts, state.targets
    entries, offsets = ragged_take(texts.offsets, order)
    labels, label_offsets = ragged_take(targets.offsets, order)
    return (
        Entries(texts.rows[entries], texts.weights[entries], offsets),
        Targets(targets.labels[labels], label_offsets),
        state.weights[order],
    )


def with_examples(
    state: TrainingState, texts: Entries, targets: Targets, weights: Floats
) -> TrainingState:
    total = state.bags.total * len(weights) // max(len(state.weights), 1)
    bags = state.bags._replace(texts=texts, total=total)
    return state._replace(bags=bags, targets=targets, weights=weights)


def classifier_learner(state: TrainingState, weight_decay: float, threads: int) -> _Learning:
    """`state` holds one example only, since each piece brings its own."""
    layer = state.layer._replace(weights=padded_copy(state.layer.weights))
    state = state._replace(table=padded_copy(state.table), layer=layer)

    def train(data: Any, rate: Rate, generator: np.random.Generator) -> float:
        part = with_examples(state, *data)
        workspaces = [new_descent_workspace(part, weight_decay, generator) for _ in range(threads)]
        order = np.arange(len(part.weights))
        return visit(part, order, rate, workspaces, generator, lambda _: None)

    return [state.table, layer.weights], train
