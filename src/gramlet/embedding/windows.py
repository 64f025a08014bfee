"""Sliding a window over text: the one training loop of word vectors and paragraph vectors.

At each token the *inputs* are the words round it, the document, or both, and they predict that
token. `SEPARATE` inputs each do so alone, which is skip-gram and PV-DBOW; otherwise they are pooled
first, which is CBOW and PV-DM.

A word is composed from its rows as it enters the window, and what it has learnt goes back to them
as it leaves. In between it lives in a small ring buffer, which stays in the core's cache and which
no other thread writes to.
"""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.binary_loss import (
    Decisions,
    TargetSampler,
    decide,
    list_decisions,
    new_decisions,
    prefetch_outputs,
    redraw_negatives,
)
from gramlet.embedding.concatenation import decide_joined
from gramlet.embedding.features import Entries
from gramlet.embedding.tables import add_scaled, assign, clear, pool, prefetch_row, push, scale
from gramlet.engine.arrays import (
    Floats,
    Floats2d,
    Hashes2d,
    Ids,
    Ints,
    Number,
    Words64,
    aligned_zeros,
)
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.random import mix, random_below, random_bits, random_state
from gramlet.engine.simd import LANES, add, load, multiply, prefetch, splat, store

SEPARATE, MEAN, SUM, CONCATENATED = range(4)

PASSAGE_TOKENS = 10_000
"""A window does not reach across passages, into which longer lines are cut."""

NULL_WORD = "\0"
"""gensim's models join a trained word of this name where a window passes the end of a text."""

LAST_RATE = 1e-4
"""The share of the learning rate that is left at the end."""

# A token's decisions are listed `_AHEAD` tokens early, in the next of `_LISTS` lists, so that their
# output rows have come from memory by the time that it is trained.
_LISTS, _AHEAD = 4, 2

# For `WindowState.fast_concat`. They were chosen on reviews held out from training.
_SHARING_TOKENS, _DOCUMENT_RATE_MULTIPLIER = 8, 4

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
    window: int  # 0 if the document is the only input
    pooling: int
    ones: Floats  # weights for `push`: as many as a row has columns, or a word has rows
    update_shares: Floats  # the share of its update that each word keeps
    fast_concat: bool = False
    """Three departures from the paper for `CONCATENATED`, which halve its time and lower its error.

    Left alone, the words predict the text so well that the document learns little. So the window
    shrinks at random, as for other poolings, and the document's rate is multiplied. The wide output
    rows are slow to fetch, so `_SHARING_TOKENS` tokens in a row share their negatives.
    """
    most_owners: int = 1  # of any one passage
    null_word: int = -1  # the row of `NULL_WORD`, if it is to fill the gaps of `CONCATENATED`
    most_sharing: int = 2 * PASSAGE_TOKENS  # how many `SEPARATE` inputs face the same negatives
    reach: int = 0
    """Each token's radius is drawn up to this, if it is not 0, and is then cut to `window`."""


class PrivateRows(NamedTuple):
    """A thread's own copy of some output rows, kept in spare rows of the same matrix.

    Every token passes through the top of a tree, and threads that shared those rows would spend
    their time taking them from each other. So each trains a copy, and the changes are averaged.
    """

    first: int  # the first of the shared rows
    copy: int  # the first of the spare ones
    originals: Floats2d  # the shared rows as they were when copied
    share: np.float32  # one over the number of threads


class WindowWorkspace(NamedTuple):
    """One thread's scratch memory. `ring` holds the window's words, documents, and null word."""

    kept: Ids  # the passage's words that subsampling left
    word_slots: int  # a power of two
    ring: Floats2d
    entered: Floats2d  # the ring's rows as they were on entering
    pooled: Floats2d
    gradient: Floats2d
    inputs: Ints  # 0, which names the one row of `pooled`, and then rows of the ring
    decisions: Decisions
    stops: Ints  # where each list of decisions ends
    random: Words64
    private: PrivateRows


def shared_outputs(state: WindowState) -> int:
    """Return how many rows of `outputs` come before any `PrivateRows`."""
    both = state.sampler.negatives > 0 and len(state.sampler.parents) > 1
    return (len(state.words.offsets) - 1) * (1 + both)


