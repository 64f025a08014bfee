import re

import numpy as np
import pytest
from ngram_support import kenlm, listed, needs_kenlm, read_arpa, sentences, write_text

from gramlet import InputError, NgramModel, load
from gramlet.emulation.kenlm.scoring import KenlmScorer, kenlm_options
from gramlet.engine.texts import pack

pytestmark = needs_kenlm

TEXT = sentences(3000, words=1500)
QUERIES = [*TEXT[:100], *sentences(100, seed=1, words=2000), " ".join(TEXT[:60])]


def lmplz(folder, text, order, *flags):
    source, arpa = write_text(folder / "text", text), folder / f"{order}.arpa"
    kenlm("lmplz", "-o", order, "-S", "50M", "--text", source, "--arpa", arpa, *flags)
    return arpa


def assert_scores_agree(model, path):
    output = kenlm("query", "-v", "word", path, stdin="\n".join(QUERIES) + "\n")
    expected = np.array(re.findall(r"=(\d+) (\d+) (\S+)\t", output), float)
    tokens = [token for text in QUERIES for token in model.score_tokens(text)]
    assert [token.unknown for token in tokens] == list(expected[:, 0] == 0)
    assert [token.ngram_length for token in tokens] == list(expected[:, 1])
    assert [token.log10_prob for token in tokens] == pytest.approx(expected[:, 2], abs=1e-5)


@pytest.mark.parametrize("text", [TEXT, TEXT[:40], TEXT[:4]], ids=len)
@pytest.mark.parametrize(
    ("order", "prune", "limited"),
    [
        *((1, "", False), (3, "", False), (6, "", False), (4, "0 0 1", False)),
        *((3, "1 2", False), (3, "", True), (5, "0 1", True)),
    ],
)
def test_estimates_are_those_of_lmplz(text, order, prune, limited, tmp_path):
    words = write_text(tmp_path / "words", sentences(40, seed=3)) if limited else None
    flags = ["--prune", *prune.split()] * bool(prune) + ["--limit_vocab_file", words] * limited
    theirs = read_arpa(lmplz(tmp_path, text, order, "--discount_fallback", *flags))
    settings = {"order": order, "prune": prune or None, "vocabulary": words}
    ours = listed(NgramModel.train(text, tokenizer="whitespace", **settings), tmp_path)
    assert list(ours) == list(theirs)
    assert np.abs(np.subtract(list(ours.values()), list(theirs.values()))).max() < 1e-5


@pytest.mark.parametrize("order", [2, 5])
@pytest.mark.parametrize(
    "flags",
    [
        *("probing", "-p 1.1 probing", "-v probing"),
        *("trie", "-v trie", "-q 7 -b 5 trie", "-a 255 trie", "-a 3 -q 8 trie"),
    ],
)
def test_every_binary_scores_as_in_kenlm(flags, order, tmp_path):
    arpa, binary = lmplz(tmp_path, TEXT, order, "--discount_fallback"), tmp_path / "binary"
    kenlm("build_binary", *flags.split(), arpa, binary)
    assert_scores_agree(model := load(binary), binary)
    if "-v" in flags:
        with pytest.raises(InputError, match="without its words"):
            model.next()
    elif "trie" in flags:
        model.save(tmp_path / "ours")
        assert load(tmp_path / "ours").score_batch(QUERIES) == model.score_batch(QUERIES)


def test_rest_costs_are_passed_over(tmp_path):
    *lower, arpa = (lmplz(tmp_path, TEXT, order, "--discount_fallback") for order in (1, 2, 3))
    kenlm("build_binary", "-r", " ".join(map(str, lower)), arpa, binary := tmp_path / "binary")
    assert_scores_agree(load(binary), binary)


@pytest.mark.parametrize("name", ["a.arpa", "a.klm", "a.trie"])
@pytest.mark.parametrize("method", ["modified-kneser-ney", "additive"])
def test_kenlm_reads_our_files(name, method, tmp_path):
    model = NgramModel.train(TEXT, order=4, method=method, tokenizer="whitespace")
    for each in (model, model.compress(max_ngrams=9000), model.compress(max_ngrams=1500)):
        each.save(tmp_path / name)
        assert_scores_agree(each, tmp_path / name)


def test_our_probing_file_is_the_one_that_build_binary_writes(tmp_path):
    arpa = lmplz(tmp_path, TEXT, 4, "--discount_fallback", "--prune", 0, 1)
    kenlm("build_binary", arpa, tmp_path / "theirs")
    load(arpa).save(tmp_path / "ours.klm")
    assert (tmp_path / "ours.klm").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_a_compressed_model_is_no_larger_than_kenlms_smallest_trie(tmp_path):
    arpa, theirs = lmplz(tmp_path, TEXT, 5, "--discount_fallback"), tmp_path / "theirs"
    kenlm("build_binary", "-S", "10M", "-q", 8, "-a", 255, "trie", arpa, theirs)
    for name in "ours.gramlet", "ours.trie":
        load(arpa).compress().save(tmp_path / name)
        assert (tmp_path / name).stat().st_size <= theirs.stat().st_size
    load(theirs).save(tmp_path / "again.trie")
    assert (tmp_path / "again.trie").read_bytes() == theirs.read_bytes()


def test_at_one_size_pruning_beats_that_of_lmplz(tmp_path):
    arpa, theirs = (
        lmplz(tmp_path, TEXT, 3, "--discount_fallback", "--prune", 0, 2),
        tmp_path / "theirs",
    )
    kenlm("build_binary", "-S", "10M", "-q", 8, "-a", 255, "trie", arpa, theirs)
    whole = NgramModel.train(TEXT, order=3, tokenizer="whitespace")
    ours = whole.compress(max_size=theirs.stat().st_size, for_file="ours.trie")
    held_out = sentences(1000, seed=1, words=1500)
    assert ours.evaluate(held_out).perplexity < load(theirs).evaluate(held_out).perplexity


def test_totals_can_be_rounded_as_kenlm_rounds_them(tmp_path):
    arpa, texts = lmplz(tmp_path, TEXT, 3, "--discount_fallback"), [*QUERIES, "<s> w0 </s>"]
    output = kenlm("query", "-v", "sentence", arpa, stdin="\n".join(texts) + "\n")
    scores = KenlmScorer(load(arpa).parameters).scores(pack(texts), kenlm_options(True, True), 1)
    assert list(scores.log10_probs) == list(map(np.float32, re.findall(r"Total: (\S+)", output)))
