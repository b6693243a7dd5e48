"""`scatter_add`. Each addition gets a flat target and a value, and `scatter` finds every element's total."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glkernel import Array, kernel, thread
from glkernel._algorithms.elements import FLOAT_EXACT, copy_as, full, is_wide
from glkernel._algorithms.operators import operator, require_fit
from glkernel._algorithms.scatter import scatter
from glkernel._algorithms.views import Shape
from glkernel._api.array import as_passed, passed_dtype

from ._arguments import operation
from ._dtypes import accumulator, names_width, upload
from ._indices import index_arrays

_KINDS = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


def _unravelled(shape: Shape) -> list[int]:
    """The position in `shape` of the thread of a 1-d launch."""
    quotients = [thread.x // math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return [quotients[axis] % shape[axis] if axis else quotients[0] for axis in range(len(shape))]


def _ravelled(position: Any, shape: Shape) -> int:
    flat = 0
    for i, extent in zip(position, shape, strict=True):
        flat = flat * extent + i
    return flat


def _inside(i: Any, extent: int) -> int:
    if not -extent <= i < extent:
        raise IndexError(f"index {i} is out of bounds for an axis of size {extent}")
    return int(np.int32(i)) + (extent if i < 0 else 0)


def _broadcast(a: Any, position: list[int]) -> Any:
    """The element of an array, or the number, that broadcasting puts at `position`."""
    if not isinstance(a, np.ndarray):
        return a
    skipped = len(position) - a.ndim
    return a[tuple([min(position[skipped + axis], a.shape[axis] - 1) for axis in range(a.ndim)])]


@kernel
def _targets(indices: tuple[Any, ...], extents: Shape, selected: Shape) -> int:
    """`extents` is the array's shape. Its axes that have no index are the last ones of `selected`."""
    position = _unravelled(selected)
    shared = len(selected) - (len(extents) - len(indices))
    chosen = [
        _inside(_broadcast(index, position[:shared]), n) for index, n in zip(indices, extents, strict=False)
    ]
    return _ravelled(chosen + position[shared:], extents)


def _addend(values: Any, selected: Shape, cast: Any) -> Any:
    return cast(_broadcast(values, _unravelled(selected)))


def _updated(a: Any, totals: Any, factor: Any, cast: Any) -> Any:
    """Ints are added up in 64 bits, and the totals may be counts of one `factor`."""
    old, total = a[thread.index], totals[_ravelled(thread.index, thread.shape)]
    if a.dtype.kind in "fc":
        return old if total == 0 else cast(old + total)
    wide: Any = np.uint64 if cast is np.uint64 else np.int64
    new = wide(old) + wide(total) * wide(_broadcast(factor, []))
    if cast is np.int32:
        require_fit(-(2**31) <= new < 2**31)
    return cast(new)


#: By whether the array is wide, when a scalar must keep its bits.
_ADDEND, _UPDATED = (
    [kernel(function, static="cast"), kernel(function, static="cast", precision="full")]
    for function in (_addend, _updated)
)


@operation
def scatter_add(a: ArrayLike, indices: Any, values: ArrayLike, /) -> Array:
    """A new array, as `numpy.add.at(a, indices, values)` would leave `a`.

    `indices` is an array of ints or bools, an int, a slice, or a tuple of those. An index out of range
    raises IndexError, at the latest when the result is read. `values` broadcast to the shape of
    `a[indices]`, and cannot be of a higher kind than `a`, as floats are beside ints.
    """
    array = upload(a, names_width(a, values))
    dtype, wide = array.dtype, is_wide(array.dtype)
    is_number = isinstance(values, int | float | complex | np.number | np.bool_)
    addends: Any = values if is_number else upload(values, wide)
    kind = np.dtype(values.__class__).kind if is_number else passed_dtype(as_passed(addends)).kind
    if kind not in _KINDS[dtype.kind] and (is_number or addends.size):
        given = values.__class__.__name__ if is_number else addends.dtype
        raise TypeError(f"scatter_add cannot add {given} values to an array of {dtype}: convert one of them")
    arrays, selected = index_arrays(indices, array.shape)
    _require_broadcast(shape := () if is_number else addends.shape, selected)
    count = math.prod(selected)
    if count == 0:
        return copy_as(array, dtype)
    targets = _targets.launch(arrays, array.shape, selected, shape=count)
    if dtype.kind in "biu" and not shape and count <= FLOAT_EXACT:  # Only floats can be drawn as points.
        factor, terms = addends, full((count,), 1, np.float32)
    else:
        factor, terms = 1, _ADDEND[wide].launch(addends, selected, accumulator(dtype).type, shape=count)
    totals = scatter(operator("add", terms.dtype), targets, terms, array.size)
    result: Array = _UPDATED[wide].launch(array, totals, factor, dtype.type, shape=array.shape)
    return result


def _require_broadcast(shape: Shape, selected: Shape) -> None:
    pairs = zip(shape[::-1], selected[::-1], strict=False)
    if len(shape) > len(selected) or not all(own == wanted or own == 1 for own, wanted in pairs):
        raise ValueError(f"values of shape {shape} do not broadcast to the shape {selected} of a[indices]")