def new_workspace(
    state: WindowState, generator: "np.random.Generator | None", thread: int = 0, threads: int = 1
) -> WindowWorkspace:
    """Inference seeds the random numbers itself, and needs no `generator`."""
    word_slots, width = 1 << (2 * state.window).bit_length(), state.table.shape[1]
    slots, words = word_slots + state.most_owners + 1, shared_outputs(state)
    rows = (len(state.outputs) - words) // threads
    originals = aligned_zeros(rows, state.outputs.shape[1])
    return WindowWorkspace(
        np.zeros(PASSAGE_TOKENS + 1, np.int32),
        word_slots,
        ring=aligned_zeros(slots, width),
        entered=aligned_zeros(slots, width),
        pooled=aligned_zeros(1, width),
        gradient=aligned_zeros(1, width),
        inputs=np.zeros(slots + 1, np.int64),
        decisions=new_decisions(state.sampler, lists=_LISTS, inputs=slots),
        stops=np.zeros(_LISTS, np.int64),
        random=random_state(generator) if generator else np.zeros(1, np.uint64),
        private=PrivateRows(
            words - 1 - rows, words + thread * rows, originals, np.float32(1 / threads)
        ),
    )


@kernel
def train_passages(
    state: WindowState,
    workspace: WindowWorkspace,
    stream: TokenStream,
    order: Ints,
    first_rate: float,
    last_rate: float,
) -> tuple[float, int]:
    """Train on the passages in `order`. Return the summed loss, and the number of predictions."""
    loss, predictions = 0.0, 0
    first, copy, originals, share = workspace.private
    for row in range(len(originals)):
        assign(originals[row], state.outputs[first + row])
        assign(state.outputs[copy + row], originals[row])
    for visit in range(len(order)):
        passage = order[visit]
        if visit + 1 < len(order):
            prefetch(stream.ids, stream.bounds[order[visit + 1]])
        rate = np.float32(first_rate + (last_rate - first_rate) * visit / len(order))
        result = _train_passage(state, workspace, stream, passage, rate, rate)
        loss, predictions = loss + result[0], predictions + result[1]
    for row in range(len(originals)):
        add_scaled(state.outputs[copy + row], np.float32(-1), originals[row])
        add_scaled(state.outputs[first + row], share, state.outputs[copy + row])
    return loss, predictions


@kernel
def infer_documents(
    state: WindowState,
    workspace: WindowWorkspace,
    stream: TokenStream,
    firsts: Ints,
    epochs: int,
    learning_rate: float,
    fall: float,
) -> None:
    """Fit the documents whose passages start at `firsts`, and change nothing else.

    The rate loses the share `fall` of itself over the epochs. The random numbers are seeded by the
    words, so a text always gets the same vector.
    """
    random = workspace.random
    for text in range(len(firsts) - 1):
        first, stop = firsts[text], firsts[text + 1]
        random[0] = 0
        for token in stream.ids[stream.bounds[first] : stream.bounds[stop]]:
            if stream.lookup[token, 1]:
                odd = np.uint64(2 * stream.lookup[token, 0] + 1)
                random[0] = mix(random[0] ^ random_bits(random), odd)
        for epoch in range(epochs):
            rate = np.float32(learning_rate * (1 - fall * epoch / epochs))
            for passage in range(first, stop):
                _train_passage(state, workspace, stream, passage, rate, np.float32(0))


