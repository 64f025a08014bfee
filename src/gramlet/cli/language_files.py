"""What `evaluate`, `compress` and `info` do with a language model."""

import math
from typing import TYPE_CHECKING, Any

from gramlet.cli.options import keywords
from gramlet.cli.output import save, write_json, write_table
from gramlet.errors import InputError, spelt
from gramlet.models.ngram.settings import file_format
from gramlet.models.settings import CompressionSettings
from gramlet.text.input_settings import InputSettings

if TYPE_CHECKING:
    from gramlet import NgramModel


def refuse(**given: object) -> None:
    """Raise if any of these options, which are for other models, is true."""
    for name in filter(given.get, given):
        raise InputError(f"{spelt(name)} does not apply to a language model; leave it out")


def retokenized(model: Any, tokenizer: str | None) -> Any:
    """Return a language model that splits text as `--tokenizer` says, if that was given."""
    if tokenizer is not None and not hasattr(model, "with_tokenizer"):
        raise InputError("--tokenizer is for language models, whose files may record none")
    same = tokenizer is None or tokenizer == model.info()["tokenizer"]
    return model if same else model.with_tokenizer(tokenizer)


def evaluate(
    model: "NgramModel",
    files: tuple[str, ...],
    json: bool,
    threads: int | None,
    reading: InputSettings,
) -> None:
    figures = model.evaluate(files or "-", threads=threads, **keywords(reading)).as_dict()
    if json:
        write_json(
            {name: value if math.isfinite(value) else None for name, value in figures.items()}
        )
    else:
        write_facts(figures)


def compress(
    model: "NgramModel",
    output: str,
    json: bool,
    settings: CompressionSettings,
    max_ngrams: int | None,
    no_quantize: bool,
) -> None:
    defaults = keywords(CompressionSettings())
    changed = {name: value != defaults[name] for name, value in keywords(settings).items()}
    refuse(**changed | {"max_size": False, "threads": False})
    foreign = file_format(output, model.order) != "gramlet"
    if foreign and (settings.max_size or max_ngrams is None):
        raise InputError(f"{output}: only a .gramlet file can be given a size; use --max-ngrams")
    small = model.compress(
        max_size=settings.max_size,
        max_ngrams=max_ngrams,
        quantize=not (no_quantize or foreign),
        threads=settings.threads,
    )
    save(small, output, json)


def write_facts(facts: dict[str, Any]) -> None:
    write_table((name.replace("_", " "), as_text(value)) for name, value in facts.items())


def as_text(value: Any) -> Any:
    """Return a list as options spell it, with commas, and with slashes between lists."""
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], list):
        return "/".join(str(as_text(row)) for row in value)
    return ",".join(f"{item:.4g}" if isinstance(item, float) else str(item) for item in value)
