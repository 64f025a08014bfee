"""Usage: LIBRARY FOLDER TEXTS THREADS. Print microseconds a text, one at a time and in a batch.

The texts are embedded once each way, by a model that has seen only 200 others.
"""

import json
import os
import sys
import time
from pathlib import Path

name, folder, source, threads = sys.argv[1:]
os.environ["RAYON_NUM_THREADS"] = os.environ["GRAMLET_THREADS"] = threads
texts = Path(source).read_text().split("\n")[:-1]
first, texts = texts[:200], texts[200:]


def load():
    """Return the calls for a batch and for one text, each as its library's users write it."""
    if name == "gramlet":
        import gramlet

        model = gramlet.load(folder)
        return model.embed, lambda text: model.embed([text])
    from model2vec import StaticModel

    model = StaticModel.from_pretrained(folder)
    return model.encode, model.encode


def microseconds(alone):
    batch, one = load()
    batch(first)
    began = time.perf_counter()
    if alone:
        for text in texts:
            one(text)
    else:
        batch(texts)
    return (time.perf_counter() - began) / len(texts) * 1e6


print(json.dumps({"one at a time": microseconds(True), "in a batch": microseconds(False)}))
