"""The command that shows what is behind a prediction, or inside word vectors."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from gramlet.cli.options import Json, ModelPath, load_model
from gramlet.cli.output import shown, write, write_json, write_table
from gramlet.errors import check_number, refuse
from gramlet.protocols import Explains, ExplainsWords, PredictsValues, has, require
from gramlet.sources.settings import InputConfig

if TYPE_CHECKING:
    from gramlet.models.words.dimensions import Dimension


def explain(
    model: ModelPath, /, *texts: str, label: str | None = None, top: int = 10, json: Json = False
) -> None:
    """Show the words and word pairs behind a prediction, or what is in word vectors.

    For vectors from counts, that is each dimension's top words, or with words given, their
    strongest dimensions. For other vectors, it is a word's subwords, or its senses' neighbours.

    Args:
        texts: The texts or words to explain. Default: the lines of standard input.
        label: The label to explain. Default: the likeliest.
        top: How many features, dimensions or words to show: those that weigh most.

    Example:
        gramlet explain tickets.gramlet "where is my parcel"
    """
    check_number("top", top, 1, 10**9)
    from gramlet.sources.unlabelled import read_texts

    loaded = load_model(model)
    lines = (text for batch in read_texts("-", InputConfig()) for text in batch.strings())
    if has(loaded, ExplainsWords):
        refuse([] if label is None else ["--label"], "word vectors")
        _explain_words(loaded, texts, map(str.strip, lines), top, json)
    else:
        refuse(["--label"] * (label is not None and has(loaded, PredictsValues)), "a regressor")
        _write_features(require(loaded, Explains, model), texts or lines, label, top, json)


def _explain_words(
    vectors: ExplainsWords, words: tuple[str, ...], lines: Iterable[str], top: int, json: bool
) -> None:
    if vectors._explained_by == "dimensions":
        dimensions = vectors.dimensions(top)
        for word in words:
            _write_strongest(word, vectors[word].tolist(), dimensions, top, json)
        if not words:
            _write_dimensions(dimensions, json)
        return
    for word in words or lines:
        if vectors._explained_by == "senses":
            _write_senses(vectors, word, top, json)
        else:
            _write_subwords(vectors, word, json)


def _write_features(
    model: Explains, texts: Iterable[str], label: str | None, top: int, json: bool
) -> None:
    from gramlet.models.classifier.explanation import ValueExplanation

    for text in texts:
        explanation = model.explain(text) if label is None else model.explain(text, label)
        heaviest = set(sorted(explanation.features, key=lambda feature: -abs(feature[1]))[:top])
        features = [feature for feature in explanation.features if feature in heaviest]
        if json:
            write_json(asdict(replace(explanation, features=features)))
        elif isinstance(explanation, ValueExplanation):
            write(f"{explanation.value:.6g}\tfrom a base of {explanation.base:.6g}\n")
            write_table(("", f"{weight:+.5g}", name) for name, weight in features)
        else:
            write(f"{shown(explanation.label)}\t{explanation.probability:.4f}\n")
            write_table(("", f"{weight:+.3f}", name) for name, weight in features)


def _write_senses(vectors: ExplainsWords, word: str, top: int, json: bool) -> None:
    nearest = (vectors.similar(sense, top + 1) for sense in vectors.senses(word))
    senses = [[other for other, _ in pairs if other != word][:top] for pairs in nearest]
    if json:
        write_json({"word": word, "senses": senses})
    else:
        write_table((word, number, " ".join(words)) for number, words in enumerate(senses, 1))


def _write_subwords(vectors: ExplainsWords, word: str, json: bool) -> None:
    if json:
        write_json({"word": word, "known": word in vectors, "subwords": vectors.subwords(word)})
    else:
        known = "known" if word in vectors else "unknown"
        write(f"{shown(word)}\t{known}\t{shown(' '.join(vectors.subwords(word)))}\n")


def _write_strongest(
    word: str, values: list[float], dimensions: list["Dimension"], top: int, json: bool
) -> None:
    """Write a word's strongest dimensions, each with the top words at the same end."""
    strongest = sorted(dimensions, key=lambda each: -abs(values[each.dimension]))[:top]
    found = [
        (each.dimension, value, each.words if value > 0 else each.opposite)
        for each in strongest
        if (value := values[each.dimension])
    ]
    if json:
        rows = [dict(zip(("dimension", "value", "words"), row, strict=True)) for row in found]
        write_json({"word": word, "dimensions": rows})
    else:
        write(f"{shown(word)}\n")
        write_table(("", at, f"{value:+.3f}", " ".join(words)) for at, value, words in found)


def _write_dimensions(dimensions: list["Dimension"], json: bool) -> None:
    if json:
        for each in dimensions:
            write_json(asdict(each))
    else:
        write_table(_branches(dimensions))


def _branches(dimensions: list["Dimension"]) -> Iterator[tuple[str, str]]:
    """Yield the rows of a drawing of the trees. A parent comes before its children."""
    youngest = {each.parent: each.dimension for each in dimensions}
    margins: dict[int, str] = {}
    for each in dimensions:
        branch = margins[each.dimension] = ""
        if each.parent is not None:
            last = youngest[each.parent] == each.dimension
            branch = margins[each.parent] + ("└─ " if last else "├─ ")
            margins[each.dimension] = margins[each.parent] + ("   " if last else "│  ")
        yield f"{branch}{each.dimension}", " ".join(each.words)
