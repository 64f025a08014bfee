"""Training word vectors with any of fastText's losses.

The window loop takes those that decide on a few words at a time. `softmax` and `ova` score every
word, so there each window is an example for the output layer of a classifier.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gramlet.embedding.binary_loss import target_sampler
from gramlet.embedding.huffman import NO_TREE
from gramlet.embedding.output_layer import LOSSES, OutputLayer
from gramlet.embedding.output_loss import LossWorkspace, learn, new_loss_workspace
from gramlet.embedding.stored_features import fasttext_features
from gramlet.embedding.tables import clear, dense, pool, push, scale
from gramlet.embedding.window_settings import WindowConfig
from gramlet.embedding.window_training import (
    new_outputs,
    new_state,
    new_stream,
    train_rounds,
    word_sampler,
)
from gramlet.embedding.windows import MEAN, SEPARATE, TokenStream, WindowState
from gramlet.emulation.fasttext.arguments import Args, loss_name, model_name
from gramlet.emulation.fasttext.lines import TrainingText
from gramlet.engine.arrays import Floats, Ids, Ints, aligned_zeros, offsets_of
from gramlet.engine.kernels import kernel
from gramlet.engine.progress import progress
from gramlet.engine.threads import in_threads, spans
from gramlet.errors import DivergedError, InputError, warn
from gramlet.formats import fasttext
from gramlet.models.words.settings import WordSettings
from gramlet.settings import checked, resolve

History = list[dict[str, float]]

_PIECE_WORK = 1 << 27  # windows times their width times the size of the output layer
_MOST_WINDOWS = 1 << 10  # in a piece, which has one rate


def fit_words(
    file: fasttext.FastTextFile, text: TrainingText, args: Args, shared: dict[str, Any]
) -> tuple[Floats, History]:
    """Train `file.input` in place. Return the output matrix, and each epoch's loss.

    `shared` has those of `args` that a classifier takes too, under our names.
    """
    words, table, hierarchical = file.words, dense(file.input), args.loss is loss_name.hs
    # fastText takes a word's share among all the tokens, and not among the known ones.
    own = {"subsample": args.t * file.tokens / words.counts.sum(), "negative_power": 0.5}
    own["loss"] = "hierarchical" if hierarchical else "sampled"
    config = resolve(WindowConfig, checked(WordSettings, shared), own)
    few_words = hierarchical or args.loss is loss_name.ns
    outputs = new_outputs(len(words), table.shape[1], hierarchical, config.threads)
    state = new_state(
        replace(fasttext_features(file), word_ngrams=1),
        (table, outputs, table[:0]),
        word_sampler(words.counts, config) if few_words else target_sampler(NO_TREE, 0, None),
        int(args.ws),
        SEPARATE if args.model is model_name.skipgram else MEAN,
    )
    stream = new_stream(text.corpus, words, config.subsample)
    with progress("Training", args.epoch * len(stream.ids)) as advance:
        if few_words:
            history = _fit_few_words(state, stream, config, advance)
        else:
            history = _fit_every_word(state, stream, args, advance)
    if not history:  # fastText gives a model even for a few lines, and tests rely on that.
        warn("%s: too little text to learn from; give more, or a larger t", text.name)
    return outputs[: len(words), : args.dim].copy(), history


def _fit_few_words(
    state: WindowState, stream: TokenStream, config: WindowConfig, advance: Callable[[float], None]
) -> History:
    try:
        *_, last = train_rounds(state, stream, config, advance)
    except DivergedError:
        raise
    except InputError:  # No line keeps two words.
        return []
    return last.history()


def _fit_every_word(
    state: WindowState, stream: TokenStream, args: Args, advance: Callable[[float], None]
) -> History:
    biases = aligned_zeros(len(state.outputs))
    layer = OutputLayer(LOSSES.index(fasttext.LOSSES[args.loss]), state.outputs, biases, NO_TREE)
    threads, generator = args.running()["threads"], np.random.default_rng(args.running()["seed"])
    workspaces = [
        (new_loss_workspace(layer, state.sampler, generator), aligned_zeros(state.table.shape[1]))
        for _ in range(threads)
    ]
    piece = min(1 + _PIECE_WORK // (state.window * state.outputs.size), _MOST_WINDOWS)

    def train_epoch(epoch: int) -> list[tuple[float, int]]:
        windows, results = _Windows(stream, state.window, generator), []

        def work(thread: int, span: tuple[int, int]) -> None:
            inputs, offsets, targets = windows.examples(slice(*span), state.pooling)
            rate = np.float32(args.lr * (1 - (epoch + span[0] / len(windows)) / args.epoch))
            loss = _learn(state, layer, *workspaces[thread], inputs, offsets, targets, rate)
            results.append((loss, len(targets)))
            advance(len(stream.ids) * (span[1] - span[0]) / len(windows))

        in_threads(work, spans(len(windows), piece), threads)
        return results

    history: History = []
    for epoch in range(args.epoch):
        if results := train_epoch(epoch):
            loss, count = np.sum(results, axis=0)
            if not math.isfinite(loss):
                raise DivergedError
            history.append({"epoch": epoch + 1, "loss": loss / count})
    return history


class _Windows:
    """One epoch's windows, in a random order: one for each kept word that has a neighbour."""

    def __init__(self, stream: TokenStream, window: int, generator: np.random.Generator) -> None:
        words, chances = stream.lookup[stream.ids].T
        kept = generator.integers(2**32, size=len(words), dtype=np.uint32) < chances
        self._words, bounds = words[kept].astype(np.int32), offsets_of(kept)[stream.bounds]
        sizes = np.diff(bounds)
        self._centres = generator.permutation(np.flatnonzero(np.repeat(sizes > 1, sizes)))
        passages = np.searchsorted(bounds, self._centres, "right") - 1
        radii = generator.integers(1, window + 1, len(self._centres))
        self._starts = np.maximum(self._centres - radii, bounds[passages])
        self._stops = np.minimum(self._centres + radii + 1, bounds[passages + 1])

    def __len__(self) -> int:
        return len(self._centres)

    def examples(self, part: slice, pooling: int) -> tuple[Ids, Ints, Ids]:
        """Return the input words of some windows' examples, their offsets, and their targets."""
        centres, starts = self._centres[part], self._starts[part]
        sizes = self._stops[part] - starts - 1
        offsets = offsets_of(sizes)
        places = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
        owners = np.repeat(centres, sizes)
        context = self._words[places + (places >= owners)]
        if pooling == SEPARATE:
            return self._words[owners], np.arange(len(context) + 1), context
        return context, offsets, self._words[centres]


@kernel
def _learn(
    state: WindowState,
    layer: OutputLayer,
    errors: LossWorkspace,
    pooled: Floats,
    inputs: Ids,
    offsets: Ints,
    targets: Ids,
    rate: np.float32,
) -> float:
    """Train the mean of each example's input words to predict its target. Return the loss."""
    table, (rows, weights, bounds), loss = state.table, state.words, 0.0
    for example in range(len(targets)):
        words = inputs[offsets[example] : offsets[example + 1]]
        clear(pooled)
        for word in words:
            first, stop = bounds[word], bounds[word + 1]
            pool(table, len(pooled), rows[first:stop], weights[first:stop], stop - first, pooled)
        scale(pooled, np.float32(1 / len(words)))
        loss += learn(layer, state.sampler, pooled, targets[example : example + 1], rate, errors)
        scale(errors.gradient, rate)
        for word in words:
            first, stop = bounds[word], bounds[word + 1]
            push(table, rows[first:stop], state.ones, stop - first, errors.gradient, state.ones)
    return loss
