"""Text to train gensim's models on, and the old files that its package holds."""

from functools import cache
from pathlib import Path

import pytest

gensim = pytest.importorskip("gensim")

OLD = Path(gensim.__file__).parent / "test" / "test_data"
ODD_WORDS = ["New York", "naïve", "中文", "</s>", "", "\udce9", "A\x1fB"]
SMALL = {"vector_size": 12, "workers": 1, "epochs": 1}


@cache
def stories():
    lines = (OLD / "lee_background.cor").read_text().splitlines()
    return [gensim.utils.simple_preprocess(line) for line in lines[:100]]


def tagged(tags=lambda number: [number]):
    return [gensim.models.doc2vec.TaggedDocument(s, tags(n)) for n, s in enumerate(stories())]


def saved(model, path, **settings):
    model.save(str(path), **settings)
    return path
