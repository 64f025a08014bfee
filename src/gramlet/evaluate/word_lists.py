"""What the word tasks share: reading their files, and matching their words as gensim does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gramlet.errors import check_number
from gramlet.protocols import HasVocabulary
from gramlet.text.sources.streams import FilePath, line_blocks

MAX_WORDS = 300_000


class Matcher(NamedTuple):
    """Finds a word among the commonest. Of those equal but for case, the first wins."""

    numbers: dict[str, int]
    size: int
    keep_case: bool

    def find(self, word: str) -> int:
        return self.numbers.get(word if self.keep_case else word.upper(), -1)


def matcher(model: HasVocabulary, max_words: int, keep_case: bool) -> Matcher:
    check_number("max_words", max_words, 1, 2**62, whole=True)
    words = model.words[:max_words]
    keys = reversed(words if keep_case else list(map(str.upper, words)))
    return Matcher(
        dict(zip(keys, range(len(words) - 1, -1, -1), strict=True)), len(words), keep_case
    )


def numbered_lines(path: FilePath, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, less blank lines and `#` comments."""
    for first, block in line_blocks(path, encoding):
        for number, line in enumerate(block.decode().split("\n"), first):
            if re.search(r"[^\s,;]", line) and not line.lstrip().startswith("#"):
                yield number, line.strip()
