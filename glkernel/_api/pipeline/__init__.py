"""`@gk.pipeline`: record a function's launches once, then replay them."""

from .decorator import Pipeline, pipeline

__all__ = ["Pipeline", "pipeline"]
