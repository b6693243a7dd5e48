"""Cooperative groups. As in numba, the only group is the whole grid."""

from __future__ import annotations

from ._names import GridGroup, this_grid

__all__ = ["GridGroup", "this_grid"]
