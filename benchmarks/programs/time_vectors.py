"""Usage: LIBRARY FOLDER. Print the seconds that each job takes on the vectors in FOLDER.

It holds `words.bin`, the same vectors in other formats, `short.txt` and `long.txt`.
"""

import json
import sys
import time
from pathlib import Path

library, folder = sys.argv[1], Path(sys.argv[2])
short, long = ((folder / f"{name}.txt").read_text().split("\n")[:-1] for name in ("short", "long"))
with (folder / "words.vec").open() as file:
    known = [line.partition(" ")[0] for line in file][1:]
known, unknown = known * 5, [word + "qx" for word in known[:5000]]
pairs, seconds = list(zip(known[:5000], known[5000:], strict=False)), {}


def timed(job, function, *arguments, **settings):
    began = time.perf_counter()
    result = function(*arguments, **settings)
    seconds[job] = time.perf_counter() - began
    return result


def each(job, function, items):
    """The first call, which may set things up, is not timed."""
    function(items[-1])
    timed(job, lambda: [function(item) is None for item in items[:-1]])


def words(model, similar):
    each("`model[word]`", model.__getitem__, known)
    each("`word in model`", model.__contains__, known[:5000] + unknown)
    each("`similarity`", lambda pair: model.similarity(*pair), pairs)
    each("`similar`", similar, known[:300])


def subwords(vector):
    each("A known word, with subwords", vector, known)
    each("An unknown word, with subwords", vector, unknown)


def gramlet():
    import gramlet

    for suffix in ".vec", ".w2v":
        gramlet.load(folder / f"words{suffix}")  # For its imports.
        model = timed(f"Loading `{suffix}`", gramlet.load, folder / f"words{suffix}")
        timed(f"Saving `{suffix}`", model.save, folder / f"copy{suffix}")
    timed("Saving its own format", model.save, folder / "copy.gramlet")
    words(timed("Loading its own format", gramlet.load, folder / "copy.gramlet"), model.similar)
    model = timed("Loading `.bin`", gramlet.load, folder / "words.bin")
    timed("Saving `.bin`", model.save, folder / "copy.bin")
    subwords(model.__getitem__)
    each("`embed`, a call for each sentence", lambda text: model.embed([text]), short)
    timed("`embed`, many sentences", model.embed, short)
    timed("`embed`, long documents", model.embed, long)
    model = gramlet.DocumentVectors.train(folder / "short.txt", epochs=10, subsample=1e-3)
    each("Inferring, a call for each sentence", lambda text: model.embed([text]), short[:2000])
    each("The documents nearest to a sentence", model.similar, short[:500])


def gensim():
    from gensim.models import Doc2Vec, KeyedVectors

    for suffix, binary in (".vec", False), (".w2v", True):
        source, copy = folder / f"words{suffix}", folder / f"copy{suffix}"
        model = timed(
            f"Loading `{suffix}`", KeyedVectors.load_word2vec_format, source, binary=binary
        )
        timed(f"Saving `{suffix}`", model.save_word2vec_format, copy, binary=binary)
    timed("Saving its own format", model.save, copy := str(folder / "copy.kv"))
    words(timed("Loading its own format", KeyedVectors.load, copy, mmap="r"), model.most_similar)
    model = Doc2Vec(corpus_file=str(folder / "short.txt"), dm=0, min_count=2, workers=2)

    def infer(text):
        return model.infer_vector(text.split())

    each("Inferring, a call for each sentence", infer, short[:2000])
    nearest = model.dv.most_similar
    each("The documents nearest to a sentence", lambda text: nearest([infer(text)]), short[:500])


def fasttext():
    import fasttext

    model = timed("Loading `.bin`", fasttext.load_model, str(folder / "words.bin"))
    timed("Saving `.bin`", model.save_model, str(folder / "copy.bin"))
    subwords(model.get_word_vector)
    each("`embed`, a call for each sentence", model.get_sentence_vector, short)
    for job, texts in ("many sentences", short), ("long documents", long):
        timed(f"`embed`, {job}", list, map(model.get_sentence_vector, texts))


globals()[library]()
for copy in folder.glob("copy.*"):
    copy.unlink()
print(json.dumps(seconds))
