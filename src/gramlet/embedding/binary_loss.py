"""The losses that are a few yes-or-no decisions: hierarchical softmax, and negative sampling.

Several input vectors may face the same decisions, as a window of words does in skip-gram. An update
is then a small dense product, and each output row is fetched once (Ji et al. 2016). Decisions go
six at a time, which fills the registers and is the usual target with its five negatives.
"""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.huffman import parents_of
from gramlet.embedding.sampling import alias_table, draw
from gramlet.engine.arrays import Floats, Hashes2d, Ids, Ints, Number, Words64, aligned_zeros
from gramlet.engine.kernels import inline
from gramlet.engine.simd import (
    LANES,
    Vector,
    add,
    divide,
    exp,
    load,
    load_first,
    log,
    maximum,
    multiply,
    prefetch,
    prefetch_to_write,
    splat,
    store,
    subtract,
    total,
    totals,
)
from gramlet.engine.tiles import (
    WIDE,
    Tile,
    has_wide_tiles,
    load_tile,
    scaled_sum,
    store_tile,
    zero_tile,
)

GROUP = 6
_HALF = LANES // 2
_REDRAWS = 16


class TargetSampler(NamedTuple):
    """How to pick the output rows that a target trains. Make one with `target_sampler`."""

    parents: Ids  # of the tree, for hierarchical softmax
    negatives: int  # how many to draw; 0 for hierarchical softmax
    longest: int  # the most decisions for one target
    noise: Hashes2d  # the alias table that negatives are drawn from
    biases: Floats  # added to the scores; empty for none
    margin: np.float32  # by which a score must be on the right side of zero


class Decisions(NamedTuple):
    """Lists of output rows to train, each with the answer that it should give.

    They come in groups of six, and a group takes up one SIMD vector of 16 places. Its signs and
    offsets are repeated in places 8 to 13, so that one instruction serves two inputs.
    """

    rows: Ints
    signs: Floats  # 1 for yes, -1 for no and 0 for padding
    offsets: Floats  # added to the scores: any bias and margin
    errors: Floats  # scratch memory: eight places for each input, or for each group
    wide: bool  # whether to work on wide tiles, which changes only the speed


def target_sampler(
    tree: Ids, negatives: int, noise: Number, biases: Floats | None = None, margin: float = 0
) -> TargetSampler:
    """With no `negatives`, decisions follow `tree`. Otherwise `noise` says how to draw them."""
    table = alias_table(noise) if negatives else np.empty((0, 2), np.uint32)
    biases = np.empty(0, np.float32) if biases is None else biases
    parents, longest = parents_of(tree), negatives + 1
    if not negatives:
        nodes: Ids = np.arange(len(tree), dtype=np.int32)[-1:]
        longest = 0
        while len(nodes):
            nodes, longest = tree[nodes][tree[nodes] >= 0], longest + 1
    return TargetSampler(parents, negatives, longest, table, biases, np.float32(margin))


def new_decisions(target_sampler: TargetSampler, lists: int, inputs: int) -> Decisions:
    """Return room for `lists` lists, evenly spaced, to train `inputs` vectors at a time."""
    groups = target_sampler.longest // GROUP + 1
    size, errors = lists * LANES * groups, aligned_zeros(_HALF * max(inputs, groups) + LANES)
    rows, signs, offsets = np.zeros(size, np.int64), aligned_zeros(size), aligned_zeros(size)
    return Decisions(rows, signs, offsets, errors, has_wide_tiles())


@inline
def list_decisions(
    target_sampler: TargetSampler,
    target: Number,
    right: Ids,
    random: Words64,
    out: Decisions,
    at: Number,
) -> Number:
    """List from `at` the decisions for `target`, and return their end. No negative is `right`."""
    if target_sampler.negatives:
        at = _add(target_sampler, target, np.float32(1), target_sampler.margin, out, at)
        for _ in range(target_sampler.negatives):
            for _ in range(_REDRAWS):
                negative, wanted = draw(target_sampler.noise, random), False
                for other in right:
                    wanted |= other == negative
                if not wanted:
                    at = _add(target_sampler, negative, np.float32(-1), np.float32(0), out, at)
                    break
    else:
        step = np.int64(target_sampler.parents[~target])
        while step >= 0:
            at = _add(
                target_sampler,
                step >> 1,
                np.float32(2 * (step & 1) - 1),
                target_sampler.margin,
                out,
                at,
            )
            step = np.int64(target_sampler.parents[step >> 1])
    while at & (LANES - 1):
        at = _add(target_sampler, out.rows[at - 1], np.float32(0), np.float32(0), out, at)
    return at


