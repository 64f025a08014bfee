"""Mixing and compressing."""

import math
import pickle
from collections import Counter
from itertools import product

import pytest
from ngram_support import backed_off, listed, sentences, total_probability, write_arpa

from gramlet import InputError, NgramModel, load
from gramlet.engine.budget import Budget
from gramlet.models.language.ngram.frequencies import frequencies
from gramlet.models.language.ngram.trie import find_contexts

TEXT, VALID = sentences(1500), sentences(200, seed=1)
OTHER = [" ".join(line.replace("w2", "x2").split()[::-1]) for line in sentences(500, seed=2)]


@pytest.fixture(scope="module")
def parts():
    return [
        NgramModel.train(text, order=order, tokenizer="whitespace")
        for text, order in ((TEXT, 4), (OTHER, 2))
    ]


def is_normalized(model):
    histories = [" ".join(line.split()[:4]) for line in TEXT[:20] + OTHER[:20]]
    return all(total_probability(model, text) == pytest.approx(1, abs=1e-4) for text in histories)


def test_a_mixture_holds_the_weighted_mean_of_every_ngram(parts, tmp_path):
    mixed, entries = NgramModel.mix(parts, [3, 1]), [listed(part, tmp_path) for part in parts]
    found = listed(mixed, tmp_path)
    assert found.keys() == entries[0].keys() | entries[1].keys()
    for ngram, (log10_prob, _) in found.items():
        probs = [10 ** backed_off(each, ngram) if ngram[-1:] in each else 0 for each in entries]
        assert log10_prob == pytest.approx(math.log10(0.75 * probs[0] + 0.25 * probs[1]), abs=1e-5)
    assert is_normalized(mixed)


def test_fitted_weights_beat_others(parts):
    valid = VALID + OTHER[:50]
    fitted = NgramModel.mix(parts, valid=valid)
    for weights in ([1, 9], [99, 1]):
        other = NgramModel.mix(parts, weights)
        assert fitted.evaluate(valid).perplexity < other.evaluate(valid).perplexity


def test_bad_mixtures_are_refused(parts):
    for weights in ([1], [1, -1], [0, 0], [1, math.nan], "a,b"):
        with pytest.raises(InputError, match="weight"):
            NgramModel.mix(parts, weights)
    with pytest.raises(InputError, match="split text in different ways"):
        NgramModel.mix([parts[0], parts[1].with_tokenizer("unicode")])


def test_quantising_moves_no_value_far(parts, tmp_path):
    parts[0].compress().save(tmp_path / "small")
    exact, rounded = (listed(model, tmp_path) for model in (parts[0], load(tmp_path / "small")))
    assert rounded != exact
    assert all(rounded[ngram] == pytest.approx(exact[ngram], abs=0.03) for ngram in exact)


@pytest.mark.parametrize("name", ["small", "small.trie"])
@pytest.mark.parametrize("quantize", [True, False])
def test_pruning_nearly_fills_the_size(parts, quantize, name, tmp_path):
    small = parts[0].compress(max_size="40KB", quantize=quantize, for_file=name)
    small.save(tmp_path / name)
    assert 39_000 < (tmp_path / name).stat().st_size <= 40_000
    kept = listed(load(tmp_path / name), tmp_path)
    assert all(ngram[1:] in kept and ngram[:-1] in kept for ngram in kept if ngram[1:])
    assert quantize or is_normalized(small)
    with pytest.raises(InputError, match="words alone"):
        parts[0].compress(max_size=1000)


def test_bits_are_given_up_before_ngrams_are(parts, tmp_path):
    parts[0].compress(bits=7).save(path := tmp_path / "a.trie")
    fitted = parts[0].compress(max_size=path.stat().st_size, for_file=path)
    assert listed(fitted, tmp_path) == listed(load(path), tmp_path)
    fixed = parts[0].compress(max_size=path.stat().st_size, for_file=path, bits=8)
    assert sum(fixed.info()["ngrams"]) < sum(parts[0].info()["ngrams"])


def test_a_compressed_model_does_all_that_a_whole_one_does(parts, tmp_path):
    parts[0].with_tokenizer("unicode").compress().save(tmp_path / "small")
    whole, small = parts[0].with_tokenizer("unicode"), load(tmp_path / "small")
    assert small.info()["quantized"]
    assert small.settings == whole.settings
    assert sorted(small.words) == sorted(whole.words)
    assert dict(small.next("W0", -1)) == pytest.approx(dict(whole.next("w0", -1)), rel=0.05)
    assert small.generate("w0", temperature=0) == whole.generate("w0", temperature=0)
    assert NgramModel.mix([small, whole]).score("w0") == pytest.approx(whole.score("w0"), abs=0.05)
    for same in small.compress(), pickle.loads(pickle.dumps(small)):
        assert same.score_batch(VALID) == small.score_batch(VALID)
    assert is_normalized(small.compress(max_ngrams=3000, quantize=False))


def test_expected_frequencies_are_those_of_the_chain_of_histories(tmp_path):
    model = NgramModel.train(sentences(60, words=6, longest=5), order=3, tokenizer="whitespace")
    entries, (trie, *_) = listed(model, tmp_path), model.parameters.table
    words, histories = [word for word in model.words if word != "<s>"], {("<s>",): 1.0}
    for _ in range(40):
        before, histories, ngrams = histories, Counter(), Counter()
        for (history, share), word in product(before.items(), words):
            ngram = (*history, word)
            frequency = share * 10 ** backed_off(entries, ngram)
            histories[("<s>",) if word == "</s>" else ngram[-2:]] += frequency
            ngrams.update({ngram[start:]: frequency for start in range(len(ngram))})
    found = frequencies(model.parameters.table, find_contexts(trie, Budget(), 1), 1, 2, 1)
    assert list(found.ngrams) == pytest.approx([ngrams[ngram] for ngram in entries], rel=0.02)


