"""Training a deep averaging network (Iyyer et al. 2015).

The mean of a text's word vectors goes through `hidden_layers` ReLU layers, each `dim` wide.
`dropout` leaves words out at each visit, but a text that would lose all keeps all. `weight_decay`
shrinks the layers at each step. The words of a `pretrained` model join the vocabulary, and it fixes
`dim`. There are 10 epochs, or 4 with a static embedding and 500 examples a label or more.

`min_count`, `class_weights`, example weights and the one-vs-all loss apply. Word n-grams, subwords,
`start_from`, `tune` and fastText's formats do not. The probabilities are not calibrated. `embed`
gives the last layer. `compress` prunes and quantises the word vectors, but cannot train them again.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.pretrained import Pretrained, read_pretrained
from gramlet.embedding.pretrained_setting import pretrained_name
from gramlet.embedding.window_training import frequent_words
from gramlet.engine.arrays import Ints, offsets_of, ragged_take
from gramlet.engine.threads import spans
from gramlet.errors import InputError
from gramlet.models.classifier.config import DeepConfig, deep_config
from gramlet.models.classifier.examples import Examples, Targets, TrainingData, label_weights_of
from gramlet.models.classifier.folds import with_share_held_out
from gramlet.models.classifier.initial import labels_and_loss
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.settings import ClassifierSettings
from gramlet.models.classifier.training import FitPart
from gramlet.models.classifier.validation import accuracy_on
from gramlet.networks.loop import Epoch, Losses, TrainingPlan, fit
from gramlet.networks.pretrained import copy_vectors
from gramlet.networks.pytorch import Tensor, functional, nn, tensor, torch
from gramlet.networks.weights import weights_of
from gramlet.settings import check_agreement, recorded
from gramlet.sources.user_dictionary import tokenizer_for
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

_FIRST_SPREAD = 0.01
_PRETRAINED_SPREAD = 0.3
# With this many examples a label, more epochs only overfit a static embedding's rows: by one or two
# points on the dev file of SST-2 and on a validation cut of TREC.
_AMPLE, _BRIEF_EPOCHS = 500, 4
_BATCHES = 200  # in an epoch, as far as the limits on their size allow
_LARGEST_BATCH = 256


class _Network(nn.Module):
    def __init__(self, words: int, dim: int, depth: int, labels: int) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(words, dim, sparse=True, include_last_offset=True)
        nn.init.normal_(self.table.weight, std=_FIRST_SPREAD)
        self.layers = nn.ModuleList(nn.Linear(dim, width) for width in [*[dim] * depth, labels])
        for layer in self.layers[
            :-1
        ]:  # He initialisation, so that depth does not shrink the signal
            nn.init.kaiming_normal_(layer.get_parameter("weight"), nonlinearity="relu")
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, rows: Ints, offsets: Ints) -> Tensor:
        values: Tensor = self.table(tensor(rows), tensor(offsets))
        for number, layer in enumerate(self.layers):
            values = layer(values.relu() if number else values)
        return values


class _NumberedExamples:
    """Examples in the numbers of a model's words and labels."""

    def __init__(
        self, examples: Examples, words: Vocabulary, labels: Vocabulary, loss: str
    ) -> None:
        self.examples, self._loss = examples, loss
        self._rows = words.ids(examples.corpus.vocabulary.texts).astype(np.int64)
        self.targets = examples.targets_among(labels)

    def judged(
        self, network: _Network, texts: Ints, dropout: float, generator: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return the texts' weighted losses, and whether the likeliest label of each is right."""
        places, offsets = ragged_take(self.examples.corpus.offsets, texts)
        rows = self._rows[self.examples.corpus.ids[places]]
        kept = (rows >= 0) & (generator.random(len(rows)) >= dropout)
        emptied = np.diff(offsets_of(kept)[offsets]) == 0
        kept |= (rows >= 0) & np.repeat(emptied, np.diff(offsets))
        scores = network(rows[kept], offsets_of(kept)[offsets])

        places, offsets = ragged_take(self.targets.offsets, texts)
        targets, marks = Targets(self.targets.labels[places], offsets), np.zeros(scores.shape, "f4")
        marks[targets.owners, targets.labels] = 1
        truth = tensor(marks)
        if self._loss == "softmax":
            losses = -(scores.log_softmax(1) * truth).sum(1) / truth.sum(1).clamp(min=1)
        else:
            losses = (functional.softplus(scores) - scores * truth).sum(1)
        hits = truth.gather(1, scores.argmax(1, keepdim=True))
        return losses * tensor(self.examples.weights[texts]), hits

    def figures(self, network: _Network) -> tuple[float, Epoch]:
        """Judge by precision, and between equals by loss."""
        members, unused = self.examples.members, np.random.default_rng(0)
        parts = (members[slice(*span)] for span in spans(len(members), _LARGEST_BATCH))
        results = zip(*(self.judged(network, part, 0, unused) for part in parts), strict=True)
        loss, precision = (torch.cat(each).double().mean().item() for each in results)
        return 1e-9 * loss - precision, {"valid_loss": loss, "valid_precision": precision}


class DeepLearner:
    """What `LinearLearner` is, for a network."""

    def __init__(self, data: TrainingData, given: ClassifierSettings) -> None:
        config, pretrained = deep_config(given), None
        tokenizer = tokenizer_for(config, data.reading.encoding)
        if config.pretrained is not None:
            pretrained = read_pretrained(config.pretrained, tokenizer, normalized=True)
            config = replace(config, dim=pretrained.table.shape[1])
            check_agreement(given, {"dim": config.dim}, pretrained_name(config.pretrained))
        self.examples, self.valid = with_share_held_out(data, *data.read(tokenizer), config.seed)
        self.labels, self.loss = labels_and_loss(self.examples, config.loss)
        is_ample = len(self.examples.members) >= _AMPLE * len(self.labels)
        if pretrained and pretrained.static and is_ample and "epochs" not in given:
            config = replace(config, epochs=_BRIEF_EPOCHS)
        self.config, self._train = config, partial(_trained, config, tokenizer, pretrained)

    def fit(self, on_epoch: Callable[[Epoch], object] | None) -> ClassifierParameters:
        return self._train(self.examples, self.valid, on_epoch)

    def for_folds(self) -> tuple[None, FitPart]:
        share = 1 / self.config.epochs
        return None, lambda part, _, advance: self._train(part, None, lambda _: advance(share))


def _trained(
    config: DeepConfig,
    tokenizer: Tokenizer,
    pretrained: Pretrained | None,
    examples: Examples,
    valid: Examples | None,
    on_epoch: Callable[[Epoch], object] | None,
) -> ClassifierParameters:
    labels, loss = labels_and_loss(examples, config.loss)
    words = frequent_words(examples.corpus, config.min_count)
    if pretrained:
        words = words.merged(pretrained.features.words.distinct())
    if not len(words):
        raise InputError(f"{examples.name}: no word occurs {config.min_count} times")
    by_label = config.class_weights
    examples = examples.usable_with(loss)
    examples = examples.weighted(label_weights_of(examples.labels, by_label) if by_label else None)
    numbered = _NumberedExamples(examples, words, labels, loss)
    generator = np.random.default_rng(config.seed)
    size = len(examples.members)
    batch = min(max(size // _BATCHES, 4), _LARGEST_BATCH)
    log_shares, targets = np.log(labels.counts / examples.size), numbered.targets

    def build() -> _Network:
        network = _Network(len(words), config.dim, config.hidden_layers, len(labels))
        network.layers[-1].get_parameter("bias").detach().copy_(torch.from_numpy(log_shares))
        if pretrained:
            copy_vectors(pretrained, words, network.table.weight, _PRETRAINED_SPREAD)
        return network

    def losses(network: _Network) -> Losses:
        order = generator.permutation(examples.members)
        for span in spans(size, batch):
            each, _ = numbered.judged(network, order[slice(*span)], config.dropout, generator)
            yield each.mean(), len(each)

    plan = TrainingPlan(
        build=build,
        losses=losses,
        examples=size,
        epochs=config.epochs,
        learning_rate=config.learning_rate,
        usual_rate=DeepConfig.learning_rate,
        first_loss=float(-log_shares[targets.labels] @ examples.weights[targets.owners]) / size,
        weight_decay=config.weight_decay,
        on_epoch=on_epoch,
    )
    if valid is not None:
        held_out = _NumberedExamples(valid.weighted(), words, labels, loss)
        if not len(held_out.targets.labels):
            raise InputError(f"{valid.name}: none of its labels occurs in {examples.name}")
        plan = replace(plan, validate=held_out.figures, patience=config.patience)
    network, history = fit(plan, config.seed, config.threads)
    accuracy = max(epoch.get("valid_precision", 0.0) for epoch in history)
    used, weights = recorded(replace(config, loss=loss)), weights_of(network)
    names = (f"network.layers.{number}" for number in range(config.hidden_layers + 1))
    *hidden, last = ((weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in names)
    return ClassifierParameters(
        Features(tokenizer, words, None, 1, 0, "mean"),
        labels,
        weights["network.table.weight"],
        last[0],
        loss,
        label_biases=last[1],
        hidden=tuple(hidden),
        examples=examples.size,
        held_out=accuracy_on(valid.weighted(), labels, accuracy) if valid else None,
        record={"settings": used, "history": history},
    )
