"""The settings of word vectors and of phrases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from gramlet.embedding.window_settings import (
    LearningRate,
    Window,
    WindowConfig,
    WindowSettings,
    check_loss,
    defaults_for_size,
)
from gramlet.errors import InputError, check_number, refuse
from gramlet.limits import MAX_FACTORS
from gramlet.paths import FilePath
from gramlet.settings import Dim, Epochs, MinCount, Negatives, Parser, Range, Threads, resolve
from gramlet.sources.settings import InputSettings
from gramlet.text.settings import Subwords, TokenizerSettings

Method = Literal["skipgram", "cbow", "svd", "nnse", "sparse", "forest", "senna", "global-context"]
Corrupt = Literal["middle", "last"]

WINDOW_METHODS = "skipgram", "cbow"
COUNT_METHODS = "svd", "nnse", "sparse", "forest"
PHRASE_THRESHOLDS = (200.0, 100.0)
TREE = (None, 0, 1, 1, 0, 4, 4, 0, 7, 7, 0, 10, 10)
"""Each node's parent in a tree of `forest`: a root, and four children with two leaves each."""

_NETWORKS = {"dim": 50, "learning_rate": 0.02, "negatives": 3}
METHOD_DEFAULTS: dict[str, Mapping[str, Any]] = {
    "nnse": {"epochs": 30, "penalty": 0.05},
    "sparse": {"epochs": 30, "penalty": 0.02},
    "forest": {"epochs": 30, "penalty": 0.007, "dim": 52},
    "senna": _NETWORKS,
    "global-context": {**_NETWORKS, "corrupt": "last", "senses": 3},
}
"""Where a method's defaults differ from those of `WordConfig`."""

_BY_DESCENT = (*WINDOW_METHODS, "senna", "global-context")
_METHODS_TAKING = {
    **dict.fromkeys(("loss", "subwords", "buckets", "checkpoint"), WINDOW_METHODS),
    **dict.fromkeys(("learning_rate", "negatives", "negative_power", "subsample"), _BY_DESCENT),
    **dict.fromkeys(("hidden_units", "corrupt"), ("senna", "global-context")),
    "epochs": (*_BY_DESCENT, "nnse", "sparse", "forest"),
    "penalty": ("nnse", "sparse", "forest"),
    "senses": ("global-context",),
}
"""Every method takes any setting that is not here."""


def _thresholds(given: Any) -> tuple[float, ...] | None:
    if given is None or isinstance(given, bool):
        return PHRASE_THRESHOLDS if given else None
    parts = given.split(",") if isinstance(given, str) else given
    try:
        thresholds = tuple(map(float, parts if isinstance(parts, Sequence) else [parts]))
    except (TypeError, ValueError):
        message = f"phrase thresholds must be numbers such as 200,100, got {given!r}"
        raise InputError(message) from None
    for threshold in thresholds:
        check_number("a phrase threshold", threshold, 0, 10**12)
    return thresholds


