"""Every kind of model, and the class that opens it. A class is imported when it is first needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gramlet.models.base import Model

CLASSES = {
    "classifier": "classifier.model.Classifier",
    "deep classifier": "classifier.model.Classifier",
    "regressor": "classifier.regressor.Regressor",
    "word vectors": "words.model.WordVectors",
    "phrases": "words.phrases.Phrases",
    "text index": "text_index.TextIndex",
    "document vectors": "documents.model.DocumentVectors",
    "paraphrase": "sentences.model.Charagram",
    "neural paraphrase": "sentences.model.Charagram",
    "static embedding": "static.model.StaticEmbedding",
    "ngram": "language.ngram.model.NgramModel",
    "neural language model": "language.neural.model.NeuralLanguageModel",
    "mixture": "language.mixture.Mixture",
    "graph embedding": "graph.model.GraphEmbedding",
    "tagger": "tagger.model.Tagger",
}
"""By the kind that a model's file names, where its class is under `gramlet.models`."""


def model_class(kind: str) -> "type[Model[Any]]":
    """Return the class of a kind of model.

    This is also how a model hands out one of another family, as document vectors do their word
    vectors, without importing that family.
    """
    module, _, name = CLASSES[kind].rpartition(".")
    found: type[Model[Any]] = getattr(import_module(f"gramlet.models.{module}"), name)
    return found
