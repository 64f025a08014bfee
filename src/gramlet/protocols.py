"""What a model can do. Each command, route and evaluation asks for one of these capabilities.

A model has one if it has all of its members, so an object of your own needs no base class. `has`
tells whether it does, and `require` raises if it does not. Members that start with `_` are the
batch routes that gramlet's own commands take.

`gramlet --help` imports this module, which therefore does not import NumPy.
"""

from collections.abc import Iterable, Iterator, Sequence
from types import FunctionType
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    Protocol,
    Self,
    TypeAlias,
    TypeGuard,
    TypeVar,
    runtime_checkable,
)

from gramlet.errors import InputError

if TYPE_CHECKING:
    from typing import Unpack

    from numpy.random import Generator

    from gramlet.engine.answers import Ranking, Scores
    from gramlet.engine.arrays import Doubles, Floats, Ids, Ints
    from gramlet.engine.texts import Texts
    from gramlet.metrics.evaluation import Evaluation
    from gramlet.metrics.values import ValueEvaluation
    from gramlet.models.base import Model
    from gramlet.models.classifier.explanation import Explanation, ValueExplanation
    from gramlet.models.compression import CompressionSettings
    from gramlet.models.language.model import Perplexity
    from gramlet.models.language.tokens import TokenScore
    from gramlet.models.tagger.model import TaggerEvaluation
    from gramlet.models.words.dimensions import Dimension
    from gramlet.paths import FilePath
    from gramlet.sources.batch import TextBatch
    from gramlet.sources.read import Source
    from gramlet.sources.settings import InputConfig
    from gramlet.text.settings import TokenizerName

Capability = TypeVar("Capability")
Ranked: TypeAlias = list[tuple[str, float]]
"""Labels, words or other names with their scores, best first."""
Neighbours: TypeAlias = Sequence[tuple[str, float]]
"""The same, where the pairs may be of a class that knows more."""


@runtime_checkable
class Describes(Protocol):
    """Every model of ours does. An object of your own need not."""

    @property
    def settings(self) -> dict[str, Any]: ...

    @property
    def history(self) -> list[dict[str, float]]: ...

    def info(self) -> dict[str, Any]: ...

    def summary(self) -> str: ...


@runtime_checkable
class Compresses(Protocol):
    def compress(
        self,
        source: "Source | None" = None,
        *,
        for_file: "FilePath | None" = None,
        **settings: "Unpack[CompressionSettings]",
    ) -> "Model[Any]": ...


@runtime_checkable
class RanksLabels(Protocol):
    """The part of `Predicts` that is enough to measure a classifier, or to annotate with it."""

    @property
    def labels(self) -> list[str]: ...

    @property
    def threshold(self) -> float:
        """The probability that a label must reach where no other is given. 0 if it has none."""

    def _rank(
        self, texts: "Texts", k: int | None, threshold: float | None, threads: int | None
    ) -> "Ranking":
        """`k` and `threshold` are as for `predict`, where None leaves them to the model."""


@runtime_checkable
class Predicts(RanksLabels, Protocol):
    def predict(
        self, text: str, k: int | None = None, threshold: float | None = None
    ) -> Ranked: ...

    def predict_batch(
        self,
        texts: Iterable[str],
        k: int | None = None,
        threshold: float | None = None,
        *,
        threads: int | None = None,
    ) -> list[Ranked]: ...

    def evaluate(self, source: "Source") -> "Evaluation": ...

    def _read(
        self, source: "Source", reading: "InputConfig", *, labelled: bool = False
    ) -> "Iterator[TextBatch]": ...


@runtime_checkable
class PredictsValues(Protocol):
    """Gives each text a number, as a regressor does."""

    def predict(self, text: str) -> float: ...

    def predict_batch(self, texts: Iterable[str], *, threads: int | None = None) -> list[float]: ...

    def evaluate(self, source: "Source") -> "ValueEvaluation": ...

    def _values(self, texts: "Texts", threads: int | None) -> "Doubles": ...


@runtime_checkable
class Explains(Protocol):
    def explain(self, text: str, label: str | None = None) -> "Explanation | ValueExplanation":
        """A model that predicts values takes no `label`."""


