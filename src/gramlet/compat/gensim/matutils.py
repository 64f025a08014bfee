"""The two functions of `gensim.matutils` that scripts use on vectors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramlet.errors import check_choice


def unitvec(vec: ArrayLike, norm: str = "l2", return_norm: bool = False) -> Any:
    """Return a dense vector at unit length, and if asked its length. Zeros stay so."""
    check_choice("norm", norm, orders := ["unique", "l1", "l2"])
    length = float(np.linalg.norm(vector := np.asarray(vec), orders.index(norm))) or 1.0
    return (vector / length, length) if return_norm else vector / length


def argsort(x: ArrayLike, topn: int | None = None, reverse: bool = False) -> NDArray[np.intp]:
    """Return the places of the `topn` smallest values, or with `reverse` of the largest."""
    return np.argsort(np.negative(x) if reverse else x, kind="stable")[:topn]
