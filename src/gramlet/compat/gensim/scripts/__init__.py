"""The one of gensim's scripts that other scripts import."""

from gramlet.compat.gensim.lacking import on_demand

__getattr__ = on_demand(__name__, "make_wiki segment_wiki word2vec2tensor word2vec_standalone")
