"""Whole-array operations on the device, with numpy's signatures and results.

Each takes numpy arrays or `glkernel.Array` and returns `glkernel.Array`. As in any kernel, numpy input
becomes float32 or int32, and an integer result that does not fit raises OverflowError. With `dtype=`, or a
`glkernel.Array` of another dtype such as float64, nothing is narrowed and results have numpy's dtypes.
Indices and counts are always int32.
"""

from ._compaction import compress, flatnonzero
from ._counting import bincount
from ._extremes import argmax, argmin, max, min
from ._histogram import histogram
from ._matmul import matmul
from ._scan import cumsum
from ._scatter import scatter_add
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
    "scatter_add",
    "sort",
    "sum",
]
