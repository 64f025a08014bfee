"""Usage: MODULE TRAIN TEST MODEL OPTIONS_AS_JSON. Print the seconds that each job takes.

A module with fastText's interface trains only if it is given options, and otherwise loads MODEL.
"""

import importlib
import json
import sys
import time
from pathlib import Path

name, train, test, path, options = sys.argv[1:]
module, options, seconds = importlib.import_module(name), json.loads(options), {}
texts = [line.partition(" ")[2] for line in Path(test).read_text().split("\n")[:-1]]


def timed(job, function, *arguments, **settings):
    began = time.perf_counter()
    result = function(*arguments, **settings)
    seconds[job] = time.perf_counter() - began
    return result


def each(function):
    for text in texts:
        function(text)


def loaded(load):
    model = load(path)
    model.predict_batch(["a"]) if name == "gramlet" else model.predict(["a"])
    return model


if name == "gramlet":
    module.Classifier.train(["a", "b"], labels=["a", "b"]).predict_batch(["a"])  # For its imports.
    timed("save", timed("train", module.Classifier.train, train, **options).save, path)
    model = timed("load", loaded, module.load)
    model.predict("a")
    timed("predict", each, model.predict)
    timed("batch", loaded(module.load).predict_batch, texts)
    timed("embed", loaded(module.load).embed, texts)
    timed("evaluate", loaded(module.load).evaluate, test)
else:
    if options:
        trained = timed("train", module.train_supervised, train, verbose=0, **options)
        timed("save", trained.save_model, path)
    loaded(module.load_model)  # For its imports, if the module is ours.
    model = timed("load", loaded, module.load_model)
    try:
        model.predict("a")
    except ValueError:  # fastText 0.9.3 takes only lists under NumPy 2.
        timed("predict", each, lambda text: model.predict([text]))
    else:
        timed("predict", each, model.predict)
    timed("batch", loaded(module.load_model).predict, texts)
    if hasattr(model, "get_sentence_vector"):
        timed("embed", each, loaded(module.load_model).get_sentence_vector)
    if hasattr(model, "test"):
        timed("evaluate", model.test, test)
print(json.dumps(seconds))
