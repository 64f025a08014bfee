"""The four networks, each of which turns the words so far into features for its output.

Words come as a grid, with a row for each step and a column for each lane. A lane is sentences laid
end to end, and nothing before a `<s>` or `</s>` bears on what follows it.
"""

from collections.abc import Iterator

import numpy as np

from gramlet.engine.arrays import Ids
from gramlet.engine.threads import spans
from gramlet.models.language.neural.outputs import (
    ClassOutput,
    ContrastiveOutput,
    TreeOutput,
    WordOutputs,
)
from gramlet.models.language.neural.parameters import NetworkShape
from gramlet.models.language.tokens import BEGIN, END
from gramlet.networks.pytorch import Tensor, nn, tensor, torch

_FIRST_SPREAD = {"nnlm": 0.1, "rnnlm": 0.1, "lbl": 0.01, "hlbl": 0.1}
"""The standard deviation of the word vectors' first values.

A rare word's row takes few steps, so small values give `lbl` better word vectors. Under a tanh
layer they cost 2 to 3% in perplexity, and `hlbl` learns less from them.
"""


class LanguageNetwork(nn.Module):
    output: WordOutputs

    def __init__(self, shape: NetworkShape, dropout: float) -> None:
        super().__init__()
        self.table = nn.Embedding(shape.words, shape.dim, sparse=True)
        nn.init.normal_(self.table.weight, std=_FIRST_SPREAD[shape.method])
        self.dropout = nn.Dropout(dropout)

    def read(self, ids: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the features after each word, and the memory with which to read on."""
        features, memory = self(ids.masked_fill(ids == END, BEGIN), memory)
        return self.dropout(features), memory.detach()

    def predictions(self, inputs: Ids, targets: Ids, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield flat features and targets for `steps` rows at a time, where gradients stop."""
        memory = None
        for start, stop in spans(len(inputs), steps):
            ids, wanted = (tensor(grid[start:stop].astype(np.int64)) for grid in (inputs, targets))
            features, memory = self.read(ids, memory)
            yield features.flatten(0, 1), wanted.flatten()


class _Recurrent(LanguageNetwork):
    """Elman's network (Mikolov et al. 2010). Its memory is the hidden layer."""

    def __init__(self, shape: NetworkShape, dropout: float) -> None:
        super().__init__(shape, dropout)
        self.inlet = nn.Linear(shape.dim, shape.hidden_units)
        self.loop = nn.Linear(shape.hidden_units, shape.hidden_units, bias=False)
        self.output = ClassOutput(shape.hidden_units, shape.words)

    def forward(self, ids: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        drives, loop = self.inlet(self.dropout(self.table(ids))), self.loop.weight.T
        states = [torch.zeros_like(drives[0]) if memory is None else memory]
        for drive, going_on in zip(drives, (ids != BEGIN)[..., None].float(), strict=True):
            states.append(torch.addmm(drive, states[-1] * going_on, loop).tanh())
        return torch.stack(states[1:]), states[-1]


class _Windowed(LanguageNetwork):
    """A network that sees a fixed number of words, and whose memory is the last of them."""

    def __init__(
        self, shape: NetworkShape, dropout: float, combine: nn.Module, output: WordOutputs
    ) -> None:
        super().__init__(shape, dropout)
        self._width, self.combine, self.output = shape.order - 1, combine, output

    def forward(self, ids: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        if memory is None:
            memory = ids.new_full((self._width - 1, ids.shape[1]), BEGIN)
        ids = torch.cat([memory, ids])
        newest_first = ids.unfold(0, self._width, 1).flip(2)
        windows = newest_first.masked_fill((newest_first == BEGIN).cumsum(2) > 0, BEGIN)
        return self.combine(self.table(windows).flatten(2)), ids[len(ids) - len(memory) :]


class _Diagonal(nn.Module):
    """The sum of a window's vectors, with a weight for each position and column."""

    def __init__(self, width: int, dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width, dim))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors.view(*vectors.shape[:2], *self.weight.shape) * self.weight).sum(2)


def new_network(shape: NetworkShape, dropout: float = 0.0, negatives: int = 0) -> LanguageNetwork:
    method, words, dim, order, hidden_units, leaves = shape
    if method == "rnnlm":
        return _Recurrent(shape, dropout)
    if method == "nnlm":  # Bengio et al. 2003, without the direct connections
        hidden = nn.Sequential(nn.Linear((order - 1) * dim, hidden_units), nn.Tanh())
        return _Windowed(shape, dropout, hidden, ClassOutput(hidden_units, words))
    if method == "lbl":
        matrices = nn.Linear((order - 1) * dim, dim, bias=False)
        # It starts as a plain sum, so that a word learns alike from every position.
        matrices.weight.detach().copy_(torch.eye(dim).repeat(1, order - 1))
        return _Windowed(shape, dropout, matrices, ContrastiveOutput(dim, words, negatives))
    assert leaves is not None
    return _Windowed(shape, dropout, _Diagonal(order - 1, dim), TreeOutput(dim, leaves))
