"""Small models of each kind, as releases saved them, and what they answered then.

Run this file to add those that `stored/` lacks. A file that is there is never made again: every
later release must open it with the same results.
"""

import json
from dataclasses import replace
from pathlib import Path

from support import TOPICS, examples, paraphrases, tagged_sentences, topic_texts

import gramlet
from gramlet.compat import gensim

FOLDER = Path(__file__).parent / "stored"
TEXTS = ["some apple and melon", "Iron, 黄金 and coper!", "fußball today", ""]


def _classifier(**settings):
    texts, labels = examples(100)
    return gramlet.Classifier.train(texts, labels=labels, threads=1, **settings)


def _classifier_with_tree_curve():
    """Training gives a tree a curve only past a thousand labels, which would make a large file."""
    parameters = _classifier(loss="hierarchical", dim=4, subwords=None).parameters
    return gramlet.Classifier(replace(parameters, curve=(1.25, 0.5, 1.0)))


def _regressor():
    texts, labels = examples(100)
    grades = [sorted(TOPICS).index(label) * 2.5 for label in labels]
    return gramlet.Regressor.train(texts, labels=grades, subwords="3-3", threads=1)


def _trained(kind, **settings):
    return kind.train(topic_texts(40)[0], threads=1, **settings)


def _words(**settings):
    return _trained(gramlet.WordVectors, dim=6, buckets=100, **settings)


def _graph(**settings):
    facts = [(word, "is a", topic) for topic, words in TOPICS.items() for word in words]
    return gramlet.GraphEmbedding.train(facts, dim=4, epochs=5, threads=1, **settings)


def _neural(**settings):
    return _trained(gramlet.NeuralLanguageModel, dim=4, **settings)


def _linked_phrases():
    texts = [["apple", "and", "melon"], ["iron", "today"]] * 5
    return gensim.models.Phrases(texts, 1, 0.1, delimiter="-", connector_words={"and"}).freeze()


def _keyed_vectors():
    vectors = gensim.models.KeyedVectors(2)
    vectors.add_vectors(["apple", "melon", "iron", 7], [[0, 1], [1, 4], [1, -1], [1, 0]])
    return vectors


def _gensim_documents():
    texts = enumerate(map(str.split, topic_texts(40)[0]))
    tagged = [gensim.models.doc2vec.TaggedDocument(words, [row, "all"]) for row, words in texts]
    return gensim.models.Doc2Vec(tagged, dm=0, hs=1, vector_size=4, workers=1)


RECIPES = {
    "classifier": lambda: _classifier(dim=4, subwords="3-3"),
    "classifier-compressed": lambda: _classifier().compress(max_rows=100),
    "classifier-tree": lambda: _classifier(preset="fasttext", loss="hierarchical", dim=4),
    "classifier-tree-curve": _classifier_with_tree_curve,
    "regressor": _regressor,
    "words": lambda: _words(phrases=[0.1]),
    "words-compressed": lambda: _words().compress(),
    "phrases": lambda: gramlet.Phrases.train(TEXTS * 9, thresholds=[1, 1]),
    "text-index": lambda: gramlet.TextIndex(_words(), TOPICS["fruit"] + TOPICS["metal"]),
    "documents": lambda: _trained(gramlet.DocumentVectors, method="both", dim=4),
    "graph-structured": lambda: _graph().with_kde(),
    "graph-transe": lambda: _graph(method="transe"),
    "ngram": lambda: _trained(gramlet.NgramModel, order=3),
    "ngram-compressed": lambda: _trained(gramlet.NgramModel, order=3).compress(),
    "classifier-deep": lambda: _classifier(hidden_layers=1, dim=4),
    "words-senses": lambda: gramlet.WordVectors.train(
        ["apple iron " * 60 + "melon"], method="global-context", dim=4, senses=2, min_count=1
    ),
    "rnnlm": lambda: _neural(method="rnnlm", hidden_units=4),
    "hlbl": lambda: _neural(method="hlbl"),
    "lbl": lambda: _neural(method="lbl"),
    "mixture": lambda: gramlet.LanguageModel.mix(
        [_neural(method="nnlm", hidden_units=4), _trained(gramlet.NgramModel, order=1)]
    ),
    "charagram": lambda: gramlet.Charagram.train(paraphrases()[::6], dim=6),
    "paragram": lambda: gramlet.Charagram.train(paraphrases(), method="paragram", dim=6),
    "char-lstm": lambda: gramlet.Charagram.train(paraphrases(), method="char-lstm", dim=4),
    "static": lambda: gramlet.load(gramlet.sample.STATIC).compress(dim=4),
    "static-quantised": lambda: gramlet.load(gramlet.sample.STATIC).compress(
        dim=4, subvector_width=2
    ),
    "static-float16": lambda: gramlet.load(gramlet.sample.STATIC),
    "spelling-index": lambda: gramlet.TextIndex(
        [
            {"id": f"n{row}", "name": name}
            for row, name in enumerate(["", *TOPICS["fruit"], "apple"])
        ],
        id_column="id",
    ),
    "charagram-compressed": lambda: RECIPES["charagram"]().compress(max_rows=50),
    "ngram-packed": lambda: _trained(gramlet.NgramModel, order=3).compress(),
    "ngram-packed-exact": lambda: _trained(gramlet.NgramModel, order=3).compress(quantize=False),
    "phrases-linked": _linked_phrases,
    "gensim-vectors": _keyed_vectors,
    "gensim-documents": _gensim_documents,
    "tagger": lambda: gramlet.Tagger.train(tagged_sentences(10), dim=4, hidden_units=3),
}
_QUESTIONS = {
    "tag_batch": lambda model: model.tag_batch(TEXTS),
    "labels": lambda model: model.labels,
    "predict_batch": lambda model: model.predict_batch(TEXTS[:3], k=2),
    "_values": lambda model: model.predict_batch(TEXTS),
    "embed": lambda model: model.embed(TEXTS).tolist(),
    "words": lambda model: model.words,
    "vectors": lambda model: model.vectors[:3].tolist(),
    "score_batch": lambda model: model.score_batch(TEXTS),
    "next": lambda model: model.next("apple", k=2),
    "complete": lambda model: model.complete(None, "is a", "fruit", k=3),
    "senses": lambda model: model.senses("apple").tolist(),
    "join": lambda model: model.join(TEXTS),
    "texts": lambda model: [model.texts, model.similar_batch(TEXTS, k=2)],
    "history": lambda model: model.history[-1:],
}


def answers(model, questions=None):
    """Return a model's answers to the named questions, by default all that it can answer."""
    able = [name for name in _QUESTIONS if hasattr(type(model), name)]
    if "_values" in able:  # A regressor's `predict_batch` takes no k.
        able.remove("predict_batch")
    questions = questions or able
    return {name: _QUESTIONS[name](model) for name in questions}


if __name__ == "__main__":
    from gramlet.formats.native import VERSION

    for name, recipe in RECIPES.items():
        if not (path := FOLDER / f"version-{VERSION}" / f"{name}.gramlet").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            recipe().save(path)
            results = json.dumps(answers(gramlet.load(path)), ensure_ascii=False)
            path.with_suffix(".json").write_text(results + "\n", "utf-8")
