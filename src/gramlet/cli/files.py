"""Commands that look at a model file, or make another from it."""

from typing import TYPE_CHECKING, Annotated, Any

from gramlet.cli.figures import write_facts
from gramlet.cli.options import Json, ModelPath, Output, Retokenizer, load_model
from gramlet.cli.output import check_destination, check_not_input, save, write_json
from gramlet.cli.signatures import Option
from gramlet.errors import InputError
from gramlet.formats.suffixes import names_folder
from gramlet.models.compression import CompressionSettings
from gramlet.paths import path_name
from gramlet.protocols import Compresses, require

if TYPE_CHECKING:
    from gramlet.models.base import Model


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
        no_quantize: Keep the values of a language model or of vectors exact.

    Example:
        gramlet compress tickets.gramlet -o small.gramlet --max-size 1MB
    """
    large = require(_loaded_for(output, model, tokenizer, model, *files), Compresses, model)
    if no_quantize:
        settings["quantize"] = False
    save(large.compress(files or None, for_file=output, **settings), output, json)


def convert(
    model: ModelPath, /, output: Output, *, tokenizer: Retokenizer = None, json: Json = False
) -> None:
    """Write a model in the format that the output's extension names.

    A static embedding is written in model2vec's layout if the output is a folder, or ends in /.

    Example:
        gramlet convert words.gramlet -o words.vec
    """
    save(_loaded_for(output, model, tokenizer), output, json)


def _loaded_for(output: str, path: str, tokenizer: Retokenizer, *inputs: str) -> "Model[Any]":
    """Return a model, having checked where it is to go. Only its kind tells if a folder will do."""
    if not names_folder(output):
        check_destination(output, *inputs)
        return load_model(path, tokenizer)
    model = load_model(path, tokenizer)
    if not (check_output := getattr(model, "check_output", None)):
        raise InputError(f"{path_name(output)} is a folder; name a file to write")
    check_output(output)
    check_not_input(output, *inputs)
    return model


def info(model: ModelPath, /, *, json: Json = False) -> None:
    """Describe a model.

    Example:
        gramlet info tickets.gramlet
    """
    from gramlet.formats.detect import model_bytes

    facts = load_model(model).info()
    facts["bytes"] = None if model == "-" else model_bytes(model)  # A pipe has no size to ask for.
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
