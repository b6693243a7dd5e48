"""numpy's advanced indices, as arrays of ints that broadcast together."""

from __future__ import annotations

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from glkernel import Array, asarray, kernel, thread
from glkernel._algorithms.views import Shape
from glkernel._api.array import as_passed, passed_dtype

from ._compaction import flatnonzero

_ALL = slice(None)


def index_arrays(indices: Any, shape: Shape) -> tuple[tuple[Any, ...], Shape]:
    """An array or an int for each of the first axes of `shape`, and the shape that they select.

    That is their common shape, followed by the other axes. The host's indices are checked here, and a
    device's are left to the kernel that reads them.
    """
    items, are_apart = _for_each_axis(indices if isinstance(indices, tuple) else (indices,), shape)
    advanced = [axis for axis, item in enumerate(items) if not isinstance(item, slice)]
    common = _common_shape(
        [items[axis].shape if not isinstance(items[axis], int) else () for axis in advanced]
    )
    for axis in advanced:
        _require_inside(items[axis], axis, shape[axis], 0 not in common)
    # As in numpy, the arrays' axes come first if something parts them, and otherwise stand in their place.
    first = 0 if are_apart or not advanced else advanced[0]
    runs = {axis: np.arange(shape[axis])[item] for axis, item in enumerate(items) if isinstance(item, slice)}
    lengths = [len(run) for run in runs.values()]
    after = len(runs) - first
    for axis in advanced if after else ():
        if not isinstance(items[axis], int):
            items[axis] = items[axis].reshape((*items[axis].shape, *[1] * after))
    for number, (axis, run) in enumerate(runs.items()):
        items[axis] = run.reshape(-1, *[1] * (len(runs) - 1 - number + len(common) * (number < first)))
    selected = (*lengths[:first], *common, *lengths[first:], *shape[len(items) :])
    if 0 in selected:
        return (), selected
    return tuple(item if isinstance(item, int) else asarray(item) for item in items), selected


def _for_each_axis(given: tuple[Any, ...], shape: Shape) -> tuple[list[Any], bool]:
    """Slices, ints and arrays of ints, less whole axes at the end. Also whether slices part the others."""
    items: list[Any] = [item if item is ... or isinstance(item, slice) else _as_index(item) for item in given]
    used = sum(item.ndim if _is_mask(item) else item is not ... for item in items)
    if sum(item is ... for item in items) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if used > len(shape):
        raise IndexError(f"too many indices: the array is {len(shape)}-dimensional, but {used} were indexed")
    expanded: list[Any] = []
    for item in items:
        if _is_mask(item):
            expanded += _nonzero(item, shape[len(expanded) :][: item.ndim])
        else:
            expanded += [_ALL] * (len(shape) - used) if item is ... else [item]
    while expanded and isinstance(expanded[-1], slice) and expanded[-1] == _ALL:
        expanded.pop()
    advanced = [at for at, item in enumerate(items) if item is not ... and not isinstance(item, slice)]
    return expanded, bool(advanced) and advanced[-1] - advanced[0] >= len(advanced)


def _as_index(item: Any) -> Any:
    if isinstance(item, int) and not isinstance(item, bool):
        return item
    array = np.zeros(0, object) if item is None else as_passed(item)
    if isinstance(item, list | tuple | range) and array.size == 0:
        return np.zeros(array.shape, np.int32)
    if passed_dtype(array).kind not in ("biu" if array.ndim else "iu"):
        found = repr(item) if item is None or np.isscalar(item) else f"an array of {array.dtype}"
        raise IndexError(f"an index must be an int, a slice, '...' or an array of ints or bools, not {found}")
    return array


def _is_mask(item: Any) -> bool:
    return isinstance(item, Array | np.ndarray) and item.dtype == np.bool_


def _nonzero(mask: Any, extents: Shape) -> list[Any]:
    if mask.shape != extents:
        raise IndexError(
            f"a boolean index of shape {mask.shape} does not match the axes {extents} that it indexes"
        )
    if not isinstance(mask, Array):
        return list(np.nonzero(mask))
    flat = flatnonzero(mask)
    return [
        _coordinate.launch(flat, math.prod(extents[axis + 1 :]), extent)
        for axis, extent in enumerate(extents)
    ]


@kernel
def _coordinate(flat: Any, stride: int, extent: int) -> Any:
    return flat[thread.x] // stride % extent


def _common_shape(shapes: list[Shape]) -> Shape:
    """As `np.broadcast_shapes`, which would tie an exported pipeline to its example's sizes."""
    common = []
    for extents in zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1):
        longest = extents[0]
        for extent in extents[1:]:
            if extent != longest and extent != 1:
                if longest != 1:
                    listed = " ".join(map(str, shapes))
                    raise IndexError(f"index arrays of shapes {listed} cannot be broadcast together")
                longest = extent
        common.append(longest)
    return tuple(common[::-1])


def _require_inside(index: Any, axis: int, extent: int, is_used: bool) -> None:
    if isinstance(index, np.ndarray) or type(index) is int:  # and not a pipeline's scalar
        if np.size(index) and (is_used or not np.ndim(index)):
            for stray in (int(np.max(index)), int(np.min(index))):
                if not -extent <= stray < extent:
                    raise IndexError(f"index {stray} is out of bounds for axis {axis} with size {extent}")
    elif is_used and extent == 0:
        raise IndexError(f"every index is out of bounds for axis {axis} with size 0")
