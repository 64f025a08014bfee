"""The classifier's settings, and the two presets that fill in those left unset."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias, get_args

from gramlet.errors import InputError, check_choice, check_number, settle_number
from gramlet.formats.suffixes import is_foreign, output_format
from gramlet.limits import MAX_BUCKETS, MAX_DIM, MAX_NGRAM, MAX_THREADS
from gramlet.text.tokenizer_settings import TokenizerSettings

Preset = Literal["gramlet", "fasttext"]
Loss = Literal["softmax", "hierarchical", "sampled", "one-vs-all"]


_EITHER = {"min_count": 1, "negatives": 5, "weight_decay": 0.0}
PRESETS: dict[str, dict[str, Any]] = {
    "gramlet": {
        "tokenizer": "unicode",
        "epochs": 10,
        "learning_rate": 3.0,
        "word_ngrams": 2,
        "subwords": (3, 5),
        "buckets": MAX_BUCKETS,
        "dropout": 0.5,
    },
    "fasttext": {
        "tokenizer": "whitespace",
        "loss": "softmax",
        "epochs": 5,
        "learning_rate": 0.1,
        "word_ngrams": 1,
        "subwords": None,
        "buckets": 2_000_000,
        "dropout": 0.0,
    },
}

_WHOLE_RANGES = {
    "dim": (1, MAX_DIM),
    "epochs": (1, 1_000_000),
    "word_ngrams": (1, MAX_NGRAM),
    "min_count": (1, 2**31),
    "buckets": (0, MAX_BUCKETS),
    "negatives": (1, 10_000),
    "patience": (1, 1_000_000),
    "threads": (1, MAX_THREADS),
    "seed": (0, 2**63),
}


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(TokenizerSettings):
    """How to train a classifier. A default in brackets is that of the fasttext preset."""

    preset: Preset | None = None
    """gramlet (the default) is accurate with no tuning. fasttext is fastText's own model."""
    loss: Loss | None = None
    """Default: softmax, or one-vs-all for texts with several labels (softmax)."""
    dim: int | None = None
    """The length of a text's vector. Default: the number of labels, up to 256 (100)."""
    epochs: int | None = None
    """Passes over the examples. Default: 10 (5)."""
    learning_rate: float | None = None
    """Default: 3, with Adagrad (0.1, falling to zero)."""
    word_ngrams: int | None = None
    """The longest run of words that is a feature. Default: 2 (1)."""
    subwords: tuple[int, int] | str | Literal[False] | None = "auto"
    """The lengths of character n-grams, such as 3-6. Default: 3-5 (none)."""
    min_count: int | None = None
    """How often a word must occur to get a row of its own. Default: 1."""
    buckets: int | None = None
    """How many buckets n-grams are hashed into. Default: four billion (two million)."""
    negatives: int | None = None
    """Wrong labels drawn for each right one, with the sampled loss. Default: 5."""
    dropout: float | None = None
    """The share of a text's features left out at each visit. Default: 0.5 (0)."""
    weight_decay: float | None = None
    """The share by which a row shrinks whenever it is trained, such as 0.0001. Default: 0."""
    class_weights: Mapping[str, float] | str | None = None
    """balanced, or weights for some labels, such as spam=5,other=0.5."""
    pretrained: str | os.PathLike[str] | None = None
    """Word vectors to start from: a .vec file, or fastText's .bin."""
    patience: int = 3
    """With validation data, stop after this many epochs with no gain."""
    threads: int | None = None
    """Default: all cores. One thread and one seed always give the same model."""
    seed: int = 0
    """Seeds the random numbers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("preset", self.preset, get_args(Preset))
        check_choice("loss", self.loss, get_args(Loss))
        for name, (low, high) in _WHOLE_RANGES.items():
            settle_number(self, name, low, high, whole=True)
        settle_number(self, "dropout", 0, 0.95)
        settle_number(self, "weight_decay", 0, 0.5)
        try:
            settle_number(self, "learning_rate", 1e-9, 50)
        except InputError as error:
            usual = PRESETS[self.preset or "gramlet"]["learning_rate"]
            raise InputError(f"{error}; try a learning rate of {usual}") from None
        object.__setattr__(self, "subwords", _subword_lengths(self.subwords))
        object.__setattr__(self, "class_weights", _class_weights(self.class_weights))

    def filled_from(self, values: Mapping[str, Any]) -> Self:
        """Return these settings with `values` for those left unset."""
        unset = {name: value for name, value in values.items() if not self.sets(name)}
        return replace(self, **unset)

    def sets(self, name: str) -> bool:
        return bool(getattr(self, name) != getattr(ClassifierSettings, name))

    def completed(self) -> Self:
        """Return these settings with the preset's defaults. `loss` and `dim` may await the data."""
        preset = self.preset or "gramlet"
        full = self.filled_from({"preset": preset, **_EITHER, **PRESETS[preset]})
        if not full.subwords and full.word_ngrams == 1:
            return replace(full, buckets=0)
        if not full.buckets:
            raise InputError("word n-grams and subwords need buckets above 0, got buckets 0")
        if preset == "fasttext":
            check_number("buckets", full.buckets, 1, 2**30, whole=True)
        return full

    def for_output(self, path: str | os.PathLike[str] | None) -> Self:
        """Return settings whose model `path` can hold, with the preset that its format implies."""
        settings = self.filled_from({"preset": "fasttext"}) if is_foreign(path) else self
        full = settings.completed()
        check_output(path or "", full.preset, full.tokenizer, full.drop_punctuation)
        return settings


