"""All that a neural language model consists of, as plain data, and its file."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramlet.engine.arrays import Floats, Ints
from gramlet.formats.files import require
from gramlet.formats.native import NativeFile, Record, vocabulary_arrays
from gramlet.limits import MAX_DIM, MAX_ORDER
from gramlet.models.language.neural.settings import SIZES
from gramlet.models.language.tokens import MARKERS
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

KIND = "neural language model"

_TABLE = "network.table.weight"


class NetworkShape(NamedTuple):
    """What it takes to build a network. A size that the method does not have is 0."""

    method: str
    words: int
    dim: int
    order: int
    hidden_units: int
    leaves: Ints | None = None
    """Each word's place in hlbl's tree."""


@dataclass(frozen=True, eq=False)
class NeuralParameters:
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    """The markers, and then the words, commonest first."""
    shape: NetworkShape
    weights: dict[str, NDArray[Any]]
    """All but the table are checked only once PyTorch is needed."""
    record: Record
    file_name: str = "the model"

    @property
    def table(self) -> Floats:
        return self.weights[_TABLE]


def to_native(parameters: NeuralParameters) -> NativeFile:
    """Lay out a `neural language model`: `method`, `order`, `hidden_units` and a network.

    Its `words` are `<unk>`, `<s>`, `</s>`, and then the rest by count. For `hlbl`, `leaves` (int64)
    has each word's node in a heap.
    """
    method, _, _, order, hidden_units, leaves = parameters.shape
    description = {
        "tokenizer": asdict(parameters.tokenizer),
        "method": method,
        "order": order,
        "hidden_units": hidden_units,
        "record": parameters.record,
    }
    arrays = vocabulary_arrays("words", parameters.vocabulary) | parameters.weights
    return NativeFile(KIND, description, arrays | ({} if leaves is None else {"leaves": leaves}))


def restore(file: NativeFile) -> NeuralParameters:
    vocabulary, method = file.vocabulary("words"), file.value("method", str)
    require(vocabulary.ids(MARKERS).tolist() == [0, 1, 2], "its first words are not the markers")
    require(method in SIZES, f"it has the unknown method {method!r}")
    words, leaves = len(vocabulary), None
    table = file.array(_TABLE, np.float32, words, None)
    require(table.size and np.isfinite(table).all(), "its word vectors are not all numbers")
    sizes = {"order": (2, MAX_ORDER), "hidden_units": (1, MAX_DIM)}
    for name, (low, high) in sizes.items():
        size = file.value(name, int)
        fits = low <= size <= high if name in SIZES[method] else size == 0
        require(fits, f"its {name} is {size}")
    if method == "hlbl":
        leaves = file.array("leaves", np.int64, words)
        require((np.sort(leaves) == np.arange(words, 2 * words)).all(), "its tree is garbled")
    order, hidden_units = (int(file.description[name]) for name in sizes)
    return NeuralParameters(
        file.tokenizer(),
        vocabulary,
        NetworkShape(method, words, table.shape[1], order, hidden_units, leaves),
        {name: array for name, array in file.arrays.items() if name.startswith("network.")},
        file.record(),
    )
