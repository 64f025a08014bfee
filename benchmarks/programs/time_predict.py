"""Usage: MODULE MODEL TEXTS. Print microseconds a text, one at a time and in a batch.

Each text is scored once, by a model that has seen only 200 others, so no cache is warmer than it
would be in use.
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
    try:
        model.predict("")
    except ValueError:  # fastText 0.9.3 takes only lists under NumPy 2.
        for text in texts:
            model.predict([text])
    else:
        for text in texts:
            model.predict(text)


def batch(model, texts):
    return model.predict_batch(texts, threads=2) if name == "gramlet" else model.predict(texts)


def microseconds(score):
    model = module.load(path) if name == "gramlet" else module.load_model(path)
    score(model, first)
    began = time.perf_counter()
    score(model, texts)
    return (time.perf_counter() - began) / len(texts) * 1e6


print(json.dumps({"call": microseconds(one_at_a_time), "batch": microseconds(batch)}))
