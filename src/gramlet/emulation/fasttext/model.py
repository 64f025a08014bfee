"""A model as fastText holds it, which both its commands and its Python module ask questions of."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.stored_features import fasttext_features
from gramlet.embedding.tables import dense, readable
from gramlet.emulation.fasttext.lines import as_bytes, opening, read_lines, tokenize
from gramlet.emulation.fasttext.prediction import FastTextPredictor
from gramlet.engine.answers import Ranking
from gramlet.engine.arrays import Floats, Ints, ragged_spans
from gramlet.engine.texts import Texts, pack
from gramlet.engine.threads import map_in_order, spans, thread_count
from gramlet.errors import InputError
from gramlet.formats.detect import read_model_file
from gramlet.formats.fasttext import SUPERVISED, FastTextFile, write_fasttext
from gramlet.formats.files import Origin
from gramlet.formats.matrices import Quantized
from gramlet.models.base import Model
from gramlet.models.classifier import storage
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.paths import FilePath
from gramlet.text.buckets import bucket_rows
from gramlet.text.ngrams import word_hashes
from gramlet.text.vocabulary import Vocabulary

if TYPE_CHECKING:  # Predicting has no use for these, so each is imported where it is needed.
    from gramlet.embedding.search import Search
    from gramlet.embedding.word_embedder import WordEmbedder
    from gramlet.emulation.fasttext.subwords import Speller
    from gramlet.emulation.fasttext.vectors import FastTextEmbedder

Result = TypeVar("Result")

_PART_BYTES = 1 << 18  # so that even a short file keeps the threads busy
_PCA_ROWS = 100_000
_MOST_ANSWERS = 1 << 20  # held at a time by one thread


class FastTextModel(Model[Any]):
    """A classifier or word vectors. Its strings hold bytes that are not UTF-8 as surrogate escapes.

    It is in no registry: it is a `Model` to be pickled as one, by the name of its file.
    """

    def __init__(self, parameters: FastTextFile, origin: Origin | None = None) -> None:
        super().__init__(parameters, origin)
        self.file, self.dim = parameters, parameters.arguments.dim
        self.supervised = parameters.arguments.model == SUPERVISED
        self.quantized = isinstance(parameters.input, Quantized)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        with opening(path, "loading"):
            origin, file = Origin.of(path), read_model_file(path)
        if not isinstance(file, FastTextFile):
            advice = "; gramlet.load opens it" if file else ""
            raise InputError(f"{path} has wrong file format! It is no fastText model{advice}")
        return cls._from_file(file, path, origin)

    @staticmethod
    def _restore(file: FastTextFile) -> FastTextFile:
        if file.kind == storage.KIND:
            storage.restore(file)
        return file

    def save(self, path: FilePath) -> None:
        with opening(path, "saving"):
            write_fasttext(self.file, path)

    def summary(self) -> str:
        return f"{len(self.file.words):,} words, {len(self.file.labels):,} labels"

    @cached_property
    def predictor(self) -> FastTextPredictor:
        if not self.supervised:
            raise InputError("Model needs to be supervised for prediction!")
        if not len(self.file.labels):
            raise InputError("the model was trained with no labels, so it can only give vectors")
        if (parameters := self._classifier.for_ranking()) is self._classifier:
            return self.pooler
        return FastTextPredictor(parameters, self.file.labels.words, self.file.label_prefix)

    @cached_property
    def pooler(self) -> FastTextPredictor:
        """What gives a supervised model's sentence vectors."""
        return FastTextPredictor(self._classifier, self.file.labels.words, self.file.label_prefix)

    @cached_property
    def _classifier(self) -> ClassifierParameters:
        """A supervised model as gramlet holds it. If it has no label, one is made up."""
        file = self.file
        if not len(file.labels):
            label = Vocabulary(pack([file.label_prefix]), np.ones(1, np.int64))
            file = replace(file, labels=label, output=np.zeros((1, self.dim), np.float32))
        return storage.restore(file)

    @cached_property
    def label_array(self) -> Any:
        return np.array(self.file.labels.words, object)

    def in_parts(self, lines: Texts, k: int) -> Iterator[Texts]:
        """Yield `lines` in parts whose `k` answers each take little memory."""
        return (lines.between(*span) for span in spans(lines.size, 1 + _MOST_ANSWERS // k))

    def rank_file(
        self, path: FilePath, k: int, threshold: float, then: Callable[[Texts, Ranking], Result]
    ) -> Iterator[Result]:
        """Yield what `then` makes of a file's lines and their answers. A pipe is not read ahead."""
        predictor, threads = self.predictor, thread_count(None)
        size = Path(path).stat().st_size if Path(path).is_file() else 0
        k, ahead = predictor.label_count(k), size > _PART_BYTES

        def work(lines: Texts) -> Result:
            return then(lines, predictor.rank(lines, k, threshold, 1 if ahead else threads))

        parts = (
            part
            for lines in read_lines(path, "testing")
            for span in ragged_spans(lines.offsets, max(_PART_BYTES, size // (4 * threads)))
            for part in self.in_parts(lines.between(*span), k)
        )
        return map_in_order(work, parts, threads) if ahead else map(work, parts)

    @cached_property
    def features(self) -> Features:
        return fasttext_features(self.file)

    @cached_property
    def entries(self) -> dict[str, int]:
        """The number of each word, and then of each label."""
        names = self.file.words.words + self.file.labels.words
        return dict(zip(names, range(len(names)), strict=True))

    @cached_property
    def _label_set(self) -> frozenset[str]:
        return frozenset(self.file.labels.words)

    def words_and_labels(self, text: str) -> tuple[list[str], list[str]]:
        """Return the words and the known labels of the first line. Unknown labels are dropped."""
        words, prefix = tokenize(text), self.file.label_prefix
        words = words[: words.index("</s>") + 1] if "</s>" in words else words
        labels = list(filter(self._label_set.__contains__, words))
        if labels or prefix in text:
            marked = {word for word in words if word.startswith(prefix)}
            unknown = filterfalse(self.entries.__contains__, marked)
            words = list(filterfalse({*labels, *unknown}.__contains__, words))
        return words, labels

    @cached_property
    def embedder(self) -> "FastTextEmbedder":
        from gramlet.emulation.fasttext.vectors import FastTextEmbedder

        return FastTextEmbedder(self.features, readable(self.file.input, self.dim))

    @cached_property
    def _batch_embedder(self) -> "WordEmbedder":
        from gramlet.embedding.word_embedder import WordEmbedder
        from gramlet.embedding.word_parameters import WordParameters

        return WordEmbedder(WordParameters(self.features, self.file.input, self.dim))

    @cached_property
    def speller(self) -> "Speller":
        from gramlet.emulation.fasttext.subwords import Speller

        return Speller(self.file, self.features.recipe)

    def word_vector(self, word: str | bytes) -> Floats:
        if data := as_bytes(word):
            return self.embedder.embed(data, True)
        rows = self.speller.spell("")[1]  # The empty word may have one n-gram, its brackets.
        return self.input_vector(rows[0]) if (rows >= 0).any() else np.zeros(self.dim, np.float32)

    def word_vectors(self, words: Texts) -> Floats:
        return self._batch_embedder.words(words, thread_count(None))

    def sentence_vector(self, line: bytes, ended: bool = True) -> Floats:
        if self.supervised:
            return self.pooler.embed_one(line, ended)
        return self.embedder.embed(line, False)

    @cached_property
    def _search(self) -> "Search":
        from gramlet.embedding.search import Search

        return Search(self.word_vectors(self.file.words.texts), self.file.words.texts)

    def nearest(self, words: Sequence[str], k: int) -> list[tuple[float, str]]:
        """Return the (cosine, word) pairs nearest to one word, or to A - B + C for three."""
        from gramlet.embedding.search import unit_rows

        vocabulary = self.file.words
        vectors = unit_rows(np.array(list(map(self.word_vector, words))))
        query = np.array([[1, -1, 1][: len(words)]], np.float32) @ vectors
        k = len(vocabulary) if k < 0 else k
        if not (k and len(vocabulary) and query.any()):  # Every word is as near as any other.
            others = (word for word in vocabulary.words[: k + len(words)] if word not in words)
            return [(0.0, word) for word in others][:k]
        (found,) = self._search.nearest(query, k, [vocabulary.ids(words).tolist()])
        return [(cosine, word) for word, cosine in found]

    def bucket_of(self, ngram: str) -> int:
        if not (buckets := self.file.arguments.buckets):
            raise InputError("this model has no n-grams")
        return int(word_hashes(pack([ngram]))[0]) % buckets

    @cached_property
    def _unsorted(self) -> Ints | None:
        """For each n-gram row of a pruned file, its place among ours, which are in bucket order."""
        return None if self.file.numbers is None else np.argsort(self.file.numbers)

    def input_vector(self, row: int) -> Floats:
        """Return a row of the input matrix, by its number in the file."""
        file, words = self.file, len(self.file.words)
        rows = file.input.shape[0] if file.pruned else words + file.arguments.buckets
        if not 0 <= row < rows:
            raise InputError(f"the input matrix has {rows:,} rows, and so no row {row}")
        if row >= words and self._unsorted is not None:
            row = words + int(self._unsorted[row - words])
        elif row >= words and not file.pruned:
            bucket = np.array([row - words], np.uint32)
            row = int(bucket_rows(self.features.recipe.buckets, bucket)[0])
        if row < 0:
            return np.zeros(self.dim, np.float32)
        if isinstance(file.input, Quantized):
            return np.array(dense(file.input.take(np.array([row])))[0])
        return file.input[row, : self.dim].copy()

    def matrix(self, name: str) -> Floats:
        """Return a copy of the whole `input` or `output` matrix."""
        if self.quantized:
            raise InputError("Can't get quantized Matrix")
        values = getattr(self.file, name)[:, : self.dim]
        return self.file.spread(values) if name == "input" else np.array(values)

    def with_matrices(self, input: Any, output: Any) -> Self:
        file = self.file
        input, output = (np.array(each, np.float32, order="C") for each in (input, output))
        rows = len(file.words) + file.arguments.buckets, file.output.shape[0]
        dim = input.shape[-1] if input.size else -1
        if file.pruned or (input.shape, output.shape) != ((rows[0], dim), (rows[1], dim)):
            raise InputError(
                f"expected matrices of {rows[0]:,} and {rows[1]:,} rows and one width, for a "
                f"model that is not pruned; got {input.shape} and {output.shape}"
            )
        if not np.isfinite(output).all():
            raise InputError("some values of the output matrix are not numbers")
        arguments = file.arguments._replace(dim=dim)
        return type(self)(
            replace(file, arguments=arguments, input=input, output=output, listed=None)
        )


def principal_axes(matrix: Floats, count: int) -> Floats:
    """Return the axes on which fastText's `reduce_model` projects, as columns."""
    sample = matrix[:_PCA_ROWS] - matrix[:_PCA_ROWS].mean(axis=0)
    # `eig` and not `eigh`: the order and the signs of its vectors are those that fastText gets.
    axes: Floats = np.linalg.eig(sample.T @ sample / np.float32(len(sample) - 1))[1][:, :count].real
    return axes
