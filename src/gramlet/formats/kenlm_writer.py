"""Writing KenLM's files: probing tables, and a trie that has already been packed."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Floats, Hashes, Hashes2d, Ids, Number, Words64
from gramlet.engine.budget import Budget
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import LANES, load_word, prefetch, store_word
from gramlet.engine.texts import Texts
from gramlet.engine.threads import Workers, spans
from gramlet.errors import InputError
from gramlet.formats.files import replacing
from gramlet.formats.kenlm import HEADER, MAGIC, PackedTrie, bucket_count, longer_key, word_hash
from gramlet.paths import FilePath

_PIECE = 1 << 20
_AHEAD = 24


class ProbingLevel(NamedTuple):
    """All the n-grams of one order."""

    keys: Words64
    log10_probs: Floats
    """With the sign bit cleared for each n-gram that is the suffix of a longer one."""
    backoffs: Floats
    """Empty for the highest order."""


class FileOptions(NamedTuple):
    spread: float = 1.5
    """Buckets for each entry of a probing table. A trie's header records it too."""
    listed: bool = True
    """Whether the words are spelt out, beside their hashes."""


def probing_bytes(counts: Sequence[int], spread: float, rest_costs: bool = False) -> int:
    """Return the size of a probing file, less its header and its list of words."""
    words, *middle, last = (bucket_count(count, spread) for count in counts)
    unigrams, rest = counts[0] + 1, 4 * rest_costs
    return 8 + 12 * words + (8 + rest) * unigrams + (16 + rest) * sum(middle) + 12 * last


def bytes_around_trie(words: Texts, order: int) -> int:
    """Return the size of a trie file's header, and of its words' hashes and spellings."""
    header = len(MAGIC) + HEADER.size + 8 * order + 4
    return header + 8 + 9 * words.size + int(words.offsets[-1] - words.offsets[0])


def word_hashes(words: Texts) -> Words64:
    hashes = np.empty(words.size, np.uint64)
    _hash_words(words, hashes)
    return hashes


def spelt(words: Texts, ending: int = 0) -> Bytes:
    """Return words end to end, each followed by the byte `ending`."""
    return np.insert(words.data, words.offsets[1:], ending)


def _header(
    path: FilePath, words: Texts, counts: Sequence[int], structure: int, options: FileOptions
) -> bytes:
    if not words.data.all():
        raise InputError(f"{path}: KenLM's format cannot hold a word with a zero byte in it")
    fields = HEADER.pack(len(counts), options.spread, structure, options.listed, structure > 1)
    return MAGIC + fields + struct.pack(f"<{len(counts)}Q4x", *counts)


def write_trie(path: FilePath, words: Texts, trie: PackedTrie, options: FileOptions) -> None:
    """Write a trie whose words are `<unk>` and then the others in order of their hashes."""
    header = _header(path, words, trie.counts.tolist(), trie.structure, options)
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(header + struct.pack("<Q", words.size - 1))
        file.write(word_hashes(words)[1:].tobytes() + bytes(8))
        file.write(trie.data.data)
        if options.listed:
            file.write(spelt(words).data)


def write_probing(
    path: FilePath,
    words: Texts,
    counts: Sequence[int],
    levels: Iterator[ProbingLevel],
    options: FileOptions,
    budget: Budget,
) -> None:
    """Write a model of order 2 or more, whose first word is `<unk>`."""
    header = _header(path, words, counts, 0, options)
    ids, nothing = np.arange(words.size, dtype=np.uint32), np.zeros(0, np.float32)
    vocabulary = ProbingLevel(word_hashes(words)[1:], ids[1:].view(np.float32), nothing)

    def blocks() -> Iterator[Any]:
        yield header + struct.pack("<II", 0, words.size)
        yield _table(vocabulary, bucket_count(counts[0], options.spread), 3, budget)
        yield np.column_stack(next(levels)[1:]).tobytes() + bytes(8)
        for order, count in enumerate(counts[1:], 2):
            width = 4 if order < len(counts) else 3
            yield _table(next(levels), bucket_count(count, options.spread), width, budget)
        if options.listed:
            yield spelt(words)

    with replacing(path) as draft, draft.open("wb") as file, Workers(1) as writer:
        list(writer.map(file.write, blocks()))  # A table is written while the next is filled.


def _table(level: ProbingLevel, buckets: int, width: int, budget: Budget) -> Hashes:
    table = budget.zeros(buckets * width, np.uint32).reshape(buckets, width)
    keys, first, second = level.keys, *(values.view(np.uint32) for values in level[1:])
    for window in budget.windows(0, buckets, 4 * width):
        for start, stop in spans(len(keys), _PIECE):
            _insert(table, *window, keys[start:stop], first[start:stop], second[start:stop])
    return table


@kernel
def _hash_words(words: Texts, hashes: Words64) -> None:
    for word in range(len(hashes)):
        hashes[word] = word_hash(words.data, words.offsets[word], words.offsets[word + 1])


@kernel
def lengthen_keys(keys: Words64, words: Ids) -> None:
    """Put a word before each n-gram."""
    for entry in range(len(keys)):
        keys[entry] = longer_key(keys[entry], np.int64(words[entry]))


@kernel
def _insert(
    table: Hashes2d, low: int, high: int, keys: Words64, first: Hashes, second: Hashes
) -> None:
    """Add the records whose home is in buckets `low` to `high`."""
    buckets, width = table.shape
    for entry in range(len(keys)):
        soon = keys[min(entry + _AHEAD, len(keys) - 1)]
        home = np.int64(soon % np.uint64(buckets)) * width
        prefetch(table, home)
        prefetch(table, home + LANES)  # The search for a gap often runs into the next cache line.
        bucket: Number = np.int64(keys[entry] % np.uint64(buckets))
        if low <= bucket < high:
            while load_word(table, bucket * width):
                bucket = bucket + 1 if bucket + 1 < buckets else 0
            store_word(table, bucket * width, keys[entry])
            table[bucket, 2] = first[entry]
            if width == 4:
                table[bucket, 3] = second[entry]
