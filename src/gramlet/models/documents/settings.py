"""The settings of document vectors."""

from collections.abc import Mapping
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
from gramlet.errors import InputError
from gramlet.settings import Dim, Epochs, MinCount, Negatives, resolve

Method = Literal["dbow", "dm-mean", "dm-sum", "dm-concat", "both"]


class DocumentSettings(WindowSettings, total=False):
    method: Annotated[
        Method, "dbow (the default), a kind of dm, or both dbow and dm-mean, joined end to end."
    ]
    train_words: Annotated[bool, "With dbow, train word vectors too, by skip-gram."]
    dim: Annotated[Dim, "The length of a vector. Default: 100."]
    epochs: Annotated[Epochs, "Passes over the text. Default: 10, or up to 120 for little text."]
    learning_rate: Annotated[LearningRate, "The first rate, which falls to zero. Default: 0.025."]
    window: Annotated[Window, "The most words on each side that are context. Default: 5."]
    negatives: Annotated[Negatives, "Wrong words drawn for each right one. Default: 5."]
    min_count: Annotated[MinCount, "How often a word must occur to be used. Default: 2."]


@dataclass(frozen=True, kw_only=True)
class DocumentConfig(WindowConfig):
    method: Method = "dbow"
    train_words: bool = False
    learning_rate: float = 0.025
    min_count: int = 2

    @property
    def parts(self) -> list[str]:
        """The methods whose vectors are joined."""
        return ["dbow", "dm-mean"] if self.method == "both" else [self.method]


def document_config(
    settings: DocumentSettings, inherited: Mapping[str, Any], tokens: int
) -> DocumentConfig:
    """Return the settings for a corpus of this size, or raise if they do not go together.

    Those `inherited` from an earlier model come before the defaults.
    """
    # Documents begin by moving all the same way, and part only once the words' rows have grown.
    # On a few thousand short texts, that takes far more than the usual limit of 40 epochs.
    most_epochs = min(max(5 * 10**6 // tokens, 40), 120)
    defaults = defaults_for_size(tokens, 10, most_epochs)
    config = resolve(DocumentConfig, settings, inherited, defaults)
    check_loss(settings, config.loss)
    if config.train_words and config.method.startswith("dm"):
        raise InputError(f"{config.method} always trains words; --train-words is for dbow")
    return config
