"""Traces one launch for all its threads at once, and draws its stores, atomics and checks."""
