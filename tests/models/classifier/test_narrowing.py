from dataclasses import replace

import numpy as np
import pytest
from support import examples

from gramlet.models.classifier.config import linear_config
from gramlet.models.classifier.examples import TrainingData
from gramlet.models.classifier.initial import fresh
from gramlet.models.classifier.narrowing import Narrowing
from gramlet.sources.settings import InputConfig
from gramlet.text.tokenizer import Tokenizer


def untrained(**settings):
    texts, labels = examples(51)
    data, _ = TrainingData(texts, InputConfig(), labels, None).read(Tokenizer())
    config = linear_config({"preset": "fasttext", "word_ngrams": 2, **settings})
    return fresh(data, Tokenizer(), config, None), config


def test_a_widened_model_scores_as_the_narrow_one_did():
    (wide, config), generator = untrained(), np.random.default_rng(0)
    narrowing = Narrowing.of(wide, config)
    narrow = narrowing.start
    narrow.table[:] += generator.normal(size=narrow.table.shape)
    narrow = replace(narrow, output=generator.standard_normal(narrow.output.shape, np.float32))
    widened = narrowing.widened(narrow)
    assert (narrow.dim, widened.dim) == (16, 100)
    scores = widened.table[:, :100] @ widened.output.T
    np.testing.assert_allclose(scores, narrow.table @ narrow.output.T, atol=1e-4)
    assert np.linalg.matrix_rank(widened.table) > 16  # Words keep the rest of their random start.


@pytest.mark.parametrize("settings", [{"dim": 16}, {"preset": "gramlet", "dim": 100}])
def test_a_narrow_model_or_the_default_preset_is_left_as_it_is(settings):
    assert Narrowing.of(*untrained(**settings)) is None


def test_so_is_a_model_that_has_learnt_anything():
    wide, config = untrained()
    assert Narrowing.of(replace(wide, output=wide.output + 1), config) is None
    assert Narrowing.of(wide, replace(config, pretrained="words.vec")) is None
