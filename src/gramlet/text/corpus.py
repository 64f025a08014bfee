"""A tokenised corpus: text is split and hashed once, and models train from flat ids."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gramlet.engine.arrays import Ids, Ints, ragged_take
from gramlet.engine.progress import progress
from gramlet.engine.spill import SpillingArray
from gramlet.engine.texts import Texts, pack
from gramlet.text.ngrams import END_OF_LINE
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary, VocabularyBuilder

END_ID = 0


@dataclass(frozen=True)
class Corpus:
    """Text `i` is `ids[offsets[i]:offsets[i + 1]]`. Large arrays are mapped from disk.

    The vocabulary holds `END_OF_LINE`, counted once for each text, and then every word in order
    of first appearance.
    """

    vocabulary: Vocabulary
    ids: Ids
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def head(self, texts: int) -> "Corpus":
        """Return the first texts, with the words counted in those alone."""
        counts = self.vocabulary.counts.copy()
        if texts < len(self):
            counts -= np.bincount(self.lines(texts, len(self))[0], minlength=len(counts))
        return Corpus(
            Vocabulary(self.vocabulary.texts, counts), self.ids, self.offsets[: texts + 1]
        )

    def take(self, texts: Ints) -> "Corpus":
        """Return a copy of some texts, with the words counted in those alone."""
        places, offsets = ragged_take(self.offsets, texts)
        ids = self.ids[places]
        counts = np.bincount(ids, minlength=len(self.vocabulary))
        counts[END_ID] += len(texts)
        return Corpus(Vocabulary(self.vocabulary.texts, counts), ids, offsets)

    def lines(self, start: int, stop: int) -> tuple[Ids, Ints]:
        """Return the ids and offsets of some texts, with `END_OF_LINE` added to each."""
        offsets = self.offsets[start : stop + 1] - self.offsets[start]
        ids = np.insert(self.ids[self.offsets[start] : self.offsets[stop]], offsets[1:], END_ID)
        return ids, offsets + np.arange(len(offsets))


class CorpusBuilder:
    """Turns batches of text into a `Corpus`."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._vocabulary = VocabularyBuilder()
        self._vocabulary.add(pack([END_OF_LINE]))
        self._ids = SpillingArray(np.int32)
        self._offsets = SpillingArray(np.int64)
        self._offsets.extend(np.zeros(1))

    def add(self, texts: Texts) -> None:
        ids, offsets = self._vocabulary.add(self._tokenizer.prepare(texts), self._tokenizer.rules)
        self._offsets.extend(offsets[1:] + len(self._ids))
        self._ids.extend(ids)

    def finish(self) -> Corpus:
        vocabulary = self._vocabulary.finish()
        vocabulary.counts[END_ID] += len(self._offsets) - 2
        return Corpus(vocabulary, self._ids.finish(), self._offsets.finish())


def build_corpus(batches: Iterable[Texts], tokenizer: Tokenizer) -> Corpus:
    builder = CorpusBuilder(tokenizer)
    with progress("Reading") as advance:
        for texts in batches:
            builder.add(texts)
            advance(texts.size)
    return builder.finish()
