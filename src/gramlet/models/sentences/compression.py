"""Making CHARAGRAM and PARAGRAM small: keep the rows that matter most, and quantise them.

A gram that loses its row is treated as one that training never saw, so it still counts by spelling.
"""

import json
from dataclasses import dataclass, replace

import numpy as np

from gramlet.embedding.quantization import quantize, quantized_bytes, row_norms
from gramlet.embedding.tables import dense
from gramlet.engine.arrays import Ints
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.models.compression import CompressionSettings, refuse_others
from gramlet.models.sentences.parameters import GramParameters
from gramlet.settings import resolve

_HEADER_BYTES = 2000
_GRAM_BYTES = 16  # Beside its spelling, a gram has an offset and a count.
# Rounding errors cancel in a sum of many rows, so more rows beat finer ones. In 8 MB, a byte for
# each 2, 4 and 8 values scored .793, .798 and .802 on the STS benchmark's dev file.
_USUAL_WIDTH, _TIGHT_WIDTH = 4, 8


@dataclass(frozen=True, kw_only=True)
class GramCompressionConfig:
    """None stands for no limit, or for a width that suits the limit."""

    max_size: int | None = None
    max_rows: int | None = None
    subvector_width: int | None = None
    threads: int | None = None
    seed: int = 0


def compress(
    parameters: GramParameters, settings: CompressionSettings, source: object
) -> GramParameters:
    refuse_others(settings, GramCompressionConfig.__annotations__, source, "a paraphrase model")
    config = resolve(GramCompressionConfig, settings)
    grams, table = parameters.grams, parameters.table[:, : parameters.dim]
    # A row matters by its length and by how often it is used. A pretrained word may have no count.
    importance = (grams.counts + 1) * row_norms(table[:-1])
    ranked = np.argsort(-importance, kind="stable")[: config.max_rows]
    width = config.subvector_width or _USUAL_WIDTH
    if limit := config.max_size:
        if _file_sizes(parameters, ranked, width)[-1] > limit:
            width = config.subvector_width or _TIGHT_WIDTH
        if (sizes := _file_sizes(parameters, ranked, width))[0] > limit:
            raise InputError(
                f"this model cannot fit in {limit:,} bytes: its code books alone take {sizes[0]:,}"
            )
        ranked = ranked[sizes <= limit]
    kept = np.sort(ranked)
    rows, threads = table[np.append(kept, len(grams))], thread_count(config.threads)
    quantized = quantize(rows, min(width, parameters.dim), config.seed, threads)
    return replace(parameters, grams=grams.take(kept), table=dense(quantized), quantized=quantized)


def _file_sizes(parameters: GramParameters, ranked: Ints, width: int) -> Ints:
    """Return the most bytes that a file takes with the first of these rows, the first two..."""
    description = json.dumps([parameters.record, parameters.tokenizer.user_words])
    fixed = quantized_bytes(1, parameters.dim, width)  # The last row is always kept.
    row = fixed - quantized_bytes(0, parameters.dim, width) + _GRAM_BYTES
    fixed += _HEADER_BYTES + len(json.dumps(description))  # The file holds it as a JSON string.
    sizes: Ints = fixed + np.cumsum(row + np.diff(parameters.grams.texts.offsets)[ranked])
    return sizes
