"""The tables of the comparison: a row for each test, and a column for each model."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gramlet.engine.arrays import Doubles
from gramlet.evaluate.report.items import Items
from gramlet.evaluate.report.paired import Figure, averaged, figures, leaders


class Heading(NamedTuple):
    title: str
    figure: str
    unit: str
    """What the items are called."""
    meaning: str


_HEADINGS = {
    "classification": Heading(
        "Classification",
        "accuracy",
        "texts",
        "The share of the texts whose first label is right (P@1); higher is better. Vectors get "
        "their labels from a logistic regression, fitted to the training file beside the test.",
    ),
    "regression": Heading(
        "Regression",
        "Spearman",
        "texts",
        "How well the values keep the order of the grades: 1 is perfect, and 0 is chance.",
    ),
    "perplexity": Heading(
        "Language modelling",
        "perplexity",
        "texts",
        "Among how many tokens the model hesitates, on average; lower is better. Models can be "
        "compared only if they split the text alike and lack the same words.",
    ),
    "link-prediction": Heading(
        "Link prediction",
        "filtered hits@10",
        "triples",
        "How often the right head or tail is among the first ten, once other true answers are "
        "taken out; higher is better.",
    ),
    "tagging": Heading(
        "Tagging",
        "accuracy",
        "sentences",
        "The share of the words that get the right tag; higher is better.",
    ),
    "similarity": Heading(
        "Word similarity",
        "Spearman",
        "pairs",
        "How well cosines order pairs of words as people did: 1 is perfect, and 0 is chance.",
    ),
    "analogy": Heading(
        "Analogies",
        "accuracy",
        "questions",
        "The share of the questions “a is to b as c is to what?” that get the right word; higher "
        "is better. It is easier to choose among fewer words.",
    ),
    "odd-one-out": Heading(
        "Odd one out",
        "accuracy",
        "outliers",
        "How often the outlier is the word least like its cluster; higher is better.",
    ),
    "sentence-similarity": Heading(
        "Sentence similarity",
        "Spearman",
        "pairs",
        "How well cosines order pairs of texts as people did: 1 is perfect, and 0 is chance. A "
        "pair that lacks a vector counts, with a cosine of 0.",
    ),
    "paraphrase": Heading(
        "Paraphrase detection",
        "accuracy",
        "pairs",
        "The share of the pairs that a threshold on the cosine judges rightly; higher is better.",
    ),
    "completion": Heading(
        "Sentence completion",
        "accuracy",
        "questions",
        "The share of the gaps that get the right choice; higher is better. Unknown choices come "
        "last.",
    ),
    "probes": Heading(
        "Probes",
        "accuracy",
        "couples",
        "How well a classifier tells two classes of words apart by their vectors: 1 is perfect, "
        "and 0.5 is chance. A couple has one item of each class.",
    ),
}
_MEANS: dict[str, tuple[str, Callable[[Doubles], Doubles]]] = {
    "similarity": ("Mean", lambda rows: rows.mean(axis=0)),
    "sentence-similarity": ("Mean", lambda rows: rows.mean(axis=0)),
    "probes": ("Geometric mean", lambda rows: (rows ** (1 / len(rows))).prod(axis=0)),
}


class Row(NamedTuple):
    title: str
    size: str
    """What the compared models were scored on."""
    figures: dict[str, Figure]
    compared: list[str]
    leaders: list[str]
    """The best of those, with any that are within the noise of it. Empty if there is only one."""


class Table(NamedTuple):
    heading: Heading
    models: list[str]
    rows: list[Row]


def tables(items: dict[str, dict[str, dict[str, Items]]], models: list[str]) -> Iterator[Table]:
    """`items` are by task, by test and by model."""
    for task, heading in _HEADINGS.items():
        rows, sign = [], -1 if task == "perplexity" else 1
        for title, by_model in items.get(task, {}).items():
            found = figures(by_model, task == "perplexity")
            rows.append(_row(title, _size(by_model, found, heading.unit), found, sign))
        tested = [name for name in models if any(name in row.figures for row in rows)]
        if task in _MEANS and len(rows) > 1:
            title, mean = _MEANS[task]
            means = {
                name: averaged([row.figures[name] for row in rows], mean)
                for name in models
                if all(name in row.compared for row in rows)
            }
            if len(means) >= min(len(tested), 2):
                rows.append(_row(title, f"of the {len(rows)} rows above", means, sign))
        if rows:
            yield Table(heading, tested, rows)


def _row(title: str, size: str, found: dict[str, Figure], sign: int) -> Row:
    compared = {name: figure for name, figure in found.items() if figure.is_compared}
    ahead = leaders(compared, sign) if len(compared) > 1 else []
    return Row(title, size, found, list(compared), ahead)


def _size(items: dict[str, Items], found: dict[str, Figure], unit: str) -> str:
    compared = [name for name in found if found[name].is_compared]
    first = next(iter(compared or found))
    shared, total = len(found[first].values), len(items[first].values)
    if len(compared) < 2:
        return f"{total:,} {unit}"
    return f"the same {shared:,}{f' of {total:,}' if shared < total else ''} {unit}"
