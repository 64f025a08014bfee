"""Reproduce published tables."""

from benchmarks.papers import (
    charagram,
    chinese,
    cooking,
    graphs,
    neural,
    paragraphs,
    smoothing,
    word2vec,
    word_models,
)
from benchmarks.results import main

main(
    __doc__,
    {
        "cooking": cooking.tutorial,
        "chinese": chinese.comparison,
        "architectures": word2vec.architectures,
        "losses": word2vec.losses,
        "sizes": word2vec.sizes,
        "word-models": word_models.at_52,
        "word-models-520": word_models.at_520,
        "paragraphs": paragraphs.methods,
        "wn18": graphs.wn18,
        "graphs": graphs.other_sets,
        "charagram": charagram.analyses,
        "character-encoders": charagram.encoders,
        "tagging": charagram.tagging,
        "smoothing": smoothing.nakatani,
        "treebank": neural.treebank,
        "averaging": neural.averaging,
    },
)
