"""One run of gradient descent: its rates, its order of examples and its threads."""

import math
import time
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from gramlet.cluster_steps import Advance, ClusterSteps, Rate
from gramlet.embedding.output_layer import ALL_LOSSES, OutputLayer
from gramlet.embedding.output_loss import layer_sampler
from gramlet.embedding.quantization import row_norms
from gramlet.embedding.tables import dense, padded_copy
from gramlet.engine.arrays import Ints, aligned_zeros
from gramlet.engine.random import shuffled
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.errors import DivergedError
from gramlet.models.classifier.bags import Bags, make_bags
from gramlet.models.classifier.batches import visit_in_batches
from gramlet.models.classifier.config import ClassifierConfig, defaults_for
from gramlet.models.classifier.descent import (
    PIECE_WORK,
    DescentWorkspace,
    TrainingState,
    descend,
    new_descent_workspace,
    rows_each,
    work_each,
)
from gramlet.models.classifier.examples import Examples
from gramlet.models.classifier.grade_validation import centred, standard_grades
from gramlet.models.classifier.initial import WIDEST
from gramlet.models.classifier.label_tree import clustered_tree
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.row_rates import rates_by_rarity, row_rates
from gramlet.models.classifier.transfer import Transfer
from gramlet.text.corpus import Corpus

# How far the right label's score must lead the others. These were chosen on validation data cut
# from the training files of fourteen sets. Accuracy changes little between margins of 6 and 25,
# provided that the learning rate grows with the margin.
_MARGINS = {"softmax": 15, "one-vs-all": 15, "sampled": 15, "hierarchical": 8, "squared": 0}
_CLUSTERED_MARGIN = 1  # Its nodes seldom separate their texts, so a wide margin only adds noise.
_OUTPUT_RATE, _CLUSTERED_RATE = 0.5, 0.2
_TYPICAL_SCALE = 0.4  # for a model with too few examples to calibrate on


