"""The two presets of the linear classifier, and the values that training runs with.

In the `gramlet` preset, a feature seen `n` times in a text weighs `1 + ln n`, a subword 0.3 times
its word, and the weights are scaled to unit length. Word n-grams mark both ends of the text, and of
the 4,294,967,295 buckets only those that are seen get a row. Right answers must win by a margin.
With up to 16 labels, features that say more about the label learn faster. The rarest features are
left out, to keep the table to the largest of 135 MB, 4 bytes a token and 8 rows a label. The loss
is one-vs-all if over 1% of the texts have several labels or none.

The `fasttext` preset is fastText's model. Its training differs in ways that leave accuracy as it
is: examples are shuffled, n-gram rows start at zero, errors under 0.02 are sampled instead of all
applied, and one-vs-all caps its summed error.

`class_weights` multiply each label's odds in the `gramlet` preset. The `fasttext` preset and the
hierarchical loss weigh the examples instead.
"""

from dataclasses import dataclass, replace
from typing import cast

from gramlet.embedding.pretrained import Pretrained
from gramlet.embedding.pretrained_setting import PretrainedSource, pretrained_name
from gramlet.errors import InputError, check_choice, check_number, refuse
from gramlet.formats.suffixes import is_foreign
from gramlet.limits import MAX_BUCKETS
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.models.classifier.settings import (
    DEEP_LOSSES,
    DEEP_NOUN,
    AnyLoss,
    ClassifierSettings,
    Loss,
    Preset,
    check_output,
)
from gramlet.paths import FilePath
from gramlet.settings import check_agreement, resolve
from gramlet.text.settings import TokenizerConfig

MANY_LABELS = 1000
"""Past this many, the loss may be a quicker one, and a tree has like labels as neighbours."""

# The sampled loss is often the more accurate below this, but predicts by scoring every label.
_MOST_SAMPLED = 10_000


@dataclass(frozen=True, kw_only=True)
class _SharedConfig(TokenizerConfig):
    loss: AnyLoss | None = None  # None leaves it to the examples.
    epochs: int = 10
    min_count: int = 1
    weight_decay: float = 0.0
    class_weights: dict[str, float] | str | None = None
    pretrained: PretrainedSource | None = None
    patience: int = 3
    threads: int | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class ClassifierConfig(_SharedConfig):
    """The defaults are those of the gramlet preset."""

    preset: Preset = "gramlet"
    dim: int | None = None  # None leaves it to the number of labels.
    learning_rate: float = 3.0
    word_ngrams: int = 2
    subwords: tuple[int, int] | None = (3, 5)
    buckets: int = MAX_BUCKETS
    negatives: int = 5
    dropout: float = 0.5


@dataclass(frozen=True, kw_only=True)
class DeepConfig(_SharedConfig):
    hidden_layers: int
    dim: int = 100
    learning_rate: float = 0.003
    dropout: float = 0.3


PRESETS = {
    "gramlet": ClassifierConfig(),
    "fasttext": ClassifierConfig(
        preset="fasttext",
        tokenizer="whitespace",
        loss="softmax",
        dim=100,
        epochs=5,
        learning_rate=0.1,
        word_ngrams=1,
        subwords=None,
        buckets=2_000_000,
        dropout=0.0,
    ),
}

REGRESSOR = ClassifierConfig(loss="squared", epochs=6, learning_rate=0.06)
"""These were chosen on validation cuts of sentences and of whole reviews."""


def defaults_for(preset: Preset, loss: AnyLoss | None) -> ClassifierConfig:
    return REGRESSOR if loss == "squared" else PRESETS[preset]


def linear_config(settings: ClassifierSettings) -> ClassifierConfig:
    preset = defaults_for(settings.get("preset", "gramlet"), settings.get("loss"))
    rate = _learning_rate(settings, 50, preset.learning_rate)
    config = resolve(ClassifierConfig, {"learning_rate": rate}, settings, vars(preset))
    if not config.subwords and config.word_ngrams == 1:
        return replace(config, buckets=0)
    if not config.buckets:
        raise InputError("word n-grams and subwords need buckets above 0, got buckets 0")
    if config.preset == "fasttext":
        check_number("buckets", config.buckets, 1, 2**30, whole=True)
    return config


