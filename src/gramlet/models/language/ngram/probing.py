"""Looking n-grams up in KenLM's probing tables, where they lie in the file."""

import numpy as np

from gramlet.engine.arrays import Bytes, Number
from gramlet.engine.kernels import inline
from gramlet.engine.simd import LANES, lanes_equal, load_word, prefetch, trailing_zeros
from gramlet.formats.kenlm import ProbingTables, as_float, longer_key
from gramlet.models.language.ngram.matches import FIRST, Matches, earlier_word

_NO_LONGER = 1 << 31  # A probability's sign bit is set if no n-gram has this one as its suffix.
_FEW_SEARCHES = 32  # More keep memory busy enough, and fetching in vain would slow them.
_EARLY_ORDERS = 4  # Few words match a longer n-gram.
_LINE = 4 * LANES
_STARTS = [range(0, 2 * LANES, width // 4) for width in (12, 16, 20)]
_KEY_LANES = np.array(
    [[sum(1 << lane for lane in lanes), 1 << lanes[-1]] for lanes in _STARTS], np.int64
)
"""For each width of record: the lanes of two vectors at which one starts, and the last of them."""


@inline
def _skip(data: Bytes, end: Number, width: Number, at: Number, key: Number) -> Number:
    """Pass over up to two cache lines of records that are neither empty nor have the key.

    How many there are cannot be predicted, so the low halves of their keys are tried at once.
    """
    if at + 2 * _LINE > end:
        return at
    kind = np.uint64((width >> 2) - 3)
    stops = lanes_equal(data, at, key) | lanes_equal(data, at, 0)
    stops |= (lanes_equal(data, at + _LINE, key) | lanes_equal(data, at + _LINE, 0)) << LANES
    stops &= _KEY_LANES[kind, 0]
    at += 4 * trailing_zeros(stops | _KEY_LANES[kind, 1])
    for line in range(1, 3):
        prefetch(data, at + line * _LINE * (stops == 0))
    return at


@inline
def _probe(
    data: Bytes, first: Number, end: Number, width: Number, at: Number, key: Number
) -> Number:
    """Return the first record from `at` on that has the key or is empty. Any content is safe."""
    start = at
    while min(load_word(data, at), load_word(data, at) ^ np.uint64(key)):
        at = at + width if at + width < end else first
        if at == start:
            break
    return at


@inline
def _home(tables: ProbingTables, length: Number, key: Number) -> Number:
    """Return the record at which the search starts for an n-gram of `length + 1` words."""
    bucket = np.int64(key % np.uint64(tables.buckets[length]))
    return tables.starts[length] + bucket * tables.widths[length]


@inline
def _prefetch_records(data: Bytes, at: Number) -> None:
    for line in range(3):
        prefetch(data, at + line * _LINE)


@inline
def _prefetch_orders(tables: ProbingTables, matches: Matches, count: Number, limit: int) -> None:
    """Fetch each word's records in the first tables, before it is known which of them it needs.

    A key is made of ids alone, so a sentence need not wait for memory once for each order.
    """
    orders = min(len(tables.starts), _EARLY_ORDERS)
    for search in range(count):
        end, key = min(matches.rows[search], limit), np.uint64(matches.lows[search])
        for length in range(1, min(orders, 1 + matches.lengths[FIRST - 1] + end - FIRST)):
            key = longer_key(key, np.int64(matches.ids[np.uint64(end - length)]))
            _prefetch_records(tables.data, _home(tables, length, key))


@inline
def match_probing(tables: ProbingTables, matches: Matches, count: Number, limit: int) -> None:
    data, starts, buckets, widths = tables
    rows, keys, places = matches.rows, matches.lows, matches.highs
    order, found = len(starts), count
    for search in range(found):
        places[search] = starts[0] + keys[search] * widths[0]
        prefetch(data, places[search])
    if count <= _FEW_SEARCHES:
        _prefetch_orders(tables, matches, count, limit)
    for length in range(1, order):
        first, size, width = starts[length], buckets[length], widths[length]
        waiting = np.uint64(0)
        for search in range(found):
            row, values = np.uint64(rows[search]), np.int64(load_word(data, places[search]))
            matches.lengths[row], matches.log10_probs[row] = length, as_float(values | _NO_LONGER)
            matches.backoffs[row, np.uint64(length - 1)] = as_float(values >> 32)
            word = earlier_word(matches, row, length, limit)
            wanted = np.int64((word >= 0) & (values & _NO_LONGER == 0))
            key = longer_key(np.uint64(keys[search]), word)
            home = _home(tables, length, key)
            _prefetch_records(data, home & -wanted)
            rows[waiting], keys[waiting], places[waiting] = row, key, home
            waiting += np.uint64(wanted)
        end, found = first + size * width, np.uint64(0)
        for search in range(waiting):
            places[search] = _skip(data, end, width, places[search], keys[search])
        for search in range(waiting):
            sought = keys[search]
            at = _probe(data, first, end, width, places[search], sought)
            rows[found], keys[found], places[found] = rows[search], sought, at + 8
            found += np.uint64(np.int64(load_word(data, at)) == sought)
    for search in range(found):  # The record, and perhaps the file, ends with its probability.
        row, values = np.uint64(rows[search]), np.int64(load_word(data, places[search] - 4)) >> 32
        matches.lengths[row], matches.log10_probs[row] = order, as_float(values | _NO_LONGER)
