"""The one training loop of word vectors and paragraph vectors, which `windows` describes."""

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
from gramlet.embedding.sampling import prefetch_draws
from gramlet.embedding.tables import add_scaled, assign
from gramlet.embedding.window_inputs import (
    Inputs,
    add_change,
    enter_documents,
    enter_word,
    leave_documents,
    leave_word,
    list_words,
    look_up_words,
    new_inputs,
    subsample,
)
from gramlet.embedding.windows import (
    CONCATENATED,
    MEAN,
    SEPARATE,
    SUM,
    TokenStream,
    WindowState,
    shared_outputs,
)
from gramlet.engine.arrays import Floats2d, Ints, Number, Words64, aligned_zeros
from gramlet.engine.kernels import inline, kernel
from gramlet.engine.random import mix, random_bits, random_state
from gramlet.engine.simd import LANES, add, load, multiply, prefetch, splat, store

# A token's decisions are listed `_AHEAD` tokens early, in the next of `_LISTS` lists, so that their
# output rows have come from memory by the time that it is trained.
_LISTS, _AHEAD = 4, 2

# For `WindowState.fast_concat`. They were chosen on reviews held out from training.
_SHARING_TOKENS, _DOCUMENT_RATE_MULTIPLIER = 8, 4

_PREFETCHED_LEVELS = 4  # of a tree, from the leaf. Those above them are in the cache.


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
    """One thread's scratch memory."""

    inputs: Inputs
    pooled: Floats2d
    gradient: Floats2d
    only_input: Ints  # [0], which names the one row of `pooled`
    decisions: Decisions
    stops: Ints  # where each list of decisions ends
    random: Words64
    private: PrivateRows


