"""The served models, and the answer to each kind of question."""

import base64
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, cast

from fastapi import HTTPException

from gramlet.embedding.search import unit_rows
from gramlet.engine.arrays import Floats
from gramlet.engine.texts import pack
from gramlet.errors import InputError
from gramlet.limits import MAX_ANSWER_VALUES, MAX_REQUEST_TEXTS
from gramlet.models.base import Model
from gramlet.models.text_index import TextIndex
from gramlet.protocols import (
    Capability,
    ComparesWords,
    Continues,
    Embeds,
    FindsNeighbours,
    Predicts,
    PredictsValues,
    ScoresTexts,
    SearchesRows,
    has,
)
from gramlet.server.messages import AboutTexts, Next, OpenAiEmbed, Predict, Score, Similar
from gramlet.server.records import with_texts
from gramlet.server.turns import SteppedBatch
from gramlet.text.display import well_formed

Json = dict[str, Any]

_ROUTES: dict[type, str] = {
    Predicts: "predict",
    PredictsValues: "predict",
    Embeds: "embed",
    ScoresTexts: "score",
    FindsNeighbours: "similar",
    Continues: "next",
}
"""The route that answers for each capability. Several may share one."""
_QUICK_ROUTES = ("predict", "embed", "score")
_QUICK_TEXTS, _QUICK_LABELS = 64, 16  # The most texts in a quick batch, and labels for each.
_LONE_SEARCHES = 20  # A `Search` builds its sketch once single queries prove common.


class Service:
    """Answers questions from any number of threads. Its docstrings describe the routes."""

    def __init__(self, models: Mapping[str, Model[Any]], threads: int | None = None) -> None:
        self._models, self._threads = dict(models), threads
        self._able: dict[str, list[str]] = {route: [] for route in _ROUTES.values()}
        for capability, route in _ROUTES.items():
            self._able[route] += [name for name, model in models.items() if has(model, capability)]
        self._regressors = {name for name, model in models.items() if has(model, PredictsValues)}
        self._text_columns = {name: model.text_columns for name, model in models.items()}
        self.most_columns = max(map(len, self._text_columns.values()), default=0)
        for name in models:
            if not self._routes_of(name):
                raise InputError(f"{name} is a model that can do none of: {', '.join(self._able)}")

    def _routes_of(self, name: str) -> list[str]:
        return [route for route, names in self._able.items() if name in names]

    def _name_for(self, route: str, name: str | None) -> str:
        able = self._able[route]
        if name in able or (name is None and len(able) == 1):
            return name or able[0]
        choices = (
            f"for {route}, model is one of: {', '.join(able)}" if able else f"none has {route}"
        )
        if name is None:
            raise InputError(f"name a model; {choices}" if able else f"no model here has {route}")
        if name in self._models:
            raise InputError(f"the model {name!r} has no {route}; {choices}")
        if any("model" in self._text_columns[each] for each in able):
            choices += '; for the column of that name, send the columns as "record": {...}'
        raise HTTPException(404, f"there is no model {name[:100]!r}; {choices}")

    def _model_for(self, capability: type[Capability], question: AboutTexts) -> Capability:
        """Return the model that is asked, having made texts of any records by its columns."""
        name = self._name_for(_ROUTES[capability], question.model)
        with_texts(question, self._text_columns[name])
        return cast(Capability, self._models[name])

    def is_quick(self, route: str, question: Any) -> bool:
        """Return whether a short question takes less time to answer than to hand to a thread."""
        if route not in _QUICK_ROUTES:
            return False
        if batch := question.texts or question.records:
            k = getattr(question, "k", None) or 1
            if len(batch) > _QUICK_TEXTS or not 0 < k <= _QUICK_LABELS:
                return False
        return self._models[self._name_for(route, question.model)]._is_quick

    def models(self) -> Json:
        """List the models, with the routes that each can answer and the columns that it takes."""
        return {"object": "list", "data": list(map(self.model, self._models))}

    def model(self, name: str) -> Json:
        """Describe one model."""
        if name not in self._models:
            choices = ", ".join(self._models)
            raise HTTPException(404, f"there is no model {name[:100]!r}, only: {choices}")
        fixed = {"object": "model", "created": 0, "owned_by": "gramlet"}  # OpenAI's clients ask.
        return {
            "id": name,
            "summary": self._models[name].summary(),
            "routes": self._routes_of(name),
            "text_columns": list(map(well_formed, self._text_columns[name])),
            **({"predicts": "value"} if name in self._regressors else {}),
            **fixed,
        }

    def predict(self, question: Predict) -> Json | SteppedBatch:
        """Give each text's likeliest labels, or none if none reaches the threshold.

        A regressor gives each text's value.
        """
        if self._regressors and self._name_for("predict", question.model) in self._regressors:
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
        model, words = cast(Embeds, self._models[name]), 0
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
        kinds = {"predict": Predict, "score": Score, "similar": Similar, "next": Next}
        for route, names in self._able.items():
            kind, answer = kinds.get(route, AboutTexts), getattr(self, route)
            for name in names:
                with suppress(InputError):  # The word may be unknown to the model.
                    answer(kind(model=name, text="a"))
        for name in self._able["similar"]:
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


def _columns(pairs: Iterable[tuple[str, float]], names: str, values: str = "probabilities") -> Json:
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
