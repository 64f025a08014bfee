"""Usage: JOB INPUT OUTPUT DIM ARGUMENT... Print the seconds that scikit-learn takes to fit."""

import json
import sys
import time
import warnings

import numpy as np
from scipy.sparse import load_npz
from sklearn.decomposition import MiniBatchDictionaryLearning, TruncatedSVD


def svd(source, dim):
    return TruncatedSVD(dim, random_state=0), load_npz(source)


def dictionary(source, dim, penalty, passes):
    """With 0 passes, it stops by its own rule. It is fastest with `cd` and double precision."""
    fixed = {"max_iter": int(passes), "tol": 0, "max_no_improvement": None} if int(passes) else {}
    options = {"alpha": float(penalty), "fit_algorithm": "cd", "random_state": 0}
    return MiniBatchDictionaryLearning(dim, **options, **fixed), np.load(source).astype(float)


warnings.simplefilter("ignore")
job, source, output, dim, *arguments = sys.argv[1:]
model, data = globals()[job](source, int(dim), *arguments)
began = time.perf_counter()
model.fit(data)
print(json.dumps({"fitting": time.perf_counter() - began}))
np.save(output, model.components_)
