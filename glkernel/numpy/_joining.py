"""Joining arrays, which fuses, and splitting one into views."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel._api.array import Array

from . import _graph as graph
from . import _views as views
from ._array import ndarray, read, result
from ._conversion import asarray, shared
from ._creation import new_shape
from ._dtypes import as_dtype, promoted
from ._fusion import evaluate
from ._nodes import LazyNode, Shape
from ._operands import classify_all, converted
from ._shapes import sliced
from ._ufuncs import deliver

__all__ = [
    "append", "array_split", "block", "column_stack", "concat", "concatenate", "dsplit", "dstack", "hsplit",
    "hstack", "split", "stack", "unstack", "vsplit", "vstack",
]  # fmt: skip

#: So many arrays fit in any shader. Where there are more than its square, each group is drawn apart.
_GROUP = 4


def joined(parts: Sequence[LazyNode], axis: int, ndim: int | None = None) -> LazyNode:
    """Nodes of one dtype, whose shapes differ only along `axis`.

    One with fewer than `ndim` axes is a single layer there. A view that said so would stop it from fusing.
    """
    ndim = len(parts[0].shape) if ndim is None else ndim
    parts = [part for part in parts if _as_part(part, axis, ndim)[axis] != 0] or parts[:1]
    while len(parts) > _GROUP:
        is_long = len(parts) > _GROUP**2
        parts = [joined(parts[first : first + _GROUP], axis, ndim) for first in range(0, len(parts), _GROUP)]
        for part in parts if is_long else ():
            evaluate(part)
    *starts, length = itertools.accumulate(_as_part(part, axis, ndim)[axis] for part in parts)
    shape = views.replaced(_as_part(parts[0], axis, ndim), axis, length)
    if len(parts) == 1:
        return graph.reshape(parts[0], shape)
    if 0 in shape:
        return graph.scalar(0, parts[0].dtype, shape, graph.device_for(parts))
    are_layers = tuple(len(part.shape) < ndim for part in parts)
    return graph.gather(_from_parts, shape, parts[0].dtype, parts, starts, (axis, are_layers))


def _as_part(node: LazyNode, axis: int, ndim: int) -> Shape:
    return (*node.shape[:axis], 1, *node.shape[axis:]) if len(node.shape) == ndim - 1 else node.shape


def _from_parts(index: Any, axis: int, are_layers: Any, *given: Any) -> Any:
    def element(part: Any, is_layer: bool, position: int) -> Any:
        return part((*index[:axis], *(() if is_layer else (position,)), *index[axis + 1 :]))

    parts, starts = given[: len(are_layers)], given[len(are_layers) :]
    for part, is_layer, start in zip(parts[:0:-1], are_layers[:0:-1], starts[::-1]):  # noqa: B905
        if index[axis] >= start:
            return element(part, is_layer, index[axis] - start)
    return element(parts[0], are_layers[0], index[axis])


def members(arrays: Any) -> Any:
    """A sequence of arrays, or the rows of one array, which iterating over it might download."""
    return unstack(arrays) if isinstance(arrays, Array) else arrays


def _parts(arrays: Any, dtype: DTypeLike | None, casting: Any, verb: str) -> list[LazyNode]:
    """In one dtype."""
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"arrays to {verb} must be passed as a sequence, such as a list or a tuple")
    if not len(arrays):
        raise ValueError(f"need at least one array to {verb}")
    operands, kinds = classify_all(members(arrays), as_arrays=True)
    wanted = promoted(*{id(kind): kind for kind in kinds}.values()) if dtype is None else as_dtype(dtype)
    for kind in kinds if dtype is not None else ():
        if not np.can_cast(own := promoted(kind), wanted, casting):
            raise TypeError(f"Cannot cast array data from {own!r} to {wanted!r} by the rule {casting!r}")
    return converted(operands, kinds, [wanted] * len(kinds))


def _concatenated(parts: Sequence[LazyNode], axis: int | None, least: int = 0) -> LazyNode:
    """A part that has one axis fewer than the `least` is a layer."""
    if axis is None:
        return joined([read(asarray(part).reshape(-1)) for part in parts], 0)
    shapes = [_as_part(part, axis, least) for part in parts]
    first = shapes[0]
    if not first:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = views.axis_number(axis, len(first))
    for number, shape in enumerate(shapes):
        if len(shape) != len(first) or views.replaced(shape, axis, first[axis]) != first:
            raise ValueError(
                f"the shapes may differ only along axis {axis}, but the array at index 0 has "
                f"{views.show(first)} and that at index {number} has {views.show(shape)}"
            )
    return joined(parts, axis, len(first))


def _delivered(node: LazyNode, out: Any, casting: Any) -> Any:
    if out is not None and np.shape(out) != node.shape:
        raise ValueError("Output array is the wrong shape")
    return deliver(node, out, casting=casting)


def concat(
    arrays: Any, /, axis: int | None = 0, out: Any = None, *, dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Any:  # fmt: skip
    """The arrays one after another along an axis that they have, or flattened if that is None."""
    return _delivered(_concatenated(_parts(arrays, dtype, casting, "concatenate"), axis), out, casting)


concatenate = concat


def stack(
    arrays: Any, axis: int = 0, out: Any = None, *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Any:
    """Arrays of one shape, along a new axis."""
    parts = _parts(arrays, dtype, casting, "stack")
    shape = parts[0].shape
    if any(part.shape != shape for part in parts):
        raise ValueError("all input arrays must have the same shape")
    axis = views.axis_number(axis, len(shape) + 1)
    new_shape((1, *shape))
    return _delivered(joined(parts, axis, len(shape) + 1), out, casting)


def _with_rank(node: LazyNode, ndim: int) -> LazyNode:
    shape: Shape = (*[1] * (ndim - len(node.shape)), *node.shape)
    return graph.reshape(node, shape)


def vstack(arrays: Any, /, *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> ndarray:
    """Joined along the first axis, with vectors as rows."""
    parts = [_with_rank(part, 1) for part in _parts(arrays, dtype, casting, "stack")]
    return result(_concatenated(parts, 0, 2))


def hstack(arrays: Any, /, *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> ndarray:
    """Joined along the second axis, or along the only one of vectors."""
    parts = [_with_rank(part, 1) for part in _parts(arrays, dtype, casting, "stack")]
    return result(_concatenated(parts, int(len(parts[0].shape) > 1)))


def dstack(arrays: Any, /) -> ndarray:
    """Joined along the third axis."""
    return result(_concatenated([_with_rank(part, 2) for part in _parts(arrays, None, None, "stack")], 2, 3))


def column_stack(arrays: Any, /) -> ndarray:
    """Joined along the second axis, with vectors as columns."""
    parts = [_with_rank(part, 1) for part in _parts(arrays, None, None, "stack")]
    return result(_concatenated(parts, 1, 2))


def append(x: Any, /, values: Any, axis: int | None = None) -> Any:
    """A new array with `values` after the elements of `x`."""
    return concat([x, values], axis)


def block(arrays: Any) -> ndarray:
    """Nested lists of blocks as one array. The innermost lists run along the last axis."""
    level, depth = [arrays], 0
    while all(isinstance(item, list) for item in level):
        if not all(level):
            raise ValueError("a list of blocks cannot be empty")
        level, depth = [item for items in level for item in items], depth + 1
    if any(isinstance(item, tuple) for item in level):
        raise TypeError("only lists can be used to arrange blocks, and not tuples")
    if any(isinstance(item, list) for item in level):
        raise ValueError("List depths are mismatched.")
    parts = _parts(level, None, None, "join")
    ndim, remaining = max(depth, *[len(part.shape) for part in parts]), iter(parts)

    def assembled(items: Any, axis: int) -> LazyNode:
        if axis == 0:
            return _with_rank(next(remaining), ndim)
        return _concatenated([assembled(item, axis + 1) for item in items], axis)

    return result(assembled(arrays, -depth))


def unstack(x: Any, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    """A view for each index along `axis`."""
    array = shared(x)
    axis = views.axis_number(axis, array.ndim)
    return tuple(array[(*[slice(None)] * axis, index)] for index in range(array.shape[axis]))


def array_split(x: Any, /, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Views that are cut at these indices, or so many of them, of which the first may be longer by one."""
    array = shared(x)
    axis = views.axis_number(axis, array.ndim)
    if np.ndim(indices_or_sections):
        cuts = list(indices_or_sections)
    elif (count := int(indices_or_sections)) <= 0:
        raise ValueError("number sections must be larger than 0.")
    else:
        each, extra = divmod(array.shape[axis], count)
        cuts = [number * each + min(number, extra) for number in range(1, count)]
    return [sliced(array, axis, slice(*ends)) for ends in itertools.pairwise([None, *cuts, None])]


def split(x: Any, /, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """As `array_split`, but a number of sections must divide the length."""
    array = shared(x)
    if not np.ndim(indices_or_sections) and array.shape[axis] % int(indices_or_sections):
        raise ValueError("array split does not result in an equal division")
    return array_split(array, indices_or_sections, axis)


def vsplit(x: Any, /, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the first axis of two or more."""
    return split(_of_rank(x, 2, "vsplit"), indices_or_sections, 0)


def hsplit(x: Any, /, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the second axis, or along the only one of a vector."""
    array = _of_rank(x, 1, "hsplit")
    return split(array, indices_or_sections, int(array.ndim > 1))


def dsplit(x: Any, /, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the third axis."""
    return split(_of_rank(x, 3, "dsplit"), indices_or_sections, 2)


def _of_rank(x: Any, least: int, function: str) -> ndarray:
    array = shared(x)
    if array.ndim < least:
        raise ValueError(f"{function} only works on arrays of {least} or more dimensions")
    return array
