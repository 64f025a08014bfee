"""Epochs, early stopping and calibration."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from gramlet.engine.arrays import Ints
from gramlet.engine.progress import progress
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.errors import InputError
from gramlet.models.classifier.bags import make_bags
from gramlet.models.classifier.descent import Lesson, descend, new_desk, row_rates
from gramlet.models.classifier.examples import Examples, weights_of
from gramlet.models.classifier.initial import WIDEST, extended, fresh, settings_after, settings_on
from gramlet.models.classifier.parameters import Parameters
from gramlet.models.classifier.pretrained import Pretrained, read_pretrained
from gramlet.models.classifier.rehearsal import Rehearsal
from gramlet.models.classifier.settings import PRESETS, ClassifierSettings
from gramlet.models.classifier.training_data import TrainingData
from gramlet.models.classifier.validation import Validation, enough_to_calibrate
from gramlet.models.outputs import LOSSES, OutputLayer, teaching
from gramlet.models.quantization import row_norms
from gramlet.models.tables import dense, padded_copy
from gramlet.text.tokenizer import Tokenizer

Epoch: TypeAlias = dict[str, float]
"""`epoch` and `loss`; with validation data, also `valid_loss` and `valid_precision`."""

_MARGINS = {"softmax": 15, "one-vs-all": 15, "sampled": 15, "hierarchical": 8}
_OUTPUT_RATE = 0.5
_TYPICAL_SCALE = 0.4
_FEWEST_TO_CALIBRATE = 20
_PIECE_WORK = 3 << 23  # multiplications: a few milliseconds
_SHUFFLE_ROWS = 1 << 27
_RUN = 64


@dataclass(frozen=True)
class Watch:
    """How a caller follows training."""

    valid: Examples | None = None
    on_epoch: Callable[[Epoch], object] | None = None
    deadline: float = math.inf
    """When `time.monotonic()` passes this, training raises TimeoutError."""


class DivergedError(InputError):
    """The learning rate was too high."""


def train(
    data: TrainingData,
    settings: ClassifierSettings,
    earlier: Parameters | None,
    on_epoch: Callable[[Epoch], object] | None,
) -> Parameters:
    if earlier is None:
        settings, tokenizer, pretrained = prepared(settings, data.reading.encoding)
        settings = settings.completed()
        examples, valid = data.read(tokenizer)
        start = fresh(examples, tokenizer, settings, pretrained)
        del pretrained
    else:
        settings = settings_after(settings, earlier).completed()
        rehearsal = Rehearsal(earlier, settings.seed, thread_count(settings.threads))
        examples, valid = data.read(earlier.features.tokenizer, rehearsal)
        examples = rehearsal.uncounted(examples)
        start = extended(earlier, examples, settings)
    trained = fit(start, examples, settings, Watch(valid, on_epoch))
    return replace(trained, record={**trained.record, "columns": data.columns})


def prepared(
    settings: ClassifierSettings, encoding: str
) -> tuple[ClassifierSettings, Tokenizer, Pretrained | None]:
    """Return `settings`, and what the files that they name hold."""
    tokenizer = Tokenizer.from_settings(settings.completed(), encoding)
    if settings.pretrained is None:
        return settings, tokenizer, None
    pretrained = read_pretrained(
        settings.pretrained, tokenizer, normalized=settings.preset != "fasttext"
    )
    return settings_on(settings, pretrained), tokenizer, pretrained


def fit(start: Parameters, examples: Examples, settings: Any, watch: Watch) -> Parameters:
    """Train the working table of `start` in place, for completed `settings`."""
    start, examples = _with_class_weights(start, examples, settings)
    trainer = _Trainer(start, examples, settings, watch.deadline)
    with progress("Training", settings.epochs * len(examples.members)) as trainer.advance:
        if watch.valid is not None:
            trained, history = _fit_with_validation(trainer, watch.valid, watch)
        else:
            trained, history = _fit_alone(trainer, watch)
    shape = {"loss": start.loss, "dim": start.dim, "threads": None, "user_dictionary": None}
    used = {**vars(settings), **shape, "pretrained": bool(settings.pretrained) or None}
    record = {
        **start.record,
        "examples": start.record.get("examples", 0) + examples.size,
        "settings": {name: value for name, value in used.items() if value is not None},
        "history": history,
    }
    squares = dense(trained.table)[:, start.dim].copy() if trainer.lesson.adaptive else None
    return replace(trained, squared_gradients=squares, record=record)


def _with_class_weights(
    start: Parameters, examples: Examples, settings: Any
) -> tuple[Parameters, Examples]:
    if settings.class_weights is None:
        return start, examples.weighted()
    weights = weights_of(start.labels, settings.class_weights)
    if start.features.pooling == "mean" or start.loss == "hierarchical":
        return start, examples.weighted(weights[start.labels.ids(examples.labels.texts)])
    # Training with a margin fits every example whatever it weighs. But probabilities that are
    # calibrated can be weighted afterwards, exactly, by Bayes' rule.
    return replace(start, log_weights=np.log(np.maximum(weights, 1e-30))), examples.weighted()


def _fit_alone(trainer: "_Trainer", watch: Watch) -> tuple[Parameters, list[Epoch]]:
    """Train on everything. A tenth is held back to calibrate on, and is caught up afterwards."""
    examples, settings = trainer.examples, trainer.settings
    spare = min(len(examples.members) // 10, enough_to_calibrate(len(trainer.start.labels)))
    # A model that is trained further keeps its scale: its new examples may be of one kind only.
    calibrating = trainer.lesson.adaptive and spare >= _FEWEST_TO_CALIBRATE and not trainer.resumed
    main, held_back = examples.split(spare, settings.seed) if calibrating else (examples, None)
    trainer.begin(main.members)
    history = []
    for epoch in range(settings.epochs):
        history.append({"epoch": epoch + 1, "loss": trainer.run_epoch(main.members, epoch)})
        if watch.on_epoch:
            watch.on_epoch(history[-1])
    if held_back is None:
        return trainer.current(), history

    scale, bias, _ = Validation(held_back, trainer.lesson.bags, trainer.start).calibration(
        trainer.current()
    )
    trainer.choose_rates(examples.members)
    for epoch in range(settings.epochs):
        rehearsal = trainer.generator.choice(main.members, spare // 2, replace=False)
        trainer.run_epoch(np.concatenate([held_back.members, rehearsal]), epoch)
    return replace(trainer.current(), scale=scale, bias=bias), history


def _fit_with_validation(
    trainer: "_Trainer", valid: Examples, watch: Watch
) -> tuple[Parameters, list[Epoch]]:
    """Return the epoch with the best precision, or of equals the lowest loss."""
    members, settings, start = trainer.examples.members, trainer.settings, trainer.start
    shared = valid.corpus is trainer.examples.corpus
    bags = (
        trainer.lesson.bags if shared else make_bags(start.features, valid.corpus, trainer.threads)
    )
    validation = Validation(valid.weighted(), bags, start)
    if not len(validation.sample):
        raise InputError(f"{valid.name}: none of its labels occurs in {trainer.examples.name}")
    trainer.begin(members)

    best, best_table, best_figures, waited = start, None, (-1.0, 0.0), 0
    history: list[Epoch] = []
    for epoch in range(settings.epochs):
        loss, current = trainer.run_epoch(members, epoch), trainer.current()
        if trainer.lesson.adaptive and len(validation.sample) >= _FEWEST_TO_CALIBRATE:
            scale, bias, valid_loss = validation.calibration(current)
            current = replace(current, scale=scale, bias=bias)
        else:
            valid_loss = validation.loss(current)
        precision = validation.precision(current)
        history.append(
            {
                "epoch": epoch + 1,
                "loss": loss,
                "valid_loss": valid_loss,
                "valid_precision": precision,
            }
        )
        if watch.on_epoch:
            watch.on_epoch(history[-1])

        waited += 1
        # A loss that still falls fast shows learning that precision has yet to show.
        if valid_loss < 0.99 * min((past["valid_loss"] for past in history[:-1]), default=0):
            waited = 0
        if (precision, -valid_loss) > best_figures:
            waited = 0 if precision > best_figures[0] else waited
            if epoch + 1 < settings.epochs:
                best_table = (
                    np.empty_like(trainer.lesson.table) if best_table is None else best_table
                )
                best_table[:] = trainer.lesson.table
                current = replace(current, table=best_table)
            best, best_figures = current, (precision, -valid_loss)
        if waited >= settings.patience:
            break
    return best, history


class _Trainer:
    def __init__(
        self, start: Parameters, examples: Examples, settings: Any, deadline: float
    ) -> None:
        self.start, self.examples, self.settings, self._deadline = (
            start,
            examples,
            settings,
            deadline,
        )
        self.resumed = bool(start.record)
        self.threads = thread_count(settings.threads)
        self.generator = np.random.default_rng([settings.seed, 1])
        self.advance: Callable[[float], None] = lambda _: None

        adaptive, labels = start.features.pooling == "normalized", len(start.labels)
        # Sigmoids start from the odds of one label in many, or every text would push on them all.
        bias = -math.log(labels) * (adaptive and start.loss in ("one-vs-all", "sampled"))
        output = padded_copy(dense(start.output))
        layer = OutputLayer(
            LOSSES.index(start.loss), output, np.full(labels, bias, np.float32), start.tree
        )
        margin, noise = _MARGINS[start.loss] * adaptive, np.sqrt(start.labels.counts + 1e-9)
        # Fixed codes do best where they have room. Otherwise they must adapt.
        output_learns = start.dim < min(labels, WIDEST)
        # A heavy example is visited several times, since one long step could overshoot.
        self._visits = np.maximum(np.ceil(examples.weights - 1e-3), 1).astype(np.int64)
        self.lesson = Lesson(
            make_bags(start.features, examples.corpus, self.threads),
            examples.targets_among(start.labels),
            (examples.weights / self._visits).astype(np.float32),
            dense(start.table),
            start.dim,
            layer,
            teaching(layer, margin, settings.negatives, noise),
            np.float32(settings.dropout),
            adaptive,
            np.float32(_OUTPUT_RATE if output_learns else 0),
        )
        self._desks = [
            new_desk(self.lesson, settings.weight_decay, self.generator)
            for _ in range(self.threads)
        ]
        self._rows_each = self.lesson.bags.total // len(examples.corpus) + 1

    def current(self) -> Parameters:
        """Return the model as it stands. It shares the working table."""
        current = replace(self.start, output=self.lesson.layer.weights[:, : self.start.dim].copy())
        if self.lesson.adaptive and not self.resumed:
            return replace(current, scale=_TYPICAL_SCALE, bias=float(self.lesson.layer.biases[0]))
        return current

    def begin(self, members: Ints) -> None:
        if self.lesson.adaptive and self.settings.pretrained:
            self._probe(members)
        self.choose_rates(members)

    def _probe(self, members: Ints) -> None:
        """Turn the labels' codes towards what pretrained rows already say.

        Left to themselves, the rows would fit the examples at once, and the words that are in no
        example would be of no use (Kumar et al. 2022).
        """
        lesson, codes = self.lesson, self.lesson.layer.weights.copy()
        output, gentler = lesson.layer.weights, lesson.teaching._replace(margin=np.float32(5))
        output[:] = 0
        for rate in np.linspace(2, 0.4, 5, dtype=np.float32):
            self._visit(lesson._replace(teaching=gentler, output_rate=rate), members, lambda _: 0.0)
        length = max(row_norms(output).mean(), 1e-6)
        lesson.table[:] *= length
        # Some of the codes stays, since the rows may not tell every pair of labels apart.
        output[:] = output / length + codes / 2

    def choose_rates(self, members: Ints) -> None:
        if self.lesson.adaptive:
            self.lesson.table[:, self.start.dim + 1] = row_rates(self.lesson, members, self._desks)

    def run_epoch(self, members: Ints, epoch: int) -> float:
        """Visit `members` in a new order, and return their mean loss."""
        settings, decay = self.settings, not self.lesson.adaptive

        def rate(done: float) -> float:
            return float(settings.learning_rate * (1 - decay * (epoch + done) / settings.epochs))

        return self._visit(self.lesson, members, rate)

    def _visit(self, lesson: Lesson, members: Ints, rate: Callable[[float], float]) -> float:
        order = self._shuffled(np.repeat(members, self._visits[members]))
        settings, losses = self.settings, [0.0] * self.threads

        def work(thread: int, span: tuple[int, int]) -> None:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            texts, rates = order[slice(*span)], (rate(visit / len(order)) for visit in span)
            losses[thread] += descend(lesson, self._desks[thread], texts, *rates)
            self.advance(len(texts) * len(members) / len(order))

        work_each = (4 * self._rows_each + len(lesson.layer.weights)) * lesson.table.shape[1]
        in_threads(work, spans(len(order), 1 + _PIECE_WORK // work_each), self.threads)
        loss = sum(losses) / float(lesson.weights[order].sum())
        if not (loss < 1e3 * len(lesson.layer.weights) and np.isfinite(lesson.layer.weights).all()):
            usual = min(PRESETS[settings.preset]["learning_rate"], settings.learning_rate / 4)
            raise DivergedError(
                f"training diverged: a learning rate of {settings.learning_rate:g} is too high "
                f"for this data; try --learning-rate {usual:g}"
            )
        return loss

    def _shuffled(self, texts: Ints) -> Ints:
        """Shuffle fully, or if bags may not fit in memory, in gigabytes drawn from short runs."""
        window = 1 + _SHUFFLE_ROWS // self._rows_each
        if len(texts) > window:
            runs = self.generator.permutation(-(-len(texts) // _RUN))
            places = (_RUN * runs[:, None] + np.arange(_RUN)).ravel()
            texts = texts[places[places < len(texts)]]
        for start, stop in spans(len(texts), window):
            self.generator.shuffle(texts[start:stop])
        return texts
