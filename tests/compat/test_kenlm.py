import copy
import json
import os
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from ngram_support import kenlm as original
from ngram_support import needs_kenlm, read_arpa, sentences, token_scores, write_text
from support import PEERS

import gramlet
from gramlet import NgramModel, sample
from gramlet.compat import kenlm

TEXT = sentences(1500, words=600)
QUERIES = [*TEXT[:30], *sentences(30, seed=1, words=900), " ".join(TEXT * 2)]
ODD = ["", " ", "<s> w0 </s>", "<unk> w0", "w0\tw1é\nw0\vw0\fw0\r", "w0\xa0w0 \u3000", "W0, w0"]

# Runs on both modules.
OBSERVE = """
def observe(kenlm, path, texts):
    model, seen = kenlm.Model(path, kenlm.Config()), []
    for text in texts:
        seen += [model.perplexity(text), model.score(text.encode() + b" \\xe9")]
        for marks in (True, True), (True, False), (False, True), (False, False):
            seen += [model.score(text, *marks), repr(list(model.full_scores(text, *marks)))]
    states = []
    for number, text in enumerate(texts):
        state = kenlm.State()
        (model.BeginSentenceWrite if number % 2 else model.NullContextWrite)(state)
        for word in [*text.split()[:20], "", "a b", "</s>"]:
            states += [kenlm.State(), kenlm.State()]
            seen += [model.BaseScore(state, word, states[-2]), word in model]
            seen.append(repr(model.BaseFullScore(state, word, states[-1])))
            state = states[-1]
    seen += [len(set(states)), sorted(range(len(states)), key=states.__getitem__)]
    return [*seen, model.order, repr(model), repr(model.path), kenlm.Config().load_method]
"""


@pytest.fixture(scope="module")
def arpa(tmp_path_factory):
    path = tmp_path_factory.mktemp("kenlm") / "model.arpa"
    NgramModel.train(TEXT, order=4, tokenizer="whitespace", prune="0,0,1").save(path)
    return path


@pytest.fixture(scope="module")
def lm(arpa):
    return kenlm.Model(str(arpa))


def test_a_sentence_is_the_float32_sum_of_its_words(lm, arpa):
    entries = read_arpa(arpa)
    for text in QUERIES:
        log10_probs = [log10_prob for log10_prob, _, _ in lm.full_scores(text)]
        assert log10_probs == pytest.approx(token_scores(entries, text, 4), abs=1e-5)
        assert lm.score(text) == np.cumsum(log10_probs, dtype=np.float32)[-1]
        assert lm.perplexity(text) == 10 ** (-lm.score(text) / len(log10_probs))


def test_word_by_word_gives_the_scores_of_the_sentence(lm):
    for text in QUERIES[:-1]:
        lm.BeginSentenceWrite(state := kenlm.State())
        found = [lm.BaseFullScore(state, word, state) for word in [*text.split(), "</s>"]]
        assert list(map(tuple, found)) == list(lm.full_scores(text))


def test_a_new_state_is_empty(lm):
    lm.NullContextWrite(empty := kenlm.State())
    for call in lm.BaseScore, lm.BaseFullScore:
        assert call(kenlm.State(), "w0", kenlm.State()) == call(empty, "w0", kenlm.State())
        with pytest.raises(TypeError, match="a State"):
            call(None, "w0", kenlm.State())
    assert pickle.loads(pickle.dumps(kenlm.State())) == empty


def test_states_are_values_that_can_be_copied(lm):
    lm.BeginSentenceWrite(state := kenlm.State())
    copies = [copy.copy(state), copy.deepcopy(state), pickle.loads(pickle.dumps(state))]
    assert set(copies) == {state}
    lm.NullContextWrite(state)
    assert state == kenlm.State() < copies[0] != "a state"


def test_a_state_of_another_model_is_harmless(lm, tmp_path):
    NgramModel.train(["w0 " * 30], order=20).save(tmp_path / "long")
    longer, state = kenlm.Model(tmp_path / "long"), kenlm.State()
    for _ in range(20):
        longer.BaseScore(state, "w0", state)
    assert lm.BaseScore(state, "w0", state) < 0


