"""What clients send and get back. The OpenAPI description is made from these and `examples`."""

from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from gramlet.limits import MAX_REQUEST_TEXTS

Each = TypeVar("Each")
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


class Explain(AboutTexts):
    label: str | None = None
    """The label to explain. Default: the likeliest. A regressor takes none."""
    top: int = Field(default=10, ge=1)
    """Features to give each text: those that weigh most, for or against."""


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
    """Numbers, as by default, or the base64 of little-endian float32."""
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


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Labels(Answer):
    labels: list[str]
    """Likeliest first. There are none if no label reaches the threshold."""
    probabilities: list[float]
    """Each label's, from 0 to 1."""


class Value(Answer):
    value: float
    """From a regressor: the text's value, in the unit of the grades that it learnt from."""


class Features(Answer):
    features: list[tuple[str, float]]
    """Words and word pairs, each with what it adds to the label's log odds or to the value,
    largest first. `</s>` is the end of the text."""
    known: bool
    """False if the model knows nothing in the text, and so its answer says nothing of it."""


class LabelExplanation(Features):
    label: str
    """The label that is explained."""
    probability: float
    """That label's, from 0 to 1."""


class ValueExplanation(Features, Value):
    base: float
    """From a regressor: the value before any feature is added."""


class Tagged(Answer):
    tokens: list[str]
    """The sentence's words and punctuation."""
    tags: list[str]
    """A tag for each token."""


class Vector(Answer):
    vector: list[float]
    """All zeros if the model knows nothing in the text."""


class TextScore(Answer):
    log10_prob: float
    """The base-10 logarithm of the whole text's probability."""
    perplexity: float
    """The lower, the more the text is like those that the model learnt from."""
    tokens: int
    """How many were scored, with any closing `</s>`."""
    unknown: int
    """How many of those the model does not know."""


class Neighbours(Answer):
    neighbours: list[str]
    """Nearest first."""
    cosines: list[float]
    """How near each is, where 1 is the nearest possible."""
    rows: list[int] | None = None
    """From a text index, or with `among`: each neighbour's place in the list, from 1."""
    ids: list[str] | None = None
    """From a text index that has ids."""


class NextWords(Answer):
    words: list[str]
    """Likeliest first. `</s>` is the end of the text."""
    probabilities: list[float]
    """Each word's, from 0 to 1."""


class Results(BaseModel, Generic[Each]):
    results: list[Each]


class OpenAiVector(BaseModel):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str


class OpenAiVectors(Answer):
    object: Literal["list"]
    """Always `list`."""
    model: str
    """The model that answered."""
    data: list[OpenAiVector]
    """Each input's `index` and `embedding`."""
    usage: dict[Literal["prompt_tokens", "total_tokens"], int]
    """The number of words, as `prompt_tokens` and as `total_tokens`."""


class Fault(BaseModel):
    message: str
    type: Literal["invalid_request_error", "server_error"]
    param: None
    code: None


class Refusal(BaseModel):
    error: Fault
