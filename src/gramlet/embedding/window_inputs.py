"""The inputs of the window loop: which words of a passage are kept, and their vectors.

A word is composed from its rows as it enters the window, and what it has learnt goes back to them
as it leaves. In between it lives in a small ring buffer, which stays in the core's cache and which
no other thread writes to.
"""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.tables import add_scaled, assign, clear, pool
from gramlet.embedding.windows import CONCATENATED, PASSAGE_TOKENS, TokenStream, WindowState
from gramlet.engine.arrays import (
    Floats,
    Floats2d,
    Ids,
    Ints,
    Ints2d,
    Number,
    Words64,
    aligned_zeros,
)
from gramlet.engine.kernels import inline
from gramlet.engine.random import random_below, random_bits
from gramlet.engine.simd import (
    LANES,
    load,
    multiply_add,
    prefetch,
    prefetch_to_write,
    splat,
    store,
    subtract,
)

_AHEAD = 2  # How many words early a word's rows are fetched from memory.
_PREFETCHED_ROWS = 32


class Inputs(NamedTuple):
    """One thread's passage. `ring` holds the window's words, the documents, and the null word."""

    kept: Ids  # the words that subsampling left
    entries: Ints2d  # for each, its start and stop in `WindowState.words`, and its first row
    shares: Floats  # for each, its `WindowState.update_shares`
    word_slots: int  # a power of two
    ring: Floats2d
    entered: Floats2d  # the ring's rows as they were on entering
    listed: Ints  # the rows of the ring that predict the present token
    sharing: Ints  # those of them that face the same negatives


def new_inputs(state: WindowState) -> Inputs:
    word_slots, width = 1 << (2 * state.window).bit_length(), state.table.shape[1]
    slots = word_slots + state.most_owners + 1
    return Inputs(
        kept=np.zeros(PASSAGE_TOKENS + 1, np.int32),
        entries=np.zeros((PASSAGE_TOKENS, 3), np.int64),
        shares=np.zeros(PASSAGE_TOKENS, np.float32),
        word_slots=word_slots,
        ring=aligned_zeros(slots, width),
        entered=aligned_zeros(slots, width),
        listed=np.zeros(slots, np.int64),
        sharing=np.zeros(slots, np.int64),
    )


@inline
def subsample(stream: TokenStream, passage: Number, random: Words64, kept: Ids) -> Number:
    """Put in `kept` the words of a passage that are not passed over, and return their number."""
    # Neither loop branches on what it looks up, so the processor fetches many entries at once.
    known = count = np.uint64(0)
    for token in stream.ids[stream.bounds[passage] : stream.bounds[passage + 1]]:
        kept[known] = token
        known += np.uint64(stream.lookup[np.uint64(token), 1] != 0)
    for token in kept[:known]:
        kept[count] = stream.lookup[np.uint64(token), 0]
        count += np.uint64(np.uint32(random_bits(random)) <= stream.lookup[np.uint64(token), 1])
    return np.int64(count)


@inline
def look_up_words(state: WindowState, inputs: Inputs, count: Number) -> None:
    """Note where the kept words' rows are.

    The vectors that stream through the cache push these small tables out of it. Looked up in one
    tight loop, the waits for memory overlap; word by word, they took a fifth of CBOW's time.
    """
    rows, _, offsets = state.words
    for at in range(np.uint64(count)):
        word = np.uint64(inputs.kept[at])
        first, entry = offsets[word], inputs.entries[at]
        entry[0], entry[1], entry[2] = first, offsets[word + np.uint64(1)], rows[np.uint64(first)]
        inputs.shares[at] = state.update_shares[word]


@inline
def _slot(inputs: Inputs, at: Number) -> Number:
    return np.uint64(at & (inputs.word_slots - 1))


@inline
def enter_word(
    state: WindowState, inputs: Inputs, at: Number, count: Number, training: Number
) -> None:
    """Compose the word at `at` into the ring, and prefetch what the next few will need."""
    (rows, weights, _), table, width = state.words, state.table, state.table.shape[1]
    _prefetch(table, inputs.entries[np.uint64(min(at + _AHEAD, count - 1)), 2], training)
    first, stop, row = inputs.entries[np.uint64(at)]
    vector, copy = inputs.ring[_slot(inputs, at)], inputs.entered[_slot(inputs, at)]
    if stop - first == 1:
        _copy_twice(table[np.uint64(row)], vector, copy)
    else:
        clear(vector)
        pool(table, width, rows[first:stop], weights[first:stop], stop - first, vector)
        assign(copy, vector)
    if len(rows) >= len(state.words.offsets) and at + 1 < count:  # There are subwords.
        prefetch(rows, inputs.entries[min(at + 3, count - 1), 0] + LANES - 1)
        first, stop, _ = inputs.entries[at + 1]
        for row in rows[first + 1 : min(stop, first + _PREFETCHED_ROWS)]:
            _prefetch(table, row, training)


