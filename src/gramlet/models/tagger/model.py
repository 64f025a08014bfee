"""The tagger as users meet it. PyTorch is imported only once one is trained or opened."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

from gramlet.display.shown import Shown
from gramlet.formats.files import Origin, require
from gramlet.formats.native import NativeFile
from gramlet.formats.suffixes import output_format
from gramlet.models.base import Model
from gramlet.models.tagger.sentences import read_tagged, words_of
from gramlet.models.tagger.settings import (
    TaggerConfig,
    TaggerEvaluationSettings,
    TaggerSettings,
    tagger_config,
)
from gramlet.paths import FilePath
from gramlet.settings import takes_settings
from gramlet.sources.read import Source

if TYPE_CHECKING:
    from gramlet.models.tagger.network import TaggerParameters


@dataclass(frozen=True)
class TagAccuracy(Shown):
    """The share of some words that got the right tag, and their number."""

    accuracy: float
    words: int


@dataclass(frozen=True)
class TaggerEvaluation(TagAccuracy):
    by_tag: dict[str, TagAccuracy]
    """For the words of each right tag, commonest first."""


class Tagger(Model["TaggerParameters"]):
    """Gives each word of a sentence a tag, such as its part of speech, from the spellings alone.

    Plain text is split roughly as in the English treebanks of Universal Dependencies: at spaces and
    punctuation, and before `n't` and `'s`, with numbers and addresses kept whole. For text that is
    already split, train with `tokenizer="whitespace"`, or pass lists of words. Chinese, Japanese
    and Thai must come split into words. A sentence of over 8,192 words is tagged in pieces of that
    many.

    In CoNLL-U, multiword tokens and empty nodes are passed over, and a word with no tag is an
    error.

    Example:
        >>> tagger = gramlet.Tagger.train([[("cats", "NOUN"), ("sleep", "VERB")]] * 8, epochs=9)
        >>> tagger.tag("cats sleep")
        [('cats', 'NOUN'), ('sleep', 'VERB')]
    """

    _kind, _noun = "tagger", "a tagger"

    def __init__(self, parameters: "TaggerParameters", origin: Origin | None = None) -> None:
        super().__init__(parameters, origin)
        self._network = parameters.network()

    @classmethod
    @takes_settings
    def train(
        cls,
        source: Source,
        *,
        valid: Source | None = None,
        on_epoch: Callable[[dict[str, float]], object] | None = None,
        for_file: FilePath | None = None,
        **settings: Unpack[TaggerSettings],
    ) -> Self:
        """Return a tagger trained on sentences whose tags are known.

        Args:
            source: CoNLL-U files, or an iterable of lists of (word, tag).
            valid: Other such sentences. The epoch that tags them best is kept.
            on_epoch: Called with each epoch's figures.
            for_file: Where the model is to be saved, so that a wrong format is refused at once.

        Example:
            >>> sentences = [[("cats", "NOUN"), ("sleep", "VERB")]] * 8
            >>> gramlet.Tagger.train(sentences, dim=8, hidden_units=8).tags
            ['NOUN', 'VERB']
        """
        from gramlet.models.tagger.training import train

        output_format(for_file or "", cls._noun, cls._formats)
        column = settings.get("tag_column", TaggerConfig.tag_column)
        read = partial(read_tagged, column=column, encoding=settings.get("encoding", "utf-8"))
        data, held_out = read(source), [] if valid is None else read(valid)
        return cls(train(data, held_out, tagger_config(settings, len(data)), on_epoch))

    @property
    def tags(self) -> list[str]:
        """The tags that it can give, in alphabetical order."""
        return list(self.parameters.tags)

    def tag(self, text: str | Sequence[str]) -> list[tuple[str, str]]:
        """Return (word, tag) for each word of a sentence. A list of words is taken as it is.

        Example:
            >>> tagger = gramlet.Tagger.train([[("cats", "NOUN"), ("sleep", "VERB")]] * 8, epochs=9)
            >>> [word for word, tag in tagger.tag("Cats don't sleep.")]
            ['Cats', 'do', "n't", 'sleep', '.']
        """
        return self.tag_batch([text], threads=1)[0]

    def tag_batch(
        self, texts: Iterable[str | Sequence[str]], *, threads: int | None = None
    ) -> list[list[tuple[str, str]]]:
        """Return what `tag` would for each sentence.

        Example:
            >>> tagger = gramlet.Tagger.train([[("cats", "NOUN"), ("sleep", "VERB")]] * 8, epochs=9)
            >>> tagger.tag_batch([["cats", "sleep"], ""])
            [[('cats', 'NOUN'), ('sleep', 'VERB')], []]
        """
        from gramlet.models.tagger.network import numbered
        from gramlet.networks.pytorch import on_threads

        if isinstance(texts, str):
            raise TypeError("tag_batch takes a list of sentences; for one, use tag")
        parameters = self.parameters
        split_up = [words_of(text, parameters.tokenizer.name) for text in texts]
        sentences = numbered(split_up, parameters.shape.method, parameters.grams)
        with on_threads(threads):
            tags = map(self.tags.__getitem__, self._network.best_tags(sentences).tolist())
        return [[(word, next(tags)) for word in words] for words in split_up]

    @takes_settings
    def evaluate(
        self, source: Source, **settings: Unpack[TaggerEvaluationSettings]
    ) -> TaggerEvaluation:
        """Return the share of words that get the right tag, in a source like that of `train`.

        Example:
            >>> tagger = gramlet.Tagger.train([[("cats", "NOUN"), ("sleep", "VERB")]] * 8, epochs=9)
            >>> tagger.evaluate([[("cats", "NOUN"), ("sleep", "NOUN")]]).accuracy
            0.5
        """
        data = read_tagged(source, self.parameters.tag_column, settings.get("encoding", "utf-8"))
        answers = self.tag_batch([each.words for each in data], threads=settings.get("threads"))
        words, right = Counter[str](), Counter[str]()
        for each, answer in zip(data, answers, strict=True):
            words.update(each.tags)
            right.update(tag for tag, (_, got) in zip(each.tags, answer, strict=True) if tag == got)
        by_tag = {tag: TagAccuracy(right[tag] / count, count) for tag, count in words.most_common()}
        return TaggerEvaluation(right.total() / words.total(), words.total(), by_tag)

    def summary(self) -> str:
        """Return the model's size in a few words.

        Example:
            >>> gramlet.Tagger.train([[("cats", "NOUN"), ("sleep", "VERB")]], epochs=1).summary()
            '2 tags, charagram'
        """
        return f"{len(self.tags)} tags, {self.parameters.shape.method}"

    def _facts(self) -> dict[str, Any]:
        return {"tags": self.tags}

    @staticmethod
    def _restore(file: NativeFile) -> "TaggerParameters":
        from gramlet.models.tagger.network import TaggerParameters
        from gramlet.networks.character_parameters import size_in

        tags, column = file.value("tags", list), file.value("tag_column", str)
        require(tags and all(isinstance(tag, str) for tag in tags), "its tags are garbled")
        require(column in ("upos", "xpos"), f"its tag_column is {column!r}")
        units = size_in(file, "hidden_units")
        return TaggerParameters.restore(file, tags=tags, tag_column=column, hidden_units=units)

    def _to_native(self) -> NativeFile:
        column, units = self.parameters.tag_column, self.parameters.hidden_units
        return self.parameters.to_native(
            self._kind, tags=self.tags, tag_column=column, hidden_units=units
        )
