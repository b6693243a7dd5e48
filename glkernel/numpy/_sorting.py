"""Sorting, by the sorts of `ops`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glkernel import ops

from . import _elementwise as ew
from . import _views as views
from ._array import array_of, ndarray, read
from ._dtypes import FLOAT32
from ._fusion import evaluate
from ._indexing import on_device_of
from ._joining import members
from ._nodes import LazyNode, load
from ._operands import cast, for_operations, node_of, refuse
from ._shapes import flip
from ._taking import along, taken_along

__all__ = ["argpartition", "argsort", "lexsort", "partition", "sort"]


def order_of(node: LazyNode, axis: int) -> LazyNode:
    """The indices that sort it, stably. Complex numbers go by their NaNs, their real parts and the others."""
    if node.dtype.kind != "c":
        return load(on_device_of(node, ops.argsort, evaluate(for_operations(node)), axis))
    real, imag = ew.real(node), ew.imag(node)
    nans = 2 * ew.isnan(real).astype(FLOAT32) + ew.isnan(imag)
    return order_by([read(imag), read(real), read(nans)], axis)


def order_by(keys: Sequence[LazyNode], axis: int) -> LazyNode:
    """The last key matters most."""
    order = order_of(keys[0], axis)
    for key in keys[1:]:
        order = taken_along(order, order_of(taken_along(key, order, axis), axis), axis)
    return order


def sorted_along(node: LazyNode, axis: int, is_stable: bool = False) -> LazyNode:
    if node.dtype.kind == "c":
        return taken_along(node, order_of(node, axis), axis)
    array = evaluate(for_operations(node))
    return cast(load(on_device_of(node, ops.sort, array, axis, stable=is_stable)), node.dtype)


def _is_stable(function: str, kind: Any, order: Any, stable: bool | None) -> bool:
    refuse(function, order=order)
    np.sort(np.zeros(0), kind=kind)
    if kind is not None and stable is not None:
        raise ValueError("`kind` and keyword parameters can't be provided at the same time.")
    return bool(stable) or kind in ("stable", "mergesort")


def sort(
    x: Any, /, axis: int | None = -1, kind: str | None = None, order: None = None, *,
    stable: bool | None = None, descending: bool = False,
) -> ndarray:  # fmt: skip
    """A sorted copy. NaN counts as the largest. Zeros of both signs keep their order only if `stable`."""
    is_stable, node = _is_stable("sort", kind, order, stable), node_of(x)
    node, axis = along(node, axis if axis is None else views.axis_number(axis, len(node.shape)))
    if not descending:
        return array_of(sorted_along(node, axis, is_stable))
    rising = sorted_along(read(flip(node, axis)) if is_stable else node, axis, is_stable)
    return array_of(read(flip(rising, axis)))


def argsort(
    x: Any, /, axis: int | None = -1, kind: str | None = None, order: None = None, *,
    stable: bool | None = None, descending: bool = False,
) -> ndarray:  # fmt: skip
    """The indices that sort it. Equal elements always keep their order."""
    _is_stable("argsort", kind, order, stable)
    node, axis = along(x, axis)
    if not descending:
        return array_of(order_of(node, axis))
    backwards: ndarray = node.shape[axis] - 1 - flip(order_of(read(flip(node, axis)), axis), axis)
    return backwards


def lexsort(keys: Any, axis: int = -1) -> ndarray:
    """The indices that sort by the last of the keys, then by the one before it, and so on."""
    nodes = [node_of(key) for key in members(keys)]
    if not nodes:
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    if any(node.shape != nodes[0].shape for node in nodes):
        raise ValueError("all keys need to be the same shape")
    return array_of(order_by(nodes, views.axis_number(axis, len(nodes[0].shape))))


def _around(x: Any, kth: Any, axis: int | None) -> tuple[LazyNode, int]:
    node, axis = along(x, axis)
    places, length = np.asarray(kth), node.shape[axis]
    if places.dtype.kind not in "iu":
        raise TypeError("Partition index must be integer")
    for place in places.ravel().tolist() if 0 not in node.shape else ():
        if not -length <= place < length:
            raise ValueError(f"kth(={place}) out of bounds ({length})")
    return node, axis


def partition(x: Any, /, kth: Any, axis: int | None = -1) -> ndarray:
    """With the elements at `kth` in their sorted places, as all are: it sorts in full."""
    return array_of(sorted_along(*_around(x, kth, axis)))


def argpartition(x: Any, /, kth: Any, axis: int | None = -1) -> ndarray:
    """The indices of `partition`, which are those of `argsort`."""
    return array_of(order_of(*_around(x, kth, axis)))
