"""How well predicted labels or values match the right ones."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramlet.display.shown import Shown
from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import Doubles, Flags, Ids, Ints, offsets_of, ragged_take
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import map_in_order, thread_count
from gramlet.errors import InputError, check_number
from gramlet.protocols import RanksLabels
from gramlet.sources.batch import TextBatch
from gramlet.text.label_spelling import respelt
from gramlet.text.tallies import tally_of
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CALIBRATION_BINS = 15
_FIRST_WIDTH = 16
_LOWEST_THRESHOLD = 0.01  # The search for the best F1 goes no lower.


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


@dataclass(frozen=True)
class ValueEvaluation(Shown):
    """How near a regressor's values are to the grades. A correlation is None unless both vary."""

    examples: int
    spearman: float | None
    """The correlation of their ranks: 1 if the texts are put in the right order."""
    pearson: float | None
    rmse: float
    """The root of the mean squared error, in the grades' own unit."""
    baseline_rmse: float
    """That of always guessing the mean of the training grades."""
    mean_error: float
    """Above zero if the values are too high on the whole."""
    trained_on: float | None = None
    """About what share of the texts the model was trained on, or None if it cannot tell."""

    @classmethod
    def of(cls, values: Doubles, grades: Doubles, mean: float) -> "ValueEvaluation":
        rmse, baseline = (float(np.mean((each - grades) ** 2) ** 0.5) for each in (values, mean))
        correlations = spearman(values, grades), pearson(values, grades)
        return cls(len(grades), *correlations, rmse, baseline, float(np.mean(values - grades)))

    def as_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(ValueEvaluation)}


def pearson(first: Doubles, second: Doubles) -> float | None:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else None


def spearman(first: Doubles, second: Doubles) -> float | None:
    return pearson(_ranks(first), _ranks(second))


