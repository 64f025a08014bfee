"""Reproduce published tables."""

from benchmarks.measure import main
from benchmarks.papers import chinese, cooking, paragraphs, smoothing, word2vec

main(
    __doc__,
    {
        "cooking": cooking.tutorial,
        "chinese": chinese.comparison,
        "architectures": word2vec.architectures,
        "losses": word2vec.losses,
        "sizes": word2vec.sizes,
        "paragraphs": paragraphs.methods,
        "smoothing": smoothing.nakatani,
    },
)
