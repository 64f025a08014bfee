"""gensim's filters for raw text, less those that need its stemmer or its list of stop words."""

import re
import string
from collections.abc import Callable, Iterable

from gramlet.compat.gensim.lacking import LackingError, on_demand
from gramlet.compat.gensim.utils import to_unicode

Filter = Callable[[str], str]


def _replacing(pattern: str, replacement: str) -> Filter:
    return lambda s: re.sub(pattern, replacement, to_unicode(s))


strip_tags = _replacing("<[^>]+>", "")
strip_numeric = _replacing("[0-9]", "")
strip_punctuation = _replacing(f"[{re.escape(string.punctuation)}]+", " ")
strip_non_alphanum = _replacing(r"\W", " ")
strip_multiple_whitespaces = _replacing(r"\s+", " ")
split_alphanum = _replacing("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])", " ")


def strip_short(s: str, minsize: int = 3) -> str:
    """Return the words of at least `minsize` characters."""
    return " ".join(word for word in to_unicode(s).split() if len(word) >= minsize)


def preprocess_string(s: str, filters: Iterable[Filter] | None = None) -> list[str]:
    """Return a text's words once it has passed through each filter."""
    if filters is None:
        raise LackingError.of(f"{__name__}.DEFAULT_FILTERS")
    text = to_unicode(s)
    for step in filters:
        text = step(text)
    return text.split()


__getattr__ = on_demand(
    __name__, "DEFAULT_FILTERS STOPWORDS preprocess_documents remove_stopwords stem stem_text"
)
