"""Paragraph vectors (Le and Mikolov 2014)."""
