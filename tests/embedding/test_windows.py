"""The window kernel against word2vec's update rules in plain NumPy."""

import numpy as np
import pytest

from gramlet.embedding.binary_loss import target_sampler
from gramlet.embedding.features import Features
from gramlet.embedding.huffman import huffman_tree, path_signs
from gramlet.embedding.tables import padded_copy
from gramlet.embedding.window_loop import new_workspace, own_state, train_passages
from gramlet.embedding.window_settings import WindowConfig
from gramlet.embedding.window_training import new_state, word_sampler
from gramlet.embedding.windows import CONCATENATED, MEAN, SEPARATE, SUM, TokenStream
from gramlet.engine.arrays import aligned_zeros
from gramlet.engine.texts import pack
from gramlet.text.tokenizer import Tokenizer
from gramlet.text.vocabulary import Vocabulary

WORDS, RATE = 200, 1e-3
TEXT = np.array([3, 150, 7, 3, 199, 20], np.int32)
TREE = huffman_tree(np.arange(WORDS, 0, -1))
KEEP_ALL = np.column_stack([np.arange(WORDS), np.full(WORDS, 2**32 - 1)]).astype(np.uint32)
STREAM = TokenStream(TEXT, np.array([0, len(TEXT)]), np.zeros(0, np.int32), KEEP_ALL)


def random_state(width, pooling, spare=0):
    """Return a model with a tree, a window of 3 and `spare` more rows of outputs."""
    words = Vocabulary(pack(f"w{n}" for n in range(WORDS)), np.arange(WORDS, 0, -1))
    table, nodes = np.random.default_rng(0).normal(0, 0.3, (2, WORDS, width))
    matrices = padded_copy(table), padded_copy(nodes, WORDS + spare), aligned_zeros(0, width)
    features = Features(Tokenizer(), words, None, 1, 0, "mean")
    return new_state(features, matrices, target_sampler(TREE, 0, None), 3, pooling)


def plain_steps(table, outputs, document, pooling, word_rows):
    """Return the loss, and each matrix's gradient. A window of 1 leaves nothing to chance."""
    steps, loss = [np.zeros_like(each, float) for each in (table, outputs, document)], 0
    for at, signs in enumerate(path_signs(TREE, TEXT)):
        near = [word_rows[TEXT[i]] if 0 <= i < len(TEXT) else None for i in (at - 1, at + 1)]
        inputs = [(document, steps[2], [0])] * len(document) + [
            (table, steps[0], rows) for rows in near
        ]
        inputs = [each for each in inputs if each[2] is not None or pooling == CONCATENATED]
        vectors = [
            np.zeros(16) if rows is None else matrix[rows].mean(axis=0)
            for matrix, _, rows in inputs
        ]
        pooled = {
            SEPARATE: vectors,
            MEAN: [np.mean(vectors, axis=0)],
            SUM: [np.sum(vectors, axis=0)],
            CONCATENATED: [np.concatenate(vectors)],
        }[pooling]
        gradients = []
        for vector in pooled:
            leads = signs * (outputs @ vector)
            loss += np.log1p(np.exp(-leads[signs != 0])).sum()
            errors = signs / (1 + np.exp(leads))
            steps[1] += np.outer(errors, vector)
            gradients.extend((errors @ outputs).reshape(-1, 16))
        for place, (_, step, rows) in enumerate(inputs):
            if rows is not None:
                np.add.at(
                    step,
                    rows,
                    gradients[place % len(gradients)] / (len(inputs) if pooling == SUM else 1),
                )
    return loss, steps


