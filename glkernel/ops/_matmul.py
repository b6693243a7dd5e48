"""`matmul`. A thread adds up at most one *part* of the inner axis.

That keeps loops far below any driver's budget and rounding errors near BLAS's. Small results get
many parts in one launch, so that a long dot product still has many threads.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glkernel import Array, asarray, kernel, thread
from glkernel._algorithms.elements import as_dtype, full, is_wide, zero_for
from glkernel._algorithms.operators import checked_add, require_fit
from glkernel._algorithms.views import Shape

from ._arguments import operation, refuse_out, require_room
from ._dtypes import accumulator, names_width, upload
from ._sums import sum as add_up

# Parts are counted in units. One unit of products of bytes adds up to less than 2**24.
_UNIT = 256
_UNITS_IN_PART = 4
_ENOUGH_THREADS = 1 << 16


def _dot(row: Any, b: Any, part: int, units: int, zero: Any) -> Any:
    """One part of `row` times the vector `b`, or times the thread's column of the matrix `b`.

    It is added up in the type of `zero`, or in the operands' if they are wide.
    """
    zero = zero_for(row, zero)
    total, estimate, magnitude = zero, 0.0, 0.0
    for k in range(_UNIT * (part * units), min(_UNIT * (part * units + units), len(row))):
        left, right = row[k], b[k] if b.ndim == 1 else b[k, thread.x]
        total += (float(left) if isinstance(zero, float) else left) * right
        if isinstance(zero, int):
            estimate += float(left) * float(right)
            magnitude += abs(float(left) * float(right))
    if isinstance(zero, int):
        # Below this magnitude the estimate is within 2**30, and a total that wrapped is 2**32 away.
        require_fit(magnitude < 2.0**42 and abs(estimate - float(total)) < 2.0**31)
    return total


@kernel
def _matrix_product(a: Any, b: Any, part: int, units: int, zero: Any) -> Any:
    return _dot(a[thread.y], b, part, units, zero)


@kernel
def _batched_product(a: Any, b: Any, pairs: Any, first_part: int, units: int, zero: Any) -> Any:
    part, batch, row = thread.index[0], thread.index[1], thread.index[2]
    return _dot(a[pairs[0, batch], row], b[pairs[1, batch]], first_part + part, units, zero)


@kernel
def _add(a: Any, b: Any) -> Any:
    return checked_add(a[thread.index], b[thread.index])


def _pairs(a_batch: Shape, b_batch: Shape) -> NDArray[np.int32]:
    """Which matrix of each operand goes into each product."""
    numbers = (np.arange(math.prod(batch), dtype=np.int32).reshape(batch) for batch in (a_batch, b_batch))
    return np.stack(np.broadcast_arrays(*numbers)).reshape(2, -1)


def _products(a: Array, b: Array, pairs: NDArray[np.int32], dtype: np.dtype[Any]) -> Array:
    """Products of the matrices `a` with the matrices or vectors `b`, both listed along axis 0."""
    zero = 0.0 if dtype.kind in "fb" else 0
    units = 1 if dtype == np.uint8 else _UNITS_IN_PART
    shape = (pairs.shape[1], a.shape[1], *b.shape[2:])
    parts = -(-a.shape[2] // (_UNIT * units))
    together = min(parts, -(-_ENOUGH_THREADS // math.prod(shape)))
    plain = together == 1 and shape[0] == 1 and b.ndim == 3
    operands = (a.reshape(a.shape[1:]), b.reshape(b.shape[1:])) if plain else (a, b, asarray(pairs))

    def from_part(first: int) -> Array:
        count = min(together, parts - first)
        product, extent = (_matrix_product, shape[1:]) if plain else (_batched_product, (count, *shape))
        partial: Array = product.launch(*operands, first, units, zero, shape=extent)
        if dtype == np.uint8:
            partial = as_dtype(partial, np.uint8)  # it wraps, as numpy's does
        return (add_up(partial, axis=0) if count > 1 else partial).reshape(shape)

    total = from_part(0)
    for first in range(together, parts, together):
        total = _add.launch(total, from_part(first), shape=shape)
    return as_dtype(total, dtype)


@operation
def matmul(x1: ArrayLike, x2: ArrayLike, /, out: None = None) -> Array:
    """The matrix product, like `numpy.matmul`: of vectors, matrices, or stacks that broadcast.

    The result is float32 if either operand is. An int32 result that does not fit raises
    OverflowError, at the latest when it is read. A uint8 result wraps, as numpy's does.
    Beside a `gk.Array` of another dtype nothing is narrowed, and the result's dtype is numpy's.
    """
    refuse_out(out)
    wide = names_width(x1, x2)
    a, b = upload(x1, wide), upload(x2, wide)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError("matmul needs operands with at least one axis; multiply by a scalar in a kernel")
    rows, inner = a.shape[-2:-1], a.shape[-1]
    columns = b.shape[-1:] if b.ndim > 1 else ()
    if b.shape[-1 - len(columns)] != inner:
        raise ValueError(
            f"matmul cannot multiply shapes {a.shape} and {b.shape}: "
            f"the inner sizes {inner} and {b.shape[-1 - len(columns)]} differ"
        )
    a_batch, b_batch = a.shape[:-2], b.shape[:-2]
    shape = (*np.broadcast_shapes(a_batch, b_batch), *rows, *columns)
    dtype = np.result_type(a.dtype, b.dtype)
    if dtype.kind in "fc" and not wide:
        dtype = np.dtype(np.float32 if dtype.kind == "f" else np.complex64)
    if inner == 0 or 0 in shape:
        return full(shape, 0, dtype)
    if not b_batch:  # one tall matrix
        rows, a_batch = a.shape[:-1], ()
    a = a.reshape((math.prod(a_batch), math.prod(rows), inner))
    b = b.reshape((math.prod(b_batch), inner, *(columns if columns != (1,) else ())))
    require_room(a, (math.prod(shape),))
    working = dtype
    if is_wide(a.dtype) or is_wide(b.dtype):
        working = accumulator(dtype)
        a, b = as_dtype(a, working), as_dtype(b, working)
    return as_dtype(_products(a, b, _pairs(a_batch, b_batch), working), dtype).reshape(shape)
