"""Everything that a trained classifier is, as plain data."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.folding import folded
from gramlet.embedding.huffman import NO_TREE
from gramlet.embedding.output_layer import ALL_LOSSES, OutputLayer
from gramlet.embedding.tables import dense, padded_copy
from gramlet.engine.arrays import Bytes, Doubles, Floats, Ids
from gramlet.formats.fasttext import Arguments
from gramlet.formats.matrices import Matrix
from gramlet.formats.native import Record
from gramlet.models.classifier.held_out import HeldOut
from gramlet.models.classifier.settings import AnyLoss, ClassifierSettings, Preset
from gramlet.sources.settings import InputSettings
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gramlet.embedding.static import StaticParameters

LABEL_PREFIX = "__label__"


class Tuning(NamedTuple):
    """The outcome of a search for settings."""

    trials: int
    valid_precision: float


class Seen(NamedTuple):
    """Marks of the training texts, which `seen.py` explains."""

    bits: Bytes
    """Those of the first slots. Keeping fewer keeps a random sample of the texts."""
    slots: int


class Grading(NamedTuple):
    """The grades that a regressor was trained on. Its scores are standard deviations of those."""

    mean: float
    deviation: float
    lowest: float
    highest: float

    def scores(self, grades: Doubles) -> Doubles:
        return (grades - self.mean) / self.deviation

    def values(self, scores: Doubles) -> Doubles:
        return np.clip(self.mean + self.deviation * scores, self.lowest, self.highest)


@dataclass(frozen=True, eq=False)
class ClassifierParameters:
    """A text's vector pools the rows of its features, and goes through any `hidden` layers.

    A label's score is then `scale` times its output row times that vector, plus the biases.
    A regressor has a single label, whose score its `grading` turns into a value.
    """

    features: Features
    labels: Vocabulary
    table: Matrix
    """A row for each feature. Columns past `dim` are padding."""
    output: Matrix
    loss: AnyLoss
    tree: Ids = field(default_factory=lambda: NO_TREE)
    scale: float = 1.0
    bias: float = 0.0
    curve: tuple[float, ...] = ()
    """Where given, this takes the place of `scale`, which is then only its typical slope.
    A clustered tree keeps its `scale`, and has here a slope and a shift for a leaf's log odds, and
    then 1 if its labels exclude each other, or else 0."""
    label_biases: Floats | None = None
    """Added to each label's score. In a linear model, they are the logarithms of class weights."""
    hidden: tuple[tuple[Floats, Floats], ...] = ()
    """The weights and biases of each ReLU layer of a deep averaging network."""
    squared_gradients: Floats | None = None
    """Adagrad's sum for each row: further training resumes from it."""
    examples: int = 0
    """How many texts it has been trained on, or 0 where its file does not tell."""
    inherited: ClassifierSettings = field(default_factory=lambda: ClassifierSettings())
    """The defaults for further training."""
    columns: InputSettings = field(default_factory=lambda: InputSettings())
    """The columns that it was trained on, which are the defaults for other tables."""
    label_prefix: str = LABEL_PREFIX
    """What a fastText file puts before the labels: empty if they have kept a custom prefix."""
    fasttext_header: tuple[Arguments, int] | None = None
    """If it came from a fastText file, the arguments and the count of tokens to write back."""
    tuning: Tuning | None = None
    threshold: float = 0.0
    """The probability that a label must reach, where a caller gives no other."""
    precision: float | None = None
    """What the threshold was chosen to reach."""
    held_out: HeldOut | None = None
    seen: Seen | None = None
    grading: Grading | None = None
    static: "StaticParameters | None" = None
    """Only until it is trained: an embedding to learn from, as `transfer.py` explains."""
    record: Record = field(default_factory=lambda: Record())

    @property
    def dim(self) -> int:
        return int(self.output.shape[1])

    @property
    def preset(self) -> Preset:
        return "fasttext" if self.features.pooling == "mean" else "gramlet"

    @property
    def is_multi_label(self) -> bool:
        """Whether each label is judged apart from the others, so that a text may get several."""
        if self.has_clustered_tree:
            return not self.curve[2]
        return self.loss == "one-vs-all"

    @property
    def has_clustered_tree(self) -> bool:
        """Whether like labels are neighbours in its tree, as `label_tree.py` explains."""
        return self.loss == "hierarchical" and bool(self.curve)

    @property
    def frequencies(self) -> Doubles:
        """The share of the training texts that had each label."""
        texts = self.examples or self.labels.counts.sum(dtype=np.float64)
        return np.minimum(self.labels.counts / max(float(texts), 1), 1)

    def for_ranking(self) -> Self:
        """Return parameters that give the same labels sooner, but other vectors; or else these."""
        if self.hidden or (scores := folded(self.table, self.output)) is None:
            return self
        return replace(self, table=scores, output=np.eye(self.output.shape[0], dtype=np.float32))

    def layer(self) -> OutputLayer:
        scale = 1 if self.curve and not self.has_clustered_tree else self.scale
        weights = padded_copy(dense(self.output) * np.float32(scale))
        biases = np.full(len(weights), self.bias, np.float32)
        if self.label_biases is not None:
            biases += self.label_biases
        curve = np.array(self.curve, np.float32)
        return OutputLayer(ALL_LOSSES.index(self.loss), weights, biases, self.tree, curve)
