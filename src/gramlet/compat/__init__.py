"""The Python interfaces of fastText, gensim, KenLM and scikit-learn, over our models."""

from gramlet.compat.aliases import install
from gramlet.engine.machine_code import check_processor as _check_processor

__all__ = ["install"]

_check_processor()
