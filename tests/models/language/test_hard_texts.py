"""What every kind of language model does with stray markers, long texts, damage and forks."""

import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from ngram_support import sentences

import gramlet
from gramlet.errors import InputError

TEXTS = sentences(300, words=2000)


@pytest.fixture(scope="module")
def ngrams():
    return gramlet.NgramModel.train(TEXTS, order=3)


@pytest.fixture(scope="module")
def network():
    pytest.importorskip("torch")
    return gramlet.NeuralLanguageModel.train(TEXTS, method="hlbl", dim=8, epochs=1, threads=1)


@pytest.fixture(scope="module")
def mixture(ngrams, network):
    return gramlet.LanguageModel.mix([ngrams, network])


@pytest.fixture(params=["ngrams", "network", "mixture"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [True, False])
def test_markers_inside_a_text_change_nothing(model, bos, eos):
    plain, padded = "w0 zebra w0 w7", "w0 </s> zebra<s> w0" + " <s> </s>" * 200 + " w7"
    assert model.score_tokens(padded, bos, eos) == model.score_tokens(plain, bos, eos)
    assert model.perplexity(padded, bos, eos) == model.perplexity(plain, bos, eos)
    assert model.score_batch([padded], bos, eos) == model.score_batch([plain], bos, eos)
    assert model.next(padded, 3, bos) == model.next(plain, 3, bos)


def test_markers_at_the_ends_count_once(model):
    tokens = model.score_tokens("<s> <s> w0 </s> </s>", eos=False)
    assert tokens == model.score_tokens("w0")
    assert [each.token for each in model.score_tokens("<s> <s> w0", False, False)] == ["<s>", "w0"]


def test_a_long_text_takes_a_small_multiple_of_its_size(model):
    sentence = "w0 w1é w2éé zebra "
    text, totals = sentence * 60_000, [model.score(sentence * count) for count in (3, 4)]
    tracemalloc.start()
    total = model.with_tokenizer("whitespace").score(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * len(text)
    assert total == pytest.approx(totals[0] + (totals[1] - totals[0]) * 59_997, rel=1e-4)


@pytest.mark.parametrize("k", [1, 5])
def test_the_likeliest_few_are_the_head_of_the_whole_distribution(ngrams, k):
    for text in ["zebra", "", *(" ".join(line.split()[:3]) for line in TEXTS[:60])]:
        for bos in (True, False):
            assert ngrams.next(text, k, bos) == ngrams.next(text, -1, bos)[:k]


def test_absurd_values_are_reported_as_damage(ngrams, network):
    table = ngrams.parameters.table
    absurd = table._replace(backoffs=np.full_like(table.backoffs, 1e30))
    damaged = gramlet.NgramModel(replace(ngrams.parameters, table=absurd))
    mixed = gramlet.LanguageModel.mix([damaged, network])
    for ask in (damaged.next, damaged.generate, mixed.next, mixed.generate, mixed.score):
        with pytest.raises(InputError, match="damaged"):
            ask("w0 zebra")


FORKING = """
import multiprocessing
from gramlet.networks.pytorch import on_threads, torch

def work():
    with on_threads(2):
        inside = torch.ones(1 << 20).exp().gt(0).sum().item()
    return inside + torch.ones(1 << 20).exp().gt(0).sum().item()

torch.set_num_threads(2)
expected = work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(work).get(30) == expected
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_worker_forked_after_pytorch_has_run_on_threads_still_answers():
    pytest.importorskip("torch")
    assert subprocess.run([sys.executable, "-c", FORKING], check=False).returncode == 0