@inline
def redraw_negatives(
    target_sampler: TargetSampler, target: Number, random: Words64, out: Decisions, at: Number
) -> None:
    """Put new negatives in the list at `at`. Its offsets stay, so the sampler has no biases."""
    for number in range(1, target_sampler.negatives + 1):
        place = at + number // GROUP * LANES + number % GROUP
        negative = draw(target_sampler.noise, random)
        if negative != target and out.signs[place] < 0:
            out.rows[place] = negative


@inline
def _add(
    target_sampler: TargetSampler,
    row: Number,
    sign: Number,
    margin: Number,
    out: Decisions,
    at: Number,
) -> Number:
    offset = -sign * margin
    if len(target_sampler.biases):
        offset += target_sampler.biases[row]
    place, twin = np.uint64(at), np.uint64(at + _HALF)
    out.rows[place] = row
    out.signs[place] = out.signs[twin] = sign
    out.offsets[place] = out.offsets[twin] = offset
    return at + (1 if at & (LANES - 1) < GROUP - 1 else LANES - GROUP + 1)


@inline
def prefetch_outputs(outputs: Floats, rows: Ints, column: Number, writing: Number) -> None:
    """Start to fetch one vector of each of the first six `rows`, if there are any.

    Called between the sums of another group, the waits for memory are hidden. All at once, the
    requests for whole rows would queue up, and stall the core.
    """
    for place in range(GROUP if len(rows) else 0):
        at = rows[place] * outputs.shape[1] + column
        if writing:
            prefetch_to_write(outputs, at)
        else:
            prefetch(outputs, at)


@inline
def decide(
    outputs: Floats,
    decisions: Decisions,
    start: Number,
    stop: Number,
    source: Floats,
    sink: Floats,
    inputs: Ints,
    input_rate: Number,
    output_rate: Number,
    coming: Number = 0,
    coming_stop: Number = 0,
) -> Number:
    """Train the rows `inputs` of `source` on the listed decisions, and return the summed loss.

    Their gradients go to the same rows of `sink`, which may be `source`. All are as wide as
    `outputs`, and `input_rate` is above zero. The rows listed from `coming` are prefetched.
    """
    width, errors, losses = outputs.shape[1], decisions.errors, splat(0)
    ratio = output_rate / input_rate
    paired, tiled = (len(inputs) & -2, width & -WIDE) if decisions.wide else (0, 0)
    for group in range(start, stop, LANES):
        r = decisions.rows[group:]
        rows = r[0] * width, r[1] * width, r[2] * width, r[3] * width, r[4] * width, r[5] * width
        for place in range(0, paired, 2):
            _score(outputs, rows, source, inputs, place, errors, True)
        for place in range(paired, len(inputs)):
            _score(outputs, rows, source, inputs, place, errors, False)

        for at in range(0, _HALF * len(inputs), LANES):
            signs = load_first(decisions.signs, group, _HALF * len(inputs) - at)
            scores = add(load(errors, at), load(decisions.offsets, group))
            steps, lost = errors_and_losses(scores, signs, input_rate)
            store(errors, at, steps)
            losses = add(losses, lost)

        fetched = decisions.rows[coming + group - start : coming_stop]
        for column in range(0, tiled, WIDE):
            prefetch_outputs(outputs, fetched, column, output_rate)
            prefetch_outputs(outputs, fetched, column + LANES, output_rate)
            _update(outputs, rows, source, sink, inputs, errors, ratio, column, True)
        for column in range(tiled, width, LANES):
            prefetch_outputs(outputs, fetched, column, output_rate)
            _update(outputs, rows, source, sink, inputs, errors, ratio, column, False)
    return total(losses)


