"""Phrases that reach over connector words, as bank_of_america does, or have another delimiter."""

from dataclasses import dataclass, field

from gramlet.text.phrases import PhrasePairs
from gramlet.text.settings import TOKEN_END


@dataclass(frozen=True, eq=False)
class Linking:
    """A pair is then a phrase's first word and all the rest. No connector starts or ends one."""

    delimiter: str
    connectors: frozenset[str]
    _known: set[tuple[str, str]] = field(default_factory=set)

    def joined(self, texts: list[str], pairs: PhrasePairs) -> list[str]:
        """Return texts of the `tokens` tokenizer with phrases joined, leftmost first."""
        if not self._known:
            self._known.update([*zip(pairs.lefts.strings(), pairs.rights.strings(), strict=True)])
        return [TOKEN_END.join([*self._joined(text.split(TOKEN_END)), ""]) for text in texts]

    def _joined(self, tokens: list[str]) -> list[str]:
        out: list[str] = []
        first = None  # Where in `out` the word is that may start a phrase.
        for token in filter(None, tokens):
            out.append(token)
            if token in self.connectors:
                continue
            if (
                first is None
                or (out[first], self.delimiter.join(out[first + 1 :])) not in self._known
            ):
                first = len(out) - 1
            else:
                out[first:], first = [self.delimiter.join(out[first:])], None
        return out
