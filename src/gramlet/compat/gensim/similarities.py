"""gensim's indexes are lacking, and the usual names say so."""

from gramlet.compat.gensim.lacking import on_demand

__getattr__ = on_demand(
    __name__, "MatrixSimilarity Similarity SparseMatrixSimilarity WmdSimilarity"
)
