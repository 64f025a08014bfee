"""The comparison of Yogatama et al. (2014), on 1.5M tokens where they had 370M.

Every model reads the same text with the paper's minimum count, on one thread. The networks get
about a minute each, which is too little for them to converge, so their similarity before training
is shown beside it.
"""

import time
from dataclasses import asdict
from statistics import mean
from typing import Any

import gramlet
from benchmarks.data import data_folder, wikipedia
from benchmarks.quality import questions, semantic_and_syntactic
from benchmarks.results import table
from gramlet import sample

_SHARE = 0.1
_SIMILARITY = (
    *("WS-353-ALL", "WS-353-SIM", "WS-353-REL", "MC-30", "RG-65"),
    *("RW-STANFORD", "MEN-TR-3k", "MTurk-287", "MTurk-771", "YP-130"),
)
_LANGUAGE_MODELS = ("nnlm", "rnnlm", "lbl", "hlbl")
_NETWORKS = ("senna", "global-context", *_LANGUAGE_MODELS)
_WORD2VEC = {"subwords": None, "epochs": 10}
_MODELS: dict[str, dict[str, Any]] = {
    **{method: {"method": method} for method in ("forest", "sparse", "nnse", "svd")},
    "skipgram": {"method": "skipgram", **_WORD2VEC},
    "skipgram, hierarchical": {"method": "skipgram", "loss": "hierarchical", **_WORD2VEC},
    "cbow": {"method": "cbow", **_WORD2VEC},
    "cbow, hierarchical": {"method": "cbow", "loss": "hierarchical", **_WORD2VEC},
    "senna": {"method": "senna", "epochs": 4},
    "global-context": {"method": "global-context", "epochs": 2, "window": 4},
    "nnlm": {"method": "nnlm", "epochs": 3, "hidden_units": 100, "dropout": 0},
    "rnnlm": {"method": "rnnlm", "epochs": 2, "hidden_units": 100, "dropout": 0},
    "lbl": {"method": "lbl", "epochs": 3, "dropout": 0},
    "hlbl": {"method": "hlbl", "epochs": 2, "dropout": 0},
}
# A dash stands for a figure that is misprinted in the paper's supplement.
_PUBLISHED = {
    ("forest", 52): ".52, 24.4, 9.9, 28.9, 75.5",
    ("forest", 520): ".66, 48.0, 41.3, -, 81.9",
    ("nnse", 52): ".04, 0.1, 0.0, 0.0, 61.1",
    ("nnse", 520): ".05, 0.8, 0.6, 22.8, 67.1",
    ("skipgram, hierarchical", 52): ".47, 24.9, 14.8, 28.8, 71.7",
    ("skipgram, hierarchical", 520): ".57, 50.4, 31.1, 27.8, 79.6",
    ("cbow, hierarchical", 52): ".38, 19.5, 5.3, 22.5, 68.9",
    ("cbow, hierarchical", 520): ".50, 46.0, 8.0, 25.8, 78.5",
}


def _trained(source: Any, **settings: Any) -> Any:
    settings = {"min_count": 10, "threads": 1} | settings
    if settings["method"] in _LANGUAGE_MODELS:
        return gramlet.NeuralLanguageModel.train(source, **settings).word_vectors
    return gramlet.WordVectors.train(source, **settings)


def _similarity(model: Any) -> float:
    sets = (data_folder() / f"word_similarity/EN-{name}.txt" for name in _SIMILARITY)
    return float(mean(gramlet.word_similarity(model, path).spearman for path in sets))


def _untrained(title: str, model: Any) -> Any:
    """Return a network's first vectors for a model's words. At this rate nothing moves."""
    still = {"dim": model.dim, "epochs": 1, "learning_rate": 1e-9, "min_count": 1}
    words = [word for word in model.words if word.isalnum()]
    return _trained([" ".join(words)] * 2, **_MODELS[title] | still)


def _row(title: str, dim: int) -> list[object]:
    source, data = wikipedia(_SHARE), data_folder()
    _trained(sample.TRAIN, **_MODELS[title], dim=13)  # Imports and kernels are not timed.
    began = time.process_time()
    model = _trained(source, **_MODELS[title], dim=dim)
    seconds = time.process_time() - began

    similarity = f"{_similarity(model):.3f}"
    if title in _NETWORKS:
        similarity += f" ({_similarity(_untrained(title, model)):.3f})"
    sections = asdict(gramlet.analogies(model, questions()))["sections"]
    semantic, syntactic = semantic_and_syntactic(sections)
    gaps, answers = (
        data / "sentence_completion" / name for name in ("testing_data.csv", "test_answer.csv")
    )
    completion = gramlet.sentence_completion(model, gaps, answers=answers).methods["similarity"]
    sentiment = gramlet.sentiment(model, data / "classification/sst2", threads=1)
    accuracies = syntactic, semantic, completion.accuracy, sentiment.accuracy
    return [
        *(title, _MODELS[title].get("epochs", ""), f"{seconds:.1f}", similarity),
        *(f"{100 * accuracy:.1f}" for accuracy in accuracies),
        _PUBLISHED.get((title, dim), ""),
    ]


def _compare(dim: int, titles: list[str]) -> None:
    header = ["Model", "Epochs", "CPU seconds", "Similarity", "Syntactic", "Semantic"]
    header += ["Completion", "Sentiment", "Published, in that order"]
    rows = (_row(title, dim) for title in titles)
    note = ". In brackets, untrained" * any(title in _NETWORKS for title in titles)
    table(f"Word models, 1.5M tokens, {dim} dimensions{note}", header, rows)


def at_52(_: int) -> None:
    _compare(52, list(_MODELS))


def at_520(_: int) -> None:
    _compare(
        520, ["forest", "sparse", "nnse", "svd", "skipgram, hierarchical", "cbow, hierarchical"]
    )