@inline
def leave_word(state: WindowState, inputs: Inputs, at: Number) -> None:
    """Give each of the word's rows the whole change, which moves their mean by just that."""
    (first, stop, row), share = inputs.entries[np.uint64(at)], inputs.shares[np.uint64(at)]
    vector, copy = inputs.ring[_slot(inputs, at)], inputs.entered[_slot(inputs, at)]
    if stop - first == 1:
        _add_change(state.table[np.uint64(row)], share, vector, copy)
    else:
        add_scaled(vector, np.float32(-1), copy)
        for row in state.words.rows[first:stop]:
            add_scaled(state.table[np.uint64(row)], share, vector)


@inline
def enter_documents(state: WindowState, inputs: Inputs, owners: Ids) -> None:
    """Put a passage's documents in the ring, and any null word."""
    for place, owner in enumerate(owners):
        slot = inputs.word_slots + place
        _copy_twice(state.documents[owner], inputs.ring[slot], inputs.entered[slot])
        inputs.listed[place] = slot
    if state.null_word >= 0:
        _copy_twice(state.table[state.null_word], inputs.ring[-1], inputs.entered[-1])


@inline
def leave_documents(state: WindowState, inputs: Inputs, owners: Ids, training: Number) -> None:
    whole = np.float32(1)
    for place, owner in enumerate(owners):
        slot = inputs.word_slots + place
        _add_change(state.documents[owner], whole, inputs.ring[slot], inputs.entered[slot])
    if state.null_word >= 0 and training:
        _add_change(state.table[state.null_word], whole, inputs.ring[-1], inputs.entered[-1])


@inline
def list_words(
    state: WindowState, inputs: Inputs, at: Number, count: Number, random: Words64, end: Number
) -> Number:
    """Add the window's words, or -1 for gaps, to `inputs.listed[:end]`, and return the new end."""
    joined, window = state.pooling == CONCATENATED, state.window
    fixed = not window or (joined and not state.fast_concat)
    reach = state.reach or window
    radius = window if fixed else min(1 + random_below(random, reach), window)
    low, high = max(at - radius, 0), min(at + radius, count - 1)
    if not joined:
        # The compiler cannot count this loop's turns, and so does not unroll it, which costs more.
        slot, own, stop = _slot(inputs, low), _slot(inputs, at), _slot(inputs, high + 1)
        while slot != stop:
            inputs.listed[np.uint64(end)] = slot
            end += slot != own
            slot = _slot(inputs, np.int64(slot) + 1)
        return end
    gap = len(inputs.ring) - 1 if state.null_word >= 0 and fixed else -1
    for other in range(at - window, at + window + 1):
        slot = np.int64(_slot(inputs, other))
        inputs.listed[np.uint64(end)] = slot if low <= other <= high else gap
        end += other != at
    return end


@inline
def deal(inputs: Inputs, end: Number, turn: Number, turns: Number) -> Number:
    """Put in `inputs.sharing` every `turns`th of `inputs.listed[turn:end]`, and return how many.

    Inputs that face the same negatives get the same noise, which draws them together. Were they
    next to each other in the text, that would be the same pairs again and again, and would add up.
    """
    count, place = 0, turn
    while place < end:
        inputs.sharing[np.uint64(count)] = inputs.listed[np.uint64(place)]
        count, place = count + 1, place + turns
    return count


@inline
def _prefetch(table: Floats, row: Number, training: Number) -> None:
    """A row that is fetched only to be read has to be asked for again when it is written."""
    for at in range(row * table.shape[1], (row + 1) * table.shape[1], LANES):
        if training:
            prefetch_to_write(table, at)
        else:
            prefetch(table, at)


@inline
def _add_change(row: Floats, share: Number, now: Floats, before: Floats) -> None:
    """Add `share * (now - before)` to `row`."""
    for column in range(0, len(row), LANES):
        change = subtract(load(now, column), load(before, column))
        store(row, column, multiply_add(splat(share), change, load(row, column)))


@inline
def _copy_twice(row: Floats, vector: Floats, copy: Floats) -> None:
    for column in range(0, len(row), LANES):
        values = load(row, column)
        store(vector, column, values)
        store(copy, column, values)
