"""Phrases as users meet them, apart from any vectors."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack, overload

from gramlet.embedding.word_storage import native_phrases, phrases_arrays
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError
from gramlet.formats.files import require
from gramlet.formats.native import NativeFile, Record
from gramlet.formats.suffixes import output_format
from gramlet.models.base import Model
from gramlet.models.words.settings import PHRASE_THRESHOLDS, PhraseSettings
from gramlet.paths import FilePath
from gramlet.settings import recorded, resolve, takes_settings
from gramlet.sources.read import Source, source_name, text_batches
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import read_texts
from gramlet.sources.user_dictionary import tokenizer_for
from gramlet.text.phrases import PhraseJoiner
from gramlet.text.settings import TokenizerConfig
from gramlet.text.tokenizer import Tokenizer, are_token_lists

if TYPE_CHECKING:
    from gramlet.formats.gensim import GensimFile
    from gramlet.text.corpus import Corpus
    from gramlet.text.linked_phrases import Linking


@dataclass(frozen=True, kw_only=True)
class PhraseConfig(TokenizerConfig):
    thresholds: tuple[float, ...] = PHRASE_THRESHOLDS
    min_count: int = 5
    threads: int | None = None


class PhraseParameters(NamedTuple):
    tokenizer: Tokenizer
    joiner: PhraseJoiner
    record: Record
    linking: "Linking | None" = None
    """Only gensim's phrases can have connector words, or another delimiter than "_"."""


def train_and_join(source: Source, settings: PhraseSettings) -> "tuple[PhraseParameters, Corpus]":
    """Return the phrases of `source`, and its text with them joined. It is read only once."""
    from gramlet.sources.token_lists import default_tokenizer
    from gramlet.text.corpus import build_corpus
    from gramlet.text.phrase_learning import learn_phrases

    reading = resolve(InputConfig, settings)
    defaults, batches = default_tokenizer(read_texts(source, reading), settings)
    config = resolve(PhraseConfig, settings, defaults)
    tokenizer, threads = tokenizer_for(config, reading.encoding), thread_count(config.threads)
    corpus = build_corpus(batches, tokenizer)
    if not len(corpus.ids):
        raise InputError(f"{source_name(source)}: there is no text to find phrases in")
    joiner, corpus = learn_phrases(corpus, tokenizer, config.thresholds, config.min_count, threads)
    return PhraseParameters(tokenizer, joiner, {"settings": recorded(config)}), corpus


class Phrases(Model[PhraseParameters]):
    """Pairs of words that go together, found in one or more passes.

    Two words are joined, as in `new_york`, if this score is above a pass's threshold: `(count of
    the pair - min_count) * tokens / (count of one * count of the other)`. It is word2vec's;
    gensim's has the size of the vocabulary for `tokens`. A later pass makes longer phrases.

    Example:
        >>> gramlet.Phrases.train(["New York", "Hong Kong"] * 10, thresholds=[1])
        <Phrases: 2 phrases>
    """

    _kind = _noun = "phrases"

    @classmethod
    @takes_settings
    def train(
        cls, source: Source, *, for_file: FilePath | None = None, **settings: Unpack[PhraseSettings]
    ) -> Self:
        """Return the phrases of files, or of any iterable of texts or of lists of tokens.

        Args:
            for_file: Where they are to be saved, so that a wrong format is refused at once.

        Example:
            >>> gramlet.Phrases.train(["New York"] * 10, thresholds=[0.5]).scores
            {'new_york': 1.0}
        """
        output_format(for_file or "", cls._noun, cls._formats)
        return cls(train_and_join(source, settings)[0])

    @property
    def scores(self) -> dict[str, float]:
        """Each phrase with its score, pass by pass and best first."""
        delimiter = linking.delimiter if (linking := self.parameters.linking) else "_"
        return {
            name: score
            for pairs in self.parameters.joiner.passes
            for name, score in zip(pairs.names(delimiter), pairs.scores.tolist(), strict=True)
        }

    @overload
    def join(self, texts: Iterable[str]) -> list[str]: ...  # type: ignore[overload-overlap]
    @overload
    def join(self, texts: Iterable[Iterable[str | int]]) -> list[list[str]]: ...
    def join(self, texts: Iterable[Any]) -> list[Any]:
        """Return each text as its tokens with spaces between them, and underscores in phrases.

        A list of tokens gives a list.

        Example:
            >>> gramlet.Phrases.train(["New York"] * 10, thresholds=[0.5]).join(["To New York!"])
            ['to new_york !']
        """
        tokenizer, joiner, _, linking = self.parameters
        gap, joined = chr(tokenizer.rules.gap), []
        for batch in text_batches(texts):
            if linking:  # Either way, a gap follows each token.
                prepared = linking.joined(tokenizer.prepare(batch).strings(), joiner.passes[0])
            else:
                prepared = joiner.prepare(tokenizer, batch).strings()
            joined += [
                text.split(gap)[:-1] if is_list else text[:-1].replace(gap, " ")
                for text, is_list in zip(prepared, are_token_lists(batch).tolist(), strict=True)
            ]
        return joined

    @staticmethod
    def _restore(file: "NativeFile | GensimFile") -> PhraseParameters:
        if not isinstance(file, NativeFile) or "delimiter" in file.description:
            from gramlet.models.words.gensim_phrases import restore

            return PhraseParameters(*restore(file))
        joiner = native_phrases(file)
        require(joiner.passes, "it has no passes")
        return PhraseParameters(file.tokenizer(), joiner, file.record())

    def _to_native(self) -> NativeFile:
        """Lay out `phrases`: a `tokenizer`, a `record`, and `phrase_passes` as in word vectors.

        Phrases from gensim may have a `delimiter` and a list of `connectors`. They have one pass,
        `phrases.0`, whose pairs are a phrase's first word and all the rest. `phrase_passes` is then
        0, so that a release which would ignore these fields refuses the file.
        """
        tokenizer, joiner, record, linking = self.parameters
        fields = {"tokenizer": asdict(tokenizer), "phrase_passes": len(joiner.passes)}
        if linking:  # With no passes, a reader that would ignore the rest refuses the file.
            connectors = sorted(linking.connectors)
            fields |= {"phrase_passes": 0, "delimiter": linking.delimiter, "connectors": connectors}
        return NativeFile(self._kind, {**fields, "record": record}, phrases_arrays(joiner))

    def _facts(self) -> dict[str, Any]:
        return {"tokenizer": self.parameters.tokenizer.name, "phrases": len(self.scores)}

    def summary(self) -> str:
        return f"{self._facts()['phrases']:,} phrases"
