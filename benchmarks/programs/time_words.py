"""Usage: MODULE MODEL TEXTS. Print microseconds a word for a decoder's calls, and the total score.

The calls are `BaseScore`, `BaseFullScore`, `in` and `full_scores`. Each gets texts of its own.
"""

import importlib
import json
import sys
import time
from pathlib import Path

name, path, source = sys.argv[1:]
kenlm = importlib.import_module(name)
model, texts = kenlm.Model(path), Path(source).read_text().splitlines()


def stepping(call):
    def score(_, words):
        state, following = kenlm.State(), kenlm.State()
        model.BeginSentenceWrite(state)
        for word in words:
            result = call(state, word, following)
            state, following = following, state
        return getattr(result, "log_prob", result)

    return score


def measure(call, texts):
    pairs = [(text, text.split()) for text in texts]
    call(*pairs.pop())
    began = time.perf_counter()
    total = sum(call(*pair) for pair in pairs)
    return (time.perf_counter() - began) / sum(len(words) for _, words in pairs) * 1e6, total


calls = {
    "BaseScore": stepping(model.BaseScore),
    "BaseFullScore": stepping(model.BaseFullScore),
    "in": lambda _, words: sum([word in model for word in words]),
    "full_scores": lambda text, _: sum([score for score, _, _ in model.full_scores(text)]),
}
found = {"total": 0}
for place, (name, call) in enumerate(calls.items()):
    found[name], total = measure(call, texts[place :: len(calls)])
    found["total"] += total
print(json.dumps(found))
