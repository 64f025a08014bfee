"""Measurements on real data, which `$GRAMLET_DATA` points to. See docs/benchmarks.md."""
