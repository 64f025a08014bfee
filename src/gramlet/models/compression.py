"""The settings of `compress`, which every model that has it shares."""

from collections.abc import Collection
from typing import Annotated

from gramlet.errors import InputError, refuse
from gramlet.limits import MAX_DIM
from gramlet.settings import Dim, Epochs, Range, Seed, Size, Threads
from gramlet.sources.settings import InputSettings


class CompressionSettings(InputSettings, total=False):
    max_size: Annotated[
        Size,
        "The largest that the file may be, such as 800KB. Default for a classifier: 5MB, or 500 "
        "bytes a label if that is more.",
    ]
    max_rows: Annotated[int, Range(1, 2**62), "How many words and n-grams of a table to keep."]
    max_ngrams: Annotated[int, Range(1, 2**62), "How many of a language model's n-grams to keep."]
    dim: Annotated[
        Dim, "Reduce word vectors or a static embedding to this many dimensions, by PCA."
    ]
    bits: Annotated[
        int, Range(1, 8), "Cut each value of word vectors or a language model to this many bits."
    ]
    quantize: Annotated[bool, "False keeps the values of vectors or of a language model exact."]
    subvector_width: Annotated[
        int,
        Range(1, MAX_DIM),
        "How many numbers of a row share one byte. Default: 2; 1 for a static embedding, and "
        "4 to 8 for a paraphrase model.",
    ]
    epochs: Annotated[Epochs, "Passes over the examples, when a classifier is trained again."]
    learning_rate: Annotated[float, Range(1e-9, 50), "The rate for those passes."]
    threads: Threads
    seed: Seed


def refuse_others(
    settings: CompressionSettings, taken: Collection[str], source: object, noun: str
) -> None:
    """Raise if a model that is compressed without data got any, or settings other than `taken`."""
    if source is not None or settings.keys() & InputSettings.__annotations__:
        raise InputError("only a classifier is trained again in compression; leave out the data")
    refuse((name for name in settings if name not in taken), noun)
