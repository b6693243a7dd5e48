"""Indexing as functions: taking elements by index or by mask, and putting them there."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from glkernel._api.array import Array

from . import _elementwise as ew
from . import _graph as graph
from . import _views as views
from ._array import alias, array_of, lacking, ndarray, read, write
from ._conversion import asarray
from ._dtypes import BOOL, INT32, INT64, promoted
from ._indexing import in_bounds
from ._joining import joined, members
from ._nodes import LazyNode
from ._operands import cast, classify, common, convert, node_of, truth
from ._ranges import positions
from ._shapes import moveaxis, ravel, reshape, sliced
from ._ufuncs import deliver

__all__ = [
    "choose", "compress", "copyto", "delete", "extract", "insert", "put", "put_along_axis", "putmask",
    "select", "take", "take_along_axis",
]  # fmt: skip


def taken(node: LazyNode, indices: LazyNode, axis: int) -> LazyNode:
    """`indices` are int32, and within the axis."""
    shape = (*node.shape[:axis], *indices.shape, *node.shape[axis + 1 :])
    if 0 in shape:
        return graph.scalar(0, node.dtype, shape, node.device)
    return graph.gather(_taken, shape, node.dtype, [node, indices], static=(axis, axis + len(indices.shape)))


def _taken(index: Any, start: int, stop: int, source: Any, indices: Any) -> Any:
    return source((*index[:start], indices(index[start:stop]), *index[stop:]))


def taken_along(node: LazyNode, indices: LazyNode, axis: int) -> LazyNode:
    """`indices` are int32 and within the axis. Their other axes broadcast with the node's."""
    others = views.broadcast_shapes(*[views.replaced(one.shape, axis, 1) for one in (node, indices)])
    sources = [graph.broadcast(one, views.replaced(others, axis, one.shape[axis])) for one in (node, indices)]
    if 0 in (shape := sources[1].shape):
        return graph.scalar(0, node.dtype, shape, node.device)
    return graph.gather(_taken_along, shape, node.dtype, sources, static=(axis,))


def _taken_along(index: Any, axis: int, source: Any, indices: Any) -> Any:
    return source((*index[:axis], indices(index), *index[axis + 1 :]))


def _resolved(indices: Any, node: LazyNode, axis: int, mode: str = "raise") -> LazyNode:
    """The user's indices into an axis, from 0."""
    values, length = classify(indices)[0], node.shape[axis]
    if type(values) in (int, bool, float, complex):
        values = np.asarray(values)
    elif not isinstance(values, LazyNode | np.ndarray):
        values = node_of(values)
    if 0 in values.shape and (values.dtype.kind in "biu" or isinstance(indices, Sequence)):
        return graph.scalar(0, INT32, values.shape, node.device)
    if values.dtype.kind not in "biu":
        raise TypeError(f"indices must be integers, not {values.dtype}")
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    if length == 0:
        raise IndexError("cannot do a non-empty take from an empty axes.")
    if mode == "raise" and values.dtype.kind != "b":
        return in_bounds(values, length, axis, node.device)
    dtype = values.dtype if values.dtype.itemsize == 8 else promoted(INT32, values.dtype)
    wide = convert(values, values.dtype, dtype, node.device)
    if mode == "raise":
        return in_bounds(wide, length, axis, node.device)
    return cast(read(ew.remainder(wide, length) if mode == "wrap" else ew.clip(wide, 0, length - 1)), INT32)


def along(x: Any, axis: int | None) -> tuple[LazyNode, int]:
    node = node_of(x)
    node = read(reshape(node, -1)) if axis is None or not node.shape else node
    return node, views.axis_number(axis or 0, len(node.shape))