@runtime_checkable
class Tags(Protocol):
    def tag(self, text: str | Sequence[str]) -> list[tuple[str, str]]: ...

    def tag_batch(
        self, texts: Iterable[str | Sequence[str]], *, threads: int | None = None
    ) -> list[list[tuple[str, str]]]: ...

    def evaluate(self, source: "Source") -> "TaggerEvaluation": ...


@runtime_checkable
class Embeds(Protocol):
    @property
    def dim(self) -> int: ...

    def embed(self, texts: "Iterable[str] | Texts", *, threads: int | None = None) -> "Floats": ...


@runtime_checkable
class EmbedsPieces(Embeds, Protocol):
    """Builds a vector for any word from pieces, and has one of its own only for some words."""

    def _whole_words(self, among: list[str] | None = None) -> list[str]:
        """Return the words that are a single piece: all of them, or those `among` some."""


@runtime_checkable
class FindsNeighbours(Protocol):
    """Searches what the model itself holds: its words, documents, entities or texts."""

    def similar(self, query: str, /, k: int = 10) -> Neighbours: ...

    def similar_batch(self, queries: Iterable[str], /, k: int = 10) -> Sequence[Neighbours]: ...


@runtime_checkable
class SearchesRows(FindsNeighbours, Protocol):
    """Searches the rows of a user's list, and so each neighbour also has a `row` and an `id`."""

    @property
    def by_spelling(self) -> bool: ...

    def _columns(self, matches: Neighbours) -> dict[str, list[Any]]:
        """Return the `rows` of some neighbours, and their `ids` if the list has any."""


@runtime_checkable
class ComparesDocuments(Protocol):
    def similar_to(self, ids: list[str], /, k: int = 10) -> list[Ranked]: ...


@runtime_checkable
class ListsWords(Protocol):
    @property
    def words(self) -> list[str]: ...


@runtime_checkable
class HasVocabulary(ListsWords, Protocol):
    """Has a vector for each of its words, commonest first."""

    @property
    def vectors(self) -> "Floats": ...

    def __contains__(self, word: str, /) -> bool: ...

    def __getitem__(self, word: str, /) -> "Floats": ...


@runtime_checkable
class ComparesWords(HasVocabulary, Protocol):
    """Finds neighbours, where a query may also be a vector, or several words to add up."""

    def similar(
        self, query: "Iterable[str] | Floats", /, k: int = 10, *, minus: Iterable[str] = ()
    ) -> Ranked: ...

    def similar_batch(self, queries: Iterable[Iterable[str]], /, k: int = 10) -> list[Ranked]: ...

    def similarity(self, first: str, second: str, /) -> float: ...

    def analogy(self, a: str, b: str, c: str, /, k: int = 10) -> Ranked: ...

    def analogy_batch(self, questions: Iterable[Sequence[str]], /, k: int = 10) -> list[Ranked]: ...

    def odd_one_out(self, words: Iterable[str], /) -> str: ...


@runtime_checkable
class ExplainsWords(ComparesWords, Protocol):
    @property
    def _explained_by(self) -> Literal["dimensions", "senses", "subwords"]: ...

    def subwords(self, word: str) -> list[str]: ...

    def senses(self, word: str) -> "Floats": ...

    def dimensions(self, top: int = 10) -> "list[Dimension]": ...


@runtime_checkable
class SpellsWords(Protocol):
    def _spelt(self, word: str) -> str:
        """Return a word as the model's tokenizer spells it."""


@runtime_checkable
class PredictsContexts(Protocol):
    def _context_scores(self, inputs: "Floats", words: "Ids", offsets: "Ints") -> "Doubles | None":
        """Return how well each vector predicts its run of `words`, or None if it cannot tell."""


@runtime_checkable
class ScoresTexts(Protocol):
    def score(self, text: str, bos: bool = True, eos: bool = True) -> float: ...

    def score_batch(
        self,
        texts: Iterable[str],
        bos: bool = True,
        eos: bool = True,
        *,
        threads: int | None = None,
    ) -> list[float]: ...

    def perplexity(self, text: str, bos: bool = True, eos: bool = True) -> float: ...

    def score_tokens(self, text: str, bos: bool = True, eos: bool = True) -> "list[TokenScore]": ...

    def evaluate(self, source: "Source") -> "Perplexity": ...

    def _measure(
        self,
        batches: "Iterable[Texts]",
        bos: bool = True,
        eos: bool = True,
        *,
        threads: int | None = None,
    ) -> "Iterator[Scores]": ...


