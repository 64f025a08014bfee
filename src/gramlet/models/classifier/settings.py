"""The settings that a classifier's training takes. `config.py` fills in their defaults."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from gramlet.embedding.pretrained_setting import PretrainedSource
from gramlet.errors import InputError, check_number
from gramlet.formats.suffixes import is_foreign, output_format
from gramlet.limits import MAX_BUCKETS, MAX_NGRAM
from gramlet.paths import FilePath
from gramlet.settings import (
    Dim,
    Dropout,
    Epochs,
    MinCount,
    Negatives,
    Parser,
    Patience,
    Range,
    Seed,
    Threads,
    checked,
)
from gramlet.sources.settings import INPUT, InputSettings
from gramlet.text.settings import Subwords, TokenizerName, TokenizerOptions

Preset = Literal["gramlet", "fasttext"]
Loss = Literal["softmax", "hierarchical", "sampled", "one-vs-all"]
AnyLoss = Literal[Loss, "squared"]
"""The last is that of a regressor."""

DEEP_LOSSES = "softmax", "one-vs-all"
NOUN, DEEP_NOUN = "a classifier", "a classifier with hidden layers"
REGRESSOR_NOUN = "a regressor"
FORMATS = ".bin", ".ftz"


def _class_weights(given: Any) -> dict[str, float] | str:
    if isinstance(given, str) and given == "balanced":
        return given
    try:
        is_text = isinstance(given, str)
        pairs = [pair.rsplit("=", 1) for pair in given.split(",")] if is_text else given.items()
        weights = {str(label).strip(): float(weight) for label, weight in pairs}
    except (AttributeError, TypeError, ValueError):
        message = f"class weights must be balanced or like spam=5,other=0.5, got {given!r}"
        raise InputError(message) from None
    for label, weight in weights.items():
        check_number(f"the class weight of {label!r}".replace("_", " "), weight, 0, 10**9)
    return weights


class ClassifierSettings(TokenizerOptions, InputSettings, total=False):
    """A default in parentheses is that of the fasttext preset."""

    tokenizer: Annotated[TokenizerName, "How to split text. Default: unicode (whitespace)."]
    preset: Annotated[
        Preset,
        "gramlet (the default) is accurate with no tuning. fasttext is fastText's own model.",
    ]
    hidden_layers: Annotated[
        int,
        Range(0, 20),
        "Train a deep averaging network instead. Its defaults: dim 100, rate 0.003, dropout 0.3.",
    ]
    loss: Annotated[
        Loss,
        "Default: softmax, or one-vs-all for texts with several labels (softmax). "
        "With thousands of labels and many texts, sampled, and past 10,000 labels hierarchical "
        "(hierarchical).",
    ]
    dim: Annotated[
        Dim, "The length of a text's vector. Default: the number of labels, up to 256 (100)."
    ]
    epochs: Annotated[Epochs, "Passes over the examples. Default: 10 (5)."]
    # Its range, and the advice for a rate outside it, depend on the model: see `config.py`.
    learning_rate: Annotated[float, "Default: 3, with Adagrad (0.1, falling to zero)."]
    word_ngrams: Annotated[
        int, Range(1, MAX_NGRAM), "The longest run of words that is a feature. Default: 2 (1)."
    ]
    subwords: Annotated[
        Subwords, "The lengths of character n-grams, such as 3-6. Default: 3-5 (none)."
    ]
    min_count: Annotated[
        MinCount, "How often a word must occur to get a row of its own. Default: 1."
    ]
    buckets: Annotated[
        int,
        Range(0, MAX_BUCKETS),
        "How many buckets n-grams are hashed into. Default: four billion (two million).",
    ]
    negatives: Annotated[
        Negatives, "Wrong labels drawn for each right one, with the sampled loss. Default: 5."
    ]
    dropout: Annotated[
        Dropout, "The share of a text's features left out at each visit. Default: 0.5 (0)."
    ]
    weight_decay: Annotated[
        float,
        Range(0, 0.5),
        "The share by which a row shrinks whenever it is trained, such as 0.0001. Default: 0.",
    ]
    class_weights: Annotated[
        Mapping[str, float] | str,
        Parser(_class_weights),
        "balanced, or weights for some labels, such as spam=5,other=0.5.",
    ]
    pretrained: Annotated[
        PretrainedSource,
        "A static embedding to learn from, which helps most with few examples: a file, a folder or "
        "hf://owner/name. Or word vectors to start from.",
    ]
    trust_labels: Annotated[
        bool, "Train even on labels that look like ids, decimal numbers or lists of tags."
    ]
    patience: Patience
    threads: Annotated[
        Threads,
        "Default: all cores. One seed gives the same model on any number of threads, but with the "
        "fasttext preset or hidden layers only on one.",
    ]
    seed: Seed


class RegressorSettings(TokenizerOptions, InputSettings, total=False):
    label_column: Annotated[
        str, INPUT, "The column of a table that holds the grades. Default: score or label."
    ]
    epochs: Annotated[Epochs, "Passes over the examples. Default: 6."]
    learning_rate: Annotated[float, "Default: 0.06, with Adagrad, on any scale of grades."]
    word_ngrams: Annotated[
        int, Range(1, MAX_NGRAM), "The longest run of words that is a feature. Default: 2."
    ]
    subwords: Annotated[Subwords, "The lengths of character n-grams, such as 3-6. Default: 3-5."]
    min_count: Annotated[
        MinCount, "How often a word must occur to get a row of its own. Default: 1."
    ]
    dropout: Annotated[
        Dropout, "The share of a text's features left out at each visit. Default: 0.5."
    ]
    pretrained: Annotated[
        PretrainedSource, "A static embedding to learn from: a file, a folder or hf://owner/name."
    ]
    patience: Patience
    threads: Annotated[Threads, "Default: all cores. Any number gives the same model."]
    seed: Seed


def check_output(
    path: FilePath | None, preset: str, tokenizer: str, drop_punctuation: bool
) -> None:
    """Raise unless the format that `path` names can hold such a linear classifier."""
    output_format(path or "", NOUN, FORMATS)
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


def inheritable(used: Mapping[str, object]) -> ClassifierSettings:
    """Return those of a model's settings that further training keeps unless it is given others."""
    names = "epochs", "learning_rate", "dropout", "weight_decay", "negatives", "min_count"
    kept = used.keys() & {*names, "class_weights"}
    return checked(ClassifierSettings, {name: used[name] for name in kept})
