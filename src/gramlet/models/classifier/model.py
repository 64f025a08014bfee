"""The classifier as users meet it. What only one method needs is imported there."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, Unpack

from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import Floats
from gramlet.engine.memory import collection_paused
from gramlet.engine.texts import Texts, alone
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, check_number, refuse
from gramlet.formats.fasttext import write_fasttext
from gramlet.formats.files import Origin
from gramlet.models.base import EmbeddingModel
from gramlet.models.classifier import storage
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.prediction import NOT_NUMBERS, LinearPredictor
from gramlet.models.classifier.settings import DEEP_NOUN, FORMATS, NOUN, ClassifierSettings
from gramlet.models.classifier.supervised import SupervisedModel
from gramlet.paths import FilePath
from gramlet.settings import resolve, takes_settings
from gramlet.sources.read import Source, applicable, source_name
from gramlet.sources.settings import InputConfig, InputSettings

if TYPE_CHECKING:
    from gramlet.cluster_steps import ClusterSteps
    from gramlet.metrics.evaluation import Evaluation
    from gramlet.models.classifier.cross_validation import CrossValidation
    from gramlet.models.classifier.deep.prediction import DeepPredictor
    from gramlet.models.classifier.explanation import Explanation

Prediction = list[tuple[str, float]]

_MOST_FROM_A_TREE = 128  # Room for every label would take megabytes for each text of a batch.


class Classifier(SupervisedModel, EmbeddingModel[ClassifierParameters]):
    """Gives texts labels with probabilities, by a linear model or a network with hidden layers.

    `embed` gives the vector that the labels are scored from. A model of the fasttext preset can
    also be saved as fastText's `.bin` or, once compressed, as `.ftz`.

    Example:
        >>> model = gramlet.Classifier.train(gramlet.sample.TRAIN)
        >>> model.predict("my parcel has not arrived")[0][0]
        'delivery'
    """

    _kind, _noun, _formats = storage.KIND, NOUN, FORMATS

    def __init__(self, parameters: ClassifierParameters, origin: Origin | None = None) -> None:
        super().__init__(parameters, origin)
        self._threshold = parameters.threshold
        most = _MOST_FROM_A_TREE if parameters.has_clustered_tree else len(parameters.labels)
        self._usual_k = min(len(parameters.labels), most) if parameters.is_multi_label else 1
        if parameters.hidden:
            self._kind, self._noun, self._is_quick = storage.DEEP_KIND, DEEP_NOUN, False

    @classmethod
    @takes_settings
    def train(
        cls,
        source: Source,
        labels: Iterable[Any] | None = None,
        *,
        weights: Iterable[float] | None = None,
        valid: Source | float | None = None,
        valid_labels: Iterable[Any] | None = None,
        precision: float | None = None,
        start_from: "Classifier | None" = None,
        on_epoch: Callable[[dict[str, float]], object] | None = None,
        for_file: FilePath | None = None,
        ray: "ClusterSteps | None" = None,
        **settings: Unpack[ClassifierSettings],
    ) -> Self:
        """Return a classifier trained on labelled texts.

        Among the settings, a default in parentheses is that of the fasttext preset.

        Args:
            source: Files, a data frame, lines in fastText's format, or texts that have `labels`.
            labels: Each text's label or list of labels, or a 0/1 matrix with a column for each.
            weights: How much each text counts.
            valid: Held-out examples, or a share of `source` such as 0.2. The best epoch on them is
                kept, and training stops early.
            valid_labels: Their labels, where `valid` is bare texts.
            precision: Store the lowest `threshold` that gives this precision on held-out examples.
            start_from: A model of which to train a copy further. There may be new labels.
            on_epoch: Called with each epoch's figures.
            for_file: Where the model is to be saved. `.bin` and `.ftz` pick the fasttext preset,
                and what the format cannot hold is refused at once.
            ray: A `Cluster` to train on.

        Example:
            >>> model = gramlet.Classifier.train(["great", "awful"], labels=["good", "bad"])
            >>> model.predict("great")[0][0]
            'good'
        """
        from gramlet.models.classifier.examples import TrainingData
        from gramlet.models.classifier.learners import train

        reading, earlier = resolve(InputConfig, settings), cls._parameters_of(start_from)
        trusted = settings.get("trust_labels", False)
        data = TrainingData(source, reading, labels, weights, valid, valid_labels, trusted)
        model = cls(train(data, settings, earlier, precision, on_epoch, for_file, ray))
        if storage.needs_compressing(model.parameters, for_file):
            return model.compress(threads=settings.get("threads"), seed=settings.get("seed", 0))
        return model

    @classmethod
    @takes_settings
    def tune(
        cls,
        source: Source,
        labels: Iterable[Any] | None = None,
        *,
        seconds: float = 60,
        max_size: int | str | None = None,
        weights: Iterable[float] | None = None,
        valid: Source | float | None = None,
        valid_labels: Iterable[Any] | None = None,
        precision: float | None = None,
        for_file: FilePath | None = None,
        **settings: Unpack[ClassifierSettings],
    ) -> Self:
        """Return a linear classifier trained with the best settings that a search finds.

        Settings that are given stay fixed. The other arguments are as for `train`.

        Args:
            seconds: The time budget. The first trial and the last training finish even past it.
            max_size: A model that is larger than this, such as "2MB", is compressed.
            valid: Held-out examples on which to judge each trial. Default: a fifth of `source`.

        Example:
            >>> gramlet.Classifier.tune(gramlet.sample.TRAIN, seconds=0.1, dim=8).dim
            8
        """
        from gramlet.models.classifier.examples import TrainingData
        from gramlet.models.classifier.tuning import tune

        refuse(filter(settings.get, ["hidden_layers"]), "tuning")
        reading = resolve(InputConfig, settings)
        trusted = settings.get("trust_labels", False)
        data = TrainingData(source, reading, labels, weights, valid, valid_labels, trusted)
        return cls(tune(data, settings, seconds, max_size, precision, for_file))

    @classmethod
    @takes_settings
    def cross_validate(
        cls,
        source: Source,
        labels: Iterable[Any] | None = None,
        *,
        folds: int = 5,
        weights: Iterable[float] | None = None,
        k: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        **settings: Unpack[ClassifierSettings],
    ) -> "CrossValidation":
        """Return what `evaluate` would on new texts, and the `suspects` among the labels.

        The examples are split into `folds` parts, and each is answered by a model that was trained
        on the rest. The other arguments are as for `train` and `evaluate`.

        Example:
            >>> gramlet.Classifier.cross_validate(gramlet.sample.TRAIN).precision > 0.7
            True
        """
        from gramlet.models.classifier.cross_validation import cross_validate
        from gramlet.models.classifier.examples import TrainingData

        reading, trusted = resolve(InputConfig, settings), settings.get("trust_labels", False)
        data = TrainingData(source, reading, labels, weights, trust_labels=trusted)
        return cross_validate(data, settings, folds, k, threshold, precision)

    @property
    def labels(self) -> list[str]:
        """Every label that the model can give."""
        return list(self.parameters.labels.words)

    @property
    def dim(self) -> int:
        """The length of a text's vector."""
        return self.parameters.dim

    @property
    def threshold(self) -> float:
        """The probability that a label must reach where no other is given. 0 if it has none."""
        return self._threshold

    @cached_property
    def _predictor(self) -> "LinearPredictor | DeepPredictor":
        parameters = self.parameters.for_ranking()
        return self._embedder if parameters is self.parameters else LinearPredictor(parameters)

    @cached_property
    def _embedder(self) -> "LinearPredictor | DeepPredictor":
        if not self.parameters.hidden:
            return LinearPredictor(self.parameters)
        from gramlet.models.classifier.deep.prediction import DeepPredictor

        return DeepPredictor(self.parameters)

    def predict(
        self, text: str, k: int | None = None, threshold: float | None = None
    ) -> Prediction:
        """Return up to `k` (label, probability) pairs that reach `threshold`, best first.

        A text with no known feature gets the labels' frequencies in the training data, or nothing
        if there is a threshold.

        Args:
            k: -1 for every label. Default: 1, or for a multi-label model with a threshold, every
                label that reaches it.
            threshold: Default: the model's own `threshold`. 0 turns that off.

        Example:
            >>> model = gramlet.Classifier.train(["great", "awful"], labels=["good", "bad"])
            >>> [label for label, probability in model.predict("awful", k=2)]
            ['bad', 'good']
        """
        # Every step here shows in the time of a call, so anything unusual takes the batch route.
        predictor = self._predictor
        try:
            data = text.encode()
        except UnicodeEncodeError:
            return self.predict_batch([text], k, threshold)[0]
        except AttributeError:
            message = f"predict takes one str, not {type(text).__name__}; predict_batch takes many"
            raise TypeError(message) from None
        names = predictor.names
        if threshold is None:
            threshold = self._threshold
        elif not 0 <= threshold <= 1:
            check_number("threshold", threshold, 0, 1)
        if k is None:
            k = self._usual_k if threshold else 1
        elif k != 1:
            k = self._label_count(k)
        if not (isinstance(predictor, LinearPredictor) and len(data) <= predictor.short_bytes):
            return self._rank(alone(data), k, threshold, 1).pairs(names)[0]
        workspace = predictor.runner.workspace
        count = workspace.rank_one(data, k, threshold)
        labels, probabilities = workspace.labels, workspace.probabilities
        if count == 1:
            return [(names[labels[0]], probabilities[0])]
        if not (count or threshold):
            raise InputError(NOT_NUMBERS)
        return list(zip(map(names.__getitem__, labels[:count]), probabilities, strict=False))

    def predict_batch(
        self,
        texts: Iterable[str],
        k: int | None = None,
        threshold: float | None = None,
        *,
        threads: int | None = None,
    ) -> list[Prediction]:
        """Return what `predict` would for each of any iterable or column of texts, on all cores.

        A data frame, or a list of dicts, is read by the columns that the model was trained on.

        Example:
            >>> model = gramlet.Classifier.train(["great", "awful"], labels=["good", "bad"])
            >>> [pairs[0][0] for pairs in model.predict_batch(["awful", "great"])]
            ['bad', 'good']
        """
        predictor, (k, threshold, threads) = self._predictor, self._checked(k, threshold, threads)
        if isinstance(texts, list) and not (texts and isinstance(texts[0], dict)):

            def answer(some: Texts) -> list[Prediction]:
                return predictor.rank(some, k, threshold, 1).pairs(predictor.names)

            return self._in_slices(answer, texts, k, threads)
        rankings = [predictor.rank(some, k, threshold, threads) for some in self._batches(texts)]
        with collection_paused():
            return list(chain.from_iterable(each.pairs(predictor.names) for each in rankings))

    def explain(self, text: str, label: str | None = None) -> "Explanation":
        """Return how much each word and n-gram speaks for `label`, by default the likeliest.

        With hidden layers, a word's share is what the label would lose if that word were left out.

        Example:
            >>> model = gramlet.Classifier.train(["so great", "so awful"], labels=["good", "bad"])
            >>> model.explain("great, I say", "good").features[0][0]
            'great'
        """
        from gramlet.models.classifier.explanation import Explanation, shares
        from gramlet.text.label_spelling import respelt

        ranked = dict(self.predict(text, k=-1, threshold=0))
        label = next(iter(ranked)) if label is None else respelt([str(label)], ranked)[0]
        if label not in ranked:
            raise InputError(f"the model has no label {label!r}")
        features = shares(self.parameters, text, label)
        written = text, self.parameters.features.tokenizer
        return Explanation(label, ranked[label], features, _text=written)

    @takes_settings
    def evaluate(
        self,
        source: Source,
        labels: Iterable[Any] | None = None,
        *,
        k: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        out_of_scope: Source | None = None,
        threads: int | None = None,
        **settings: Unpack[InputSettings],
    ) -> "Evaluation":
        """Return precision and recall at `k`, overall and by label, and the commonest confusions.

        Args:
            source: Labelled texts, as for `train`. A table's columns default to those trained on.
            k: As for `predict`, and so is `threshold`.
            precision: Find the lowest threshold that reaches this, and give the figures for it.
            out_of_scope: Texts that should get no label. Any that they get counts as wrong.

        Example:
            >>> model = gramlet.Classifier.train(gramlet.sample.TRAIN)
            >>> model.evaluate(gramlet.sample.TEST).precision > 0.8
            True
        """
        from gramlet.metrics.labels import evaluate_labels
        from gramlet.models.classifier.seen import SeenCheck
        from gramlet.sources.label_matrix import as_label_lists

        reading, strays = resolve(InputConfig, settings), None
        if out_of_scope is not None:
            strays = self._read_texts(out_of_scope, applicable(reading, out_of_scope, source))
        check = SeenCheck(self.parameters)
        figures = evaluate_labels(
            self,
            check.watching(
                self._read(source, reading, labelled=True, labels=as_label_lists(labels))
            ),
            k=k,
            threshold=threshold,
            precision=precision,
            out_of_scope=strays,
            multi_label=self.parameters.is_multi_label,
            threads=threads,
        )
        return replace(figures, trained_on=check.share(source_name(source)))

    def summary(self) -> str:
        """Return the number of labels, in words.

        Example:
            >>> gramlet.Classifier.train(["great", "awful"], labels=["good", "bad"]).summary()
            '2 labels'
        """
        return f"{len(self.parameters.labels):,} labels"

    def _rank(
        self, texts: Texts, k: int | None, threshold: float | None, threads: int | None
    ) -> Ranking:
        """Return the answers for packed texts as arrays."""
        return self._predictor.rank(texts, *self._checked(k, threshold, threads))

    def _checked(
        self, k: int | None, threshold: float | None, threads: int | None
    ) -> tuple[int, float, int]:
        threshold = self._threshold if threshold is None else threshold
        check_number("threshold", threshold, 0, 1)
        if k is None:
            k = self._usual_k if threshold else 1
        return self._label_count(k), float(threshold), thread_count(threads)

    def _label_count(self, k: int) -> int:
        if operator.index(k) < 1 and k != -1:
            raise InputError(f"k must be at least 1, or -1 for every label, got {k}")
        labels = len(self._predictor.names)
        return labels if k == -1 else min(int(k), labels)

    def _embed(self, texts: Texts, threads: int) -> Floats:
        return self._embedder.embed(texts, threads)

    def _export(self, path: FilePath, suffix: str) -> None:
        write_fasttext(storage.to_fasttext(self.parameters, path), path)

    def _facts(self) -> dict[str, Any]:
        parameters, depth = self.parameters, len(self.parameters.hidden)
        return {
            **({"hidden_layers": depth} if depth else {"preset": parameters.preset}),
            "loss": parameters.loss,
            "dim": self.dim,
            **super()._facts(),
            **({"threshold": self.threshold} if self.threshold else {}),
            **({"precision": parameters.precision} if parameters.precision else {}),
            "labels": self.labels,
        }
