"""Learning from a static embedding beside a linear model's own features.

In training, a text has one more feature for each dimension of its pretrained vector, and the table
has a row for each of those. That vector is a weighted sum over the text's words. So afterwards the
extra rows can be folded into the words' own rows, and the result is an ordinary linear model, which
needs neither the embedding nor its tokenizer, and predicts as fast as any other.

For that, the vector is divided by the text's mass, like all features, and not by its own length.
And a word that is neither in the examples nor whole in the embedding's vocabulary has only its
subwords. On validation cuts of six sets, neither cost any accuracy.
"""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gramlet.embedding.features import Entries
from gramlet.embedding.pretrained import pieces_of, summed_rows
from gramlet.embedding.quantization import row_norms
from gramlet.embedding.tables import clear, dense, padded_copy, pool
from gramlet.engine.arrays import (
    Floats,
    Floats2d,
    Ints,
    Words64,
    aligned_zeros,
    ragged_take,
)
from gramlet.engine.kernels import kernel
from gramlet.engine.spill import SpillingArray
from gramlet.engine.texts import pack
from gramlet.engine.threads import one_blas_thread, spans
from gramlet.models.classifier.bags import Bags, RowsWorkspace, new_rows_workspace, unpack
from gramlet.models.classifier.examples import Examples
from gramlet.models.classifier.grade_validation import standard_grades
from gramlet.models.classifier.parameters import ClassifierParameters
from gramlet.text.ngrams import END_OF_LINE

if TYPE_CHECKING:
    from gramlet.embedding.static import StaticParameters

# These were chosen on validation cuts of the training files, with 5, 20 and all examples a label.
_FEW, _MANY = 20, 100  # examples a label. Each pair below has a value for the two.
_OWN_RATES = 0.3, 1.0  # Slower rows leave more for the pretrained vector to explain.
_VECTOR_RATES = 0.08, 1.0
_PASSES = 3, 1  # in an epoch. In more and smaller steps, the examples' order matters less.
_HEAD_STARTS = 100.0, 0.0  # the factor for the first fit, which its penalty leaves small
_PENALTY, _GRADE_PENALTY = 10.0, 3.0
# An embedding all but mutes common words, yet "who" and "not" often decide a label.
_LENGTH_POWER = 0.5
_NAME_WEIGHT, _FULL_AGREEMENT = 6.0, 0.15
_GRADES_AS_LABELS = 5
_SAMPLE = 20_000
_TEXTS_AT_ONCE = 4096


