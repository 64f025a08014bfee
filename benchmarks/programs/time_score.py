"""Usage: MODULE MODEL TEXTS. Print the microseconds that a call takes, and the total score.

Each text is scored once, by a model that has seen only 200 others.
"""

import importlib
import json
import sys
import time
from pathlib import Path

name, path, source = sys.argv[1:]
module = importlib.import_module(name)
model = module.load(path) if name == "gramlet" else module.Model(path)
texts = Path(source).read_text().split("\n")[:-1]
first, texts = texts[:200], texts[200:]

for text in first:
    model.score(text)
began = time.perf_counter()
scores = [model.score(text) for text in texts]
microseconds = (time.perf_counter() - began) / len(texts) * 1e6
print(json.dumps({"call": microseconds, "total": sum(scores)}))
