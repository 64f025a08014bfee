"""Usage: MODULE MODEL TEXTS. Print microseconds a text, singly and in a batch, and the total score.

Each text is scored once, by a model that has seen only 200 others.
"""

import importlib
import json
import sys
import time
from pathlib import Path

name, path, source = sys.argv[1:]
module = importlib.import_module(name)
texts = Path(source).read_text().split("\n")[:-1]
first, texts = texts[:200], texts[200:]


def one_at_a_time(model, texts):
    return [model.score(text) for text in texts]


def batch(model, texts):
    return model.score_batch(texts, threads=2)


def measure(score):
    model = module.load(path) if name == "gramlet" else module.Model(path)
    one_at_a_time(model, first)
    score(model, first)
    began = time.perf_counter()
    scores = score(model, texts)
    return (time.perf_counter() - began) / len(texts) * 1e6, sum(scores)


single, total = measure(one_at_a_time)
print(json.dumps([single, measure(batch)[0] if name == "gramlet" else single, total]))
