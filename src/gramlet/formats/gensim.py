"""gensim's saved models."""

from gramlet.engine.arrays import Bytes


def recognizes(data: Bytes) -> bool:
    return False