class Transfer:
    """The pretrained vectors of the texts that `start` is to be trained on."""

    def __init__(
        self,
        static: "StaticParameters",
        start: ClassifierParameters,
        bags: Bags,
        examples: Examples,
    ) -> None:
        self._static, self._start, self._plain = static, start, bags
        self._examples, members = examples, examples.members
        # The share of the texts that have a typical text's label. Rare labels hardly count.
        shares = (examples.labels.counts + 1e-9) / examples.size
        usual = float(np.exp(np.average(np.log(shares), weights=shares)))
        self._label_share = 1 / _GRADES_AS_LABELS if start.grading else usual

        words = start.features.words
        self._ids, self._offsets = pieces_of(static, words.texts)
        is_word = np.arange(len(words)) != words.ids([END_OF_LINE])[0]
        sizes = np.diff(self._offsets)
        # A word that the embedding lacks whole gets a vector only if it recurs. With one for its
        # only sighting, examples would have vectors where new texts have none, and folds would
        # overrate the embedding.
        is_word &= (sizes == 1) | (words.counts > 1)
        self._ids = self._ids[np.repeat(is_word, sizes)]
        self._offsets[1:] = np.cumsum(sizes := sizes * is_word)

        # What all the examples have in common says nothing about their labels. It is taken from
        # each piece in proportion to its length, so that a piece which counts little still does.
        counts = np.bincount(self._ids, np.repeat(words.counts, sizes), len(static.rows))
        lengths = row_norms(static.rows) ** _LENGTH_POWER
        rows = _unit(static.rows) * lengths[:, None]
        with one_blas_thread():
            common = (counts.astype(np.float32) @ rows) / max(float(counts @ lengths), 1e-9)
        self._rows = padded_copy(rows - np.outer(lengths, common))
        typical = np.square(row_norms(self._vectors(bags, _sample(members)))).mean() ** 0.5
        self._rows /= typical or 1

    def _vectors(self, bags: Bags, texts: Ints) -> Floats:
        vectors, unused = aligned_zeros(len(texts), self._rows.shape[1]), np.zeros(1, np.uint64)
        pieces = Entries(self._ids, np.empty(np.diff(self._offsets).max(), "f4"), self._offsets)
        _pool_pieces(bags, texts, pieces, self._rows, new_rows_workspace(bags), unused, vectors)
        return vectors[:, : self._static.dim]

    def widened(self, bags: Bags) -> Bags:
        """Return the bags with each text's pretrained vector as the weights of the extra rows."""
        dim, (old_rows, old_weights, offsets) = self._static.dim, bags.texts
        extra = self._start.features.rows + np.arange(dim, dtype=np.int32)
        rows, weights, size = SpillingArray(np.int32), SpillingArray(np.float32), len(offsets) - 1
        for start, stop in spans(size, _TEXTS_AT_ONCE):
            own = slice(offsets[start], offsets[stop])
            ends = np.repeat(offsets[start + 1 : stop + 1] - own.start, dim)
            vectors = self._vectors(bags, np.arange(start, stop))
            rows.extend(np.insert(old_rows[own], ends, np.tile(extra, stop - start)))
            weights.extend(np.insert(old_weights[own], ends, vectors.ravel()))
        texts = Entries(rows.finish(), weights.finish(), offsets + dim * np.arange(size + 1))
        return Bags(texts, bags.words, bags.largest + dim, bags.total + dim * size)

    def rates(self, members: Ints) -> tuple[float, float]:
        """Return the factor for the rates of the model's own rows, and the extra rows' rate."""
        return self._between(_OWN_RATES, members), self._between(_VECTOR_RATES, members)

    def passes(self, members: Ints) -> int:
        return round(self._between(_PASSES, members))

    def _between(self, values: tuple[float, float], members: Ints) -> float:
        each = len(members) * self._label_share
        return float(np.interp(np.log(each), np.log([_FEW, _MANY]), values))

    def first_rows(self, members: Ints) -> Floats:
        """Return the extra rows to start from, by ridge regression.

        From zeros, the model's own features would fit a few examples at once, and the pretrained
        vector, which is what carries over to new texts, would be left with little to learn.
        """
        start, examples, texts = self._start, self._examples, _sample(members)
        output = dense(start.output)
        vectors, weights = self._vectors(self._plain, texts), examples.weights[texts]
        if start.grading:
            wanted = standard_grades(examples, start)[texts, None].astype(np.float32)
            return _ridge(vectors, wanted, weights, _GRADE_PENALTY)
        if start.loss == "hierarchical":  # Its output has no row for a label to aim at.
            return np.zeros((self._static.dim, start.dim), np.float32)
        targets = examples.targets_among(start.labels)
        places, offsets = ragged_take(targets.offsets, texts)
        labels, owners = targets.labels[places], np.repeat(np.arange(len(texts)), np.diff(offsets))
        wanted = summed_rows(output, labels, offsets)
        sums = np.zeros((len(output), self._static.dim), np.float32)
        np.add.at(sums, labels, vectors[owners] - vectors.mean(axis=0))
        names, trust = self._names(sums)
        return self._between(_HEAD_STARTS, members) * _ridge(
            np.vstack([vectors, names]),
            np.vstack([wanted - wanted.mean(axis=0), output - output.mean(axis=0)]),
            np.append(weights, np.full(len(names), trust, np.float32)),
            _PENALTY,
        )

    def _names(self, sums: Floats) -> tuple[Floats, float]:
        """Return the vectors of the labels' names, and how many examples each is worth.

        A name such as "card_lost" says much. One such as "7" says nothing, which shows in that the
        names do not point the same way as the `sums` of their labels' examples.
        """
        spaced = (re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", it) for it in self._start.labels.words)
        names = _unit(self._static.embed(pack(spaced), 1))
        names -= names.mean(axis=0)
        agreement = float((_unit(names) * _unit(sums)).sum(axis=1).mean())
        return names, _NAME_WEIGHT * float(np.clip(agreement / _FULL_AGREEMENT, 0, 1)) ** 2

    def folded(self, model: ClassifierParameters) -> ClassifierParameters:
        """Return a model whose table has the extra rows, as one that answers alike without them."""
        table, extra = np.split(dense(model.table), [model.features.rows])
        with one_blas_thread():
            pieces = self._rows[:, : self._static.dim] @ extra[:, : model.dim]
        words = len(model.features.words)
        table[:words, : model.dim] += summed_rows(pieces, self._ids, self._offsets)
        return replace(model, table=table, static=None)


def _sample(members: Ints) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(members)[:_SAMPLE])


def _unit(vectors: Floats) -> Floats:
    return np.divide(vectors, np.maximum(row_norms(vectors), 1e-9)[:, None], dtype=np.float32)


@one_blas_thread()
def _ridge(inputs: Floats, wanted: Floats, weights: Floats, penalty: float) -> Floats:
    weighted = inputs.T * weights
    gram = weighted @ inputs + penalty * np.eye(len(weighted))
    return np.linalg.solve(gram, weighted @ wanted).astype(np.float32)


@kernel
def _pool_pieces(
    bags: Bags,
    texts: Ints,
    pieces: Entries,
    rows: Floats2d,
    bag: RowsWorkspace,
    random: Words64,
    out: Floats2d,
) -> None:
    """Sum the `rows` of the pieces of each text's words. `pieces.weights` is scratch memory."""
    for text in range(len(texts)):
        clear(out[text])
        for place in range(unpack(bags, texts[text], np.float32(0), random, bag)):
            if bag.rows[place] < len(pieces.offsets) - 1:  # Later rows are those of n-grams.
                first, stop = pieces.offsets[bag.rows[place]], pieces.offsets[bag.rows[place] + 1]
                for piece in range(stop - first):
                    pieces.weights[piece] = bag.weights[place]
                ids = pieces.rows[first:stop]
                pool(rows, rows.shape[1], ids, pieces.weights, stop - first, out[text])
