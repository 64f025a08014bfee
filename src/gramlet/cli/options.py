"""Options that several commands share."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, cast

import gramlet
from gramlet.cli.signatures import Option
from gramlet.errors import InputError
from gramlet.protocols import Retokenizes, require
from gramlet.text.settings import TokenizerName

ModelPath = Annotated[str, Option("A model file or URL, ours or another program's.")]
Output = Annotated[str, Option("The model to write. Its extension picks the format.", short="-o")]
LanguageOutput = Annotated[
    str, Option("The model to write: .gramlet, .arpa[.gz], .klm or .trie.", short="-o")
]
Json = Annotated[bool, Option("Print JSON.")]
Threads = Annotated[int | None, Option("Default: $GRAMLET_THREADS, or all cores.")]
Retokenizer = Annotated[
    TokenizerName | None,
    Option("How a language model splits text. ARPA and KenLM files record none."),
]
NoSubwords = Annotated[bool, Option("Use no character n-grams.")]


Settings = TypeVar("Settings", bound=Mapping[str, object])


def require_files(files: tuple[str, ...]) -> None:
    if not files:
        raise InputError("name at least one file to train on, or - for standard input")


def subwords_as_flagged(settings: Settings, no_subwords: bool) -> Settings:
    """Return the settings with `subwords=None`, if `--no-subwords` was given."""
    if no_subwords and "subwords" in settings:
        raise InputError("give either --subwords or --no-subwords, not both")
    return cast(Settings, {**settings, "subwords": None}) if no_subwords else settings


def load_model(path: str, tokenizer: TokenizerName | None = None) -> "gramlet.Model[Any]":
    """Return the model in a file, splitting text as `--tokenizer` says, if that was given."""
    model: gramlet.Model[Any] = gramlet.load(path)
    if tokenizer is None:
        return model
    changeable = require(model, Retokenizes, path)
    return cast("gramlet.Model[Any]", changeable.with_tokenizer(tokenizer))
