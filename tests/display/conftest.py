import pytest

from gramlet import Classifier


@pytest.fixture(scope="session")
def marked():
    """Labels that HTML, Markdown, MathJax or matplotlib would read as their own."""
    return ["<img src=x onerror=alert(1)>", r"$\nosuch{x}$ & $5", "**a**_[b](c)`d`"]


@pytest.fixture(scope="session")
def marked_model(marked):
    return Classifier.train(["apple", "iron", "judo"] * 5, labels=marked * 5, threads=1)