@pytest.mark.parametrize("pooling", [SEPARATE, MEAN, SUM, CONCATENATED])
@pytest.mark.parametrize(("documents", "subwords"), [(0, None), (0, (2, 3)), (1, None)])
def test_a_passage_takes_word2vecs_steps(pooling, documents, subwords):
    random = np.random.default_rng(0)
    words = Vocabulary(pack(f"w{n}" for n in range(WORDS)), np.arange(WORDS, 0, -1))
    features = Features(Tokenizer(), words, subwords, 1, 50 if subwords else 0, "mean")
    width = 16 * (documents + 2 if pooling == CONCATENATED else 1)
    shapes = (features.rows, 16), (WORDS, width), (documents, 16)
    before = [random.normal(0, 0.3, shape).astype(np.float32) for shape in shapes]
    after = [padded_copy(each) if len(each) else aligned_zeros(0, 16) for each in before]
    state = new_state(features, after, target_sampler(TREE, 0, None), 1, pooling)
    stream = STREAM._replace(owners=np.zeros(documents, np.int32))

    loss, _ = train_passages(
        state, new_workspace(state, random), stream, np.zeros(1, np.int64), RATE, RATE
    )

    word_rows = np.split(state.words.rows, state.words.offsets[1:])
    expected_loss, steps = plain_steps(*before, pooling, word_rows)
    assert loss == pytest.approx(expected_loss, rel=2e-3)
    for old, new, step in zip(before, after, steps, strict=True):
        np.testing.assert_allclose((new - old) / RATE, step, atol=0.02, rtol=0.02)


def test_both_losses_take_the_trees_steps_on_rows_of_their_own():
    random = np.random.default_rng(0)
    counts = np.arange(WORDS, 0, -1)
    words = Vocabulary(pack(f"w{n}" for n in range(WORDS)), counts)
    table, nodes = random.normal(0, 0.3, (2, WORDS, 16)).astype(np.float32)
    after = padded_copy(table), padded_copy(np.vstack([0 * nodes, nodes])), aligned_zeros(0, 16)
    sampler = word_sampler(counts, WindowConfig(epochs=1, learning_rate=RATE, subsample=0), TREE)
    state = new_state(Features(Tokenizer(), words, None, 1, 0, "mean"), after, sampler, 1, MEAN)

    train_passages(state, new_workspace(state, random), STREAM, np.zeros(1, np.int64), RATE, RATE)

    _, steps = plain_steps(table, nodes, after[2], MEAN, np.arange(WORDS)[:, None])
    np.testing.assert_allclose((after[1][WORDS:] - nodes) / RATE, steps[1], atol=0.02, rtol=0.02)
    assert after[1][TEXT].any(axis=1).all()


@pytest.mark.parametrize("pooling", [SEPARATE, MEAN])
@pytest.mark.parametrize("width", [16, 32, 112])
def test_wide_tiles_change_no_bit(pooling, width):
    def trained(wide):
        state = random_state(width, pooling)
        workspace = new_workspace(state, np.random.default_rng(0))
        workspace = workspace._replace(decisions=workspace.decisions._replace(wide=wide))
        train_passages(state, workspace, STREAM, np.zeros(1, np.int64), 0.1, 0.1)
        return np.vstack([state.table, state.outputs])

    np.testing.assert_array_equal(trained(wide=True), trained(wide=False))


@pytest.mark.parametrize("most_sharing", [1, 2, 4])
def test_inputs_that_take_turns_are_each_trained_once(most_sharing):
    def steps(**settings):
        state = random_state(16, SEPARATE)._replace(**settings)
        before, workspace = state.table.copy(), new_workspace(state, np.random.default_rng(0))
        _, count = train_passages(state, workspace, STREAM, np.zeros(1, np.int64), RATE, RATE)
        return count, (state.table - before) / RATE

    (count, in_turns), (expected_count, at_once) = steps(most_sharing=most_sharing), steps()
    assert count == expected_count
    np.testing.assert_allclose(in_turns, at_once, atol=0.02, rtol=0.02)


@pytest.mark.parametrize(("width", "spare"), [(32, 0), (2048, 24)])
def test_a_lone_threads_private_rows_give_what_shared_ones_do(width, spare):
    shared, private = random_state(width, SEPARATE), random_state(width, SEPARATE, spare)
    for state, thread in (shared, 0), (private, 1):
        workspace = new_workspace(state, np.random.default_rng(0), thread, threads=thread + 1)
        own = own_state(state, workspace)
        train_passages(own, workspace, STREAM, np.zeros(1, np.int64), 0.01, 0.01)

    assert len(workspace.private_outputs.own) == (spare // 2 or WORDS)
    assert (workspace.private_outputs.own != workspace.private_outputs.originals).any()
    np.testing.assert_allclose(private.outputs[:WORDS], shared.outputs, atol=1e-6)
    np.testing.assert_allclose(private.table, shared.table, atol=1e-6)
