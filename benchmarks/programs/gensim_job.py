"""Usage: JOB ARGUMENT... Do one job with gensim, by its fastest route."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from gensim.models import Doc2Vec, KeyedVectors, Word2Vec
from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence


def words(source, output, options):
    Word2Vec(corpus_file=source, **json.loads(options)).wv.save_word2vec_format(output, binary=True)


def documents(source, output, options):
    Doc2Vec(corpus_file=source, **json.loads(options)).save(output)


def infer(path, source, output):
    """Print the seconds that inference takes, and save the trained and the inferred vectors."""
    model, texts = Doc2Vec.load(path), Path(source).read_text().split("\n")[:-1]
    began = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        inferred = list(pool.map(lambda text: model.infer_vector(text.split()), texts))
    print(json.dumps({"inferring": time.perf_counter() - began}))
    np.savez(output, model.dv.vectors, inferred)


def phrases(source, output):
    found = Phrases(LineSentence(source), min_count=5, threshold=100).freeze()
    with Path(output).open("w") as file:
        file.writelines(" ".join(found[line]) + "\n" for line in LineSentence(source))


def load(path):
    print(len(KeyedVectors.load_word2vec_format(path)))


def analogies(path, questions):
    print(
        KeyedVectors.load_word2vec_format(path, binary=True).evaluate_word_analogies(questions)[0]
    )


def similar(path, count):
    """Print the microseconds that a query takes."""
    model = KeyedVectors.load_word2vec_format(path, binary=True)
    model.most_similar(model.index_to_key[0])
    began = time.perf_counter()
    for word in model.index_to_key[: int(count)]:
        model.most_similar(word)
    print(json.dumps({"call": (time.perf_counter() - began) / int(count) * 1e6}))


globals()[sys.argv[1]](*sys.argv[2:])
