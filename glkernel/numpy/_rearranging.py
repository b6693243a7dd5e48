"""Rolling, tiling, repeating and padding: each maps an index to another, one axis at a time, and fuses."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from glkernel._api.symbols import Symbol

from . import _creation as creation
from . import _graph as graph
from . import _views as views
from ._array import array_of, lacking, ndarray, read
from ._creation import filled, new_shape
from ._joining import joined
from ._nodes import SCALAR, LazyNode, Shape
from ._operands import cast, classify, node_of
from ._ranges import positions
from ._reductions import cumsum, min
from ._searching import searchsorted
from ._shapes import reshape
from ._taking import taken

__all__ = ["pad", "repeat", "resize", "roll", "tile"]

#: In the kernel language: the index in the source, from that in the result and two numbers.
Rule = Callable[[int, int, int], int]


def _rolled(i: int, shift: int, length: int) -> int:
    return i - shift + (length if i < shift else 0)


def _repeated(i: int, count: int, _: int) -> int:
    return i // count


def _edge(i: int, before: int, length: int) -> int:
    return 0 if i < before else i - before if i - before < length else length - 1


def _wrap(i: int, before: int, length: int) -> int:
    return (i - before) % length


def _reflect(i: int, before: int, length: int) -> int:
    place = abs(i - before) % max(2 * length - 2, 1)
    return place if place < length else 2 * length - 2 - place


def _symmetric(i: int, before: int, length: int) -> int:
    place = (i - before) % (2 * length)
    return place if place < length else 2 * length - 1 - place


_PAD_RULES: dict[str, Rule] = {"edge": _edge, "wrap": _wrap, "reflect": _reflect, "symmetric": _symmetric}


@functools.cache
def _by_rule(rule: Rule) -> Callable[..., Any]:
    def element(index: Any, axes: Any, source: Any, *numbers: int) -> Any:
        for at, axis in enumerate(axes):
            position = rule(index[axis], numbers[2 * at], numbers[2 * at + 1])
            index = (*index[:axis], position, *index[axis + 1 :])
        return source(index)

    return element


def _remapped(node: LazyNode, shape: Shape, rule: Rule, numbers: Mapping[int, tuple[int, int]]) -> LazyNode:
    """`numbers` has the rule's for each axis that it applies to."""
    if 0 in shape or node.form[0] == SCALAR:
        return graph.scalar(0 if 0 in shape else node.form[3][0], node.dtype, shape, node.device)
    if not numbers:
        return node
    ints = [number for pair in numbers.values() for number in pair]
    return graph.gather(_by_rule(rule), shape, node.dtype, [node], ints, (tuple(numbers),))


def _flat(node: LazyNode) -> LazyNode:
    return read(reshape(node, -1))


def _several(numbers: Any) -> list[Any]:
    """An int or a sequence of them, as a list. A pipeline's scalars stay uniforms."""
    is_one = type(numbers) is Symbol or not (isinstance(numbers, Sequence) or np.ndim(numbers))
    return [views.as_length(x) if type(x) is not Symbol else x for x in ([numbers] if is_one else numbers)]


def roll(x: Any, /, shift: Any, axis: int | Sequence[int] | None = None) -> ndarray:
    """Shifted along these axes, or as if flattened, with what leaves at one end coming in at the other."""
    node = node_of(x)
    if axis is None:
        return array_of(graph.reshape(read(roll(_flat(node), shift, 0)), node.shape))
    shifts, axes = _several(shift), [views.axis_number(one, len(node.shape)) for one in _several(axis)]
    (count,) = views.broadcast_shapes((len(shifts),), (len(axes),))
    totals: dict[int, Any] = {}
    for at in range(count if 0 not in node.shape else 0):
        one = axes[at % len(axes)]
        totals[one] = totals.get(one, 0) + shifts[at % len(shifts)]
    numbers = {one: (total % node.shape[one], node.shape[one]) for one, total in totals.items()}
    return array_of(_remapped(node, node.shape, _rolled, numbers))


def tile(x: Any, /, reps: Any) -> ndarray:
    """The whole array so many times along each axis."""
    node, counts = node_of(x), new_shape(reps)
    extra = len(counts) - len(node.shape)
    node, counts = graph.reshape(node, (*[1] * extra, *node.shape)), (*[1] * -extra, *counts)
    shape = tuple(length * count for length, count in zip(node.shape, counts, strict=True))
    numbers = {axis: (0, node.shape[axis]) for axis, count in enumerate(counts) if count != 1}
    return array_of(_remapped(node, shape, _wrap, numbers))


def resize(x: Any, /, new_shape: Any) -> ndarray:
    """The elements in order, over and over until they fill the shape."""
    flat, shape = _flat(node_of(x)), creation.new_shape(new_shape)
    if 0 in flat.shape:
        return array_of(filled(shape, 0, flat.dtype, flat.device))
    return array_of(
        graph.reshape(_remapped(flat, (math.prod(shape),), _wrap, {0: (0, flat.shape[0])}), shape)
    )


