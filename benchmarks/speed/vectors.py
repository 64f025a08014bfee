"""Word vectors, phrases and document vectors."""

import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.data import SCRATCH, prose, reviews, wikipedia
from benchmarks.fasttext import program
from benchmarks.measure import THREADS, Job, race, race_inside, run
from benchmarks.peers import PROGRAMS, gramlet, peer
from benchmarks.quality import INFERRED, our_inference, questions, review_error, word_scores
from benchmarks.results import compare, target
from benchmarks.speed.supervised import command

_COMMON = "--window", 5, "--subsample", 1e-4, "--learning-rate", 0.025, "--threads", THREADS
_GENSIM = {"window": 5, "sample": 1e-4, "workers": THREADS, "alpha": 0.025}
_METHODS = {"dbow": {"dm": 0}, "dm-mean": {"dm_mean": 1}, "dm-concat": {"dm_concat": 1}}


class _Case(NamedTuple):
    title: str
    wanted: float
    method: str = "skipgram"
    dim: int = 100
    hierarchical: bool = False
    subwords: bool = False

    def jobs(self, source: Path) -> tuple[Job, Job]:
        ours, theirs = (SCRATCH / f"{side}.{'bin' if self.subwords else 'w2v'}" for side in "ab")
        if self.subwords:
            # fastText is slow, so it gets one epoch. That only makes our fixed costs weigh more.
            mine = command(gramlet("fasttext"), self.method, source, ours, {"epoch": 1})
            return mine, command([program()], self.method, source, theirs, {"epoch": 1})
        flags: list[object] = ["--method", self.method, "--epochs", 3, "--dim", self.dim, *_COMMON]
        flags += ["--loss", "hierarchical"] if self.hierarchical else ["--negatives", 5]
        flags += ["--no-subwords", "--min-count", 5, "--tokenizer", "whitespace"]
        options: dict[str, Any] = {"sg": self.method == "skipgram", "vector_size": self.dim}
        options |= {"hs": 1, "negative": 0} if self.hierarchical else {"negative": 5}
        settings = json.dumps(_GENSIM | options | {"epochs": 3})
        other = peer("gensim_job", "words", source, theirs, settings)
        return (gramlet("train", "words", source, "-o", ours, *flags), ours), (other, theirs)


_CASES = [
    _Case("Skip-gram", 10),
    _Case("Skip-gram, 128 dimensions", 10, dim=128),
    _Case("Skip-gram, 300 dimensions", 8, dim=300),
    _Case("CBOW", 4, "cbow"),
    _Case("Skip-gram, hierarchical", 4, hierarchical=True),
    _Case("CBOW, hierarchical", 4, "cbow", hierarchical=True),
    _Case("Skip-gram with subwords", 8, subwords=True),
    _Case("CBOW with subwords", 4, "cbow", subwords=True),
]


def words(rounds: int) -> None:
    _words("6M tokens", prose(), rounds)


def words_of_wikipedia(rounds: int) -> None:
    _words("enwiki15m", wikipedia(), rounds)


def _words(corpus: str, source: Path, rounds: int) -> None:
    worse = []
    for case in _CASES:
        jobs = case.jobs(source)
        times = race(rounds, *jobs)
        pairs = list(zip(*(word_scores(model) for _, model in jobs), strict=True))
        worse += [case.title] if any(ours < theirs - 0.01 for ours, theirs in pairs) else []
        quality = "Similarity {:.3f} / {:.3f}, analogies {:.3f} / {:.3f}".format(*sum(pairs, ()))
        other, title = "fastText" if case.subwords else "gensim", f"{case.title}, {corpus}"
        compare("Train word vectors", title, other, times, wanted=case.wanted, quality=quality)
    claim = "Similarity and analogies within .01 of the peer's, or better"
    target(claim, f"not {'; '.join(worse)}" if worse else "every case", not worse)


def documents(rounds: int) -> None:
    ours, theirs, source, gaps = SCRATCH / "a.gramlet", SCRATCH / "b.model", reviews().train, []
    for method, options in _METHODS.items():
        flags = "--method", method, "--epochs", 10, "--min-count", 2, "--tokenizer", "whitespace"
        settings = json.dumps(_GENSIM | options | {"epochs": 10, "min_count": 2})
        training = race(
            rounds,
            (gramlet("train", "documents", source, "-o", ours, *flags, *_COMMON), ours),
            (peer("gensim_job", "documents", source, theirs, settings), theirs),
        )
        their_vectors = SCRATCH / "theirs.npz"
        other = peer("gensim_job", "infer", theirs, reviews().test, their_vectors)
        inferring = race_inside(rounds, our_inference(ours), other)["inferring"]
        errors = review_error(INFERRED), review_error(their_vectors)
        gaps.append(errors[0] - errors[1])
        quality = "Error {:.3f} / {:.3f}".format(*errors)
        compare("Train document vectors", method, "gensim", training, wanted=4, quality=quality)
        compare("Infer document vectors", method, "gensim", inferring, wanted=4)
    target("Error no higher", f"{100 * max(gaps):+.1f} points at worst", max(gaps) <= 0)


def tools(rounds: int) -> None:
    binary, text, joined = (SCRATCH / name for name in ("a.w2v", "a.vec", "joined.txt"))
    run(gramlet("train", "words", wikipedia(), "-o", binary, "--no-subwords", "--epochs", 1))
    run(gramlet("convert", binary, "-o", text))
    phrases = "--tokenizer", "whitespace", "--thresholds", 100, "--threads", THREADS
    jobs = {
        "Finding and joining phrases": (
            ["phrases", wikipedia(), "-o", joined, *phrases],
            ["phrases", wikipedia(), joined],
        ),
        "Loading a `.vec`": (["info", text], ["load", text]),
        "Google's analogies": (
            ["evaluate", binary, questions()],
            ["analogies", binary, questions()],
        ),
    }
    for case, (ours, theirs) in jobs.items():
        times = race(rounds, (gramlet(*ours), joined), (peer("gensim_job", *theirs), joined))
        compare("Phrases, files and analogies", case, "gensim", times, wanted=5)
    query = "similar", binary, 1000
    ours = [sys.executable, PROGRAMS / "gramlet_job.py", *query]
    times = race_inside(rounds, ours, peer("gensim_job", *query))["call"]
    compare("Use word vectors", "`similar`, 69,000 words", "gensim", times, unit="µs")
