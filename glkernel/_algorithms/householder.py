"""QR factorisation of stacks of matrices by Householder reflections, with LAPACK's signs.

A stack has shape `(count, rows, columns)`, and holds floats or complex numbers. Reflection k is
`I - tau v vᴴ`, where `v` is 0 before its element k and 1 there. It clears column k below the diagonal.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel import Array, kernel, thread

from .operators import operator
from .reduce import reduce
from .triangular import conjugate, magnitude

#: The rows that one thread adds up, so that a tall matrix has many threads and small rounding errors.
_PART = 256


def qr(a: Array, columns: int | None) -> tuple[Array | None, Array]:
    """So many `columns` of Q, if any are wanted, and an R of `a`'s shape."""
    count, rows, _ = a.shape
    reflections = []
    for k in range(min(a.shape[1:])):
        norms = _norms_below.launch(a, k, shape=(count, -(-rows // _PART)))
        beta, tau, divisor = _reflector.launch(a, norms, k, shape=count)
        v = _vector.launch(a, divisor, k, shape=(count, rows))
        a = _reflect.launch(a, v, _projections(v, a, k), tau, (beta,), k, shape=a.shape)
        reflections.append((k, v, tau))
    if columns is None:
        return None, a
    q = _identity.launch(a.dtype.type, shape=(count, rows, columns))
    for k, v, tau in reversed(reflections):
        q = _reflect.launch(q, v, _projections(v, q, k), tau, (), k, shape=q.shape)
    return q, a


def _projections(v: Array, a: Array, k: int) -> Array:
    """`vᴴ a`, with shape `(count, 1, columns)`."""
    count, rows, columns = a.shape
    parts: Array = _project.launch(v, a, k, shape=(count, -(-rows // _PART), columns))
    if parts.shape[1] == 1:
        return parts
    return reduce(operator("add", a.dtype), parts, (1,)).reshape((count, 1, columns))


def _norm(item: Callable[[int], Any], start: int, stop: int, zero: Any) -> Any:
    """Scaled by the largest item, so that no square overflows or vanishes."""
    largest, total = zero, zero
    for i in range(start, stop):
        largest = np.maximum(largest, magnitude(item(i)))
    for i in range(start, stop):
        total += ((item(i) / largest) * conjugate(item(i) / largest)).real
    return zero if largest == 0 else largest * np.sqrt(total)


@kernel(checks=False)
def _norms_below(a: Any, k: int) -> Any:
    start, stop = max(k + 1, _PART * thread.x), min(_PART * (thread.x + 1), a.shape[1])
    return _norm(lambda i: a[thread.y, i, k], start, stop, a.dtype.type(0).real)


@kernel(checks=False)
def _reflector(a: Any, norms: Any, k: int) -> tuple[Any, Any, Any]:
    """The diagonal that the reflection leaves, its tau, and what to divide the column by for `v`."""
    alpha, cast = a[thread.x, k, k], a.dtype.type
    below = _norm(lambda i: norms[thread.x, i], 0, norms.shape[1], norms.dtype.type(0))
    if below == 0 and alpha.imag == 0:
        return alpha, cast(0), cast(1)
    beta = -np.copysign(np.hypot(abs(alpha), below), alpha.real)
    return cast(beta), (beta - alpha) / beta, alpha - beta


@kernel(checks=False)
def _vector(a: Any, divisor: Any, k: int) -> Any:
    return a[thread.y, thread.x, k] / divisor[thread.y] if thread.x > k else a.dtype.type(thread.x == k)


@kernel(checks=False)
def _project(v: Any, a: Any, k: int) -> Any:
    total = a.dtype.type(0)
    for i in range(max(k, _PART * thread.y), min(_PART * (thread.y + 1), a.shape[1])):
        total += conjugate(v[thread.z, i]) * a[thread.z, i, thread.x]
    return total


@kernel(checks=False)
def _reflect(a: Any, v: Any, projections: Any, tau: Any, diagonal: tuple[Any, ...], k: int) -> Any:
    """With a `diagonal` it applies the adjoint, and writes column k as that is meant to leave it."""
    z, i, j = thread.index
    if i < k or j < k:
        return a[z, i, j]
    if diagonal and j == k:
        return diagonal[0][z] if i == k else a.dtype.type(0)
    return a[z, i, j] - (conjugate(tau[z]) if diagonal else tau[z]) * v[z, i] * projections[z, 0, j]


@kernel(static="cast")
def _identity(cast: Any) -> Any:
    return cast(thread.y == thread.x)
