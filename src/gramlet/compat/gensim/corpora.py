"""gensim's corpora are lacking, and the usual names say so."""

from gramlet.compat.gensim.lacking import on_demand

__getattr__ = on_demand(__name__, "Dictionary HashDictionary MmCorpus TextCorpus WikiCorpus")
