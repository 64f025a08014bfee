"""A static embedding as plain data: a text's vector is the mean of a row for each of its tokens."""

import zlib
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from gramlet.embedding.static_pooling import Embedder, embed_ids, embed_texts
from gramlet.embedding.tables import dense, padded_copy
from gramlet.engine.arrays import AnyArray, Floats, Ids, Ints, ragged_spans
from gramlet.engine.runner import PIECE_BYTES
from gramlet.engine.simd import padded
from gramlet.engine.texts import Texts
from gramlet.engine.threads import in_threads
from gramlet.errors import InputError
from gramlet.formats.files import DamagedError, require
from gramlet.formats.matrices import Quantized
from gramlet.formats.native import NativeFile, Record, matrix_arrays
from gramlet.text.pieces import UNLIMITED, PieceTokenizer, Selection, longest_kept
from gramlet.text.wordpiece import new_scratch
from gramlet.text.wordpiece_rules import no_rules


@dataclass(frozen=True, eq=False)
class StaticParameters:
    tokenizer: PieceTokenizer
    table: AnyArray | Quantized
    """As its file holds it: quantised, or of float32, float16 or int8."""
    normalize: bool = True
    """Whether a text's vector is scaled to unit length."""
    max_length: int | None = 512
    """How many of a text's tokens count."""
    like_model2vec: bool = True
    """model2vec also cuts a text by characters, and leaves out the unknown token.
    sentence-transformers does neither."""
    mapping: Ids | None = None
    """Each token's row of `table`, if tokens share rows."""
    weights: Floats | None = None
    """A factor for each token's row."""
    record: Record = field(default_factory=Record)

    def __post_init__(self) -> None:
        """Check all that kernels will rely on."""
        tokens, shape = self.tokenizer.size, self.table.shape
        require(len(shape) == 2 and all(shape), f"its table has the shape {shape}")
        for name, array in ("mapping", self.mapping), ("weights", self.weights):
            fits = array is None or array.shape == (tokens,)
            require(fits, f"its tokenizer has {tokens:,} tokens, and its {name} another number")
        if self.mapping is None:
            counts = f"its tokenizer has {tokens:,} tokens, but its table {shape[0]:,} rows"
            # sentence-transformers allows spare rows, as in a table that was rounded up.
            require(tokens == shape[0] or (tokens < shape[0] and not self.like_model2vec), counts)
        else:
            inside = self.mapping.min() >= 0 and self.mapping.max() < shape[0]
            require(inside, "its mapping names rows that its table lacks")
        length = self.max_length
        is_length = length is None or (type(length) is int and length > 0)
        require(is_length, f"its max_length is {length!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    @property
    def dim(self) -> int:
        return int(self.table.shape[1])

    @property
    def rows(self) -> Floats:
        """Each token's vector."""
        return self.embedder.rows[:, : self.dim]

    @cached_property
    def selection(self) -> Selection:
        tokens = min(self.max_length or UNLIMITED, UNLIMITED)
        if not self.like_model2vec:
            return Selection(tokens=tokens)
        characters = tokens * self.tokenizer.median_length if self.max_length else UNLIMITED
        return Selection(min(characters, UNLIMITED), tokens, self.tokenizer.unknown)

    @cached_property
    def embedder(self) -> Embedder:
        rows = dense(self.table)
        rows = rows[: self.tokenizer.size] if self.mapping is None else rows[self.mapping]
        rows = padded_copy(rows)
        if self.weights is not None:
            rows *= self.weights[:, None]
        return Embedder(self.tokenizer.rules or no_rules(), self.selection, rows, self.normalize)

    def token_ids(self, texts: Texts) -> tuple[Ids, Ints]:
        """Return the ids whose rows are averaged, and each text's offsets among them."""
        return self.tokenizer.ids(texts, self.selection)

    def token_spans(self, text: bytes) -> tuple[Ids, Ints]:
        """Return the same ids for one text, and a row for each with its bounds in bytes."""
        return self.tokenizer.spans(text, self.selection)

    def embed(self, texts: Texts, threads: int) -> Floats:
        """Return a row for each text, which is zeros if it has no token that counts."""
        embedder, vectors = self.embedder, np.empty((texts.size, padded(self.dim)), np.float32)

        def work(_: int, span: tuple[int, int]) -> None:
            piece, out = texts.between(*span), vectors[span[0] : span[1]]
            if self.tokenizer.in_kernels:
                embed_texts(embedder, piece, new_scratch(longest_kept(piece, self.selection)), out)
            else:
                embed_ids(embedder, *self.token_ids(piece), out)

        size = PIECE_BYTES * (2 if threads > 1 else 16)
        in_threads(work, ragged_spans(texts.offsets, size), threads)
        return np.ascontiguousarray(vectors[:, : self.dim])

    def stored(self, prefix: str = "") -> tuple[dict[str, Any], dict[str, AnyArray]]:
        """Return the entries of a file's description and its arrays, with names that start so."""
        rules = {name: getattr(self, name) for name in _RULES}
        arrays = {
            "tokenizer": np.frombuffer(zlib.compress(self.tokenizer.definition), np.uint8),
            **matrix_arrays("table", self.table),
            "mapping": self.mapping,
            "weights": self.weights,
        }
        named = {prefix + name: array for name, array in arrays.items() if array is not None}
        return {f"{prefix}static": rules}, named

    @classmethod
    def restore(cls, file: NativeFile, prefix: str = "") -> Self:
        """Return what `stored` wrote, having checked it."""
        try:
            packed = file.array(f"{prefix}tokenizer", np.uint8, None)
            tokenizer = PieceTokenizer(zlib.decompress(packed.data))
        except (zlib.error, InputError) as error:
            raise DamagedError(f"its tokenizer is unreadable: {error}") from None
        rules = file.value(f"{prefix}static", dict)
        is_sound = rules.keys() == _RULES.keys() and all(
            isinstance(rules[name], kind) for name, kind in _RULES.items()
        )
        require(is_sound, f"its rules are {rules!r}")
        table: Any = file.arrays.get(f"{prefix}table")
        if table is None:
            codes = file.array(f"{prefix}table.codes", np.uint8, None, None)
            table = file.matrix(f"{prefix}table", len(codes), None)
        return cls(
            tokenizer,
            table,
            mapping=file.optional(f"{prefix}mapping", np.int32, None),
            weights=file.optional(f"{prefix}weights", np.float32, None),
            record=Record() if prefix else file.record(),
            **rules,
        )


_RULES: dict[str, Any] = {"normalize": bool, "max_length": int | None, "like_model2vec": bool}
