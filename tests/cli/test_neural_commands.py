import json

import pytest
from ngram_support import sentences, write_text
from support import needs

from gramlet import load

pytestmark = needs("torch")


def test_a_neural_language_model_serves_every_command_and_mixes(gramlet, tmp_path):
    write_text(tmp_path / "a.txt", sentences(60))
    options = "--method rnnlm --dim 8 --hidden-units 8 --epochs 1 --threads 1 --valid a.txt"
    assert "valid perplexity" in gramlet(f"train lm a.txt -o rnn {options}", terminal=True)[0]
    assert len(gramlet("embed rnn", stdin="w0\n").split()) == 8
    assert len(gramlet("similar rnn w0 -k 2").splitlines()) == 2
    gramlet("train lm a.txt -o ngrams --order 2 --discounts 0.5,1,1.5")
    gramlet("mix rnn ngrams -o both --valid a.txt")
    for name in "rnn", "both":
        model = load(name)
        assert json.loads(gramlet(f"evaluate {name} a.txt --json")) == pytest.approx(
            model.evaluate("a.txt").as_dict()
        )
        assert gramlet(f"score {name} --detail", stdin="w0 x\n").count("\t") == 6
        assert gramlet(f"next {name} w0 -k 1").split()[0] == model.next("w0")[0][0]
        assert gramlet(f"generate {name} --seed 1") == model.generate(seed=1) + "\n"
        assert "rnnlm" in gramlet(f"info {name}")
        assert "cannot be compressed" in gramlet(f"compress {name} -o small", fails=True)
    assert "cannot be saved as .arpa" in gramlet("mix rnn ngrams -o both.arpa", fails=True)


def test_a_deep_classifier_predicts_and_is_evaluated(gramlet):
    options = "--hidden-layers 2 --epochs 3 --threads 1 --valid train.txt"
    assert "valid P@1" in gramlet(f"train classifier train.txt -o deep {options}", terminal=True)[0]
    assert gramlet("predict deep", stdin="iron and zinc\n").startswith("metal\t")
    assert json.loads(gramlet("evaluate deep train.txt --json"))["precision"] > 0.95
    assert len(gramlet("embed deep", stdin="iron\n").split()) == 100
    assert "deep classifier" in gramlet("info deep")
    assert "iron" in gramlet("explain deep iron")
    for line in "compress deep train.txt -o small", "convert deep deep.bin":
        assert "a classifier with hidden layers" in gramlet(line, fails=True)


def test_explain_lists_the_neighbours_of_each_sense(gramlet):
    options = "--method global-context --dim 4 --hidden-units 4 --epochs 1 --senses 2 --threads 1"
    gramlet(f"train words train.txt train.txt -o huang {options}")
    senses = json.loads(gramlet("explain huang the --top 3 --json"))["senses"]
    assert [len(words) for words in senses] == [3, 3]
    assert len(gramlet("explain huang the zinc").splitlines()) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("words --method senna --senses 2", "senses does not apply to senna"),
        ("classifier --hidden-layers 1 --word-ngrams 2", "(--word-ngrams) does not apply"),
        ("classifier --hidden-layers 1 --loss sampled", "loss must be one of softmax, one-vs-all"),
        ("classifier --hidden-layers 1 --start-from model", "(--start-from) does not apply"),
        ("lm --dim 8", "dim does not apply to the method modified-kneser-ney"),
        ("lm --method lbl --prune 1", "prune does not apply to the method lbl"),
        ("lm --method rnnlm --order 5", "order does not apply to the method rnnlm"),
    ],
)
def test_settings_of_another_method_are_refused(gramlet, line, message):
    assert message in gramlet(f"train {line} train.txt -o out", fails=True)
