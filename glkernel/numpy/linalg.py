"""Linear algebra on stacks of matrices, as in `numpy.linalg` and the array API standard.

Whatever needs an iterative factorisation is absent: eigenvalues, singular values and all that uses them.
A result has the precision of its input. Ints of up to 32 bits count as float32.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike

from glkernel._algorithms import householder, triangular
from glkernel._api.array import Array, recorder, unwrap
from glkernel._common.errors import KernelError

from . import _graph as graph
from . import _matrices as matrices
from . import _products as products
from ._array import absent, array_of, lacking, ndarray, result
from ._conversion import asarray
from ._dtypes import floating, promoted, real_dtype
from ._fusion import evaluate
from ._indexing import on_device_of
from ._nodes import DType, LazyNode, Shape, load
from ._norms import matrix_norm, norm, vector_norm
from ._operands import cast, node_of
from ._products import matmul, tensordot, vecdot
from ._shapes import matrix_transpose
from ._views import axis_number, broadcast_shapes

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "diagonal", "inv", "matmul", "matrix_norm", "matrix_power",
    "matrix_transpose", "norm", "outer", "qr", "slogdet", "solve", "tensordot", "trace", "vecdot",
    "vector_norm",
]  # fmt: skip

__getattr__ = absent(np.linalg, "linalg.")


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


def _stack_of(a: Any, square: bool = True) -> LazyNode:
    node = node_of(a)
    if len(node.shape) < 2:
        raise LinAlgError(
            f"{len(node.shape)}-dimensional array given. Array must be at least two-dimensional"
        )
    if square and node.shape[-1] != node.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return node


def _inexact(*nodes: LazyNode) -> DType:
    if any(node.dtype == np.float16 for node in nodes):
        raise TypeError("array type float16 is unsupported in linalg")
    return promoted(*(floating(node.dtype) for node in nodes))


def _on_stacks(function: Callable[..., Any], *nodes: LazyNode) -> Any:
    """Call it on the nodes, each with one axis before its matrices."""
    dtype, device = _inexact(*nodes), graph.device_for(nodes)
    stacks = [
        graph.reshape(cast(graph.moved(node, device), dtype), (math.prod(node.shape[:-2]), *node.shape[-2:]))
        for node in nodes
    ]
    return on_device_of(stacks[0], function, *map(evaluate, stacks))


def _shaped(array: Array, shape: Shape) -> ndarray:
    return result(graph.reshape(load(array), shape))


def _filled(value: int, dtype: DType, shape: Shape, beside: LazyNode) -> ndarray:
    return result(graph.scalar(dtype.type(value).item(), dtype, shape, beside.device))


def _settled(array: Array, message: str) -> Array:
    """Raise its fault now, where the caller can catch it. A pipeline raises it when a result is read."""
    if recorder.get() is None:
        try:
            unwrap(array).settle()
        except KernelError as error:
            if str(error).startswith(message):
                raise LinAlgError(message) from None
            raise
    return array


def _identity(like: LazyNode, dtype: DType) -> LazyNode:
    eye = matrices.eye(like.shape[-1], dtype=dtype, device=like.device)
    return graph.broadcast(node_of(eye), like.shape)


def solve(a: Any, b: Any) -> ndarray:
    """`x` such that `a @ x == b`, by LU with partial pivoting. Only a 1-d `b` counts as a vector."""
    left, right = _stack_of(a), node_of(b)
    if not right.shape:
        raise ValueError("solve needs a vector or matrices as its right side, not a 0-d array")
    is_vector, n = len(right.shape) == 1, left.shape[-1]
    right = graph.reshape(right, (*right.shape, 1)) if is_vector else right
    if right.shape[-2] != n:
        raise ValueError(f"solve: the matrices have {n} rows, but the right side has {right.shape[-2]}")
    stack = broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = (graph.broadcast(node, (*stack, *node.shape[-2:])) for node in (left, right))
    shape = right.shape[:-1] if is_vector else right.shape
    if 0 in shape:
        return _filled(0, _inexact(left, right), shape, left)
    return _shaped(_settled(_on_stacks(triangular.solve, left, right), triangular.SINGULAR), shape)


def inv(a: Any) -> ndarray:
    """The inverse of each matrix."""
    node = _stack_of(a)
    return solve(node, _identity(node, _inexact(node)))


def det(a: Any) -> ndarray:
    """The determinant of each matrix."""
    node = _stack_of(a)
    if 0 in node.shape:
        return _filled(1, _inexact(node), node.shape[:-2], node)
    return _shaped(_on_stacks(triangular.determinant, node), node.shape[:-2])


def slogdet(a: Any) -> SlogdetResult:
    """Each determinant's sign and the logarithm of its size, which do not overflow."""
    node = _stack_of(a)
    stack, dtype = node.shape[:-2], _inexact(node)
    if 0 in node.shape:
        return SlogdetResult(_filled(1, dtype, stack, node), _filled(0, real_dtype(dtype), stack, node))
    return SlogdetResult(*(_shaped(x, stack) for x in _on_stacks(triangular.sign_and_log_determinant, node)))


