"""The settings of each task. Together they are the flags of `gramlet evaluate`."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeAlias, TypedDict, get_args

from gramlet.errors import InputError, check_choice
from gramlet.paths import FilePath
from gramlet.protocols import Embeds, HasVocabulary, ListsWords, ScoresTexts
from gramlet.settings import Heading, Parser, Range, Threads
from gramlet.sources.settings import Encoding, InputSettings, PairSettings, TripleSettings

MAX_WORDS = 300_000

ProbeClassifier = Literal["logistic", "linear-svm", "rbf-svm"]

_GRAPHS = Heading("Knowledge bases")
_LABELS, _WORDS, _PAIRS = Heading("Classification"), Heading("Words"), Heading("Scored pairs")
_SENTENCES = Heading("Completion and sentiment")
_FILE_OR_OBJECT = Parser(lambda given: given)  # Whatever opens it checks it.
_Texts: TypeAlias = Annotated[FilePath | Iterable[Any] | None, _FILE_OR_OBJECT]


def _classifiers(given: str | Iterable[str]) -> tuple[str, ...]:
    if not (names := (given,) if isinstance(given, str) else tuple(given)):
        raise InputError("name at least one classifier")
    for name in names:
        check_choice("classifiers", name, get_args(ProbeClassifier))
    return names


class _Parallel(TypedDict, total=False):
    threads: Threads


class ClassificationSettings(_Parallel, InputSettings, total=False):
    k: Annotated[int, _LABELS, "Labels to give each text; -1 for all. Default: as for predict."]
    threshold: Annotated[
        float, _LABELS, "Leave out labels with a lower probability. Default: the model's own."
    ]
    precision: Annotated[
        float, _LABELS, "Find the lowest threshold that gives this precision, and use it."
    ]
    out_of_scope: Annotated[
        _Texts, _LABELS, "A file of texts that fit no label. Reports how many get none."
    ]


class RegressionSettings(_Parallel, InputSettings, total=False):
    pass


class PerplexitySettings(_Parallel, InputSettings, total=False):
    pass


class TaggingSettings(_Parallel, total=False):
    encoding: Encoding


class LinkPredictionSettings(_Parallel, TripleSettings, total=False):
    known: Annotated[
        tuple[str, ...] | FilePath | Iterable[Any] | None,
        _GRAPHS,
        "Files of other true triples, for the filtered ranks to leave out: usually those for "
        "training and validation. Repeat the flag for each.",
    ]


class AnalogySettings(TypedDict, total=False):
    max_words: Annotated[
        int,
        Range(1, 2**62),
        _WORDS,
        f"Use only this many of the commonest words. Default: {MAX_WORDS:,}.",
    ]
    keep_case: Annotated[bool, _WORDS, "Tell upper case from lower."]
    encoding: Encoding


class LookupSettings(AnalogySettings, total=False):
    use_subwords: Annotated[
        bool, _WORDS, "Give unknown words the vectors of their subwords. Not for analogies."
    ]


class WordSimilaritySettings(LookupSettings, PairSettings, total=False):
    pass


class ProbeSettings(LookupSettings, total=False):
    classifiers: Annotated[
        tuple[ProbeClassifier, ...] | Iterable[ProbeClassifier] | ProbeClassifier,
        Parser(_classifiers),
        _WORDS,
        "The classifiers of probes, whose accuracies are averaged. Default: logistic.",
    ]


class SentenceSimilaritySettings(_Parallel, PairSettings, total=False):
    vocabulary: Annotated[
        FilePath | ListsWords | Embeds | None,
        _FILE_OR_OBJECT,
        _PAIRS,
        "In sentence similarity, a model whose words count as known. Default: the one tested.",
    ]


class ParaphraseDetectionSettings(_Parallel, PairSettings, total=False):
    min_score: Annotated[
        float | None,
        _PAIRS,
        "The score from which a pair is a paraphrase. Default: the middle of the range.",
    ]


class CompletionSettings(LookupSettings, total=False):
    answers: Annotated[
        FilePath | None,
        _SENTENCES,
        "The answers to the questions. Default: their own column, or a file beside them.",
    ]
    mix_with: Annotated[
        FilePath | ScoresTexts | HasVocabulary | Embeds | None,
        _FILE_OR_OBJECT,
        _SENTENCES,
        "A second model, whose scores for each choice are mixed in.",
    ]
    weight: Annotated[
        float | None,
        Range(0, 1),
        _SENTENCES,
        "The first model's share of the mix. Default: the best on the other half of the questions.",
    ]


class SentimentSettings(_Parallel, InputSettings, total=False):
    train: Annotated[
        _Texts,
        _SENTENCES,
        "Labelled texts to train a sentiment classifier on. Default: cross-validate.",
    ]
    valid: Annotated[
        _Texts,
        _SENTENCES,
        "Labelled texts to choose its penalty on. Default: a tenth of those to train on.",
    ]


class EvaluateSettings(  # type: ignore[misc]  # Only some tasks take several text columns.
    ProbeSettings,
    CompletionSettings,
    SentenceSimilaritySettings,
    ParaphraseDetectionSettings,
    LinkPredictionSettings,
    SentimentSettings,
    ClassificationSettings,
    total=False,
):
    """Every task's settings. Where two describe one column, the later one's help is shown."""


class ReportSettings(TypedDict, total=False):
    data: Annotated[FilePath | None, "A folder of tests. Each model is run on those that suit it."]
    words: Annotated[
        tuple[str, ...] | Iterable[str],
        "Words to show the neighbours of. Default: some common ones.",
    ]
    encoding: Encoding
