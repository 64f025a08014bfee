"""The one training loop of word vectors and paragraph vectors, which `windows` describes."""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.binary_loss import (
    Decisions,
    decide,
    list_decisions,
    new_decisions,
    redraw_negatives,
)
from gramlet.embedding.concatenation import decide_joined
from gramlet.embedding.paths import list_path, prefetch_path
from gramlet.embedding.private_rows import (
    PrivateRows,
    copy_private,
    merge_private,
    new_private_rows,
    redirect,
)
from gramlet.embedding.sampling import prefetch_draws
from gramlet.embedding.tables import add_scaled
from gramlet.embedding.window_inputs import (
    Inputs,
    deal,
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
from gramlet.engine.simd import LANES, prefetch, splat
from gramlet.engine.tiles import WIDE, load_tile, scaled_sum, store_tile, zero_tile

# A token's decisions are listed `_AHEAD` tokens early, in the next of `_LISTS` lists, so that their
# output rows have come from memory by the time that it is trained.
_LISTS, _AHEAD = 4, 2

# For `WindowState.fast_concat`. They were chosen on reviews held out from training.
_SHARING_TOKENS, _DOCUMENT_RATE_MULTIPLIER = 8, 4


class WindowWorkspace(NamedTuple):
    """One thread's scratch memory."""

    inputs: Inputs
    pooled: Floats2d
    gradient: Floats2d
    only_input: Ints  # [0], which names the one row of `pooled`
    decisions: Decisions
    stops: Ints  # where each list of decisions ends
    cold_stops: Ints  # where its rows that are worth prefetching end
    random: Words64
    private_table: PrivateRows
    private_outputs: PrivateRows


def new_workspace(
    state: WindowState, generator: "np.random.Generator | None", thread: int = 0, threads: int = 1
) -> WindowWorkspace:
    """Inference seeds the random numbers itself, and needs no `generator`."""
    inputs, width = new_inputs(state), state.table.shape[1]
    return WindowWorkspace(
        inputs,
        pooled=aligned_zeros(1, width),
        gradient=aligned_zeros(1, width),
        only_input=np.zeros(1, np.int64),
        decisions=new_decisions(state.sampler, lists=_LISTS, inputs=len(inputs.ring)),
        stops=np.zeros(_LISTS, np.int64),
        cold_stops=np.zeros(_LISTS, np.int64),
        random=random_state(generator) if generator else np.zeros(1, np.uint64),
        private_table=new_private_rows(state.table, len(state.table), thread, threads),
        private_outputs=new_private_rows(state.outputs, shared_outputs(state), thread, threads),
    )


def own_state(state: WindowState, workspace: WindowWorkspace) -> WindowState:
    """Return the state to train with this workspace, which may hold copies of whole matrices."""
    table = workspace.private_table.matrix(state.table)
    return state._replace(table=table, outputs=workspace.private_outputs.matrix(state.outputs))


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
    copy_private(workspace.private_table)
    copy_private(workspace.private_outputs)
    for visit in range(len(order)):
        if visit + 2 < len(order):
            prefetch(stream.bounds, order[visit + 2])
            begin, end = stream.bounds[order[visit + 1]], stream.bounds[order[visit + 1] + 1]
            for token in range(begin, min(end + LANES, begin + 8 * LANES), LANES):
                prefetch(stream.ids, token)
        rate = np.float32(first_rate + (last_rate - first_rate) * visit / len(order))
        result = _train_passage(state, workspace, stream, order[visit], rate, rate)
        loss, predictions = loss + result[0], predictions + result[1]
    merge_private(workspace.private_table)
    merge_private(workspace.private_outputs)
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
            enter_word(state, inputs, at + window, count, shared_rate)
        coming = at + _AHEAD
        if 0 <= coming < count:
            if state.fast_concat:  # The same random numbers draw the same negatives.
                run_start = random[0] = run_start if coming % _SHARING_TOKENS else random[0]
            _prepare(state, workspace, coming, count, room * (coming & (_LISTS - 1)))
        if 0 <= at < count:
            end = list_words(state, inputs, at, count, random, len(owners))
            start, stop = room * (at & (_LISTS - 1)), workspace.stops[at & (_LISTS - 1)]
            ahead = room * (coming & (_LISTS - 1))
            fetched = ahead, workspace.cold_stops[coming & (_LISTS - 1)] if coming < count else 0
            turns = min(end, 1)
            if state.pooling == SEPARATE and end > state.most_sharing:
                turns = -(-end // state.most_sharing)
            for turn in range(turns):
                if turn:
                    redraw_negatives(state.sampler, inputs.kept[at], random, decisions, start)
                    redirect(workspace.private_outputs, decisions.rows, start, stop)
                listed = inputs.listed[:end]
                if turns > 1:
                    listed = inputs.sharing[: deal(inputs, end, turn, turns)]
                loss += _predict(
                    state, workspace, listed, (start, stop), fetched, rate, shared_rate
                )
                predictions += len(listed) if state.pooling == SEPARATE else 1
                fetched = 0, 0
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
) -> None:
    """List from `start` the decisions for the token at `at`."""
    kept, decisions, random = workspace.inputs.kept, workspace.decisions, workspace.random
    sampler, private = state.sampler, workspace.private_outputs
    target, right, stop = np.int64(kept[np.uint64(at)]), kept[at : at + 1], start
    cold_stop = start
    if sampler.negatives:
        cold_stop = stop = list_decisions(sampler, target, right, random, decisions, stop)
        # One number goes to the window's radius.
        prefetch_draws(sampler.noise, random, sampler.negatives + 1)
    if len(sampler.parents) > 1:
        stop = list_path(state.stretches, target, decisions, stop)
        cold_stop = stop - LANES  # The last group is the top of the tree, which stays cached.
        prefetch_path(state.stretches, kept[np.uint64(min(at + _AHEAD, count - 1))])
    redirect(private, decisions.rows, start, stop)
    workspace.stops[at & (_LISTS - 1)] = stop
    is_all_cached = len(private.own) == len(state.outputs)
    workspace.cold_stops[at & (_LISTS - 1)] = 0 if is_all_cached else cold_stop


@inline
def _predict(
    state: WindowState,
    workspace: WindowWorkspace,
    listed: Ints,
    span: tuple[int, int],
    fetched: tuple[int, int],
    rate: Number,
    shared_rate: Number,
) -> Number:
    ring, decisions, outputs = workspace.inputs.ring, workspace.decisions, state.outputs
    gradient, width = workspace.gradient[0], ring.shape[1]
    share, pooling = np.float32(1) / np.float32(len(listed)), state.pooling in (MEAN, SUM)
    source, sink, rows, (start, stop) = ring, ring, listed, span
    if pooling:
        source, sink, rows = workspace.pooled, workspace.gradient, workspace.only_input
        factor = share if state.pooling == MEAN else np.float32(1)
        for column in range(0, width - LANES, WIDE):
            _pool_tile(workspace, listed, factor, column, True)
        if width & LANES:
            _pool_tile(workspace, listed, factor, width - LANES, False)

    # One input alone gains nothing from the dense product of `decide`, which costs more to set up.
    if state.pooling == CONCATENATED or (len(rows) == 1 and shared_rate):
        rates = rate, shared_rate, np.float32(_DOCUMENT_RATE_MULTIPLIER if state.fast_concat else 1)
        loss = decide_joined(
            outputs, decisions, start, stop, source, sink, rows, *(rates + fetched)
        )
    else:
        loss = decide(
            outputs, decisions, start, stop, source, sink, rows, rate, shared_rate, *fetched
        )

    # As in word2vec, the pooled vector moves by the gradient, however it was made.
    if pooling:
        weight = share if state.pooling == SUM else np.float32(1)
        for place in range(len(listed) if shared_rate else 1):
            add_scaled(ring[np.uint64(listed[place])], weight, gradient)
    return loss


@inline
def _pool_tile(
    workspace: WindowWorkspace, listed: Ints, factor: Number, column: Number, wide: bool
) -> None:
    """Sum one tile of the `listed` inputs, times `factor`, and clear that of the gradient."""
    ring, summed = workspace.inputs.ring, zero_tile()
    for row in listed:
        summed = scaled_sum(splat(1), load_tile(ring, row * ring.shape[1] + column, wide), summed)
    store_tile(workspace.pooled, column, scaled_sum(splat(factor), summed, zero_tile()), wide)
    store_tile(workspace.gradient, column, zero_tile(), wide)
