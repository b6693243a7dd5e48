"""`flatnonzero` and `compress`."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array, asarray
from glkernel._algorithms.compaction import Nonzeros, last_element
from glkernel._algorithms.elements import as_dtype, full, take

from ._arguments import operation, refuse_out
from ._axes import along, replaced_axis
from ._dtypes import names_width, upload


@operation
def flatnonzero(a: ArrayLike) -> Array:
    """The ascending int32 indices of the nonzero elements of the flattened array, like numpy's.

    It reads their count back from the device, so it cannot be recorded in a pipeline.
    """
    return as_dtype(Nonzeros(asarray(a)).indices(), np.int32)


@operation
def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: None = None) -> Array:
    """The slices of `a` along `axis` where `condition` is true, in order, like `numpy.compress`.

    It reads their count back from the device, so it cannot be recorded in a pipeline.
    """
    refuse_out(out)
    wide = names_width(condition, a)
    flags, array = upload(condition, wide), upload(a, wide)
    if flags.ndim != 1:
        raise ValueError(f"condition must be a 1-d array, not one of shape {flags.shape}")
    view = along(array, axis)
    length = view.shape[1]
    indices = Nonzeros(flags).indices()
    if flags.size > length and indices.size:
        last = last_element(indices)
        if last >= length:
            raise IndexError(f"condition is true at index {last}, but the axis has only {length} elements")
    shape = replaced_axis(array.shape, axis, indices.size)
    if 0 in shape:
        return full(shape, 0, array.dtype)
    return take(view, indices).reshape(shape)
