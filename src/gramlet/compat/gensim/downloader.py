"""gensim's downloader is lacking, and each of its names says so."""

from gramlet.compat.gensim.lacking import on_demand

__getattr__ = on_demand(__name__, "BASE_DIR info load")
