"""What evaluating a classifier returns."""

from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from gramlet.display.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class LabelFigures:
    precision: float | None  # None where the label was never predicted
    recall: float | None  # None where no example has it
    f1: float
    examples: int


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str
    count: int


@dataclass(frozen=True)
class CalibrationBin:
    """Texts whose likeliest labels have about the same probability."""

    probability: float  # their mean
    accuracy: float
    examples: int


@dataclass(frozen=True)
class Evaluation(Shown):
    """Figures for the `k` likeliest labels of each text that reach `threshold`."""

    examples: int
    k: int
    """-1 where a multi-label model gives every label that reaches the threshold."""
    threshold: float
    precision: float | None
    """Right labels among those predicted, for out-of-scope texts too, or None if there are none."""
    recall: float
    """Right labels predicted, among all that the examples have, unknown to the model or not."""
    micro_f1: float
    """The harmonic mean of `precision` and `recall`."""
    macro_f1: float
    """The mean of the labels' own F1, in which a rare label counts as much as a common one."""
    answered: float
    """The share of texts that got any label."""
    calibration_error: float
    """The mean gap between the top probability and how often it is right, over 15 bins."""
    labels: dict[str, LabelFigures]
    confusions: list[Confusion]
    """The wrong first answers, commonest first."""
    unknown_labels: list[str]
    """Labels of the examples that the model does not have."""
    out_of_scope: int | None = None
    rejected: int | None = None
    """How many of the out-of-scope texts got no label."""
    best_threshold: float | None = None
    """For a multi-label model, the threshold with the highest micro F1. The next two are at it."""
    best_micro_f1: float | None = None
    best_macro_f1: float | None = None
    trained_on: float | None = None
    """About what share of the texts the model was trained on, or None if it cannot tell."""
    calibration: list[CalibrationBin] = field(default_factory=list)
    """The bins behind `calibration_error` that hold any text."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(Evaluation(*(getattr(self, each.name) for each in fields(Evaluation))))

    def plot_confusions(self, top: int = 20, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the confusion matrix on matplotlib's axes, new ones by default, and return them.

        Args:
            top: The most labels to draw. Those of the commonest confusions are chosen.

        Example:
            >>> model = gramlet.Classifier.train(gramlet.sample.TRAIN)
            >>> model.evaluate(gramlet.sample.TEST).plot_confusions().figure.savefig("matrix.png")
        """
        from gramlet.display import plots

        return plots.confusions(self, top, ax)

    def plot_calibration(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw how often the likeliest label is right against its probability, and return the axes.

        Example:
            >>> model = gramlet.Classifier.train(gramlet.sample.TRAIN)
            >>> model.evaluate(gramlet.sample.TEST).plot_calibration().figure.savefig("bins.png")
        """
        from gramlet.display import plots

        return plots.calibration(self, ax)

    def _repr_html_(self) -> str:
        from gramlet.display.pages import evaluation_page

        return evaluation_page(self)

    def _rows(self) -> list[tuple[str, dict[str, Any]]]:
        return [(label, vars(figures)) for label, figures in self.labels.items()]
