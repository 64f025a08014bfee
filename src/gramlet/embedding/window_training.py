"""Running the loop in `window_loop`: its inputs, the epochs, the learning rate and the threads."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gramlet.cluster_steps import Advance, ClusterSteps, Rate
from gramlet.embedding.binary_loss import TargetSampler, target_sampler
from gramlet.embedding.features import Entries, Features, spell_out
from gramlet.embedding.huffman import NO_TREE, huffman_tree
from gramlet.embedding.paths import stretches_of
from gramlet.embedding.private_rows import spare_count
from gramlet.embedding.window_loop import new_workspace, own_state, train_passages
from gramlet.embedding.window_settings import USUAL_RATE, WindowConfig
from gramlet.embedding.windows import (
    CONCATENATED,
    LAST_RATE,
    NULL_WORD,
    ONE_EACH,
    PASSAGE_TOKENS,
    TokenStream,
    WindowState,
    shared_outputs,
)
from gramlet.engine.arrays import (
    Floats,
    Hashes,
    Ids,
    Ints,
    aligned_zeros,
    offsets_of,
    ragged_spans,
    ragged_take,
)
from gramlet.engine.random import shuffled
from gramlet.engine.simd import LANES
from gramlet.engine.texts import pack
from gramlet.engine.threads import in_threads, thread_count
from gramlet.errors import DivergedError, InputError, warn
from gramlet.text.corpus import END_ID, Corpus
from gramlet.text.vocabulary import Vocabulary

OnEpoch = Callable[[dict[str, float]], object] | None

_ROUND_TOKENS = 1 << 28
_PIECE_WORK = 1 << 24  # tokens times columns times rows
_TOKENS_EACH_ROW, _FEWEST_TOKENS = 16, 1024  # in a piece, between merges of `PrivateRows`
_ALL_THREADS_TOKENS_EACH_ROW = 12  # With fewer between merges, merging takes much of the time.


class Owners(NamedTuple):
    """The documents of each text, as ragged rows. Without `offsets`, each text has one."""

    rows: Ids
    offsets: Ints = ONE_EACH

    @property
    def most(self) -> int:
        """The most that any text has."""
        return int(np.diff(self.offsets).max(initial=1))


NO_OWNERS = Owners(np.empty(0, np.int32))


class Position(NamedTuple):
    """Where training stands. An epoch is one round, or on a very large corpus several."""

    rounds: int
    losses: list[float]  # the sum for each epoch
    predictions: list[int]

    def history(self) -> list[dict[str, float]]:
        sums = enumerate(zip(self.losses, self.predictions, strict=True), 1)
        return [{"epoch": epoch, "loss": loss / max(count, 1)} for epoch, (loss, count) in sums]


def frequent_words(corpus: Corpus, min_count: int) -> Vocabulary:
    """Return the words that are common enough to get a vector, commonest first."""
    words = corpus.vocabulary
    return words.take(np.delete(np.arange(len(words)), END_ID)).by_count(min_count)


def chosen_words(corpus: Corpus, min_count: int, given: Iterable[object] | None) -> Vocabulary:
    """Return the `given` words with their counts in `corpus`, or else the `frequent_words`."""
    if given is None:
        return frequent_words(corpus, min_count)
    if isinstance(given, str | bytes):
        raise TypeError(f"vocabulary must be a list or other iterable of words, not {given!r}")
    texts = pack(dict.fromkeys(map(str, given)))
    ids = corpus.vocabulary.ids(texts)
    if len(absent := np.flatnonzero(ids < 0)):
        message = "%d words of the vocabulary are not in the text, and so are not trained: %r..."
        warn(message, len(absent), texts.take(absent[:1]).strings()[0])
    return Vocabulary(texts, np.where(ids < 0, 1, corpus.vocabulary.counts[ids])).by_count()


def check_trainable(corpus: Corpus, words: Vocabulary, min_count: int, name: str) -> None:
    if not len(corpus.ids):
        raise InputError(f"{name}: there is no text to train on")
    if (words.ids(corpus.vocabulary.texts) >= 0).sum() < 2:
        raise InputError(
            f"{name}: fewer than two words occur {min_count} times, the minimum count; "
            "give more text, or a lower --min-count"
        )


def update_shares(corpus: Corpus, words: Vocabulary) -> Floats:
    """Return the share of each word's count that is from `corpus`, and not from earlier training.

    A word takes only that share of what it learns, so that a little text cannot undo a lot.
    """
    ids = corpus.vocabulary.ids(words.texts)
    shares = corpus.vocabulary.counts[ids] * (ids >= 0) / np.maximum(words.counts, 1)
    return np.asarray(np.minimum(shares, 1), np.float32)


def new_stream(
    corpus: Corpus, words: Vocabulary, subsample: float, owners: Owners = NO_OWNERS
) -> TokenStream:
    lookup = new_lookup(words.ids(corpus.vocabulary.texts), words.counts, subsample)
    return stream_of(corpus.ids, corpus.offsets, lookup, owners)


def new_lookup(numbers: Ids, counts: Ints, subsample: float) -> Hashes:
    """Return `TokenStream.lookup` for ids whose words have these `numbers`, or -1 for none."""
    chances = keeping_chances(counts, subsample)[numbers]
    lookup: Ints = np.column_stack([numbers, chances]) * (numbers >= 0)[:, None]
    return lookup.astype(np.uint32)


def keeping_chances(counts: Ints, subsample: float) -> Ints:
    """Return each word's chance not to be passed over, out of 2**32, by word2vec's formula."""
    ratios = (subsample or 1) * counts.sum(dtype=np.float64) / np.maximum(counts, 1)
    chances: Ints = np.ceil(np.minimum(np.sqrt(ratios) + ratios, 1) * (2**32 - 1)).astype(np.int64)
    return chances


def stream_of(ids: Ids, offsets: Ints, lookup: Hashes, owners: Owners) -> TokenStream:
    """Return ragged texts as a stream, with the long ones cut into passages."""
    lengths, (rows, row_offsets) = np.diff(offsets), owners
    if lengths.max(initial=0) <= PASSAGE_TOKENS:
        return TokenStream(ids, offsets, rows, lookup, row_offsets)
    texts = np.repeat(np.arange(len(lengths)), np.maximum(-(-lengths // PASSAGE_TOKENS), 1))
    within = np.arange(len(texts)) - np.searchsorted(texts, texts)
    bounds = np.append(offsets[texts] + PASSAGE_TOKENS * within, offsets[-1])
    places, row_offsets = ragged_take(row_offsets, texts) if len(row_offsets) else (texts, ONE_EACH)
    return TokenStream(ids, bounds, rows[places] if len(rows) else rows, lookup, row_offsets)


def new_outputs(words: int, width: int, hierarchical: bool, threads: int | None) -> Floats:
    """Return zeros for the output layer: a row for each word, then any spare for `PrivateRows`."""
    spare = spare_count(words, width, thread_count(threads)) if hierarchical else 0
    return aligned_zeros(words + spare, width)


def new_state(
    features: Features,
    matrices: tuple[Floats, Floats, Floats],
    sampler: TargetSampler,
    window: int,
    pooling: int,
) -> WindowState:
    """`matrices` are the words' table, the outputs and the documents."""
    table, outputs, documents = matrices
    (rows, weights, offsets), masses = spell_out(features, features.words.texts)
    weights[: offsets[-1]] = np.repeat(1 / np.maximum(masses, 1), np.diff(offsets))
    words, shares = Entries(rows, weights, offsets), np.ones(len(masses), np.float32)
    ones = np.ones(max(int(masses.max()), table.shape[1]), np.float32)
    paths = stretches_of(sampler.parents)
    state = WindowState(
        table, words, outputs, documents, sampler, paths, window, pooling, ones, shares
    )
    null_word = int(features.words.ids([NULL_WORD])[0]) if pooling == CONCATENATED else -1
    return state._replace(null_word=null_word)


