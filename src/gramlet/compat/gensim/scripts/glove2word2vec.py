"""Giving a GloVe file the line of sizes that word2vec's format starts with."""

from gramlet.compat.gensim.models.keyedvectors import KeyedVectors
from gramlet.paths import FilePath


def glove2word2vec(glove_input_file: FilePath, word2vec_output_file: FilePath) -> tuple[int, int]:
    """Write the vectors in word2vec's text format. Return their number and their length."""
    vectors = KeyedVectors.load_word2vec_format(glove_input_file, no_header=True)
    vectors.save_word2vec_format(word2vec_output_file)
    return len(vectors), vectors.vector_size
