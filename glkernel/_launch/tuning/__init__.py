"""Measures a kernel's launch geometries on a device, and stores the fastest in the tuning cache."""

from .report import TuningReport
from .search import tune

__all__ = ["TuningReport", "tune"]
