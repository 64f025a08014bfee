"""Training a graph embedding: the first weights, and the batches of each epoch.

A triple's distance is `‖L·head − R·tail‖₁` in `structured` (Bordes et al. 2011), whose two matrices
take `8·dim²` bytes for each relation. In `transe` (Bordes et al. 2013) it is `‖head + relation −
tail‖₁`. The distances, the margin loss and the entities' unit length are the papers'. The rest is
ours:

- A batch is 32 triples of one relation, which share their random entities. A triple's gradient is
  the mean over those that come within the margin. An epoch's loss is the mean over all.
- Steps are Adagrad's, with one sum for each vector or matrix. Relations move at a sixth of the
  rate.
- Matrices start as the identity, and are kept to its Frobenius norm at most.

The default epochs are 8 million triples' worth, and the margin is `0.45·√dim`. A small graph gets
fewer dimensions and a wider margin, so that it is not just learnt by heart. For `structured`, `dim`
and the factor of `√dim` are 16 and 2 under 2,000 triples, 32 and 1.4 under 20,000, and 64 and 0.9
under 50,000. For `transe` they are 16 and 1 under 2,000.
"""

import math
from collections.abc import Callable

import numpy as np

from gramlet.embedding.search import unit_rows
from gramlet.embedding.tables import padded_copy
from gramlet.engine.arrays import Ints, aligned_zeros, offsets_of
from gramlet.engine.budget import machine_memory
from gramlet.engine.progress import progress
from gramlet.engine.simd import padded
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.errors import InputError
from gramlet.models.graph.descent import BATCH, GraphTrainingState, learn, new_workspace
from gramlet.models.graph.facts import Facts
from gramlet.models.graph.parameters import GraphParameters
from gramlet.models.graph.settings import GraphConfig
from gramlet.settings import recorded

_PIECE_WORK = 1 << 25
"""About how many multiplications a thread takes on at a time: a few milliseconds' worth."""


def train(
    facts: Facts, config: GraphConfig, on_epoch: Callable[[dict[str, float]], object] | None
) -> GraphParameters:
    generator, threads = np.random.default_rng(config.seed), thread_count(config.threads)
    state = _initial_state(facts, config, generator)
    batches, pairs = _batches(facts.relations.counts), facts.pairs.copy()
    # Seen as one 64-bit number, a head and its tail are shuffled together, and in place.
    by_relation = np.split(pairs.view(np.int64).ravel(), np.cumsum(facts.relations.counts[:-1]))
    # The multiplications in one batch.
    work = (BATCH + config.negatives) * state.operators[0].size
    work += BATCH * config.negatives * state.entities.shape[1]
    pieces = spans(len(batches), max(_PIECE_WORK // work, 1))
    workspaces = [new_workspace(state, generator) for _ in range(min(threads, len(pieces)))]
    history: list[dict[str, float]] = []
    losses: list[float] = []

    with progress("Training", config.epochs * len(batches)) as advance:

        def take(thread: int, piece: tuple[int, int]) -> None:
            done = (len(history) + piece[0] / len(batches)) / config.epochs
            rate = config.learning_rate * (1 - done)
            losses.append(learn(state, pairs, batches[slice(*piece)], rate, workspaces[thread]))
            advance(piece[1] - piece[0])

        for epoch in range(1, config.epochs + 1):
            for group in by_relation:
                generator.shuffle(group)
            batches = batches[generator.permutation(len(batches))]
            in_threads(take, pieces, threads)
            history.append({"epoch": epoch, "loss": sum(losses) / (2 * len(pairs))})
            losses.clear()
            if on_epoch:
                on_epoch(history[-1])

    dim, structured = config.dim, config.method == "structured"
    operators = state.operators[..., :dim, :dim] if structured else state.operators[:, 0, 0, :dim]
    return GraphParameters(
        *facts,
        np.ascontiguousarray(state.entities[:, :dim]),
        np.ascontiguousarray(operators),
        {"settings": recorded(config), "history": history},
    )


def _initial_state(
    facts: Facts, config: GraphConfig, generator: np.random.Generator
) -> GraphTrainingState:
    """Start with random entities, and with relations that leave them as they are."""
    entities, relations, dim = len(facts.entities), len(facts.relations), config.dim
    width = padded(dim)
    shape = (2, width, width) if config.method == "structured" else (1, 1, width)
    size = 4 * (entities * width + relations * math.prod(shape))
    if 2 * size > machine_memory():
        raise InputError(
            f"{entities:,} entities and {relations:,} relations would take {size / 1e9:,.0f} GB; "
            "check that the second column is the relation, or give a lower --dim, a higher "
            "--min-count or --method transe"
        )
    operators = aligned_zeros(relations, *shape)
    if config.method == "structured":
        operators[:, :, range(dim), range(dim)] = 1
    return GraphTrainingState(
        padded_copy(unit_rows(generator.standard_normal((entities, dim), np.float32))),
        operators,
        np.full(entities, 1e-6, np.float32),
        np.full((relations, 2), 1e-6, np.float32),
        dim,
        config.margin,
        config.negatives,
    )


def _batches(counts: Ints) -> Ints:
    """Return rows of (relation, start, stop) that cover the triples of each relation."""
    offsets, sizes = offsets_of(counts), -(-counts // BATCH)
    relations = np.repeat(np.arange(len(counts)), sizes)
    starts = offsets[relations] + BATCH * (np.arange(len(relations)) - offsets_of(sizes)[relations])
    return np.column_stack([relations, starts, np.minimum(starts + BATCH, offsets[relations + 1])])
