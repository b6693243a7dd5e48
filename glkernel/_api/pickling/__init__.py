"""Kernels and pipelines as pickles. `format` describes what is stored."""