def test_the_least_pruning_changes_next_to_nothing(parts, tmp_path):
    whole = listed(parts[0], tmp_path)
    pruned = listed(parts[0].compress(max_ngrams=len(whole) - 1, quantize=False), tmp_path)
    assert len(pruned) == len(whole) - 1
    assert [pruned[g][0] for g in pruned] == pytest.approx([whole[g][0] for g in pruned], abs=0.02)


def test_pruning_drops_the_ngrams_of_least_relative_entropy(tmp_path):
    model = NgramModel.train(sentences(60, words=12), order=2, tokenizer="whitespace")
    entries = listed(model, tmp_path)
    words = [word for word in model.words if word != "<s>"]
    after = {h: {w: 10 ** backed_off(entries, (h, w)) for w in words} for h in model.words}
    after["</s>"], frequency = after["<s>"], dict.fromkeys(words, 1 / len(words))
    for _ in range(40):
        frequency = {w: sum(frequency[h] * after[h][w] for h in words) for w in words}

    def cost(history, dropped):
        before = after[history]
        backing = [word for word in words if word == dropped or (history, word) not in entries]
        rest, own = sum(map(before.get, backing)) - before[dropped], before[dropped]
        lower_rest, lower = (
            sum(map(frequency.get, backing)) - frequency[dropped],
            frequency[dropped],
        )
        scale = (rest + own) / (lower_rest + lower)
        entropy = own * math.log(own / lower / scale) + rest * math.log(rest / lower_rest / scale)
        return entropy * frequency[history.replace("<s>", "</s>")]

    cheapest = sorted((ngram for ngram in entries if ngram[1:]), key=lambda ngram: cost(*ngram))
    pruned = listed(model.compress(max_ngrams=len(entries) - 30, quantize=False), tmp_path)
    assert entries.keys() - pruned.keys() == set(cheapest[:30])


def test_with_only_words_left_each_gets_its_frequency_and_not_kneser_neys():
    model = NgramModel.train(["san francisco"] * 50 + ["a b", "c b", "d b"], order=2)
    following = dict(model.compress(max_ngrams=len(model.words)).next("a", -1))
    assert following["francisco"] > 5 * following["b"]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {("w0",): (-math.inf, 0)},
        {("w0",): (0, 25)},
        {("<s>",): (-99, -99)},
        {("</s>",): (-99, 0)},
    ],
)
@pytest.mark.parametrize("method", ["additive", "absolute"])
def test_pruning_any_model_gives_distributions(method, changes, tmp_path):
    model = NgramModel.train(TEXT[:200], order=3, method=method, tokenizer="whitespace")
    odd = load(write_arpa(tmp_path / "odd.arpa", listed(model, tmp_path) | changes, 3))
    for count in len(odd.words), 1000:
        assert is_normalized(odd.compress(max_ngrams=count, quantize=False))


def test_a_model_of_order_one_can_only_be_checked_against_a_size():
    model = NgramModel.train(TEXT, order=1)
    assert model.compress(max_size="1MB").score_batch(VALID) == model.score_batch(VALID)
    with pytest.raises(InputError, match="words alone"):
        model.compress(max_size=1000)


def test_mixing_with_a_model_that_predicts_the_start_marker_stays_a_distribution(tmp_path):
    unigrams = "-2 <s> -0.3\n-0.5 a\n-0.5 </s>\n-0.45 <unk>"
    text = f"\\data\\\nngram 1=4\nngram 2=1\n\n\\1-grams:\n{unigrams}\n\n"
    text += "\\2-grams:\n-2 <s> <s>\n\\end\\\n"
    (tmp_path / "other.arpa").write_text(text)
    ours = NgramModel.train(["a b", "b a", "a a c"], order=2, tokenizer="whitespace")
    mixed = NgramModel.mix(iter([load(tmp_path / "other.arpa"), ours]))
    assert sum(dict(mixed.next("", -1)).values()) == pytest.approx(1, abs=0.02)


def test_a_model_of_no_weight_changes_nothing():
    first, second = (NgramModel.train([text], order=2) for text in ("a b a", "c d"))
    assert NgramModel.mix([first, second], [1, 0]).score("a c") == pytest.approx(
        first.score("a c"), abs=1e-4
    )


def test_the_output_decides_what_compressing_and_mixing_may_do(parts):
    assert not parts[0].compress(for_file="a.arpa.gz", max_ngrams=10**6).info()["quantized"]
    with pytest.raises(InputError, match="use --max-ngrams"):
        parts[0].compress(for_file="a.arpa", max_size="1MB")
    with pytest.raises(InputError, match="from 2 to 8"):
        parts[0].compress(bits=1)
    with pytest.raises(InputError, match="either --bits or --no-quantize"):
        parts[0].compress(bits=4, quantize=False)
    with pytest.raises(InputError, match="epochs does not apply to a language model"):
        parts[0].compress(epochs=2)
    with pytest.raises(InputError, match="cannot hold order 1"):
        NgramModel.mix([NgramModel.train(["a b"], order=1)] * 2, for_file="a.klm")
