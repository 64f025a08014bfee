"""Word vectors as users meet them."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, cast

import numpy as np

from gramlet.cluster_steps import ClusterSteps
from gramlet.embedding import word_storage as storage
from gramlet.embedding.rows import checked_rows
from gramlet.embedding.search import unit_rows
from gramlet.embedding.stored_features import features_info
from gramlet.embedding.word_embedder import NUMBER, TEXT, WORD, WordEmbedder
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.arrays import Doubles, Floats, Ids, Ints
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, check_number
from gramlet.formats.detect import ModelFile, on_disk
from gramlet.formats.matrices import Quantized
from gramlet.formats.native import NativeFile
from gramlet.formats.suffixes import output_format
from gramlet.models.compression import CompressionSettings
from gramlet.models.keyed import KeyedModel
from gramlet.models.words.settings import COUNT_METHODS, WordSettings
from gramlet.paths import FilePath
from gramlet.settings import takes_settings
from gramlet.sources.read import Source
from gramlet.sources.unlabelled import as_words
from gramlet.text.ngrams import END_OF_LINE
from gramlet.text.settings import TOKEN_END
from gramlet.text.spelling import unknown
from gramlet.text.tokenizer import Tokenizer, kept_whole
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from gramlet.models.words.dimensions import Dimension

Neighbours = list[tuple[str, float]]
Word = str | int
"""An integer stands for its digits, as it does in a list of tokens."""
Words = Word | Iterable[Word]

_BYTES_A_WORD = 6
_copied = np.array  # For one vector this is quicker than `.copy()`, and than finding it in `np`.


class WordVectors(KeyedModel[WordParameters]):
    """A vector for each word of a vocabulary and, with subwords, for any other word.

    `save` also writes `.bin`, `.vec`, `.w2v` and `.glove`. Of those, only `.bin` holds subwords,
    and none holds the tokenizer or phrases.

    Example:
        >>> model = gramlet.WordVectors.train(gramlet.sample.TRAIN, dim=20)
        >>> "parcel" in model, model["parcel"].shape
        (True, (20,))
    """

    _kind, _noun, _key_noun = storage.KIND, "word vectors", "word"
    _is_quick = True
    _formats = (".bin", ".vec", ".w2v", ".glove")
    _embedded = 0  # bytes of text so far

    @classmethod
    @takes_settings
    def train(
        cls,
        source: Source,
        *,
        vocabulary: Iterable[Word] | None = None,
        start_from: "WordVectors | None" = None,
        on_epoch: Callable[[dict[str, float]], object] | None = None,
        after_epoch: Callable[[Self], object] | None = None,
        for_file: FilePath | None = None,
        ray: ClusterSteps | None = None,
        **settings: Unpack[WordSettings],
    ) -> Self:
        """Return vectors trained on files, or on any iterable of texts or of lists of tokens.

        A list's tokens, which may be integers, are taken as given, with their spaces and case.

        Args:
            vocabulary: The words to train, in place of those that occur `min_count` times. Those
                of `start_from` are always kept, so an empty list adds none to them.
            start_from: Vectors of which a copy is trained further.
            on_epoch: Called with each epoch's figures.
            after_epoch: Called with a copy of the vectors so far, to query or to save.
            for_file: Where the model is to be saved, whose extension may pick the tokenizer.
            ray: A `Cluster` to train on.

        Example:
            >>> gramlet.WordVectors.train(gramlet.sample.TRAIN, method="cbow", dim=20).dim
            20
        """
        from gramlet.models.words.training import train

        output_format(for_file or "", cls._noun, cls._formats)
        earlier = cls._parameters_of(start_from)
        after = (lambda parameters: after_epoch(cls(parameters))) if after_epoch else None
        return cls(train(source, settings, earlier, on_epoch, for_file, ray, vocabulary, after))

    @classmethod
    def load(cls, path: FilePath, *, limit: int | None = None) -> Self:
        """Return the vectors in a file, or with `limit` only those of its first words.

        Example:
            >>> gramlet.WordVectors.train(gramlet.sample.TRAIN, dim=20).save("words.vec")
            >>> gramlet.WordVectors.load("words.vec", limit=50)
            <WordVectors: 50 words, 20 dimensions>
        """
        if limit is None:
            return super().load(path)
        from gramlet.formats.word2vec import read_first
        from gramlet.models.words.editing import first_words

        check_number("limit", limit, 1, 2**63, whole=True)
        if os.path.isfile(local := on_disk(path)) and (file := read_first(local, limit)):  # noqa: PTH113
            return cls._from_file(file, path, None)
        return cls(first_words(cls._load(path, mmap=True).parameters, limit))

    @classmethod
    def from_arrays(cls, words: Iterable[Word], vectors: "ArrayLike") -> Self:
        """Return a model of these words, commonest first, and a copy of a row for each.

        Example:
            >>> gramlet.WordVectors.from_arrays(["up", "down"], [[0, 1], [0, -1]])
            <WordVectors: 2 words, 2 dimensions>
        """
        texts = pack(map(_word_text, words))
        return cls(_keeping_spaces(storage.from_arrays(texts, checked_rows(vectors, texts.size))))

    def with_vectors(self, words: Iterable[Word], vectors: "ArrayLike") -> Self:
        """Return a copy in which these words, new or known, have these vectors.

        Example:
            >>> model = gramlet.WordVectors.from_arrays(["up"], [[0, 1]])
            >>> model.with_vectors(["down"], [[0, -1]]).similarity("up", "down")
            -1.0
        """
        from gramlet.models.words.editing import with_vectors

        texts = pack(self._spelt(_word_text(word)) for word in as_words(words))
        rows = checked_rows(vectors, texts.size, self.dim)
        return type(self)(with_vectors(self.parameters, texts, rows))

    @property
    def words(self) -> list[str]:
        """The vocabulary, in the order of `vectors`. Do not change the list."""
        return self._keys.words

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.parameters.dim

    @property
    def method(self) -> str | None:
        """How the vectors were trained, such as "skipgram", if their file tells."""
        return self.parameters.trained_with.get("method")

    @property
    def _explained_by(self) -> Literal["dimensions", "senses", "subwords"]:
        """What `gramlet explain` shows: whichever tells the most about vectors of this method."""
        if self.method in COUNT_METHODS:
            return "dimensions"
        return "senses" if self.method == "global-context" else "subwords"

    def _context_scores(self, inputs: Floats, words: Ids, offsets: Ints) -> Doubles | None:
        from gramlet.models.words.contexts import summed_outputs

        output = self.parameters.output  # Only some formats keep it.
        if self.method != "skipgram" or output is None or not output.any():
            return None
        return summed_outputs(self.parameters, inputs, words, offsets)

    @property
    def _keys(self) -> Vocabulary:
        return self.parameters.features.words

    @cached_property
    def _vectors(self) -> Floats:
        table = self.parameters.table
        if self.parameters.rows_are_vectors and not isinstance(table, Quantized):
            return np.ascontiguousarray(table[: len(self), : self.dim])
        return self._embedder.words(self._keys.texts, thread_count(None))

    @cached_property
    def _takes_tokens(self) -> bool:
        return self.parameters.features.tokenizer.name == "tokens"

    @cached_property
    def _only_splits(self) -> bool:
        """Whether the tokenizer leaves a text with no white space as it is."""
        return self.parameters.features.tokenizer == Tokenizer("whitespace")

    @cached_property
    def _embedder(self) -> WordEmbedder:
        return WordEmbedder(self.parameters)

    @cached_property
    def _at_hand(self) -> tuple[dict[str, int], Any]:
        """The words whose vectors need no composing, and those. One attribute is quicker to get."""
        return (self._rows, self._vectors) if self.parameters.rows_are_vectors else ({}, None)

    def __contains__(self, word: object) -> bool:
        """Return whether `word`, as it is or as the tokenizer spells it, is in the vocabulary."""
        if word in self._rows:
            return True
        if type(word) is str:
            if word.islower() and word.isalnum() and word.isascii():
                return False  # No tokenizer spells such a word in another way.
            if self._only_splits and word.isprintable() and " " not in word:
                return not word.isascii() and self._stored(word) in self._rows
        if type(word) is not str or self._takes_tokens or not word.isascii():
            if not isinstance(word, str | int | np.integer):
                return False
            word = self._query(word)
        return self._embedder.one(word, NUMBER, self._known())[0] >= 0

    def __getitem__(self, word: Word) -> Floats:
        """Return a word's vector: from its subwords if it is unknown, or else `KeyError`."""
        if type(word) is not str:
            word = _word_text(word)
        rows, vectors = self._at_hand
        if (number := rows.get(word)) is not None:
            return _copied(vectors[number])
        query = word if word.isascii() and not self._takes_tokens else self._query(word)
        number, vector = self._embedder.one(query, WORD, self._known())
        if number < 0 and not np.count_nonzero(vector):
            raise unknown(word, self.words)
        return vector

    def _query(self, word: object) -> str:
        """Return the text by which the embedder looks up one word."""
        text = self._stored(word if type(word) is str else _word_text(word))
        return text + TOKEN_END if self._takes_tokens else text

    def _spelt(self, word: str) -> str:
        """Return a word as training would have spelt it."""
        word = self._stored(word)
        return word if word in self._rows or self._takes_tokens else self._embedder.spelt(word)

    def _known(self, size: int = 0) -> Floats | None:
        """Return `_vectors` if they are made or worth making, given `size` more bytes to embed.

        Composing every word from its subwords once is cheaper than composing each token, as soon as
        there have been more tokens than there are words.
        """
        if size and not self.parameters.rows_are_vectors:
            self._embedded += size
            if self._embedded > _BYTES_A_WORD * len(self.parameters.features.words):
                return self._vectors
        return vars(self).get("_vectors")

    def _look_up(self, given: Sequence[Word]) -> tuple[Floats, list[int]]:
        """Return the words' vectors, and their numbers or -1."""
        words = [self._stored(_word_text(word)) for word in given]
        embedder, texts = self._embedder, pack(words)
        vectors, numbers = embedder.words(texts), self._keys.ids(texts)
        others = np.flatnonzero(numbers < 0)
        if len(others) and not self._takes_tokens:  # They are read as any other text is.
            vectors[others] = embedder.texts(texts.take(others), None, 1)
            numbers[others] = self._keys.ids(embedder.spelt(words[at]) for at in others.tolist())
        for missing in np.flatnonzero((numbers < 0) & ~vectors.any(axis=1)).tolist():
            raise unknown(words[missing], self.words)
        return vectors, numbers.tolist()

    def embed(self, texts: Iterable[Words] | Texts, *, threads: int | None = None) -> Floats:
        """Return a row for each word, text or token list: its words' mean vector, or zeros.

        Example:
            >>> model = gramlet.WordVectors.from_arrays(["north", "east"], [[0, 1], [1, 0]])
            >>> model.embed(["north east", "up"]).tolist()
            [[0.5, 0.5], [0.0, 0.0]]
        """
        if type(texts) is list and len(texts) == 1 and type(texts[0]) is str and threads is None:
            text = texts[0]
            if self._takes_tokens and text in self._rows:
                text += TOKEN_END
            return self._embedder.one(text, TEXT, self._known(len(text)))[1][None]
        return super().embed(cast(Iterable[str], texts), threads=threads)

    def _embed(self, texts: Texts, threads: int) -> Floats:
        if self._takes_tokens:  # A string that is a word is not split at its spaces.
            texts = kept_whole(texts, self._keys.ids(texts) >= 0)
        known = self._known(int(texts.offsets[-1] - texts.offsets[0]))
        return self._embedder.texts(texts, known, threads)

    def similar(self, query: Words | Floats, k: int = 10, *, minus: Words = ()) -> Neighbours:
        """Return the `k` (word, cosine) pairs nearest to a query, or with -1 all of them.

        Args:
            query: A word, words to add up, or a vector. Each word counts at unit length, and is
                left out of the answer.
            minus: Words to subtract.

        Example:
            >>> model = gramlet.WordVectors.from_arrays(["up", "high"], [[0, 1], [0, 2]])
            >>> model.similar("up")
            [('high', 1.0)]
        """
        if isinstance(query, np.ndarray) and query.dtype.kind == "f":
            if query.shape != (self.dim,) or minus:
                raise InputError(f"a vector to search by has {self.dim} values, and no minus")
            return self._search.nearest(query[None].astype(np.float32), k, [[]])[0]
        if isinstance(query, str) and not minus and (number := self._rows.get(query, -1)) >= 0:
            return self._search.nearest(self._vectors[number][None], k, [[number]])[0]
        return self._nearest([(as_words(query), as_words(minus))], k)[0]

    def similar_batch(self, queries: Iterable[Words], k: int = 10) -> list[Neighbours]:
        """Return what `similar` would for each query, in one matrix product.

        Example:
            >>> model = gramlet.WordVectors.from_arrays(["up", "high"], [[0, 1], [0, 2]])
            >>> model.similar_batch(["up", "high"])
            [[('high', 1.0)], [('up', 1.0)]]
        """
        return self._nearest([(as_words(words), []) for words in as_words(queries)], k)

    def analogy(self, a: Word, b: Word, c: Word, k: int = 10) -> Neighbours:
        """Return the `k` (word, cosine) pairs that best are to `c` as `b` is to `a`.

        Example:
            >>> rows = [[1, 0], [1, 1], [-1, 0], [-1, 1]]
            >>> model = gramlet.WordVectors.from_arrays(["man", "king", "woman", "queen"], rows)
            >>> model.analogy("man", "king", "woman")[0][0]
            'queen'
        """
        return self.similar([b, c], k, minus=a)

    def analogy_batch(self, questions: Iterable[Sequence[Word]], k: int = 10) -> list[Neighbours]:
        """Return what `analogy` would for each (a, b, c), in one matrix product.

        Example:
            >>> rows = [[1, 0], [1, 1], [-1, 0], [-1, 1]]
            >>> model = gramlet.WordVectors.from_arrays(["man", "king", "woman", "queen"], rows)
            >>> model.analogy_batch([("man", "king", "woman")])
            [[('queen', 0.9...)]]
        """
        asked = list(map(as_words, questions))
        for words in asked:
            if len(words) not in (0, 3):
                raise InputError(f"an analogy needs three words, got {' '.join(map(str, words))!r}")
        return self._nearest([(words[1:], words[:1]) for words in asked], k)

    def _nearest(self, queries: list[tuple[list[Word], list[Word]]], k: int) -> list[Neighbours]:
        """Each query is the words to add, and those to subtract."""
        vectors, numbers = self._look_up([word for plus, minus in queries for word in plus + minus])
        signs = [sign for plus, minus in queries for sign in [1] * len(plus) + [-1] * len(minus)]
        ends = np.cumsum([0, *(len(plus) + len(minus) for plus, minus in queries)])
        sums = np.zeros((len(queries), self.dim), np.float32)
        owners = np.repeat(np.arange(len(queries)), np.diff(ends))
        np.add.at(sums, owners, unit_rows(vectors) * np.array(signs, np.float32)[:, None])
        excluded = [numbers[start:stop] for start, stop in pairwise(ends)]
        return self._search.nearest(sums, k, excluded)

    def similarity(self, first: Word, second: Word) -> float:
        """Return the cosine of two words.

        Example:
            >>> model = gramlet.WordVectors.from_arrays(["up", "down"], [[0, 1], [0, -1]])
            >>> model.similarity("up", "down")
            -1.0
        """
        a, b = self[first], self[second]
        lengths = math.sqrt(float(a.dot(a)) * float(b.dot(b)))
        return max(min(float(a.dot(b)) / lengths, 1.0), -1.0) if lengths else 0.0

    def odd_one_out(self, words: Iterable[Word]) -> str:
        """Return the word that is farthest from the mean of them all.

        Example:
            >>> words = ["cat", "dog", "van"]
            >>> gramlet.WordVectors.from_arrays(words, [[5, 1], [4, 1], [0, 3]]).odd_one_out(words)
            'van'
        """
        if len(words := as_words(words)) < 3:
            raise InputError(f"an odd one out needs at least three words, got {len(words)}")
        vectors = unit_rows(self._look_up(words)[0])
        return _word_text(words[int(np.argmin(vectors @ vectors.sum(axis=0)))])

    def senses(self, word: Word) -> Floats:
        """Return a row for each sense of a word, commonest first. Most models know only one.

        Example:
            >>> gramlet.WordVectors.from_arrays(["bank"], [[1, 2]]).senses("bank").tolist()
            [[1.0, 2.0]]
        """
        (vectors, (number,)), senses = self._look_up([word]), self.parameters.senses
        if senses is not None and 0 <= number < len(senses):
            return np.array(senses[number])
        return vectors

    def subwords(self, word: str) -> list[str]:
        """Return the character n-grams that go into a word's vector.

        Example:
            >>> gramlet.WordVectors.train(gramlet.sample.TRAIN, epochs=1).subwords("my")
            ['<my', '<my>', 'my>']
        """
        word = self._spelt(word)
        shortest, longest = self.parameters.features.subwords or (1, 0)
        whole = f"<{word}>" * (word != END_OF_LINE)
        return [  # As in fastText, a bracket by itself is no n-gram.
            whole[start:stop]
            for start in range(len(whole) - 1)
            for stop in range(max(start + shortest, 2), min(start + longest, len(whole)) + 1)
        ]

    def dimensions(self, top: int = 10) -> "list[Dimension]":
        """Return the `top` words at both ends of each dimension and, for `forest`, its parent.

        Example:
            >>> gramlet.WordVectors.from_arrays(["up", "down"], [[1], [-1]]).dimensions()
            [Dimension(dimension=0, parent=None, words=['up'], opposite=['down'])]
        """
        from gramlet.models.words.dimensions import describe

        # Once `compress` has taken principal components, the dimensions form no trees.
        forest = self.method == "forest" and self.dim == self.parameters.trained_with.get("dim")
        return describe(self._vectors, self.words, top, forest)

    @takes_settings
    def compress(
        self,
        source: Source | None = None,
        *,
        for_file: FilePath | None = None,
        **settings: Unpack[CompressionSettings],
    ) -> Self:
        """Return smaller vectors: their first `dim` principal components, if given, quantised.

        By default they take an eighth of the room. With `max_rows` or `max_size`, the commonest
        words are kept, and subwords get up to a fifth of the room. `dim` centres the vectors first.
        `bits` keeps the top 1 to 8 bits of each value in place of the usual quantiser, which loses
        less for the same size. One bit is the sign. A byte holds whole values, so 3 bits take the
        room of 4, and 5 to 7 that of 8.

        Args:
            source: Leave it out, like `epochs`: only a classifier is trained again.
            for_file: Where they are to be saved, so that a wrong format is refused at once.

        Example:
            >>> gramlet.WordVectors.train(gramlet.sample.TRAIN, dim=20).compress(dim=8, bits=4).dim
            8
        """
        from gramlet.models.words.compression import compress, compression_config

        config = compression_config(settings, source, for_file)
        return type(self)(compress(self.parameters, self._vectors, config))

    @staticmethod
    def _restore(file: ModelFile) -> WordParameters:
        parameters = storage.restore(file)
        return parameters if isinstance(file, NativeFile) else _keeping_spaces(parameters)

    def _to_native(self) -> NativeFile:
        return storage.to_native(self.parameters)

    def _export(self, path: FilePath, suffix: str) -> None:
        if suffix == ".bin":
            from gramlet.formats.word2vec import checked_words

            checked_words(self._keys.texts, path)
            storage.save_fasttext(self.parameters, path)
        else:
            super()._export(path, suffix)

    def _facts(self) -> dict[str, Any]:
        return {
            "dim": self.dim,
            **features_info(self.parameters.features),
            "phrases": sum(len(pairs.scores) for pairs in self.parameters.phrases.passes),
            "quantized": isinstance(self.parameters.table, Quantized),
        }

    def summary(self) -> str:
        return f"{len(self):,} words, {self.dim} dimensions"


def _word_text(word: object) -> str:
    if isinstance(word, str | int | np.integer):
        return str(word)
    raise TypeError(f"expected one word or integer, got {word!r}; embed takes many")


def _keeping_spaces(parameters: WordParameters) -> WordParameters:
    """Return vectors that came with no tokenizer, with one that can find a word with a space."""
    data, offsets = parameters.features.words.texts
    if ord(" ") not in data[offsets[0] : offsets[-1]]:
        return parameters
    return replace(parameters, features=replace(parameters.features, tokenizer=Tokenizer("tokens")))