@runtime_checkable
class Continues(Protocol):
    def next(self, text: str = "", k: int = 10, bos: bool = True) -> Ranked: ...

    def generate(
        self,
        prompt: str = "",
        *,
        max_tokens: int = 200,
        temperature: float = 1.0,
        seed: "int | Generator | None" = None,
    ) -> str: ...


@runtime_checkable
class Retokenizes(Protocol):
    def with_tokenizer(self, tokenizer: "TokenizerName") -> Self: ...


@runtime_checkable
class RanksTriples(Protocol):
    """The part of `CompletesTriples` that is enough for link prediction."""

    @property
    def entities(self) -> list[str]: ...

    @property
    def relations(self) -> list[str]: ...

    def score_entities(self, given: "Ids", relation: int, gap: Literal["head", "tail"]) -> "Floats":
        """Return a row for each entity `given`: how well each entity fills the gap opposite it."""


@runtime_checkable
class CompletesTriples(RanksTriples, Protocol):
    @property
    def vectors(self) -> "Floats": ...

    def complete(
        self, head: str | None, relation: str, tail: str | None, k: int = 10, *, new: bool = False
    ) -> Ranked: ...

    def complete_batch(
        self,
        queries: Iterable[tuple[str | None, str, str | None]],
        k: int = 10,
        *,
        new: bool = False,
        threads: int | None = None,
    ) -> list[Ranked]: ...

    def with_kde(self, bandwidth: float | None = None) -> Self: ...


CAPABILITIES: dict[type, str] = {
    Describes: "describe itself",
    Compresses: "be compressed",
    RanksLabels: "rank labels",
    Predicts: "predict labels",
    PredictsValues: "predict numbers",
    Explains: "explain its answers",
    Tags: "tag words",
    Embeds: "embed texts",
    EmbedsPieces: "split words into pieces",
    FindsNeighbours: "find neighbours without --among FILE",
    SearchesRows: "search the rows of a list",
    ComparesDocuments: "find a document by its id",
    ListsWords: "list its words",
    HasVocabulary: "list the vectors of its words",
    ComparesWords: "compare words",
    ExplainsWords: "explain its word vectors",
    SpellsWords: "spell words",
    PredictsContexts: "predict the words round a word",
    ScoresTexts: "serve as a language model",
    Continues: "continue texts",
    Retokenizes: "take another tokenizer, which is for language models",
    RanksTriples: "rank triples",
    CompletesTriples: "complete triples",
}
"""Each capability, and what a message says that a model without it cannot do."""


def has(model: object, capability: type[Capability]) -> TypeGuard[Capability]:
    """Return whether a model has a capability.

    On Python 3.11 `isinstance` runs a protocol's properties, and `vectors` can take seconds. This
    runs none. A class gives up a member that it inherits by setting it to None.
    """
    return all(
        getattr(type(model), name, None) is not None or getattr(model, name, None) is not None
        for name in _MEMBERS[capability]
    )


def require(model: object, capability: type[Capability], path: str | None = None) -> Capability:
    """Return a model as one that has a capability, or raise `InputError`. `path` is its file."""
    if has(model, capability):
        return model
    raise cannot(model, CAPABILITIES[capability], path)


def cannot(model: object, action: str, path: str | None = None) -> InputError:
    """Return the error that says what a model cannot do."""
    if path is None or not has(model, Describes):
        return InputError(f"{model!r} cannot {action}")
    kind = model.info()["kind"]
    return InputError(f"{path} holds a model of the kind {kind!r}, which cannot {action}")


def _members(capability: type) -> list[str]:
    return [
        name
        for protocol in capability.__mro__
        if protocol in CAPABILITIES
        for name, member in vars(protocol).items()
        if isinstance(member, property | FunctionType)
        and name not in ("__init__", "__subclasshook__", "__annotate_func__")  # Python adds these.
    ]


_MEMBERS = {capability: _members(capability) for capability in CAPABILITIES}
