"""The cluster as users meet it, and how each job is cut into pieces for its workers."""

import logging
import re
import socket
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gramlet.cluster import parameter_server, replicas
from gramlet.cluster.parameter_server import SharedMatrix
from gramlet.cluster.workers import ActorPool, ray, writable
from gramlet.cluster_steps import Advance, Rate
from gramlet.embedding.window_training import train_round
from gramlet.embedding.windows import TokenStream, WindowState
from gramlet.engine.arrays import Ids, Ints, offsets_of
from gramlet.engine.budget import Budget
from gramlet.engine.threads import spans
from gramlet.errors import InputError, check_number
from gramlet.limits import MAX_THREADS
from gramlet.models.classifier.descent import TrainingState
from gramlet.models.language.ngram.counting import count_run, longest_run, run_of
from gramlet.models.language.ngram.merging import Counts
from gramlet.paths import is_url
from gramlet.pipeline.running import Job
from gramlet.pipeline.shards import STATE, RecordCounts, Shard

if TYPE_CHECKING:
    from gramlet.models.classifier.config import ClassifierConfig

_TIMEOUT_SECONDS = 10
_LONGEST_RUN = 1 << 24  # Its counts of order 5 take about half a gigabyte.
_WARM_TOKENS = 1 << 22  # the most that new word vectors are trained on before replicas start
# Word vectors suffer from stale rows, so their replicas exchange more often if the text allows.
_MOST_EXCHANGES, _FEWEST_TOKENS = 32, 1 << 16


