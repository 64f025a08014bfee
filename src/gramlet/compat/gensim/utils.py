"""The helpers of `gensim.utils` that scripts use around vectors and phrases."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from importlib import import_module
from itertools import cycle, islice
from typing import IO, Any

from gramlet.compat.gensim.saving import SaveLoad as SaveLoad
from gramlet.errors import import_extra
from gramlet.formats.files import replacing
from gramlet.paths import FilePath, is_url

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = range(3)
"""What a `trim_rule` may say of a word: go by `min_count`, leave it out, or keep it."""

PAT_ALPHABETIC = re.compile(r"[^\W\d]+")
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Return a string as it is, or bytes decoded."""
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    """Return a string, or bytes in some encoding, as UTF-8."""
    return to_unicode(text, encoding, errors).encode()


any2unicode, any2utf8 = to_unicode, to_utf8


def deaccent(text: str | bytes) -> str:
    """Return a text without its accents."""
    apart = unicodedata.normalize("NFD", to_unicode(text))
    accents = {ord(letter): None for letter in set(apart) if unicodedata.category(letter) == "Mn"}
    return unicodedata.normalize("NFC", apart.translate(accents))


def simple_tokenize(text: str) -> Iterator[str]:
    """Yield the runs of letters and underscores."""
    yield from PAT_ALPHABETIC.findall(text)


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Yield the runs of letters and underscores. Three of the arguments all mean lower case."""
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """Return a text's words of these lengths, in lower case, less those that start with `_`."""
    text = to_unicode(doc, errors="ignore").lower()
    words = PAT_ALPHABETIC.findall(deaccent(text) if deacc else text)
    return [word for word in words if min_len <= len(word) <= max_len and word[0] != "_"]


def keep_vocab_item(
    word: Any, count: int, min_count: int, trim_rule: Callable[..., int | None] | None = None
) -> bool:
    """Return whether a word stays in the vocabulary."""
    verdict = trim_rule(word, count, min_count) if trim_rule else RULE_DEFAULT
    return verdict == RULE_KEEP or (verdict != RULE_DISCARD and count >= min_count)


def call_on_class_only(*args: object, **kwargs: object) -> None:
    """gensim hides each model's `load` with this, so `pickle` needs it to open such a model."""
    raise AttributeError("call load on the class, as in Word2Vec.load(path), and not on a model")


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: FilePath) -> None:
    """Write a sentence to a line, with a space between tokens, as `corpus_file` expects."""
    with replacing(filename) as draft, opener(filename)(draft, "wb") as out:
        out.writelines(f"{' '.join(tokens)}\n".encode() for tokens in corpus)


class RepeatCorpus:
    """The first `reps` documents of a corpus that starts again whenever it ends."""

    def __init__(self, corpus: Iterable[Any], reps: int) -> None:
        self.corpus, self.reps = corpus, reps

    def __iter__(self) -> Iterator[Any]:
        return islice(cycle(self.corpus), self.reps)


def open(uri: Any, mode: str = "r", **options: Any) -> Any:
    """Open a file or a URL, through the compression that its extension names."""
    if not isinstance(uri, str | os.PathLike):
        return nullcontext(uri)  # It is open already, and for its owner to close.
    if "b" not in mode or "encoding" in options:  # An encoding asks for text, in any mode.
        mode, options = f"{mode.strip('bt')}t", {"encoding": "utf8", **options}
    if is_url(uri):
        return import_extra("fsspec", "remote").open(uri, mode, "infer", **options).open()
    return opener(uri)(uri, mode, **options)


def opener(name: FilePath) -> Callable[..., IO[Any]]:
    """Return the `open` that compresses as a file of this name should be."""
    module = import_module(_COMPRESSORS.get(os.path.splitext(name)[1], "builtins"))  # noqa: PTH122
    function: Callable[..., IO[Any]] = module.open
    return function
