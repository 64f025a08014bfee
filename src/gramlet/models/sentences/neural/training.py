"""Training a character network on pairs, with the same losses as CHARAGRAM.

`char-cnn` has 175 filters each of 2, 3 and 4 characters, their maxima, ReLU and a dense layer.
`char-lstm` takes the last state of an LSTM, without the paper's peepholes. Both are there for
comparison: they are slower than CHARAGRAM, and need far more pairs, or tens of epochs over pairs of
common words.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from gramlet.engine.arrays import Ids
from gramlet.models.sentences.examples import Paraphrases, parts_of, validation_figures
from gramlet.models.sentences.losses import (
    PairLoss,
    PairWorkspace,
    differentiate,
    new_pair_workspace,
)
from gramlet.models.sentences.neural.embedding import embed
from gramlet.models.sentences.settings import ParaphraseConfig
from gramlet.networks.character_parameters import CharacterParameters
from gramlet.networks.characters import EncoderShape, spell, vocabulary_of
from gramlet.networks.loop import Epoch, Losses, TrainingPlan, fit
from gramlet.networks.pytorch import Tensor, nn, tensor
from gramlet.networks.weights import weights_of
from gramlet.sources.pairs import TextPairs
from gramlet.text.grams import spaced
from gramlet.text.tokenizer import Tokenizer


def pair_loss(objective: PairLoss, batch: PairWorkspace, pairs: Ids, vectors: Tensor) -> Tensor:
    """Return a tensor with the value and the gradient that the kernels find for the loss."""
    size, dim = vectors.shape
    batch.texts[:size], batch.vectors[:size, :dim] = pairs.ravel(), vectors.detach().cpu().numpy()
    loss = differentiate(objective, batch, size)
    # This sum has the right gradient, and the last line gives it the right value.
    linear = (vectors * tensor(batch.gradients[:size, :dim].copy())).sum()
    return linear - linear.detach() + loss


def train_network(
    examples: Paraphrases,
    tokenizer: Tokenizer,
    config: ParaphraseConfig,
    valid: TextPairs | None,
    on_epoch: Callable[[Epoch], object],
) -> CharacterParameters:
    """Return the trained network.

    `fit` validates once an epoch, and here that is wanted four times. So each part of an epoch is
    given to it as a whole one, and `report` puts the numbers right.
    """
    grams = vocabulary_of(config.method, examples.texts, config.min_count)
    # More dimensions than there are characters would take time and could express nothing more.
    shape = EncoderShape(config.method, config.dim, 300 if config.preset else min(len(grams), 50))
    untrained = CharacterParameters(tokenizer, shape, grams, {}, {})
    spellings, objective = spell(shape.method, grams, examples.texts), examples.objective(config)
    generator, size = np.random.default_rng(config.seed), config.batch_size
    batch = new_pair_workspace(min(size, len(examples.pairs)), shape.dim, generator)
    checks = len(parts_of(examples.batches(size, generator), validated=bool(valid)))
    parts = (
        part for _ in count() for part in parts_of(examples.batches(size, generator), bool(valid))
    )

    def losses(network: nn.Module) -> Losses:
        for pairs in next(parts):
            vectors = network(spellings.take(pairs.ravel().astype(np.int64)))
            loss = pair_loss(objective, batch, pairs, vectors)
            if config.penalty:
                loss += config.penalty * sum(each.square().sum() for each in network.parameters())
            yield loss, len(pairs)

    def validate(network: nn.Module) -> tuple[float, Epoch]:
        assert valid
        figures = validation_figures(
            valid, lambda texts: embed(untrained, network, spaced(tokenizer, texts), config.threads)
        )
        return -max(figures.values()), figures

    def report(figures: Epoch) -> None:
        whole, rest = divmod(int(figures["epoch"]), checks)
        history.append(figures | {"epoch": whole + rest / checks if rest else whole})
        if not rest:
            on_epoch(history[-1])

    history: list[Epoch] = []
    plan = TrainingPlan(
        build=lambda: shape.build(grams),
        losses=losses,
        examples=-(-len(examples.pairs) // checks),
        epochs=config.epochs * checks,
        learning_rate=config.learning_rate,
        usual_rate=ParaphraseConfig.learning_rate,
        decays=not config.preset,
        max_gradient=1.0,
        validate=validate if valid else None,
        on_epoch=report,
    )
    weights = weights_of(fit(plan, config.seed, config.threads)[0])
    return replace(
        untrained, weights=weights, record={"settings": config.recorded(), "history": history}
    )
