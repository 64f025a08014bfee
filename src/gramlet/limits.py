"""The largest settings that gramlet takes, from users and from files."""

MAX_BUCKETS = 2**32 - 1
MAX_DIM = 1 << 16
MAX_NGRAM = 32
"""Characters in a character n-gram, and words in a word n-gram."""
MAX_ORDER = 20
"""Tokens in a language model's n-gram."""
MAX_THREADS = 4096
