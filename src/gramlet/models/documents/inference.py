"""Vectors for new documents: gradient descent on each alone, with the rest of the model fixed."""

from functools import partial

import numpy as np

from gramlet.embedding import window_training as training
from gramlet.embedding.features import Features
from gramlet.embedding.window_loop import WindowWorkspace, infer_documents, new_workspace
from gramlet.embedding.windows import CONCATENATED, MEAN, SEPARATE, SUM, WindowState
from gramlet.engine.arrays import Floats, Ids, Ints, aligned_zeros, ragged_spans
from gramlet.engine.runner import Runner
from gramlet.engine.simd import padded
from gramlet.engine.texts import Texts
from gramlet.engine.threads import in_threads
from gramlet.models.documents.parameters import DocumentParameters, PartWeights
from gramlet.models.documents.settings import DocumentConfig
from gramlet.text.vocabulary import known_tokens

POOLING = {"dbow": SEPARATE, "dm-mean": MEAN, "dm-sum": SUM, "dm-concat": CONCATENATED}


def window_state(
    method: str,
    part: PartWeights,
    features: Features,
    config: DocumentConfig,
    documents: Floats,
    tree: Ids | None,
) -> WindowState:
    """Return one part of a model as the window loop takes it."""
    window = config.window if len(part.words) else 0
    sampler = training.word_sampler(features.words.counts, config, tree)
    return training.new_state(features, (*part, documents), sampler, window, POOLING[method])


def _new_workspaces(states: list[WindowState], _: int) -> list[WindowWorkspace]:
    """They suit a text of any size, since that is cut into passages."""
    return [new_workspace(state, None) for state in states]


class Inferrer:
    """A model made ready for kernels. Any number of threads may share it."""

    def __init__(self, parameters: DocumentParameters, reach: int = 0) -> None:
        self._config, self._features = config, features = parameters.config, parameters.features
        numbers = np.arange(len(features.words), dtype=np.int32)
        self._lookup = training.new_lookup(numbers, features.words.counts, config.subsample)
        self._states = []
        for method, part in zip(config.parts, parameters.parts, strict=True):
            state = window_state(
                method, part, features, config, aligned_zeros(0, 0), parameters.tree
            )
            window = 0 if method == "dbow" else state.window  # Its words never affect a document.
            state = state._replace(window=window, reach=reach, fast_concat=parameters.fast_concat)
            self._states.append(state)
        self._piece_tokens = training.piece_tokens(self._states[-1])
        self._runner = Runner(partial(_new_workspaces, self._states), 0)

    def vectors(self, texts: Texts, epochs: int, threads: int) -> Floats:
        features, rate = self._features, self._config.learning_rate
        vectors = np.empty((texts.size, len(self._states) * self._config.dim), np.float32)

        def work(_: int, span: tuple[int, int]) -> None:
            piece = features.tokenizer.prepare(texts.between(*span))
            ids, offsets = known_tokens(features.words, features.tokenizer.rules, piece)
            vectors[slice(*span)] = self.fit(ids, offsets, epochs, rate)

        if texts.size == 1:
            work(0, (0, 1))
        else:  # Each byte is gone over `epochs` times, so the runner's pieces would be too large.
            piece_bytes = 1 + 20 * self._piece_tokens // epochs
            in_threads(work, ragged_spans(texts.offsets, piece_bytes), threads)
        return vectors

    def fit(self, ids: Ids, offsets: Ints, epochs: int, rate: float, fall: float = 1) -> Floats:
        """Return a vector for each ragged text of word numbers, as `infer_documents` fits it."""
        count, dim, parts = len(offsets) - 1, self._config.dim, []
        owners = training.Owners(np.arange(count, dtype=np.int32))
        stream = training.stream_of(ids, offsets, self._lookup, owners)
        firsts = np.searchsorted(stream.owners, np.arange(count + 1))
        for state, workspace in zip(self._states, self._runner.workspace, strict=True):
            documents = np.zeros((count, padded(dim)), np.float32)
            fitted = state._replace(documents=documents)
            infer_documents(fitted, workspace, stream, firsts, epochs, rate, fall)
            parts.append(documents[:, :dim])
        return np.concatenate(parts, axis=1)