class Trainer:
    """Trains the working table of `start` in place."""

    def __init__(
        self,
        start: ClassifierParameters,
        examples: Examples,
        config: ClassifierConfig,
        deadline: float,
        ray: ClusterSteps | None = None,
        bags: Bags | None = None,
    ) -> None:
        self.start, self.examples, self.config = start, examples, config
        self._deadline, self._ray = deadline, ray
        self.resumed = bool(start.examples)
        self.threads = thread_count(config.threads)
        self.generator = np.random.default_rng([config.seed, 1])
        self.advance: Advance = lambda _: None

        adaptive, labels = start.features.pooling == "normalized", len(start.labels)
        # Sigmoids start from the odds of one label in many, or every text would push on them all.
        bias = -math.log(labels) * (adaptive and start.loss in ("one-vs-all", "sampled"))
        output = padded_copy(dense(start.output))
        layer = OutputLayer(
            ALL_LOSSES.index(start.loss), output, np.full(labels, bias, np.float32), start.tree
        )
        margin, noise = _MARGINS[start.loss] * adaptive, np.sqrt(start.labels.counts + 1e-9)
        # With a column for each label, the output does best fixed. With fewer, it must learn.
        output_rate = _OUTPUT_RATE if start.dim < min(labels, WIDEST) else 0
        if start.has_clustered_tree:
            # A few new examples must not undo what its upper nodes have learnt from all the old.
            share = len(examples.members) / (len(examples.members) + start.examples)
            margin, output_rate = _CLUSTERED_MARGIN, _CLUSTERED_RATE * share
        # A heavy example is visited several times, since one long step could overshoot.
        self._visits = np.maximum(np.ceil(examples.weights - 1e-3), 1).astype(np.int64)
        self._own_bags = bags = bags or make_bags(start.features, examples.corpus, self.threads)
        self.transfer = start.static and Transfer(start.static, start, bags, examples)
        self.state = TrainingState(
            self.transfer.widened(bags) if self.transfer else bags,
            examples.targets_among(start.labels),
            (examples.weights / self._visits).astype(np.float32),
            dense(start.table),
            start.dim,
            layer,
            layer_sampler(layer, margin, config.negatives, noise),
            np.float32(config.dropout),
            adaptive,
            np.float32(output_rate),
            standard_grades(examples, start).astype(np.float32),
        )
        self._workspaces = self._new_workspaces()

    def _new_workspaces(self) -> list[DescentWorkspace]:
        # With a generator of their own, the number of threads cannot change the examples' order.
        seeds, decay = np.random.default_rng([self.config.seed, 3]), self.config.weight_decay
        return [new_descent_workspace(self.state, decay, seeds) for _ in range(self.threads)]

    def copy(self) -> Self:
        """Return a trainer with weights of its own, to be run before this one and not beside it."""
        other, state, table = copy(self), self.state, aligned_zeros(*self.state.table.shape)
        table[:] = state.table
        layer = state.layer._replace(weights=padded_copy(state.layer.weights))
        other.advance = lambda _: self.advance(0)  # Its work is not shown, but it hears of errors.
        other.start = replace(self.start, table=table)
        other.state = state._replace(table=table, layer=layer)
        return other

    def bags_of(self, corpus: Corpus) -> Bags:
        """Return any corpus in the form that the working table takes."""
        if corpus is self.examples.corpus:
            return self.state.bags
        bags = make_bags(self.start.features, corpus, self.threads)
        return self.transfer.widened(bags) if self.transfer else bags

    def current(self) -> ClassifierParameters:
        """Return the model as it stands. It shares the working table."""
        current = replace(self.start, output=self.state.layer.weights[:, : self.start.dim].copy())
        if current.grading:
            return centred(current, self.examples, self.state.bags)
        if self.state.adaptive and not self.resumed:
            return replace(current, scale=_TYPICAL_SCALE, bias=float(self.state.layer.biases[0]))
        return current

    def begin(self, members: Ints) -> None:
        """Get ready to train on these examples."""
        if self.start.has_clustered_tree and not self.resumed:
            self._cluster_labels(members)
        if self.transfer:
            first, table = self.transfer.first_rows(members), self.state.table[:, : self.start.dim]
            # A model that is trained further gets them only in the columns of its new labels.
            table[-len(first) :] = first * (~table.any(axis=0) if self.resumed else 1)
        elif self.state.adaptive and self.config.pretrained:
            self._probe(members)
        self.choose_rates(members)

    def _cluster_labels(self, members: Ints) -> None:
        """Grow the tree from these examples alone, so that it gives away no held-out label."""
        state, labels, corpus = self.state, len(self.start.labels), self.examples.corpus
        tree = clustered_tree(corpus, state.targets, members, labels, self.generator, self.threads)
        layer = state.layer._replace(tree=tree)
        sampler = layer_sampler(layer, _CLUSTERED_MARGIN, 0, np.empty(0, np.float32))
        self.start = replace(self.start, tree=tree)
        self.state = state._replace(layer=layer, sampler=sampler)
        self._workspaces = self._new_workspaces()

    def _probe(self, members: Ints) -> None:
        """Train the output layer alone on the pretrained rows (linear probing).

        Left to themselves, the rows would fit the examples at once, and the words that are in no
        example would be of no use (Kumar et al. 2022).
        """
        state, first = self.state, self.state.layer.weights.copy()
        output, gentler = state.layer.weights, state.sampler._replace(margin=np.float32(5))
        output[:] = 0
        for rate in np.linspace(2, 0.4, 5, dtype=np.float32):
            self._visit(state._replace(sampler=gentler, output_rate=rate), members, lambda _: 0.0)
        length = max(row_norms(output).mean(), 1e-6)
        state.table[:] *= length
        # Some of the first output stays, since the rows may not tell every pair of labels apart.
        output[:] = output / length + first / 2

    def choose_rates(self, members: Ints) -> None:
        """Set each row's own learning rate, which is kept in a spare column of the table."""
        if not self.state.adaptive:
            return
        rates = self.state.table[:, self.start.dim + 1]
        own = self.state._replace(bags=self._own_bags)
        if self.start.has_clustered_tree:
            rates[:] = rates_by_rarity(own, members, self.resumed)
        else:
            rates[:] = row_rates(own, members, self.threads)
        if self.transfer:
            factor, rates[self.start.features.rows :] = self.transfer.rates(members)
            rates[: self.start.features.rows] *= factor

    def run_epoch(self, members: Ints, epoch: int) -> float:
        """Visit `members` in a new order, and return their mean loss."""
        config, decay = self.config, not self.state.adaptive

        def rate(done: float) -> float:
            return float(config.learning_rate * (1 - decay * (epoch + done) / config.epochs))

        passes = self.transfer.passes(members) if self.transfer else 1
        return self._visit(self.state, members, rate, passes)

    def _visit(self, state: TrainingState, members: Ints, rate: Rate, passes: int = 1) -> float:
        texts = np.repeat(members, passes * self._visits[members])
        order = shuffled(texts, 8 * rows_each(state), self.generator)
        config = self.config

        def advance(visits: float) -> None:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            self.advance(visits * len(members) / len(order))

        if self._ray:
            loss = self._ray.visit(state, order, rate, config, self.generator, advance)
        else:
            loss = visit(state, order, rate, self._workspaces, self.generator, advance)
        loss /= float(state.weights[order].sum())
        if not (loss < 1e3 * len(state.layer.weights) and np.isfinite(state.layer.weights).all()):
            usual = defaults_for(config.preset, config.loss).learning_rate
            raise DivergedError.at(config.learning_rate, usual)
        return loss


def visit(
    state: TrainingState,
    order: Ints,
    rate: Rate,
    workspaces: list[DescentWorkspace],
    generator: np.random.Generator,
    advance: Advance,
) -> float:
    """Take a step for each text in `order`, a thread to each workspace. Return the total loss.

    With fastText's rule the threads take no locks (Hogwild; Niu et al. 2011), as in fastText, so
    with several of them, runs differ.
    """
    if state.adaptive:  # Its rate is the same throughout.
        seed = int(generator.integers(2**63))
        return visit_in_batches(state, order, rate(0), seed, workspaces, advance)
    losses = [0.0] * len(workspaces)

    def work(thread: int, span: tuple[int, int]) -> None:
        texts, rates = order[slice(*span)], (rate(place / len(order)) for place in span)
        advance(len(texts))
        losses[thread] += descend(state, workspaces[thread], texts, *rates)

    in_threads(work, spans(len(order), 1 + PIECE_WORK // work_each(state)), len(workspaces))
    return sum(losses)
