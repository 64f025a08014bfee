"""The served models by name, and which of them a question is for."""

from collections.abc import Mapping
from typing import Any, cast

from fastapi import HTTPException

from gramlet.errors import InputError
from gramlet.models.base import Model
from gramlet.protocols import (
    Capability,
    Continues,
    Embeds,
    Explains,
    FindsNeighbours,
    Predicts,
    PredictsValues,
    ScoresTexts,
    Tags,
    has,
)
from gramlet.server.messages import AboutTexts
from gramlet.server.records import with_texts
from gramlet.text.display import well_formed

_ROUTES: dict[type, str] = {
    Predicts: "predict",
    PredictsValues: "predict",
    Explains: "explain",
    Tags: "tag",
    Embeds: "embed",
    ScoresTexts: "score",
    FindsNeighbours: "similar",
    Continues: "next",
}
"""The route that answers for each capability. Several may share one."""


class Catalog:
    """The docstrings of `models` and `model` describe their routes."""

    def __init__(self, models: Mapping[str, Model[Any]]) -> None:
        self.by_name = dict(models)
        self.able: dict[str, list[str]] = {route: [] for route in _ROUTES.values()}
        for capability, route in _ROUTES.items():
            self.able[route] += [name for name, model in models.items() if has(model, capability)]
        self.regressors = {name for name, model in models.items() if has(model, PredictsValues)}
        self._text_columns = {name: model.text_columns for name, model in models.items()}
        self.most_columns = max(map(len, self._text_columns.values()), default=0)
        for name in models:
            if not self._routes_of(name):
                raise InputError(f"{name} is a model that can do none of: {', '.join(self.able)}")

    def _routes_of(self, name: str) -> list[str]:
        return [route for route, names in self.able.items() if name in names]

    def name_for(self, route: str, name: str | None) -> str:
        """Return the name of the model that is to answer, or raise with the choices."""
        able = self.able[route]
        if name in able or (name is None and len(able) == 1):
            return name or able[0]
        choices = (
            f"for {route}, model is one of: {', '.join(able)}" if able else f"none has {route}"
        )
        if name is None and able:
            raise InputError(f"name a model; {choices}")
        if name is None:
            others = ", ".join(other for other, names in self.able.items() if names)
            raise InputError(f"no model here has {route}, only {others}")
        if name in self.by_name:
            others = ", ".join(self._routes_of(name))
            raise InputError(f"the model {name!r} has no {route}, only {others}; {choices}")
        if any("model" in self._text_columns[each] for each in able):
            choices += '; for the column of that name, send the columns as "record": {...}'
        raise HTTPException(404, f"there is no model {name[:100]!r}; {choices}")

    def model_for(self, capability: type[Capability], question: AboutTexts) -> Capability:
        """Return the model that is asked, having made texts of any records by its columns."""
        name = self.name_for(_ROUTES[capability], question.model)
        with_texts(question, self._text_columns[name])
        return cast(Capability, self.by_name[name])

    def models(self) -> dict[str, Any]:
        """List the models, with the routes that each can answer and the columns that it takes."""
        return {"object": "list", "data": list(map(self.model, self.by_name))}

    def model(self, name: str) -> dict[str, Any]:
        """Describe one model."""
        if name not in self.by_name:
            choices = ", ".join(self.by_name)
            raise HTTPException(404, f"there is no model {name[:100]!r}, only: {choices}")
        fixed = {"object": "model", "created": 0, "owned_by": "gramlet"}  # OpenAI's clients ask.
        return {
            "id": name,
            "summary": self.by_name[name].summary(),
            "routes": self._routes_of(name),
            "text_columns": list(map(well_formed, self._text_columns[name])),
            **({"predicts": "value"} if name in self.regressors else {}),
            **fixed,
        }
