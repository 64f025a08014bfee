"""Evaluations, one task to a module. Each works on any model that has the protocol it names."""
