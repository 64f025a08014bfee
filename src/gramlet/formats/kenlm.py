"""KenLM's binary files, format 5: where everything lies in them, and how they hash.

A file stores no offsets, so each block's size is worked out from the counts in its header. Tables
stay in the file as bytes; the pointers inside them are checked as they are followed.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Ids, Ids2d, Ints, Number, Words64, offsets_of
from gramlet.engine.kernels import inline
from gramlet.engine.simd import load_word
from gramlet.engine.texts import Texts
from gramlet.errors import InputError
from gramlet.formats.files import DamagedError, array_at, require
from gramlet.limits import MAX_ORDER
from gramlet.paths import FilePath

_NAME = b"mmap lm http://kheafield.com/code "
MAGIC = struct.pack("<56s3f3IQ", _NAME + b"format version 5\n", 0, 1, -0.5, 1, 2**32 - 1, 0, 1)
HEADER = struct.Struct("<B3xfI?3xI")
"""After `MAGIC`: order, buckets per entry, structure, whether words are listed, and a version."""
STRUCTURES = (
    *("probing", "probing with rest costs"),
    *("trie", "quantized trie", "array trie", "quantized array trie"),
)

MOST_CODE_BITS = 25

_MURMUR = np.uint64(0xC6A4A7935BD1E995)
_KEY_FACTOR, _WORD_FACTOR = np.uint64(8978948897894561157), np.uint64(17894857484156487943)
_MOST_GUESSES = 100  # Hashes are evenly spread, so a search of a sound file takes about five.
_MOST_BOOKMARKS = 1 << 16  # This many take two milliseconds to find when a file is opened.
_WORD_RECORD = np.dtype([("hash", "<u8"), ("id", "<u4")])


class ProbingTables(NamedTuple):
    """A hash table for each order, keyed by `longer_key`. Unigrams are simply in order of id."""

    data: Bytes
    starts: Ints
    buckets: Ints
    widths: Ints  # bytes in a record: its key, probability, back-off and perhaps rest cost


class TrieLayout(NamedTuple):
    """The choices of `build_binary`'s flags -q, -b and -a."""

    code_bits: tuple[int, int] | None = None
    """The bits of a quantised probability and of a back-off. None keeps the values exact."""
    array_bits: int | None = None
    """The most high bits of a pointer that may move from its record to an array (Bhiksha's)."""

    @property
    def structure(self) -> int:
        """Its place in `STRUCTURES`."""
        return 2 + (self.code_bits is not None) + 2 * (self.array_bits is not None)


class PackedTrie(NamedTuple):
    """Bit-packed records of (word, back-off and probability, first child), for each order.

    `data` is the part of a file between the words' hashes and their spellings.
    """

    data: Bytes
    structure: int
    counts: Ints
    starts: Ints
    word_bits: int
    prob_bits: int
    backoff_bits: int
    pointer_bits: Ints
    code_starts: Ints  # where the values that codes stand for are; 0 if there are no codes
    # Entry j of a level's array is the first record whose pointer has high bits of j or more.
    high_starts: Ints
    high_counts: Ints
    # No file holds these: the high bits of every record whose number is a multiple of 2**shift.
    bookmarks: Ids2d = np.zeros((0, 0), np.int32)
    shift: int = 0

    def highs(self, level: int) -> Ints:
        return array_at(
            self.data, int(self.high_starts[level]), "<i8", int(self.high_counts[level])
        )


class KenlmFile(NamedTuple):
    structure: str
    counts: list[int]
    tables: ProbingTables | PackedTrie
    hashes: Words64
    """The `word_hash` of every word but `<unk>`, whose id is 0."""
    ids: Ids
    """Of a word that is listed twice, KenLM uses the lowest id given here."""
    words: Texts | None
    """In order of id. A file may leave them out."""

    @property
    def kind(self) -> str:
        return "ngram"


def recognizes(data: Bytes) -> bool:
    return data[: len(_NAME)].tobytes() == _NAME


