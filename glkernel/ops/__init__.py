"""Whole-array operations on the device, with numpy's signatures and results.

Each takes numpy arrays or `glkernel.Array` and returns `glkernel.Array`. As in any kernel, floats are
float32 and integers are int32. An integer result that does not fit raises OverflowError.
"""

from ._compaction import compress, flatnonzero
from ._counting import bincount
from ._extremes import argmax, argmin, max, min
from ._histogram import histogram
from ._matmul import matmul
from ._scan import cumsum
from ._sort import argsort, sort
from ._sums import mean, sum

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "bincount",
    "compress",
    "cumsum",
    "flatnonzero",
    "histogram",
    "matmul",
    "max",
    "mean",
    "min",
    "sort",
    "sum",
]
