"""How well predicted labels or values match the right ones.

For labels, start with `labels`, which turns a model's `answers` into an `evaluation`, at a
probability that `thresholds` may choose. `values` does the same job for a regressor.
"""
