"""The neural language model as users meet it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

import numpy as np

from gramlet.engine.arrays import Floats, Ids, offsets_of
from gramlet.engine.texts import Texts
from gramlet.formats.native import NativeFile, Record
from gramlet.formats.suffixes import output_format
from gramlet.models.base import EmbeddingModel
from gramlet.models.language.model import LanguageModel
from gramlet.models.language.neural.parameters import KIND, NeuralParameters, restore, to_native
from gramlet.models.language.neural.settings import NeuralSettings
from gramlet.models.language.tokens import TOKENS_AT_ONCE, UNKNOWN, TokenColumns, scored_tokens
from gramlet.models.registry import model_class
from gramlet.paths import FilePath
from gramlet.settings import takes_settings
from gramlet.sources.read import Source

if TYPE_CHECKING:
    from gramlet.models.language.neural.scoring import NetworkScorer, NetworkState
    from gramlet.models.words.model import WordVectors

_Words = str | Iterable[str]
_Neighbours = list[tuple[str, float]]


class NeuralLanguageModel(LanguageModel, EmbeddingModel[NeuralParameters]):
    """A network that predicts the next word. It also answers for its `word_vectors`.

    It has never seen a text with no start, so `bos=False` starts one after `<s> <unk>`. Saving it
    as `.vec`, `.w2v` or `.glove` writes only the word vectors.

    Probabilities are exact and sum to 1, though a batch's scores can differ from single ones by
    rounding. A token's n-gram length is given as 0, and states cannot be compared.

    Example:
        >>> texts = gramlet.sample.english()[:40]
        >>> model = gramlet.NeuralLanguageModel.train(texts, dim=8, hidden_units=8, epochs=1)
        >>> model.score("where is my order") < 0
        True
    """

    parameters: NeuralParameters
    _kind, _noun = KIND, "a neural language model"
    _formats = ".vec", ".w2v", ".glove"
    _restore = staticmethod(restore)

    @classmethod
    @takes_settings
    def train(
        cls,
        source: Source,
        *,
        valid: Source | None = None,
        on_epoch: Callable[[dict[str, float]], object] | None = None,
        for_file: FilePath | None = None,
        **settings: Unpack[NeuralSettings],
    ) -> Self:
        """Return a model of files, a data frame or any iterable of texts, each line a sentence.

        Args:
            valid: Held-out text. The epoch that predicts it best is kept, and training stops early.
            on_epoch: Called with each epoch's figures.
            for_file: Where the model is to be saved. For word vectors, text splits at white space.

        Example:
            >>> texts = gramlet.sample.english()[:40]
            >>> model = gramlet.NeuralLanguageModel.train(texts, method="lbl", dim=8, epochs=1)
            >>> model.dim
            8
        """
        from gramlet.models.language.neural.training import train

        foreign = output_format(for_file or "", cls._noun, cls._formats) != ".gramlet"
        return cls(train(source, valid, settings, on_epoch, foreign=foreign))

    @cached_property
    def _scorer(self) -> "NetworkScorer":
        from gramlet.models.language.neural.scoring import NetworkScorer

        return NetworkScorer(self.parameters)

    def _ids(self, tokens: Iterable[str]) -> Ids:
        remaining, pieces = iter(tokens), [np.zeros(0, np.int32)]
        while piece := list(islice(remaining, TOKENS_AT_ONCE)):
            pieces.append(np.maximum(self.parameters.vocabulary.ids(piece), UNKNOWN))
        return pieces[1] if len(pieces) == 2 else np.concatenate(pieces)

    def _token_columns(self, texts: Texts, bos: bool, eos: bool, threads: int) -> TokenColumns:
        opening, lengths = [] if bos else ["<unk>"], list[int]()

        def pieces(text: str) -> Iterator[list[str]]:
            lengths.append(0)
            for tokens in chain(
                [opening], scored_tokens(self.parameters.tokenizer, text, bos, eos)
            ):
                lengths[-1] += len(tokens)
                yield tokens

        ids = self._ids(chain.from_iterable(chain.from_iterable(map(pieces, texts.strings()))))
        offsets = offsets_of(lengths)
        log10_probs, unknown = self._scorer.token_log10_probs(ids, offsets, threads), ids == UNKNOWN
        if opening:
            log10_probs, unknown = (
                np.delete(log10_probs, offsets[:-1]),
                np.delete(unknown, offsets[:-1]),
            )
        no_ngrams = np.zeros(len(unknown), np.uint8)
        return TokenColumns(log10_probs, no_ngrams, unknown, np.diff(offsets) - len(opening))

    def state(self, text: str = "", bos: bool = True) -> "NetworkState":
        opening, shape = ["<s>"] if bos else ["<s>", "<unk>"], self.parameters.shape
        ids = self._ids(chain(opening, self._prompt(text, bos)))
        return self._scorer.state_after(ids if shape.method == "rnnlm" else ids[-shape.order :])

    def advance(self, state: "NetworkState", word: str) -> tuple[float, "NetworkState"]:
        ids = self._ids([word])
        return self._scorer.log10_prob(state, ids), self._scorer.state_after(ids, state)

    def _next_log10_probs(self, state: "NetworkState") -> Floats:
        return self._scorer.next_log10_probs(state)

    def _to_native(self) -> NativeFile:
        return to_native(self.parameters)

    def _export(self, path: FilePath, suffix: str) -> None:
        self.word_vectors.save(path)

    def _facts(self) -> dict[str, Any]:
        shape = self.parameters.shape
        return {"method": shape.method, "words": shape.words, "dim": shape.dim, **super()._facts()}

    def summary(self) -> str:
        return f"{self.parameters.shape.method} of {self.parameters.shape.words:,} words"

    @property
    def word_vectors(self) -> "WordVectors":
        """The vectors that the network reads its words as."""
        return self._word_vectors

    @cached_property
    def _word_vectors(self) -> "WordVectors":
        from gramlet.embedding.features import Features
        from gramlet.embedding.word_parameters import WordParameters

        own = self.parameters
        features = Features(own.tokenizer, own.vocabulary, None, 1, 0, "mean")
        record: Record = {"settings": {"method": own.shape.method}, "history": self.history}
        vectors = WordParameters(
            features, own.table, self.dim, record=record, trained_with={"method": own.shape.method}
        )
        return cast("WordVectors", model_class("word vectors")(vectors))

    @property
    def dim(self) -> int:
        """The length of a word's vector."""
        return self.parameters.shape.dim

    @property
    def vectors(self) -> Floats:
        """A row for each of `words`, read-only."""
        return self.word_vectors.vectors

    def __getitem__(self, word: str) -> Floats:
        return self.word_vectors[word]

    def _embed(self, texts: Texts, threads: int) -> Floats:
        return self.word_vectors.embed(texts, threads=threads)

    def similar(self, query: _Words | Floats, k: int = 10, *, minus: _Words = ()) -> _Neighbours:
        """Return the `k` nearest (word, cosine) pairs, as `WordVectors.similar` does.

        Example:
            >>> texts = gramlet.sample.english()[:40]
            >>> model = gramlet.NeuralLanguageModel.train(texts, method="lbl", dim=8, epochs=1)
            >>> len(model.similar("my", k=3))
            3
        """
        return self.word_vectors.similar(query, k, minus=minus)

    def similar_batch(self, queries: Iterable[_Words], k: int = 10) -> list[_Neighbours]:
        """Return what `similar` would for each query.

        Example:
            >>> texts = gramlet.sample.english()[:40]
            >>> model = gramlet.NeuralLanguageModel.train(texts, method="lbl", dim=8, epochs=1)
            >>> len(model.similar_batch(["my", "the"]))
            2
        """
        return self.word_vectors.similar_batch(queries, k)

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> _Neighbours:
        """Return the (word, cosine) pairs that are to `c` as `b` is to `a`.

        Example:
            >>> texts = gramlet.sample.english()[:40]
            >>> model = gramlet.NeuralLanguageModel.train(texts, method="lbl", dim=8, epochs=1)
            >>> len(model.analogy("i", "my", "the", k=3))
            3
        """
        return self.word_vectors.analogy(a, b, c, k)

    def analogy_batch(self, questions: Iterable[Sequence[str]], k: int = 10) -> list[_Neighbours]:
        """Return what `analogy` would for each (a, b, c).

        Example:
            >>> texts = gramlet.sample.english()[:40]
            >>> model = gramlet.NeuralLanguageModel.train(texts, method="lbl", dim=8, epochs=1)
            >>> len(model.analogy_batch([("i", "my", "the")]))
            1
        """
        return self.word_vectors.analogy_batch(questions, k)

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine of two words' vectors.

        Example:
            >>> texts = gramlet.sample.english()[:40]
            >>> model = gramlet.NeuralLanguageModel.train(texts, method="lbl", dim=8, epochs=1)
            >>> round(model.similarity("my", "my"), 3)
            1.0
        """
        return self.word_vectors.similarity(first, second)

    def odd_one_out(self, words: Iterable[str]) -> str:
        """Return the word whose vector is farthest from the mean of them all.

        Example:
            >>> texts = gramlet.sample.english()[:40]
            >>> model = gramlet.NeuralLanguageModel.train(texts, method="lbl", dim=8, epochs=1)
            >>> model.odd_one_out(["my", "my", "the"])
            'the'
        """
        return self.word_vectors.odd_one_out(words)
