"""LU and Cholesky factorisation of stacks of matrices, and what follows from LU.

A stack has shape `(count, rows, columns)`, and holds floats or complex numbers. Each step settles one column
of every matrix. The column's number is an argument, so all the steps share their shaders.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glkernel import Array, kernel, thread

from .elements import full

#: The messages of the ValueErrors that results carry, which are numpy's.
SINGULAR, NOT_POSITIVE = "Singular matrix", "Matrix is not positive definite"


def solve(a: Array, b: Array) -> Array:
    """`x` such that `a @ x == b`. It carries a fault if a pivot is zero."""
    count, n, _ = a.shape
    upper = x = _eliminate(_side_by_side.launch(a, b, shape=(count, n, n + b.shape[2])))[0]
    for k in reversed(range(n)):
        x = _substitute.launch(upper, x, k, shape=b.shape)
    return x


def determinant(a: Array) -> Array:
    found: Array = _determinant.launch(*_eliminate(a), shape=a.shape[0])
    return found


def sign_and_log_determinant(a: Array) -> tuple[Array, Array]:
    sign, logarithm = _sign_and_log.launch(*_eliminate(a), shape=a.shape[0])
    return sign, logarithm


def cholesky(a: Array) -> Array:
    """The lower factor, from the lower triangle. It carries a fault unless that is positive definite."""
    for k in range(a.shape[1]):
        a = _cholesky_step.launch(a, k)
    return a


def _eliminate(a: Array) -> tuple[Array, Array]:
    """Gaussian elimination with partial pivoting. Gives the upper triangle, and the sign of the row swaps."""
    signs = full((a.shape[0],), 1, np.float32)
    for k in range(a.shape[1] - 1):
        pivots, signs = _pivot.launch(a, signs, k, shape=signs.shape)
        a = _subtract_pivot_row.launch(a, pivots, k, shape=a.shape)
    return a, signs


def conjugate(z: Any) -> Any:
    """In a kernel: of a real or a complex number."""
    return z.conjugate()


def magnitude(z: Any) -> Any:
    """In a kernel: the larger of a number's parts, which is within √2 of its modulus and cannot overflow."""
    return (
        np.maximum(np.abs(z.real), np.abs(z.imag)) if isinstance(z, (complex, np.complexfloating)) else abs(z)
    )


@kernel(checks=False)
def _side_by_side(a: Any, b: Any) -> Any:
    n = a.shape[2]
    return a[thread.index] if thread.x < n else b[thread.z, thread.y, thread.x - n]


@kernel(checks=False)
def _pivot(a: Any, signs: Any, k: int) -> tuple[float, Any]:
    """The row is a float, to be drawn with the sign. A NaN wins, so that it reaches the result."""
    row, largest = k, magnitude(a[thread.x, k, k])
    for i in range(k + 1, a.shape[1]):
        size = magnitude(a[thread.x, i, k])
        if size > largest or size != size:
            row, largest = i, size
    return float(row), signs[thread.x] if row == k else -signs[thread.x]


@kernel(checks=False)
def _subtract_pivot_row(a: Any, pivots: Any, k: int) -> Any:
    matrix, i, j, p = a[thread.z], thread.y, thread.x, int(pivots[thread.z])
    row, pivot_row = matrix[p if i == k else k if i == p else i], matrix[p]
    if i <= k or pivot_row[k] == 0:
        return row[j]
    return row[j] - row[k] / pivot_row[k] * pivot_row[j] if j > k else a.dtype.type(0)


@kernel
def _substitute(upper: Any, sides: Any, k: int) -> Any:
    """Row k becomes its unknown, which is taken out of the rows above. `sides` ends with the right sides."""
    column, diagonal = sides.shape[2] - thread.shape[2] + thread.x, upper[thread.z, k, k]
    if diagonal == 0:
        raise ValueError(SINGULAR)
    own, unknown = sides[thread.z, thread.y, column], sides[thread.z, k, column] / diagonal
    return own if thread.y > k else unknown if thread.y == k else own - upper[thread.z, thread.y, k] * unknown


def _times_power_of_two(z: Any, exponent: int) -> Any:
    if isinstance(z, (complex, np.complexfloating)):
        return complex(np.ldexp(z.real, exponent), np.ldexp(z.imag, exponent))
    return np.ldexp(z, exponent)


def _diagonal_product(upper: Any, signs: Any) -> tuple[Any, int]:
    """A fraction and a power of two, so that no partial product overflows."""
    fraction, exponent = upper.dtype.type(signs[thread.x]), 0
    for k in range(upper.shape[1]):
        own = math.frexp(magnitude(upper[thread.x, k, k]))[1]
        fraction = fraction * _times_power_of_two(upper[thread.x, k, k], -own)
        carried = math.frexp(magnitude(fraction))[1]
        fraction, exponent = _times_power_of_two(fraction, -carried), exponent + own + carried
    return fraction, exponent


@kernel(checks=False)
def _determinant(upper: Any, signs: Any) -> Any:
    fraction, exponent = _diagonal_product(upper, signs)
    return upper.dtype.type(0) if fraction == 0 else _times_power_of_two(fraction, exponent)


@kernel(checks=False)
def _sign_and_log(upper: Any, signs: Any) -> tuple[Any, Any]:
    fraction, exponent = _diagonal_product(upper, signs)
    size = abs(fraction)
    if upper.dtype.kind == "c":
        sign = upper.dtype.type(0) if size == 0 else fraction / size
    else:
        sign = np.sign(fraction)
    # With the fraction from 1 to 2, a determinant of 1 has a logarithm of exactly 0.
    return sign, np.log(2 * size) + type(size)(exponent - 1) * math.log(2)


@kernel
def _cholesky_step(a: Any, k: int) -> Any:
    matrix, i, j = a[thread.z], thread.y, thread.x
    diagonal = matrix[k, k].real
    if diagonal <= 0:
        raise ValueError(NOT_POSITIVE)
    root = np.sqrt(diagonal)
    if j > i:
        return a.dtype.type(0)
    if j == k:
        return a.dtype.type(root) if i == k else matrix[i, k] / root
    return matrix[i, j] if j < k else matrix[i, j] - matrix[i, k] / diagonal * conjugate(matrix[j, k])
