"""From a table to a bit-packed trie in KenLM's layout, which `packed.py` reads.

Both are the same tree, but a packed one numbers its words in order of their hashes, so every family
of siblings has to be sorted again. That is done from the top down, a level at a time.
"""

from functools import partial

import numpy as np

from gramlet.engine.arrays import Bytes, Floats, Hashes, Hashes2d, Ints, Words64, ragged_spans
from gramlet.engine.budget import Budget
from gramlet.engine.kernels import kernel
from gramlet.engine.simd import prefetch, store_word
from gramlet.engine.threads import in_threads, map_in_order
from gramlet.formats.kenlm import PackedTrie, TrieLayout, lay_out, read_trie
from gramlet.formats.kenlm_writer import word_hashes
from gramlet.models.language.ngram.codebooks import ZEROS, Uses, encoded, equal_bins, least_squares
from gramlet.models.language.ngram.sorting import sort_spans
from gramlet.models.language.ngram.table import NgramTable
from gramlet.models.language.ngram.trie import PIECE, Nodes, Trie, each_piece, pieces_of
from gramlet.text.vocabulary import Vocabulary

_UNIGRAM = np.dtype([("log10_prob", "<f4"), ("backoff", "<f4"), ("pointer", "<u8")])
_CODES_VERSION = 2
_AHEAD = 16


def packed(
    vocabulary: Vocabulary,
    table: NgramTable,
    layout: TrieLayout,
    budget: Budget,
    threads: int,
    uses: Uses | None = None,
) -> tuple[Vocabulary, PackedTrie]:
    """Return the words in their new order, and the trie. The table's order must be 2 or more.

    Any codes are fitted to `uses`. Without those, they are the very ones that KenLM would choose.
    """
    trie, counts = table.trie, np.diff(table.trie.starts).tolist()
    out, size = lay_out(counts, layout)
    out = out._replace(data=budget.zeros(size, np.uint8))
    if layout.code_bits:
        out.data[:3] = _CODES_VERSION, *layout.code_bits
        in_threads(
            lambda _, at: _fill_codebooks(out, table, at, uses), range(1, trie.order), threads
        )

    by_hash = np.append(0, 1 + np.argsort(word_hashes(vocabulary.texts)[1:]))
    new_ids = np.empty(len(by_hash), np.uint32)
    new_ids[by_hash] = np.arange(len(by_hash))
    # `nodes` are the table's, in the order of the level's records, and `words` their new ids.
    nodes, words = by_hash.astype(np.uint32), new_ids[:0]
    firsts, pointers = _families(trie, nodes, budget, threads)
    unigrams = out.data[out.starts[0] :][: _UNIGRAM.itemsize * len(pointers)].view(_UNIGRAM)
    unigrams["log10_prob"][:-1] = table.log10_probs[nodes]
    unigrams["backoff"][:-1], unigrams["pointer"] = table.backoffs[nodes], pointers
    end = int(out.starts[0]) + _UNIGRAM.itemsize * (counts[0] + 2)
    for level in range(1, trie.order):
        nodes, words = _sorted_children(trie, firsts, pointers, new_ids, budget, threads)
        is_inner = level + 1 < trie.order
        firsts, pointers = _families(trie, nodes if is_inner else nodes[:0], budget, threads)
        if is_inner and layout.array_bits is not None:
            out.data[end + 1] = layout.array_bits
            lowest = np.arange(out.high_counts[level]) << out.pointer_bits[level]
            out.highs(level)[:] = pointers.searchsorted(lowest.astype(np.uint32))
        # One more record holds only the pointer that ends the last family.
        pieces = pieces_of(slice(0, len(nodes) + 1))
        work = partial(_pack_records, out, table, level, nodes, words, pointers)
        end = max(map_in_order(work, pieces, threads)) + 8
    return vocabulary.take(by_hash), read_trie(out.data, counts, layout.structure)


def _codebooks(out: PackedTrie, level: int) -> tuple[Floats, Floats]:
    """Return views of a level's probabilities and back-offs. The last level has no back-offs."""
    probs, is_inner = 1 << out.prob_bits, level + 1 < len(out.counts)
    size = probs + (is_inner << out.backoff_bits)
    both = out.data[out.code_starts[level] :][: 4 * size].view(np.float32)
    return both[:probs], both[probs:]


def _fill_codebooks(out: PackedTrie, table: NgramTable, level: int, uses: Uses | None) -> None:
    (probs, backoffs), nodes = _codebooks(out, level), table.trie.level(level)
    values = table.log10_probs[nodes]
    probs[:] = (
        least_squares(values, len(probs), uses.log10_probs[nodes])
        if uses
        else equal_bins(values, len(probs))
    )
    if len(backoffs):
        coded, size = table.backoffs[nodes] != 0, len(backoffs) - len(ZEROS)
        values = table.backoffs[nodes][coded]
        book = (
            least_squares(values, size, uses.backoffs[nodes][coded])
            if uses
            else equal_bins(values, size)
        )
        backoffs[:] = np.append(ZEROS, book)


