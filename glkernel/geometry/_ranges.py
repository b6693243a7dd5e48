"""Ranges of different lengths, laid end to end."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


def expand(starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """Every pair `(i, value)` with `starts[i] <= value < stops[i]`, as two arrays."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + np.repeat(stops - np.cumsum(lengths), lengths)