@inline
def _train_passage(
    state: WindowState,
    workspace: WindowWorkspace,
    stream: TokenStream,
    passage: Number,
    rate: Number,
    shared_rate: Number,
) -> tuple[float, int]:
    """`rate` is the document's, and `shared_rate` is that of the words and outputs: it or zero."""
    kept, decisions, random = workspace.kept, workspace.decisions, workspace.random
    count = _subsample(stream, passage, workspace)
    if not count:
        return 0.0, 0
    window, owners = min(state.window, count), stream.owners[passage : passage + 1]
    if len(stream.owner_bounds):
        owners = stream.owners[stream.owner_bounds[passage] : stream.owner_bounds[passage + 1]]
    vectors, copies = (
        workspace.ring[workspace.word_slots :],
        workspace.entered[workspace.word_slots :],
    )
    for place in range(len(owners)):
        assign(vectors[place], state.documents[owners[place]])
        assign(copies[place], vectors[place])
    if state.null_word >= 0:
        assign(vectors[-1], state.table[state.null_word])
        assign(copies[-1], vectors[-1])

    loss, predictions, room = 0.0, 0, len(decisions.rows) // _LISTS
    run_start = random[0]
    for at in range(-max(window, _AHEAD), count + window):
        if window and 0 <= at + window < count:
            _enter(state, workspace, at + window, count)
        coming = at + _AHEAD
        if 0 <= coming < count:
            if state.fast_concat:  # The same random numbers draw the same negatives.
                run_start = random[0] = run_start if coming % _SHARING_TOKENS else random[0]
            target, right = np.int64(kept[coming]), kept[coming : coming + 1]
            start = room * (coming & (_LISTS - 1))
            stop = list_decisions(state.sampler, target, right, random, decisions, start)
            parents, negatives, longest, noise, biases, margin = state.sampler
            if negatives and len(parents) > 1:
                tree = TargetSampler(parents, np.int64(0), longest, noise, biases, margin)
                stop = list_decisions(tree, target, right, random, decisions, stop)
            if len(workspace.private.originals):
                for place in range(np.uint64(start), np.uint64(stop)):
                    _redirect(workspace.private, decisions.rows, place)
            if state.fast_concat:
                fresh = 1 if coming % _SHARING_TOKENS else 6  # the target, or its negatives too
                _prefetch_joined(state, decisions.rows[start : start + fresh])
            else:
                prefetch_outputs(state.outputs, decisions, start, stop, shared_rate)
            workspace.stops[coming & (_LISTS - 1)] = stop
        if 0 <= at < count:
            inputs = _list_inputs(state, workspace, at, count, len(owners))
            start, stop = room * (at & (_LISTS - 1)), workspace.stops[at & (_LISTS - 1)]
            done = 0
            while done < inputs:
                size = inputs - done
                if state.pooling == SEPARATE and size > state.most_sharing:
                    size = min(state.most_sharing, (size + 1) // 2)
                if done:
                    redraw_negatives(state.sampler, kept[at], random, decisions, start)
                listed = workspace.inputs[done + 1 : done + size + 1]
                loss += _predict(state, workspace, listed, start, stop, rate, shared_rate)
                predictions += size if state.pooling == SEPARATE else 1
                done += size
        if window and shared_rate and at >= window:
            _leave(state, workspace, at - window)

    for place in range(len(owners)):
        add_scaled(vectors[place], np.float32(-1), copies[place])
        add_scaled(state.documents[owners[place]], np.float32(1), vectors[place])
    if state.null_word >= 0 and shared_rate:
        add_scaled(vectors[-1], np.float32(-1), copies[-1])
        add_scaled(state.table[state.null_word], np.float32(1), vectors[-1])
    return loss, predictions


@inline
def _prefetch_joined(state: WindowState, rows: Ints) -> None:
    """Prefetch the parts of output rows that even the shortest window uses."""
    width = state.table.shape[1]
    for row in rows:
        for column in range(0, width, LANES):
            for place in 0, state.window, state.window + 1:
                prefetch(state.outputs, row * state.outputs.shape[1] + place * width + column)


@inline
def _redirect(private: PrivateRows, rows: Ints, place: Number) -> None:
    """If the output row at `place` has a private copy, name that instead. It takes no branch."""
    rows[place] += (private.copy - private.first) * (
        0 <= rows[place] - private.first < len(private.originals)
    )


@inline
def _subsample(stream: TokenStream, passage: Number, workspace: WindowWorkspace) -> Number:
    count = np.uint64(0)
    for token in stream.ids[stream.bounds[passage] : stream.bounds[passage + 1]]:
        word, chance = stream.lookup[np.uint64(token), 0], stream.lookup[np.uint64(token), 1]
        if chance:
            workspace.kept[count] = word
            count += np.uint64(np.uint32(random_bits(workspace.random)) <= chance)
    return np.int64(count)


@inline
def _slot(workspace: WindowWorkspace, at: Number) -> Number:
    return at & (workspace.word_slots - 1)


@inline
def _enter(state: WindowState, workspace: WindowWorkspace, at: Number, count: Number) -> None:
    """Compose the word at `at` into the ring, and prefetch what the next few will need."""
    (rows, weights, offsets), kept = state.words, workspace.kept
    if at + 2 < count:
        prefetch(offsets, kept[min(at + 4, count - 1)])
        prefetch(rows, offsets[kept[at + 2]])
        for row in rows[offsets[kept[at + 1]] : offsets[kept[at + 1] + 1]][:32]:
            prefetch_row(state.table, row, state.table.shape[1])
    first, stop = offsets[kept[at]], offsets[kept[at] + 1]
    vector, copy = workspace.ring[_slot(workspace, at)], workspace.entered[_slot(workspace, at)]
    if stop - first == 1:
        assign(vector, state.table[rows[first]])
    else:
        clear(vector)
        pool(state.table, len(vector), rows[first:stop], weights[first:stop], stop - first, vector)
    assign(copy, vector)


@inline
def _leave(state: WindowState, workspace: WindowWorkspace, at: Number) -> None:
    """Give each of the word's rows the whole change, which moves their mean by just that."""
    word = workspace.kept[at]
    first, stop = state.words.offsets[word], state.words.offsets[word + 1]
    change = workspace.ring[_slot(workspace, at)]
    add_scaled(change, np.float32(-1), workspace.entered[_slot(workspace, at)])
    scale(change, state.update_shares[word])
    push(state.table, state.words.rows[first:stop], state.ones, stop - first, change, state.ones)


@inline
def _list_inputs(
    state: WindowState, workspace: WindowWorkspace, at: Number, count: Number, documents: Number
) -> Number:
    """Put rows of the ring, or -1 for gaps, in `inputs[1:]`, and return their number."""
    joined, window = state.pooling == CONCATENATED, state.window
    fixed = not window or (joined and not state.fast_concat)
    reach = state.reach or window
    radius = window if fixed else min(1 + random_below(workspace.random, reach), window)
    low, high = max(at - radius, 0), min(at + radius, count - 1)
    first, last = (at - window, at + window) if joined else (low, high)
    for place in range(documents):
        workspace.inputs[1 + place] = workspace.word_slots + place
    end = 1 + documents
    gap = len(workspace.ring) - 1 if state.null_word >= 0 and fixed else -1
    for other in range(first, last + 1):
        workspace.inputs[np.uint64(end)] = _slot(workspace, other) if low <= other <= high else gap
        end += other != at
    return end - 1


@inline
def _predict(
    state: WindowState,
    workspace: WindowWorkspace,
    inputs: Ints,
    start: Number,
    stop: Number,
    rate: Number,
    shared_rate: Number,
) -> Number:
    ring, width, decisions = workspace.ring, workspace.ring.shape[1], workspace.decisions
    pooled, gradient = workspace.pooled[0], workspace.gradient[0]
    share, separate = (
        np.float32(1) / np.float32(len(inputs)),
        state.pooling in (SEPARATE, CONCATENATED),
    )
    if not separate:
        clear(gradient)
        for column in range(0, width, LANES):
            summed = splat(0)
            for row in inputs:
                summed = add(summed, load(ring, row * width + column))
            store(pooled, column, multiply(summed, splat(share if state.pooling == MEAN else 1)))

    source, sink, rows = (
        (ring, ring, inputs)
        if separate
        else (workspace.pooled, workspace.gradient, workspace.inputs[:1])
    )
    outputs = state.outputs
    # One input alone gains nothing from the dense product of `decide`, which costs more to set up.
    if state.pooling == CONCATENATED or (len(rows) == 1 and shared_rate):
        rates = rate, shared_rate, np.float32(_DOCUMENT_RATE_MULTIPLIER if state.fast_concat else 1)
        loss = decide_joined(outputs, decisions, start, stop, source, sink, rows, *rates)
    else:
        loss = decide(outputs, decisions, start, stop, source, sink, rows, rate, shared_rate)

    # As in word2vec, the pooled vector moves by the gradient, however it was made.
    if not separate:
        weight = share if state.pooling == SUM else np.float32(1)
        for place in range(len(inputs) if shared_rate else 1):
            add_scaled(ring[inputs[place]], weight, gradient)
    return loss
