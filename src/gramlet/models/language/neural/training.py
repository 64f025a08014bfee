"""Training a neural language model.

- `nnlm` (Bengio et al. 2003) has a tanh layer over the last words, with no direct connections. Its
  softmax has two steps, with rarer words in classes by frequency.
- `rnnlm` (Mikolov et al. 2010) has the same output after a recurrent tanh layer, which is trained
  through 16 steps. Unlike Mikolov's, it carries nothing over from the line before.
- `lbl` (Mnih and Teh 2012) has a matrix for each position. It is trained by noise-contrastive
  estimation, with noise words shared by a batch. Scoring sums over the whole vocabulary, so it is
  the slowest.
- `hlbl` (Mnih and Hinton 2009) has a diagonal matrix for each position, and a balanced tree with
  one leaf for each word. The words are clustered after an extra first epoch on a random tree.

A word that occurs once is trained as `<unk>` half of the time, so that unknown words get a fair
probability. `pretrained` vectors fix `dim`, and go on learning. For one or two epochs, use
`dropout=0`. On raw text, `min_count` or `max_words` saves much time.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gramlet.embedding.pretrained import read_pretrained
from gramlet.engine.answers import perplexity_of
from gramlet.engine.arrays import Floats, Ids, Ints, ragged_take
from gramlet.engine.budget import Budget
from gramlet.errors import refuse
from gramlet.formats.native import Record
from gramlet.models.language.neural.networks import LanguageNetwork, new_network
from gramlet.models.language.neural.parameters import NetworkShape, NeuralParameters
from gramlet.models.language.neural.scoring import token_log10_probs
from gramlet.models.language.neural.settings import (
    NeuralConfig,
    NeuralSettings,
    neural_config,
    unused_sizes,
)
from gramlet.models.language.neural.tree import clustered_leaves, random_leaves
from gramlet.models.language.sentences import read_training
from gramlet.models.language.tokens import BEGIN, END, MARKERS, UNKNOWN
from gramlet.networks.loop import Epoch, Losses, TrainingPlan, fit
from gramlet.networks.pretrained import copy_vectors
from gramlet.networks.pytorch import DEVICE, Tensor, on_threads, torch
from gramlet.networks.weights import weights_of
from gramlet.settings import check_agreement, recorded, resolve
from gramlet.sources.read import Source
from gramlet.sources.settings import InputConfig
from gramlet.sources.user_dictionary import tokenizer_for

_STEPS = 16  # of back-propagation through time
_MOST_LANES = 64
_FEWEST_BATCHES = 200
_MAX_GRADIENT = 1.0
_PRETRAINED_SPREAD = 0.3
_NEVER = 1e-6  # Stands for the count of <s>, which is never predicted but needs a logarithm.


def train(
    source: Source,
    valid: Source | None,
    settings: NeuralSettings,
    on_epoch: Callable[[Epoch], object] | None,
    *,
    foreign: bool,
) -> NeuralParameters:
    if valid is None:
        refuse(settings.keys() & {"patience"}, "training without valid")
    config, reading = neural_config(settings, foreign=foreign), resolve(InputConfig, settings)
    tokenizer, pretrained = tokenizer_for(config, reading.encoding), None
    if config.pretrained is not None:
        pretrained = read_pretrained(config.pretrained, tokenizer, normalized=True)
        config = replace(config, dim=pretrained.table.shape[1])
        check_agreement(settings, {"dim": config.dim}, str(config.pretrained))
    sentences, held_out = read_training(source, valid, reading, config, tokenizer, Budget())
    commonest = np.argsort(-sentences.vocabulary.counts[len(MARKERS) :], kind="stable")
    vocabulary = sentences.vocabulary.take(np.append([UNKNOWN, BEGIN, END], commonest + END + 1))
    generator = np.random.default_rng(config.seed)
    text = _TrainingText(sentences.stream_for(vocabulary), vocabulary.counts, generator)
    shape = NetworkShape(
        config.method, len(vocabulary), config.dim, config.order, config.hidden_units
    )

    def build(shape: NetworkShape, earlier: LanguageNetwork | None = None) -> LanguageNetwork:
        network = new_network(shape, config.dropout, config.negatives)
        network.output.begin(text.shares)
        if earlier:
            earlier.output = network.output
        elif pretrained:
            copy_vectors(pretrained, vocabulary, network.table.weight, _PRETRAINED_SPREAD)
        return earlier or network

    plan = TrainingPlan(
        build=lambda: build(shape),
        losses=text.losses,
        examples=text.size,
        epochs=config.epochs,
        learning_rate=config.learning_rate,
        usual_rate=NeuralConfig.learning_rate,
        first_loss=float(-text.shares @ np.log(text.shares)),
        max_gradient=_MAX_GRADIENT,
    )
    if config.method == "hlbl":  # A first round on a random tree shows which words are alike.
        shape = shape._replace(leaves=random_leaves(shape.words, generator))
        first, _ = fit(replace(plan, epochs=1), config.seed, config.threads)
        with torch.no_grad(), on_threads(config.threads):
            features = text.mean_features(first)
        shape = shape._replace(leaves=clustered_leaves(features, generator))
        plan = replace(plan, build=lambda: build(shape, first))
    if held_out is not None:
        validate = partial(_validate, *_targets(held_out.stream_for(vocabulary)))
        plan = replace(plan, validate=validate, patience=config.patience)
    network, history = fit(replace(plan, on_epoch=on_epoch), config.seed, config.threads)
    hidden = "needs_spaces", *unused_sizes(config.method)
    shown = {name: value for name, value in recorded(config).items() if name not in hidden}
    record: Record = {"settings": shown, "history": history}
    return NeuralParameters(tokenizer, vocabulary, shape, weights_of(network), record)


def _targets(stream: Ids) -> tuple[Ids, Ints]:
    """Return the tokens of a stream that are predicted, and the sentences' offsets among them."""
    ids = stream[stream != BEGIN]
    return ids, np.append(0, np.flatnonzero(ids == END) + 1)