def new_workspace(
    state: WindowState, generator: "np.random.Generator | None", thread: int = 0, threads: int = 1
) -> WindowWorkspace:
    """Inference seeds the random numbers itself, and needs no `generator`."""
    inputs, words, width = new_inputs(state), shared_outputs(state), state.table.shape[1]
    rows = (len(state.outputs) - words) // threads
    originals = aligned_zeros(rows, state.outputs.shape[1])
    return WindowWorkspace(
        inputs,
        pooled=aligned_zeros(1, width),
        gradient=aligned_zeros(1, width),
        only_input=np.zeros(1, np.int64),
        decisions=new_decisions(state.sampler, lists=_LISTS, inputs=len(inputs.ring)),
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
        if visit + 2 < len(order):
            prefetch(stream.bounds, order[visit + 2])
            begin, end = stream.bounds[order[visit + 1]], stream.bounds[order[visit + 1] + 1]
            for token in range(begin, min(end + LANES, begin + 8 * LANES), LANES):
                prefetch(stream.ids, token)
        rate = np.float32(first_rate + (last_rate - first_rate) * visit / len(order))
        result = _train_passage(state, workspace, stream, order[visit], rate, rate)
        loss, predictions = loss + result[0], predictions + result[1]
    for row in range(len(originals)):
        add_change(state.outputs[first + row], share, state.outputs[copy + row], originals[row])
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
    inputs, decisions, random = workspace.inputs, workspace.decisions, workspace.random
    count = subsample(stream, passage, random, inputs.kept)
    if not count:
        return 0.0, 0
    window, owners = min(state.window, count), stream.owners[passage : passage + 1]
    if len(stream.owner_bounds):
        owners = stream.owners[stream.owner_bounds[passage] : stream.owner_bounds[passage + 1]]
    enter_documents(state, inputs, owners)
    if window:
        look_up_words(state, inputs, count)

    loss, predictions, room = 0.0, 0, len(decisions.rows) // _LISTS
    run_start = random[0]
    for at in range(-max(window, _AHEAD), count + window):
        if window and 0 <= at + window < count:
            enter_word(state, inputs, at + window, count)
        coming = at + _AHEAD
        if 0 <= coming < count:
            if state.fast_concat:  # The same random numbers draw the same negatives.
                run_start = random[0] = run_start if coming % _SHARING_TOKENS else random[0]
            _prepare(state, workspace, coming, count, room * (coming & (_LISTS - 1)), shared_rate)
        if 0 <= at < count:
            end = list_words(state, inputs, at, count, random, len(owners))
            start, stop = room * (at & (_LISTS - 1)), workspace.stops[at & (_LISTS - 1)]
            done = 0
            while done < end:
                size = end - done
                if state.pooling == SEPARATE and size > state.most_sharing:
                    size = min(state.most_sharing, (size + 1) // 2)
                if done:
                    redraw_negatives(state.sampler, inputs.kept[at], random, decisions, start)
                listed = inputs.listed[done : done + size]
                loss += _predict(state, workspace, listed, start, stop, rate, shared_rate)
                predictions += size if state.pooling == SEPARATE else 1
                done += size
        if window and shared_rate and at >= window:
            leave_word(state, inputs, at - window)
    leave_documents(state, inputs, owners, shared_rate)
    return loss, predictions


@inline
def _prepare(
    state: WindowState,
    workspace: WindowWorkspace,
    at: Number,
    count: Number,
    start: Number,
    writing: Number,
) -> None:
    """List from `start` the decisions for the token at `at`, and prefetch their rows."""
    kept, decisions, random = workspace.inputs.kept, workspace.decisions, workspace.random
    parents, negatives, longest, noise, biases, margin = state.sampler
    target, right, stop = np.int64(kept[np.uint64(at)]), kept[at : at + 1], start
    if negatives:
        stop = list_decisions(state.sampler, target, right, random, decisions, stop)
        prefetch_draws(noise, random, negatives + 1)  # One number goes to the window's radius.
    if len(parents) > 1:
        tree = TargetSampler(parents, np.int64(0), longest, noise, biases, margin)
        stop = list_decisions(tree, target, right, random, decisions, stop)
        # Each of the next few tokens gets one level further up its path, which it has in the cache.
        for known in range(_PREFETCHED_LEVELS):
            node = (
                len(parents)
                - 1
                - np.int64(kept[np.uint64(min(at + _PREFETCHED_LEVELS - known, count - 1))])
            )
            for _ in range(known):
                node = max(np.int64(parents[np.uint64(node)]) >> 1, 0)
            prefetch(parents, node)
    if len(workspace.private.originals):
        for place in range(np.uint64(start), np.uint64(stop)):
            _redirect(workspace.private, decisions.rows, place)
    if state.fast_concat:
        fresh = 1 if at % _SHARING_TOKENS else 6  # the target, or its negatives too
        _prefetch_joined(state, decisions.rows[start : start + fresh])
    else:
        prefetch_outputs(state.outputs, decisions, start, stop, writing)
    workspace.stops[at & (_LISTS - 1)] = stop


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
def _predict(
    state: WindowState,
    workspace: WindowWorkspace,
    listed: Ints,
    start: Number,
    stop: Number,
    rate: Number,
    shared_rate: Number,
) -> Number:
    ring, decisions, outputs = workspace.inputs.ring, workspace.decisions, state.outputs
    pooled, gradient, width = workspace.pooled[0], workspace.gradient[0], ring.shape[1]
    share, pooling = np.float32(1) / np.float32(len(listed)), state.pooling in (MEAN, SUM)
    source, sink, rows = ring, ring, listed
    if pooling:
        source, sink, rows = workspace.pooled, workspace.gradient, workspace.only_input
        for column in range(0, width, LANES):
            summed = splat(0)
            for row in listed:
                summed = add(summed, load(ring, row * width + column))
            store(pooled, column, multiply(summed, splat(share if state.pooling == MEAN else 1)))
            store(gradient, column, splat(0))

    # One input alone gains nothing from the dense product of `decide`, which costs more to set up.
    if state.pooling == CONCATENATED or (len(rows) == 1 and shared_rate):
        rates = rate, shared_rate, np.float32(_DOCUMENT_RATE_MULTIPLIER if state.fast_concat else 1)
        loss = decide_joined(outputs, decisions, start, stop, source, sink, rows, *rates)
    else:
        loss = decide(outputs, decisions, start, stop, source, sink, rows, rate, shared_rate)

    # As in word2vec, the pooled vector moves by the gradient, however it was made.
    if pooling:
        weight = share if state.pooling == SUM else np.float32(1)
        for place in range(len(listed) if shared_rate else 1):
            add_scaled(ring[np.uint64(listed[place])], weight, gradient)
    return loss
