"""Reproduce published tables."""

from benchmarks.measure import main
from benchmarks.papers import chinese, cooking

main(__doc__, {"cooking": cooking.tutorial, "chinese": chinese.comparison})
