"""The kernels of a static embedding: from a text's bytes to the mean of its tokens' rows."""

from typing import NamedTuple

import numpy as np

from gramlet.embedding.tables import dot, scale
from gramlet.engine.arrays import Bytes, Floats, Floats2d, Ids, Ints, Number, PythonBytes
from gramlet.engine.kernels import brief_kernel, inline, kernel
from gramlet.engine.simd import LANES, add, load, splat, store
from gramlet.engine.texts import Texts
from gramlet.text.pieces import Selection, cut, select_ids
from gramlet.text.wordpiece import Scratch, WordPiece, fits, short_scratch


class Embedder(NamedTuple):
    """A static embedding as kernels see it."""

    rules: WordPiece
    selection: Selection
    rows: Floats2d  # One for each token, padded to whole SIMD vectors.
    normalize: bool


@inline
def _embed_text(
    embedder: Embedder, text: Bytes, start: Number, stop: Number, scratch: Scratch, out: Floats
) -> bool:
    """Write a text's vector to `out`, a padded row. Return False if `scratch` is too small."""
    stop = cut(text, start, stop, embedder.selection.characters)
    if not fits(scratch, stop - start):
        return False
    count = select_ids(embedder.rules, embedder.selection, text, start, stop, scratch)
    _average(embedder, scratch.ids, count, out)
    return True


@inline
def _average(embedder: Embedder, ids: Ids, count: Number, out: Floats) -> None:
    rows = embedder.rows
    width, column = rows.shape[1], 0
    while column + 8 * LANES <= width:  # Eight sums stay in registers.
        a = b = c = d = e = f = g = h = splat(0)
        for place in range(np.uint64(count)):
            at = ids[place] * width + column
            a, b = add(a, load(rows, at)), add(b, load(rows, at + LANES))
            c, d = add(c, load(rows, at + 2 * LANES)), add(d, load(rows, at + 3 * LANES))
            e, f = add(e, load(rows, at + 4 * LANES)), add(f, load(rows, at + 5 * LANES))
            g, h = add(g, load(rows, at + 6 * LANES)), add(h, load(rows, at + 7 * LANES))
        for summed in (a, b, c, d, e, f, g, h):
            store(out, column, summed)
            column += LANES
    while column < width:
        a = splat(0)
        for place in range(np.uint64(count)):
            a = add(a, load(rows, ids[place] * width + column))
        store(out, column, a)
        column += LANES
    vector = out[:width]
    divisor = np.sqrt(dot(vector, vector)) if embedder.normalize else np.float32(count)
    if divisor > 0:
        scale(vector, np.float32(1) / divisor)


@brief_kernel
def embed_if_short(embedder: Embedder, text: PythonBytes, out: Floats2d, row: int) -> bool:
    return _embed_text(embedder, text, np.int64(0), len(text), short_scratch(), out[row])


@kernel
def embed_texts(embedder: Embedder, texts: Texts, scratch: Scratch, out: Floats2d) -> None:
    for text in range(len(out)):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        _embed_text(embedder, texts.data, start, stop, scratch, out[text])


@kernel
def embed_ids(embedder: Embedder, ids: Ids, offsets: Ints, out: Floats2d) -> None:
    for text in range(len(out)):
        _average(embedder, ids[offsets[text] :], offsets[text + 1] - offsets[text], out[text])
