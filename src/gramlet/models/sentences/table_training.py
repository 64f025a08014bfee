"""Training CHARAGRAM and PARAGRAM-PHRASE, to the same bytes on any number of threads.

Batches are taken in rounds, whose size depends only on the data. Threads first share out a round's
batches, and find their gradients while the table stands still. Then they share out the table's
rows, and each applies all the batches, in order, to its own.

CHARAGRAM (Wieting et al. 2016) joins a text's tokens with spaces, and adds a bias to a row for each
different character n-gram, including those that span words. Training draws each pair together and
pushes it from the other texts of its batch, by sparse Adam. A text is never a negative for a pair
if it is paired elsewhere with either side, so many variants may share one canonical form. The
defaults add to the paper's model:

- Whole words have rows too.
- Rows start as a random projection of character TF-IDF, and an n-gram that training never saw keeps
  such a vector. So even a model from a few hundred pairs matches new names by their spelling.
- Common n-grams start small and learn slowly (`idf_power`). Those that span words count for less,
  and numbers for more.
- The loss is a softmax over the batch.
- After training, the directions that most texts share are shrunk (`whitening`).

`pretrained` starts the rows of whole words, commonest first. A static embedding also starts the
pairs' rarer words, from their pieces. In PARAGRAM-PHRASE, a text is the mean of its words' vectors.
Unknown words share one, which is zero unless `min_count` leaves words to train it.
"""

from collections.abc import Callable
from dataclasses import replace
from threading import Barrier, BrokenBarrierError

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from gramlet.embedding.pretrained import Pretrained
from gramlet.engine.allowance import usable_cores
from gramlet.engine.arrays import Floats, Ids, aligned_zeros
from gramlet.engine.progress import progress
from gramlet.engine.random import random_state
from gramlet.engine.texts import Texts
from gramlet.engine.threads import in_threads, spans, thread_count
from gramlet.errors import InputError
from gramlet.models.sentences.descent import (
    GramTrainingState,
    Round,
    corrected,
    descend,
    find_gradients,
    new_update_workspace,
)
from gramlet.models.sentences.embedding import embed
from gramlet.models.sentences.examples import Paraphrases, parts_of, validation_figures
from gramlet.models.sentences.initial import initial_model, whitener
from gramlet.models.sentences.losses import new_pair_workspace
from gramlet.models.sentences.parameters import GramParameters
from gramlet.models.sentences.settings import ParaphraseConfig
from gramlet.sources.pairs import TextPairs
from gramlet.text.grams import spaced
from gramlet.text.tokenizer import Tokenizer

_WHITENING_TEXTS = 10_000
# A batch does not see what the earlier ones of its round have taught, which does harm only if
# rounds are few or long. On the STS benchmark's dev file, rounds of 16 cost 0.2 points, as did
# rounds of 8 in an epoch of 157 batches.
_ROUND_SIZES = {1: 0, 2: 32, 4: 128, 8: 512}
"""With the fewest batches in an epoch for each. The usual numbers of cores divide these sizes."""
_BATCHES_A_THREAD = 16