def deep_config(settings: ClassifierSettings) -> DeepConfig:
    rate = _learning_rate(settings, 1, DeepConfig.learning_rate)
    check_choice("with hidden layers, loss", settings.get("loss"), DEEP_LOSSES)
    linear = "preset", "word_ngrams", "subwords", "buckets", "negatives"
    refuse(filter(settings.get, linear), DEEP_NOUN)
    return resolve(DeepConfig, {"learning_rate": rate}, settings)


def _learning_rate(settings: ClassifierSettings, highest: float, usual: float) -> float:
    rate = settings.get("learning_rate", usual)
    try:
        check_number("learning_rate", rate, 1e-9, highest)
    except InputError as error:
        raise InputError(f"{error}; try a learning rate of {usual}") from None
    return float(rate)


def settings_for_file(settings: ClassifierSettings, path: FilePath | None) -> ClassifierSettings:
    """Return `settings` with the preset that a file's format implies, if it can hold the model."""
    if is_foreign(path):
        settings = ClassifierSettings(preset="fasttext") | settings
    config = linear_config(settings)
    check_output(path, config.preset, config.tokenizer, config.drop_punctuation)
    return settings


def settings_for_labels(
    settings: ClassifierSettings, labels: int, texts: int
) -> ClassifierSettings:
    """Return `settings` with a quicker loss, if scoring every label for every text takes too long.

    The bar is at some minutes of training on one core.
    """
    if "loss" in settings or labels <= MANY_LABELS or labels * texts <= 5 * 10**8:
        return settings
    if settings.get("preset") == "fasttext":
        return ClassifierSettings(loss="hierarchical") | settings
    # Narrower rows leave room for the many features that it takes to tell so many labels apart.
    if labels > _MOST_SAMPLED:
        # With Adagrad's two columns, a row is 128 wide.
        return ClassifierSettings(loss="hierarchical", dim=126) | settings
    return ClassifierSettings(loss="sampled", negatives=23, dim=128) | settings


def settings_after(
    settings: ClassifierSettings, earlier: ClassifierParameters
) -> ClassifierSettings:
    """Return `settings` with what an earlier model fixes, and its own for those not given."""
    features, tokenizer = earlier.features, earlier.features.tokenizer
    fixed = ClassifierSettings(
        preset=earlier.preset,
        tokenizer=tokenizer.name,
        drop_punctuation=tokenizer.drop_punctuation,
        subwords=features.subwords,
        word_ngrams=features.word_ngrams if features.buckets else 1,
        buckets=features.buckets,
        loss=cast(Loss, earlier.loss),
        dim=earlier.dim,
    )
    check_agreement(settings, {**fixed, "user_dictionary": None}, "the model to be trained further")
    return earlier.inherited | settings | fixed


def settings_on(settings: ClassifierSettings, pretrained: Pretrained) -> ClassifierSettings:
    """Return `settings` with what pretrained vectors fix."""
    name = pretrained_name(settings["pretrained"])
    if pretrained.static:
        if settings.get("preset") == "fasttext":
            raise InputError(
                f"{name} is a static embedding, which the fasttext preset and fastText's formats "
                "cannot use; save as .gramlet, with the default preset"
            )
        return settings
    if linear_config(settings).loss == "squared":
        raise InputError(f"{name} holds word vectors, but a regressor needs a static embedding")
    features, fixed = pretrained.features, ClassifierSettings(dim=pretrained.table.shape[1])
    if features.subwords and settings.get("subwords", features.subwords):
        fixed |= {"subwords": features.subwords, "buckets": features.buckets}
    check_agreement(settings, fixed, name)
    return settings | fixed
