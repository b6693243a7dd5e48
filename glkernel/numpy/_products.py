"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel import ops

from . import _elementwise as ew
from . import _graph as graph
from . import _views as views
from ._array import lacking, ndarray, read, result
from ._conversion import asarray
from ._dtypes import FLOAT32, INT32, INT64, as_dtype
from ._fusion import evaluate
from ._indexing import on_device_of
from ._joining import stack
from ._nodes import DType, LazyNode, load
from ._operands import cast, common, for_operations, node_of, on_one_device
from ._rearranging import repeat, tile
from ._reductions import fitted, sum
from ._shapes import moveaxis, ravel, reshape, transpose
from ._ufuncs import deliver

__all__ = [
    "cross", "dot", "inner", "kron", "matmul", "matvec", "outer", "tensordot", "vdot", "vecdot", "vecmat",
]  # fmt: skip


def factors(*operands: Any, dtype: DTypeLike | None = None) -> list[LazyNode]:
    """In one dtype, and on one device."""
    wanted = None if dtype is None else as_dtype(dtype)
    nodes = common(*operands, as_arrays=True) if wanted is None else [node_of(x, wanted) for x in operands]
    return on_one_device(nodes)


def matrix_product(a: LazyNode, b: LazyNode) -> LazyNode:
    """`matmul` of nodes that `factors` gave."""
    left, right = for_operations(a), for_operations(b)
    product = load(on_device_of(a, ops.matmul, evaluate(left), evaluate(right)))
    if product.dtype != a.dtype:
        return fitted(product, a.dtype)
    return graph.checked(product) if a.dtype == INT32 else product


def sum_of_products(a: LazyNode, b: LazyNode, axes: tuple[int, ...]) -> LazyNode:
    """With the dtype, the rounding and the overflow of `matmul`, but fused. The nodes broadcast."""
    working = product_dtype(a.dtype)
    return total_as(sum(ew.multiply.node(cast(a, working), cast(b, working)), axes, working), a.dtype)


def product_dtype(dtype: DType) -> DType:
    """What products of such numbers are made and added up in."""
    return INT64 if dtype == INT32 else FLOAT32 if dtype == np.float16 else dtype


def total_as(total: ndarray, dtype: DType) -> LazyNode:
    """Back from `product_dtype`."""
    return fitted(read(total), INT32) if dtype == INT32 else cast(read(total), dtype)


def _delivered(node: LazyNode, out: Any, name: str) -> Any:
    if out is not None and np.shape(out)[np.ndim(out) - len(node.shape) :] != node.shape:
        raise ValueError(f"{name}: out has shape {views.show(out.shape)}, not {views.show(node.shape)}")
    return deliver(node, out, name)


def _require_aligned(a: LazyNode, first: int, b: LazyNode, second: int) -> None:
    if a.shape[first] != b.shape[second]:
        raise ValueError(
            f"shapes {views.show(a.shape)} and {views.show(b.shape)} not aligned: "
            f"{a.shape[first]} (dim {first}) != {b.shape[second]} (dim {second})"
        )


def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: DTypeLike | None = None) -> Any:
    """The product of vectors, matrices, or stacks that broadcast. An int32 total that overflows raises."""
    a, b = factors(x1, x2, dtype=dtype)
    if not a.shape or not b.shape:
        raise ValueError("matmul: an operand does not have enough dimensions; multiply by a number with *")
    _require_aligned(a, len(a.shape) - 1, b, max(len(b.shape) - 2, 0))
    is_dot = len(a.shape) == len(b.shape) == 1
    return _delivered(sum_of_products(a, b, (0,)) if is_dot else matrix_product(a, b), out, "matmul")


def conjugated(node: LazyNode) -> LazyNode:
    return ew.conjugate.node(node) if node.dtype.kind == "c" else node


def vecdot(x1: Any, x2: Any, /, out: Any = None, *, axis: int = -1, dtype: DTypeLike | None = None) -> Any:
    """The dot products of the vectors along `axis`, of which the first are conjugated."""
    a, b = (read(moveaxis(node, axis, -1)) for node in factors(x1, x2, dtype=dtype))
    _require_aligned(a, len(a.shape) - 1, b, len(b.shape) - 1)
    return _delivered(sum_of_products(conjugated(a), b, (-1,)), out, "vecdot")


