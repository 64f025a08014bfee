"""Usage: TRAIN TEST. Print the P@1 of a linear SVM on TF-IDF of words, pairs and character n-grams.

The penalty is chosen on every fifth training example, and the model is then fitted to them all.
"""

import re
import sys
from pathlib import Path

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

PENALTIES = 0.1, 0.3, 1, 3
TOKEN = r"[^\W\u4e00-\u9fff]+|\S"  # A word, a mark, or one Chinese character.


def read(path):
    lines = Path(path).read_text().split("\n")[:-1]
    labels = np.array([set(re.findall(r"__label__\S+", line)) for line in lines])
    return [re.sub(r"__label__\S+", "", line) for line in lines], labels


def precision(penalty, features, labels, test_features, test_labels):
    names = sorted(set().union(*labels))
    model = LinearSVC(C=penalty, tol=1e-2, random_state=0)
    scores = [
        model.fit(features, [name in each for each in labels]).decision_function(test_features)
        for name in names
    ]
    best = np.argmax(scores, axis=0)
    return np.mean([names[label] in each for label, each in zip(best, test_labels, strict=True)])


(train, train_labels), (test, test_labels) = map(read, sys.argv[1:3])
vectorizers = [
    TfidfVectorizer(sublinear_tf=True, token_pattern=TOKEN, ngram_range=(1, 2)),
    TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(1, 4), min_df=2),
]
train = hstack([each.fit_transform(train) for each in vectorizers], "csr")
test = hstack([each.transform(test) for each in vectorizers], "csr")
held = np.arange(len(train_labels)) % 5 == 0
parts = train[~held], train_labels[~held], train[held], train_labels[held]
best = max(PENALTIES, key=lambda penalty: precision(penalty, *parts))
print(precision(best, train, train_labels, test, test_labels))
