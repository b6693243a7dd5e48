"""Making nodes.

A pending node must never fail, because a shader also computes elements that nothing uses. What has to be
checked goes through `checked`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from glkernel._api.array import Array, recorder, unwrap
from glkernel._api.device import current_device
from glkernel._common.errors import KernelError
from glkernel._common.files import OWN_CODE

from . import _views as views
from ._bounds import bounded
from ._fusion import evaluate
from ._nodes import GATHER, LOAD, MAP, SCALAR, UPDATE, VIEW, DType, LazyNode, Shape, load, size_of
from ._views import IndexMap

#: Work up to this is done again for each index that reads it.
_CHEAP = 3
#: An array of so many elements is not kept alive for a view that shows a small part of it, and its work is
#: not repeated all along a broadcast.
_LARGE, _SMALL_PART = 1 << 16, 16
_CHECKED = IndexError, OverflowError, ValueError, ZeroDivisionError


def device_for(nodes: Sequence[LazyNode] = ()) -> Any:
    """As for a launch: that of the enclosing `with`, else that of the first array, else the default."""
    if (recording := recorder.get()) is not None:
        return recording.device
    for node in nodes:
        if node.device is not None:
            return current_device(node.device)
    return current_device()


def scalar(
    value: Any, dtype: DType, shape: Shape = (), device: Any = None, is_operand: bool = False
) -> LazyNode:
    """`value` is a Python number that `dtype` holds. One that `is_operand` may be compiled in.

    Without a `device` it is no array but a number, which fits any shape as it is.
    """
    return LazyNode((SCALAR, is_operand, (), (value,)), shape, dtype, device)


def apply(function: Any, dtype: DType, operands: Sequence[LazyNode], cost: int = 1, *ints: int) -> LazyNode:
    """`function(*elements, *ints)`, a function of the kernel language, of operands that are broadcast."""
    shape, device = operands[0].shape or operands[-1].shape, device_for(operands)
    for one in operands:
        is_number = one.device is None and not one.shape
        if not is_number and (
            one.device is not device or not (one.shape is shape or views.is_same(one.shape, shape))
        ):
            shape = views.broadcast_shapes(*[operand.shape for operand in operands])
            operands = [x if x.device is None else broadcast(moved(x, device), shape) for x in operands]
            break
    node = LazyNode((MAP, function, tuple(operands), ints), shape, dtype, device, cost)
    return bounded(node)


def retyped(node: LazyNode, dtype: DType) -> LazyNode:
    """As the kernel language casts: for conversions that cannot fail."""
    return node if node.dtype == dtype else apply(None, dtype, [node])


def gather(
    function: Callable[..., Any],
    shape: Shape,
    dtype: DType,
    sources: Sequence[LazyNode] = (),
    ints: Sequence[int] = (),
    static: Sequence[Any] = (),
) -> LazyNode:
    """Each element is `function(index, *static, *readers, *ints)`, which is in the kernel language.

    A reader is called with an index, a tuple, and gives that element of its source. A stray index reads any
    value. `static` has constants and functions of elements. Indices have 32 bits.
    """
    device = device_for(sources)
    sources = tuple(_to_be_reindexed(_on(source, device), shape) for source in sources)
    node = LazyNode((GATHER, (function, *static), sources, tuple(ints)), shape, dtype, device, _CHEAP)
    node.is_nested = any(source.work for source in sources)
    return bounded(node)


def view(node: LazyNode, index_map: IndexMap) -> LazyNode:
    op, detail, _, numbers = node.form
    if op == SCALAR:
        return scalar(numbers[0], node.dtype, index_map.shape, node.device, detail)
    if index_map.is_whole(node.shape):
        return node
    pattern, numbers = index_map.encoded
    if op != LOAD:
        _to_be_reindexed(node, index_map.shape)
    viewed = LazyNode((VIEW, pattern, (node,), numbers), index_map.shape, node.dtype, node.device)
    viewed.is_nested = node.work > 0
    if (size := size_of(node.shape)) >= _LARGE and size >= _SMALL_PART * index_map.size:
        evaluate(viewed)
    return viewed


def broadcast(node: LazyNode, shape: Shape) -> LazyNode:
    if views.is_same(node.shape, shape):
        return node
    index_map = views.broadcast(node.shape, shape)
    if index_map is None:
        old, new = views.show(node.shape), views.show(shape)
        raise ValueError(f"could not broadcast input array from shape {old} into shape {new}")
    return view(node, index_map)


def reshape(node: LazyNode, shape: Shape) -> LazyNode:
    """`shape` has as many elements."""
    if node.form[0] == SCALAR:
        return view(node, IndexMap(shape, ()))
    if index_map := views.squeezed_to(node.shape, shape):
        return view(node, index_map)
    return load(evaluate(node).reshape(shape))


def update(old: LazyNode, index_map: IndexMap, new: LazyNode) -> LazyNode:
    """`old` with the elements that the view shows replaced. `new` has the view's shape and their dtype."""
    new = moved(new, old.device)
    if index_map.is_whole(old.shape):
        return new
    if 0 in index_map.shape:
        return old
    pattern, numbers = index_map.encoded
    cut = views.cut_axes(index_map, old.shape)
    numbers += tuple(length for length, is_cut in zip(index_map.shape, cut, strict=True) if is_cut)
    node = LazyNode((UPDATE, (pattern, cut), (old, new), numbers), old.shape, old.dtype, old.device, _CHEAP)
    node.is_nested = True
    return bounded(node)


def moved(node: LazyNode, device: Any) -> LazyNode:
    """The same value on a device, where it has to get by way of the host."""
    if node.device is device:
        return node
    if node.form[0] == SCALAR:
        return scalar(node.form[3][0], node.dtype, node.shape, device)
    evaluate(node)
    copy = LazyNode((MAP, None, (node,), ()), node.shape, node.dtype, device)
    evaluate(copy)
    return copy


def _on(node: LazyNode, device: Any) -> LazyNode:
    return node if node.device is None else moved(node, device)


def checked(node: LazyNode) -> LazyNode:
    """Evaluate a node that may fail, and raise its fault now. A pipeline raises it when a result is read."""
    array = evaluate(node)
    if type(array) is Array:
        try:
            unwrap(array).settle()
        except KernelError as error:
            kind = next((kind for kind in _CHECKED if isinstance(error, kind)), None)
            if kind is None or not error.filename.startswith(OWN_CODE):
                raise
            raise kind(str(error).splitlines()[0]) from None
    return node


def _to_be_reindexed(node: LazyNode, shape: Shape) -> LazyNode:
    """Evaluate what would otherwise be computed several times over, as in a stencil of a stencil."""
    if node.is_nested or (
        node.work > _CHEAP
        and (node.is_viewed or size_of(shape) >= max(_SMALL_PART * size_of(node.shape), _LARGE))
    ):
        evaluate(node)
    node.is_viewed = True
    return node
