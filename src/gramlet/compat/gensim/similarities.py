"""gensim's indexes are lacking, and the usual names say so."""

from gramlet.compat.gensim.lacking import on_demand

__path__: list[str] = []  # As a package, it also has a missing submodule say what is lacking.

__getattr__ = on_demand(
    __name__, "MatrixSimilarity Similarity SparseMatrixSimilarity WmdSimilarity"
)
