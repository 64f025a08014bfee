"""From one normalised text to its vector and its labels, inside a kernel."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from gramlet.embedding.features import (
    Bag,
    FeatureRules,
    add_ngrams,
    add_word,
    divisor,
    mass_of,
    new_bag,
    weigh_repeats,
)
from gramlet.embedding.folding import SHORT_ROW
from gramlet.embedding.output_layer import OutputLayer
from gramlet.embedding.tables import (
    ReadableTable,
    add_scaled,
    clear,
    dot,
    pool_any,
    prefetch_row,
    scale,
)
from gramlet.embedding.top_k import TopKWorkspace, new_top_k_workspace, rank
from gramlet.engine.arrays import (
    Bytes,
    Floats,
    Floats2d,
    Hashes,
    Ids,
    Ints,
    Ints2d,
    Number,
    aligned_zeros,
)
from gramlet.engine.kernels import inline
from gramlet.engine.simd import padded, prefetch
from gramlet.text.ngrams import END_HASH, END_OF_LINE, most_subwords, word_hash
from gramlet.text.tokenizer import NONE_AHEAD, TokenizerRules, next_token_ahead
from gramlet.text.vocabulary import find, fingerprint, home_slot, prefetch_word

LONG_BYTES = 1 << 19
"""The longest normalised text that a workspace holds. `long_texts.py` takes longer ones."""

_BLOCK_TOKENS = 512
_CACHE_BYTES = 8 << 20
_EARLY_ROWS = 1024  # Prefetching more than this would push the first out of the cache.
_CACHED_WORD = np.dtype([("key", "i8"), ("hash", "u4"), ("mass", "f4")])
_END_KEY = int.from_bytes(END_OF_LINE.encode(), "little") | 5 << 56  # its `fingerprint`


class LinearScorer(NamedTuple):
    """A linear classifier as kernels see it."""

    rules: TokenizerRules
    words: Ints2d
    labels: Ints2d  # as a text would write them. They are skipped, unless they are words too.
    custom_labels: bool  # whether they may lack `prefix`
    prefix: Bytes
    as_fasttext: (
        bool  # whether to stop at a written "</s>", and skip any unknown word with `prefix`
    )
    recipe: FeatureRules
    table: ReadableTable
    layer: OutputLayer
    commonest: Ids  # with `frequencies`, the answer for a text that has no known feature
    frequencies: Floats


class _Tokens(NamedTuple):
    starts: Ints
    stops: Ints
    keys: Ints
    hashes: Hashes
    weights: Floats
    first_rows: Ints  # where in the bag a word's rows are, or -1 if its sum is cached
    end_rows: Ints


class ScoringWorkspace(NamedTuple):
    """One thread's scratch arrays, and its cache of recent words, each with its rows summed.

    In running text nine words in ten are repeats, and summing subwords is most of the work.
    """

    tokens: _Tokens
    bag: Bag
    recent: Annotated[Any, _CACHED_WORD]
    sums: Floats2d
    pooled: Floats
    best: TopKWorkspace


def reads_in_blocks(scorer: LinearScorer) -> bool:
    """Return whether a workspace takes a text of any length, some tokens at a time.

    It does unless a word's weight depends on its count, or its room on its length.
    """
    return not (scorer.recipe.normalized or scorer.recipe.hashing.longest)


def new_scoring_workspace(scorer: LinearScorer, size: int) -> ScoringWorkspace:
    """Return room for a text of `size` bytes once normalised, but at most `LONG_BYTES`."""
    size = min(size, LONG_BYTES)
    hashing, width = scorer.recipe.hashing, padded(scorer.table.dim)
    words = 2 + (_BLOCK_TOKENS + hashing.word_ngrams if reads_in_blocks(scorer) else size)
    at_once = most_subwords(hashing, size, words) + words * hashing.word_ngrams
    at_once += hashing.word_ngrams**2  # `_pool_block` lists the last n-grams twice.
    slots = 1 << max(min(_CACHE_BYTES // (4 * width), 1 << 15).bit_length() - 1, 0)
    slots = slots if hashing.longest else 1
    return ScoringWorkspace(
        _Tokens(*(np.empty(words, kind) for kind in ("i8", "i8", "i8", "u4", "f4", "i8", "i8"))),
        new_bag(at_once, at_once),
        np.zeros(slots, _CACHED_WORD),
        aligned_zeros(slots, width),
        aligned_zeros(width),
        new_top_k_workspace(len(scorer.layer.weights)),
    )


@inline
def classify(
    scorer: LinearScorer,
    workspace: ScoringWorkspace,
    text: Bytes,
    start: Number,
    stop: int,
    k: int,
    threshold: float,
) -> tuple[int, bool]:
    """Set `pooled` and `best`. Return how many labels there are, and if a feature was known."""
    known, _ = pool_text(scorer, workspace, text, start, stop, np.bool_(True))
    return choose_labels(scorer, workspace, known, k, threshold), known


@inline
def choose_labels(
    scorer: LinearScorer, workspace: ScoringWorkspace, known: Number, k: int, threshold: float
) -> Number:
    """Set `best` from `pooled`, and return how many labels there are."""
    if not k or (not known and threshold > 0):
        return 0
    if known:
        return rank(scorer.layer, workspace.pooled, k, threshold, workspace.best)
    for place in range(k):
        workspace.best.targets[place] = scorer.commonest[place]
        workspace.best.values[place] = scorer.frequencies[place]
    return k


@inline
def _read_tokens(
    scorer: LinearScorer,
    workspace: ScoringWorkspace,
    text: Bytes,
    at: Number,
    stop: int,
    ended: Number,
) -> tuple[Number, bool]:
    """Fill in the tokens' bounds and keys, with `</s>` last if `ended`.

    Return their number, and whether there are more than the workspace has room for.
    """
    tokens, count, ahead = workspace.tokens, np.uint64(0), NONE_AHEAD
    while True:
        start, at, ahead = next_token_ahead(scorer.rules, text, at, stop, ahead)
        if start == stop:
            break
        key = fingerprint(text, start, at)
        if not scorer.recipe.normalized:  # fastText's models are trained without their labels.
            if key == _END_KEY and scorer.as_fasttext:
                ended = True
                break
            marked = _starts_with(text, start, at, scorer.prefix)
            if marked or scorer.custom_labels:
                label = (marked and scorer.as_fasttext) or find(scorer.labels, key) >= 0
                if label and find(scorer.words, key) < 0:
                    continue
        if scorer.recipe.hashing.longest:
            slot = home_slot(key, len(workspace.sums))
            prefetch(workspace.recent, slot)
            prefetch(workspace.sums, slot * workspace.sums.shape[1])
        prefetch_word(scorer.words, key)
        tokens.starts[count], tokens.stops[count], tokens.keys[count] = start, at, key
        if np.int64(count) + 2 == len(tokens.keys):
            return np.int64(count), True
        count += np.uint64(1)
    tokens.starts[count], tokens.stops[count], tokens.keys[count] = stop, stop, _END_KEY
    return np.int64(count) + ended, False


@inline
def _starts_with(text: Bytes, start: Number, stop: Number, prefix: Bytes) -> bool:
    place = 0
    while place < len(prefix) and start + place < stop and text[start + place] == prefix[place]:
        place += 1
    return place == len(prefix)


@inline
def pool_text(
    scorer: LinearScorer,
    workspace: ScoringWorkspace,
    text: Bytes,
    start: Number,
    stop: int,
    ended: Number,
) -> tuple[Number, Number]:
    """Set `pooled`. Return whether the classifier knows any feature of the text, and its mass.

    A text that is `ended` has the token for the end of a line.
    """
    recipe, tokens = scorer.recipe, workspace.tokens
    clear(workspace.pooled)
    mass, known, more = 0.0, False, True
    while more:
        count, more = _read_tokens(scorer, workspace, text, start, stop, ended)
        # A block's last tokens only end its n-grams. They are read again as the next one's first.
        own = count - more * max(recipe.hashing.word_ngrams - 1, 0)
        block_mass, block_known = _pool_block(scorer, workspace, text, own, count)
        mass, known, start = mass + block_mass, known | block_known, tokens.starts[own]
    scale(workspace.pooled, np.float32(1) / divisor(recipe, mass))
    return known, mass


@inline
def _pool_block(
    scorer: LinearScorer, workspace: ScoringWorkspace, text: Bytes, own: int, count: int
) -> Any:
    """Add to `pooled` the features that start at the first `own` of `count` tokens.

    Return their mass, and whether any is known.
    """
    recipe, tokens, bag = scorer.recipe, workspace.tokens, workspace.bag
    if recipe.normalized:
        weigh_repeats(recipe, tokens.keys, count, tokens.weights, bag.seen)
    if recipe.hashing.longest:
        end = np.int64(0)
        mass, known = _pool_spelt_words(scorer, workspace, text, count)
    else:
        end, mass, known = _list_words(scorer, workspace, own)
        for place in range(np.uint64(count * (recipe.hashing.word_ngrams > 1))):
            tokens.hashes[place] = word_hash(text, tokens.starts[place], tokens.stops[place])
    if count and tokens.keys[count - 1] == _END_KEY:
        tokens.hashes[count - 1] = END_HASH

    words_end = end
    if recipe.hashing.word_ngrams > 1:
        end, ngram_mass = add_ngrams(recipe, tokens.hashes, count, bag, end)
        mass += ngram_mass
        if own < count:  # The n-grams that start later are the last in the bag, and are taken out.
            twice, later_mass = add_ngrams(recipe, tokens.hashes[own:], count - own, bag, end)
            end, mass = end - (twice - end), mass - later_mass
    _pool_rows(scorer.table, bag, end, workspace.pooled)
    # Word n-grams of unknown words find rows only by collision, so they make a text known only
    # in a pruned classifier, where few buckets have a row.
    return mass, known or (recipe.pruned and end > words_end)


@inline
def _pool_rows(table: ReadableTable, bag: Bag, count: Number, out: Floats) -> None:
    """Do what `pool_any` does. For a short row, its vector load would wait for two cache lines."""
    if table.width or table.dim > SHORT_ROW:
        pool_any(table, bag.rows, bag.weights, count, out)
        return
    for column in range(np.uint64(table.dim)):
        summed = np.float32(0)
        for place in range(np.uint64(count)):
            summed += bag.weights[place] * table.values[np.uint64(bag.rows[place]), column]
        out[column] += summed


@inline
def _list_words(scorer: LinearScorer, workspace: ScoringWorkspace, count: Number) -> Any:
    """Put whole words in the bag. Return its end, their mass, and whether any is known."""
    recipe, tokens, bag = scorer.recipe, workspace.tokens, workspace.bag
    end, squares, known = np.uint64(0), np.float32(0), False
    for place in range(np.uint64(count)):
        if count > _EARLY_ROWS:  # What `_read_tokens` prefetched has left the cache again.
            prefetch_word(scorer.words, tokens.keys[min(np.int64(place) + 16, count - 1)])
        word = find(scorer.words, tokens.keys[place])
        weight = tokens.weights[place] if recipe.normalized else np.float32(1)
        bag.rows[end], bag.weights[end] = word, weight
        end += np.uint64(word >= 0)
        squares += weight * weight
        known |= (word >= 0) & (tokens.keys[place] != _END_KEY)
    return np.int64(end), squares if recipe.normalized else np.float32(end), known


@inline
def _pool_spelt_words(
    scorer: LinearScorer, workspace: ScoringWorkspace, text: Bytes, count: int
) -> Any:
    """Add words with their subwords to `pooled`. Return their mass, and if any is known.

    The rows of all the words that are not cached are listed, and prefetched, before any is summed.
    """
    recipe, tokens, bag, recent = scorer.recipe, workspace.tokens, workspace.bag, workspace.recent
    end, mass, known = np.int64(0), np.float32(0), False
    for place in range(count):
        key, start, stop = tokens.keys[place], tokens.starts[place], tokens.stops[place]
        slot, first = home_slot(key, len(recent)), end
        cached = recent[slot]
        tokens.first_rows[place] = -1
        if cached.key != key:
            end, cached.mass = add_word(
                recipe, find(scorer.words, key), text, start, stop, bag, end
            )
            cached.key = key
            if recipe.hashing.word_ngrams > 1:
                cached.hash = END_HASH if key == _END_KEY else word_hash(text, start, stop)
            tokens.first_rows[place], tokens.end_rows[place] = first, end
        mass += cached.mass * (
            mass_of(recipe, tokens.weights[place]) if recipe.normalized else np.float32(1)
        )
        tokens.hashes[place] = cached.hash

    for row in bag.rows[: min(end, _EARLY_ROWS)]:
        prefetch_row(scorer.table.values, row, scorer.table.dim)
    for place in range(count):
        first, end = tokens.first_rows[place], tokens.end_rows[place]
        summed = workspace.sums[home_slot(tokens.keys[place], len(recent))]
        if first >= 0:
            clear(summed)
            pool_any(scorer.table, bag.rows[first:end], bag.weights[first:end], end - first, summed)
        add_scaled(
            workspace.pooled, tokens.weights[place] if recipe.normalized else np.float32(1), summed
        )
        # A .bin file has rows of zeros for the buckets that training never reached.
        known = known or (tokens.keys[place] != _END_KEY and dot(summed, summed) != 0)
    return mass, known
