"""Compares a sample of each new shader's threads with the reference, since no driver can be trusted."""

from .points import examine_points
from .records import records_of
from .sampling import examine

__all__ = ["examine", "examine_points", "records_of"]
