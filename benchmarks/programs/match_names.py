"""Usage: METHOD FILE THREADS. Print the seconds to match queries to names, and the share right.

METHOD is gramlet, whose time includes building its index, or one of RapidFuzz's scorers.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

method, threads = sys.argv[1], int(sys.argv[3])
names, queries, places = json.loads(Path(sys.argv[2]).read_text())
if method == "gramlet":
    from gramlet import TextIndex

    began = time.perf_counter()
    matches = TextIndex(names).similar_batch(queries, 1, threads=threads)
    found = np.array([each[0].row - 1 if each else -1 for each in matches])
else:
    from rapidfuzz import fuzz, process, utils

    began = time.perf_counter()
    options = {"processor": utils.default_process, "workers": threads}
    found = process.cdist(queries, names, scorer=getattr(fuzz, method), **options).argmax(axis=1)
print(json.dumps({"seconds": time.perf_counter() - began, "right": np.mean(found == places)}))
