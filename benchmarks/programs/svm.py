"""Usage: TRAIN TEST [LONGEST_CHARACTER_NGRAM]. Print the P@1 of TF-IDF and a linear SVM."""

import re
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC


def read(path):
    lines = Path(path).read_text().split("\n")[:-1]
    labels = [set(re.findall(r"__label__\S+", line)) for line in lines]
    return [re.sub(r"__label__\S+", "", line) for line in lines], labels


(train, train_labels), (test, test_labels) = map(read, sys.argv[1:3])
if sys.argv[3:]:
    options = {"analyzer": "char", "ngram_range": (1, int(sys.argv[3]))}
else:
    options = {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)}
vectorizer = TfidfVectorizer(sublinear_tf=True, **options)
train, test = vectorizer.fit_transform(train), vectorizer.transform(test)
names = sorted(set().union(*train_labels))
scores = [
    LinearSVC().fit(train, [name in labels for labels in train_labels]).decision_function(test)
    for name in names
]
best = np.argmax(scores, axis=0)
print(np.mean([names[label] in labels for label, labels in zip(best, test_labels, strict=True)]))
