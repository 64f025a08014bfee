"""Training document vectors, afresh or on top of an earlier model.

The methods differ in what a word is predicted from:

- `dbow`: the document alone.
- `dm-mean`, `dm-sum`: the mean or the sum of the document and the words round it.
- `dm-concat`: their concatenation, which takes `2 * window + 1` times the memory, is slower, and
  allows one id for a text. Unlike in the paper, the window shrinks at random and documents learn at
  four times the rate.
- `both`: `dbow` and `dm-mean`, joined end to end, so that a vector is twice `dim` long.

By default the epochs are 100 million tokens' worth, from 10 to 40, and up to 120 for a corpus of
under 125,000 tokens. `start_from` adds documents and words, or with the hierarchical loss only
documents. Old documents that are not given again keep their vectors.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramlet.embedding import window_training as training
from gramlet.embedding.features import Features
from gramlet.embedding.rows import copy_rows, randomize
from gramlet.embedding.tables import padded_copy
from gramlet.embedding.windows import shared_outputs
from gramlet.engine.arrays import Floats, Ids, aligned_zeros, offsets_of
from gramlet.engine.progress import progress
from gramlet.engine.simd import padded
from gramlet.engine.spill import SpillingArray
from gramlet.engine.texts import Texts, pack
from gramlet.errors import InputError, refuse
from gramlet.formats.native import Record
from gramlet.formats.suffixes import is_foreign
from gramlet.formats.word2vec import checked_words
from gramlet.models.documents.inference import window_state
from gramlet.models.documents.parameters import (
    DocumentParameters,
    PartWeights,
    id_text,
    part_shapes,
)
from gramlet.models.documents.settings import DocumentSettings, document_config
from gramlet.paths import FilePath
from gramlet.settings import check_agreement, resolve
from gramlet.sources.batch import TextBatch
from gramlet.sources.identified import ids_in, read_texts_with_ids
from gramlet.sources.read import Source, source_name
from gramlet.sources.settings import InputConfig
from gramlet.sources.token_lists import default_tokenizer
from gramlet.sources.unlabelled import read_texts
from gramlet.sources.user_dictionary import tokenizer_for
from gramlet.text.corpus import Corpus, build_corpus
from gramlet.text.vocabulary import Vocabulary, VocabularyBuilder

_FIXED = ("method", "train_words", "dim", "window", "loss", "tokenizer", "drop_punctuation")
"""What further training cannot change."""


def train(
    source: Source,
    ids: Iterable[Any] | None,
    settings: DocumentSettings,
    earlier: DocumentParameters | None,
    on_epoch: training.OnEpoch,
    for_file: FilePath | None,
    id_separator: str | None,
    vocabulary: Iterable[object] | None,
    after_epoch: Callable[[DocumentParameters], object] | None,
) -> DocumentParameters:
    inherited = earlier.config.recorded() if earlier else {}
    if earlier:
        fixed = {"user_dictionary": None, **{name: inherited[name] for name in _FIXED}}
        check_agreement(settings, fixed, "the model to be trained further")
    # Mistakes are refused before the text is read. Its size then settles the last two defaults.
    config, reading = document_config(settings, inherited, tokens=1), resolve(InputConfig, settings)
    numbering = _Numbering(earlier.ids if earlier else None)
    in_column = reading.label_column and ids is None
    if id_separator is not None and not in_column:
        refuse(["id_separator"], "documents with no column of ids")
    if vocabulary is not None and "min_count" in settings:
        refuse(["min_count"], "a given vocabulary")
    identified = read_texts_with_ids(source, reading, id_separator)
    texts = numbering.texts_of(identified) if in_column else read_texts(source, reading)
    defaults, texts = default_tokenizer(texts, settings)
    config = document_config(settings, inherited := defaults | inherited, tokens=1)
    tokenizer = earlier.features.tokenizer if earlier else tokenizer_for(config, reading.encoding)
    corpus = build_corpus(texts, tokenizer)
    if not in_column:
        numbering.add_given(ids, len(corpus))
    names, owners = numbering.finish()
    if config.method == "dm-concat" and owners.most > 1:
        raise InputError("dm-concat takes one id for each text; choose another method")
    if for_file and is_foreign(for_file):
        checked_words(names.texts, for_file)

    words = training.chosen_words(corpus, config.min_count, vocabulary)
    hierarchical, tree = config.loss == "hierarchical", earlier.tree if earlier else None
    if earlier:  # With a tree, the old vectors depend on its shape, and so on the old counts.
        old = earlier.features.words
        words = old if hierarchical or tree is not None else old.merged(words).by_count()
    training.check_trainable(corpus, words, config.min_count, source_name(source))
    config = document_config(settings, inherited, len(corpus.ids))
    features = Features(tokenizer, words, None, 1, 0, "mean")
    stream = training.new_stream(corpus, words, config.subsample, owners)

    generator, dim, states = np.random.default_rng(config.seed), config.dim, []
    fast_concat = earlier.fast_concat if earlier else config.method == "dm-concat"
    shares = training.update_shares(corpus, words)
    has_words = np.repeat(_has_known_word(corpus, words), np.diff(owners.offsets))
    for number, method in enumerate(config.parts):
        table_shape, output_shape = part_shapes(method, config, len(words), tree)
        output = training.new_outputs(*output_shape, hierarchical, config.threads)
        part = PartWeights(aligned_zeros(*table_shape), output)
        randomize(part.words[:, :dim], generator)
        documents = aligned_zeros(len(names), padded(dim))
        randomize(documents[:, :dim], generator)
        # A document with no word to learn from gets zeros, as it would from inference.
        documents[np.bincount(owners.rows, has_words, len(names)) == 0] = 0
        if earlier:
            documents[: len(earlier.ids), :dim] = earlier.vectors[:, number * dim :][:, :dim]
            for before, matrix in zip(earlier.parts[number], part, strict=True):
                if tree is not None:
                    matrix[: len(before)] = before
                elif len(before):
                    copy_rows(earlier.features, before, features, matrix)
        state = window_state(method, part, features, config, documents, tree)
        state = state._replace(update_shares=shares, most_owners=owners.most)
        states.append(state._replace(fast_concat=fast_concat))

    history: list[dict[str, float]] = []

    def so_far(keep: Callable[[Floats], Floats]) -> DocumentParameters:
        vectors = np.hstack([state.documents[:, :dim] for state in states])
        parts = tuple(
            PartWeights(keep(state.table), keep(state.outputs[: shared_outputs(state)]))
            for state in states
        )
        record: Record = {"settings": config.recorded(), "history": list(history)}
        return DocumentParameters(
            features, names, vectors, parts, config, fast_concat, record, tree
        )

    with progress("Training", config.epochs * len(corpus.ids) * len(states)) as advance:
        runs = (training.train_rounds(state, stream, config, advance) for state in states)
        for positions in zip(*runs, strict=True):
            if not positions[0].rounds % training.rounds_each_epoch(stream):
                losses = [position.history()[-1]["loss"] for position in positions]
                history.append({"epoch": len(history) + 1, "loss": sum(losses) / len(losses)})
                if on_epoch:
                    on_epoch(history[-1])
                if after_epoch:  # It gets a copy, since a model never changes.
                    after_epoch(so_far(padded_copy))
    return so_far(np.asarray)


def _has_known_word(corpus: Corpus, words: Vocabulary) -> Any:
    """Return whether each text has any of `words`."""
    known = np.append((words.ids(corpus.vocabulary.texts) >= 0)[corpus.ids], False)
    return np.logical_or.reduceat(known, corpus.offsets[:-1]) & (np.diff(corpus.offsets) > 0)


class _Numbering:
    """Numbers documents by their ids, after the `old` ones. Texts with one id share a number.

    Ids that differ only in Unicode form are one id, which keeps the form that came first.
    """

    def __init__(self, old: Vocabulary | None) -> None:
        self._names, self._owners = VocabularyBuilder(), SpillingArray(np.int32)
        self._sizes = SpillingArray(np.int32)  # how many ids each text has
        self._first_forms: dict[str, str] = {}
        self._old = len(old or ())
        if old is not None:
            self._names.add(old.texts)
            self._first_forms = {_composed(name): name for name in old.words if not name.isascii()}

    def _add(self, ids: list[str], sizes: "ArrayLike") -> Ids:
        self._sizes.extend(np.asarray(sizes))
        first_form = self._first_forms.setdefault
        names = (name if name.isascii() else first_form(_composed(name), name) for name in ids)
        self._owners.extend(numbers := self._names.add(pack(names))[0])
        return numbers

    def texts_of(self, batches: Iterable[TextBatch]) -> Iterator[Texts]:
        """Yield the texts of a table, and note their ids."""
        for batch in batches:
            self._add(batch.labels.strings(), np.diff(batch.label_offsets))
            yield batch.texts

    def add_given(self, ids: Iterable[Any] | None, count: int) -> None:
        """Note the ids of `count` texts, or with None give them the next numbers."""
        given = list(map(ids_in, range(self._old, self._old + count) if ids is None else ids))
        if len(given) != count:
            raise InputError(f"there are {count:,} documents but {len(given):,} ids")
        if [] in given:
            raise InputError(f"document {given.index([]) + 1:,} has an empty list of ids")
        numbers = self._add(list(map(id_text, chain.from_iterable(given))), list(map(len, given)))
        if (numbers < self._old).any() and ids is None:
            raise InputError("the new documents' numbers are already in use; give them ids")

    def finish(self) -> tuple[Vocabulary, training.Owners]:
        """Return all the ids, and each text's places among them."""
        offsets = offsets_of(self._sizes.finish())
        return self._names.finish(), training.Owners(self._owners.finish(), offsets)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
