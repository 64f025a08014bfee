"""The settings of document vectors."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from gramlet.errors import InputError, check_choice
from gramlet.models.words.settings import WindowSettings

Method = Literal["dbow", "dm-mean", "dm-sum", "dm-concat", "both"]

FORMATS = (".vec", ".w2v")

_DEFAULTS: dict[str, Any] = {
    "method": "dbow",
    "tokenizer": "unicode",
    "loss": "sampled",
    "dim": 100,
    "learning_rate": 0.025,
    "window": 5,
    "negatives": 5,
    "negative_power": 0.75,
    "min_count": 2,
}


@dataclass(frozen=True, kw_only=True)
class DocumentSettings(WindowSettings):
    """How to train document vectors."""

    method: Method | None = None
    """dbow (the default), a kind of dm, or both dbow and dm-mean, joined end to end."""
    train_words: bool = False
    """With dbow, train word vectors too, by skip-gram."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("method", self.method, get_args(Method))
        object.__setattr__(self, "train_words", bool(self.train_words))
        if self.train_words and (self.method or "").startswith("dm"):
            raise InputError(f"{self.method} always trains words; --train-words is for dbow")

    def completed(self) -> Self:
        return self.with_defaults(_DEFAULTS)

    def parts(self) -> list[str]:
        """Return the methods whose vectors are joined."""
        return ["dbow", "dm-mean"] if self.method == "both" else [self.method or "dbow"]
