"""How a model did on each item of a test, in one form for every task."""

from collections import Counter
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gramlet.engine.arrays import Doubles, Flags
from gramlet.evaluate.analogies import answer_questions
from gramlet.evaluate.completion import fill_gaps
from gramlet.evaluate.link_prediction import rank_triples
from gramlet.evaluate.odd_one_out import place_outliers
from gramlet.evaluate.paraphrase_detection import judge_pairs
from gramlet.evaluate.sentence_similarity import compare
from gramlet.evaluate.sentiment import classify_vectors
from gramlet.evaluate.word_similarity import compare_words
from gramlet.models.classifier.grades import read_graded
from gramlet.models.tagger.sentences import read_tagged
from gramlet.protocols import EmbedsPieces, HasVocabulary, has
from gramlet.sources.settings import InputConfig
from gramlet.sources.unlabelled import read_texts
from gramlet.text.label_spelling import respelt

_METHODS = {
    "language-model": "by the sentence's probability",
    "skipgram": "by its output layer",
    "similarity": "by cosines",
}


class Items(NamedTuple):
    """The figure is the mean of the `values`, or their correlation with `ratings` if it has any."""

    values: Doubles
    """NaN for an item that the model cannot be scored on."""
    ratings: Doubles | None = None
    sizes: Doubles | None = None
    """How many tokens each value is the sum over, where items are sentences."""
    note: str = ""
    terms: Hashable = None
    """Models on different terms, such as two vocabularies, had different tests."""
    is_fair: bool = True
    """False if no other model's figure compares, as when this one was trained on the test."""
    confusions: Counter[tuple[str, str]] | None = None
    """How often each label got each answer."""

    @property
    def scored(self) -> Flags:
        return ~np.isnan(self.values)


def _classification(model: Any, path: str, encoding: str) -> Items:
    """A text with several labels counts under the answer if that is one, or else the first."""
    pairs = []
    for batch in model._read(path, InputConfig(encoding=encoding), labelled=True):
        labels, names = model.labels, respelt(batch.labels.strings(), model.labels)
        answers = model._rank(batch.texts, 1, 0.0, None).labels[:, 0].tolist()
        for number, (start, stop) in zip(answers, pairwise(batch.label_offsets), strict=True):
            answer = labels[number] if number >= 0 else "(no answer)"
            if start < stop:
                pairs.append((answer if answer in names[start:stop] else names[start], answer))
    right = np.array([label == answer for label, answer in pairs], np.float64)
    return _checked(Items(right, confusions=Counter(pairs)), model, path, encoding)


def _regression(model: Any, path: str, encoding: str) -> Items:
    batches = read_graded(model.parameters, path, InputConfig(encoding=encoding))
    columns = zip(
        *((model._values(each.texts, None), each.grades) for each in batches), strict=True
    )
    values, grades = map(np.concatenate, columns)
    return _checked(Items(values, grades), model, path, encoding)


def _checked(items: Items, model: Any, path: str, encoding: str) -> Items:
    """Return the items, marked as unfair if the model saw a good part of them in training."""
    if not (share := model.evaluate(path, encoding=encoding).trained_on):
        return items
    return items._replace(note=f"trained on about {share:.0%} of these texts", is_fair=share < 0.1)


def _perplexity(model: Any, path: str, encoding: str) -> Items:
    batches = model._measure(read_texts(path, InputConfig(encoding=encoding), verbatim=True))
    log10_probs, tokens, _, unknown = map(np.concatenate, zip(*batches, strict=True))
    note = f"lacks {unknown.sum():,} of {tokens.sum():,} tokens" if unknown.any() else ""
    return Items(log10_probs, sizes=tokens, note=note, terms=(tokens.tobytes(), unknown.tobytes()))


def _link_prediction(model: Any, path: str, encoding: str, known: Any) -> Items:
    ranks = rank_triples(model, path, {"encoding": encoding, "known": known})[:, :, 1]
    return Items(np.where(np.isnan(ranks), np.nan, ranks <= 10).mean(axis=1))


def _tagging(model: Any, path: str, encoding: str) -> Items:
    sentences = read_tagged(path, column := model.parameters.tag_column, encoding)
    answers = model.tag_batch([each.words for each in sentences])
    right = [
        sum(tag == given for tag, (_, given) in zip(each.tags, answer, strict=True))
        for each, answer in zip(sentences, answers, strict=True)
    ]
    sizes = np.array([len(each.tags) for each in sentences], np.float64)
    return Items(np.array(right, np.float64), sizes=sizes, note=f"{column} tags", terms=column)


def _similarity(model: Any, path: str, encoding: str) -> Items:
    pairs, cosines, covered = compare_words(model, path, {"encoding": encoding})
    return Items(np.where(covered, cosines, np.nan), pairs.scores)


def _analogy(model: Any, path: str, encoding: str) -> Items:
    answered = answer_questions(model, path, {"encoding": encoding})
    listed = has(model, HasVocabulary) or has(model, EmbedsPieces)
    words = f"{answered.candidates:,} words"
    note = f"among {words}" if listed else f"among the test's own {words}, which is far easier"
    return Items(np.where(answered.covered, answered.right[:, 0], np.nan), note=note, terms=listed)


def _odd_one_out(model: Any, path: str, encoding: str) -> Items:
    positions = np.concatenate([*place_outliers(model, path, {"encoding": encoding}).values()])
    return Items(np.where(np.isnan(positions), np.nan, positions == 1))


def _sentence_similarity(model: Any, path: str, encoding: str) -> Items:
    pairs, cosines, covered = compare(model, path, None, {"encoding": encoding})
    return Items(cosines.astype(np.float64), pairs.scores, note=_lacking(covered))


def _paraphrase(model: Any, path: str, encoding: str) -> Items:
    compared, wanted, said = judge_pairs(model, path, {"encoding": encoding})
    return Items((wanted == said).astype(np.float64), note=_lacking(compared.covered))


def _completion(model: Any, path: str, encoding: str) -> Items:
    method, credits, covered = fill_gaps(model, path, encoding)
    return Items(credits, note=_joined(_METHODS[method], _lacking(covered, "lacks a choice in")))


def _sentiment(model: Any, path: str, encoding: str) -> Items:
    right, covered, _ = classify_vectors(model, path, {"encoding": encoding})
    note = _joined("by logistic regression", _lacking(covered))
    return Items(right.astype(np.float64), note=note)


def _lacking(covered: Flags, fault: str = "has no vector for") -> str:
    """Return a note for a task that scores every item, whether the model covers it or not."""
    return "" if covered.all() else f"{fault} {(~covered).sum():,}"


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


ITEMS: dict[str, Callable[..., Items]] = {
    "classification": _classification,
    "regression": _regression,
    "perplexity": _perplexity,
    "link-prediction": _link_prediction,
    "tagging": _tagging,
    "similarity": _similarity,
    "analogy": _analogy,
    "odd-one-out": _odd_one_out,
    "sentence-similarity": _sentence_similarity,
    "paraphrase": _paraphrase,
    "completion": _completion,
    "sentiment": _sentiment,
}
"""The function of each task but the probes, whose items depend on the other models."""
