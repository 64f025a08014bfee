import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import paraphrases

from gramlet.engine.texts import pack
from gramlet.models.sentences.descent import Round, descend, new_update_workspace
from gramlet.models.sentences.examples import paraphrases_in
from gramlet.models.sentences.losses import differentiate, new_pair_workspace
from gramlet.models.sentences.settings import paraphrase_config
from gramlet.models.sentences.table_training import GramTrainer
from gramlet.sources.pairs import read_pairs
from gramlet.text.grams import GramRules, cut, spaced
from gramlet.text.tokenizer import Tokenizer

PAIRS = [*paraphrases()[:9], ("big car", "huge car"), ("large auto", "limo")]
EXAMPLES = paraphrases_in(read_pairs(PAIRS), Tokenizer(), None)


def configured(**given):
    return paraphrase_config({"dim": 20, "threads": 1, **given}, 11, of_words=False)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text("aAb é.黄😀", max_size=24), min_size=1, max_size=4), st.booleans())
def test_grams_are_the_ngrams_and_words_of_the_spaced_text(texts, distinct):
    grams, offsets = cut(GramRules(2, 4, True, distinct), spaced(Tokenizer(), pack(texts)))
    for number, text in enumerate(texts):
        words = Tokenizer().split(text)
        line = f" {' '.join(words)} " * bool(words)
        expected = [line[at : at + n] for n in (2, 3, 4) for at in range(len(line) - n + 1)]
        expected += [f" {word} " for word in words if len(word) > 2]
        found = grams.between(*offsets[number : number + 2]).strings()
        assert sorted(found) == sorted(set(expected) if distinct else expected)


def plain_loss(vectors, pairs, chosen):
    texts, units = pairs.ravel(), vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    linked = {*map(tuple, pairs), *map(tuple, pairs[:, ::-1])}
    total = 0
    for item, cosines in enumerate(units @ units.T):
        own = texts[item], texts[item ^ 1]
        negatives = cosines[[not {(own[0], other), (own[1], other)} & linked for other in texts]]
        gaps = negatives - cosines[item ^ 1]
        if chosen.loss == "margin":
            total += max(0, chosen.margin + gaps.max())
        else:
            total += np.log1p(np.exp(gaps / chosen.temperature).sum())
    return total / len(pairs)


@pytest.mark.parametrize("activation", ["linear", "tanh"])
@pytest.mark.parametrize(
    "loss", [{"temperature": 0.07}, {"temperature": 1}, {"margin": 0.4}], ids=str
)
def test_a_step_is_adam_on_the_numerical_gradient(loss, activation):
    chosen = configured(**loss, activation=activation, penalty=0.01, idf_power=0)
    trainer = GramTrainer(EXAMPLES, Tokenizer(), chosen)
    ids, offsets, table, moments, rates, *_ = trainer.state
    table[:, :20] = np.random.default_rng(0).normal(0, 0.1, (len(table), 20))
    before, texts = table.astype(np.float64), EXAMPLES.pairs.ravel()

    def objective(rows):
        sums = np.array([rows[ids[offsets[text] : offsets[text + 1]]].sum(0) for text in texts])
        return plain_loss(np.tanh(sums) if activation == "tanh" else sums, EXAMPLES.pairs, chosen)

    assert trainer.learn([EXAMPLES.pairs], lambda _: None) == pytest.approx(
        objective(before), rel=1e-4
    )
    gradient = moments[:, 0] / 0.1
    for row in [*range(0, len(table), 9), -1]:  # The last is the bias.
        nudge = np.zeros_like(before)
        nudge[row, row % 20] = 1e-6
        slope = (objective(before + nudge) - objective(before - nudge)) / 2e-6
        expected = slope + 2 * 0.01 * before[row, row % 20]
        assert gradient[row, row % 20] == pytest.approx(expected, rel=2e-3, abs=2e-5)
    moved = -chosen.learning_rate * rates[:, None] * gradient / (abs(gradient) + 1e-8 / 0.001**0.5)
    np.testing.assert_allclose(table - before, moved, atol=2e-6)


def test_a_row_takes_a_step_for_each_batch_of_a_round_that_uses_it():
    state = GramTrainer(EXAMPLES, Tokenizer(), configured(penalty=0.01)).state
    rng, (ids, offsets, table, *_) = np.random.default_rng(0), state
    found = Round(
        rng.integers(len(offsets) - 1, size=24, dtype=np.int32),
        rng.standard_normal((24, table.shape[1]), np.float32),
        np.int32([0, 6, 12, 18]),
        np.int32([6, 10, 18, 18]),
        np.float32([0.3, 0.2, 0.1, 9]),
    )
    expected, (means, squares) = table.astype(np.float64), np.zeros((2, *table.shape))
    for start, stop, rate in zip(found.starts, found.stops, found.rates, strict=True):
        slopes, used = 2 * 0.01 * expected, np.zeros(len(table), bool)
        for text, gradient in zip(
            found.texts[start:stop], found.gradients[start:stop], strict=True
        ):
            np.add.at(slopes, rows := ids[offsets[text] : offsets[text + 1]], gradient)
            used[rows] = True
        means[used] = (0.9 * means + 0.1 * slopes)[used]
        squares[used] = (0.999 * squares + 0.001 * slopes**2)[used]
        expected[used] -= (rate * state.rates[:, None] * means / (squares**0.5 + 1e-8))[used]
    for owner in range(3):
        descend(state, found, new_update_workspace(state, 10_000, owner, 3))
    np.testing.assert_allclose(table, expected, atol=1e-3)


def test_an_interruption_stops_the_threads_that_wait(monkeypatch):
    monkeypatch.setattr("gramlet.models.sentences.table_training.usable_cores", lambda: 3)
    examples = paraphrases_in(
        read_pairs([(f"a{n}", f"b{n}") for n in range(99)]), Tokenizer(), None
    )
    trainer = GramTrainer(examples, Tokenizer(), configured(batch_size=2, threads=3))

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainer.learn(trainer.shuffled(), interrupt)


def test_mix_takes_easier_negatives_some_of_the_time():
    losses = {}
    for mining in "max", "mix":
        objective, rng = EXAMPLES.objective(configured(mining=mining)), np.random.default_rng(0)
        batch = new_pair_workspace(11, 16, rng)
        batch.texts[:22], batch.vectors[:22] = EXAMPLES.pairs.ravel(), rng.normal(size=(22, 16))
        losses[mining] = [round(differentiate(objective, batch, 22), 4) for _ in range(20)]
    assert len(set(losses["max"])) == 1
    assert len(set(losses["mix"])) > 10
    assert max(losses["mix"]) < losses["max"][0]
