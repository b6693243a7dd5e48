"""`x[key]` and `x[key] = value`, as numpy has them."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from glkernel import ops
from glkernel._algorithms.scatter import last_writers
from glkernel._api.array import Array, recorder
from glkernel._api.device import context_on
from glkernel._api.symbols import Symbol

from . import _graph as graph
from . import _views as views
from ._array import array_of, is_same_view, is_scalar, ndarray, read, result, view_of, write
from ._dtypes import BOOL, INT32
from ._fusion import evaluate
from ._nodes import SCALAR, LazyNode, Shape, load
from ._operands import classify, convert

_WHOLE = slice(None)
_PLAIN = frozenset([int, type(None)])
_INVALID = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean arrays "
    "are valid indices"
)


class _Pick(NamedTuple):
    """An array in a key: a node or a numpy array, of ints or of bools."""

    values: Any

    @property
    def axes(self) -> int:
        return len(self.values.shape) if self.values.dtype.kind == "b" else 1


def _item(item: Any) -> Any:
    if type(item) is Symbol and item.type is int:
        return item.item() if item.numpy is not None else item
    if not isinstance(item, bool | np.bool_ | Array | np.ndarray) and hasattr(item, "__index__"):
        return operator.index(item)
    if is_whole_scalar(item) and recorder.get() is None:
        return int(item)
    if not isinstance(item, bool | np.bool_ | Array | np.ndarray | list | tuple | range):
        raise IndexError(_INVALID)
    values = classify(item)[0]
    values = np.asarray(values) if isinstance(values, bool) else values
    if isinstance(item, list | tuple | range) and not math.prod(values.shape):
        values = np.zeros(values.shape, int)
    if values.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return _Pick(values)


def is_whole_scalar(item: Any) -> bool:
    """Whether numpy would have had an int here, such as the result of `argmax`, which makes a view."""
    return isinstance(item, Array) and is_scalar(item) and item.dtype.kind in "iu"


def _parse(key: Any, ndim: int) -> tuple[list[Any], bool]:
    """The key's items, with whole slices for the axes that it leaves out, and whether any is an array.

    An ellipsis stays after its slices, since even one for no axes sets arrays apart.
    """
    items: list[Any] = []
    used, dots, is_advanced = 0, None, False
    for item in key if isinstance(key, tuple) else (key,):
        if type(item) is slice or type(item) is int:
            used += 1
        elif item is Ellipsis:
            if dots is not None:
                raise IndexError("an index can only have a single ellipsis ('...')")
            dots = len(items)
        elif item is not None:
            item = _item(item)
            is_advanced |= type(item) is _Pick
            used += item.axes if type(item) is _Pick else 1
        items.append(item)
    if used > ndim:
        raise IndexError(f"too many indices for array: array is {ndim}-dimensional, but {used} were indexed")
    place = len(items) if dots is None else dots
    items[place:place] = [_WHOLE] * (ndim - used)
    return items, is_advanced


def _basic(array: Array, items: list[Any]) -> ndarray:
    return view_of(array, views.sliced(array.shape, [item for item in items if item is not Ellipsis]))


def _spelled(key: Any) -> tuple[Any, ...] | None:
    """The commonest sort of key, of only Python's ints and slices of them, in a form that can be hashed."""
    items = []
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice:
            item = item.start, item.stop, item.step
            if not _PLAIN.issuperset(map(type, item)):
                return None
        elif type(item) not in _PLAIN:
            return None
        items.append(item)
    return tuple(items)


@views.cached_by_shape
def _plain_map(shape: Shape, spelled: tuple[Any, ...]) -> views.IndexMap:
    key = tuple(slice(*item) if type(item) is tuple else item for item in spelled)
    return views.sliced(shape, _parse(key, len(shape))[0])


def getitem(array: Array, key: Any) -> ndarray:
    if (spelled := _spelled(key)) is not None:
        view = view_of(array, _plain_map(array.shape, spelled))
        return view if view.shape else result(read(view))
    items, is_advanced = _parse(key, array.ndim)
    if is_advanced:
        selection = _Selection(array, items)
        picked = result(selection.of(read(selection.view)))
        if picked.shape and any(map(is_whole_scalar, key if isinstance(key, tuple) else [key])):
            if not any(item.values.shape for item in items if type(item) is _Pick):
                # A pipeline cannot read the index, and so has a copy where numpy has a view.
                return view_of(picked, views.permuted(picked.shape, range(picked.ndim)), is_writable=False)
        return picked
    view = _basic(array, items)
    return view if view.shape or any(item is Ellipsis for item in items) else result(read(view))


