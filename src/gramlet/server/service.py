"""The answer to each kind of question."""

import base64
import heapq
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, cast, get_type_hints

from gramlet.embedding.search import unit_rows
from gramlet.engine.arrays import Floats
from gramlet.engine.texts import pack
from gramlet.errors import InputError
from gramlet.limits import MAX_ANSWER_VALUES, MAX_REQUEST_TEXTS
from gramlet.models.text_index import TextIndex
from gramlet.protocols import (
    ComparesWords,
    Continues,
    Embeds,
    Explains,
    FindsNeighbours,
    Predicts,
    PredictsValues,
    ScoresTexts,
    SearchesRows,
    Tags,
    has,
)
from gramlet.server.catalog import Catalog
from gramlet.server.messages import AboutTexts, Explain, Next, OpenAiEmbed, Predict, Score, Similar
from gramlet.server.turns import SteppedBatch
from gramlet.text.display import well_formed
from gramlet.text.ngrams import END_OF_LINE

Json = dict[str, Any]

_QUICK_ROUTES = ("predict", "embed", "score")
_QUICK_TEXTS, _QUICK_LABELS = 64, 16  # The most texts in a quick batch, and labels for each.
_LONE_SEARCHES = 20  # A `Search` builds its sketch once single queries prove common.
_LONGEST_SENTENCE = 100_000  # In characters. A tagger holds all of a sentence's states at once.


class Service:
    """Answers questions from any number of threads. Its docstrings describe the routes."""

    def __init__(self, catalog: Catalog, threads: int | None = None) -> None:
        self._catalog, self._threads = catalog, threads
        self._name_for, self._model_for = catalog.name_for, catalog.model_for

    def is_quick(self, route: str, question: Any) -> bool:
        """Return whether a short question takes less time to answer than to hand to a thread."""
        if route not in _QUICK_ROUTES:
            return False
        if batch := question.texts or question.records:
            k = getattr(question, "k", None) or 1
            if len(batch) > _QUICK_TEXTS or not 0 < k <= _QUICK_LABELS:
                return False
        return self._catalog.by_name[self._name_for(route, question.model)]._is_quick

    def predict(self, question: Predict) -> Json | SteppedBatch:
        """Give each text's likeliest labels, or none if none reaches the threshold.

        A regressor gives each text's value.
        """
        regressors = self._catalog.regressors
        if regressors and self._name_for("predict", question.model) in regressors:
            return self._values(question)
        model, k = self._model_for(Predicts, question), question.k
        if question.text is not None:
            return _columns(model.predict(question.text, k, question.threshold), "labels")
        if k is not None:
            labels = len(model.labels)
            _check_size(len(question.batch()), labels if k == -1 else min(k, labels))
        given = 0

        def answer(texts: list[str]) -> list[Json]:
            nonlocal given
            ranked = model.predict_batch(texts, k, question.threshold, threads=self._threads)
            given += sum(map(len, ranked))
            _check_size(given, 1)  # Without k, only the answers tell how many labels pass.
            return [_columns(pairs, "labels") for pairs in ranked]

        return _for_each(question, answer)

    def _values(self, question: Predict) -> Json | SteppedBatch:
        model = self._model_for(PredictsValues, question)
        if question.k is not None or question.threshold is not None:
            raise InputError("k and threshold are for labels, and this model gives a value")
        if question.text is not None:
            return {"value": model.predict(question.text)}

        def answer(texts: list[str]) -> list[Json]:
            return [{"value": each} for each in model.predict_batch(texts, threads=self._threads)]

        return _for_each(question, answer)

    def explain(self, question: Explain) -> Json | SteppedBatch:
        """Give the words and word pairs that weigh most for each text's label, or its value."""
        model = self._model_for(Explains, question)
        gives_values = self._name_for("explain", question.model) in self._catalog.regressors
        if gives_values and question.label is not None:
            raise InputError("label is for classifiers, and this model gives a value")
        _check_size(len(question.batch()), question.top)

        def explained(text: str) -> Json:
            found: Any = model.explain(text, *[question.label] * (question.label is not None))
            if gives_values:
                answer = {"value": found.value, "base": found.base}
            else:
                answer = {"label": well_formed(found.label), "probability": found.probability}
            return answer | _heaviest(found.features, question.top)

        return _for_each(question, lambda texts: list(map(explained, texts)))

    def tag(self, question: AboutTexts) -> Json | SteppedBatch:
        """Split each sentence into words, and give each word's tag."""
        model = self._model_for(Tags, question)
        if max(map(len, question.batch()), default=0) > _LONGEST_SENTENCE:
            raise InputError(
                f"a sentence has at most {_LONGEST_SENTENCE:,} characters; send several as texts"
            )

        def answer(texts: list[str]) -> list[Json]:
            tagged = model.tag_batch(texts, threads=self._threads)
            return [_columns(pairs, "tokens", "tags") for pairs in tagged]

        return _for_each(question, answer)

    def embed(self, question: AboutTexts) -> Json | SteppedBatch:
        """Give each text's vector, which is not normalised."""
        model = self._model_for(Embeds, question)
        _check_size(len(question.batch()), model.dim)

        def answer(texts: list[str]) -> list[Json]:
            return [{"vector": row} for row in model.embed(pack(texts), threads=self._threads)]

        return _for_each(question, answer)

    def embeddings(self, question: OpenAiEmbed) -> SteppedBatch:
        """Give vectors of unit length, as OpenAI's API does. `usage` counts words."""
        name = self._name_for("embed", question.model)
        model, words = cast(Embeds, self._catalog.by_name[name]), 0
        if question.dimensions not in (None, model.dim):
            raise InputError(f"{name} has {model.dim} dimensions, not {question.dimensions}")
        inputs = [question.input] if isinstance(question.input, str) else question.input
        _check_size(len(inputs), model.dim)

        def answer(texts: list[str]) -> list[Floats] | list[str]:
            nonlocal words
            words += sum(len(text.split()) for text in texts)
            rows = unit_rows(model.embed(pack(texts), threads=self._threads))
            if question.encoding_format == "base64":
                return [base64.b64encode(row.astype("<f4").tobytes()).decode() for row in rows]
            return list(rows)

        def finish(rows: list[Floats | str]) -> Json:
            data = [
                {"object": "embedding", "index": index, "embedding": row}
                for index, row in enumerate(rows)
            ]
            usage = {"prompt_tokens": words, "total_tokens": words}
            return {"object": "list", "model": name, "data": data, "usage": usage}

        return SteppedBatch(inputs, answer, finish)

    def score(self, question: Score) -> Json | SteppedBatch:
        """Give each text's log10 probability and perplexity under a language model."""
        model, markers = self._model_for(ScoresTexts, question), (question.bos, question.eos)

        def answer(texts: list[str]) -> list[Json]:
            (scores,) = model._measure([pack(texts)], *markers, threads=self._threads)
            return scores.records()

        return _for_each(question, answer)

    def similar(self, question: Similar) -> Json | SteppedBatch:
        """Give each text's nearest words, documents or entities, or its nearest texts `among`."""
        if question.among is None:
            model = self._model_for(FindsNeighbours, question)
        else:
            embedder = self._model_for(Embeds, question)
            _check_size(max(len(question.batch()), len(question.among)), embedder.dim)
            model = TextIndex(embedder, question.among)
        _check_size(len(question.batch()), question.k)
        if by_words := has(model, ComparesWords):
            _check_words(question.batch(), question.k)

        def answer(texts: list[str]) -> list[Json]:
            queries: list[Any] = [text.split() for text in texts] if by_words else texts
            ranked = model.similar_batch(queries, question.k)
            answers = [_columns(pairs, "neighbours", "cosines") for pairs in ranked]
            if has(model, SearchesRows):
                for each, pairs in zip(answers, ranked, strict=True):
                    each |= model._columns(pairs)
            return answers

        return _for_each(question, answer)

    def next(self, question: Next) -> Json | SteppedBatch:
        """Give the likeliest words to follow each text."""
        model, k = self._model_for(Continues, question), question.k
        _check_size(len(question.batch()), k)

        def answer(texts: list[str]) -> list[Json]:
            return [_columns(model.next(text, k, question.bos), "words") for text in texts]

        return _for_each(question, answer)

    def prepare(self) -> None:
        """Put a question to each model, so that no client waits for what it builds on first use.

        For large word vectors, the tables behind a search take seconds to build.
        """
        for route, names in self._catalog.able.items():
            answer = getattr(self, route)
            kind = get_type_hints(answer)["question"]
            for name in names:
                with suppress(InputError):  # The word may be unknown to the model.
                    answer(kind(model=name, text="a"))
        for name in self._catalog.able["similar"]:
            for _ in range(_LONE_SEARCHES):
                self.similar(Similar(model=name, text=""))