def matvec(x1: Any, x2: Any, /, out: Any = None) -> Any:
    """Each matrix of a stack times the matching vector."""
    a, b = factors(x1, x2)
    if len(a.shape) < 2 or not b.shape:
        raise ValueError("matvec: an operand does not have enough dimensions")
    return _delivered(read(matmul(a, asarray(b)[..., None])[..., 0]), out, "matvec")


def vecmat(x1: Any, x2: Any, /, out: Any = None) -> Any:
    """Each vector of a stack, conjugated, times the matching matrix."""
    a, b = factors(x1, x2)
    if not a.shape or len(b.shape) < 2:
        raise ValueError("vecmat: an operand does not have enough dimensions")
    return _delivered(read(matmul(asarray(conjugated(a))[..., None, :], b)[..., 0, :]), out, "vecmat")


def _contracted(a: LazyNode, b: LazyNode, first: Sequence[int], second: Sequence[int]) -> LazyNode:
    for one, other in zip(first, second, strict=True):
        _require_aligned(a, one, b, other)
    rows, columns = (
        [axis for axis in range(len(node.shape)) if axis not in axes]
        for node, axes in ((a, first), (b, second))
    )
    before, after = [a.shape[axis] for axis in rows], [b.shape[axis] for axis in columns]
    length = math.prod(a.shape[axis] for axis in first)
    left = reshape(transpose(a, [*rows, *first]), (*before, length))
    right = reshape(transpose(b, [*second, *columns]), (length, math.prod(after)) if after else length)
    return read(reshape(matmul(left, right), (*before, *after)))


def tensordot(x1: Any, x2: Any, /, axes: Any = 2) -> ndarray:
    """Products summed over pairs of axes: two lists of them, or so many last ones and first ones."""
    a, b = factors(x1, x2)
    first, second = axes if isinstance(axes, Sequence) else (range(-axes, 0), range(axes))
    first, second = views.axis_numbers(first, len(a.shape)), views.axis_numbers(second, len(b.shape))
    if len(first) != len(second):
        raise ValueError("shape-mismatch for sum")
    return asarray(_contracted(a, b, first, second) if first else ew.multiply.outer(a, b))


def dot(a: Any, b: Any, out: Any = None) -> Any:
    """Products summed over the last axis of `a` and the last but one of `b`. A number just multiplies."""
    left, right = factors(a, b)
    if not left.shape or not right.shape:
        return _delivered(ew.multiply.node(left, right), out, "dot")
    axes = [len(left.shape) - 1], [max(len(right.shape) - 2, 0)]
    return _delivered(_contracted(left, right, *axes), out, "dot")


def inner(a: Any, b: Any, /) -> ndarray:
    """Products summed over the last axis of each."""
    left, right = factors(a, b)
    if not left.shape or not right.shape:
        return result(ew.multiply.node(left, right))
    return result(_contracted(left, right, [len(left.shape) - 1], [len(right.shape) - 1]))


def vdot(a: Any, b: Any, /) -> Any:
    """The dot product of the flattened arrays, of which the first is conjugated."""
    left, right = factors(a, b)
    if left.shape != right.shape:
        return vecdot(ravel(left), ravel(right))
    return result(sum_of_products(conjugated(left), right, tuple(range(len(left.shape)))))


def outer(a: Any, b: Any, out: Any = None) -> Any:
    """The matrix of the products of each element of `a` with each of `b`."""
    return ew.multiply.outer(*map(ravel, factors(a, b)), out=out)


def kron(a: Any, b: Any) -> Any:
    """The Kronecker product: a block for each element of `a`, which is that times `b`."""
    nodes = factors(a, b)
    ndim = max(len(node.shape) for node in nodes)
    left, right = (reshape(node, (*[1] * (ndim - len(node.shape)), *node.shape)) for node in nodes)
    blocks = tile(right, left.shape)
    for axis, length in enumerate(right.shape):
        left = repeat(left, length, axis)
    return left * blocks


def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    """The cross products of vectors of three elements."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    u, v = (moveaxis(node, one, -1) for node, one in zip(factors(a, b), (axisa, axisb), strict=True))
    if u.shape[-1] not in (2, 3) or v.shape[-1] not in (2, 3):
        raise ValueError("incompatible dimensions for cross product (dimension must be 2 or 3)")
    if 2 in (u.shape[-1], v.shape[-1]):
        lacking("cross of vectors of two elements")
    return stack([u[..., j] * v[..., k] - u[..., k] * v[..., j] for j, k in ((1, 2), (2, 0), (0, 1))], axisc)
