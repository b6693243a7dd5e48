"""`sort` and `argsort`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array
from glkernel._algorithms.elements import as_dtype, copy_as, full
from glkernel._algorithms.sort import sort as sort_view
from glkernel._algorithms.sort import stable_order, stable_sort

from ._arguments import operation
from ._axes import along, check_as_numpy, replaced_axis
from ._dtypes import ordered


def _check_options(kind: Any, order: Any) -> None:
    np.sort(np.zeros(0), kind=kind, order=order)


@operation
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
) -> Array:
    """A sorted copy along `axis`, with NaN last, like `numpy.sort`.

    -0.0 and 0.0 are equal. They keep their order only with `stable=True` or `kind="stable"`.
    """
    _check_options(kind, order)
    array = ordered(a, "sort")
    check_as_numpy(np.sort, array.shape, axis)
    view = along(array, axis)
    shape = replaced_axis(array.shape, axis, view.shape[1])
    if array.size == 0:
        return full(shape, 0, array.dtype)
    if view.shape[1] == 1:  # A sort with nothing to do would give back the caller's own array.
        return copy_as(view, array.dtype).reshape(shape)
    if array.dtype.kind == "f" and (stable or kind in ("stable", "mergesort")):
        return stable_sort(view)[0].reshape(shape)
    return sort_view(view).reshape(shape)


@operation
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
) -> Array:
    """The int32 indices that sort `a` along `axis`, like `numpy.argsort`. It is always stable."""
    _check_options(kind, order)
    array = ordered(a, "argsort")
    view = along(array, axis)
    shape = replaced_axis(array.shape, axis, view.shape[1])
    if array.size == 0:
        return full(shape, 0, np.int32)
    return as_dtype(stable_order(view), np.int32).reshape(shape)
