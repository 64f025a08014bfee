"""The three character encoders of Wieting et al. (2016), which turn a spelling into a vector."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Flags, Ints, offsets_of, ragged_take
from gramlet.engine.texts import Texts
from gramlet.engine.threads import spans
from gramlet.networks.pytorch import Tensor, functional, nn, tensor, torch
from gramlet.text.grams import GramRules, counted, cut, cut_long, gram_spans
from gramlet.text.vocabulary import Vocabulary

_CHARACTERS = GramRules(1, 1, words=False, distinct=False)
GRAM_RULES = {
    "charagram": GramRules(2, 4, words=True, distinct=True),
    "char-cnn": _CHARACTERS,
    "char-lstm": _CHARACTERS,
}

_WIDTHS, _FILTERS = (2, 3, 4), 175
_GROUP_CELLS = 1 << 14
"""About the most elements in a group. A longer sequence is alone, and is read in pieces."""
_PADDING = -1


class Spellings(NamedTuple):
    """Text `i` has the grams `ids[offsets[i]:offsets[i + 1]]`, from 1. An unknown one is 0."""

    ids: Ints
    offsets: Ints

    def take(self, texts: Ints) -> "Spellings":
        positions, offsets = ragged_take(self.offsets, texts)
        return Spellings(self.ids[positions], offsets)


def vocabulary_of(method: str, texts: Texts, min_count: int) -> Vocabulary:
    """Return the grams that a method finds often enough in `spaced` texts."""
    return counted(GRAM_RULES[method], texts)[0].by_count(min_count)


def spell(method: str, vocabulary: Vocabulary, texts: Texts) -> Spellings:
    """Return `spaced` texts, of which there is at least one, as an encoder takes them."""
    ids, lengths = [], []
    for start, stop, long in gram_spans(texts):
        if long:
            pieces = cut_long(GRAM_RULES[method], texts.between(start, stop))
            ids.append(np.concatenate([vocabulary.ids(grams) + 1 for grams in pieces]))
            offsets = offsets_of([len(ids[-1])])
        else:
            grams, offsets = cut(GRAM_RULES[method], texts.between(start, stop))
            ids.append(vocabulary.ids(grams) + 1)
        lengths.append(np.diff(offsets))
    return Spellings(np.concatenate(ids, dtype=np.int64), offsets_of(np.concatenate(lengths)))


class PaddedGroup(NamedTuple):
    """Sequences of about one length, padded at the end to the longest."""

    items: Ints
    positions: Ints
    """A row for each item: where its elements are in the flat array."""
    real: Flags
    """Which of those are not padding."""


def padded_groups(offsets: Ints) -> Iterator[PaddedGroup]:
    """Yield all the sequences that are not empty, with little padding and in bounded pieces."""
    lengths = np.diff(offsets)
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(waiting):
        longest = lengths[waiting[0]]
        items = waiting[: 1 + _GROUP_CELLS // longest]
        # One that is under about half the longest would be mostly padding, and waits its turn.
        items = items[2 * lengths[items] + 4 >= longest]
        real = np.arange(longest) < lengths[items, None]
        yield PaddedGroup(items, offsets[items, None] + np.arange(longest) * real, real)
        waiting = waiting[len(items) :]


class _Charagram(nn.Module):
    def __init__(self, grams: int, dim: int) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(grams, dim, mode="sum", sparse=True, include_last_offset=True)
        nn.init.normal_(self.table.weight, std=0.02)
        self.bias = nn.Parameter(torch.zeros(dim))

    def forward(self, spellings: Spellings) -> Tensor:
        return torch.relu(self.table(*map(tensor, spellings)) + self.bias)


class _SequenceEncoder(nn.Module):
    """An encoder that reads characters in order. Padding never changes its result."""

    def __init__(self, grams: int, character_dim: int, dim: int) -> None:
        super().__init__()
        self.table, self.dim = nn.Embedding(grams, character_dim), dim

    def read(self, ids: Tensor) -> Tensor:
        """Return a vector for each row of characters, which may end in padding."""
        raise NotImplementedError

    def looked_up(self, ids: Tensor) -> Tensor:
        characters: Tensor = self.table(ids.clamp(min=0))
        return characters * (ids != _PADDING)[..., None]

    def forward(self, spellings: Spellings) -> Tensor:
        vectors = self.table.weight.new_zeros(len(spellings.offsets) - 1, self.dim)
        for items, positions, real in padded_groups(spellings.offsets):
            ids = np.where(real, spellings.ids[positions], _PADDING)
            vectors[tensor(items)] = self.read(tensor(ids))
        return vectors


class _CharCnn(_SequenceEncoder):
    def __init__(self, grams: int, character_dim: int, dim: int) -> None:
        super().__init__(grams, character_dim, dim)
        self.filters = nn.ModuleList(nn.Linear(size * character_dim, _FILTERS) for size in _WIDTHS)
        self.dense = nn.Linear(len(_WIDTHS) * _FILTERS, dim)
        # A maximum over windows is nearly always positive, so all texts would start with much the
        # same vector. With this bias, a filter answers only to the windows that suit it.
        for filters in self.filters:
            nn.init.constant_(filters.get_parameter("bias"), -0.8)
        nn.init.zeros_(self.dense.bias)

    def read(self, ids: Tensor) -> Tensor:
        padded = functional.pad(ids, (0, max(_WIDTHS)), value=_PADDING)
        peaks = (self._peaks(padded, *span) for span in spans(ids.shape[1], _GROUP_CELLS))
        vectors: Tensor = self.dense(reduce(torch.maximum, peaks).relu())
        return vectors

    def _peaks(self, ids: Tensor, start: int, stop: int) -> Tensor:
        """Return each filter's highest value in the windows that begin from `start` to `stop`."""
        characters, peaks = self.looked_up(ids[:, start : stop + max(_WIDTHS)]), []
        beyond = torch.where(ids[:, start:stop, None] == _PADDING, -torch.inf, 0)
        for size, filters in zip(_WIDTHS, self.filters, strict=True):
            windows = torch.cat([characters[:, at : at + stop - start] for at in range(size)], 2)
            values = filters(windows) + beyond
            # As an image one pixel high: PyTorch pools those several times faster than `max` runs.
            image = values[:, None].permute(0, 3, 1, 2)
            peaks.append(functional.max_pool2d(image, (1, stop - start)).flatten(1))
        return torch.cat(peaks, dim=1)