def setitem(array: Array, key: Any, value: Any) -> None:
    if (spelled := _spelled(key)) is not None:
        return store(view_of(array, _plain_map(array.shape, spelled)), value)
    items, is_advanced = _parse(key, array.ndim)
    if not is_advanced:
        return store(_basic(array, items), value)
    if (
        len(items) == 1
        and items[0].axes == array.ndim
        and items[0].values.dtype == BOOL
        and len(_shape_of(value)) > 1
    ):
        raise TypeError(
            "NumPy boolean array indexing assignment requires a 0 or 1-dimensional input, "
            f"input has {np.ndim(value)} dimensions"
        )
    if _store_where(array, items, value):
        return None
    selection = _Selection(array, items)
    return write(selection.view, selection.assigned(_fitted(value, selection.view, selection.shape)))


def _shape_of(value: Any) -> Shape:
    return () if type(value) is Symbol else np.shape(value)


def store(target: ndarray, value: Any) -> None:
    """`target[...] = value`."""
    if not is_same_view(target, value):  # as it is at the end of `x[key] += y`
        write(target, _fitted(value, target, target.shape))


def _fitted(value: Any, target: Array, shape: Shape) -> LazyNode:
    node = convert(*classify(value), target.dtype, target.device)
    extra = len(node.shape) - len(shape)
    if extra > 0 and all(length == 1 for length in node.shape[:extra]):
        node = graph.reshape(node, node.shape[extra:])
    return graph.broadcast(node, shape)


def _store_where(array: Array, items: list[Any], value: Any) -> bool:
    """One number under a mask is a select, which fuses and needs no count. Says if it was that."""
    picks = [item for item in items if type(item) is not slice and item is not Ellipsis]
    if len(picks) > 1 or picks[0].values.dtype != BOOL or _shape_of(value) not in ((), (1,)):
        return False
    before = sum(type(item) is slice for item in items[: [type(item) for item in items].index(_Pick)])
    mask = picks[0].values
    _require_mask(mask.shape, array.shape, before)
    view = _basic(
        array, [s for item in items for s in ([_WHOLE] * item.axes if item is picks[0] else [item])]
    )
    mask = convert(mask, BOOL, BOOL, view.device)
    mask = graph.reshape(mask, (*mask.shape, *[1] * (view.ndim - before - len(mask.shape))))
    write(view, graph.apply(np.where, view.dtype, [mask, _fitted(value, view, ()), read(view)]))
    return True


def _require_mask(mask: Shape, shape: Shape, first: int) -> None:
    for axis, length in enumerate(mask, first):
        if length != shape[axis] and length != 0:
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of axis is {shape[axis]} "
                f"but size of corresponding boolean axis is {length}"
            )


