"""What clients send and get back. The OpenAPI description is made from these."""

from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from gramlet.limits import MAX_REQUEST_TEXTS

Answer = TypeVar("Answer")
_Texts = Annotated[list[str], Field(max_length=MAX_REQUEST_TEXTS, fail_fast=True)]
_Records = Annotated[list[dict[str, Any]], Field(max_length=MAX_REQUEST_TEXTS, fail_fast=True)]

TOKEN_ADVICE = (
    "send text, not token numbers: give LangChain's OpenAIEmbeddings "
    "check_embedding_ctx_length=False"
)


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    model: str | None = None
    """A served model's name. It may be left out where only one of them can answer."""


class AboutTexts(Question):
    # Any other field must be a column of the model, which is not yet known here.
    model_config = ConfigDict(extra="allow")

    text: str | None = None
    """One text, for one answer."""
    texts: _Texts | None = None
    """A batch, for a list of answers under `results`."""
    record: dict[str, Any] | None = None
    """One row, with a field for each of the model's `text_columns`. Those fields may also stand
    beside the options."""
    records: _Records | None = None
    """A batch of rows."""

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if self.inputs() != 1 and not self.model_extra:
            raise ValueError("give either text or texts, or else record or records")
        return self

    def inputs(self) -> int:
        """Return how many of the ways to give texts were used."""
        return 4 - [self.text, self.texts, self.record, self.records].count(None)

    def batch(self) -> list[str]:
        return (self.texts or []) if self.text is None else [self.text]


class Predict(AboutTexts):
    k: int | None = None
    """Labels to give each text; -1 for all. Default: 1, or for a multi-label model with a
    threshold, every label that reaches it."""
    threshold: float | None = None
    """Leave out labels with a lower probability. Default: the model's own, which 0 turns off."""


class Score(AboutTexts):
    bos: bool = True
    """Start after `<s>`."""
    eos: bool = True
    """Score a closing `</s>`."""


class Similar(AboutTexts):
    k: int = Field(default=10, ge=1)
    """Neighbours to give each text."""
    among: _Texts | None = None
    """Texts to search. Default: the model's own words, documents or entities."""


class Next(AboutTexts):
    k: int = Field(default=10, ge=1)
    """Words to give each text."""
    bos: bool = True
    """Start after `<s>`."""


class OpenAiEmbed(Question):
    input: str | _Texts
    """A text, or a list of texts. Lists of token numbers mean nothing to these models."""
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None
    """If given, it must be the model's."""
    user: str | None = None
    """Accepted for OpenAI's clients, and not used."""

    @field_validator("input", mode="before")
    @classmethod
    def _is_not_tokens(cls, given: object) -> object:
        if isinstance(given, list) and given and isinstance(given[0], int | list):
            raise ValueError(TOKEN_ADVICE)
        return given


class Labels(BaseModel):
    labels: list[str]
    probabilities: list[float]


class Value(BaseModel):
    value: float


class Vector(BaseModel):
    vector: list[float]


class TextScore(BaseModel):
    log10_prob: float
    perplexity: float
    tokens: int
    unknown: int


class Neighbours(BaseModel):
    neighbours: list[str]
    cosines: list[float]
    rows: list[int] | None = None
    """From a text index, or with `among`: each neighbour's place in the list, from 1."""
    ids: list[str] | None = None
    """From a text index that has ids."""


class NextWords(BaseModel):
    words: list[str]
    probabilities: list[float]


class Results(BaseModel, Generic[Answer]):
    results: list[Answer]


class OpenAiVector(BaseModel):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str


class OpenAiVectors(BaseModel):
    object: Literal["list"]
    model: str
    data: list[OpenAiVector]
    usage: dict[Literal["prompt_tokens", "total_tokens"], int]


class Fault(BaseModel):
    message: str
    type: Literal["invalid_request_error", "server_error"]
    param: None
    code: None


class Refusal(BaseModel):
    error: Fault