def repeat(x: Any, /, repeats: Any, axis: int | None = None) -> ndarray:
    """Each element so many times along `axis`. Of counts on the device, it reads back the total."""
    node = node_of(x)
    node = _flat(node) if axis is None or not node.shape else node
    axis = views.axis_number(axis or 0, len(node.shape))
    counts, kind = classify(repeats)
    each = getattr(counts, "shape", ())
    if np.dtype(kind).kind not in "biu" and 0 not in each:
        raise TypeError(f"repeats must be integers, not {np.dtype(kind)}")
    if len(each) > 1 or each not in ((), (1,), node.shape[axis : axis + 1]):
        raise ValueError(f"repeats of shape {views.show(each)} do not fit an axis of {node.shape[axis]}")
    on_device = isinstance(counts, LazyNode)
    if each in ((), (1,)):
        count = array_of(counts).item() if on_device else counts.item() if each else counts
        (count,) = new_shape(count if type(count) is Symbol else int(count))
        shape = views.replaced(node.shape, axis, node.shape[axis] * count)
        return array_of(_remapped(node, shape, _repeated, {axis: (count, 0)}))
    if 0 in each:
        return array_of(node)
    if (min(counts) if on_device else counts.min()) < 0:
        raise ValueError("repeats may not contain negative values.")
    ends = cumsum(graph.moved(node_of(counts), node.device))
    total = int(ends[-1] if on_device else counts.sum())
    owners = searchsorted(ends, cast(positions((total,), 0, node.device), ends.dtype), "right")
    return array_of(taken(node, read(owners), axis))


def _pairs(given: Any, ndim: int, name: str) -> list[Any]:
    """For each axis, a value for before it and one for after it."""

    def listed(item: Any) -> Any:
        is_several = isinstance(item, Sequence) or (type(item) is not Symbol and np.ndim(item) > 0)
        return list(item) if is_several else None

    rows = listed(given)
    rows = [[given]] if rows is None else [rows] if rows and listed(rows[0]) is None else map(listed, rows)
    rows = list(rows)
    if len(rows) not in (1, ndim) or any(row is None or len(row) not in (1, 2) for row in rows):
        raise ValueError(f"{name} must be a number, a pair, or a pair for each of the {ndim} axes")
    return [(row[0], row[-1]) for row in (rows * ndim if len(rows) == 1 else rows)]


def pad(x: Any, /, pad_width: Any, mode: str = "constant", **options: Any) -> ndarray:
    """With a border: "constant" (of `constant_values`), "edge", "wrap", "reflect" or "symmetric"."""
    node = node_of(x)
    ndim = len(node.shape)
    if isinstance(pad_width, dict):
        named = {views.axis_number(axis, ndim): _pairs(w, 1, "pad_width")[0] for axis, w in pad_width.items()}
        pad_width = [named.get(axis, (0, 0)) for axis in range(ndim)]
    widths = [new_shape(pair) for pair in _pairs(pad_width, ndim, "pad_width")]
    if mode not in ("constant", "empty", *_PAD_RULES) or options.get("reflect_type", "even") != "even":
        lacking(f"pad with mode={mode!r} and {options}" if options else f"pad with mode={mode!r}")
    allowed = {"constant": "constant_values", "reflect": "reflect_type", "symmetric": "reflect_type"}
    if unknown := set(options) - {allowed.get(mode)}:
        raise ValueError(f"unsupported keyword arguments for mode '{mode}': {unknown}")
    shape = tuple(length + sum(pair) for length, pair in zip(node.shape, widths, strict=True))
    numbers = {axis: (pair[0], node.shape[axis]) for axis, pair in enumerate(widths) if pair != (0, 0)}
    if mode not in _PAD_RULES:
        return array_of(_bordered(node, shape, widths, options.get("constant_values", 0)))
    for axis in numbers:
        if node.shape[axis] == 0:
            raise ValueError(f"can't extend empty axis {axis} using modes other than 'constant' or 'empty'")
    return array_of(_remapped(node, shape, _PAD_RULES[mode], numbers))


def _bordered(node: LazyNode, shape: Shape, widths: Sequence[Shape], values: Any) -> LazyNode:
    pairs = _pairs(values, len(shape), "constant_values")
    if pairs and 0 not in node.shape and all(value is pairs[0][0] for pair in pairs for value in pair):
        axes = tuple(axis for axis, pair in enumerate(widths) if pair != (0, 0))
        ints = [number for axis in axes for number in (widths[axis][0], node.shape[axis])]
        sources = [node, filled((), pairs[0][0], node.dtype, node.device)]
        return graph.gather(_inside_or_border, shape, node.dtype, sources, ints, (axes,))
    for axis, (sizes, pair) in enumerate(zip(widths, pairs, strict=True)):
        before, after = (
            filled(views.replaced(node.shape, axis, size), value, node.dtype, node.device)
            for size, value in zip(sizes, pair, strict=True)
        )
        node = joined([before, node, after], axis)
    return node


def _inside_or_border(index: Any, axes: Any, source: Any, border: Any, *numbers: int) -> Any:
    is_inside = True
    for at, axis in enumerate(axes):
        position = index[axis] - numbers[2 * at]
        is_inside = is_inside and 0 <= position < numbers[2 * at + 1]
        index = (*index[:axis], position, *index[axis + 1 :])
    return source(index) if is_inside else border(())
