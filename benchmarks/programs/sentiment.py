"""Usage: VECTORS TRAIN TEST. Print the error of logistic regression on document vectors."""

import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

train, test = np.load(sys.argv[1]).values()
labels = [
    [line.split()[0] for line in Path(path).read_bytes().split(b"\n")[:-1]] for path in sys.argv[2:]
]
model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(
    train, np.array(labels[0], str)
)
print(1 - model.score(test, np.array(labels[1], str)))