@inline
def _score(
    outputs: Floats,
    rows: tuple[int, ...],
    source: Floats,
    inputs: Ints,
    place: Number,
    scores: Floats,
    wide: bool,
) -> None:
    """Score the input at `place`, and if `wide` the next too. `rows` are places in `outputs`."""
    (a, b, c, d, e, f), width = rows, outputs.shape[1]
    first, second = inputs[np.uint64(place)] * width, inputs[np.uint64(place + wide)] * width
    sa = sb = sc = sd = se = sf = zero_tile()
    for column in range(0, width, LANES):
        x = load(source, first + column), load(source, second + column)
        sa = scaled_sum(load(outputs, a + column), x, sa)
        sb = scaled_sum(load(outputs, b + column), x, sb)
        sc = scaled_sum(load(outputs, c + column), x, sc)
        sd = scaled_sum(load(outputs, d + column), x, sd)
        se = scaled_sum(load(outputs, e + column), x, se)
        sf = scaled_sum(load(outputs, f + column), x, sf)
    store(scores, _HALF * place, totals(sa[0], sb[0], sc[0], sd[0], se[0], sf[0]))
    if wide:
        store(scores, _HALF * (place + 1), totals(sa[1], sb[1], sc[1], sd[1], se[1], sf[1]))


@inline
def _update(
    outputs: Floats,
    rows: tuple[int, ...],
    source: Floats,
    sink: Floats,
    inputs: Ints,
    errors: Floats,
    ratio: Number,
    column: Number,
    wide: bool,
) -> None:
    """Move one tile of the outputs and of the inputs, in two loops that each fill the registers."""
    (a, b, c, d, e, f), width = rows, outputs.shape[1]
    sa = sb = sc = sd = se = sf = zero_tile()
    for place in range(len(inputs) if ratio else 0):
        x = load_tile(source, inputs[place] * width + column, wide)
        ea, eb, ec, ed, ee, ef = _six_splats(errors, _HALF * place)
        sa, sb, sc = scaled_sum(ea, x, sa), scaled_sum(eb, x, sb), scaled_sum(ec, x, sc)
        sd, se, sf = scaled_sum(ed, x, sd), scaled_sum(ee, x, se), scaled_sum(ef, x, sf)
    oa = _step(outputs, a + column, ratio, sa, wide)
    ob = _step(outputs, b + column, ratio, sb, wide)
    oc = _step(outputs, c + column, ratio, sc, wide)
    od = _step(outputs, d + column, ratio, sd, wide)
    oe = _step(outputs, e + column, ratio, se, wide)
    of = _step(outputs, f + column, ratio, sf, wide)
    for place in range(len(inputs)):
        at = inputs[place] * width + column
        ea, eb, ec, ed, ee, ef = _six_splats(errors, _HALF * place)
        moved = scaled_sum(eb, ob, scaled_sum(ea, oa, load_tile(sink, at, wide)))
        moved = scaled_sum(ed, od, scaled_sum(ec, oc, moved))
        store_tile(sink, at, scaled_sum(ef, of, scaled_sum(ee, oe, moved)), wide)


@inline
def errors_and_losses(scores: Vector, signs: Vector, rate: Number) -> tuple[Vector, Vector]:
    """Return each decision's error times `rate`, and its loss."""
    leads = multiply(signs, scores)
    # The odds against the right answer, capped where its chance is all but zero.
    capped = maximum(splat(-30), leads)
    odds = multiply(exp(subtract(splat(0), capped)), multiply(signs, signs))
    doubts = divide(odds, add(odds, splat(1)))
    # Rounding away what is under a millionth or so keeps clear of slow subnormal numbers.
    doubts = subtract(add(doubts, splat(4)), splat(4))
    losses = add(log(add(odds, splat(1))), subtract(capped, leads))
    return multiply(doubts, multiply(signs, splat(rate))), losses


@inline
def _six_splats(values: Floats, at: Number) -> tuple[Vector, ...]:
    """Return a vector of each of the six values from `at`."""
    first = np.uint64(at)
    return (
        splat(values[first]),
        splat(values[first + np.uint64(1)]),
        splat(values[first + np.uint64(2)]),
        splat(values[first + np.uint64(3)]),
        splat(values[first + np.uint64(4)]),
        splat(values[first + np.uint64(5)]),
    )


@inline
def _step(outputs: Floats, at: Number, rate: Number, change: Tile, wide: bool) -> Tile:
    """Add `rate * change` to the tile at `at`, and return what it was."""
    before = load_tile(outputs, at, wide)
    if rate:  # The outputs may be read-only otherwise.
        store_tile(outputs, at, scaled_sum(splat(rate), change, before), wide)
    return before
