"""The settings of an n-gram model, and what each kind of file can hold."""

import numbers
import os
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypedDict, get_args

from gramlet.errors import InputError, check_choice
from gramlet.formats.suffixes import output_format
from gramlet.models.language.settings import (
    LanguageSettings,
    NeuralMethod,
    SmoothingMethod,
    number_list,
)
from gramlet.paths import FilePath
from gramlet.settings import Parser, Range, size_in_bytes

NOUN = "a language model"
FORMATS = ".arpa", ".klm", ".binary", ".bin", ".trie"
PACKED_FORMATS = ".gramlet", ".trie"
"""Those that can hold a bit-packed trie, and so be quantised or given a size."""

_LEAST_MEMORY = 100_000
_COMPRESSED_ARPA = (".arpa.gz", ".arpa.bz2", ".arpa.xz", ".arpa.zst")


def _smoothing_method(method: Any) -> Any:
    if method in get_args(NeuralMethod):
        raise InputError(f"{method} is a neural method; use gramlet.NeuralLanguageModel.train")
    check_choice("method", method, get_args(SmoothingMethod))
    return method


def _discount_rows(given: Any) -> list[list[float]]:
    if isinstance(given, str):
        rows = given.split("/")
    elif isinstance(given, Iterable) and not any(isinstance(x, numbers.Real) for x in given):
        rows = list(given)
    else:
        rows = [given]
    return [number_list("discounts", row) for row in rows]


def _memory_bytes(given: Any) -> int:
    if (size := size_in_bytes(given)) < _LEAST_MEMORY:
        raise InputError(f"memory must be a size such as 500M or 4G, got {given!r}")
    return size


class CountingSettings(TypedDict, total=False):
    """The settings that neural models do not have."""

    discounts: Annotated[
        float | Sequence[float] | Sequence[Sequence[float]] | str,
        Parser(_discount_rows),
        "One, such as 0.75, or modified Kneser-Ney's three: 0.5,1,1.5. Separate orders with /.",
    ]
    alpha: Annotated[
        float, Range(1e-9, 10**6), "What additive smoothing adds to each count. Default: 1."
    ]
    prune: Annotated[
        int | Sequence[int] | str,
        Parser(lambda given: number_list("prune", given)),
        "Drop n-grams seen at most this often, by order, such as 0,0,1. The last number repeats.",
    ]
    vocabulary: Annotated[
        FilePath | Iterable[str],
        Parser(lambda words: words),
        "A file of the words to keep. N-grams with any other word are pruned.",
    ]
    memory: Annotated[
        int | str,
        Parser(_memory_bytes),
        "Such as 4G. What does not fit goes to files in $TMPDIR. Default: half of the machine's.",
    ]


class NgramSettings(LanguageSettings, CountingSettings, total=False):
    method: Annotated[
        SmoothingMethod,
        Parser(_smoothing_method),
        "How to smooth: modified-kneser-ney (the default), kneser-ney, absolute or additive.",
    ]


def file_format(path: FilePath | None, order: int) -> str:
    """Return the usual extension of an output's format, if it can hold a model of this order."""
    if os.fspath(path or "").lower().endswith(_COMPRESSED_ARPA):
        return ".arpa"
    suffix = output_format(path or "", NOUN, FORMATS)
    if suffix in (".gramlet", ".arpa"):
        return suffix
    if order == 1:
        raise InputError(f"{path}: KenLM's format cannot hold order 1; save as .gramlet or .arpa")
    return ".trie" if suffix == ".trie" else ".klm"
