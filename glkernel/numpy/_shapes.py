"""The functions that give views: other shapes, and other orders of the axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glkernel._api.array import resolve_shape
from glkernel._api.symbols import example_of

from . import _graph as graph
from . import _views as views
from ._array import Reshape, array_of, lacking, ndarray, read, reshapes_in_place, view_of
from ._conversion import asarray

__all__ = ["permute_dims", "reshape", "transpose"]


def reshape(x: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> ndarray:
    """The same elements in another shape: a view wherever numpy's is, and else a copy."""
    array, wanted = asarray(x), list(views.as_shape(shape))
    if order == "F":
        return transpose(reshape(transpose(array), wanted[::-1], copy=copy))
    if order != "C":
        lacking(f"order={order!r}")
    examples = [example_of(length) for length in wanted]
    try:
        resolve_shape(tuple(map(example_of, array.shape)), examples)
    except ValueError:
        raise ValueError(
            f"cannot reshape array of size {array.size} into shape {views.show(tuple(wanted))}"
        ) from None
    if -1 in examples:
        axis = examples.index(-1)
        wanted[axis] = (
            array.size if len(wanted) == 1 else array.size // math.prod(wanted[:axis] + wanted[axis + 1 :])
        )
    new = tuple(wanted)
    if not copy and (index_map := views.squeezed_to(array.shape, new)):
        return view_of(array, index_map)
    if not copy and reshapes_in_place(array, new):
        return view_of(array, Reshape(new))
    if copy is False:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return array_of(graph.reshape(read(array), new))


def transpose(x: Any, /, axes: Sequence[int] | None = None) -> ndarray:
    """A view with the axes in this order, or reversed."""
    array = asarray(x)
    if axes is not None and len(axes) != array.ndim:
        raise ValueError("axes don't match array")
    order = range(array.ndim)[::-1] if axes is None else views.axis_numbers(tuple(axes), array.ndim)
    return view_of(array, views.permuted(array.shape, order))


permute_dims = transpose
