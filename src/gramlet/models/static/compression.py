"""Making a static embedding small: a byte for each value of its table, or for several values.

A table of 29,525 rows that was fitted to all-MiniLM-L6-v2 takes 30.7 MB, and has a Spearman of .822
on the development part of the STS benchmark. Sharing bytes cost it less than dropping dimensions:

- By default: 7.9 MB and .822.
- With `subvector_width` 2 and 4: 4.3 MB and .821, and 2.4 MB and .822.
- With `dim` 128 and 64: 4.1 MB and .815, and 2.2 MB and .798.
"""

import json
from dataclasses import dataclass, replace

import numpy as np

from gramlet.embedding.quantization import quantize, quantized_bytes
from gramlet.embedding.static import StaticParameters
from gramlet.embedding.tables import dense
from gramlet.engine.arrays import Floats
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, check_number, refuse
from gramlet.formats.suffixes import names_folder
from gramlet.models.compression import CompressionSettings, refuse_others
from gramlet.paths import FilePath
from gramlet.settings import resolve

_HEADER_BYTES = 2000
_FEWEST_KEPT = 0.9
"""To fit a size, down to this share of the dimensions are kept at a byte each. Beyond that,
product quantisation of them all does less harm."""


@dataclass(frozen=True, kw_only=True)
class StaticCompressionConfig:
    """None stands for no limit, or for whatever fits `max_size`."""

    max_size: int | None = None
    dim: int | None = None
    quantize: bool = True
    subvector_width: int | None = None
    threads: int | None = None
    seed: int = 0


def compress(
    parameters: StaticParameters,
    source: object,
    for_file: FilePath | None,
    settings: CompressionSettings,
) -> StaticParameters:
    refuse_others(settings, StaticCompressionConfig.__annotations__, source, "a static embedding")
    config = resolve(StaticCompressionConfig, settings)
    check_number("dim", config.dim, 1, parameters.dim, whole=True)
    for_folder = for_file is not None and names_folder(for_file)
    if config.subvector_width and (for_folder or not config.quantize):
        refuse(["subvector_width"], "model2vec's layout" if for_folder else "exact values")
    dim, width = _shape_that_fits(parameters, config, for_folder)

    rows = np.ascontiguousarray(dense(parameters.table), np.float32)
    if dim < parameters.dim:
        rows = _reduced(rows, dim)
    if not config.quantize:
        return replace(parameters, table=rows)
    if width > 1:
        table = quantize(rows, width, config.seed, thread_count(config.threads))
        return replace(parameters, table=table)
    # Each row has its own scale, since a rare token's is far longer than a common one's. model2vec
    # can read the scales, as the weights of the tokens.
    scales = np.maximum(np.abs(rows).max(axis=1) / 127, np.float32(1e-30))
    weights = scales if parameters.mapping is None else scales[parameters.mapping]
    weights = weights if parameters.weights is None else weights * parameters.weights
    return replace(parameters, table=np.rint(rows / scales[:, None]).astype("i1"), weights=weights)


def _reduced(rows: Floats, dim: int) -> Floats:
    """Return the rows along their `dim` widest axes. Centring them would change every cosine."""
    axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))[1]
    reduced: Floats = rows @ axes[:, ::-1][:, :dim].astype(np.float32)
    return reduced


def _shape_that_fits(
    parameters: StaticParameters, config: StaticCompressionConfig, for_folder: bool
) -> tuple[int, int]:
    """Return how many dimensions to keep, and how many of them share a byte."""
    dim = config.dim or parameters.dim
    if config.max_size is None:
        return dim, min(config.subvector_width or 1, dim)

    arrays, rows = parameters.to_native("").arrays, parameters.table.shape[0]
    fixed = len(parameters.tokenizer.definition) if for_folder else len(arrays["tokenizer"])
    fixed += _HEADER_BYTES + len(json.dumps(json.dumps(parameters.record)))
    fixed += arrays["mapping"].nbytes if "mapping" in arrays else 0

    def size(dim: int, width: int) -> int:
        has_weights = parameters.weights is not None or (config.quantize and width == 1)
        table = rows * dim * (1 if config.quantize else 4)
        table = quantized_bytes(rows, dim, width) if width > 1 else table
        return fixed + table + 4 * parameters.tokenizer.size * has_weights

    dims = range(dim, dim - 1 if config.dim else 0, -1)
    if config.subvector_width or for_folder or not config.quantize:
        shapes = [(each, min(config.subvector_width or 1, each)) for each in dims]
    else:  # The most accurate come first.
        shapes = [(each, 1) for each in dims if each >= _FEWEST_KEPT * dim]
        shapes += [(dim, width) for width in range(2, dim + 1)] + [(each, 1) for each in dims]
    for shape in shapes:
        if size(*shape) <= config.max_size:
            return shape
    least = min(size(*shape) for shape in shapes)
    raise InputError(f"this model cannot fit in {config.max_size:,} bytes; it needs {least:,}")
