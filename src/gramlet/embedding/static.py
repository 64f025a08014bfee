"""A static embedding as plain data: a text's vector is the mean of a row for each of its tokens."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from gramlet.embedding.static_pooling import Embedder, embed_ids, embed_texts
from gramlet.embedding.tables import dense, padded_copy
from gramlet.engine.arrays import AnyArray, Floats, Ids, Ints, ragged_spans
from gramlet.engine.memory import empty_rows
from gramlet.engine.runner import PIECE_BYTES
from gramlet.engine.simd import padded
from gramlet.engine.texts import Texts, pack_encoded
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.errors import InputError
from gramlet.formats.files import DamagedError, require
from gramlet.formats.matrices import Quantized
from gramlet.formats.native import NativeFile, Record, matrix_arrays
from gramlet.text.pieces import UNLIMITED, PieceTokenizer, Selection, longest_kept
from gramlet.text.wordpiece import new_scratch
from gramlet.text.wordpiece_rules import no_rules

VALUE_TYPES = np.float32, np.float16, np.int8
_COPIED_BYTES = 128 << 20
"""A table up to this size is copied, since rows that start on a cache line are summed faster."""


@dataclass(frozen=True, eq=False)
class StaticParameters:
    tokenizer: PieceTokenizer
    table: AnyArray | Quantized
    """As its file holds it: quantised, or of one of the `VALUE_TYPES`."""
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
        is_ready = rows.dtype == np.float32 and rows.flags.c_contiguous and self.weights is None
        if not (is_ready and self.dim == padded(self.dim) and rows.nbytes > _COPIED_BYTES):
            rows = padded_copy(rows)
        if self.weights is not None:
            rows *= self.weights[:, None]
        return Embedder(self.tokenizer.rules or no_rules(), self.selection, rows, self.normalize)

    def token_ids(self, texts: Texts) -> tuple[Ids, Ints]:
        """Return the ids whose rows are averaged, and each text's offsets among them."""
        return self.tokenizer.ids(texts, self.selection)

    def embed(self, texts: Texts, threads: int) -> Floats:
        """Return a row for each text, which is zeros if it has no token that counts."""
        ranges = ragged_spans(texts.offsets, PIECE_BYTES * (4 if threads > 1 else 16))
        return self._embed_pieces(texts.between, ranges, texts.size, threads)

    def embed_strings(self, strings: list[str], threads: int | None) -> Floats:
        """Do the same for a list, which is encoded a piece at a time, while other threads embed."""
        sample = strings[:: len(strings) // 32 + 1]
        step = max(4 * PIECE_BYTES * len(sample) // (sum(map(len, sample)) + 32 * len(sample)), 1)
        count = 1 if len(strings) <= step and threads is None else thread_count(threads)

        def piece(start: int, stop: int) -> Texts:
            return pack_encoded(list(map(str.encode, strings[start:stop])))

        return self._embed_pieces(piece, spans(len(strings), step), len(strings), count)

    def _embed_pieces(
        self,
        piece: Callable[[int, int], Texts],
        ranges: list[tuple[int, int]],
        size: int,
        threads: int,
    ) -> Floats:
        embedder, vectors = self.embedder, empty_rows(size, padded(self.dim))

        def work(_: int, span: tuple[int, int]) -> None:
            texts, out = piece(*span), vectors[span[0] : span[1]]
            if self.tokenizer.in_kernels:
                embed_texts(embedder, texts, new_scratch(longest_kept(texts, self.selection)), out)
            else:
                embed_ids(embedder, *self.token_ids(texts), out)

        in_threads(work, ranges, threads)
        return np.ascontiguousarray(vectors[:, : self.dim])

    def to_native(self, kind: str) -> NativeFile:
        """Lay out a `static embedding`.

        - `static`: an object of `normalize`, `max_length` or null, and `like_model2vec`, which says
          whether a text is also cut by characters, and the unknown token dropped.
        - `tokenizer` (uint8): a `tokenizer.json`, compressed by zlib.
        - `table`: float32, float16, int8 or a quantised matrix.
        - `mapping` (int32), `weights` (float32): optional. They are each token's row and factor.
        """
        arrays = {
            "tokenizer": np.frombuffer(zlib.compress(self.tokenizer.definition), np.uint8),
            **matrix_arrays("table", self.table),
            "mapping": self.mapping,
            "weights": self.weights,
        }
        return NativeFile(
            kind,
            {"static": {name: getattr(self, name) for name in _RULES}, "record": self.record},
            {name: array for name, array in arrays.items() if array is not None},
        )

    @classmethod
    def restore(cls, file: NativeFile) -> Self:
        """Return the model in a file, having checked all that kernels will rely on."""
        try:
            packed = file.array("tokenizer", np.uint8, None)
            tokenizer = PieceTokenizer(zlib.decompress(packed.data))
        except (zlib.error, InputError) as error:
            raise DamagedError(f"its tokenizer is unreadable: {error}") from None
        rules = file.value("static", dict)
        is_sound = rules.keys() == _RULES.keys() and all(
            isinstance(rules[name], kind) for name, kind in _RULES.items()
        )
        require(is_sound, f"its rules are {rules!r}")
        table: Any = file.arrays.get("table")
        if table is None:
            codes = file.array("table.codes", np.uint8, None, None)
            table = file.matrix("table", len(codes), None)
        elif table.dtype not in VALUE_TYPES:
            raise DamagedError(f"its table is of {table.dtype}")
        return cls(
            tokenizer,
            table,
            mapping=file.optional("mapping", np.int32, None),
            weights=file.optional("weights", np.float32, None),
            record=file.record(),
            **rules,
        )


_RULES: dict[str, Any] = {"normalize": bool, "max_length": int | None, "like_model2vec": bool}
