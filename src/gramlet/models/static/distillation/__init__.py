"""Distillation: fitting a static embedding, the student, to a teacher's vectors of many texts.

Start at `job.py`. `passages` samples the corpus, `teacher` runs the transformer, `tokens` chooses
the student's vocabulary, and `fitting` solves for its rows.
"""
