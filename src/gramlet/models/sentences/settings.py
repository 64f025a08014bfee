"""The settings of paraphrase embeddings.

Some defaults depend on how many pairs there are, on whether they are nearly all single words, and
on whether they are misspellings: pairs in most of which the words that differ are spelt much alike.

- `epochs` is 5, and up to 50 for a few pairs.
- `batch_size` is a 32nd of the pairs, from 16 to 256, or to 128 for a network. It may be 4,096.
- `learning_rate` is 0.002, or 0.004 under 5,000 pairs, and falls to zero. For misspellings it is
  0.002, and less under 2,000 pairs. It is 0.003 for `char-cnn`, and 0.01 for `char-lstm`.
- `temperature` is 0.1 for words or a network.
- `idf_power` is 0.5 for words, and 0 for misspellings.
- `whitening` is 0.5 from 5,000 pairs of sentences or 100,000 of phrases, and otherwise 0.
- `dim` is that of `pretrained` for `paragram`.
- Giving `margin` or `mining` selects the margin loss. `penalty` is on the rows that a step moves.

The preset `paper` has none of our additions, the margin loss, 300 dimensions, no limit on rows and
a constant rate of 0.001. For words it has subwords 2-6, and 50 epochs in batches of 25. For
sentences it has subwords 2-4, tanh, a penalty of 0.000001, and 10 epochs in batches of 100.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from gramlet.embedding.pretrained_setting import PretrainedSource
from gramlet.errors import InputError, refuse
from gramlet.settings import Dim, Epochs, MinCount, Range, Seed, Threads, recorded, resolve
from gramlet.sources.settings import PairSettings
from gramlet.text.settings import Subwords, TokenizerConfig, TokenizerSettings

Method = Literal["charagram", "paragram", "char-cnn", "char-lstm"]
Loss = Literal["softmax", "margin"]
Mining = Literal["max", "mix"]
Activation = Literal["linear", "tanh"]

NETWORKS = ("char-cnn", "char-lstm")


class ParaphraseSettings(TokenizerSettings, PairSettings, total=False):
    method: Annotated[
        Method,
        "charagram (the default) sums character n-grams, and paragram averages words. "
        "The others need PyTorch.",
    ]
    preset: Annotated[
        Literal["paper"],
        "Use the model and settings of Wieting et al. (2016) for whatever is not given.",
    ]
    dim: Annotated[Dim, "The length of a vector. Default: 384, or 300 for a network."]
    subwords: Annotated[Subwords, "The lengths of character n-grams. Default: 3-4."]
    activation: Annotated[Activation, "What charagram does to its sum. Default: linear."]
    loss: Annotated[
        Loss, "A softmax over the batch (the default), or a margin over one negative from it."
    ]
    temperature: Annotated[
        float, Range(0.04, 1), "The softmax divides cosines by it. Default: 0.07, or 0.1 for words."
    ]
    margin: Annotated[
        float, Range(0, 2), "How much closer than a negative a paraphrase should be. Default: 0.4."
    ]
    mining: Annotated[
        Mining, "The margin's negative: the closest (max, the default), or half the time any (mix)."
    ]
    epochs: Annotated[Epochs, "Passes over the pairs. Default: 5, or more for a few hundred."]
    batch_size: Annotated[
        int, Range(2, 4096), "Pairs in a step, each other's negatives. Default: up to 256."
    ]
    learning_rate: Annotated[
        float,
        Range(1e-9, math.inf),  # `check_combination` refuses a high one, with advice.
        "Adam's rate at the start, 1 at most. Default: 0.002 to 0.01, by method and pairs.",
    ]
    penalty: Annotated[float, Range(0, 1), "The weight of L2 regularisation. Default: 0."]
    idf_power: Annotated[
        float,
        Range(0, 4),
        "How far common n-grams start smaller and learn slower. Default: 1.5, or less for words.",
    ]
    whitening: Annotated[
        float,
        Range(0, 1),
        "From 0 to 1, how far to shrink what texts have in common. Default: 0.5 for many phrases.",
    ]
    min_count: Annotated[
        MinCount, "Learn only what occurs this often; in charagram, in this many texts. Default: 1."
    ]
    max_rows: Annotated[
        int,
        Range(1, 2**62),
        "How many of the commonest n-grams and words to learn. Default: 300,000.",
    ]
    pretrained: Annotated[PretrainedSource, "Word vectors or a static embedding to start from."]
    min_score: Annotated[
        float,
        Range(-(10**9), 10**9),
        "Where pairs have scores, use those with at least this. Default: the middle of the range.",
    ]
    threads: Annotated[
        Threads, "Default: all cores. Any number gives the same charagram or paragram model."
    ]
    seed: Seed


@dataclass(frozen=True, kw_only=True)
class ParaphraseConfig(TokenizerConfig):
    method: Method = "charagram"
    preset: Literal["paper"] | None = None
    dim: int = 384
    subwords: tuple[int, int] = (3, 4)
    activation: Activation = "linear"
    loss: Loss
    temperature: float = 0.07
    margin: float = 0.4
    mining: Mining = "max"
    epochs: int
    batch_size: int
    learning_rate: float = 0.002
    penalty: float = 0.0
    idf_power: float = 1.5
    whitening: float = 0.0
    min_count: int = 1
    max_rows: int = 300_000
    min_score: float | None = None
    threads: int | None = None
    seed: int = 0

    def recorded(self) -> dict[str, Any]:
        """Return the values that this method and this loss use, for the model's file."""
        unused = _UNUSED[self.method] + _UNUSED[self.loss]
        return {name: value for name, value in recorded(self).items() if name not in unused}