class _CharLstm(_SequenceEncoder):
    """The paper's LSTM has peepholes. PyTorch's, which is several times faster, does not."""

    def __init__(self, grams: int, character_dim: int, dim: int) -> None:
        super().__init__(grams, character_dim, dim)
        self.lstm = nn.LSTM(character_dim, dim, batch_first=True)
        # PyTorch's first weights suit inputs as wide as the state. Characters are much narrower, so
        # the biases would drown them out, and all texts would start with much the same vector.
        nn.init.normal_(self.get_parameter("lstm.weight_ih_l0"), std=character_dim**-0.5)
        nn.init.zeros_(self.get_parameter("lstm.bias_ih_l0"))
        biases = nn.init.zeros_(self.get_parameter("lstm.bias_hh_l0"))
        # Forget gates start open, or the last state would tell only of the last few characters.
        nn.init.constant_(biases[dim : 2 * dim], 2.0)

    def read(self, ids: Tensor) -> Tensor:
        memory = None
        for piece in torch.split(ids, _GROUP_CELLS, dim=1):
            states, memory = self.lstm(self.looked_up(piece), memory)
        lasts = (piece != _PADDING).sum(dim=1) - 1
        vectors: Tensor = states[torch.arange(len(ids), device=ids.device), lasts]
        return vectors


class EncoderShape(NamedTuple):
    """What it takes to build an encoder."""

    method: str
    dim: int
    character_dim: int

    def build(self, grams: Vocabulary) -> nn.Module:
        """Return a module that takes `Spellings` and gives a row for each text."""
        if self.method == "charagram":
            return _Charagram(len(grams) + 1, self.dim)
        reader = _CharCnn if self.method == "char-cnn" else _CharLstm
        return reader(len(grams) + 1, self.character_dim, self.dim)
