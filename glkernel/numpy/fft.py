"""Discrete Fourier transforms of any length, as in `numpy.fft` and the array API standard.

A transform has the precision of its input. Ints of up to 32 bits count as float32.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from glkernel._algorithms import fft as algorithm
from glkernel._api.array import Array
from glkernel._api.device import Device
from glkernel._api.symbols import Symbol

from . import _graph as graph
from ._array import absent, ndarray
from ._conversion import asarray
from ._dtypes import FLOAT32, as_dtype, floating, promoted, real_dtype
from ._fusion import evaluate
from ._indexing import on_device_of
from ._nodes import LazyNode, load
from ._operands import cast, node_of
from ._rearranging import roll
from ._ufuncs import deliver
from ._views import axis_number

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft",
    "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

Norm = Literal["backward", "ortho", "forward"] | None
Ints = Sequence[int] | None
#: Which end of a transform is real. Along its last axis, the other end has only half the frequencies.
_Real = Literal["input", "output"] | None

__getattr__ = absent(np.fft, "fft.")


class _Step(NamedTuple):
    """A transform of so many `points` along one axis, with `kept` results."""

    axis: int
    points: int
    kept: int
    is_hermitian: bool


def _transform(
    a: Any,
    s: Sequence[int | None] | None,
    axes: Ints,
    norm: Norm,
    out: Any,
    inverse: bool,
    real: _Real = None,
) -> Any:
    node = node_of(a)
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'Invalid norm value {norm}; should be "backward", "ortho" or "forward".')
    if real == "input" and node.dtype.kind == "c":
        raise TypeError(f"the transform of real input does not take {node.dtype}: use fft, or take its .real")
    steps = _steps(node, s, axes, real)
    points = math.prod(step.points for step in steps)
    scale = points**-0.5 if norm == "ortho" else 1 / points if inverse != (norm == "forward") else 1.0
    given = floating(node.dtype)
    working = promoted(given, FLOAT32)
    dtype = real_dtype(given) if real == "output" else promoted(working, complex)
    if 0 in node.shape:
        shape = list(node.shape)
        for step in steps:
            shape[step.axis] = step.kept
        return deliver(graph.scalar(dtype.type(0).item(), dtype, tuple(shape), node.device), out, "fft")
    node = graph.moved(cast(node, working), graph.device_for([node]))
    made = on_device_of(node, _run, evaluate(node), steps, scale, inverse, real)
    return deliver(cast(load(made), dtype), out, "fft")


def _steps(node: LazyNode, s: Sequence[int | None] | None, axes: Ints, real: _Real) -> list[_Step]:
    """In the order in which they run. The axis with half the frequencies comes next to the real end."""
    rank = len(node.shape)
    listed = list(range(-(rank if s is None else len(s)), 0) if axes is None else axes)
    if s is not None and len(s) != len(listed):
        raise ValueError("Shape and axes have different lengths.")
    if real and not listed:
        raise IndexError("a real transform needs at least one axis")
    steps = []
    for number, axis in enumerate(axis_number(axis, rank) for axis in listed):
        length, half = None if s is None else s[number], real if number == len(listed) - 1 else None
        if length is None:
            length = 2 * (node.shape[axis] - 1) if half == "output" else node.shape[axis]
        elif operator.index(length) == -1:
            length = node.shape[axis]
        points = _points(length)
        steps.append(_Step(axis, points, points // 2 + 1 if half == "input" else points, half == "output"))
    return steps if real == "output" else steps[::-1]


def _points(n: Any) -> int:
    if (points := operator.index(n)) < 1:
        raise ValueError(f"Invalid number of FFT data points ({points}) specified.")
    return points


def _run(a: Array, steps: list[_Step], scale: float, inverse: bool, real: _Real) -> Array:
    planes = algorithm.split(a, real_dtype(a.dtype))
    for axis, points, kept, is_hermitian in steps:
        planes = algorithm.transform(planes, axis, points, kept, inverse=inverse, hermitian=is_hermitian)
    return algorithm.join(planes, scale, real == "output")


def _one(n: int | None) -> list[int | None]:
    """Only `s` may say -1."""
    return [None if n is None else _points(n)]


def fft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The transform along `axis`, which is first cut or padded with zeros to `n` points."""
    return _transform(a, _one(n), [axis], norm, out, False)


