"""`@gk.pipeline`: record a function's launches once, then replay them."""

from .pipeline import Pipeline, pipeline

__all__ = ["Pipeline", "pipeline"]
