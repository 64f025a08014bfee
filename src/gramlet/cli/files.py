"""Commands that look at a model file, or make another from it."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import gramlet
from gramlet.cli import language_files
from gramlet.cli.options import (
    DEFAULT_READING,
    Json,
    Model,
    Output,
    Reading,
    Retokenizer,
    keywords,
    load_as,
)
from gramlet.cli.output import check_destination, save, write_json, write_table
from gramlet.errors import InputError
from gramlet.formats.suffixes import output_format
from gramlet.models.classifier.settings import check_output
from gramlet.models.settings import CompressionSettings

_DEFAULT_COMPRESSION = CompressionSettings()


def compress(
    model: Model,
    /,
    *files: str,
    output: Output,
    json: Json = False,
    settings: Annotated[CompressionSettings, Parameter(name="*")] = _DEFAULT_COMPRESSION,
    max_ngrams: int | None = None,
    no_quantize: bool = False,
    tokenizer: Retokenizer = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Make a model small, by pruning and quantising its rows.

    Args:
        files: The labelled text that it was trained on. If given, the rows kept are trained again.
        max_ngrams: How many of a language model's n-grams to keep.
        no_quantize: Only prune a language model, and keep its values exact.
    """
    check_destination(output, model, *files)
    large = language_files.retokenized(load_as(model, "be compressed", "compress"), tokenizer)
    if (facts := large.info())["kind"] != "ngram" and (max_ngrams is not None or no_quantize):
        raise InputError("--max-ngrams and --no-quantize are for language models")
    if facts["kind"] == "classifier":
        check_output(output, facts["preset"], facts["tokenizer"], facts["drop_punctuation"])
        save(large.compress(files or None, **keywords(settings, reading)), output, json)
    elif files or reading != DEFAULT_READING:
        raise InputError("only a classifier is trained again in compression; leave out the data")
    elif facts["kind"] == "ngram":
        language_files.compress(large, output, json, settings, max_ngrams, no_quantize)
    else:
        output_format(output, "compressed vectors", ())
        save(large.compress(**keywords(settings)), output, json)


def convert(
    model: Model, /, output: Output, *, tokenizer: Retokenizer = None, json: Json = False
) -> None:
    """Write a model in the format that the output's extension names."""
    check_destination(output)
    save(language_files.retokenized(gramlet.load(model), tokenizer), output, json)


def info(model: Model, /, *, json: Json = False) -> None:
    """Describe a model."""
    facts = {**gramlet.load(model).info(), "bytes": Path(model).stat().st_size}
    if json:
        write_json(facts)
        return
    if facts["kind"] == "ngram":
        language_files.write_facts(facts)
        return
    settings, _ = facts.pop("settings"), facts.pop("history")
    if facts.get("subwords"):
        facts["subwords"] = "{}-{}".format(*facts["subwords"])
    if labels := facts.pop("labels", None):
        facts["labels"] = f"{len(labels)}: " + ", ".join(labels[:10]) + ", ..." * (len(labels) > 10)
    facts |= {name: str(value) for name, value in settings.items() if name not in facts}
    write_table((name.replace("_", " "), value) for name, value in facts.items())
