"""Epochs, early stopping and calibration."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from gramlet.cluster_steps import Advance, ClusterSteps
from gramlet.embedding.pretrained import Pretrained, read_pretrained
from gramlet.embedding.tables import dense
from gramlet.engine.arrays import aligned_zeros
from gramlet.engine.progress import progress
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.formats.suffixes import is_foreign
from gramlet.models.classifier.bags import Bags, make_bags
from gramlet.models.classifier.calibration import calibrated
from gramlet.models.classifier.config import (
    ClassifierConfig,
    linear_config,
    settings_after,
    settings_for_file,
    settings_for_labels,
    settings_on,
)
from gramlet.models.classifier.examples import Examples, TrainingData, label_weights_of
from gramlet.models.classifier.few_examples import FEW_EXAMPLES, calibration_by_folds, does_harm
from gramlet.models.classifier.folds import with_share_held_out
from gramlet.models.classifier.grade_validation import grading_of, validation_for
from gramlet.models.classifier.initial import extended, fresh, is_full
from gramlet.models.classifier.narrowing import Narrowing
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.replay import Replay
from gramlet.models.classifier.settings import ClassifierSettings, inheritable
from gramlet.models.classifier.splits import FEWEST_TO_CALIBRATE, split_to_calibrate
from gramlet.models.classifier.trainer import Trainer
from gramlet.models.classifier.validation import enough_to_calibrate
from gramlet.paths import FilePath
from gramlet.settings import recorded
from gramlet.sources.user_dictionary import tokenizer_for
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.unsegmented import check_segmented

Epoch: TypeAlias = dict[str, float]
"""`epoch` and `loss`; with validation data, also `valid_loss`, and `valid_precision` or for a
regressor `valid_spearman`."""


class Monitor(NamedTuple):
    """How a caller follows training."""

    valid: Examples | None = None
    on_epoch: Callable[[Epoch], object] | None = None
    deadline: float = math.inf
    """When `time.monotonic()` passes this, training raises TimeoutError."""
    last_only: bool = False
    """Whether to judge only the last epoch on `valid`, and so never stop early."""
    advance: Advance | None = None
    """Told each share of the work as it is done, in place of a progress bar."""


FitPart: TypeAlias = Callable[[Examples, int, Advance], ClassifierParameters]
"""Trains a model of its own on some of the examples, with so many threads."""


class LinearLearner:
    """Examples, and a linear model that is ready to train on them: a fresh one, or `earlier`."""

    def __init__(
        self,
        data: TrainingData,
        settings: ClassifierSettings,
        earlier: ClassifierParameters | None,
        for_file: FilePath | None,
        ray: ClusterSteps | None,
    ) -> None:
        if earlier is None:
            settings, tokenizer, pretrained, examples, valid = prepared(data, settings, for_file)
            config = linear_config(settings)
            self._start_for = partial(
                fresh, tokenizer=tokenizer, config=config, pretrained=pretrained
            )
        else:
            settings = settings_for_file(settings_after(settings, earlier), for_file)
            config, pretrained = linear_config(settings), None
            if config.pretrained is not None:
                tokenizer = earlier.features.tokenizer
                pretrained = read_pretrained(config.pretrained, tokenizer, normalized=False)
                if not pretrained.static:
                    raise InputError("a model that is trained further cannot take word vectors")
                settings_on(settings, pretrained)
            replay = Replay(earlier, config.seed, thread_count(config.threads))
            examples, valid = data.read(earlier.features.tokenizer, earlier, replay)
            examples, valid = with_share_held_out(
                data, replay.uncounted(examples), valid, config.seed
            )
            self._start_for = partial(extended, earlier, config=config, pretrained=pretrained)
        start = self._start_for(examples)
        self.examples, self.valid, self.config = examples, valid, config
        self.labels, self.loss, self._start, self._ray = start.labels, start.loss, start, ray

    def fit(self, on_epoch: Callable[[Epoch], object] | None) -> ClassifierParameters:
        """Train on all the examples. This uses up the table, so any folds must come first."""
        return fit(
            self._start, self.examples, self.config, Monitor(self.valid, on_epoch), self._ray
        )

    def for_folds(self) -> tuple[Bags | None, FitPart]:
        """Return any bags of all the examples that folds can share, and what trains on a fold."""
        start = self._start
        if is_full(start, self.examples):
            # Each fold must choose its features without the examples that will judge it.
            def fit_apart(part: Examples, _: int, advance: Advance) -> ClassifierParameters:
                return fit(self._start_for(part), part, self.config, Monitor(advance=advance))

            return None, fit_apart
        bags = make_bags(start.features, self.examples.corpus, thread_count(self.config.threads))

        def fit_part(part: Examples, threads: int, advance: Advance) -> ClassifierParameters:
            table = aligned_zeros(*start.table.shape)
            table[:] = dense(start.table)
            own, config = replace(start, table=table), replace(self.config, threads=threads)
            return fit(own, part, config, Monitor(advance=advance), bags=bags)

        return bags, fit_part


def prepared(
    data: TrainingData, settings: ClassifierSettings, for_file: FilePath | None
) -> tuple[ClassifierSettings, Tokenizer, Pretrained | None, Examples, Examples | None]:
    """Return `settings` with what the files fix, and then all that the input files hold."""
    settings, pretrained = settings_for_file(settings, for_file), None
    config = linear_config(settings)
    tokenizer = tokenizer_for(config, data.reading.encoding)
    if config.pretrained is not None:
        normalized = config.preset != "fasttext"
        pretrained = read_pretrained(config.pretrained, tokenizer, normalized=normalized)
        settings = settings_on(settings, pretrained)
    examples, valid = with_share_held_out(data, *data.read(tokenizer), config.seed)
    if config.preset == "fasttext" and "tokenizer" not in settings:
        check_segmented(examples.corpus, examples.name, refuse=is_foreign(for_file))
    settings = settings_for_labels(settings, len(examples.labels), examples.size)
    if (
        pretrained
        and pretrained.static
        and does_harm(pretrained, examples, linear_config(settings))
    ):
        settings, pretrained = settings.copy(), None
        del settings["pretrained"]
    return settings, tokenizer, pretrained, examples, valid


def fit(
    start: ClassifierParameters,
    examples: Examples,
    config: ClassifierConfig,
    monitor: Monitor,
    ray: ClusterSteps | None = None,
    bags: Bags | None = None,
) -> ClassifierParameters:
    """Train the working table of `start` in place."""
    start, examples = _with_class_weights(start, examples.usable_with(start.loss), config)
    if start.loss == "squared" and not start.grading:
        start = replace(start, grading=grading_of(examples))
    narrowing = Narrowing.of(start, config)
    first = narrowing.start if narrowing else start
    trainer = Trainer(first, examples, config, monitor.deadline, ray, bags)
    visits = config.epochs * len(examples.members)
    with progress("Training", 1) as show:
        trainer.advance = lambda done: (monitor.advance or show)(done / visits)
        if monitor.valid is not None:
            trained, history = _fit_with_validation(trainer, monitor.valid, monitor)
        else:
            trained, history = _fit_alone(trainer, monitor)
    if trainer.transfer:
        trained = trainer.transfer.folded(trained)
    if narrowing:
        trained = narrowing.widened(trained)
    used = recorded(replace(config, loss=start.loss, dim=start.dim))
    squares = dense(trained.table)[:, start.dim].copy() if trainer.state.adaptive else None
    return replace(
        trained,
        squared_gradients=squares,
        examples=start.examples + examples.size,
        inherited=inheritable(used),
        record={"settings": {"subwords": None, **used}, "history": history},
    )


def _with_class_weights(
    start: ClassifierParameters, examples: Examples, config: ClassifierConfig
) -> tuple[ClassifierParameters, Examples]:
    if config.class_weights is None:
        return start, examples.weighted()
    weights = label_weights_of(start.labels, config.class_weights)
    if start.features.pooling == "mean" or start.loss == "hierarchical":
        return start, examples.weighted(weights[start.labels.ids(examples.labels.texts)])
    # Training with a margin fits every example whatever it weighs. But probabilities that are
    # calibrated can be weighted afterwards, exactly, by Bayes' rule.
    return replace(start, label_biases=np.log(np.maximum(weights, 1e-30))), examples.weighted()


def _fit_alone(trainer: Trainer, monitor: Monitor) -> tuple[ClassifierParameters, list[Epoch]]:
    """Train on everything. A tenth is held back to calibrate on, and is trained on last."""
    examples, config = trainer.examples, trainer.config
    # A model that is trained further keeps its scale: its new examples may be of one kind only.
    main, held_back, is_apart, point, held_out = examples, None, False, None, None
    if trainer.state.adaptive and not trainer.resumed:
        if trainer.transfer and len(examples.members) < FEW_EXAMPLES:
            point, held_out = calibration_by_folds(trainer)
        else:
            enough = enough_to_calibrate(
                len(trainer.start.labels), trainer.start.has_clustered_tree
            )
            main, held_back, is_apart = split_to_calibrate(examples, enough, config.seed)
    trainer.begin(main.members)
    history = []
    for epoch in range(config.epochs):
        history.append({"epoch": epoch + 1, "loss": trainer.run_epoch(main.members, epoch)})
        if monitor.on_epoch:
            monitor.on_epoch(history[-1])
    if held_back is None:
        model = trainer.current() if point is None else calibrated(trainer.current(), point)
        return replace(model, held_out=held_out), history

    so_far = trainer.current()
    validation = validation_for(held_back, trainer.state.bags, so_far)
    point, _ = validation.calibration(so_far)
    if is_apart:
        so_far = calibrated(so_far, point)
        held_out = validation.held_out(so_far, validation.figure(so_far))
    trainer.choose_rates(examples.members)
    companions = min(len(held_back.members) // 2, len(main.members))
    for epoch in range(config.epochs):
        # Some of the other examples go with them, so that those are not forgotten.
        others = trainer.generator.choice(main.members, companions, replace=False)
        trainer.run_epoch(np.concatenate([held_back.members, others]), epoch)
    return replace(calibrated(trainer.current(), point), held_out=held_out), history


def _fit_with_validation(
    trainer: Trainer, valid: Examples, monitor: Monitor
) -> tuple[ClassifierParameters, list[Epoch]]:
    """Return the epoch with the best figure, or of equals the lowest loss."""
    members, config, start = trainer.examples.members, trainer.config, trainer.start
    validation = validation_for(valid.weighted(), trainer.bags_of(valid.corpus), start)
    if not len(validation.sample):
        raise InputError(f"{valid.name}: none of its labels occurs in {trainer.examples.name}")
    trainer.begin(members)

    best, best_table, best_figures, waited = start, None, (-math.inf, 0.0), 0
    history: list[Epoch] = []
    for epoch in range(config.epochs):
        loss, current = trainer.run_epoch(members, epoch), trainer.current()
        if monitor.last_only and epoch + 1 < config.epochs:
            continue
        if trainer.state.adaptive and len(validation.sample) >= FEWEST_TO_CALIBRATE:
            point, valid_loss = validation.calibration(current)
            current = calibrated(current, point)
        else:
            valid_loss = validation.loss(current)
        figure = validation.figure(current)
        figures = {"valid_loss": valid_loss, validation.figure_name: figure}
        history.append({"epoch": epoch + 1, "loss": loss, **figures})
        if monitor.on_epoch:
            monitor.on_epoch(history[-1])

        waited += 1
        # While the loss still falls fast, the figure is likely to follow, so patience starts anew.
        if valid_loss < 0.99 * min((past["valid_loss"] for past in history[:-1]), default=0):
            waited = 0
        if (figure, -valid_loss) > best_figures:
            waited = 0 if figure > best_figures[0] else waited
            if epoch + 1 < config.epochs:  # Later epochs will change the working table.
                best_table = (
                    np.empty_like(trainer.state.table) if best_table is None else best_table
                )
                best_table[:] = trainer.state.table
                current = replace(current, table=best_table)
            best, best_figures = current, (figure, -valid_loss)
        if waited >= config.patience:
            break
    return replace(best, held_out=validation.held_out(best, best_figures[0])), history