def take(x: Any, /, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    """The elements at these indices along `axis`, or of the flattened array."""
    node, axis = along(x, axis)
    return deliver(taken(node, _resolved(indices, node, axis, mode), axis), out)


def _matching(node: LazyNode, indices: Any, axis: int) -> LazyNode:
    given = asarray(indices) if isinstance(indices, Sequence) else indices
    if given.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if given.ndim != len(node.shape):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    try:
        views.broadcast_shapes(*[views.replaced(one.shape, axis, 1) for one in (node, given)])
    except ValueError:
        shapes = f"{views.show(given.shape)} and {views.show(node.shape)}"
        raise IndexError(f"shape mismatch: indices and array have the shapes {shapes}") from None
    return _resolved(given, node, axis)


def take_along_axis(x: Any, /, indices: Any, axis: int | None = -1) -> ndarray:
    """From each 1-d slice along `axis`, the elements that the matching slice of `indices` names."""
    node, axis = along(x, axis)
    return array_of(taken_along(node, _matching(node, indices, axis), axis))


def _target(x: Any, function: str) -> ndarray:
    if not isinstance(x, Array):
        lacking(f"{function} into {type(x).__name__}")
    return alias(x)


def put_along_axis(x: Any, /, indices: Any, values: Any, axis: int | None) -> None:
    """Write to the elements that `take_along_axis` reads."""
    target = _target(x, "put_along_axis")
    node, axis = along(target, axis)
    ndim, copy = len(node.shape), array_of(node)
    key = [
        positions(views.replaced((1,) * ndim, one, length), one, node.device)
        for one, length in enumerate(node.shape)
    ]
    key[axis] = _matching(node, indices, axis)
    copy[tuple(map(array_of, key))] = values
    write(target, graph.reshape(read(copy), target.shape))


def _cycled(values: LazyNode, count: int) -> LazyNode:
    """So many of the flattened values, from the first again when they run out."""
    flat = read(reshape(values, -1))
    return taken(flat, ew.remainder.node(positions((count,), 0, values.device), flat.shape[0]), 0)


def put(x: Any, /, ind: Any, v: Any, mode: str = "raise") -> None:
    """Write to these elements of the flattened array, repeating the values as often as it takes."""
    target = _target(x, "put")
    flat, values = reshape(target, -1, copy=True), node_of(v, target.dtype)
    indices = reshape(_resolved(ind, read(flat), 0, mode), -1)
    if 0 not in values.shape:
        flat[indices] = array_of(_cycled(values, indices.size))
        write(target, graph.reshape(read(flat), target.shape))


def putmask(x: Any, /, mask: Any, values: Any) -> None:
    """Where `mask` is true, write the value of the same flat index, repeating them as often as it takes."""
    target, flags = _target(x, "putmask"), asarray(truth(mask))
    if flags.size != target.size:
        raise ValueError("putmask: mask and data must be the same size")
    new = _cast_by_rule(values, target, "safe")
    if 0 not in new.shape:
        if new.shape not in ((), target.shape):
            new = graph.reshape(_cycled(new, target.size), target.shape)
        deliver(new, target, where=flags.reshape(target.shape))


def _cast_by_rule(value: Any, target: Any, casting: Any) -> LazyNode:
    kind = classify(value)[1]
    own = promoted(target.dtype, kind) if isinstance(kind, type) else kind
    if not np.can_cast(own, target.dtype, casting):
        raise TypeError(f"Cannot cast from {own!r} to {target.dtype!r} according to the rule {casting!r}")
    return node_of(value, target.dtype)


def copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    """Write `src` to the elements of `dst` where `where` is true. A numpy `dst` gets a download."""
    if not isinstance(dst, Array | np.ndarray):
        raise TypeError(f"copyto writes to an array, not to {type(dst).__name__}")
    node = _cast_by_rule(src, dst, casting)
    while len(node.shape) > dst.ndim and node.shape[0] == 1:
        node = graph.reshape(node, node.shape[1:])
    deliver(graph.broadcast(node, dst.shape), dst, where=where)


def compress(condition: Any, x: Any, /, axis: int | None = None, out: Any = None) -> Any:
    """The slices along `axis` where `condition` is true. Of one on the device, it reads back the count."""
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return take(x, _true_places(condition), axis, out)


def _true_places(mask: Any) -> Any:
    flags = classify(mask)[0]
    return ew.where(ravel(flags))[0] if isinstance(flags, LazyNode) else np.flatnonzero(flags)


def extract(condition: Any, x: Any, /) -> Any:
    """`compress` of both arrays flattened."""
    return take(x, _true_places(condition))


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> ndarray:
    """For each element, the choice of the first condition that holds there."""
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if not len(condlist):
        raise ValueError("select with an empty condition list is not possible")
    *choices, found = common(*members(choicelist), default)
    for condition, choice in reversed(list(zip(map(node_of, members(condlist)), choices, strict=True))):
        if condition.dtype != BOOL:
            raise TypeError("invalid entry in condlist: should be boolean ndarray")
        found = graph.apply(np.where, found.dtype, [condition, choice, found])
    return array_of(found)


def choose(x: Any, /, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    """For each element of `x`, that of the choice which it numbers."""
    numbers, options = node_of(x), common(*members(choices))
    if mode == "raise" and numbers.dtype.kind in "biu":
        graph.checked(graph.apply(_valid_choice, BOOL, [cast(numbers, INT64)], 2, len(options)))
    line = graph.scalar(0, INT32, (len(options),), numbers.device)
    chosen = array_of(_resolved(numbers, line, 0, "clip" if mode == "raise" else mode))
    cases = [chosen == number for number in range(len(options))]
    return deliver(read(select(cases, options, options[0])), out)


def _valid_choice(number: Any, count: int) -> Any:
    if not 0 <= number < count:
        raise ValueError("invalid entry in choice array")
    return True


def _on_host(places: Any, length: int, function: str) -> Any:
    """Where to insert or delete, which sets the result's size."""
    if isinstance(places, Array) and places.ndim:
        lacking(f"{function} at indices that are on the device")
    return np.arange(length)[places] if isinstance(places, slice) else np.asarray(places)


def _spliced(node: LazyNode, axis: int, start: int, stop: int, *new: LazyNode) -> ndarray:
    before, after = (read(sliced(asarray(node), axis, ends)) for ends in (slice(start), slice(stop, None)))
    return array_of(joined([before, *new, after], axis))


def delete(x: Any, /, obj: Any, axis: int | None = None) -> ndarray:
    """Without the slices along `axis` that an int, a slice, a list or a mask names."""
    node, axis = along(x, axis)
    length = node.shape[axis]
    if isinstance(obj, int) and not isinstance(obj, bool):
        place = views.wrapped(obj, length, axis)
        return _spliced(node, axis, place, place + 1)
    if isinstance(obj, Array) and obj.ndim:
        is_kept = array_of(graph.scalar(True, BOOL, (length,), node.device))
        if obj.dtype == BOOL and obj.shape != (length,):
            raise ValueError(f"a mask for delete must have the shape of the axis, ({length},)")
        is_kept[obj] = False
        kept = _true_places(is_kept)
    else:
        kept = np.delete(np.arange(length), int(obj) if isinstance(obj, Array) else obj)
    return array_of(taken(node, _resolved(kept, node, axis), axis))


def insert(x: Any, /, obj: Any, values: Any, axis: int | None = None) -> ndarray:
    """With `values` before the slices along `axis` that an int, a slice or a list names."""
    node, axis = along(x, axis)
    length, ndim = node.shape[axis], len(node.shape)
    places = _on_host(obj, length, "insert")
    new = node_of(values, node.dtype)
    places = np.flatnonzero(places) if places.dtype == BOOL and places.ndim == 1 else places
    if places.size != 1:
        order = np.insert(np.arange(length), places.tolist(), np.arange(length, length + places.size))
        both = joined([node, graph.broadcast(new, views.replaced(node.shape, axis, places.size))], axis)
        return array_of(taken(both, _resolved(order, both, axis), axis))
    place = operator.index(places.item())
    place = length if place == length else views.wrapped(place, length, axis)
    padded = reshape(new, (*[1] * (ndim - len(new.shape)), *new.shape))
    new = read(padded if places.ndim else moveaxis(padded, 0, axis))
    return _spliced(
        node, axis, place, place, graph.broadcast(new, views.replaced(node.shape, axis, new.shape[axis]))
    )
