"""A trained CHARAGRAM or PARAGRAM-PHRASE model as plain data, and its file."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

from gramlet.embedding.tables import dense
from gramlet.engine.arrays import Floats
from gramlet.formats.files import require
from gramlet.formats.matrices import Quantized
from gramlet.formats.native import NativeFile, Record, matrix_arrays, vocabulary_arrays
from gramlet.limits import MAX_NGRAM
from gramlet.text.grams import GramRules
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary


class GramPooling(NamedTuple):
    """How the rows of a text's grams become its vector."""

    mean: bool  # True averages them, as PARAGRAM does. False sums them and adds a bias.
    tanh: bool
    sketch_size: float  # The scale of an unknown gram's vector (see `sketches`). 0 ignores it.


@dataclass(frozen=True, eq=False)
class GramParameters:
    tokenizer: Tokenizer
    gram_rules: GramRules
    pooling: GramPooling
    grams: Vocabulary
    table: Floats
    """A row for each gram. One more is the bias of a sum, or any unknown word in a mean."""
    dim: int
    """Any columns past this are padding."""
    record: Record = field(default_factory=Record)
    quantized: Quantized | None = None
    """What the file of a compressed model holds. `table` is then this, decoded."""

    def to_native(self, kind: str) -> NativeFile:
        """Lay out a `paraphrase` model.

        - `grams`: the vocabulary of character n-grams and words.
        - `shortest`, `longest`, `words`, `distinct`: the lengths of n-grams (0 for none), whether
          whole words count, and whether repeats count once.
        - `table`: a matrix with a row for each gram, and a last one: the bias, or with `mean` the
          unknown word.
        - `mean`, `tanh`: whether rows are averaged and not summed, and whether tanh follows.
        - `sketch_size`: an unknown gram's vector comes from its bytes, as `sketches.py` states.
        """
        description = {"tokenizer": asdict(self.tokenizer), "record": self.record}
        description |= self.gram_rules._asdict() | self.pooling._asdict()
        table = self.quantized or self.table[:, : self.dim]
        arrays = vocabulary_arrays("grams", self.grams) | matrix_arrays("table", table)
        return NativeFile(kind, description, arrays)

    @classmethod
    def restore(cls, file: NativeFile) -> Self:
        """Return the model in a file, having checked all that kernels will rely on."""
        rules, pooling = _fields_in(file, GramRules), _fields_in(file, GramPooling)
        in_range = 1 <= rules.shortest <= rules.longest <= MAX_NGRAM
        require(in_range or (rules.shortest, rules.longest) == (1, 0), "bad n-gram lengths")
        require(all(map(math.isfinite, pooling)), "its weights are not finite")
        grams = file.vocabulary("grams")
        stored = file.matrix("table", len(grams) + 1, None)
        table, dim = dense(stored), stored.shape[1]
        quantized = stored if isinstance(stored, Quantized) else None
        record = file.record(settings=dict, history=list)
        return cls(file.tokenizer(), rules, pooling, grams, table, dim, record, quantized)


def _fields_in(file: NativeFile, named_tuple: Any) -> Any:
    return named_tuple(*(file.value(*each) for each in named_tuple.__annotations__.items()))