def cholesky(a: Any, /, *, upper: bool = False) -> ndarray:
    """The lower or `upper` factor of each Hermitian, positive definite matrix. Only that triangle is read."""
    node = _stack_of(a)
    if upper:
        return matrix_transpose(cholesky(matrix_transpose(array_of(node))))
    if 0 in node.shape:
        return _filled(0, _inexact(node), node.shape, node)
    return _shaped(_settled(_on_stacks(triangular.cholesky, node), triangular.NOT_POSITIVE), node.shape)


def qr(a: Any, mode: str = "reduced") -> Any:
    """Each matrix as `Q @ R`, by Householder reflections. `mode` is "reduced", "complete" or "r"."""
    if mode == "raw":
        lacking('linalg.qr(mode="raw")')
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"Unrecognized mode {mode!r}")
    node = _stack_of(a, square=False)
    *stack, rows, columns = node.shape
    inner = rows if mode == "complete" else min(rows, columns)
    if 0 in node.shape:
        r = _filled(0, _inexact(node), (*stack, inner, columns), node)
        eye = matrices.eye(rows, inner, dtype=r.dtype, device=node.device)
        return (
            r if mode == "r" else QRResult(array_of(graph.broadcast(node_of(eye), (*stack, rows, inner))), r)
        )
    q, whole = _on_stacks(lambda stacks: householder.qr(stacks, None if mode == "r" else inner), node)
    r = _shaped(whole, node.shape)[..., :inner, :].copy()
    return r if mode == "r" else QRResult(_shaped(q, (*stack, rows, inner)), r)


def matrix_power(a: Any, n: int) -> ndarray:
    """Each matrix to a whole power, by repeated squaring. A negative one inverts it first."""
    node = _stack_of(a)
    try:
        n = operator.index(n)
    except TypeError:
        raise TypeError("exponent must be an integer") from None
    if n == 0:
        return array_of(_identity(node, node.dtype))
    square = inv(node) if n < 0 else array_of(node)
    product = None
    for place, bit in enumerate(reversed(f"{abs(n):b}")):
        square = matmul(square, square) if place else square
        if bit == "1":
            product = square if product is None else matmul(product, square)
    assert product is not None
    return product


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    """The cross product of the vectors of three elements along `axis`."""
    a, b = asarray(x1), asarray(x2)
    lengths = [array.shape[axis_number(axis, array.ndim)] for array in (a, b)]
    if lengths != [3, 3]:
        raise ValueError(
            "Both input arrays must be (arrays of) 3-dimensional vectors, "
            f"but they are {lengths[0]} and {lengths[1]} dimensional instead."
        )
    return products.cross(a, b, axis=axis)


def outer(x1: Any, x2: Any, /) -> Any:
    """The product of each element of one vector with each of the other."""
    a, b = asarray(x1), asarray(x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"Input arrays must be one-dimensional, but they are {a.ndim}-d and {b.ndim}-d.")
    return products.outer(a, b)


def diagonal(x: Any, /, *, offset: int = 0) -> Any:
    """A diagonal of the last two axes."""
    return matrices.diagonal(x, offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Any:
    """The sum of a diagonal of the last two axes."""
    return matrices.trace(x, offset, -2, -1, dtype)
