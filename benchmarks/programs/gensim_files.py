"""Save large models with gensim, or print the seconds that a library takes to open each."""

import gc
import json
import sys
import time
from pathlib import Path


def save(folder):
    import numpy as np
    from gensim import models

    counts = {f"word{rank}": 10**7 // rank for rank in range(1, 100_001)}
    few = dict(list(counts.items())[:20_000])
    for name, model, words in [
        ("Word2Vec", models.Word2Vec(vector_size=128), counts),
        ("Word2Vec with a tree", models.Word2Vec(hs=1, negative=0), few),
        ("FastText", models.FastText(bucket=200_000), few),
    ]:
        model.build_vocab_from_freq(words)
        model.save(str(folder / f"{name}.model"))
        if words is counts:
            model.wv.save(str(folder / "KeyedVectors.model"))
    ranks = np.random.default_rng(0).zipf(1.2, (20_000, 20)) % 50_000
    texts = [[f"word{rank}" for rank in row] for row in ranks.tolist()]
    documents = models.Doc2Vec()
    documents.build_vocab([models.doc2vec.TaggedDocument(s, [n]) for n, s in enumerate(texts)])
    documents.save(str(folder / "Doc2Vec.model"))
    (phrases := models.Phrases(texts, threshold=1)).save(str(folder / "Phrases.model"))
    phrases.freeze().save(str(folder / "FrozenPhrases.model"))


def seconds(load, path):
    """The best of three, so that imports are not counted."""
    times = []
    for _ in range(3):
        gc.collect()
        started = time.process_time()
        model = load(str(path))
        times.append(time.process_time() - started)
        del model
    return min(times)


job, folder = sys.argv[1], Path(sys.argv[2])
if job == "save":
    save(folder)
    sys.exit()
if job == "gramlet":
    from gramlet import load
elif job == "gensim":
    from gensim.models import KeyedVectors

    load = KeyedVectors.load
else:
    from gramlet.compat.gensim.models import KeyedVectors

    load = KeyedVectors.load
print(json.dumps({path.stem: seconds(load, path) for path in sorted(folder.glob("*.model"))}))
