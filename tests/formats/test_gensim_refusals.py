"""Pickles that are foreign, old, cut, damaged or made to do harm each get one line."""

import io
import os
import pickle
import random
import struct
import sys
import time
import tracemalloc
import zipfile
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from gensim_support import OLD, SMALL, gensim, saved, stories, tagged

import gramlet
from gramlet.compat.gensim.saving import SaveLoad

theirs = gensim.models
KEYED = b"\x80\x04cgensim.models.keyedvectors\nKeyedVectors\n)\x81"


def assert_refused(path, cause):
    for load in gramlet.load, SaveLoad.load:
        with pytest.raises(gramlet.InputError, match=cause) as error:
            load(path)
        assert path.name in str(error.value)
        assert str(error.value).isprintable()


@pytest.fixture
def wv():
    vectors = theirs.KeyedVectors(2)
    vectors.add_vectors(["up", "down"], [[0, 1], [0, -1]])
    return vectors


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


class Log(theirs.callbacks.CallbackAny2Vec):
    def __init__(self):
        self.losses, self.started = [np.float32(1)], datetime(2020, 1, 1)


def steady_hash(text):
    return len(text)


def own_score(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return bigram_count


@pytest.mark.parametrize("attribute", ["note", "callbacks"])
def test_a_call_is_refused_and_not_made(tmp_path, wv, attribute):
    for call in Call(os.mkdir, str(tmp_path / "made")), Call(steady_hash, ""), os.mkdir:
        setattr(wv, attribute, [call])
        assert_refused(
            saved(wv, tmp_path / "w.kv"), r"names \S+(mkdir|steady_hash).*nothing was run"
        )
    assert not (tmp_path / "made").exists()


def test_a_name_is_refused_and_not_imported_even_if_nothing_keeps_it(tmp_path, wv):
    data = saved(wv, path := tmp_path / "w.kv").read_bytes()
    path.write_bytes(data[:2] + b"cthis\ns\x1b\n0" + data[2:])
    assert_refused(path, "names this.s")
    assert "this" not in sys.modules


def test_a_users_callbacks_and_hash_are_left_out_with_a_warning(tmp_path, caplog):
    model = theirs.FastText(
        stories()[:9], bucket=9, callbacks=[Log()], hashfxn=steady_hash, **SMALL
    )
    assert gramlet.load(saved(model, tmp_path / "f.model")).words == model.wv.index_to_key
    assert f"left out {__name__}.Log" in caplog.text
    model.note = model.callbacks[0]
    assert_refused(saved(model, tmp_path / "f.model"), "Log, which is no part of gensim's")


def test_a_users_scoring_is_needed_only_until_phrases_are_frozen(tmp_path):
    phrases = theirs.Phrases([["new", "york"]] * 20, scoring=own_score)
    assert_refused(saved(phrases, tmp_path / "p.model"), "own_score.*freeze the phrases")
    assert gramlet.load(saved(phrases.freeze(), tmp_path / "p.model")).scores == {"new_york": 20}


def test_other_pickles_are_told_apart(tmp_path):
    (path := tmp_path / "other.pkl").write_bytes(pickle.dumps({"up": [0, 1]}))
    assert_refused(path, "a Python pickle, not a model that gensim saved")
    path.write_bytes(pickle.dumps(Log()))
    assert_refused(path, r"a Python pickle of \S+Log")
    assert_refused(OLD / "lda_3_0_1_model", "holds gensim.models.ldamodel.LdaModel")


@pytest.mark.parametrize(
    "name",
    [
        "old_w2v_models/w2v_0.12.0.mdl",
        "old_w2v_models/w2v_3.2.0.mdl",
        "old_d2v_models/d2v_2.3.0.mdl",
        "word2vec_pre_kv_sep_py2",
        "fasttext_old",
        "lee_fasttext",
        "ft_kv_3.6.0.model.gz",
        "compatible-hash-true.model",
    ],
)
def test_a_version_that_is_too_old_is_named_as_the_cause(name):
    assert_refused(OLD / name, "too old to read")


@pytest.mark.parametrize("name", ["w.kv", "w.kv.gz"])
def test_a_cut_or_missing_file_is_named(tmp_path, wv, name):
    path = saved(wv, tmp_path / name, sep_limit=1)
    (side,) = tmp_path.glob("*.np?")
    whole = path.read_bytes()
    for size in range(12, len(whole), 7):
        path.write_bytes(whole[:size])
        assert_refused(path, "truncated|cut short")
    path.write_bytes(whole)
    side.write_bytes(side.read_bytes()[:-1])
    assert_refused(path, f"{side.name}: the file is truncated")
    side.unlink()
    assert_refused(path, f"{side.name}, which is missing")


def test_a_file_cannot_choose_its_side_files(tmp_path, wv):
    data = saved(wv, path := tmp_path / "w.kv", sep_limit=1).read_bytes()
    path.write_bytes(
        data.replace(b"vectors\x94", b"/../../\x94").replace(b"keyed/../../", b"keyedvectors")
    )
    assert_refused(path, "names the side file '/../../'")


def test_a_side_file_may_hold_only_as_many_numbers_as_it_says(tmp_path, wv):
    path, side = saved(wv, tmp_path / "w.kv", sep_limit=1), tmp_path / "w.kv.vectors.npy"
    side.write_bytes(side.read_bytes().replace(b"(2, 2), }      ", b"(2000000, 2), }"))
    assert_refused(path, "16 bytes, not 16,000,000")
    np.save(side, np.array([[Call(os.mkdir, str(tmp_path / "made"))]]))
    assert_refused(path, "Python objects")
    path = saved(wv, tmp_path / "w.kv.gz", sep_limit=1)
    with zipfile.ZipFile(f"{path}.vectors.npz", "w") as archive:
        archive.writestr("val.npy", b"")
        archive.getinfo("val.npy").file_size = 1 << 40
    assert_refused(path, "not packed as NumPy")
    assert not (tmp_path / "made").exists()


def _text(text):
    return b"X" + struct.pack("<I", len(text)) + text


def _with_keys(keys):
    array = pickle.dumps(np.zeros((5000, 1), np.float32), 3)[2:-1]
    return KEYED + b"}(" + _text(b"vectors") + array + _text(b"index_to_key") + keys + b"ub."


BOMBS = {
    "long bytes": b"\x80\x04\x8e" + struct.pack("<Q", 1 << 62) + b"a.",
    "negative length": b"\x80\x04\x8d" + struct.pack("<q", -9) + b"a.",
    "memo index": b"\x80\x04Nr\xff\xff\xff\x7f.",
    "extension": b"\x80\x04\x82\x01.",
    "deep key": _with_keys(b"]N" + b"\x85" * 100_000 + b"a"),
    "doubled key": _with_keys(b"]N" + b"q\x63h\x63\x86" * 100 + b"a"),
    "shared word": _with_keys(b"](" + _text(bytes(10**5)) + b"q\x63" + b"h\x63" * 4999 + b"e"),
    "shared tuple": _with_keys(b"]((" + b"N" * 20_000 + b"tq\x63" + b"h\x63" * 4999 + b"e"),
    "long integer": _with_keys(b"](\x8a\xff" + bytes(255) + b"N" * 4999 + b"e"),
    "holds itself": KEYED + b"q\x00h\x00b.",
}


@pytest.mark.damage
@pytest.mark.parametrize("name", BOMBS)
def test_time_and_memory_follow_the_size_of_the_file(tmp_path, name):
    (path := tmp_path / "bomb.kv").write_bytes(BOMBS[name])
    assert_refused(path, "damaged")
    started = time.process_time()
    tracemalloc.start()
    try:
        with pytest.raises(gramlet.InputError):
            gramlet.load(path)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()
    assert time.process_time() - started < 10


def _small(kind):
    texts, tiny = [story[:6] for story in stories()[:4]], SMALL | {"vector_size": 2, "min_count": 1}
    documents = [each._replace(words=each.words[:6]) for each in tagged(lambda n: [n, "a"])[:4]]
    return {
        "Word2Vec": lambda: theirs.Word2Vec(texts, hs=1, **tiny),
        "FastText": lambda: theirs.FastText(texts, bucket=9, **tiny),
        "Doc2Vec": lambda: theirs.Doc2Vec(documents, hs=1, **tiny),
        "Phrases": lambda: theirs.Phrases(texts * 2, 1, 1, connector_words=["of"]),
    }[kind]()


def _mutated(data, generator):
    """Change, drop or repeat a few bytes. Small numbers are likeliest to leave a sound pickle."""
    data = bytearray(data)
    for _ in range(generator.choice([1, 1, 2, 4])):
        at, other = generator.randrange(2, len(data)), generator.randrange(len(data))
        match generator.randrange(6):
            case 0:
                del data[at : at + generator.randrange(1, 4)]
            case 1:
                data[at:at] = data[other : other + generator.randrange(1, 9)]
            case 2:
                data[at] = generator.randrange(256)
            case _:  # The argument of an integer or of a reference, perhaps.
                at = data.find(generator.choice([b"K", b"h"]), at, -1) + 1 or at
                data[at] = generator.choice([0, 1, 2, 255, generator.randrange(100)])
    return data


def _use(path):
    """Return whether a file opens. Either way, nothing but an `InputError` may be raised."""
    with suppress(gramlet.InputError):
        SaveLoad.load(path)
    with suppress(gramlet.InputError), np.errstate(all="ignore"):
        model, texts = gramlet.load(path), ["hundreds of people", "été"]
        return len(model.join(texts) if hasattr(model, "join") else model.embed(texts)) == 2
    return False


@pytest.mark.damage
@pytest.mark.parametrize(
    "source",
    ["Word2Vec", "FastText", "Doc2Vec", "Phrases", "phraser-3.6.0.model", "word2vec_3.3"],
)
def test_a_mutated_model_opens_or_gets_one_line(tmp_path, source):
    if (OLD / source).exists():
        data = (OLD / source).read_bytes()
    else:
        model, stream = _small(source), io.BytesIO()
        model.lifecycle_events = model.random = None  # These differ from run to run.
        model.total_train_time = 0
        model.save(stream)
        data = stream.getvalue()
    opened = []
    for seed in range(int(os.environ.get("GRAMLET_FUZZ", 150))):
        (path := tmp_path / f"{seed % 2}.model").write_bytes(_mutated(data, random.Random(seed)))
        opened.append(_use(path))
    assert any(opened)
    assert not all(opened)


@pytest.mark.damage
@pytest.mark.parametrize("name", ["w.kv", "w.kv.gz"])
def test_a_mutated_side_file_opens_or_gets_one_line(tmp_path, wv, name):
    path = saved(wv, tmp_path / name, sep_limit=1)
    (side,) = tmp_path.glob("*.np?")
    data, opened = side.read_bytes(), []
    for seed in range(int(os.environ.get("GRAMLET_FUZZ", 150))):
        side.write_bytes(_mutated(data, random.Random(seed)))
        opened.append(_use(path))
    assert not all(opened)


ODD_VALUES = [
    *(None, -1, 0, 3, 2**40, 2**70, 0.5, float("nan"), "a", b"a", (), [1] * 20, {"a": 1}, {1}),
    *(np.zeros(3), np.zeros((3, 1), np.float32), np.zeros((0, 2)), np.array([None] * 30)),
]


@pytest.mark.damage
@pytest.mark.parametrize("kind", ["Word2Vec", "FastText", "Doc2Vec", "Phrases"])
def test_a_model_with_an_odd_attribute_opens_or_gets_one_line(tmp_path, kind):
    model, opened = _small(kind), []
    parts = [getattr(model, name) for name in ("wv", "dv") if hasattr(model, name)]
    holders = [vars(model), *map(vars, parts), *(part.expandos for part in parts)]
    places = [(holder, name) for holder in holders for name in holder]
    for seed in range(int(os.environ.get("GRAMLET_FUZZ", 150))):
        generator = random.Random(seed)
        holder, name = generator.choice(places)
        kept, holder[name] = holder[name], generator.choice(ODD_VALUES)
        (path := tmp_path / "odd.model").write_bytes(pickle.dumps(model, 2 + seed % 4))
        holder[name] = kept
        opened.append(_use(path))
    assert any(opened)
    assert not all(opened)
