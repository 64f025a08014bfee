"""A gensim script on lists of tokens: PACKAGE CLASS CORPUS SETTINGS OUTPUT.

PACKAGE is `gensim` or `gramlet.compat.gensim`, the one line that differs. It writes the vectors of
the words or the documents, and prints the seconds that training took.
"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

package, name, corpus, settings, output = sys.argv[1:]
models = import_module(f"{package}.models")
texts = [line.split() for line in Path(corpus).read_text().split("\n")[:-1]]
if name == "Doc2Vec":
    texts = [models.doc2vec.TaggedDocument(words, [row]) for row, words in enumerate(texts)]
kind = getattr(models, name)

began = time.perf_counter()
model = kind(texts, **json.loads(settings))
print(json.dumps({"training": time.perf_counter() - began}))
(model.dv if name == "Doc2Vec" else model.wv).save_word2vec_format(output, binary=True)