def read(data: Bytes, path: FilePath) -> KenlmFile:
    """Return views of a mapped file, having checked that every block lies inside it."""
    magic = array_at(data, 0, np.uint8, len(MAGIC)).tobytes()
    if magic.startswith(_NAME + b"incomplete"):
        raise InputError(f"{path}: KenLM did not finish building this file; build it again")
    if magic != MAGIC:
        raise InputError(
            f"{path}: this KenLM file is of another version or byte order, or is damaged; "
            "use the ARPA file that it was built from"
        )
    order, spread, structure, listed, version = HEADER.unpack(
        array_at(data, len(MAGIC), np.uint8, HEADER.size).data
    )
    known = structure < len(STRUCTURES) and version == (structure > 1)
    require(known and 2 <= order <= MAX_ORDER and 1 <= spread < 1e6, "its header is garbled")
    counts = array_at(data, len(MAGIC) + HEADER.size, "<u8", order).tolist()
    require(0 < counts[0] < 2**31 and max(counts) < 8 * len(data), "its counts are too high")

    blocks = _Blocks(data, len(MAGIC) + HEADER.size + 8 * order + 4)
    tables: ProbingTables | PackedTrie
    if structure < 2:
        hashes, ids, tables = _probing(blocks, counts, spread, rest_costs=structure == 1)
    else:
        hashes, ids = _sorted_vocabulary(blocks, counts[0])
        tables = read_trie(data, counts, structure, blocks.end)
        blocks.take(len(tables.data))
    words = read_words(data[blocks.end :], len(ids) + 1) if listed else None
    return KenlmFile(STRUCTURES[structure], counts, tables, hashes, ids, words)


class _Blocks:
    """Walks through the blocks of a file, which follow each other from byte `end` on."""

    def __init__(self, data: Bytes, end: int) -> None:
        self.data, self.end = data, end

    def take(self, size: int) -> int:
        """Pass over a block of `size` bytes, which must be in the file. Return its start."""
        array_at(self.data, self.end, np.uint8, size)
        self.end += size
        return self.end - size


def bucket_count(entries: int, spread: float) -> int:
    return max(entries + 1, int(np.float32(spread) * np.float32(entries)))


def _probing(
    blocks: _Blocks, counts: list[int], spread: float, rest_costs: bool
) -> tuple[Words64, Ids, ProbingTables]:
    size = int(array_at(blocks.data, blocks.take(8), "<u4", 2)[1])
    buckets = [bucket_count(count, spread) for count in counts]
    records = array_at(blocks.data, blocks.take(12 * buckets[0]), _WORD_RECORD, buckets[0])
    records = records[records["hash"] != 0]
    numbered = len(records) + 1 == size <= counts[0] + 1 and (records["id"] < size).all()
    require(numbered, "its vocabulary is garbled")
    buckets[0] = counts[0] + 1
    widths = [8 + 4 * rest_costs, *[16 + 4 * rest_costs] * (len(counts) - 2), 12]
    starts = [blocks.take(count * width) for count, width in zip(buckets, widths, strict=True)]
    tables = ProbingTables(blocks.data, *np.array([starts, buckets, widths], np.int64))
    return records["hash"].copy(), records["id"].astype(np.int32), tables


