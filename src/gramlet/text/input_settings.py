"""How input files are to be read."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["text", "csv", "tsv", "jsonl", "parquet"]


@dataclass(frozen=True, kw_only=True)
class InputSettings:
    """How input files are to be read."""

    format: Format | None = None
    """The files' format, where their extension does not give it."""
    encoding: str = "utf-8"
    """The files' character encoding, such as gbk or utf-16."""
    text_column: str | None = None
    """The column of a table that holds the text. Default: text."""
    label_column: str | None = None
    """The column of a table that holds the labels. Default: label or labels."""
    weight_column: str | None = None
    """The column of a table that holds each example's weight."""
    label_separator: str | None = None
    """What separates several labels in one cell."""
    label_prefix: str = "__label__"
    """What marks a word as a label in a text file."""
