"""The four methods: the SVD of the PMI matrix, and three sparse codings of it.

`svd` gives dense vectors, and is the PCA baseline. `sparse` has an L1 penalty, and `nnse` is also
never negative (Murphy et al. 2012), which makes it the easiest to read. In `forest`, a dimension is
non-zero only if its ancestors in a tree are (Yogatama et al. 2014). A higher `penalty` gives more
zeros and worse similarities. The steps are these:

- Count. Words under `min_count` are taken out. Two words at most `window` apart on a line are a
  pair. The matrix holds each pair's pointwise mutual information where that is positive.
- Reduce. A block Krylov method finds the leading singular directions: `dim` of them for `svd`, and
  `1.5 * dim + 50` for the others.
- Code. Each word's reduced row `x` is scaled to unit length, and its code `a` minimises `‖x − aD‖²
  / 2 + penalty * Ω(a)`. The rows of the dictionary `D` have unit length. It starts from clusters,
  and is learnt on the commonest 10,000 words, or `40 * dim` if that is more. An epoch's loss is
  their mean objective.
- Weigh. A code gets its row's length back. Each dimension is then scaled to the square root of its
  weight, which makes `svd` U·√Σ, and turned so that its long tail is positive.

For `sparse` and `nnse`, `Ω` is the L1 norm, and `penalty` is scikit-learn's `alpha`. For `forest`
it is the sum, over nodes, of the Euclidean norm of a node and its descendants. A tree is 13
dimensions in a row: the root, then four times a child and its two leaves.

The objective and its solver, ADMM with block coordinate descent, are those of the 2014 paper and
not the stochastic ones of 2015. The paper codes whole, unscaled rows of PMI, so its penalty of 0.1
does not carry over. With under 20 words to a dimension, each word would get a dimension of its own
and be like no other, so `(dim / words − 0.05) * ‖a‖² / 2` is then added to the objective.

Everything is held in memory: 12 bytes for each token while counting, 8 for each positive entry of
the matrix, and about `20 * dim + 6,000` bytes for each word. Time grows with the square of `dim`. A
word that never has a neighbour gets zeros, as do the dimensions of `svd` past the number of words.
If the penalty leaves other words with zeros, a warning counts them.
"""

import numpy as np

from gramlet.embedding.features import Features
from gramlet.embedding.quantization import row_norms
from gramlet.embedding.search import unit_rows
from gramlet.embedding.window_training import OnEpoch
from gramlet.embedding.word_parameters import WordParameters
from gramlet.engine.arrays import Floats, Ints
from gramlet.engine.threads import thread_count
from gramlet.errors import InputError, warn
from gramlet.models.words.counts.coding import encode, first_dictionary, learn
from gramlet.models.words.counts.penalty import Penalty
from gramlet.models.words.counts.pmi import positive_pmi
from gramlet.models.words.settings import TREE, WordConfig
from gramlet.text.corpus import Corpus


def fit(
    corpus: Corpus, features: Features, config: WordConfig, on_epoch: OnEpoch
) -> WordParameters:
    threads, generator = thread_count(config.threads), np.random.default_rng(config.seed)
    matrix = positive_pmi(corpus, features.words, config.window, threads)
    if not any(len(block.values) for block in matrix.blocks):
        raise InputError(
            "there is nothing to learn from: no two known words occur together more often than "
            "by chance; put a whole sentence on each line, or lower --min-count"
        )
    rank = config.dim if config.method == "svd" else coded_rank(config.dim)
    rows = matrix.reduced(rank, generator, threads)
    del matrix
    history: list[dict[str, float]] = []
    if config.method != "svd":
        rows, history = _coded(rows, config, generator, on_epoch)
    return WordParameters(
        features, _balanced(rows, config.dim), config.dim, record={"history": history}
    )


def coded_rank(dim: int) -> int:
    """Return how many singular directions the atoms of a dictionary may draw on."""
    return 50 + 3 * dim // 2


def dictionary_words(dim: int) -> int:
    """Return how many of the commonest words a dictionary is learnt from. The rest are noisy."""
    return max(10_000, 40 * dim)


def penalty_for(method: str, dim: int, weight: float, words: int) -> Penalty:
    """Return the method's penalty, with a ridge term if there are under 20 words to an atom.

    Without that, each word would get an atom of its own, and be like no other word.
    """
    sizes = _subtree_sizes() if method == "forest" else np.ones(1, np.int64)
    ends, ridge = np.arange(dim) + np.resize(sizes, dim), max(dim / words - 1 / 20, 0)
    return Penalty(weight, ends, method == "nnse", ridge)


def _subtree_sizes() -> Ints:
    sizes = np.ones(len(TREE), np.int64)
    for node in range(len(TREE) - 1, 0, -1):
        sizes[TREE[node]] += sizes[node]
    return sizes


def _coded(
    rows: Floats, config: WordConfig, generator: np.random.Generator, on_epoch: OnEpoch
) -> tuple[Floats, list[dict[str, float]]]:
    """Rows are coded at unit length, so that one penalty suits every word and every corpus."""
    lengths, points, threads = row_norms(rows), unit_rows(rows), thread_count(config.threads)
    penalty = penalty_for(config.method, config.dim, config.penalty, len(points))
    common, history = points[: dictionary_words(config.dim)], []
    dictionary = first_dictionary(common, penalty, generator)
    for epoch, loss in enumerate(learn(common, dictionary, penalty, config.epochs, threads), 1):
        history.append({"epoch": epoch, "loss": loss})
        if on_epoch:
            on_epoch(history[-1])
    codes = encode(points, dictionary, penalty, threads)
    advice = f"a penalty of {config.penalty:g} leaves %s a vector of zeros; lower --penalty"
    if not codes.any():
        raise InputError(advice % "every word")
    if lost := np.count_nonzero(lengths[~codes.any(axis=1)]):
        warn(advice, f"{lost:,} of the {len(codes):,} words")
    codes *= lengths[:, None]
    return codes, history


def _balanced(rows: Floats, dim: int) -> Floats:
    """Return `dim` columns, each with the square root of its weight, and its long tail positive.

    For the SVD that is U·√Σ, whose similarities correlate with people's by .03 more than U·Σ's.
    """
    weights = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
    skews = np.einsum("ij,ij,ij->j", rows, rows, rows)
    scales = np.copysign(np.maximum(weights, 1e-30) ** -0.5, skews)
    vectors = np.zeros((len(rows), dim), np.float32)
    vectors[:, : rows.shape[1]] += rows * scales  # Adding turns -0 into 0.
    return vectors
