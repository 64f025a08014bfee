"""A trained character encoder as plain data, and its file."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from numpy.typing import NDArray

from gramlet.formats.files import require
from gramlet.formats.native import NativeFile, Record, vocabulary_arrays
from gramlet.limits import MAX_DIM
from gramlet.networks.characters import GRAM_RULES, EncoderShape
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class CharacterParameters:
    """A model with further layers above the encoder adds their sizes in a subclass."""

    tokenizer: Tokenizer
    shape: EncoderShape
    grams: Vocabulary
    weights: dict[str, NDArray[Any]]
    record: Record

    @property
    def dim(self) -> int:
        return self.shape.dim

    def to_native(self, kind: str, **own_fields: object) -> NativeFile:
        """Lay out a `neural paraphrase` model or a `tagger`.

        Both have `method`, `dim`, `character_dim`, a network and the vocabulary `grams`. Gram `i`
        has row `i + 1`, and row 0 is any unknown one. A tagger adds `tags`, `tag_column` and
        `hidden_units`.
        """
        description = {"tokenizer": asdict(self.tokenizer), "record": self.record}
        arrays = vocabulary_arrays("grams", self.grams) | self.weights
        return NativeFile(kind, description | self.shape._asdict() | own_fields, arrays)

    @classmethod
    def restore(cls, file: NativeFile, **own_fields: Any) -> Self:
        """Return a file's contents. The weights are checked when a network is made of them."""
        require((method := file.value("method", str)) in GRAM_RULES, f"its method is {method!r}")
        return cls(
            file.tokenizer(),
            EncoderShape(method, size_in(file, "dim"), size_in(file, "character_dim")),
            file.vocabulary("grams"),
            {name: array for name, array in file.arrays.items() if name.startswith("network.")},
            file.record(settings=dict, history=list),
            **own_fields,
        )


def size_in(file: NativeFile, name: str) -> int:
    """Return the checked width of a layer."""
    require(1 <= (size := file.value(name, int)) <= MAX_DIM, f"its {name} is {size}")
    return size
