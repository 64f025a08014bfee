"""Usage: FOLDER TEST TRAIN... Print the test accuracy of model2vec's classifier for each TRAIN."""

import json
import sys
from pathlib import Path

from model2vec.train import StaticModelForClassification


def read(path):
    rows = [line.split(" ", 1) for line in Path(path).read_text().split("\n")[:-1]]
    return [text for _, text in rows], [label for label, _ in rows]


folder, test, *sources = sys.argv[1:]
texts, labels = read(test)
accuracies = []
for source in sources:
    model = StaticModelForClassification.from_pretrained(path=folder).fit(*read(source))
    accuracies.append(float((model.predict(texts) == labels).mean()))
print(json.dumps(accuracies))
