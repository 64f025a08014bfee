"""Evaluations, one task to a module."""
