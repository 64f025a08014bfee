"""Usage: JOB ARGUMENT... The jobs of gensim_job.py that are timed from inside Python."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import gramlet


def infer(path, source, output):
    model, texts = gramlet.load(path), Path(source).read_text().split("\n")[:-1]
    began = time.perf_counter()
    inferred = model.embed(texts, threads=2)
    print(json.dumps({"inferring": time.perf_counter() - began}))
    np.savez(output, model.vectors, inferred)


def similar(path, count):
    model = gramlet.load(path)
    words = model.words[: int(count)]
    model.similar(words[0])
    began = time.perf_counter()
    for word in words:
        model.similar(word)
    print(json.dumps({"call": (time.perf_counter() - began) / len(words) * 1e6}))


globals()[sys.argv[1]](*sys.argv[2:])
