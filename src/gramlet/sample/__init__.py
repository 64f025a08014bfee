"""Customer-support messages for the demo, in fastText's format: 400 to train on and 100 to test.

Half are English and half unsegmented Chinese, spread evenly over five labels: billing, delivery,
account, returns and technical. They are model-written and model-labelled, so they show how
gramlet is used and say nothing about its accuracy on real messages.
"""

from pathlib import Path

TRAIN = Path(__file__).with_name("train.txt")
"""The messages to train on."""
TEST = Path(__file__).with_name("test.txt")
"""The messages to test on."""
STATIC = Path(__file__).with_name("static.gramlet")
"""A static embedding of the English messages' words. It is far too small for any real use."""


def english() -> list[str]:
    """Return the English messages of `TRAIN`, without their labels."""
    messages = (line.split(" ", 1)[1] for line in TRAIN.read_text("utf-8").splitlines())
    return [message for message in messages if message.isascii()]