@dataclass(frozen=True, kw_only=True)
class CompressionSettings:
    """How to make a classifier small."""

    max_size: int | str | None = None
    """The largest that the file may be, such as 800KB. Default: 5MB, unless rows are limited."""
    max_rows: int | None = None
    """How many words and n-grams to keep."""
    subvector_width: int = 2
    """How many numbers of a row share one byte."""
    epochs: int | None = None
    """Passes over the examples, when the rows that are kept are trained again."""
    learning_rate: float | None = None
    """The rate for those passes."""
    threads: int | None = None
    """Default: all cores."""
    seed: int = 0
    """Seeds the random numbers."""

    def __post_init__(self) -> None:
        size_in_bytes(self.max_size)
        settle_number(self, "max_rows", 1, 2**62, whole=True)
        settle_number(self, "subvector_width", 1, MAX_DIM, whole=True)
        self.training()

    def training(self) -> ClassifierSettings:
        return ClassifierSettings(
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            threads=self.threads,
            seed=self.seed,
        )


def size_in_bytes(size: int | str | None) -> int | None:
    """Return a size such as 2MB, 500k or 1234 in bytes. Units are powers of 1000."""
    if size is None:
        return None
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmg]?)b?", str(size).lower())):
        raise InputError(f"a size must be bytes or like 500KB or 2MB, got {size!r}")
    return int(float(match[1]) * 1000 ** ["", "k", "m", "g"].index(match[2]))


Completed: TypeAlias = Any
"""`ClassifierSettings` after `completed`, when the fields that it fills are no longer None."""


def check_output(
    path: str | os.PathLike[str], preset: str | None, tokenizer: str | None, drop_punctuation: bool
) -> None:
    """Raise unless the format that `path` names can hold such a classifier."""
    output_format(path, "a classifier", (".bin", ".ftz"))
    faults = {
        f"the {preset} preset": preset != "fasttext",
        f"the {tokenizer} tokenizer": tokenizer != "whitespace",
        "--drop-punctuation": drop_punctuation,
    }
    if is_foreign(path) and (fault := next(filter(faults.get, faults), None)):
        raise InputError(
            f"{path}: fastText's format cannot hold {fault}; save as .gramlet, "
            "or train with --preset fasttext and the whitespace tokenizer"
        )


def _subword_lengths(given: Any) -> tuple[int, int] | str | None:
    if given == "auto" or not given:
        return given or None
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", given) if isinstance(given, str) else None
    match (int(match[1]), int(match[2] or match[1])) if match else given:
        case [int(shortest), int(longest)] if 1 <= shortest <= longest <= MAX_NGRAM:
            return shortest, longest
    raise InputError(f"subwords must be lengths such as 3-6, from 1 to {MAX_NGRAM}, got {given!r}")


def _class_weights(given: Any) -> dict[str, float] | str | None:
    if given is None or (isinstance(given, str) and given == "balanced"):
        return given
    try:
        pairs = (
            [pair.rsplit("=", 1) for pair in given.split(",")]
            if isinstance(given, str)
            else given.items()
        )
        weights = {str(label).strip(): float(weight) for label, weight in pairs}
    except (AttributeError, TypeError, ValueError):
        message = f"class weights must be balanced or like spam=5,other=0.5, got {given!r}"
        raise InputError(message) from None
    for label, weight in weights.items():
        check_number(f"the class weight of {label!r}".replace("_", " "), weight, 0, 10**9)
    return weights