def lay_out(counts: Sequence[int], layout: TrieLayout) -> tuple[PackedTrie, int]:
    """Return where everything goes in a trie, which has no `data` yet, and its size in bytes."""
    order, end = len(counts), 0
    starts, pointer_bits, code_starts, high_starts, high_counts = np.zeros((5, order), np.int64)
    word_bits, (prob_bits, backoff_bits) = counts[0].bit_length(), layout.code_bits or (31, 32)
    if layout.code_bits:
        end = 8
        for level in range(1, order):
            code_starts[level] = end
            end += 4 * (2**prob_bits + 2**backoff_bits * (level < order - 1))
    starts[0] = end
    end += 16 * (counts[0] + 2)
    for level in range(1, order):
        bits = word_bits + prob_bits
        if level < order - 1:
            inline_bits = _inline_bits(counts[level], counts[level + 1], layout.array_bits or 0)
            pointer_bits[level] = inline_bits
            bits += backoff_bits + inline_bits
            if layout.array_bits is not None:
                high_counts[level] = highs = (counts[level + 1] >> inline_bits) + 1
                high_starts[level] = -(-end // 8) * 8 + 8
                end += 8 * highs + 15
        starts[level] = end
        end += -(-(counts[level] + 1) * bits // 8) + 8
    outline = np.zeros(0, np.uint8), layout.structure, np.array(counts, np.int64), starts
    widths = word_bits, prob_bits, backoff_bits, pointer_bits
    return PackedTrie(*outline, *widths, code_starts, high_starts, high_counts), end


def read_trie(data: Bytes, counts: Sequence[int], structure: int, start: int = 0) -> PackedTrie:
    """Return the trie at byte `start` of `data`, having checked that all its blocks lie inside."""
    layout = TrieLayout()
    if structure % 2:
        version, *bits = array_at(data, start, np.uint8, 3).tolist()
        require(version == 2 and max(bits) <= MOST_CODE_BITS, "its codes are garbled")
        layout = TrieLayout((bits[0], bits[1]))
    if structure >= 4:  # The first array, which follows the unigrams, has the limit for them all.
        first_array = start + int(lay_out(counts, layout)[0].starts[1])
        layout = layout._replace(array_bits=int(array_at(data, first_array, np.uint8, 2)[1]))
    trie, size = lay_out(counts, layout)
    trie = trie._replace(data=array_at(data, start, np.uint8, size))
    if not trie.high_counts.any():
        return trie
    records = max(counts[1:-1])
    shift = (records // min(int(trie.high_counts.max()), _MOST_BOOKMARKS)).bit_length()
    bookmarks = np.zeros((len(counts), (records >> shift) + 2), np.int32)
    marked = np.arange(bookmarks.shape[1], dtype=np.int64) << shift
    for level in range(1, len(counts) - 1):
        bookmarks[level] = trie.highs(level)[1:].searchsorted(marked, "right")
    return trie._replace(bookmarks=bookmarks, shift=shift)


def _sorted_vocabulary(blocks: _Blocks, size: int) -> tuple[Words64, Ids]:
    vocabulary = array_at(blocks.data, blocks.take(8 + 8 * size), "<u8", size)
    require(vocabulary[0] < size, "its vocabulary is garbled")
    hashes = vocabulary[1 : 1 + int(vocabulary[0])].copy()
    ids = np.arange(1, len(hashes) + 1, dtype=np.int32)
    for place in np.flatnonzero(hashes[1:] == hashes[:-1]).tolist():
        ids[place : place + 2] = 1 + _place_found(hashes, place)
    return hashes, ids


def _place_found(hashes: Words64, place: int) -> int:
    """Return the copy of a repeated hash that KenLM finds, and so has given the word's n-grams.

    It is whichever KenLM's interpolation search, which guesses in float32, comes upon first.
    """
    key, low, high, below, above = int(hashes[place]), -1, len(hashes), 0, 2**64 - 1
    for _ in range(_MOST_GUESSES):
        if (width := high - low - 1) < 1 or not below <= key <= above > below:
            break
        share = np.float32(key - below) / np.float32(above - below)
        guess = low + 1 + min(int(share * np.float32(width)), width - 1)
        if (found := int(hashes[guess])) == key:
            return guess
        if found < key:
            low, below = guess, found
        else:
            high, above = guess, found
    raise DamagedError("its vocabulary is garbled")


def _inline_bits(records: int, targets: int, most_removed: int) -> int:
    """Return the bits of a pointer that stay in its record: the choice that takes least room."""
    whole = targets.bit_length()
    choices = range(whole, whole - min(whole, most_removed) - 1, -1)
    return min(choices, key=lambda bits: 64 * (targets >> bits) + bits * (records + 1))


def read_words(data: Bytes, count: int, ending: int = 0) -> Texts:
    """Return `count` words, the first being `<unk>`. Each is followed by the byte `ending`."""
    ends = np.flatnonzero(data == ending)
    whole = len(ends) == count and data[-1] == ending and data[: ends[0]].tobytes() == b"<unk>"
    require(whole, "its list of words is incomplete")
    return Texts(data[data != ending], offsets_of(np.diff(ends, prepend=-1) - 1))


@inline
def word_hash(text: Bytes, start: Number, stop: Number) -> Number:
    """Return a word's MurmurHash64A, with seed 0."""
    state, shift = np.uint64(stop - start) * _MURMUR, np.uint64(47)
    while start + 8 <= stop:
        block = load_word(text, start) * _MURMUR
        state = (state ^ (block ^ block >> shift) * _MURMUR) * _MURMUR
        start += 8
    if start < stop:
        if start + 8 <= len(text):  # A loop would be mispredicted for nearly every word.
            state ^= load_word(text, start) & np.uint64((1 << 8 * (stop - start)) - 1)
        else:
            for at in range(start, stop):
                state ^= np.uint64(text[at]) << np.uint64(8 * (at - start))
        state *= _MURMUR
    state = (state ^ state >> shift) * _MURMUR
    return state ^ state >> shift


@inline
def longer_key(key: Number, word: Number) -> Number:
    """Return the key of an n-gram with `word` put before it. A unigram's key is its id."""
    return np.uint64(key) * _KEY_FACTOR ^ np.uint64(word + 1) * _WORD_FACTOR


@inline
def as_float(bits: Number) -> Number:
    """Return the float32 in an integer's low 32 bits."""
    return np.uint32(bits).view(np.float32)
