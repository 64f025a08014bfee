"""Commands that look at a model file, or make another from it."""

from typing import Annotated

from gramlet.cli.figures import write_facts
from gramlet.cli.options import Json, ModelPath, Output, Retokenizer, load_model
from gramlet.cli.output import check_destination, save, write_json
from gramlet.cli.signatures import Option
from gramlet.models.compression import CompressionSettings
from gramlet.protocols import Compresses, require


def compress(
    model: ModelPath,
    /,
    *files: str,
    output: Output,
    json: Json = False,
    no_quantize: bool = False,
    tokenizer: Retokenizer = None,
    settings: Annotated[CompressionSettings, Option(without=("quantize",))],
) -> None:
    """Make a model small, by pruning and quantising its rows.

    Args:
        files: The labelled text that it was trained on. If given, the rows kept are trained again.
        no_quantize: Keep the values of a language model or of word vectors exact.
    """
    check_destination(output, model, *files)
    large = require(load_model(model, tokenizer), Compresses, model)
    if no_quantize:
        settings["quantize"] = False
    save(large.compress(files or None, for_file=output, **settings), output, json)


def convert(
    model: ModelPath, /, output: Output, *, tokenizer: Retokenizer = None, json: Json = False
) -> None:
    """Write a model in the format that the output's extension names."""
    check_destination(output)
    save(load_model(model, tokenizer), output, json)


def info(model: ModelPath, /, *, json: Json = False) -> None:
    """Describe a model."""
    from gramlet.formats.detect import model_bytes

    facts = {**load_model(model).info(), "bytes": model_bytes(model)}
    if json:
        write_json(facts)
        return
    facts.pop("history", None)
    settings = facts.pop("settings", {})
    if facts.get("subwords"):
        facts["subwords"] = "{}-{}".format(*facts["subwords"])
    if labels := facts.pop("labels", None):
        more = ", ..." if len(labels) > 10 else ""
        facts["labels"] = f"{len(labels)}: {', '.join(labels[:10])}{more}"
    facts |= {name: str(value) for name, value in settings.items() if name not in facts}
    write_facts(facts)
