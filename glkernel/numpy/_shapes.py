"""The functions that give views: other shapes, and other orders of the axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glkernel._api.array import resolve_shape
from glkernel._api.symbols import example_of

from . import _graph as graph
from . import _views as views
from ._array import array_of, is_contiguous, lacking, ndarray, read, reshapes_in_place, view_of
from ._conversion import shared
from ._creation import new_shape
from ._nodes import Shape
from ._steps import Reshape

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes", "broadcast_to",
    "expand_dims", "flip", "fliplr", "flipud", "matrix_transpose", "moveaxis", "permute_dims", "ravel",
    "reshape", "rollaxis", "rot90", "squeeze", "swapaxes", "transpose",
]  # fmt: skip

_WHOLE = slice(None)


def reshape(x: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> ndarray:
    """The same elements in another shape: a view wherever numpy's is, and else a copy."""
    array, wanted = shared(x), list(views.as_shape(shape))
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
    array = shared(x)
    if axes is not None and len(axes) != array.ndim:
        raise ValueError("axes don't match array")
    order = range(array.ndim)[::-1] if axes is None else views.axis_numbers(tuple(axes), array.ndim)
    return view_of(array, views.permuted(array.shape, order))


permute_dims = transpose


def ravel(x: Any, /, order: str = "C") -> ndarray:
    """With one axis: a view if the elements lie next to each other in that order, and else a copy."""
    array = transpose(x) if order == "F" else shared(x)
    is_view = is_contiguous(array)
    is_in_order = order == "F" or (is_view and order in ("A", "K"))
    return reshape(array, -1, "C" if is_in_order else order, copy=not is_view or None)


def sliced(array: ndarray, axis: int, item: Any) -> ndarray:
    """A view with a slice, an int or None at one axis."""
    items = [*[_WHOLE] * axis, item, *[_WHOLE] * (array.ndim - axis - (item is not None))]
    return view_of(array, views.sliced(array.shape, items))


def matrix_transpose(x: Any, /) -> ndarray:
    """A view with the last two axes exchanged."""
    array = shared(x)
    if array.ndim < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it is {array.ndim}")
    return swapaxes(array, -1, -2)


def swapaxes(x: Any, /, axis1: int, axis2: int) -> ndarray:
    """A view with two axes exchanged."""
    array = shared(x)
    order = list(range(array.ndim))
    first, second = views.axis_number(axis1, array.ndim), views.axis_number(axis2, array.ndim)
    order[first], order[second] = second, first
    return transpose(array, order)


def moveaxis(x: Any, /, source: int | Sequence[int], destination: int | Sequence[int]) -> ndarray:
    """A view with some axes in new places, and the others in their old order."""
    array = shared(x)
    old, new = views.axis_numbers(source, array.ndim), views.axis_numbers(destination, array.ndim)
    if len(old) != len(new):
        raise ValueError("`source` and `destination` arguments must have the same number of elements")
    moved, others = dict(zip(new, old, strict=True)), (axis for axis in range(array.ndim) if axis not in old)
    return transpose(array, [moved[axis] if axis in moved else next(others) for axis in range(array.ndim)])


def rollaxis(x: Any, /, axis: int, start: int = 0) -> ndarray:
    """A view with `axis` moved to just before the axis `start`."""
    array = shared(x)
    axis = views.axis_number(axis, array.ndim)
    start = start if start == array.ndim else views.axis_number(start, array.ndim)
    return moveaxis(array, axis, start - (axis < start))


def expand_dims(x: Any, /, axis: int | Sequence[int] = 0) -> ndarray:
    """A view with an axis of one element at each of these places in the result."""
    array = shared(x)
    ndim = array.ndim + (len(axis) if isinstance(axis, Sequence) else 1)
    added = views.axis_numbers(axis, ndim)
    index_map = views.sliced(array.shape, [None if one in added else _WHOLE for one in range(ndim)])
    new_shape(index_map.shape)
    return view_of(array, index_map)


def squeeze(x: Any, /, axis: int | Sequence[int] | None = None) -> ndarray:
    """A view without these axes of one element, or without any."""
    array = shared(x)
    if not array.ndim and type(axis) is int and axis in (0, -1):
        return array
    named = views.axis_numbers(axis, array.ndim)
    dropped = [one for one in named if array.shape[one] == 1]
    if axis is not None and len(dropped) < len(named):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    items = [0 if one in dropped else _WHOLE for one in range(array.ndim)]
    return view_of(array, views.sliced(array.shape, items))


def _at_least(arrays: Sequence[Any], additions: Sequence[tuple[int, ...]]) -> Any:
    """`additions` has the new axes for each rank that is too low."""
    made = [
        expand_dims(array, additions[array.ndim]) if array.ndim < len(additions) else array
        for array in map(shared, arrays)
    ]
    return made[0] if len(made) == 1 else tuple(made)


def atleast_1d(*arrays: Any) -> Any:
    """Views in which a number has one axis."""
    return _at_least(arrays, [(0,)])


def atleast_2d(*arrays: Any) -> Any:
    """Views in which a number or a vector is a row."""
    return _at_least(arrays, [(0, 1), (0,)])


def atleast_3d(*arrays: Any) -> Any:
    """Views in which a vector has the shape (1, n, 1), and a matrix (m, n, 1)."""
    return _at_least(arrays, [(0, 1, 2), (0, 2), (2,)])


def flip(x: Any, /, axis: int | Sequence[int] | None = None) -> ndarray:
    """A view that runs backwards along these axes, or along all."""
    array = shared(x)
    axes = views.axis_numbers(axis, array.ndim)
    items = [slice(None, None, -1) if one in axes else _WHOLE for one in range(array.ndim)]
    return view_of(array, views.sliced(array.shape, items))


def flipud(x: Any, /) -> ndarray:
    """A view that runs backwards along the first axis."""
    return flip(x, 0)


def fliplr(x: Any, /) -> ndarray:
    """A view that runs backwards along the second axis."""
    return flip(x, 1)


def rot90(x: Any, /, k: int = 1, axes: Sequence[int] = (0, 1)) -> ndarray:
    """A view turned by `k` right angles, from the first of the axes towards the second."""
    array = shared(x)
    if len(axes) != 2:
        raise ValueError("len(axes) must be 2.")
    first, second = views.axis_numbers(tuple(axes), array.ndim)
    flipped = flip(array, [(), (second,), (first, second), (first,)][k % 4])
    return swapaxes(flipped, first, second) if k % 2 else flipped


def broadcast_shapes(*shapes: Any) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return views.broadcast_shapes(*map(new_shape, shapes))


def broadcast_to(x: Any, /, shape: Any, subok: bool = False) -> ndarray:
    """A read-only view that repeats the elements as broadcasting does."""
    array, wanted = shared(x), new_shape(shape)
    if (index_map := views.broadcast(array.shape, wanted)) is None:
        raise ValueError(f"cannot broadcast shape {views.show(array.shape)} to shape {views.show(wanted)}")
    return view_of(array, index_map, is_writable=False)


def broadcast_arrays(*arrays: Any, subok: bool = False) -> tuple[ndarray, ...]:
    """Views that have one shape. Those that repeat elements are read-only."""
    given = [shared(array) for array in arrays]
    shape = views.broadcast_shapes(*[array.shape for array in given])
    return tuple(array if array.shape == shape else broadcast_to(array, shape) for array in given)
