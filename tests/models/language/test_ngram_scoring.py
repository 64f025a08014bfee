import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ngram_support import listed, sentences, token_scores

from gramlet import InputError, NgramModel

TEXT = sentences()
LONG = " ".join(TEXT[:100])
QUERIES = [*TEXT[:30], *sentences(30, seed=1, words=400), "", LONG, LONG * 12]


@pytest.fixture(scope="module")
def lm():
    return NgramModel.train([*TEXT, LONG], order=4, tokenizer="whitespace")


def test_scores_are_those_of_backing_off_through_the_listed_ngrams(lm, tmp_path):
    entries = listed(lm, tmp_path)
    for text in QUERIES:
        expected = token_scores(entries, text, 4)
        assert [each.log10_prob for each in lm.score_tokens(text)] == pytest.approx(expected)
        assert lm.score(text) == pytest.approx(sum(expected))
        assert lm.perplexity(text) == pytest.approx(10 ** (-sum(expected) / len(expected)))


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [True, False])
def test_a_batch_and_states_give_what_single_calls_do(lm, bos, eos):
    singles = [lm.score(text, bos, eos) for text in QUERIES]
    assert lm.score_batch(iter(QUERIES), bos, eos, threads=2) == singles
    for text, expected in zip(QUERIES, singles, strict=True):
        total, state = 0, lm.state(bos=bos)
        for word in text.split() + ["</s>"] * eos:
            log10_prob, state = lm.advance(state, word)
            total += log10_prob
        assert total == expected


@pytest.fixture(scope="module", params=["whitespace", "unicode"])
def splitting(request):
    return NgramModel.train(["a ab b, é a", "b a . ab"], order=2, tokenizer=request.param)


@given(st.lists(st.sampled_from(["a", "b", "a" * 29, "é", ",", " ", " ", "\t"]), max_size=200))
def test_scoring_finds_the_tokenizers_tokens_wherever_they_lie(splitting, pieces):
    text, total, state = "".join(pieces), 0, splitting.state()
    for word in [*splitting.parameters.tokenizer.split(text), "</s>"]:
        log10_prob, state = splitting.advance(state, word)
        total += log10_prob
    assert splitting.score(text) == splitting.score_batch([text])[0] == pytest.approx(total)


def test_states_forget_what_cannot_matter(lm):
    assert lm.state("w0 never") == lm.state(bos=False)
    assert lm.state("never w0") == lm.state("w0", bos=False) != lm.state("w0")
    with pytest.raises(InputError, match="not a state"):
        lm.advance(bytes(800), "w0")


def test_evaluate_reports_perplexity_with_and_without_unknown_words(lm):
    tokens = [token for text in QUERIES for token in lm.score_tokens(text)]
    known = [token.log10_prob for token in tokens if not token.unknown]
    figures = lm.evaluate(QUERIES)
    assert (figures.tokens, figures.unknown) == (len(tokens), len(tokens) - len(known))
    assert figures.unknown > 0
    assert figures.perplexity == pytest.approx(10 ** -(sum(lm.score_batch(QUERIES)) / len(tokens)))
    assert figures.perplexity_without_unknown == pytest.approx(10 ** -(sum(known) / len(known)))


def test_next_gives_what_scoring_each_word_would(lm):
    pairs, state = lm.next("w0 w0", k=-1), lm.state("w0 w0")
    assert lm.next("w0 w0", k=3) == pairs[:3]
    assert sorted(pairs, key=lambda pair: -pair[1]) == pairs
    assert {word for word, _ in pairs} == set(lm.words) - {"<s>"}
    for word, probability in pairs:
        assert math.log10(probability) == pytest.approx(lm.advance(state, word)[0])


def test_generate_draws_by_the_distribution(lm):
    assert lm.generate("w0", seed=1) == lm.generate("w0", seed=1)
    ((likeliest, probability),) = lm.next("w0", k=1)
    assert lm.generate("w0", temperature=0, max_tokens=1) == f"w0 {likeliest}"
    drawn = Counter(lm.generate("w0", seed=seed, max_tokens=1) for seed in range(1000))
    assert drawn[f"w0 {likeliest}"] / 1000 == pytest.approx(probability, abs=0.05)


def test_a_character_model_of_order_20_writes_whole_words():
    model = NgramModel.train(["the quick brown fox jumps"] * 5, order=20, tokenizer="characters")
    assert model.generate("the q", temperature=0) == "the quick brown fox jumps"
    assert model.score_tokens("the quick brown fox jumps")[-1].ngram_length == 20


def test_threads_and_pickles_share_a_model(lm):
    copy = pickle.loads(pickle.dumps(lm))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(copy.score, TEXT * 5)) == lm.score_batch(TEXT * 5)


def test_odd_texts_are_scored_or_refused(lm):
    assert lm.score("\ud800 \udcff") == lm.score("never never")
    assert lm.score("w0\nw0") == lm.score("w0 w0")
    with pytest.raises(TypeError, match="score_batch"):
        lm.score(["w0"])


def test_a_prompts_last_space_counts_for_a_model_of_characters():
    model = NgramModel.train(["ab cd"] * 3, order=2, tokenizer="characters")
    assert [model.next(prompt, 1)[0][0] for prompt in ("ab", "ab ")] == ["▁", "c"]
