"""Word encodings, a bidirectional LSTM over them, a tanh layer, and a score for each tag.

This is the model of Wieting et al. (2016). A character encoder turns each case-folded word into a
vector, to which two values are added: whether the word has a capital, and whether it is all
capitals. The encoder `charagram` is a ReLU of the summed rows of 2- to 4-grams and the whole word.
Unlike the paper's, the model is trained with Adam, for 6 to 40 epochs, with dropout before and
after the LSTM, which has no peepholes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Floats, Ints, offsets_of, ragged_spans, ragged_take
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import spans
from gramlet.networks.character_parameters import CharacterParameters
from gramlet.networks.characters import EncoderShape, Spellings, padded_groups, spell
from gramlet.networks.pytorch import Tensor, functional, nn, tensor, torch
from gramlet.networks.weights import restored
from gramlet.text.vocabulary import Vocabulary

_WORDS_AT_ONCE = 1 << 13


@dataclass(frozen=True, eq=False)
class TaggerParameters(CharacterParameters):
    tags: list[str]
    tag_column: str
    """The column of CoNLL-U that the tags came from, and that evaluation reads."""
    hidden_units: int

    def network(self) -> "TaggerNetwork":
        sizes = self.hidden_units, len(self.tags)
        return restored(lambda: TaggerNetwork(self.shape, self.grams, *sizes), self.weights)


class NumberedSentences(NamedTuple):
    """Sentence `i` has the words numbered `words[offsets[i]:offsets[i + 1]]`."""

    words: Ints
    offsets: Ints
    spellings: Spellings
    cases: Floats
    """For each different word: whether it has a capital, and whether it is all capitals."""


def spaced_words(words: Sequence[str]) -> Texts:
    return pack(f" {word.casefold()} " for word in words)


def numbered(
    sentences: Sequence[Sequence[str]], method: str, grams: Vocabulary
) -> NumberedSentences:
    """Return sentences with each different word spelt out once.

    Empty ones are left out, and very long ones are cut into several, which bounds the memory.
    """
    numbers = {"": 0}  # `spell` needs at least one word.
    words = [numbers.setdefault(word, len(numbers)) for word in chain.from_iterable(sentences)]
    pieces = (span for each in sentences for span in spans(len(each), _WORDS_AT_ONCE))
    return NumberedSentences(
        np.array(words, np.int64),
        offsets_of([stop - start for start, stop in pieces]),
        spell(method, grams, spaced_words(list(numbers))),
        np.array([(word != word.lower(), word.isupper()) for word in numbers], np.float32),
    )


class TaggerNetwork(nn.Module):
    def __init__(
        self,
        shape: EncoderShape,
        grams: Vocabulary,
        hidden_units: int,
        tags: int,
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.encoder, self.dropout = shape.build(grams), nn.Dropout(dropout)
        self.forwards = nn.LSTM(shape.dim + 2, hidden_units, batch_first=True)
        self.backwards = nn.LSTM(shape.dim + 2, hidden_units, batch_first=True)
        self.hidden = nn.Linear(2 * hidden_units, hidden_units)
        self.output = nn.Linear(hidden_units, tags)

    def forward(self, sentences: NumberedSentences, chosen: Ints) -> Tensor:
        """Return a row of scores for each word of the `chosen` sentences."""
        positions, offsets = ragged_take(sentences.offsets, chosen)
        distinct, places = np.unique(sentences.words[positions], return_inverse=True)
        encoded = self.encoder(sentences.spellings.take(distinct)).index_select(0, tensor(places))
        words = torch.cat([self.dropout(encoded), tensor(sentences.cases[distinct[places]])], dim=1)
        states = torch.cat(self._both_ways(words, offsets), dim=1)
        scores: Tensor = self.output(self.hidden(self.dropout(states)).tanh())
        return scores

    def _both_ways(self, words: Tensor, offsets: Ints) -> tuple[Tensor, Tensor]:
        """Return the state of each LSTM at each word."""
        # One bidirectional LSTM would need packed sequences, which are slow on a CPU.
        ahead, behind = (words.new_zeros(len(words), self.forwards.hidden_size) for _ in range(2))
        for items, in_order, real in padded_groups(offsets):
            in_reverse = (offsets[items] + offsets[items + 1] - 1)[:, None] - in_order
            ways = (self.forwards, in_order, ahead), (self.backwards, in_reverse, behind)
            for lstm, places, states in ways:
                padded, _ = lstm(functional.embedding(tensor(places), words))
                states[tensor(places[real])] = padded[tensor(real)]
        return ahead, behind

    def best_tags(self, sentences: NumberedSentences) -> Ints:
        """Return the number of every word's likeliest tag."""
        best, offsets = np.empty(len(sentences.words), np.int64), sentences.offsets
        for start, stop in ragged_spans(offsets, _WORDS_AT_ONCE):
            scores = self(sentences, np.arange(start, stop))
            best[offsets[start] : offsets[stop]] = scores.argmax(dim=1).cpu().numpy()
        return best
