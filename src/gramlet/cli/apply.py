"""Commands that apply a model to texts: a line in, a line out."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from gramlet.cli import graph
from gramlet.cli.options import Json, ModelPath, Threads, load_model
from gramlet.cli.output import at_most, batch_rows, shown, write, write_json
from gramlet.errors import refuse
from gramlet.protocols import (
    CompletesTriples,
    Embeds,
    Predicts,
    PredictsValues,
    Ranked,
    Tags,
    has,
    require,
)
from gramlet.settings import resolve
from gramlet.sources.settings import InputConfig, InputSettings
from gramlet.text.display import well_formed

if TYPE_CHECKING:
    from gramlet.engine.texts import Texts


def predict(
    model: ModelPath,
    /,
    *files: str,
    k: int | None = None,
    threshold: float | None = None,
    json: Json = False,
    threads: Threads = None,
    gaps: graph.GapSettings,
    density: graph.DensitySettings,
    reading: InputSettings,
) -> None:
    """Print each text's likeliest labels and their probabilities, separated by tabs.

    A graph embedding completes triples that have ? for their head or tail. A tagger prints
    each text as word/TAG, and a regressor its value.

    Args:
        files: Texts, one to a line or row. Default: standard input.
        k: Labels to give each text; -1 for all. Default: 1, or for a multi-label model with a
            threshold, all that reach it.
        threshold: Leave out labels with a lower probability. Default: the model's own, if it
            was trained with --precision. 0 turns that off.

    Example:
        gramlet predict tickets.gramlet new.txt -k 3
        echo "where is my parcel" | gramlet predict tickets.gramlet
    """
    loaded = load_model(model)
    if has(ranker := graph.ranked_as_asked(loaded, density), CompletesTriples):
        refuse(["threshold"] * bool(threshold), "triples")
        graph.complete(
            ranker, files, gaps, reading, k=1 if k is None else k, threads=threads, json=json
        )
        return
    refuse(gaps, "labels")
    batches = partial(loaded._read_texts, files or "-", resolve(InputConfig, reading))
    if has(loaded, Tags):
        refuse(["k"] * (k not in (1, None)) + ["threshold"] * bool(threshold), "a tagger")
        _write_tags(loaded, batches(), json, threads)
        return
    if has(loaded, PredictsValues):
        refuse(["k"] * (k not in (1, None)) + ["threshold"] * bool(threshold), "a regressor")
        _write_values(loaded, batches(), json, threads)
        return
    classifier = require(loaded, Predicts, model)
    classifier.predict_batch([], k, threshold, threads=threads)  # Refuses bad options at once.
    names = list(map(well_formed if json else shown, classifier.labels))
    decides = classifier.threshold if threshold is None else threshold
    for texts in at_most(batch_rows(k or (-1 if decides else 1), len(names)), batches()):
        answers = classifier._rank(texts, k, threshold, threads).pairs(names)
        write(_json_lines(answers) if json else _lines(answers))


def _lines(answers: list[Ranked]) -> str:
    return "".join(["\t".join([f"{name}\t{p:.4f}" for name, p in row]) + "\n" for row in answers])


def _json_lines(answers: list[Ranked]) -> bytes:
    from orjson import dumps

    rows = (zip(*pairs, strict=True) if pairs else ((), ()) for pairs in answers)
    lines = [dumps({"labels": labels, "probabilities": values}) for labels, values in rows]
    return b"\n".join(lines) + b"\n"


def _write_values(
    model: PredictsValues, batches: Iterable["Texts"], json: bool, threads: int | None
) -> None:
    # All the digits are written, since a rounded value could lie outside the model's range.
    line = '{"value":%r}\n' if json else "%r\n"
    for texts in batches:
        write("".join([line % value for value in model._values(texts, threads).tolist()]))


def _write_tags(model: Tags, batches: Iterable["Texts"], json: bool, threads: int | None) -> None:
    for texts in batches:
        for pairs in model.tag_batch(texts.strings(), threads=threads):
            if json:
                write_json(
                    {"tokens": [word for word, _ in pairs], "tags": [tag for _, tag in pairs]}
                )
            else:
                write(shown(" ".join(map("/".join, pairs))) + "\n")


def embed(
    model: ModelPath,
    /,
    *files: str,
    json: Json = False,
    threads: Threads = None,
    reading: InputSettings,
) -> None:
    """Print each text's vector.

    Args:
        files: Texts, one to a line or row. Default: standard input.

    Example:
        gramlet embed words.gramlet new.txt > vectors.txt
    """
    import orjson

    loaded = load_model(model)
    embedder = require(loaded, Embeds, model)
    batches = loaded._read_texts(files or "-", resolve(InputConfig, reading))
    for texts in at_most(batch_rows(embedder.dim), batches):
        vectors = embedder.embed(texts, threads=threads)
        rows = orjson.dumps(vectors, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
        if json:
            write(b'{"vector":[' + rows.replace(b"],[", b']}\n{"vector":[') + b"]}\n")
        else:
            write(rows.replace(b"],[", b"\n").replace(b",", b" ") + b"\n")
