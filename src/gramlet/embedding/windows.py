"""Sliding a window over text: how word vectors and paragraph vectors are trained.

At each token the *inputs* are the words round it, the document, or both, and they predict that
token. `SEPARATE` inputs each do so alone, which is skip-gram and PV-DBOW; otherwise they are pooled
first, which is CBOW and PV-DM.

This module has the data. `window_loop` is the loop over a passage, which keeps its inputs in
`window_inputs`, and `window_training` runs that for epochs and on threads.
"""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.binary_loss import TargetSampler
from gramlet.embedding.features import Entries
from gramlet.engine.arrays import Floats, Floats2d, Hashes2d, Ids, Ids2d, Ints

SEPARATE, MEAN, SUM, CONCATENATED = range(4)

PASSAGE_TOKENS = 10_000
"""A window does not reach across passages, into which longer lines are cut."""

NULL_WORD = "\0"
"""gensim's models join a trained word of this name where a window passes the end of a text."""

LAST_RATE = 1e-4
"""The share of the learning rate that is left at the end."""

ONE_EACH = np.empty(0, np.int64)


class TokenStream(NamedTuple):
    """A corpus in passages: passage `i` is `ids[bounds[i]:bounds[i + 1]]`."""

    ids: Ids
    bounds: Ints
    owners: Ids  # each passage's rows of `documents`; empty if there are none
    lookup: Hashes2d  # for each id, its word's number and its chance to be kept, out of 2**32
    owner_bounds: Ints = ONE_EACH  # where each passage's owners start, if it may have several


class WindowState(NamedTuple):
    """What all threads share. They change the three matrices in place."""

    table: Floats2d
    words: Entries  # each word's rows of `table`, and their weights
    outputs: Floats2d
    documents: Floats2d
    sampler: TargetSampler  # With both negatives and a tree, a token takes both losses.
    stretches: Ids2d  # of the sampler's tree
    window: int  # 0 if the document is the only input
    pooling: int
    ones: Floats  # weights for `push`: as many as a row has columns, or a word has rows
    update_shares: Floats  # the share of its update that each word keeps
    fast_concat: bool = False
    """Three departures from the paper for `CONCATENATED`, which halve its time and lower its error.

    Left alone, the words predict the text so well that the document learns little. So the window
    shrinks at random, as for other poolings, and the document's rate is multiplied. The wide output
    rows are slow to fetch, so eight tokens in a row share their negatives.
    """
    most_owners: int = 1  # of any one passage
    null_word: int = -1  # the row of `NULL_WORD`, if it is to fill the gaps of `CONCATENATED`
    most_sharing: int = 2 * PASSAGE_TOKENS  # how many `SEPARATE` inputs face the same negatives
    reach: int = 0
    """Each token's radius is drawn up to this, if it is not 0, and is then cut to `window`."""


def shared_outputs(state: WindowState) -> int:
    """Return how many rows of `outputs` come before any `PrivateRows`."""
    both = state.sampler.negatives > 0 and len(state.sampler.parents) > 1
    return (len(state.words.offsets) - 1) * (1 + both)