class GramTrainer:
    """A model in training, and each thread's workspaces."""

    def __init__(
        self,
        examples: Paraphrases,
        tokenizer: Tokenizer,
        config: ParaphraseConfig,
        pretrained: Pretrained | None = None,
    ) -> None:
        self._examples, self._config = examples, config
        self._generator = np.random.default_rng(config.seed)
        self.parameters, rates, ids, offsets = initial_model(
            examples.texts, tokenizer, config, pretrained
        )
        table, tanh = self.parameters.table, self.parameters.pooling.tanh
        moments = aligned_zeros(len(table), 2, table.shape[1])
        self.state = GramTrainingState(ids, offsets, table, moments, rates, tanh, config.penalty)
        self._objective = examples.objective(config)
        size = min(config.batch_size, len(examples.pairs))
        batches = -(-len(examples.pairs) // size)
        self._done, self._steps = 0, config.epochs * batches
        in_round = max(each for each, fewest in _ROUND_SIZES.items() if batches >= fewest)
        # The most rows that a round can use is that of the longest pairs.
        lengths = np.diff(offsets)
        room = np.sort(lengths[examples.pairs].sum(axis=1))[-size * in_round :].sum()
        if room >= 2**31:
            raise InputError("a round could hold over two billion n-grams; lower --batch-size")
        # Threads wait for each other twice in a round, so more of them than cores only add delay.
        useful = min(usable_cores(), 1 + batches // _BATCHES_A_THREAD)
        threads = min(thread_count(config.threads), useful)
        self._threads, self._ones = threads, np.ones(lengths.max(), np.float32)
        self._uses = [
            new_update_workspace(self.state, room, each, threads) for each in range(threads)
        ]
        scratch = [
            new_pair_workspace(size, config.dim, np.random.default_rng(0))
            for _ in range(min(threads, in_round))
        ]
        items, width = scratch[0].gradients.shape
        starts = items * np.arange(in_round, dtype=np.int32)
        texts = np.zeros(in_round * items, np.int32)
        gradients = aligned_zeros(in_round * items, width)
        self._found = Round(texts, gradients, starts, starts.copy(), np.zeros(in_round, np.float32))
        # Each batch of a round has its own results and random numbers, and its thread's scratch.
        self._batches = [
            scratch[place % threads]._replace(
                texts=texts[start : start + items],
                gradients=gradients[start : start + items],
                random=random_state(self._generator),
            )
            for place, start in enumerate(starts)
        ]

    def shuffled(self) -> list[Ids]:
        return self._examples.batches(self._config.batch_size, self._generator)

    def learn(self, batches: list[Ids], advance: Callable[[float], object]) -> float:
        """Take a step for each batch, and return the mean loss."""
        losses, together = np.zeros(len(batches)), Barrier(self._threads)

        def work(_: int, thread: int) -> None:
            try:
                for first, stop in spans(len(batches), len(self._batches)):
                    in_round = batches[first:stop]
                    self._find_gradients(in_round, losses[first:stop], thread)
                    if thread == 0:
                        self._schedule(in_round)
                        advance(sum(map(len, in_round)))
                    together.wait()
                    descend(self.state, self._found, self._uses[thread])
                    together.wait()
            except BrokenBarrierError:
                pass  # Another thread has failed, and `in_threads` raises its error.
            except BaseException:
                together.abort()
                raise

        in_threads(work, range(self._threads), self._threads)
        return float(losses.mean())

    def _find_gradients(self, batches: list[Ids], losses: NDArray[np.float64], thread: int) -> None:
        for place in range(thread, len(batches), self._threads):
            batch, pairs = self._batches[place], batches[place]
            losses[place] = find_gradients(self.state, self._objective, batch, self._ones, pairs)

    def _schedule(self, batches: list[Ids]) -> None:
        """Give each batch of the round its size and its rate. The last round may be short."""
        config, found = self._config, self._found
        found.stops[:] = found.starts
        for place, pairs in enumerate(batches):
            rate = config.learning_rate * (1 if config.preset else 1 - self._done / self._steps)
            self._done += 1
            found.stops[place] += pairs.size
            found.rates[place] = corrected(rate, self._done)

    def embed(self, texts: Texts) -> Floats:
        return embed(self.parameters, spaced(self.parameters.tokenizer, texts), self._threads)

    def whiten(self) -> None:
        """Shrink the directions that many texts share, which say little about any of them."""
        texts, table = self._examples.texts, self.parameters.table[:, : self.parameters.dim]
        sample = texts.take(self._generator.permutation(texts.size)[:_WHITENING_TEXTS])
        matrix = whitener(embed(self.parameters, sample, self._threads), self._config.whitening)
        pieces = [table[first:stop] for first, stop in spans(len(table), 1 << 12)]
        in_threads(lambda _, rows: np.copyto(rows, rows @ matrix), pieces, self._threads)


def train_table(
    examples: Paraphrases,
    tokenizer: Tokenizer,
    config: ParaphraseConfig,
    valid: TextPairs | None,
    on_epoch: Callable[[dict[str, float]], object],
    pretrained: Pretrained | None,
) -> GramParameters:
    """Return the model after the last step, or the one that did best on `valid`, whitened."""
    history: list[dict[str, float]] = []
    with (
        threadpool_limits(1),  # How BLAS rounds its sums can depend on its number of threads.
        progress("Training", config.epochs * len(examples.pairs)) as advance,
    ):
        trainer = GramTrainer(examples, tokenizer, config, pretrained)
        table = trainer.parameters.table
        best_table, best_score = table.copy() if valid else table, -np.inf
        for epoch in range(config.epochs):
            parts = parts_of(trainer.shuffled(), validated=bool(valid))
            for number, part in enumerate(parts, 1):
                done = epoch + 1 if number == len(parts) else epoch + number / len(parts)
                history.append({"epoch": done, "loss": trainer.learn(part, advance)})
                if valid:
                    history[-1] |= (figures := validation_figures(valid, trainer.embed))
                    # A few easy pairs soon score full marks, so a tie goes to the later model.
                    if (score := max(figures.values())) >= best_score:
                        best_table[:], best_score = table, score
            on_epoch(history[-1])
        if valid:
            table[:] = best_table
        if config.whitening:
            trainer.whiten()
    return replace(trainer.parameters, record={"settings": config.recorded(), "history": history})