def _ranks(values: Doubles) -> Doubles:
    """Equal values share the mean of their ranks."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Doubles = (np.cumsum(counts) - counts / 2)[levels]
    return ranks


class Answers(NamedTuple):
    """A model's `k` answers for each text, with no threshold, beside the texts' own labels."""

    predicted: Ids
    probabilities: NDArray[np.float64]
    right: Flags
    known: Flags  # whether the text has a feature that the model knows
    gold: Ints
    gold_offsets: Ints

    def among(self, kept: Flags) -> "Answers":
        """Return the answers for some of the texts, which include all that have a label."""
        rows = self.predicted[kept], self.probabilities[kept], self.right[kept], self.known[kept]
        return Answers(*rows, self.gold, self.gold_offsets[np.append(True, kept)])

    def first(self, k: int) -> "Answers":
        """Return the `k` likeliest answers for each text."""
        return Answers(
            self.predicted[:, :k], self.probabilities[:, :k], self.right[:, :k], *self[3:]
        )

    def accuracy(self) -> float:
        """Return the share of the labelled texts whose likeliest label is right."""
        return int(self.right[:, 0].sum()) / max(
            int(np.count_nonzero(np.diff(self.gold_offsets))), 1
        )


def answers_of(ranking: Ranking, gold: Ints, gold_offsets: Ints) -> Answers:
    """Return a ranking beside each text's own labels, which are in the model's numbers."""
    texts = np.arange(len(ranking.known), dtype=np.int64)
    # A (text, label) pair is packed into one number, so that pairs can be sorted and searched.
    pairs = tally_of(np.repeat(texts, np.diff(gold_offsets)) << 32 | gold).keys
    given = texts[:, None] << 32 | ranking.labels
    right = np.append(pairs, -2)[np.searchsorted(pairs, given)] == given
    offsets = offsets_of(np.bincount(pairs >> 32, minlength=len(texts)))
    return Answers(*ranking[:2], right, ranking.known, pairs & 0xFFFFFFFF, offsets)


def joined(parts: list[Answers]) -> Answers:
    """Return the answers of several parts as one. Narrower rows are filled with no answer."""
    width = max(part.predicted.shape[1] for part in parts)

    def stacked(tables: Iterable[NDArray[Any]], filler: int) -> NDArray[Any]:
        gaps = ((table, ((0, 0), (0, width - table.shape[1]))) for table in tables)
        return np.concatenate([np.pad(*gap, constant_values=filler) for gap in gaps])

    predicted, probabilities, right, known, gold, offsets = zip(*parts, strict=True)
    rows = stacked(predicted, -1), stacked(probabilities, 0), stacked(right, 0)
    sizes = np.concatenate([np.diff(each) for each in offsets])
    return Answers(*rows, np.concatenate(known), np.concatenate(gold), offsets_of(sizes))


def check_decision(k: int | None, threshold: float | None, precision: float | None) -> None:
    """Raise unless these settings can say which labels a text gets."""
    if k is not None and operator.index(k) < 1 and k != -1:
        raise InputError(f"k must be at least 1, or -1 for every label, got {k}")
    check_number("threshold", threshold, 0, 1)
    check_number("precision", precision, 0, 1)
    if threshold and precision is not None:
        raise InputError("give either a threshold or a precision to find one for, not both")


def evaluate_labels(
    model: RanksLabels,
    batches: Iterable[TextBatch],
    *,
    k: int | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    out_of_scope: Iterable[Texts] | None = None,
    multi_label: bool = False,
    threads: int | None = None,
) -> Evaluation:
    """Return the figures at `threshold`, or at the lowest threshold that reaches `precision`."""
    check_decision(k, threshold, precision)
    if threshold is None:
        threshold = model.threshold if precision is None else 0.0
    numbers = {name: number for number, name in enumerate(model.labels)}
    count, lowest = len(numbers), min(threshold or 1, _LOWEST_THRESHOLD)

    def rank(texts: Texts) -> Ranking:
        if k is not None or not multi_label:
            return model._rank(texts, k or 1, 0.0, threads)
        # Every label of every text would not fit in memory, and only the likeliest can pass.
        ranking = model._rank(texts, width := min(_FIRST_WIDTH, count), 0.0, threads)
        while width < count and (ranking.probabilities[ranking.known, -1] >= lowest).any():
            ranking = model._rank(texts, width := min(4 * width, count), 0.0, threads)
        return ranking

    answers = _answer(rank, batches, numbers, threads)
    if not (answers.gold < count).any():
        theirs, ours = list(numbers)[count:][:3], list(model.labels)[:3]
        raise InputError(
            f"the model has none of these texts' labels, such as {theirs}; its own are such as "
            f"{ours}, so check --label-column and --label-separator"
        )
    strays = None if out_of_scope is None else list(map(rank, out_of_scope))
    return evaluation_of(
        answers, list(numbers), count, multi_label, k, threshold, precision, strays
    )


def evaluation_of(
    answers: Answers,
    names: list[str],
    model_labels: int,
    multi_label: bool,
    k: int | None,
    threshold: float,
    precision: float | None,
    strays: list[Ranking] | None = None,
) -> Evaluation:
    """Return the figures of some answers. `strays` are those for texts that are out of scope."""
    decides = bool(threshold) or precision is not None
    every = multi_label and k is None and decides
    width = model_labels if k == -1 or (multi_label and k is None) else k or 1
    # An out-of-scope text is one with no right label, so any answer to it is wrong.
    no_gold = (
        answers_of(each, answers.gold[:0], np.zeros(len(each.known) + 1, np.int64))
        for each in strays or ()
    )
    both = joined([answers, *no_gold]).first(width)
    inside, best = len(answers.known), None
    if multi_label:
        best = _figures(both, inside, names, model_labels, _best_threshold(both))
    if not decides:
        # With no threshold, a text to which no label applies cannot be answered rightly.
        kept = (np.diff(both.gold_offsets) > 0) | (np.arange(len(both.known)) >= inside)
        inside, both = int(kept[:inside].sum()), both.among(kept).first(width if k else 1)
    if precision is not None:
        threshold = threshold_for(both, precision, may_be_zero=not every)
    figures = _figures(both, inside, names, model_labels, threshold)
    if best:
        figures = replace(
            figures,
            k=-1 if every else figures.k,
            best_threshold=best.threshold,
            best_micro_f1=best.micro_f1,
            best_macro_f1=best.macro_f1,
        )
    if strays is None:
        return figures
    rejected = ~_passing(both, threshold)[inside:, 0]
    return replace(figures, out_of_scope=len(rejected), rejected=int(rejected.sum()))


def _passing(answers: Answers, threshold: float) -> Flags:
    """Return which of the answers `predict` would give at `threshold`."""
    passed: Flags = (answers.probabilities >= threshold) & (answers.predicted >= 0)
    return passed & (answers.known[:, None] | (threshold == 0))


def _answer(
    rank: Callable[[Texts], Ranking],
    batches: Iterable[TextBatch],
    numbers: dict[str, int],
    threads: int | None,
) -> Answers:
    """Labels that the model lacks are added to `numbers`."""
    known_labels, parts = Vocabulary(pack(numbers), np.zeros(len(numbers), np.int64)), []
    # With two batches at once, no thread waits for the reader or for one long text.
    at_once = min(thread_count(threads), 2)
    for batch, ranking in map_in_order(lambda each: (each, rank(each.texts)), batches, at_once):
        gold: Ints = known_labels.ids(batch.labels).astype(np.int64)
        strangers = batch.labels.take(np.flatnonzero(gold < 0)).strings()
        if strangers:
            strangers = respelt(strangers, known_labels.words)
        gold[gold < 0] = [numbers.setdefault(name, len(numbers)) for name in strangers]
        parts.append(answers_of(ranking, gold, batch.label_offsets))
    return joined(parts)


def _cuts(answers: Answers, lowest: float) -> tuple[NDArray[np.float64], Ints, Ints]:
    """Return each probability, highest first, with the answers and right answers that reach it."""
    taken = _passing(answers, lowest)
    values, right = answers.probabilities[taken], answers.right[taken]
    order = np.argsort(-values)
    cuts = np.flatnonzero(np.diff(values[order], append=0))  # A threshold cannot part equal values.
    return values[order[cuts]], cuts + 1, np.cumsum(right[order], dtype=np.int64)[cuts]


def _shortest(values: NDArray[np.float64], cut: int, floor: float) -> float:
    """Return the shortest decimal that selects the same answers, as it survives being typed in."""
    lowest, below = values[cut], values[cut + 1 :].max(initial=floor)
    rounded = (float(np.floor(lowest * 10**digits) / 10**digits) for digits in range(1, 17))
    return next((value for value in rounded if below < value <= lowest), float(lowest))


def threshold_for(answers: Answers, wanted: float, *, may_be_zero: bool, fewest: int = 1) -> float:
    """Return the lowest threshold that `fewest` answers or more pass, with a `wanted` precision."""
    if may_be_zero and answers.right.mean() >= wanted:
        return 0.0
    values, made, hits = _cuts(answers, np.finfo(np.float64).tiny)
    precisions = hits / made * (made >= fewest)
    if not len(reaching := np.flatnonzero(precisions >= wanted)):
        best = precisions.max(initial=0)
        raise InputError(f"no threshold gives a precision of {wanted:g}; the best is {best:.4f}")
    return _shortest(values, reaching[-1], 0)


def _best_threshold(answers: Answers) -> float:
    values, made, hits = _cuts(answers, _LOWEST_THRESHOLD)
    if not len(values):
        return _LOWEST_THRESHOLD
    return _shortest(values, int(np.argmax(hits / (made + len(answers.gold)))), _LOWEST_THRESHOLD)


def _figures(
    answers: Answers, inside: int, names: list[str], model_labels: int, threshold: float
) -> Evaluation:
    """The texts after the first `inside` are out of scope."""
    passed = _passing(answers, threshold)
    made, hits, wanted = (
        np.bincount(labels, minlength=len(names)).tolist()
        for labels in (
            answers.predicted[passed],
            answers.predicted[passed & answers.right],
            answers.gold,
        )
    )
    labels = {
        name: LabelFigures(
            _share(hit, guesses), _share(hit, gold), 2 * hit / (guesses + gold), gold
        )
        for name, guesses, hit, gold in zip(names, made, hits, wanted, strict=True)
        if guesses or gold
    }
    wrong = np.flatnonzero(passed[:, 0] & ~answers.right[:, 0])
    places, offsets = ragged_take(answers.gold_offsets, wrong)
    guessed = np.repeat(answers.predicted[wrong, 0], np.diff(offsets))
    confusions = Counter(zip(answers.gold[places].tolist(), guessed.tolist(), strict=True))
    firsts = answers.probabilities[:inside, 0], answers.right[:inside, 0]
    return Evaluation(
        examples=inside,
        k=passed.shape[1],
        threshold=threshold,
        precision=_share(sum(hits), sum(made)),
        recall=sum(hits) / sum(wanted),
        micro_f1=2 * sum(hits) / (sum(made) + sum(wanted)),
        macro_f1=sum(each.f1 for each in labels.values()) / len(labels),
        answered=float(passed[:inside, 0].mean()),
        calibration_error=calibration_error(*firsts),
        calibration=_calibration(*firsts),
        labels=labels,
        confusions=[
            Confusion(names[label], names[guess], count)
            for (label, guess), count in confusions.most_common()
        ],
        unknown_labels=names[model_labels:],
    )


def calibration_error(probabilities: NDArray[np.float64], right: Flags) -> float:
    """Return the expected calibration error (Naeini, Cooper and Hauskrecht 2015)."""
    gaps = np.bincount(_bins(probabilities), probabilities - right)
    return float(np.abs(gaps).sum() / len(right))


def _calibration(probabilities: NDArray[np.float64], right: Flags) -> list[CalibrationBin]:
    bins = _bins(probabilities)
    sums = (np.bincount(bins, values).tolist() for values in (probabilities, right, None))
    return [
        CalibrationBin(stated / count, hits / count, count)
        for stated, hits, count in zip(*sums, strict=True)
        if count
    ]


def _bins(probabilities: NDArray[np.float64]) -> Ints:
    return np.minimum(probabilities * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