def ifft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `fft`."""
    return _transform(a, _one(n), [axis], norm, out, True)


def rfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The first `n // 2 + 1` frequencies of real input."""
    return _transform(a, _one(n), [axis], norm, out, False, "input")


def irfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `rfft`, with `n` points: by default an even number."""
    return _transform(a, _one(n), [axis], norm, out, True, "output")


def hfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The real spectrum of a Hermitian signal of `n` points, from its first half."""
    return _transform(a, _one(n), [axis], norm, out, False, "output")


def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `hfft`."""
    return _transform(a, _one(n), [axis], norm, out, True, "input")


def fftn(a: Any, s: Ints = None, axes: Ints = None, norm: Norm = None, out: Any = None) -> Any:
    """The transform along `axes`, by default all of them, with the lengths `s`."""
    return _transform(a, s, axes, norm, out, False)


def ifftn(a: Any, s: Ints = None, axes: Ints = None, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `fftn`."""
    return _transform(a, s, axes, norm, out, True)


def rfftn(a: Any, s: Ints = None, axes: Ints = None, norm: Norm = None, out: Any = None) -> Any:
    """As `fftn` for real input, with half the frequencies along the last of `axes`."""
    return _transform(a, s, axes, norm, out, False, "input")


def irfftn(a: Any, s: Ints = None, axes: Ints = None, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `rfftn`."""
    return _transform(a, s, axes, norm, out, True, "output")


def fft2(a: Any, s: Ints = None, axes: Ints = (-2, -1), norm: Norm = None, out: Any = None) -> Any:
    """`fftn` of the last two axes."""
    return fftn(a, s, axes, norm, out)


def ifft2(a: Any, s: Ints = None, axes: Ints = (-2, -1), norm: Norm = None, out: Any = None) -> Any:
    """`ifftn` of the last two axes."""
    return ifftn(a, s, axes, norm, out)


def rfft2(a: Any, s: Ints = None, axes: Ints = (-2, -1), norm: Norm = None, out: Any = None) -> Any:
    """`rfftn` of the last two axes."""
    return rfftn(a, s, axes, norm, out)


def irfft2(a: Any, s: Ints = None, axes: Ints = (-2, -1), norm: Norm = None, out: Any = None) -> Any:
    """`irfftn` of the last two axes."""
    return irfftn(a, s, axes, norm, out)


def fftfreq(n: int, d: Any = 1.0, device: Device | None = None, *, dtype: DTypeLike | None = None) -> ndarray:
    """The frequency of each of `fft`'s results, for `n` samples that are `d` apart."""
    return _frequencies(np.fft.fftfreq, n, d, device, dtype)


def rfftfreq(
    n: int, d: Any = 1.0, device: Device | None = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The frequency of each of `rfft`'s results, for `n` samples that are `d` apart."""
    return _frequencies(np.fft.rfftfreq, n, d, device, dtype)


def _frequencies(table: Any, n: int, d: Any, device: Device | None, dtype: DTypeLike | None) -> ndarray:
    wanted = FLOAT32 if dtype is None else as_dtype(dtype)
    if wanted.kind != "f":
        raise ValueError(f"frequencies need a real floating dtype, not {wanted}")
    n = operator.index(n) if isinstance(n, Array | Symbol) else n
    if isinstance(d, Array | Symbol):
        return asarray(asarray(table(n), wanted, device=device) / d, wanted)
    return asarray(table(n, d), wanted, device=device)


def fftshift(x: Any, axes: int | Ints = None) -> ndarray:
    """With frequency zero moved to the centre of `axes`, by default all of them."""
    return _shifted(x, axes, 1)


def ifftshift(x: Any, axes: int | Ints = None) -> ndarray:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1)


def _shifted(x: Any, axes: int | Ints, sign: int) -> ndarray:
    array = asarray(x)
    listed = range(array.ndim) if axes is None else axes if isinstance(axes, Sequence) else [axes]
    numbers = tuple(axis_number(axis, array.ndim) for axis in listed)
    return roll(array, tuple(sign * (array.shape[n] // 2) for n in numbers), numbers)
