"""gensim's classes. Each is imported when first used, so that reading vectors loads no trainer."""

from typing import TYPE_CHECKING

from gramlet.compat.gensim.lacking import on_demand

if TYPE_CHECKING:
    from gramlet.compat.gensim.models.doc2vec import Doc2Vec as Doc2Vec
    from gramlet.compat.gensim.models.fasttext import FastText as FastText
    from gramlet.compat.gensim.models.keyedvectors import KeyedVectors as KeyedVectors
    from gramlet.compat.gensim.models.phrases import Phrases as Phrases
    from gramlet.compat.gensim.models.word2vec import Word2Vec as Word2Vec

__all__ = ["Doc2Vec", "FastText", "KeyedVectors", "Phrases", "Word2Vec"]

__getattr__ = on_demand(
    __name__,
    """AtireBM25Model AuthorTopicModel BackMappingTranslationMatrix CoherenceModel EnsembleLda
    HdpModel LdaModel LdaMulticore LdaSeqModel LogEntropyModel LsiModel LuceneBM25Model Nmf
    NormModel OkapiBM25Model RpModel TfidfModel TranslationMatrix coherencemodel hdpmodel ldamodel
    ldamulticore lsimodel nmf poincare tfidfmodel""",
    Doc2Vec="doc2vec",
    FAST_VERSION="word2vec",
    FastText="fasttext",
    KeyedVectors="keyedvectors",
    Phrases="phrases",
    Word2Vec="word2vec",
)