class _TrainingText:
    """The training sentences. Each epoch lays them end to end in a new order, in equal lanes."""

    def __init__(self, stream: Ids, counts: Ints, generator: np.random.Generator) -> None:
        (self._ids, self._offsets), self._generator = _targets(stream), generator
        self._lanes = min(max(len(self._ids) // (_STEPS * _FEWEST_BATCHES), 1), _MOST_LANES)
        self.size = math.ceil(len(self._ids) / self._lanes) * self._lanes
        # Words seen once stand in for unseen ones half the time, so that <unk> is always learnt.
        self._seen_once = np.flatnonzero((counts[self._ids] == 1) & (self._ids > END))
        expected = np.where(counts == 1, 0.5, counts)
        expected[[UNKNOWN, BEGIN]] = max(counts[UNKNOWN] + len(self._seen_once) / 2, 0.5), _NEVER
        self.shares = expected / expected.sum()

    def _batches(self, network: LanguageNetwork) -> Iterator[tuple[Tensor, Tensor]]:
        ids = self._ids.copy()
        ids[self._seen_once[self._generator.random(len(self._seen_once)) < 0.5]] = UNKNOWN
        order = self._generator.permutation(len(self._offsets) - 1)
        ids = ids[ragged_take(self._offsets, order)[0]]
        inputs, targets = (
            np.resize(each, self.size).reshape(self._lanes, -1).T for each in (np.roll(ids, 1), ids)
        )
        return network.predictions(inputs, targets, _STEPS)

    def losses(self, network: LanguageNetwork) -> Losses:
        for features, targets in self._batches(network):
            yield network.output.loss(features, targets), len(targets)

    def mean_features(self, network: LanguageNetwork) -> Floats:
        """Return, for each word, the mean of the features that it was predicted from."""
        sums = torch.zeros_like(network.table.weight)
        counts = torch.zeros(len(sums), 1, device=DEVICE)
        for features, targets in self._batches(network):
            sums.index_add_(0, targets, features)
            counts.index_add_(0, targets, torch.ones_like(features[:, :1]))
        return (sums / counts.clamp(min=1)).cpu().numpy()


def _validate(ids: Ids, offsets: Ints, network: LanguageNetwork) -> tuple[float, Epoch]:
    log10_probs = token_log10_probs(network, ids, offsets)
    perplexity = float(perplexity_of(log10_probs.sum(dtype=np.float64), len(log10_probs)))
    return perplexity, {"valid_perplexity": perplexity}
