"""`gk.export` and `gk.Module`: kernels and pipelines as an ES module."""

from .module import Module, export, script

__all__ = ["Module", "export", "script"]
