"""Kernels check no bounds, so a damaged model file must be refused, or be harmless.

The arrays and fields of our own format are damaged one by one in `test_stored_models.py`.
"""

import os
import random
import re
import tracemalloc
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ngram_support import sentences
from stored_models import TEXTS, answers
from support import examples, topic_texts

import gramlet
from gramlet import InputError
from gramlet.compat import fasttext, kenlm
from gramlet.emulation.kenlm.query import report
from gramlet.engine.texts import pack
from gramlet.formats import fasttext as fasttext_format
from gramlet.formats import kenlm as kenlm_format
from gramlet.formats.detect import read_model_file
from gramlet.formats.files import array_at
from gramlet.models.language.ngram import storage

TRIALS = int(os.environ.get("GRAMLET_TRIALS", "120"))
LINES = [*TEXTS, *sentences(20, words=20), "I want to return my order"]

pytestmark = pytest.mark.damage


def classifier(**settings):
    texts, labels = examples(60)
    shape = {"dim": 5, "word_ngrams": 2, "subwords": (2, 3), "buckets": 300}
    return gramlet.Classifier.train(texts, labels=labels, preset="fasttext", **shape, **settings)


def vectors():
    return gramlet.WordVectors.train(topic_texts(40)[0], dim=3, epochs=1, buckets=99, threads=1)


def ngrams():
    return gramlet.NgramModel.train(sentences(40, words=20), order=3, tokenizer="whitespace")


RECIPES = {
    "classifier.bin": lambda: classifier(threads=1),
    "quantized.ftz": lambda: classifier(threads=1, loss="one-vs-all").compress(),
    "pruned.ftz": lambda: classifier(threads=1, loss="hierarchical").compress(max_rows=100),
    **dict.fromkeys(["words.bin", "words.vec", "words.w2v"], vectors),
    **dict.fromkeys(["lm.arpa", "probing.klm"], ngrams),
    # Kept beside this file: "a a b a" and "b a a b", by KenLM's `build_binary -q 3 -a 22 trie`.
    "trie.klm": None,
    "compressed.trie": lambda: ngrams().compress(bits=2),
    "classifier.gramlet": lambda: classifier(threads=1, loss="hierarchical"),
    "large.gramlet": ngrams,
    "large-compressed.gramlet": lambda: ngrams().compress(),
}


def make(path):
    if recipe := RECIPES[path.name]:
        recipe().save(path)
    else:
        path.write_bytes(Path(__file__).with_name(path.name).read_bytes())
    return path.read_bytes()


def through_gramlet(path):
    model = gramlet.load(path)
    answers(model), model.info()
    if isinstance(model, gramlet.NgramModel):
        assert all(score < np.inf for score in model.score_batch(LINES))
        options = {"markers": True, "populate": True, "threads": 1}
        list(report(model.parameters, [pack(LINES)], ["word", "sentence", "summary"], **options))
        model.save(path.with_name("again.arpa"))
    model.save(path.with_name("again.gramlet"))


def through_fasttext(path):
    model = fasttext.load_model(path)
    for text in TEXTS:
        model.get_sentence_vector(text), model[text], model.get_subwords(text, "replace")
    model.get_nearest_neighbors("apple", 3, "replace"), model.get_input_vector(0)
    model.save_model(path.with_name("again.bin"))
    if model.f.model.supervised:
        for k in 1, 2, -1:
            model.predict(TEXTS[0], k, 0, "replace"), model.predict(LINES * 4, k, 0, "replace")


def through_kenlm(path):
    try:
        model = kenlm.Model(path)
    except OSError as error:  # As KenLM raises.
        raise error.__cause__ from None
    model.BeginSentenceWrite(state := kenlm.State())
    for word in LINES[-1].split():
        model.BaseFullScore(state, word, state)
    for line in LINES:
        model.perplexity(line), list(model.full_scores(line))


def uses_of(path):
    other = {".bin": through_fasttext, ".ftz": through_fasttext}
    other |= {".arpa": through_kenlm, ".klm": through_kenlm, ".trie": through_kenlm}
    return [through_gramlet, *filter(None, [other.get(path.suffix)])]


def fields_of(path, monkeypatch):
    """Return where a binary file's fields are: in the first bytes of each block that is read."""
    starts = set()

    def noting(data, at, dtype, count):
        starts.update(range(at, at + min(count * np.dtype(dtype).itemsize, 56), 4))
        return array_at(data, at, dtype, count)

    with monkeypatch.context() as patch:
        for module in fasttext_format, kenlm_format:
            patch.setattr(module, "array_at", noting)
        read_model_file(path)
    return sorted(starts)


