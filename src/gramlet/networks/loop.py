"""The training loop of every neural model."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeAlias

from gramlet.engine.progress import progress
from gramlet.errors import DivergedError
from gramlet.networks.pytorch import DEVICE, Tensor, nn, on_threads, seeded, torch
from gramlet.networks.weights import Network

Epoch: TypeAlias = dict[str, float]
Losses: TypeAlias = Iterable[tuple[Tensor, int]]
"""Each batch's mean loss, and its number of examples. The weights change after each is taken."""


@dataclass(frozen=True, kw_only=True)
class TrainingPlan(Generic[Network]):
    """What to train, on what, and for how long."""

    build: Callable[[], Network]
    """Returns the network with its first weights."""
    losses: Callable[[Network], Losses]
    """Makes one pass over the examples."""
    examples: int
    """How many there are in a pass."""
    epochs: int
    learning_rate: float
    """Adam's. Tables with `sparse=True` move only in the rows that a batch uses."""
    usual_rate: float
    """The rate to suggest if training diverges."""
    dense_share: float = 1.0
    """The share of the rate at which all weights but the sparse tables learn."""
    first_loss: float = 0.0
    """A rough loss before training, for spotting divergence. By default, the first batch's."""
    decays: bool = True
    """Whether the rate falls in a straight line to zero."""
    weight_decay: float = 0.0
    """The share by which weights shrink in a step at the full rate. Sparse tables do not."""
    max_gradient: float | None = None
    """The norm to which the gradient is clipped. That of sparse tables is not."""
    validate: Callable[[Network], tuple[float, Epoch]] | None = None
    """Returns a cost and some figures for the history. The cheapest epoch's weights are kept."""
    patience: int | None = None
    """With `validate`, stop after this many epochs with no gain."""
    on_epoch: Callable[[Epoch], object] | None = None


def fit(plan: TrainingPlan[Network], seed: int, threads: int | None) -> tuple[Network, list[Epoch]]:
    """Return the trained network, on the device and ready to use, and each epoch's figures."""
    history: list[Epoch] = []
    best, best_cost, best_epoch = None, math.inf, 0
    total = plan.epochs * plan.examples
    with (
        seeded(seed),
        on_threads(threads),
        _plain_memory_errors(),
        progress("Training", total) as advance,
    ):
        network = plan.build().to(DEVICE)
        descent = _Descent(network, plan, advance)
        for epoch in range(1, plan.epochs + 1):
            history.append({"epoch": epoch, "loss": descent.run(plan.losses(network.train()))})
            if plan.validate:
                with torch.no_grad():
                    cost, figures = plan.validate(network.eval())
                history[-1] |= figures
                if cost < best_cost:
                    best_cost, best_epoch = cost, epoch
                    best = {name: value.clone() for name, value in network.state_dict().items()}
            if plan.on_epoch:
                plan.on_epoch(history[-1])
            if best and epoch - best_epoch == plan.patience:
                break
    if best:
        network.load_state_dict(best)
    network.zero_grad()
    return network.eval(), history


@contextmanager
def _plain_memory_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "to allocate" not in str(error):  # It is in the CPU's message and in CUDA's.
            raise
        raise MemoryError("the network does not fit; give it smaller sizes") from error


class _Descent(Generic[Network]):
    """Adam with its falling rate. It raises `DivergedError` if the loss blows up."""

    def __init__(
        self, network: Network, plan: TrainingPlan[Network], advance: Callable[[float], None]
    ) -> None:
        self._network, self._plan, self._advance = network, plan, advance
        self._done, self._ceiling = 0, math.inf
        tables = {id(each.weight) for each in network.modules() if getattr(each, "sparse", False)}
        learning = [weights for weights in network.parameters() if weights.requires_grad]
        self._dense = [weights for weights in learning if id(weights) not in tables]
        self._optimizers: list[tuple[torch.optim.Optimizer, float]] = []  # with its first rate
        if sparse := [weights for weights in learning if id(weights) in tables]:
            self._optimizers.append((torch.optim.SparseAdam(sparse), plan.learning_rate))
        if self._dense:
            rate = plan.learning_rate * plan.dense_share
            adam = torch.optim.AdamW(self._dense, weight_decay=plan.weight_decay / rate, fused=True)
            self._optimizers.append((adam, rate))

    def run(self, losses: Losses) -> float:
        """Take a step for each batch, and return the mean loss."""
        total, first = 0.0, self._done
        with torch.enable_grad():
            for loss, examples in losses:
                self._require(math.isfinite(value := loss.item()))
                if not self._done:
                    # Adam's steps are bounded, so too high a rate gives a large loss, not NaN.
                    self._ceiling = 2 * max(value, self._plan.first_loss) + 1
                self._step(loss)
                total += value * examples
                self._done += examples
                self._advance(examples)
        mean = total / max(self._done - first, 1)
        self._require(mean < self._ceiling)
        self._require(all(weights.isfinite().all() for weights in self._network.parameters()))
        return mean

    def _step(self, loss: Tensor) -> None:
        plan = self._plan
        self._network.zero_grad()
        torch.autograd.backward(loss)
        if plan.max_gradient:
            nn.utils.clip_grad_norm_(self._dense, plan.max_gradient)
        done = min(self._done / (plan.epochs * plan.examples), 1)
        left = 1 - done if plan.decays else 1
        for optimizer, rate in self._optimizers:
            optimizer.param_groups[0]["lr"] = rate * left
            optimizer.step()

    def _require(self, sane: bool) -> None:
        if not sane:
            raise DivergedError.at(self._plan.learning_rate, self._plan.usual_rate)
