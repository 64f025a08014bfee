"""Usage: LIBRARY FILE. Print the microseconds that each query takes on a binary word2vec file."""

import json
import random
import sys
import time

library, path = sys.argv[1:]
if library == "gensim":
    from gensim.models import KeyedVectors
else:
    from gramlet.compat.gensim.models import KeyedVectors

vectors = KeyedVectors.load_word2vec_format(path, binary=True)
known = random.Random(0).choices(vectors.index_to_key, k=200_000)
mixed = known[::2] + [f"{word}qx" for word in known[::2]]
jobs = {
    "`most_similar`, the first 1,000 calls": (vectors.most_similar, known[:1000]),
    "`wv[key]`": (vectors.__getitem__, known),
    "`key in wv`, half of them unknown": (vectors.__contains__, mixed),
}
times = {}
for job, (function, keys) in jobs.items():
    began = time.perf_counter()
    for key in keys:
        function(key)
    times[job] = (time.perf_counter() - began) / len(keys) * 1e6
print(json.dumps(times))