class _Selection:
    """Advanced indexing: the slices make a `view`, in which the arrays pick elements to fill `shape`."""

    def __init__(self, array: Array, items: list[Any]) -> None:
        basic: list[Any] = []
        picks: list[tuple[int, int, Any]] = []  # The axis in the view and in the array, and the indices.
        axis, places = 0, []
        for place, item in enumerate(items):
            if type(item) is slice or item is None or item is Ellipsis:
                basic += [item] * (item is not Ellipsis)
                axis += type(item) is slice
                continue
            places.append(place)
            values = item.values if type(item) is _Pick else _as_indices(item)
            if values.dtype != BOOL:
                indices = [values]
            elif values.shape:
                _require_mask(values.shape, array.shape, axis)
                indices = nonzero(values) if type(values) is LazyNode else list(np.nonzero(values))
            else:
                is_true = bool(array_of(values) if type(values) is LazyNode else values)
                picks.append((len(basic), axis, np.zeros(int(is_true), int)))
                basic.append(None)
                continue
            for one in indices:
                picks.append((len(basic), axis, one))
                basic.append(_WHOLE)
                axis += 1
        self.view = _basic(array, basic)
        try:
            picked = views.broadcast_shapes(*[indices.shape for *_, indices in picks])
        except ValueError:
            shapes = " ".join(views.show(indices.shape) for *_, indices in picks)
            raise IndexError(
                f"shape mismatch: indexing arrays could not be broadcast together with shapes {shapes} "
            ) from None
        self._axes = tuple(axis for axis, *_ in picks)
        others = [length for axis, length in enumerate(self.view.shape) if axis not in self._axes]
        self._first = self._axes[0] if places[-1] - places[0] < len(places) else 0
        self.shape = (*others[: self._first], *picked, *others[self._first :])
        self._picks = [
            graph.broadcast(in_bounds(indices, self.view.shape[axis], own, self.view.device), picked)
            for axis, own, indices in picks
            if 0 not in picked
        ]

    def of(self, node: LazyNode) -> LazyNode:
        """The selected elements of a node that has the view's shape."""
        if 0 in self.shape or node.form[0] == SCALAR:
            return graph.scalar(
                0 if 0 in self.shape else node.form[3][0], node.dtype, self.shape, node.device
            )
        static = self._axes, self._first, self._first + len(self._picks[0].shape)
        return graph.gather(_picked, self.shape, node.dtype, [node, *self._picks], static=static)

    def assigned(self, values: LazyNode) -> LazyNode:
        """The view with the selected elements replaced. Of several values for one element, the last stays."""
        old = read(self.view)
        if 0 in self.shape:
            return old
        size, count = math.prod(old.shape), math.prod(self.shape)
        numbers = graph.gather(_flat_index, old.shape, INT32, ints=old.shape[1:])
        targets = evaluate(graph.reshape(self.of(numbers), (count,)))
        writers = load(on_device_of(old, last_writers, targets, size).reshape(old.shape))
        sources = [writers, graph.reshape(values, (count,)), old]
        return graph.gather(_last_written, old.shape, old.dtype, sources)


def on_device_of(node: LazyNode, function: Any, *args: Any, **kwargs: Any) -> Any:
    """Call a function of plain arrays, so that whatever else it makes is on the node's device."""
    if recorder.get() is not None:
        return function(*args, **kwargs)
    return context_on(node.device).run(function, *args, **kwargs)


def _as_indices(index: Any) -> Any:
    return convert(index, int, INT32) if type(index) is Symbol else np.array(index)


def nonzero(node: LazyNode) -> list[LazyNode]:
    """For each axis, the indices of the elements that are not zero. It reads back their number."""
    flat = load(on_device_of(node, ops.flatnonzero, evaluate(node)))
    if len(node.shape) == 1:
        return [flat]
    return [
        graph.gather(
            _digit, flat.shape, INT32, [flat], [max(math.prod(node.shape[axis + 1 :]), 1), max(length, 1)]
        )
        for axis, length in enumerate(node.shape)
    ]


def in_bounds(indices: Any, length: int, axis: int, device: Any) -> LazyNode:
    """Indices from 0, given a node or a numpy array of them. Raises IndexError for a stray one."""
    if type(indices) is not LazyNode:
        if indices.size:
            for end in (indices.max(), indices.min()):
                views.wrapped(int(end), length, axis)
        indices = convert(indices.astype(np.int64), INT32, INT32, device)
        return graph.apply(_from_start, INT32, [indices], 2, length)
    return graph.checked(graph.apply(_checked, INT32, [indices], 2, length))


def _from_start(index: Any, length: int) -> Any:
    return index + length if index < 0 else index


def _checked(index: Any, length: int) -> Any:
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of bounds for an axis with size {length}")
    return _from_start(np.int32(index), length)


def _digit(index: Any, flat: Any, place: int, base: int) -> Any:
    return flat(index) // place % base


def _flat_index(index: Any, *lengths: int) -> Any:
    flat = index[0]
    for position, length in zip(index[1:], lengths):  # noqa: B905
        flat = flat * length + position
    return flat


def _picked(index: Any, axes: Any, start: int, stop: int, source: Any, *picks: Any) -> Any:
    place = (*index[:start], *index[stop:])
    for axis, pick in zip(axes, picks):  # noqa: B905
        place = (*place[:axis], pick(index[start:stop]), *place[axis:])
    return source(place)


def _last_written(index: Any, writers: Any, values: Any, old: Any) -> Any:
    writer = writers(index)
    return values((writer,)) if writer >= 0 else old(index)
