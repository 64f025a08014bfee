"""gensim's iterables over files of sentences or documents. Each can be read again and again."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from gramlet.compat.gensim.utils import to_unicode
from gramlet.errors import InputError
from gramlet.paths import FilePath
from gramlet.sources.streams import READ_BYTES, open_bytes

MAX_WORDS_IN_BATCH = 10_000


def split_lines(source: Any) -> Iterator[list[str]]:
    """Yield the words of each line of a path, or of an open file from its start."""
    if is_open := hasattr(source, "seek"):
        source.seek(0)
    with nullcontext(source) if is_open else open_bytes(source) as lines:
        for line in lines:
            yield to_unicode(line).split()


def brown_lines(folder: FilePath) -> Iterator[tuple[str, int, list[str]]]:
    """Yield each sentence's file, line and tokens, which are a word and its tag, as in the/at."""
    for path in sorted(filter(Path.is_file, Path(folder).iterdir())):
        for number, line in enumerate(split_lines(path)):
            pairs = (token.split("/") for token in line if token.count("/") == 1)
            if tokens := [f"{word.lower()}/{tag[:2]}" for word, tag in pairs if tag[:2].isalpha()]:
                yield str(path), number, tokens


class LineSentence:
    """The words of the first `limit` lines of a file. Long lines are cut, and empty ones skipped.

    Example:
        >>> import io
        >>> from gramlet.compat.gensim.models.word2vec import LineSentence
        >>> list(LineSentence(io.StringIO("a b c"), max_sentence_length=2))
        [['a', 'b'], ['c']]
    """

    def __init__(
        self, source: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None
    ) -> None:
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit

    def __iter__(self) -> Iterator[list[str]]:
        longest = self.max_sentence_length
        for words in islice(split_lines(self.source), self.limit):
            for start in range(0, len(words), longest):
                yield words[start : start + longest]


class PathLineSentences(LineSentence):
    """What `LineSentence` gives for a file, or for each file of a folder in order of name."""

    def __init__(
        self, source: Any, max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None
    ) -> None:
        super().__init__(source, max_sentence_length, limit)
        if not (path := Path(source)).exists():
            raise InputError(f"{source}: there is no such file or folder")
        self.input_files = sorted(map(os.fspath, path.iterdir() if path.is_dir() else [source]))

    def __iter__(self) -> Iterator[list[str]]:
        for path in self.input_files:
            yield from LineSentence(path, self.max_sentence_length, self.limit)


class Text8Corpus:
    """The words of a file in runs of one length, whatever its lines."""

    def __init__(self, fname: FilePath, max_sentence_length: int = MAX_WORDS_IN_BATCH) -> None:
        self.fname, self.max_sentence_length = fname, max_sentence_length

    def __iter__(self) -> Iterator[list[str]]:
        words = self._words()
        while sentence := list(islice(words, self.max_sentence_length)):
            yield sentence

    def _words(self) -> Iterator[str]:
        rest = b""  # The end of a block, which may be half a word.
        with open_bytes(self.fname) as stream:
            while block := stream.read(READ_BYTES):
                whole, _, rest = (rest + block).replace(b"\n", b" ").rpartition(b" ")
                yield from whole.decode().split()
        yield from rest.decode().split()


class BrownCorpus:
    """The sentences of NLTK's folder of the Brown corpus."""

    def __init__(self, dirname: FilePath) -> None:
        self.dirname = dirname

    def __iter__(self) -> Iterator[list[str]]:
        return (tokens for _, _, tokens in brown_lines(self.dirname))


class TaggedDocument(NamedTuple):
    """A document's tokens, and the tags whose vectors it trains."""

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"{type(self).__name__}<{self.words}, {self.tags}>"


class TaggedLineDocument:
    """The lines of a file, each tagged with its number from 0."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        lines = enumerate(split_lines(self.source))
        return (TaggedDocument(words, [number]) for number, words in lines)


class TaggedBrownCorpus:
    """The sentences of NLTK's folder of the Brown corpus, each tagged with its file and line."""

    def __init__(self, dirname: FilePath) -> None:
        self.dirname = dirname

    def __iter__(self) -> Iterator[TaggedDocument]:
        for path, number, tokens in brown_lines(self.dirname):
            yield TaggedDocument(tokens, [f"{path}_SENT_{number}"])