class WordSettings(WindowSettings, total=False):
    method: Annotated[
        Method,
        "skipgram (the default) is best, and cbow faster. Then four from counts, and two networks.",
    ]
    dim: Annotated[
        Dim,
        "The length of a vector. Default: 100; 50 for networks; 52, a multiple of 13, for forest.",
    ]
    epochs: Annotated[
        Epochs,
        "Default: more, the less text there is; 8 for baskets; 30 for nnse, sparse and forest.",
    ]
    learning_rate: Annotated[
        LearningRate, "The first rate, which falls to zero. Default: 0.04, or 0.02 for networks."
    ]
    window: Annotated[
        Window, "The most words on each side that are context. Default: 5, but see --corrupt."
    ]
    negatives: Annotated[
        Negatives, "Wrong words drawn for each right one. Default: 5, or 3 for networks."
    ]
    min_count: Annotated[MinCount, "How often a word must occur to get a vector. Default: 5."]
    subwords: Annotated[
        Subwords,
        "The lengths of character n-grams, which give unseen words a vector. "
        "Default: 3-6, or none for baskets and integers.",
    ]
    buckets: Annotated[
        int, Range(0, 2**30), "How many buckets subwords are hashed into. Default: two million."
    ]
    penalty: Annotated[
        float,
        Range(0, 1),
        "The higher, the more zeros. Default: 0.05 for nnse, 0.02 for sparse, 0.007 for forest.",
    ]
    hidden_units: Annotated[Dim, "The width of the networks' hidden layers. Default: 100."]
    corrupt: Annotated[
        Corrupt,
        "The word that they replace: middle (senna's default) or last, of 5 (global-context: 10).",
    ]
    senses: Annotated[
        int, Range(1, 100), "How many senses global-context gives each common word. Default: 3."
    ]
    phrases: Annotated[
        Sequence[float] | str | bool | None,
        Parser(_thresholds),
        "Join phrases first, in a pass for each of these thresholds, such as 200,100.",
    ]
    checkpoint: Annotated[
        FilePath,
        "A file to save progress in after each epoch. If it is there, training resumes from it.",
    ]


@dataclass(frozen=True, kw_only=True)
class WordConfig(WindowConfig):
    method: Method = "skipgram"
    learning_rate: float = 0.04
    subwords: tuple[int, int] | None = (3, 6)
    buckets: int = 2_000_000
    penalty: float = 0
    hidden_units: int = 100
    corrupt: Corrupt = "middle"
    senses: int = 1
    phrases: tuple[float, ...] | None = None
    checkpoint: FilePath | None = None

    def recorded(self) -> dict[str, Any]:
        values = super().recorded()
        return {name: value for name, value in values.items() if _takes(self.method, name, value)}


def _takes(method: str, name: str, value: object) -> bool:
    switched_off = name in ("subwords", "buckets") and not value
    return switched_off or method in _METHODS_TAKING.get(name, [method])


def word_config(settings: WordSettings, inherited: Mapping[str, Any], tokens: int) -> WordConfig:
    """Return the settings for a corpus of this size, or raise if they do not go together.

    Those `inherited` from an earlier model come before the defaults.
    """
    chosen: dict[str, Any] = {**inherited, **settings}
    method = chosen.get("method", WordConfig.method)
    check_loss(settings, chosen.get("loss"))
    refuse((name for name, value in settings.items() if not _takes(method, name, value)), method)
    chosen = {**METHOD_DEFAULTS.get(method, {}), **chosen}
    # A model without subwords records only that it has no buckets.
    if method not in WINDOW_METHODS or not chosen.get("subwords", chosen.get("buckets", True)):
        chosen |= {"subwords": None, "buckets": 0}
    if chosen.get("corrupt") == "last":  # The papers' windows have 5 and 10 words in all.
        chosen.setdefault("window", 4 if method == "senna" else 9)
    epochs = (5, 40) if method in WINDOW_METHODS else (2, 10)
    config = resolve(WordConfig, chosen, defaults_for_size(tokens, *epochs))

    if config.subwords and not config.buckets:
        raise InputError("subwords need buckets above 0, got buckets 0")
    if method == "forest" and config.dim % len(TREE):
        raise InputError(
            f"forest needs a dim that is a multiple of {len(TREE)}, the nodes of a tree, "
            f"such as 52 or 520, got {config.dim}"
        )
    if method in COUNT_METHODS:
        check_number(f"the dim of {method}", config.dim, 1, MAX_FACTORS, whole=True)
    return config


class PhraseSettings(TokenizerSettings, InputSettings, total=False):
    thresholds: Annotated[
        Sequence[float] | str,
        Parser(lambda given: _thresholds(given) or PHRASE_THRESHOLDS),
        "A pass is made for each. A lower one gives more phrases. Default: 200,100.",
    ]
    min_count: Annotated[MinCount, "How often a pair must occur before it scores. Default: 5."]
    threads: Threads