def word_sampler(counts: Ints, config: WindowConfig, tree: Ids | None = None) -> TargetSampler:
    """A given `tree` takes the place of Huffman's. With the sampled loss, both losses are taken.

    The outputs then have twice the rows: those of the words, and then those of the tree's nodes.
    """
    if config.loss == "hierarchical":
        return target_sampler(huffman_tree(counts) if tree is None else tree, 0, None)
    noise = np.maximum(counts, 1) ** float(config.negative_power)
    biases: Floats | None = None
    if config.loss == "nce":  # Scores start from each word's frequency (Mnih and Teh 2012).
        odds = np.maximum(counts, 1) / counts.sum() / (config.negatives * noise / noise.sum())
        biases = np.log(odds).astype(np.float32)
    sampler = target_sampler(NO_TREE, config.negatives, noise, biases)
    if tree is None or not len(tree):
        return sampler
    walk, words = target_sampler(tree, 0, None), len(counts)
    # Renumbering the nodes moves their rows. Leaves are indexed from the end, and so stay put.
    steps = np.where(walk.parents < 0, -1, walk.parents + 2 * words)
    parents = np.concatenate([np.full(words, -1), steps]).astype(np.int32)
    return sampler._replace(parents=parents, longest=sampler.longest + LANES + walk.longest)


