"""One call of `train`: the stand-in's arrays, run through gramlet's window loop.

A script may read, write or replace any of those arrays, and the loop needs padded rows. So the loop
trains copies, which are written back whenever the script could look.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gramlet.compat.gensim.models.key_table import Array
from gramlet.compat.gensim.models.numbering import ReadCorpus
from gramlet.embedding import window_training as training
from gramlet.embedding.features import Features
from gramlet.embedding.windows import CONCATENATED, LAST_RATE, PASSAGE_TOKENS, WindowState
from gramlet.engine.arrays import Floats, Ints, aligned_zeros
from gramlet.engine.progress import progress
from gramlet.engine.simd import padded
from gramlet.errors import InputError, warn

if TYPE_CHECKING:
    from gramlet.compat.gensim.models.word2vec import Word2Vec


# The words of a window share their negatives, which is fast, but adds up their steps. Among few
# words that noise blurs the neighbours, and in a huge window it would make training diverge.
_SHARING = 20
_SHARING_AMONG_FEW = {500: 2, 2000: 4}  # among fewer than so many words


class Trained(NamedTuple):
    """The rows of an attribute that are trained: all `length` of them, or some `rows`."""

    owner: Any
    name: str
    length: int
    rows: Ints | None = None

    @property
    def size(self) -> int:
        return self.length if self.rows is None else len(self.rows)


def _for_each_row(locks: Any, rows: int) -> Array:
    """Return `locks` repeated to the length `rows`. gensim's usually holds one value for all."""
    return np.ravel(locks)[np.arange(rows) % np.size(locks)]


class _Copy:
    """The loop's copy of some `Trained` rows. A row may be several vectors, end to end."""

    def __init__(self, trained: Trained, room: Floats, dim: int) -> None:
        self._owner, self._name, self._count, rows = trained
        self._rows: Ints | slice = slice(None) if rows is None else rows
        self._room = room.reshape(len(room), room.shape[1] // padded(dim), padded(dim))[..., :dim]
        self._width = self._room.shape[1] * dim

    def _array(self) -> Array:
        array: Array = np.require(getattr(self._owner, self._name), np.float32, "W")
        if array.shape != (wanted := (self._count, self._width)):
            raise InputError(f"{self._name} should have the shape {wanted}, but has {array.shape}")
        return array

    def read(self) -> None:
        self._room[:] = self._array()[self._rows].reshape(self._room.shape)

    def write(self) -> None:
        array, new = self._array(), self._room.reshape(len(self._room), self._width)
        # Each row keeps the share of its change that an attribute such as `vectors_lockf` gives.
        if ((locks := np.asarray(getattr(self._owner, f"{self._name}_lockf", 1))) != 1).any():
            old = array[self._rows]
            new = old + _for_each_row(locks, len(array))[self._rows, None] * (new - old)
        array[self._rows] = new
        setattr(self._owner, self._name, array)


class Loop:
    def __init__(self, model: "Word2Vec", corpus: ReadCorpus) -> None:
        self._model, self._corpus, self._copies = model, corpus, list[_Copy]()
        self._config = model._config(seed=int(model.random.randint(2**31)))
        features, inputs = model._inputs()
        owners, documents = model._documents(corpus)
        rows = model.wv.key_to_index
        numbers = np.array([rows.get(key, -1) for key in corpus.words.keys], np.int32)
        if numbers.max(initial=0) >= len(model.wv):
            raise InputError("wv.key_to_index has words that are not in wv.index_to_key")
        lookup = training.new_lookup(numbers, model._counts(), self._config.subsample)
        self._stream = training.stream_of(corpus.words.ids, corpus.words.offsets, lookup, owners)
        self._state = self._new_state(features, inputs, documents)._replace(most_owners=owners.most)

    def _new_state(
        self, features: Features, inputs: list[Trained], documents: list[Trained]
    ) -> WindowState:
        model, config, words = self._model, self._config, len(self._model.wv)
        width, pooling, window = padded(config.dim), model._pooling(), model.window * bool(inputs)
        outputs = [Trained(model, name, words) for name in model._output_names()]
        if words == 1:  # It has no tree to walk.
            outputs = outputs[:1]
        joined = 2 * window + 1 if pooling == CONCATENATED else 1
        matrices = (
            aligned_zeros(sum(each.size for each in inputs), width),
            training.new_outputs(
                words * len(outputs), joined * width, model.hs > 0, config.threads
            ),
            aligned_zeros(sum(each.size for each in documents), width),
        )
        for matrix, parts in zip(matrices, (inputs, outputs, documents), strict=True):
            rooms = np.split(matrix, np.cumsum([part.size for part in parts], dtype=int))
            self._copies += map(_Copy, parts, rooms, [config.dim] * len(parts))
        if pooling != CONCATENATED:  # People give huge windows, to take in a whole basket.
            window = min(window, int(np.diff(self._stream.bounds).max(initial=1)), PASSAGE_TOKENS)
        sampler = training.word_sampler(model._counts(), config, model._checked_tree())
        state = training.new_state(features, matrices, sampler, window, pooling)
        if not features.buckets:
            # The rows were looked up by spelling, which would give the keys 1 and "1" the same.
            state.words.rows[:words] = np.arange(words)
            locks = getattr(model.wv, "vectors_lockf", 1)
            state.update_shares[_for_each_row(locks, words) == 0] = 0
        limits = [most for few, most in _SHARING_AMONG_FEW.items() if words < few]
        sharing = min(limits) if limits and model.negative else _SHARING  # A tree draws nothing.
        return state._replace(reach=model._reach(), most_sharing=sharing)

    def _rate(self, done: float) -> float:
        """It falls in a straight line, as gensim's does. A callback may move either end."""
        start, end = self._model.alpha, self._model.min_alpha
        return float(max(start + (end - start) * done, start * LAST_RATE))

    def run(self, callbacks: Sequence[Any]) -> int:
        """Train for the model's epochs. Return how many tokens subsampling leaves, on average."""
        model, config, stream = self._model, self._config, self._stream
        parts, predictions = training.rounds_each_epoch(stream), 0
        with progress("Training", config.epochs * len(stream.ids)) as advance:
            rounds = training.any_rounds(self._state, stream, config, advance, self._rate)
            for epoch in range(1, config.epochs + 1):
                for callback in callbacks:
                    callback.on_epoch_begin(model)
                for copy in self._copies if callbacks or epoch == 1 else ():
                    copy.read()
                *_, position = (next(rounds) for _ in range(parts))
                predictions += position.predictions[-1]
                if model.compute_loss:
                    model.running_training_loss += position.losses[-1]
                model.min_alpha_yet_reached = self._rate(epoch / config.epochs)
                if callbacks or epoch == config.epochs:
                    for copy in self._copies:
                        copy.write()
                    model._after_change()
                for callback in callbacks:
                    callback.on_epoch_end(model)
        if not predictions:
            warn("nothing was learnt: no text kept two known words after subsampling")
        kept = self._corpus.words.counts() @ (stream.lookup[:, 1] / (2**32 - 1))
        return round(float(kept) * config.epochs)
