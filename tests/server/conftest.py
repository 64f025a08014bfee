import contextlib
import os
import subprocess
import sys
from importlib.util import find_spec

import httpx
import pytest
from stored_models import FOLDER
from support import examples, topic_texts

import gramlet

MARKUP = "<img src=x onerror=alert(1)>中文"


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The files of a model of each kind, by name."""
    folder, (texts, labels) = tmp_path_factory.mktemp("served"), examples()
    corpus = topic_texts(300)[0]
    models = {
        "topics.v2": gramlet.Classifier.train(
            texts, labels=[MARKUP if label == "sport" else label for label in labels], threads=1
        ),
        "words": gramlet.WordVectors.train(corpus, dim=8, subwords=None, threads=1),
        "lm": gramlet.NgramModel.train(corpus, order=3),
    }
    for name, model in models.items():
        model.save(folder / f"{name}.gramlet")
    return {name: folder / f"{name}.gramlet" for name in models}


@pytest.fixture(scope="session")
def start_server():
    """Runs `gramlet serve` on a free port of loopback, and gives a client of it."""

    @contextlib.contextmanager
    def start(*arguments, **environment):
        command = [sys.executable, "-m", "gramlet", "serve", *arguments, "--port", "0"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
        ) as process:
            try:
                url = process.stdout.readline().split()[-1]
                with httpx.Client(base_url=url, trust_env=False, timeout=None) as client:
                    yield client
            finally:
                process.terminate()
        # On Windows, `terminate` kills a process outright, and sets its status to 1.
        assert process.returncode == (1 if sys.platform == "win32" else 0)

    return start


@pytest.fixture(scope="session")
def client(served, start_server):
    with start_server(*served.values()) as client:
        yield client


@pytest.fixture(scope="session")
def by_columns(tmp_path_factory, start_server):
    """A client of classifiers that were trained on tables, and the classifiers by name."""
    folder, (texts, labels) = tmp_path_factory.mktemp("columns"), examples()
    columns = {"mail": ["subject", "body"], "news": ["title", "text"], "cars": ["model", "k"]}
    models = {}
    for name, (first, second) in columns.items():
        rows = [
            {first: text.partition(" ")[0], second: text.partition(" ")[2], "label": label}
            for text, label in zip(texts, labels, strict=True)
        ]
        models[name] = gramlet.Classifier.train(rows, text_column=[first, second], threads=1)
    for name, model in models.items():
        model.save(folder / f"{name}.gramlet")
    with start_server(*(folder / f"{name}.gramlet" for name in models)) as client:
        yield client, models


@pytest.fixture(scope="session")
def every_kind(start_server):
    """A client of a stored model of each kind that has a route, and their files by name."""
    names = "classifier-deep regressor documents charagram static graph-transe text-index"
    names += " tagger lbl" if find_spec("torch") else ""
    files = {name: FOLDER / f"version-1/{name}.gramlet" for name in names.split()}
    with start_server(*files.values()) as client:
        yield client, files


@pytest.fixture(scope="session")
def locked(served, start_server):
    with start_server(served["topics.v2"], served["lm"], GRAMLET_TOKEN="sesame") as client:
        yield client
