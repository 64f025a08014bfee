"""The commands that use the sample inside the package."""

import gramlet
from gramlet.cli.figures import write_evaluation
from gramlet.cli.output import write, write_table
from gramlet.sample import TEST, TRAIN, english

_QUESTIONS = [
    "Why is there an extra fee on my invoice?",
    "The app crashes when I open it",
    "我的快递三天没有更新了",
    "衣服太小了，想退货",
]
_WORDS = ["pasword", "退"]  # The first is misspelt.
_SENTENCES = ["I want to return my order", "order my return to want I"]


def demo() -> None:
    """Train and use models on a small English and Chinese sample.

    Example:
        gramlet demo
    """
    write("The sample: customer messages, model-written and model-labelled.\n")
    _show_classifier()
    _show_language_model()
    _show_vectors()
    write(f"\nThe sample is in {TRAIN.parent}\n")


def sample(folder: str = ".") -> None:
    """Write the files that the manual's examples use.

    Args:
        folder: Where to put them. If one of them is already there, nothing is written.

    Example:
        gramlet sample tutorial
    """
    from gramlet.sample.files import write_files

    write_table(write_files(folder).items())


def _show_classifier() -> None:
    write("\n$ gramlet train classifier train.txt -o demo.gramlet\n")
    model = gramlet.Classifier.train(TRAIN, threads=1)
    write(f"labels: {', '.join(model.labels)}\n")
    write("\n$ gramlet evaluate demo.gramlet test.txt\n")
    write_evaluation(model.evaluate(TEST))
    write("\n$ gramlet predict demo.gramlet\n")
    answers = zip(model.predict_batch(_QUESTIONS), _QUESTIONS, strict=True)
    write_table((*answer[0], question) for answer, question in answers)


def _show_vectors() -> None:
    write("\n$ gramlet train words train.txt -o words.gramlet --min-count 2\n")
    vectors = gramlet.WordVectors.train(TRAIN, min_count=2, threads=1)
    for word in _WORDS:
        write(f"$ gramlet similar words.gramlet {word}\n")
        write(" ".join(neighbour for neighbour, _ in vectors.similar(word, k=5)) + "\n")


def _show_language_model() -> None:
    write("\n$ gramlet train lm english.txt --order 2 -o lm.gramlet\n")
    model = gramlet.NgramModel.train(english(), order=2)
    write(model.summary() + "\n")
    write("\n$ gramlet score lm.gramlet\n")
    perplexities = map(model.perplexity, _SENTENCES)
    write_table(zip(model.score_batch(_SENTENCES), perplexities, _SENTENCES, strict=True))
    write("\n$ gramlet next lm.gramlet -k 3 I want\n")
    write_table(model.next("I want", k=3))
