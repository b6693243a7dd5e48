"""Spatial filters over millions of boxes or points: upload once, query often.

Coordinates are float64 and results are exact. The device decides every row that float32 can decide,
and the host decides the few that it cannot.
"""

from ._boxes import Boxes
from ._points import Points

__all__ = ["Boxes", "Points"]
