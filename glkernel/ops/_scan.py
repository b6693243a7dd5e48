"""`cumsum`."""

from __future__ import annotations

from numpy.typing import ArrayLike, DTypeLike

from glkernel import Array
from glkernel._algorithms.elements import as_dtype, full, is_wide
from glkernel._algorithms.operators import operator
from glkernel._algorithms.scan import scan

from ._arguments import operation, refuse_out
from ._axes import along, replaced_axis
from ._dtypes import summands


@operation
def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: None = None) -> Array:
    """Running totals along `axis`, or along the flattened array, like `numpy.cumsum`.

    The dtypes are those of `sum`, and so is the OverflowError. Floats are added as a tree, so they round
    differently from numpy's, and less.
    """
    refuse_out(out)
    array, accumulator, result = summands(a, dtype)
    view = along(array, axis)
    shape = replaced_axis(array.shape, axis, view.shape[1])
    if array.size == 0:
        return full(shape, 0, result)
    if is_wide(accumulator):
        view = as_dtype(view, accumulator)
    return as_dtype(scan(operator("add", view.dtype), view, checked=True), result).reshape(shape)