def _families(trie: Trie, nodes: Nodes, budget: Budget, threads: int) -> tuple[Nodes, Nodes]:
    """Return where each node's children start in the table, and the offsets of their records."""
    firsts, pointers = budget.zeros(len(nodes), np.uint32), budget.zeros(len(nodes) + 1, np.uint32)

    def measure(piece: slice) -> None:
        _measure_families(trie.children, nodes[piece], firsts[piece], pointers[1:][piece])

    each_piece(measure, pieces_of(slice(0, len(nodes))), threads)
    return firsts, np.cumsum(pointers, out=pointers, dtype=np.uint32)


def _sorted_children(
    trie: Trie, firsts: Nodes, pointers: Nodes, new_ids: Hashes, budget: Budget, threads: int
) -> tuple[Nodes, Hashes]:
    """Return the nodes of some families, with siblings in order of their new ids, and those ids."""
    nodes, words = (budget.zeros(pointers[-1], np.uint32) for _ in range(2))

    def sort(piece: slice) -> None:
        offsets = pointers[piece.start : piece.stop + 1].astype(np.int64)
        for start, stop in ragged_spans(offsets, PIECE):
            bounds, records = (
                offsets[start : stop + 1] - offsets[start],
                slice(offsets[start], offsets[stop]),
            )
            keys = np.empty(bounds[-1], np.uint64)
            _list_children(trie, firsts[piece][start:stop], bounds, new_ids, keys)
            sort_spans(keys, bounds[:-1], bounds[1:])
            nodes[records], words[records] = keys, keys >> np.uint64(32)

    each_piece(sort, pieces_of(slice(0, len(firsts))), threads)
    return nodes, words


def _pack_records(
    out: PackedTrie,
    table: NgramTable,
    level: int,
    nodes: Nodes,
    words: Hashes,
    pointers: Nodes,
    piece: slice,
) -> int:
    """Write a piece of a level's records, and return the byte at which they end."""
    is_inner = level + 1 < len(out.counts)
    probs = _gathered(table.log10_probs, nodes[piece])
    backoffs = _gathered(table.backoffs, nodes[piece]) if is_inner else probs[:0]
    backoff_bits = out.backoff_bits * is_inner
    values = [(probs.view(np.uint32), out.prob_bits), (backoffs.view(np.uint32), backoff_bits)]
    if out.code_starts[level]:
        prob_book, backoff_book = _codebooks(out, level)
        codes = encoded(backoff_book[len(ZEROS) :], backoffs) + np.uint32(len(ZEROS))
        codes = np.where(backoffs == 0, ~np.signbit(backoffs), codes)
        values = [(codes, backoff_bits), (encoded(prob_book, probs), out.prob_bits)]
    columns = [(words[piece], out.word_bits), *values, (pointers[piece], out.pointer_bits[level])]
    columns = [(column, width) for column, width in columns if width]
    fields = np.zeros((len(columns), piece.stop - piece.start), np.uint32)
    for row, (column, _) in zip(fields, columns, strict=True):
        row[: len(column)] = column
    widths = np.array([width for _, width in columns], np.int64)
    # A piece starts on a whole byte. It is packed apart, since that writes past its end.
    start, stop = (
        out.starts[level] - (-at * widths.sum() // 8) for at in (piece.start, piece.stop)
    )
    buffer = np.empty(stop - start + 8, np.uint8)
    _pack_bits(fields, widths, buffer)
    out.data[start:stop] = buffer[:-8]
    return int(stop)


def _gathered(values: Floats, nodes: Nodes) -> Floats:
    out = np.empty(len(nodes), np.float32)
    _gather(values, nodes, out)
    return out


@kernel
def _gather(values: Floats, nodes: Nodes, out: Floats) -> None:
    for item in range(len(nodes)):
        prefetch(values, nodes[min(item + 4 * _AHEAD, len(nodes) - 1)])
        out[item] = values[nodes[item]]


@kernel
def _measure_families(children: Nodes, nodes: Nodes, firsts: Nodes, sizes: Nodes) -> None:
    for item in range(len(nodes)):
        prefetch(children, nodes[min(item + 4 * _AHEAD, len(nodes) - 1)])
        firsts[item] = children[nodes[item]]
        sizes[item] = children[np.uint64(nodes[item]) + np.uint64(1)] - firsts[item]


@kernel
def _list_children(trie: Trie, firsts: Nodes, bounds: Ints, new_ids: Hashes, keys: Words64) -> None:
    """Give each child of some families the key `new id << 32 | node`."""
    for family in range(len(firsts)):
        prefetch(trie.words, firsts[min(family + 2 * _AHEAD, len(firsts) - 1)])
        node = np.uint64(firsts[family])
        for item in range(np.uint64(bounds[family]), np.uint64(bounds[family + 1])):
            keys[item] = np.uint64(trie.words[node]) << np.uint64(32) | node
            node += np.uint64(1)
    for item in range(len(keys)):
        word = np.uint64(new_ids[keys[item] >> np.uint64(32)])
        keys[item] = word << np.uint64(32) | np.uint32(keys[item])


@kernel
def _pack_bits(fields: Hashes2d, widths: Ints, out: Bytes) -> None:
    """Write a record for each column: the low `widths` bits of its fields, lowest bit first."""
    pending = held = at = np.int64(0)
    for record in range(fields.shape[1]):
        for field in range(len(widths)):
            pending |= (np.int64(fields[field, record]) & (1 << widths[field]) - 1) << held
            store_word(out, at, pending)
            held += widths[field]
            at, pending, held = at + (held >> 3), pending >> (held & ~7), held & 7
