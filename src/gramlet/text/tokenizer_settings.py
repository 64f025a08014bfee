"""How text is to be split into tokens."""

from dataclasses import dataclass
from typing import Literal

TokenizerName = Literal["unicode", "whitespace", "characters", "jieba"]


@dataclass(frozen=True, kw_only=True)
class TokenizerSettings:
    """How text is to be split into tokens."""

    tokenizer: TokenizerName = "unicode"
    """unicode folds case and splits off punctuation and Chinese, Japanese and Thai characters."""
    drop_punctuation: bool = False
    """Treat punctuation as white space."""
    user_dictionary: str | None = None
    """A file of extra words for the jieba tokenizer, one to a line."""