def _check_size(texts: int, each: int) -> None:
    if texts * each > MAX_ANSWER_VALUES:
        raise InputError(
            f"the answer would hold {texts * each:,} values, and the limit is "
            f"{MAX_ANSWER_VALUES:,}; send fewer texts at a time, or ask for fewer values"
        )


def _check_words(texts: list[str], k: int) -> None:
    """Each word that is searched by costs a vector, and a place among the neighbours."""
    queries = [text.split(maxsplit=MAX_REQUEST_TEXTS) for text in texts]
    if sum(map(len, queries)) > MAX_REQUEST_TEXTS:
        raise InputError(f"a search takes at most {MAX_REQUEST_TEXTS:,} words in all; send fewer")
    _check_size(len(queries), k + max(map(len, queries), default=0))


def _heaviest(features: list[tuple[str, float]], top: int) -> Json:
    """Return an explanation's `top` features, in their order, and whether any word counted."""
    kept = set(heapq.nlargest(top, features, key=lambda feature: abs(feature[1])))
    # A word pair can have a weight though neither word is known, where its hash collides.
    words = (weight for name, weight in features if name != END_OF_LINE and " " not in name)
    return {
        "features": [(well_formed(each[0]), each[1]) for each in features if each in kept],
        "known": any(words),
    }


def _columns(pairs: Iterable[tuple[str, Any]], names: str, values: str = "probabilities") -> Json:
    answer: Json = {names: [], values: []}
    for name, value in pairs:
        answer[names].append(well_formed(name))
        answer[values].append(value)
    return answer


def _for_each(
    question: AboutTexts, answer: Callable[[list[str]], list[Json]]
) -> Json | SteppedBatch:
    """Return the answer for a lone text, or the work that gives the answers for a batch."""
    if question.text is not None:
        return answer([question.text])[0]
    return SteppedBatch(question.batch(), answer, lambda results: {"results": results})