def mutated(data, fields, rng):
    """Return the bytes with a field, a word or some bytes changed, or with a piece taken out."""
    data, at = bytearray(data), rng.randrange(len(data))
    match rng.randrange(6):
        case 0:
            del data[at : at + rng.choice([1, 4, 100])]
        case 1 | 2:
            for at in rng.sample(range(len(data)), rng.choice([1, 20])):
                data[at] = rng.choice(b"\0\1\x7f\x80\xff9- \n\\")
        case _ if fields:
            at, size = rng.choice(fields), rng.choice([1, 4, 4, 8])
            old, top = int.from_bytes(data[at : at + size], "little"), 1 << 8 * size
            new = rng.choice([0, 1, 2, 3, -1, old + 1, old - 1, top // 2, top // 2 - 1, top // 8])
            data[at : at + size] = (new % top).to_bytes(size, "little")
        case _:
            words = list(re.finditer(rb"[^\s=]+", data[: rng.choice([60, None])]))
            odd = b"", b"0", b"-1", b"9" * 9, b"9" * 18, b"-1e38", b"1e39", b"nan", b"-inf", b"<s>"
            data[slice(*rng.choice(words).span())] = rng.choice([*odd, rng.choice(words)[0]])
    return data


def opened(path, contents):
    """Return how many of the contents could be used. None may ask for much memory."""
    for use in (uses := uses_of(path)):
        with suppress(InputError):
            use(path)  # Compiles what is needed, which would be slow while memory is traced.
    count = 0
    tracemalloc.start()
    try:
        for content in contents:
            path.write_bytes(content)
            for use in uses:
                with suppress(InputError), warnings.catch_warnings(action="ignore"):
                    use(path)
                    count += 1 / len(uses)
        assert tracemalloc.get_traced_memory()[1] < 1 << 29
    finally:
        tracemalloc.stop()
    return count


@pytest.mark.parametrize("name", RECIPES)
def test_a_mutated_file_is_refused_or_harmless(name, tmp_path, monkeypatch):
    data, rng = make(path := tmp_path / name), random.Random(0)
    fields = fields_of(path, monkeypatch)
    monkeypatch.setattr(storage, "_CHECKED_AT_ONCE", 0)  # A large model is not read through.
    assert 0 < opened(path, (mutated(data, fields, rng) for _ in range(TRIALS))) < TRIALS


@pytest.mark.parametrize("name", RECIPES)
def test_a_truncated_file_is_refused(name, tmp_path):
    data = make(path := tmp_path / name)
    # Text that ends inside its last number cannot be told from text with no last newline.
    last = data.rindex(b" ") if path.suffix == ".vec" else len(data) - 2
    for size in *range(0, last, last // 30), last:
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match=name):
            gramlet.load(path)


def degenerate(file):
    """Yield fastText files that agree with themselves, but hold nothing where something is due."""
    nobody, (words, dim) = file.words.take(np.arange(0)), (len(file.words), file.arguments.dim)
    for count, labels, buckets, width in np.ndindex(2, 3, 2, 2):
        count, width = count * words, 2**30 if width and not (count or labels or buckets) else dim
        names = file.labels.take(np.arange(labels)) if len(file.labels) else nobody
        for loss in 1, 3:
            yield replace(
                file,
                arguments=file.arguments._replace(dim=width, buckets=buckets, loss=loss),
                words=file.words if count else nobody,
                labels=names,
                input=np.ones((count + buckets, width), np.float32),
                output=np.ones((len(names) if len(file.labels) else count, width), np.float32),
            )


@pytest.mark.parametrize("name", ["classifier.bin", "words.bin"])
def test_a_fasttext_file_with_empty_parts_is_refused_or_harmless(name, tmp_path):
    make(path := tmp_path / name)
    contents = []
    for file in degenerate(read_model_file(path)):
        fasttext_format.write_fasttext(file, tmp_path / "empty")
        contents.append((tmp_path / "empty").read_bytes())
    assert 0 < opened(path, contents) < len(contents)


def test_a_cut_trie_is_reported_by_the_files_own_offsets(tmp_path):
    ngrams().save(path := tmp_path / "lm.trie")
    whole = path.read_bytes()
    tables_end = whole.rindex(b"<unk>\0")
    path.write_bytes(whole[: tables_end - 9])
    with pytest.raises(InputError, match=f"ends at byte {tables_end - 9:,}, not {tables_end:,}"):
        gramlet.load(path)
