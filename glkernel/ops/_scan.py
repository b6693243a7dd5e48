"""`cumsum`."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glkernel import Array, asarray
from glkernel._algorithms.elements import full
from glkernel._algorithms.operators import operator
from glkernel._algorithms.scan import scan

from ._arguments import operation, refuse_out, summands
from ._axes import along, replaced_axis


@operation
def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: None = None) -> Array:
    """Running totals along `axis`, or along the flattened array, like `numpy.cumsum`.

    Integers and bools give int32; a total that does not fit raises OverflowError, at the latest when
    the result is read. Floats are added as a tree, so they round differently from numpy's, and less.
    """
    refuse_out(out)
    array = summands(asarray(a), dtype)
    view = along(array, axis)
    shape = replaced_axis(array.shape, axis, view.shape[1])
    if array.size == 0:
        return full(shape, 0, np.float32 if array.dtype == np.float32 else np.int32)
    return scan(operator("add", view.dtype), view, checked=True).reshape(shape)
