"""The losses that are a few yes-or-no decisions: hierarchical softmax, and negative sampling.

Several input vectors may face the same decisions, as a window of words does in skip-gram. An update
is then a small dense product, and each output row is fetched once (Ji et al. 2016). Decisions go
six at a time, which fills the registers and is the usual target with its five negatives.
"""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.huffman import parents_of
from gramlet.embedding.sampling import alias_table, draw
from gramlet.embedding.tables import prefetch_row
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
    multiply_add,
    prefetch_to_write,
    splat,
    store,
    subtract,
    total,
    totals,
)

_GROUP = 6
_HALF = LANES // 2
_REDRAWS = 16
_PREFETCHED = 20 * LANES  # The processor follows a longer row by itself.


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
    errors: Floats  # scratch memory: eight places for each input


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
    size = lists * LANES * (target_sampler.longest // _GROUP + 1)
    errors = aligned_zeros(_HALF * inputs + LANES)
    return Decisions(np.zeros(size, np.int64), aligned_zeros(size), aligned_zeros(size), errors)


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
        place = at + number // _GROUP * LANES + number % _GROUP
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
    return at + (1 if at & (LANES - 1) < _GROUP - 1 else LANES - _GROUP + 1)


@inline
def prefetch_outputs(
    outputs: Floats, decisions: Decisions, start: Number, stop: Number, writing: Number
) -> None:
    width = outputs.shape[1]
    for group in range(start, stop, LANES):
        for place in range(np.uint64(group), np.uint64(group + _GROUP)):
            if writing:
                for column in range(0, min(width, _PREFETCHED), LANES):
                    prefetch_to_write(outputs, decisions.rows[place] * width + column)
            else:
                prefetch_row(outputs, decisions.rows[place], min(width, _PREFETCHED))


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
) -> Number:
    """Train the rows `inputs` of `source` on the listed decisions, and return the summed loss.

    Their gradients go to the same rows of `sink`, which may be `source`. All are as wide as
    `outputs`, and `input_rate` is above zero.
    """
    width, errors, losses = outputs.shape[1], decisions.errors, splat(0)
    ratio = output_rate / input_rate
    for group in range(start, stop, LANES):
        rows = decisions.rows[group:]
        a, b, c = rows[0] * width, rows[1] * width, rows[2] * width
        d, e, f = rows[3] * width, rows[4] * width, rows[5] * width

        for place in range(len(inputs)):
            sa = sb = sc = sd = se = sf = splat(0)
            for column in range(0, width, LANES):
                x = load(source, inputs[place] * width + column)
                sa = multiply_add(x, load(outputs, a + column), sa)
                sb = multiply_add(x, load(outputs, b + column), sb)
                sc = multiply_add(x, load(outputs, c + column), sc)
                sd = multiply_add(x, load(outputs, d + column), sd)
                se = multiply_add(x, load(outputs, e + column), se)
                sf = multiply_add(x, load(outputs, f + column), sf)
            store(errors, _HALF * place, totals(sa, sb, sc, sd, se, sf))

        for at in range(0, _HALF * len(inputs), LANES):
            signs = load_first(decisions.signs, group, _HALF * len(inputs) - at)
            scores = add(load(errors, at), load(decisions.offsets, group))
            steps, lost = errors_and_losses(scores, signs, input_rate)
            store(errors, at, steps)
            losses = add(losses, lost)

        # The outputs' steps and the inputs' are two loops, since each fills AVX2's registers.
        for column in range(0, width, LANES):
            sa = sb = sc = sd = se = sf = splat(0)
            for place in range(len(inputs) if output_rate else 0):
                x = load(source, inputs[place] * width + column)
                ea, eb, ec, ed, ee, ef = six_splats(errors, _HALF * place)
                sa, sb = multiply_add(ea, x, sa), multiply_add(eb, x, sb)
                sc, sd = multiply_add(ec, x, sc), multiply_add(ed, x, sd)
                se, sf = multiply_add(ee, x, se), multiply_add(ef, x, sf)
            oa = _step(outputs, a + column, ratio, sa)
            ob = _step(outputs, b + column, ratio, sb)
            oc = _step(outputs, c + column, ratio, sc)
            od = _step(outputs, d + column, ratio, sd)
            oe = _step(outputs, e + column, ratio, se)
            of = _step(outputs, f + column, ratio, sf)
            for place in range(len(inputs)):
                at = inputs[place] * width + column
                ea, eb, ec, ed, ee, ef = six_splats(errors, _HALF * place)
                moved = multiply_add(eb, ob, multiply_add(ea, oa, load(sink, at)))
                moved = multiply_add(ed, od, multiply_add(ec, oc, moved))
                store(sink, at, multiply_add(ef, of, multiply_add(ee, oe, moved)))
    return total(losses)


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
def six_splats(values: Floats, at: Number) -> tuple[Vector, ...]:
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
def _step(outputs: Floats, at: Number, rate: Number, change: Vector) -> Vector:
    """Add `rate * change` to the vector at `at`, and return what it was."""
    before = load(outputs, at)
    if rate:  # The outputs may be read-only otherwise.
        store(outputs, at, multiply_add(splat(rate), change, before))
    return before
