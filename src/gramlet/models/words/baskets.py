"""Telling baskets of items, such as a shop's orders, from running text.

They need other defaults. Most pairs in a basket meet by chance, and after about ten epochs the
vectors learn those accidents by heart, where a small text still gains from forty. Items' names
share subwords by accident too, as SKU-170 and SKU-171 do.

So baskets, which are known by their random or sorted order, get at most 8 epochs and no subwords.
With `subwords` given, or under 200 distinct items, the epochs are those of text.
"""

import numpy as np

from gramlet.text.corpus import Corpus
from gramlet.text.tallies import tally_of

MOST_EPOCHS = 8

_SAMPLE_TOKENS = 1 << 18
_FEWEST_WORDS, _FEWEST_REPEATS = 200, 200  # With less to go by, a corpus is taken for text.


def are_baskets(corpus: Corpus) -> bool:
    """Return whether the order of the tokens on a line tells nothing.

    In any language, neighbours keep their order: "of the" is far commoner than "the of". In baskets
    both orders are as common, or else the baskets are sorted, and no pair ever has both.
    """
    ids = corpus.ids[:_SAMPLE_TOKENS].astype(np.int64)
    starts_line = np.zeros(len(ids), bool)
    starts_line[corpus.offsets[: np.searchsorted(corpus.offsets, len(ids))]] = True
    wanted = ~starts_line[1:] & (ids[:-1] != ids[1:])
    pairs, counts = tally_of((ids[:-1] << 32 | ids[1:])[wanted])
    turned = (pairs & 0xFFFFFFFF) << 32 | pairs >> 32
    _, here, there = np.intersect1d(pairs, turned, assume_unique=True, return_indices=True)
    # How often two occurrences of a pair are in the same order, and how often in opposite ones.
    same, opposite = int(counts @ (counts - 1)), int(counts[here] @ counts[there])
    enough = len(corpus.vocabulary) > _FEWEST_WORDS and same >= _FEWEST_REPEATS
    return enough and (2 * opposite > same or not opposite)
