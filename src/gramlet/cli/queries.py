"""Commands that ask vectors about words and documents."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated

import gramlet
from gramlet.cli.options import Json, ModelPath, load_model
from gramlet.cli.output import (
    at_most,
    batch_rows,
    check_destination,
    save,
    shown,
    write,
    write_json,
)
from gramlet.cli.signatures import Option
from gramlet.cli.usage import UsageError
from gramlet.errors import InputError, refuse
from gramlet.formats.suffixes import output_format
from gramlet.paths import is_url
from gramlet.protocols import (
    ComparesDocuments,
    ComparesWords,
    Embeds,
    FindsNeighbours,
    Neighbours,
    SearchesRows,
    has,
    require,
)
from gramlet.sources.settings import InputConfig, InputSettings

_Count = Annotated[int, Option("How many answers to give; -1 for all.")]
_MOST_QUERIES = 4096  # Each has a vector, however few answers it gets.
_MODEL_PATH = r"(\.\.?|~|[A-Za-z]:)?[/\\]\S+|.+\.(gramlet|bin|ftz|vec|w2v|glove|model|kv|txt|gz)"


def similar(
    model: str | None = None,
    /,
    *words: str,
    among: str | None = None,
    id_column: str | None = None,
    output: Annotated[str | None, Option(short="-o")] = None,
    minus: Annotated[tuple[str, ...], Option(greedy=True)] = (),
    id: str | None = None,
    k: _Count = 10,
    json: Json = False,
    reading: InputSettings,
) -> None:
    """Print the nearest words, documents, entities or texts of a file, with their cosines.

    Args:
        model: A model file or URL, or a saved index. With --among, leave it out to match by
            spelling.
        words: Words to add up; for other models, a text or an entity. Default: a query on each
            line of standard input, each answered on one line.
        among: A file of texts to search, one to a line or row, by spelling or with any model
            that embeds.
        id_column: The column of --among that names each match. Default: its row, from 1.
        output: Save the index of --among to this .gramlet file, in place of searching.
        minus: Words to subtract.
        id: A training document to find the neighbours of.

    Example:
        gramlet similar words.gramlet parcel -k 5
        gramlet similar --among companies.txt "acme widgits"
    """
    if among is None:
        if model is None:
            raise UsageError("Give a MODEL, or --among FILE to match by spelling.")
        unused = ["id_column"] * (id_column is not None) + ["output"] * (output is not None)
        refuse([*reading, *unused], "a search without --among")
        index = require(load_model(model), FindsNeighbours, model)
    else:
        if model is not None and not _names_a_model(model):
            words, model = (model, *words), None
        if among == "-" and not (words or output):
            raise InputError("standard input cannot hold both the queries and the texts of --among")
        refuse(["minus"] * bool(minus) + ["id"] * (id is not None), "a search with --among")
        if output is not None:
            if words:
                raise InputError(f"-o saves the index, so leave out the query {' '.join(words)!r}")
            check_destination(output, model, among)
            output_format(output, "a text index", ())
        embedder = None if model is None else require(load_model(model), Embeds, model)
        index = built = gramlet.TextIndex(embedder, among, id_column=id_column, **reading)
        if output is not None:
            save(built, output, json)
            return

    def answer(lines: list[str]) -> None:
        if has(index, ComparesWords):
            _write_neighbours(index.similar_batch(_words_of(lines, index), k), json)
        else:
            _write_neighbours(index.similar_batch(lines, k), json, index=index)

    if id is not None and not (words or minus) and has(index, ComparesDocuments):
        _write_neighbours(index.similar_to([id], k), json, listed=True)
    elif id is None and (words or minus) and has(index, ComparesWords):
        _write_neighbours([index.similar(words, k, minus=minus)], json, listed=True)
    elif id is not None or minus:
        raise InputError("--minus goes with word vectors, and --id by itself with document vectors")
    elif words:
        _write_neighbours([index.similar(" ".join(words), k)], json, listed=True, index=index)
    else:
        _answer_input(answer, k)


def _names_a_model(word: str) -> bool:
    """Return whether the first word is a model's path, even a mistyped one, and not a query."""
    # Unlike pathlib, `os.path` does not raise for a text that is too long to be a name.
    if os.path.isdir(word):  # noqa: PTH112
        # A folder with no model's settings in it has the query's name by chance.
        return any(name.endswith(".json") for name in os.listdir(word))  # noqa: PTH208
    return os.path.exists(word) or is_url(word) or bool(re.fullmatch(_MODEL_PATH, word))  # noqa: PTH110


def analogy(model: ModelPath, /, *words: str, k: _Count = 10, json: Json = False) -> None:
    """Given A B C, print the words that are to C as B is to A: man king woman gives queen.

    Args:
        words: The three words. Default: three on each line of standard input.

    Example:
        gramlet analogy words.gramlet man king woman
    """
    vectors = require(load_model(model), ComparesWords, model)
    if words:
        _write_neighbours(vectors.analogy_batch([words], k), json, listed=True)
    else:
        _answer_input(
            lambda lines: _write_neighbours(
                vectors.analogy_batch(_words_of(lines, vectors), k), json
            ),
            k,
        )


def odd_one_out(model: ModelPath, /, *words: str, json: Json = False) -> None:
    """Print the word that fits the others least.

    Args:
        words: Three or more. Default: a list on each line of standard input.

    Example:
        gramlet odd-one-out words.gramlet parcel package password
    """
    vectors = require(load_model(model), ComparesWords, model)

    def answer(lists: Iterable[Sequence[str]]) -> None:
        for word in [vectors.odd_one_out(each) if each else "" for each in lists]:
            if json:
                write_json({"word": word})
            else:
                write(shown(word) + "\n")

    if words:
        answer([words])
    else:
        _answer_input(lambda lines: answer(_words_of(lines, vectors)))


def _words_of(lines: list[str], vectors: ComparesWords) -> list[list[str]]:
    """Split each line at white space, but not within a key that stands alone or between tabs."""

    def split(cell: str) -> list[str]:
        words = cell.split()
        return [cell] if len(words) > 1 and cell in vectors else words

    return [[word for cell in line.split("\t") for word in split(cell.strip())] for line in lines]


def _answer_input(answer: Callable[[list[str]], None], k: int = 1) -> None:
    """Answer standard input in batches. Lines before a bad one are answered, and it is named."""
    from gramlet.sources.unlabelled import read_texts

    done = 0
    for texts in at_most(min(batch_rows(k), _MOST_QUERIES), read_texts("-", InputConfig())):
        try:
            answer(lines := texts.strings())
        except InputError:
            for number, line in enumerate(lines, done + 1):
                try:
                    answer([line])
                except InputError as error:
                    raise InputError(f"standard input, line {number}: {error}") from None
        done += texts.size


def _write_neighbours(
    answers: Sequence[Neighbours], json: bool, listed: bool = False, index: object = None
) -> None:
    for pairs in answers:
        more = index._columns(pairs) if has(index, SearchesRows) else {}
        if json:
            names, cosines = [name for name, _ in pairs], [value for _, value in pairs]
            write_json({"neighbours": names, "cosines": cosines, **more})
            continue
        cells = [f"{shown(name)}\t{value:.4f}" for name, value in pairs]
        # A model's neighbours are two columns, whatever it searches, unless ids were asked for.
        if has(index, SearchesRows) and (index.by_spelling or "ids" in more):
            keys = more.get("ids", more["rows"])
            cells = [f"{cell}\t{shown(key)}" for cell, key in zip(cells, keys, strict=True)]
        write(("\n" if listed else "\t").join(cells) + "\n")