_FOR_TABLES = ("subwords", "activation", "idf_power", "whitening", "pretrained", "max_rows")
_UNUSED = {  # By method and by loss, the settings that have no effect.
    **dict.fromkeys(NETWORKS, _FOR_TABLES),
    "charagram": (),
    "paragram": ("subwords", "activation"),
    "margin": ("temperature",),
    "softmax": ("margin", "mining"),
}
_PAPER = {"dim": 300, "learning_rate": 0.001, "idf_power": 0.0, "whitening": 0.0}
_PAPER_WORDS = {"subwords": (2, 6), "batch_size": 25, "epochs": 50}
_PAPER_SENTENCES = {"subwords": (2, 4), "batch_size": 100, "epochs": 10, "penalty": 1e-6}
_WORDS = {"idf_power": 0.5, "whitening": 0.0, "temperature": 0.1}
_NETWORK = {"dim": 300, "temperature": 0.1}
_NETWORK_RATES = {"char-cnn": 0.003, "char-lstm": 0.01}
_MANY_PAIRS = 5000
# On the STS benchmark's dev file, whitening cost 0.6 points after PPDB's phrase file alone, but
# gained 1.2 after 178,000 pairs of phrases and 2.0 after 365,000. After sentences it gained 0.6.
_MANY_PHRASES = 100_000


def check_combination(settings: ParaphraseSettings) -> None:
    """Raise if settings cannot work together. It needs no data, so it can be done first."""
    method, loss = settings.get("method", ParaphraseConfig.method), _loss_of(settings)
    if (rate := settings.get("learning_rate", 0)) > 1:
        advice = f"try a learning rate of {ParaphraseConfig.learning_rate}"
        raise InputError(
            f"learning_rate (--learning-rate) must be 1 at most, got {rate:g}; {advice}"
        )
    if method == "charagram" and not settings.get("subwords", True):
        raise InputError("charagram needs subwords; for words alone, give --method paragram")
    if settings.get("whitening") and settings.get("activation") == "tanh":
        raise InputError("whitening needs --activation linear")
    refuse((name for name in _UNUSED[method] if name in settings), method)
    refuse((name for name in _UNUSED[loss] if name in settings), f"the {loss} loss")


def paraphrase_config(
    settings: ParaphraseSettings,
    pairs: int,
    *,
    of_words: bool,
    of_sentences: bool = False,
    of_spellings: bool = False,
) -> ParaphraseConfig:
    """Return the settings with the defaults for this many pairs, of single words or of phrases."""
    method = settings.get("method", ParaphraseConfig.method)
    largest = 128 if method in NETWORKS else 256
    batch_size = settings.get("batch_size", min(max(pairs // 32, 16), largest))
    defaults: dict[str, object] = {"loss": _loss_of(settings), "batch_size": batch_size}
    defaults["epochs"] = min(max(160 * batch_size // pairs, 5), 50)  # About 160 steps, or more.
    if pairs < _MANY_PAIRS:
        defaults["learning_rate"] = 2 * ParaphraseConfig.learning_rate
    elif settings.get("activation") != "tanh" and (of_sentences or pairs >= _MANY_PHRASES):
        defaults["whitening"] = 0.5
    if method in NETWORKS:
        defaults |= _NETWORK | {"learning_rate": _NETWORK_RATES[method]}
    elif of_words:
        defaults |= _WORDS
    if of_spellings and method == "charagram":
        # The rarest n-grams are then the mistakes, so they must not count for the most. Spelling
        # alone is already a good guide, and a few pairs should move the model little from it.
        rate = ParaphraseConfig.learning_rate * min(pairs / 2000, 1) ** 0.5
        defaults |= {"idf_power": 0.0, "whitening": 0.0, "learning_rate": rate}
    if "preset" in settings:
        defaults |= _PAPER | (_PAPER_WORDS if of_words else _PAPER_SENTENCES)
        defaults["max_rows"] = 2**31 - 2
        if method == "charagram" and not of_words and not settings.get("whitening"):
            defaults["activation"] = "tanh"
    return resolve(ParaphraseConfig, settings, defaults)


def _loss_of(settings: ParaphraseSettings) -> Loss:
    """Return the loss that is named, or else the one that the other settings imply."""
    as_in_paper = "preset" in settings and "temperature" not in settings
    implies_margin = as_in_paper or "margin" in settings or "mining" in settings
    return settings.get("loss", "margin" if implies_margin else "softmax")
