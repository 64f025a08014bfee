"""Static embeddings: a pretrained row for each piece of a word, and a text's mean of them.

Start at `model.py`. The parameters and arithmetic are in `embedding/static.py`, since other
families build on them.
"""
