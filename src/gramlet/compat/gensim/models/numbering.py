"""Lists of tokens as flat ids.

A token may be anything hashable, which takes a dict to number. Strings are numbered twice as fast
by a kernel, so that does the work until it meets anything else.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import Any

import numpy as np

from gramlet.engine.arrays import Ids, Ints, offsets_of
from gramlet.engine.spill import SpillingArray
from gramlet.engine.texts import Texts
from gramlet.errors import warn
from gramlet.text.settings import TOKEN_END
from gramlet.text.vocabulary import VocabularyBuilder

_TEXTS_AT_ONCE = 256


class Numbered:
    """Ragged lists of keys: list `i` holds `keys[id]` for each of `ids[offsets[i]:offsets[i + 1]]`.

    `add` the lists, and then `finish`.
    """

    keys: list[Any]
    ids: Ids
    offsets: Ints

    def __init__(self) -> None:
        self._strings: VocabularyBuilder | None = VocabularyBuilder()
        self._numbers: dict[Any, int] = {}
        self._ids, self._sizes = SpillingArray(np.int32), SpillingArray(np.int32)

    def add(self, lists: list[Any]) -> None:
        if isinstance(lists[0], np.ndarray):  # Python's own numbers hash far faster than NumPy's.
            lists = [each.tolist() if isinstance(each, np.ndarray) else each for each in lists]
        sizes = np.fromiter(map(len, lists), np.int32, len(lists))
        self._sizes.extend(sizes)
        if not (total := int(sizes.sum())):
            return
        if self._strings:
            if (tokens := _packed(lists)) and tokens.size == total:
                self._ids.extend(self._strings.add(tokens)[0])
                return
            known = self._keys()
            self._numbers = defaultdict(count(len(known)).__next__, zip(known, count()))
            self._strings = None
        numbers = map(self._numbers.__getitem__, chain.from_iterable(lists))
        self._ids.extend(np.fromiter(numbers, np.int32, total))

    def _keys(self) -> list[Any]:
        if self._strings:
            return self._strings.finish().texts.data.tobytes().decode().split(TOKEN_END)[:-1]
        return list(self._numbers)

    def finish(self) -> None:
        self.keys, self.ids = self._keys(), self._ids.finish()
        self.offsets = offsets_of(self._sizes.finish())
        self._strings, self._numbers = None, {}

    def counts(self) -> Ints:
        """Return how often each key occurs."""
        counts, step = np.zeros(len(self.keys), np.int64), 1 << 24  # `bincount` copies its input.
        for start in range(0, len(self.ids), step):
            counts += np.bincount(self.ids[start : start + step], minlength=len(counts))
        return counts


def _packed(lists: list[Any]) -> Texts | None:
    """Return the tokens, each with `TOKEN_END` after it, or None unless all are valid strings."""
    try:
        text = TOKEN_END.join([*map(TOKEN_END.join, filter(len, lists)), ""]).encode()
    except (TypeError, UnicodeEncodeError):
        return None
    data = np.frombuffer(text, np.uint8)
    return Texts(data, np.append(0, np.flatnonzero(data == ord(TOKEN_END)) + 1))


class ReadCorpus:
    """A corpus that has been gone through once, which is enough for any number of epochs.

    It can still be iterated over, for the sake of subclasses that override `train`.
    """

    def __init__(self, source: Iterable[Any], tagged: bool) -> None:
        self._source, self.words, self.tags = source, Numbered(), Numbered()
        texts, self.size = iter(source), 0
        while batch := list(islice(texts, _TEXTS_AT_ONCE)):
            if tagged:
                self.tags.add([document.tags for document in batch])
                batch = [document.words for document in batch]
            if not self.size and isinstance(batch[0], str):
                warn("each text should be a list of words; a string is taken as its characters")
            self.words.add(batch)
            self.size += len(batch)
        self.words.finish()
        self.tags.finish()

    def __iter__(self) -> Iterator[Any]:
        return iter(self._source)
