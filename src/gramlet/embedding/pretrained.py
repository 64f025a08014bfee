"""What training can start from: word vectors, or a static embedding as vectors of words."""

import os
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from gramlet.embedding import word_storage as storage
from gramlet.embedding.features import Features
from gramlet.embedding.pretrained_setting import PretrainedSource, pretrained_name
from gramlet.embedding.quantization import row_norms
from gramlet.embedding.stored_features import fasttext_features
from gramlet.embedding.tables import dense, pool
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.arrays import Floats, Floats2d, Ids, Ints, aligned_zeros
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import padded
from gramlet.engine.texts import Texts, pack
from gramlet.errors import InputError
from gramlet.formats.detect import read_model_file
from gramlet.formats.fasttext import FastTextFile
from gramlet.formats.files import checking
from gramlet.formats.native import NativeFile
from gramlet.paths import FilePath
from gramlet.text.corpus import build_corpus
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gramlet.embedding.static import StaticParameters

_LENGTH = 6  # the mean length that normalized rows are scaled to
_MANY = 1000  # With fewer rows, their mean may be meaningful, and is left in.


class Pretrained(NamedTuple):
    features: Features
    """For a static embedding, the words that it has whole."""
    table: Floats
    static: "StaticParameters | None" = None

    def vectors_of(self, words: Texts) -> Floats:
        from gramlet.embedding.word_embedder import WordEmbedder

        if self.static:
            return summed_rows(self.static.rows, *pieces_of(self.static, words))
        parameters = WordParameters(self.features, self.table, self.table.shape[1])
        return WordEmbedder(parameters).words(words)


def read_pretrained(
    source: PretrainedSource, tokenizer: Tokenizer, *, normalized: bool
) -> Pretrained:
    """Return the rows of a file or of a loaded model, with its words spelt as `tokenizer` would.

    `normalized` word vectors are centred, and scaled to a set length. A static embedding's rows
    stay as they are, since their lengths say how much each piece counts.
    """
    from gramlet.embedding.static import StaticParameters

    is_path = isinstance(source, str | os.PathLike)
    found = _opened(cast(FilePath, source)) if is_path else cast(Any, source).parameters
    if isinstance(found, StaticParameters):
        words = _whole_words(found, tokenizer)
        table = summed_rows(found.rows, *pieces_of(found, words.texts))
        return Pretrained(Features(tokenizer, words, None, 1, 0, "mean"), table, found)
    if isinstance(found, WordParameters):
        return _respelt(found.features, dense(found.table)[:, : found.dim], tokenizer, normalized)
    raise InputError(
        f"{pretrained_name(source)} holds no word vectors and no static embedding; expected a "
        ".gramlet, .vec or .bin file of them, or a folder of model2vec's"
    )


def _opened(path: FilePath) -> object:
    from gramlet.embedding.static import StaticParameters
    from gramlet.embedding.static_folders import restore_folder
    from gramlet.formats.static_folder import StaticFolder

    file = read_model_file(path)
    if isinstance(file, StaticFolder):
        return restore_folder(file, path)
    if isinstance(file, FastTextFile):  # A classifier's rows serve too.
        return WordParameters(fasttext_features(file), file.input, file.input.shape[1])
    with checking(path):
        if isinstance(file, NativeFile) and file.kind == StaticFolder.kind:
            return StaticParameters.restore(file)
        return storage.restore(file) if file and file.kind == storage.KIND else None


def _whole_words(static: "StaticParameters", tokenizer: Tokenizer) -> Vocabulary:
    """Return the words that `tokenizer` finds in the embedding's tokens, in their order."""
    pieces = static.tokenizer
    if pieces.in_kernels:  # WordPiece marks the pieces inside a word, and its special tokens.
        tokens = [token for token in pieces.tokens if not re.fullmatch(r"##.+|\[.+\]", token)]
    else:
        tokens = pieces.library.decode_batch([[number] for number in range(pieces.size)])
    words = build_corpus([pack(tokens)], tokenizer).vocabulary
    count = len(words) - 1  # The first is the end of a line.
    return Vocabulary(words.take(1 + np.arange(count)).texts, np.ones(count, np.int64))


def pieces_of(static: "StaticParameters", words: Texts) -> tuple[Ids, Ints]:
    """Return the ids of the words' pieces as they are inside a text, and each word's offsets."""
    if static.tokenizer.in_kernels:
        return static.token_ids(words)
    # GPT-2's kind of tokenizer knows the start of a word only by the space before it.
    gap = " " * any(re.match("Ġ[a-z]", token) for token in static.tokenizer.tokens)
    return static.token_ids(pack(gap + word for word in words.strings()))


def summed_rows(table: Floats, ids: Ids, offsets: Ints) -> Floats:
    """Return the sum of `table[ids[offsets[i]:offsets[i + 1]]]` for each `i`."""
    sums = aligned_zeros(len(offsets) - 1, padded(table.shape[1]))
    _sum_rows(np.ascontiguousarray(table), ids, np.ones(len(ids), np.float32), offsets, sums)
    return np.ascontiguousarray(sums[:, : table.shape[1]])


@kernel
def _sum_rows(table: Floats2d, ids: Ids, weights: Floats, offsets: Ints, sums: Floats2d) -> None:
    for item in range(len(sums)):
        first, count = offsets[item], offsets[item + 1] - offsets[item]
        pool(table, table.shape[1], ids[first:], weights, count, sums[item])


def _respelt(source: Features, table: Floats, tokenizer: Tokenizer, normalized: bool) -> Pretrained:
    words, subwords = source.words.texts, source.subwords
    if tokenizer.name in ("unicode", "jieba"):
        words = Tokenizer("unicode").prepare(words)
    vocabulary = Vocabulary(words, np.ones(words.size, np.int64))
    features = Features(tokenizer, vocabulary, subwords, 1, source.buckets, "mean", source.listed)
    if not subwords:
        features = replace(features, buckets=0, listed=np.empty(0, np.uint32))
    table = table[: features.rows]
    if normalized:
        # Trained vectors share a large common part, which says nothing about a text.
        centre = table.mean(axis=0, dtype=np.float64).astype(np.float32) * (len(table) > _MANY)
        table = table - centre
        table *= _LENGTH / max(row_norms(table[: words.size]).mean(), 1e-9)
    return Pretrained(features, table)
