"""Making word vectors small: keep the commonest words and the longest subword rows, quantised."""

import json
from dataclasses import replace

import numpy as np

from gramlet.engine.arrays import Floats
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.models.quantization import quantize, quantized_bytes, row_norms
from gramlet.models.settings import CompressionSettings, size_in_bytes
from gramlet.models.tables import dense
from gramlet.models.words.parameters import WordParameters

_HEADER_BYTES = 2000


def compress(
    parameters: WordParameters, vectors: Floats, settings: CompressionSettings
) -> WordParameters:
    """`vectors` are the known words'. They are stored whole, so subwords serve only other words."""
    if settings.epochs or settings.learning_rate:
        raise InputError(
            "word vectors are not trained again in compression; leave out epochs and rate"
        )
    features, dim = parameters.features, parameters.dim
    ngrams = dense(parameters.table)[len(features.words) :, :dim]
    lengths = row_norms(ngrams)
    ranked = np.argsort(-lengths)[: np.count_nonzero(lengths)]
    words, kept = _shares(parameters, len(ranked), settings)
    kept_rows = np.sort(ranked[:kept])

    listed = kept_rows.astype(np.uint32) if features.listed is None else features.listed[kept_rows]
    features = replace(features, words=features.words.take(np.arange(words)), listed=listed)
    rows = np.concatenate([vectors[:words], ngrams[kept_rows]])
    table = quantize(
        rows, min(settings.subvector_width, dim), settings.seed, thread_count(settings.threads)
    )
    record = {key: value for key, value in parameters.record.items() if key != "fasttext"}
    return replace(
        parameters, features=features, table=table, output=None, composed=True, record=record
    )


def _shares(
    parameters: WordParameters, ngrams: int, settings: CompressionSettings
) -> tuple[int, int]:
    """Return how many words and subwords fit. Words come first, but leave subwords a fifth."""
    features, width = parameters.features, settings.subvector_width
    fixed = quantized_bytes(0, parameters.dim, width)
    row = quantized_bytes(1, parameters.dim, width) - fixed
    word_bytes = np.cumsum(row + 16 + np.diff(features.words.texts.offsets))
    rows = settings.max_rows or len(features.words) + ngrams
    words = min(len(features.words), max(rows - min(ngrams, rows // 5), 1))
    if (limit := size_in_bytes(settings.max_size)) is None:
        return words, min(ngrams, rows - words)

    fixed += _HEADER_BYTES + len(
        json.dumps(json.dumps([parameters.record, features.tokenizer.user_words]))
    )
    fixed += sum(
        500 + len(lefts.data) + len(rights.data) + 20 * len(scores)
        for lefts, rights, scores in parameters.phrases.passes
    )
    room = limit - fixed
    words = min(
        words, int(np.searchsorted(word_bytes, room - min(ngrams * (row + 4), room // 5), "right"))
    )
    if words < 1:
        raise InputError(
            f"these vectors cannot fit in {limit:,} bytes: their code books alone take {fixed:,}"
        )
    return words, min(ngrams, rows - words, int(room - word_bytes[words - 1]) // (row + 4))
