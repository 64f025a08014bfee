"""Looking n-grams up in KenLM's probing tables, where they lie in the file."""

import numpy as np

from gramlet.engine.jit import inline
from gramlet.engine.simd import load_word, prefetch
from gramlet.formats.kenlm import ProbingTables, as_float, longer_key
from gramlet.models.ngram.matches import Matches, earlier_word, start_searches

_NO_LONGER = 1 << 31  # A probability's sign bit is set if no n-gram has this one as its suffix.


@inline
def match_probing(tables: ProbingTables, matches: Matches, stop: int, limit: int) -> None:
    data, starts, buckets, widths = tables
    rows, keys, places = matches.rows, matches.lows, matches.highs
    order, found = len(starts), start_searches(matches, stop)
    for search in range(found):
        places[search] = starts[0] + keys[search] * widths[0]
        prefetch(data, places[search])
    for length in range(1, order + 1):
        waiting = 0
        for search in range(found):
            row = np.uint64(rows[search])
            matches.lengths[row] = length
            if length == order:  # The record, and perhaps the file, ends with its probability.
                values = np.int64(load_word(data, places[search] - 4)) >> 32
                matches.log10_probs[row] = as_float(values | _NO_LONGER)
                continue
            values = np.int64(load_word(data, places[search]))
            matches.log10_probs[row] = as_float(values | _NO_LONGER)
            matches.backoffs[row, length - 1] = as_float(values >> 32)
            word = earlier_word(matches, row, length, limit)
            if (word >= 0) & (values & _NO_LONGER == 0):
                key = longer_key(np.uint64(keys[search]), word)
                home = starts[length] + np.int64(key % np.uint64(buckets[length])) * widths[length]
                prefetch(data, home)
                prefetch(data, home + 2 * widths[length])
                rows[waiting], keys[waiting], places[waiting] = row, key, home
                waiting += 1
        found = 0
        for search in range(waiting):
            at, end = places[search], starts[length] + buckets[length] * widths[length]
            for _ in range(buckets[length]):
                stored = np.int64(load_word(data, at))
                if stored == keys[search]:
                    rows[found], keys[found], places[found] = rows[search], stored, at + 8
                    found += 1
                    break
                if not stored:
                    break
                at = at + widths[length] if at + widths[length] < end else starts[length]