def test_threads_may_share_a_model(lm):
    def work(text):
        return lm.score(text), list(lm.full_scores(text))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, TEXT)) == list(map(work, TEXT))


def test_a_pickle_holds_only_the_path_which_is_bytes(lm, arpa):
    assert lm.path == os.fsencode(arpa)
    assert len(data := pickle.dumps(lm)) < 500
    assert pickle.loads(data).score(TEXT[0]) == lm.score(TEXT[0])


@pytest.mark.parametrize(
    ("method", "mmap"), [("LAZY", True), ("POPULATE_OR_READ", None), ("READ", False)]
)
def test_only_lazy_loading_asks_for_the_file_itself_to_be_mapped(method, mmap, arpa, monkeypatch):
    asked, load = [], kenlm.load
    monkeypatch.setattr(kenlm, "load", lambda path, mmap: asked.append(mmap) or load(path))
    kenlm.Model(arpa, kenlm.Config(load_method=getattr(kenlm.LoadMethod, method)))
    assert asked == [mmap]


def test_our_own_files_keep_their_tokenizer(tmp_path):
    (model := NgramModel.train(TEXT, order=2)).save(tmp_path / "ours")
    lazily = kenlm.Config(load_method=kenlm.LoadMethod.LAZY)
    opened = kenlm.LanguageModel(tmp_path / "ours", lazily)
    assert opened.perplexity("W0, w0") == pytest.approx(model.perplexity("w0 , w0"))


@pytest.mark.parametrize("path", ["absent.arpa", sample.TRAIN, sample.TRAIN.parent])
def test_what_cannot_be_loaded_is_an_os_error(path):
    with pytest.raises(OSError, match=r"^Cannot read model '.+' \(.+\)$"):
        kenlm.Model(str(path))


def test_what_is_not_text_is_a_type_error(lm):
    for call in lm.score, lm.perplexity, lm.__contains__:
        with pytest.raises(TypeError, match="str or bytes"):
            call(["w0"])
    with pytest.raises(TypeError):
        lm.BaseScore(kenlm.State(), b"w0", kenlm.State())


@needs_kenlm
@pytest.mark.parametrize("structure", [None, "probing", "-v probing", "trie", "-q 6 -a 9 trie"])
def test_every_result_is_that_of_the_original_module(structure, arpa, tmp_path):
    path, texts = str(tmp_path / "model.bin" if structure else arpa), [*QUERIES, *ODD]
    if structure:
        original("build_binary", *structure.split(), arpa, path)
    program = "import json, sys, kenlm; print(json.dumps(observe(kenlm, *json.load(sys.stdin))))"
    theirs = original("python", "-c", OBSERVE + program, stdin=json.dumps([path, texts]))
    exec(OBSERVE, names := {})
    assert names["observe"](kenlm, path, texts) == json.loads(theirs.replace("(-0.0,", "(0.0,"))


@pytest.mark.skipif(
    not (PEERS / "pyctcdecode/installed").exists(),
    reason="pyctcdecode's environment is absent; run python -m benchmarks.kenlm",
)
def test_pyctcdecode_finds_the_same_beams_with_the_same_scores(arpa, tmp_path):
    words = write_text(tmp_path / "words", TEXT)
    texts = write_text(tmp_path / "texts", [text for text in QUERIES[25:35] if text])
    program = Path(__file__).parents[2] / "benchmarks/programs/ctc_decode.py"
    (tmp_path / "gramlet").symlink_to(Path(gramlet.__file__).parent)  # And not our NumPy.
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}

    def decode(module):
        command = [PEERS / "pyctcdecode/bin/python", program, module, arpa, words, texts]
        return json.loads(subprocess.check_output(command, env=environment))

    theirs, ours = decode("kenlm"), decode("gramlet")
    assert (theirs["module"], ours["module"]) == ("kenlm", "gramlet.compat.kenlm")
    assert ours["beams"] == theirs["beams"]