class Cluster:
    """Workers on a Ray cluster, to give as `ray=` to `annotate` or to a model's `train`.

    One job runs at a time. Use it in a `with` block, or call `close`. Its other methods are steps
    that jobs call, which `gramlet.cluster_steps` describes.

    Args:
        address: auto, or the head node's HOST:PORT. Leave it out after your own `ray.init`.
        replicas: How many workers share the cores. Default: one on each node, with its free ones.

    Example:
        >>> with gramlet.Cluster("auto") as cluster:  # doctest: +SKIP
        ...     model = gramlet.WordVectors.train("corpus.txt", ray=cluster)
    """

    def __init__(self, address: str | None = None, *, replicas: int | None = None) -> None:
        check_number("replicas", replicas, 1, MAX_THREADS, whole=True)
        self._joined = not ray.is_initialized()
        if self._joined:
            _connect(address or "auto")
        elif address not in (None, "auto", ray.get_runtime_context().gcs_address):
            raise InputError(f"this program has already joined a Ray cluster, and not at {address}")
        try:
            self._pool = ActorPool(replicas)
        except BaseException:
            self._leave()
            raise

    def close(self) -> None:
        """Stop the workers, and leave Ray if this object joined it."""
        self._pool.stop()
        self._leave()

    def _leave(self) -> None:
        if self._joined:
            ray.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def annotate(self, job: Job, shards: list[Shard], advance: Advance) -> dict[str, RecordCounts]:
        # A worker reads several shards at once, but the last pieces must not keep the rest idle.
        workers = self._pool.all
        most = max((worker.threads for worker in workers), default=1)
        size = max(min(most, len(shards) // (4 * len(workers) or 1)), 1)
        groups = [shards[slice(*span)] for span in spans(len(shards), size)]
        tallies: dict[str, RecordCounts] = {}
        for number, done in self._pool.run(
            partial(_annotator, job.anywhere()),
            len(groups),
            lambda number, _: [shard.anywhere() for shard in groups[number]],
            job.settings.threads,
        ):
            tallies |= done
            advance(sum(shard.size for shard in groups[number]))
        return tallies

    def count_runs(
        self, stream: Ids, words: int, order: int, budget: Budget, threads: int | None
    ) -> Iterator[tuple[int, Counts]]:
        each = -(-len(stream) // (len(self._pool.all) or 1))
        runs = spans(len(stream), min(each, longest_run(budget), _LONGEST_RUN))
        for number, (trie, counts) in self._pool.run(
            partial(_counter, words, order),
            len(runs),
            lambda number, _: run_of(stream, *runs[number], order),
            threads,
        ):
            kept = partial(_copied, budget)
            trie = type(trie)(trie.starts.copy(), kept(trie.words), kept(trie.children))
            yield runs[number][1] - runs[number][0], Counts(trie, kept(counts))

    def train_round(
        self,
        state: WindowState,
        stream: TokenStream,
        order: Ints,
        rate: Rate,
        threads: int | None,
        generator: np.random.Generator,
        advance: Advance,
    ) -> tuple[float, int]:
        tokens, loss, predictions = offsets_of(np.diff(stream.bounds)[order]), 0.0, 0
        if not state.outputs.any():
            # Inputs and outputs start near zero, and each grows in proportion to the other, so
            # stale copies would learn slowly. As in DistBelief, one machine makes the start.
            cut = np.searchsorted(tokens, min(_WARM_TOKENS, tokens[-1] // 2))
            share, whole = tokens[cut] / max(tokens[-1], 1), rate
            early, rate = (lambda x: whole(share * x)), (lambda x: whole(share + (1 - share) * x))
            loss, predictions = train_round(
                state, stream, order[:cut], early, threads, generator, advance
            )
            order, tokens = order[cut:], tokens[cut:] - tokens[cut]
        state = state._replace(outputs=state.outputs[: len(state.update_shares)])
        affordable = int(tokens[-1]) // (_FEWEST_TOKENS * len(self._pool.all) or 1)
        empty = stream._replace(ids=stream.ids[:0], bounds=stream.bounds[:1])
        for items, result in parameter_server.train(
            self._pool,
            [SharedMatrix(matrix, matrix.shape[1]) for matrix in (state.table, state.outputs)],
            partial(replicas.word_learner, state, empty),
            tokens,
            lambda items: replicas.passages(stream, order[items]),
            rate,
            threads,
            generator,
            min(max(affordable, parameter_server.EXCHANGES), _MOST_EXCHANGES),
        ):
            loss, predictions = loss + result[0], predictions + result[1]
            advance(int(tokens[items.stop] - tokens[items.start]))
        return loss, predictions

    def visit(
        self,
        state: TrainingState,
        order: Ints,
        rate: Rate,
        config: "ClassifierConfig",
        generator: np.random.Generator,
        advance: Advance,
    ) -> float:
        sample, loss = replicas.with_examples(state, *replicas.examples(state, order[:1])), 0.0
        for items, result in parameter_server.train(
            self._pool,
            [SharedMatrix(matrix, state.dim) for matrix in (state.table, state.layer.weights)],
            partial(replicas.classifier_learner, sample, config.weight_decay),
            offsets_of(np.diff(state.bags.texts.offsets)[order]),
            lambda items: replicas.examples(state, order[items]),
            rate,
            config.threads,
            generator,
        ):
            loss += result
            advance(items.stop - items.start)
        return loss


def _connect(address: str) -> None:
    """Join the cluster whose head is at `HOST:PORT`, or with `auto` the one on this machine."""
    if not (match := re.fullmatch(r"auto|\[?([^/]+?)\]?:(\d{1,5})", address)):
        raise InputError(f"a Ray address is auto, or the head node's HOST:PORT; got {address!r}")
    try:
        if match[1]:  # Ray itself would keep trying for minutes.
            socket.create_connection((match[1], int(match[2])), _TIMEOUT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, RuntimeError, ray.exceptions.RayError) as error:
        advice = "run this on a node of a cluster that `ray start` has started"
        raise InputError(f"cannot join Ray at {address} ({error}); {advice}") from None


def _annotator(job: Job, threads: int) -> Callable[[list[Shard]], dict[str, RecordCounts]]:
    def annotate(shards: list[Shard]) -> dict[str, RecordCounts]:
        if not (is_url(shards[0].folder) or (shards[0].folder / STATE).is_dir()):
            advice = "use a shared file system, or a URL"
            raise InputError(f"a node cannot see {shards[0].folder}; {advice}")
        return job.run(shards, threads, lambda _: None)

    return annotate


def _counter(words: int, order: int, threads: int) -> Callable[[Any], Counts]:
    return lambda run: count_run(writable(run[0]), run[1], words, order, Budget(), threads)


def _copied(budget: Budget, array: Any) -> Any:
    copy = budget.zeros(len(array), array.dtype)
    copy[:] = array
    return copy
