"""The binary loss of several vectors joined end to end, computed without copying them together."""

import numpy as np

from gramlet.embedding.binary_loss import Decisions, errors_and_losses, prefetch_outputs
from gramlet.engine.arrays import Floats, Ints, Number
from gramlet.engine.kernels import inline
from gramlet.engine.simd import (
    LANES,
    add,
    load,
    load_first,
    multiply_add,
    splat,
    store,
    total,
    totals,
)


@inline
def decide_joined(
    outputs: Floats,
    decisions: Decisions,
    start: Number,
    stop: Number,
    vectors: Floats,
    sink: Floats,
    inputs: Ints,
    rate: Number,
    shared_rate: Number,
    first_multiplier: Number,
    coming: Number,
    coming_stop: Number,
) -> Number:
    """Do what `decide` does for the rows `inputs` of `vectors` joined. An input of -1 is a gap.

    The first input learns at `first_multiplier` times `rate`. The rest, and the outputs, learn at
    `shared_rate`, which is `rate` or zero.
    """
    width, stride, losses = vectors.shape[1], outputs.shape[1], splat(0)
    errors = decisions.errors
    for group in range(start, stop, LANES):
        rows = decisions.rows[group:]
        a, b, c = rows[0] * stride, rows[1] * stride, rows[2] * stride
        d, e, f = rows[3] * stride, rows[4] * stride, rows[5] * stride
        sa = sb = sc = sd = se = sf = splat(0)
        for place in range(len(inputs)):
            vector = inputs[place] * width
            for column in range(0, width * (vector >= 0), LANES):
                x, at = load(vectors, vector + column), place * width + column
                sa = multiply_add(x, load(outputs, a + at), sa)
                sb = multiply_add(x, load(outputs, b + at), sb)
                sc = multiply_add(x, load(outputs, c + at), sc)
                sd = multiply_add(x, load(outputs, d + at), sd)
                se = multiply_add(x, load(outputs, e + at), se)
                sf = multiply_add(x, load(outputs, f + at), sf)
        store(errors, (group - start) >> 1, totals(sa, sb, sc, sd, se, sf))

    # Two groups go at once: the second copy of one's signs lies just before the next one's first.
    for group in range(start, stop, 2 * LANES):
        at, twins, lanes = (group - start) >> 1, group + LANES // 2, (stop - group) >> 1
        scores = add(load(errors, at), load_first(decisions.offsets, twins, lanes))
        steps, lost = errors_and_losses(scores, load_first(decisions.signs, twins, lanes), rate)
        store(errors, at, steps)
        losses = add(losses, lost)

    for group in range(start, stop, LANES):
        r, g = decisions.rows[group:], errors[(group - start) >> 1 :]
        pairs = (r[0], g[0]), (r[1], g[1]), (r[2], g[2]), (r[3], g[3]), (r[4], g[4]), (r[5], g[5])
        fetched = decisions.rows[coming + group - start : coming_stop]
        for place in range(len(inputs) if shared_rate else 1):
            multiplier = splat(np.float32(1) if place else first_multiplier)
            vector = inputs[place] * width
            for column in range(0, width * (vector >= 0), LANES):
                prefetch_outputs(outputs, fetched, place * width + column, shared_rate)
                x, moved = load(vectors, vector + column), splat(0)
                for row, error in pairs:
                    at = row * stride + place * width + column
                    output = load(outputs, at)
                    moved = multiply_add(splat(error), output, moved)
                    if shared_rate:
                        store(outputs, at, multiply_add(splat(error), x, output))
                at = vector + column
                store(sink, at, multiply_add(multiplier, moved, load(sink, at)))
    return total(losses)
