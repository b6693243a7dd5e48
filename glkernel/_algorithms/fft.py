"""Discrete Fourier transforms of any length, along one axis at a time.

A length with small prime factors takes one Stockham pass for each radix. Any other becomes a convolution of
such a length, by Bluestein's algorithm. Sizes are arguments, so all lengths share a few shaders.

Between passes the real and imaginary parts are separate arrays, since float32s pack four to a texel and
complex numbers take two texels each. Tables of roots come from the host, rounded once from float64.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glkernel import Array, kernel, thread
from glkernel._api.array import uploaded

from .elements import is_wide
from .views import Shape, element, position, resized, view_shape

#: A pass reads as many elements as its radix. Beyond this, Bluestein's two longer transforms read fewer.
_LARGEST_RADIX = 67
#: These are compiled in. The others share a loop.
_UNROLLED = (4, 8)
_MOST_TABLES = 8

Parts = tuple[Array, Array]


class Planes(NamedTuple):
    """Complex numbers of `shape`. Each part holds them in row-major order, but in a shape of its own."""

    parts: Parts
    shape: Shape


def split(a: Array, dtype: np.dtype[Any]) -> Planes:
    """`a` as parts of `dtype`, which is float32 or float64."""
    return Planes(_split.launch(a, dtype.type), a.shape)


def join(planes: Planes, scale: float, real: bool) -> Array:
    """The numbers times `scale`, or their real parts alone."""
    parts = tuple(part.reshape(planes.shape) for part in planes.parts[: 1 if real else 2])
    joined: Array = (_join_wide if is_wide(parts[0].dtype) else _join).launch(parts, scale)
    return joined


def transform(planes: Planes, axis: int, length: int, kept: int, *, inverse: bool, hermitian: bool) -> Planes:
    """The first `kept` results of the unscaled transform of `length` points along `axis`.

    The input is cut or padded with zeros. If it is `hermitian`, it is the first half of a symmetric whole.
    """
    parts = _reshaped(planes.parts, view_shape(planes.shape, axis, axis + 1))
    if hermitian or parts[0].shape[1] != length:
        parts = (_mirrored if hermitian else _padded).launch(*parts, shape=resized(parts[0], length))
    if length > 1:
        algorithm = _stockham if radices(length)[-1] <= _LARGEST_RADIX else _bluestein
        parts = (
            _swapped(algorithm(_swapped(parts), length, kept)) if inverse else algorithm(parts, length, kept)
        )
    return Planes(parts, (*planes.shape[:axis], kept, *planes.shape[axis + 1 :]))


def radices(length: int) -> list[int]:
    """Factors of a length above 1, in rising order. Twos are paired, and a last one joins a 3 or a 4."""
    found = []
    for factor in (4, 2, *range(3, math.isqrt(length) + 1, 2)):
        while length % factor == 0:
            found.append(factor)
            length //= factor
    found = sorted(found + [length] * (length > 1))
    if len(found) > 1 and found[0] == 2 and found[1] <= 4:
        return sorted([2 * found[1], *found[2:]])
    return found


def _reshaped(parts: Parts, shape: Shape) -> Parts:
    return parts[0].reshape(shape), parts[1].reshape(shape)


def _swapped(parts: Parts) -> Parts:
    """Swapping the parts before and after a transform reverses its direction."""
    return parts[1], parts[0]


def _stockham(parts: Parts, length: int, kept: int) -> Parts:
    outer, _, *inner = parts[0].shape
    roots = _on_device(_roots(length, parts[0].dtype))
    parts, done = _reshaped(parts, (outer, 1, length, *inner)), 1
    for radix in sorted(radices(length), key=lambda radix: radix == 4):  # so that strides are whole texels
        done *= radix
        stride = length // done
        # A last axis of 1 would waste three lanes, so the final pass has none.
        shape = (outer, done if stride > 1 else kept, *[stride] * (stride > 1 or bool(inner)), *inner)
        unit = 4 if stride % 4 == 0 and not inner else 1
        run = _unrolled_pass if radix in _UNROLLED else _pass
        parts = run.launch(*parts, roots, radix, stride // unit, unit, shape=shape)
    return _reshaped(parts, (outer, kept, *inner))


def _bluestein(parts: Parts, length: int, kept: int) -> Parts:
    """jk = (j² + k² - (k - j)²) / 2 turns the transform into a convolution with a chirp."""
    chirp, spectrum = map(_on_device, _chirps(length, parts[0].dtype))
    longer = len(spectrum)
    parts = _modulated.launch(*parts, chirp, shape=resized(parts[0], longer))
    parts = _modulated.launch(*_stockham(parts, longer, longer), spectrum, shape=parts[0].shape)
    parts = _swapped(_stockham(_swapped(parts), longer, kept))
    result: Parts = _modulated.launch(*parts, chirp, shape=parts[0].shape)
    return result


def _on_device(table: NDArray[Any]) -> Array:
    return uploaded(table, table.dtype)


def _turns(numerators: NDArray[np.int64], denominator: int) -> NDArray[np.complex128]:
    """exp(-2πi n / d). Each angle is taken from the nearest quarter turn, so those are exact."""
    quarters, rest = np.divmod(8 * numerators + denominator, 2 * denominator)
    angles = (rest - denominator) * (-np.pi / (4 * denominator))
    turns: NDArray[np.complex128] = np.exp(1j * angles) * np.array([1, -1j, -1, 1j])[quarters % 4]
    return turns


def _table(numbers: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.stack([numbers.real, numbers.imag], axis=1).astype(dtype)


@lru_cache(maxsize=_MOST_TABLES)
def _roots(length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    return _table(_turns(np.arange(length, dtype=np.int64), length), dtype)


@lru_cache(maxsize=_MOST_TABLES)
def _chirps(length: int, dtype: np.dtype[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The chirp, and the spectrum of its conjugate, scaled for the inverse transform that follows."""
    chirp = _turns(np.arange(length, dtype=np.int64) ** 2 % (2 * length), 2 * length)
    least = 2 * length - 1
    longer = min(odd << (-(-least // odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15))
    wrapped = np.concatenate([chirp, np.zeros(longer - least), chirp[:0:-1]]).conj()
    return _table(chirp, dtype), _table(np.fft.fft(wrapped) / longer, dtype)


@kernel(static="cast")
def _split(a: Any, cast: Any) -> tuple[Any, Any]:
    number = a[thread.index]
    return (cast(number.real), cast(number.imag)) if a.dtype.kind == "c" else (cast(number), cast(0))


@kernel
def _join(parts: tuple[Any, ...], scale: float) -> Any:
    scaled = [part[thread.index] * scale for part in parts]
    return complex(*scaled) if len(parts) == 2 else scaled[0]


_join_wide = kernel(_join, precision="full")


@kernel(checks=False, static="unit")
def _pass(real: Any, imag: Any, roots: Any, radix: int, units: int, unit: int) -> tuple[Any, Any]:
    """Element `[slice, k, s]` is frequency k of the slice's points s, s + stride, s + 2 stride and so on.

    It combines `radix` transforms of the pass before, whose stride was `radix` times as long. The stride
    comes as so many `units`, which tells the compiler when four threads read one whole texel.
    """
    slice, k, *rest = thread.index
    row, first, length = k % real.shape[1], rest[0] if rest else 0, len(roots)

    def read(j: int) -> tuple[Any, Any]:
        at = (slice, row, first + unit * (units * j), *rest[1:])
        return real[at], imag[at]

    (x, y), step, turn = read(0), k * (unit * units), 0
    for j in range(1, radix):
        turn = turn + step if turn < length - step else turn - (length - step)  # never beyond the length
        u, v = _times(*read(j), roots[turn])
        x, y = x + u, y + v
    return x, y


_unrolled_pass = kernel(_pass, checks=False, static=("radix", "unit"))


def _times(x: Any, y: Any, factor: Any) -> tuple[Any, Any]:
    return x * factor[0] - y * factor[1], x * factor[1] + y * factor[0]


def _or_zero(view: Any, i: int) -> Any:
    return element(view, i) if i < view.shape[1] else view.dtype.type(0)


@kernel(checks=False)
def _padded(real: Any, imag: Any) -> tuple[Any, Any]:
    return _or_zero(real, position()), _or_zero(imag, position())


@kernel(checks=False)
def _mirrored(real: Any, imag: Any) -> tuple[Any, Any]:
    """A frequency that is its own mirror image has no imaginary part, whatever the input says."""
    k, mirror = position(), thread.shape[1] - position()
    x, y = _or_zero(real, min(k, mirror)), _or_zero(imag, min(k, mirror))
    return x, imag.dtype.type(0) if k in (0, mirror) else y if k < mirror else -y


@kernel(checks=False)
def _modulated(real: Any, imag: Any, factors: Any) -> tuple[Any, Any]:
    k = position()
    return _times(_or_zero(real, k), _or_zero(imag, k), factors[min(k, len(factors) - 1)])
