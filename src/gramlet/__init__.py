"""Fast, small text models: classifiers, vectors and language models.

Start with a class's `train`, or with `load`. `sample` has a little labelled text to try them on.

Example:
    >>> model = gramlet.Classifier.train(gramlet.sample.TRAIN)
    >>> model.predict("my parcel has not arrived")[0][0]
    'delivery'
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gramlet.engine.machine_code import check_processor as _check_processor

if TYPE_CHECKING:
    from gramlet import sample as sample
    from gramlet.cluster.cluster import Cluster as Cluster
    from gramlet.display.frames import to_frame as to_frame
    from gramlet.errors import InputError as InputError
    from gramlet.evaluate.analogies import analogies as analogies
    from gramlet.evaluate.completion import sentence_completion as sentence_completion
    from gramlet.evaluate.link_prediction import link_prediction as link_prediction
    from gramlet.evaluate.odd_one_out import odd_one_out as odd_one_out
    from gramlet.evaluate.paraphrase_detection import paraphrase_detection as paraphrase_detection
    from gramlet.evaluate.probes import probes as probes
    from gramlet.evaluate.probes import reductions as reductions
    from gramlet.evaluate.report.page import report as report
    from gramlet.evaluate.sentence_similarity import sentence_similarity as sentence_similarity
    from gramlet.evaluate.sentiment import sentiment as sentiment
    from gramlet.evaluate.word_similarity import word_similarity as word_similarity
    from gramlet.models.base import Model as Model
    from gramlet.models.base import load as load
    from gramlet.models.classifier.model import Classifier as Classifier
    from gramlet.models.classifier.regressor import Regressor as Regressor
    from gramlet.models.documents.model import DocumentVectors as DocumentVectors
    from gramlet.models.graph.model import GraphEmbedding as GraphEmbedding
    from gramlet.models.language.model import LanguageModel as LanguageModel
    from gramlet.models.language.neural.model import NeuralLanguageModel as NeuralLanguageModel
    from gramlet.models.language.ngram.model import NgramModel as NgramModel
    from gramlet.models.sentences.model import Charagram as Charagram
    from gramlet.models.static.distillation.job import distill as distill
    from gramlet.models.static.model import StaticEmbedding as StaticEmbedding
    from gramlet.models.tagger.model import Tagger as Tagger
    from gramlet.models.text_index import TextIndex as TextIndex
    from gramlet.models.words.model import WordVectors as WordVectors
    from gramlet.models.words.phrases import Phrases as Phrases
    from gramlet.pipeline.job import annotate as annotate

__version__ = "0.4.0"

# Each name is imported when first used, so that `gramlet --help` need not wait for NumPy.
_HOMES = {
    "Charagram": "models.sentences.model",
    "Classifier": "models.classifier.model",
    "Cluster": "cluster.cluster",
    "DocumentVectors": "models.documents.model",
    "GraphEmbedding": "models.graph.model",
    "InputError": "errors",
    "LanguageModel": "models.language.model",
    "Model": "models.base",
    "NeuralLanguageModel": "models.language.neural.model",
    "NgramModel": "models.language.ngram.model",
    "Phrases": "models.words.phrases",
    "Regressor": "models.classifier.regressor",
    "StaticEmbedding": "models.static.model",
    "Tagger": "models.tagger.model",
    "TextIndex": "models.text_index",
    "WordVectors": "models.words.model",
    "analogies": "evaluate.analogies",
    "annotate": "pipeline.job",
    "distill": "models.static.distillation.job",
    "link_prediction": "evaluate.link_prediction",
    "load": "models.base",
    "odd_one_out": "evaluate.odd_one_out",
    "paraphrase_detection": "evaluate.paraphrase_detection",
    "probes": "evaluate.probes",
    "reductions": "evaluate.probes",
    "report": "evaluate.report.page",
    "sentence_completion": "evaluate.completion",
    "sentence_similarity": "evaluate.sentence_similarity",
    "sentiment": "evaluate.sentiment",
    "to_frame": "display.frames",
    "word_similarity": "evaluate.word_similarity",
}


# `Cluster` is public too, but it needs an extra, which `import *` and `help` must not.
__all__ = [name for name in _HOMES if name != "Cluster"]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name == "sample":
            return import_module("gramlet.sample")
        if name not in _HOMES:
            raise AttributeError(f"module 'gramlet' has no attribute {name!r}")
        _check_processor()
        return getattr(import_module(f"gramlet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "sample"]
