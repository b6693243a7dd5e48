"""Measures a kernel's launch geometries on a device, and remembers the fastest."""

from .report import TuningReport
from .search import tune
from .store import stored_options

__all__ = ["TuningReport", "stored_options", "tune"]
