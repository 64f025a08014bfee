"""gensim's classes. Each is imported when first used, so that reading vectors loads no trainer."""

from gramlet.compat.gensim.lacking import on_demand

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