def piece_tokens(state: WindowState) -> int:
    """Return how many tokens make a few milliseconds of work."""
    decisions = state.sampler.negatives + 12 * (len(state.sampler.parents) > 1)
    outputs = max(decisions, 1) * (1 + state.window // 4)
    rows = outputs + len(state.words.rows) // shared_outputs(state)
    return int(1 + _PIECE_WORK // (rows * state.outputs.shape[1]))


def _tokens_between_merges(usual: int, rows: int, threads: int) -> int:
    """Return the size of a piece when each thread trains its own copy of all `rows` of outputs.

    The more the rows, the longer a merge takes. The fewer, the sooner the copies drift apart.
    """
    worth_merging = min(_ALL_THREADS_TOKENS_EACH_ROW * rows // threads, 4 * usual)
    return min(max(usual, worth_merging), max(_TOKENS_EACH_ROW * rows, _FEWEST_TOKENS))


def rounds_each_epoch(stream: TokenStream) -> int:
    return 1 + len(stream.ids) // _ROUND_TOKENS


def train_rounds(
    state: WindowState,
    stream: TokenStream,
    config: WindowConfig,
    advance: Advance,
    resumed: Position | None = None,
    ray: ClusterSteps | None = None,
) -> Iterator[Position]:
    """Do `any_rounds`, but raise in place of the last if there was nothing to learn from."""
    schedule = partial(_parabola, config.learning_rate)
    for position in any_rounds(state, stream, config, advance, schedule, resumed, ray):
        # In a tiny corpus, subsampling can leave nothing of one epoch by chance.
        is_last = position.rounds == config.epochs * rounds_each_epoch(stream)
        if is_last and not any(position.predictions):
            raise InputError(
                "there is nothing to learn from: no line keeps two known words; put a whole "
                "sentence on each line, or lower --min-count, or raise --subsample"
            )
        yield position


def any_rounds(
    state: WindowState,
    stream: TokenStream,
    config: WindowConfig,
    advance: Advance,
    schedule: Rate,
    resumed: Position | None = None,
    ray: ClusterSteps | None = None,
) -> Iterator[Position]:
    """Train in place, and yield after each round. A round's random numbers depend on it alone.

    `schedule` gives the learning rate when a share of all the rounds is done.
    """
    done, losses, predictions = resumed or Position(0, [], [])
    parts, train = rounds_each_epoch(stream), ray.train_round if ray else train_round
    passages = np.flatnonzero(np.diff(stream.bounds))
    advance(len(stream.ids) * done / parts)
    for number in range(done, config.epochs * parts):
        epoch, part = divmod(number, parts)
        size = 4 * len(stream.ids) // len(passages) if len(passages) else 1
        order = shuffled(passages, size, np.random.default_rng([config.seed, epoch]))
        order = np.array_split(order, parts)[part]
        generator = np.random.default_rng([config.seed, epoch, part + 1])
        rate = partial(_rate_in_round, schedule, number, config.epochs * parts)

        loss, count = train(state, stream, order, rate, config.threads, generator, advance)
        # An untrained model's loss is under 1 for each decision, so ten times that is divergence.
        if not (math.isfinite(loss) and loss <= 10 * (state.sampler.negatives + 30) * count):
            raise DivergedError.at(config.learning_rate, USUAL_RATE)
        if not part:
            losses, predictions = [*losses, 0.0], [*predictions, 0]
        losses[-1] += loss
        predictions[-1] += count
        yield Position(number + 1, losses, predictions)


def _rate_in_round(schedule: Rate, number: int, rounds: int, done: float) -> float:
    return schedule((number + done) / rounds)


def _parabola(start: float, done: float) -> float:
    """A rate that falls in a straight line, as word2vec's does, learns less from text."""
    return float(start * max(1 - done**2, LAST_RATE))


def train_round(
    state: WindowState,
    stream: TokenStream,
    order: Ints,
    rate: Rate,
    threads: int | None,
    generator: "np.random.Generator",
    advance: Advance,
) -> tuple[float, int]:
    """Train on the passages in `order`. Return the summed loss, and the number of predictions."""
    tokens, threads = offsets_of(np.diff(stream.bounds)[order]), thread_count(threads)
    workspaces = [new_workspace(state, generator, thread, threads) for thread in range(threads)]
    states = [own_state(state, workspace) for workspace in workspaces]
    results: list[tuple[float, int]] = []

    def work(thread: int, span: tuple[int, int]) -> None:
        first, last = (rate(tokens[end] / max(tokens[-1], 1)) for end in span)
        piece = order[slice(*span)]
        results.append(
            train_passages(states[thread], workspaces[thread], stream, piece, first, last)
        )
        advance(int(tokens[span[1]] - tokens[span[0]]))

    size = piece_tokens(state)
    if states[0].outputs is not state.outputs:
        size = _tokens_between_merges(size, len(state.outputs), threads)
    in_threads(work, ragged_spans(tokens, size), threads)
    return sum(loss for loss, _ in results), sum(count for _, count in results)
