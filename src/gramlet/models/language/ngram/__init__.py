"""Back-off n-gram language models. Start with `model.py`, and then `trie.py`, which holds n-grams.

Training is `training.py`, which calls `counting.py` and `smoothing.py`. Scoring is `scorer.py`,
whose kernels in `scoring.py` look n-grams up in our `table.py`, or in one of KenLM's two kinds
(`probing.py`, `packed.py`). Files are `storage.py`, with `importing.py` and `exporting.py`.
`compression.py` makes a model small, by `pruning.py` and `packing.py`.
"""
