"""What a kernel can name besides Python itself. All of it also runs in CPython."""

from __future__ import annotations

import math
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import Error
from .random import random

__all__ = ["current_thread", "normal", "normal_quantile", "random", "sample", "sample3d", "thread"]

#: The polynomials for erfinv(x) / x in M. Giles, "Approximating the erfinv function", highest power first.
_CENTRE = (
    2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087, -0.00125372503,
    -0.00417768164, 0.246640727, 1.50140941,
)  # fmt: skip
_TAILS = (
    -0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773, -0.0076224613,
    0.00943887047, 1.00167406, 2.83297682,
)  # fmt: skip

# (index, launch shape), set while CPython runs a kernel's function for one thread.
current_thread: ContextVar[tuple[tuple[Any, ...], tuple[Any, ...]]] = ContextVar("current_thread")


class _Thread:
    """The running thread's place in the launch. It has a value only inside a kernel."""

    __slots__ = ()

    @property
    def x(self) -> int:
        """The position along the last axis of the launch."""
        return self._along("x", 1)

    @property
    def y(self) -> int:
        """The position along the axis before the last."""
        return self._along("y", 2)

    @property
    def z(self) -> int:
        """The position along the third axis from the end."""
        return self._along("z", 3)

    @property
    def index(self) -> tuple[int, ...]:
        """The position along every axis, in numpy order."""
        return self._current("index")[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the launch."""
        return self._current("shape")[1]

    def _current(self, name: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        current = current_thread.get(None)
        if current is None:
            raise _NoThreadError(
                f"thread.{name} has a value only inside a kernel. Decorate the function with @gk.kernel "
                "and call it with shape=, or run one thread with kernel.debug(..., shape=, at=)."
            )
        return current

    def _along(self, name: str, from_end: int) -> int:
        index = self._current(name)[0]
        if len(index) < from_end:
            raise _NoThreadError(f"thread.{name} needs a launch of {from_end} axes; this has {len(index)}")
        return index[-from_end]

    def __repr__(self) -> str:
        return "glkernel.thread"

    def __reduce__(self) -> str:
        return "thread"


class _NoThreadError(Error, AttributeError):
    """An AttributeError too, so that editors and `inspect` can look `thread` over."""


thread = _Thread()


def normal(seed: ArrayLike, counter: ArrayLike) -> Any:
    """A standard normal float32 that depends only on two int32 values.

    It is the quantile of `random(seed, counter) + 2**-25`, and so lies within 5.42 of zero. Devices differ
    in its last bits. On the host the arguments may also be integer arrays that broadcast together.
    """
    return normal_quantile(random(seed, counter))


def normal_quantile(fraction: Any) -> Any:
    """That of the middle of the interval of 2**-24 which starts at `fraction`."""
    x = np.float32(2 * fraction - (1 - 2**-24))
    w = -np.log((1 - abs(x)) * (1 + abs(x)))
    ratio = np.where(w < 5, _polynomial(_CENTRE, w - 2.5), _polynomial(_TAILS, np.sqrt(abs(w)) - 3))
    return np.float32(2**0.5 * x * ratio)


def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    total = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


def sample(image: Any, y: float, x: float, filter: str = "linear", edge: str = "clamp") -> Any:
    """Read an image at float coordinates, with element centres at whole numbers.

    `filter` is "linear" or "nearest" (halves round up). `edge` says what lies outside the array:
    "clamp" repeats the border, "wrap" tiles the array, "mirror" tiles it with every other copy
    flipped (`b a | a b c | c b`), and "zero" gives 0. The result is a float, or for an image of
    shape (height, width, channels) an array of one for each channel.

    In `scipy.ndimage` these are the modes "nearest", "grid-wrap", "reflect" and "grid-constant".
    scipy's own "mirror", which does not repeat the border, is another thing.
    """
    _require_known(filter, edge)
    if len(image.shape) == 3:
        return np.array([sample(image[:, :, c], y, x, filter, edge) for c in range(image.shape[2])])
    if len(image.shape) != 2:
        raise ValueError(f"sample reads a 2-D or 3-D array, not a {len(image.shape)}-D one")
    row, down = _split(y, image.shape[0], edge)
    column, across = _split(x, image.shape[1], edge)
    if filter == "nearest":
        return _element(image, row + int(down >= 0.5), column + int(across >= 0.5), edge)
    top = _blend(_element(image, row, column, edge), _element(image, row, column + 1, edge), across)
    bottom = _blend(
        _element(image, row + 1, column, edge), _element(image, row + 1, column + 1, edge), across
    )
    return _blend(top, bottom, down)


def sample3d(volume: Any, z: float, y: float, x: float, filter: str = "linear", edge: str = "clamp") -> Any:
    """Read a volume at float coordinates, as `sample` reads an image. A fourth axis holds channels."""
    _require_known(filter, edge)
    if len(volume.shape) == 4:
        return np.array([sample3d(volume[:, :, :, c], z, y, x, filter, edge) for c in range(volume.shape[3])])
    if len(volume.shape) != 3:
        raise ValueError(f"sample3d reads a 3-D or 4-D array, not a {len(volume.shape)}-D one")
    plane, deep = _split(z, volume.shape[0], edge)
    if filter == "nearest":
        return _in_plane(volume, plane + int(deep >= 0.5), y, x, filter, edge)
    near, far = _in_plane(volume, plane, y, x, filter, edge), _in_plane(volume, plane + 1, y, x, filter, edge)
    return _blend(near, far, deep)


def _in_plane(volume: Any, plane: int, y: float, x: float, filter: str, edge: str) -> Any:
    found = sample(volume[_inside(plane, volume.shape[0], edge)], y, x, filter, edge)
    return found if edge != "zero" or 0 <= plane < volume.shape[0] else 0.0


def _require_known(filter: str, edge: str) -> None:
    if filter not in ("linear", "nearest"):
        raise ValueError(f"filter must be 'linear' or 'nearest', not {filter!r}")
    if edge not in ("clamp", "wrap", "mirror", "zero"):
        raise ValueError(f"edge must be 'clamp', 'wrap', 'mirror' or 'zero', not {edge!r}")


def _split(coordinate: float, extent: int, edge: str) -> tuple[int, float]:
    """The element at or before a coordinate, and the fraction of the way to the next."""
    if edge == "clamp":
        coordinate = min(max(coordinate, 0), extent - 1)
    elif edge == "zero":
        coordinate = min(max(coordinate, -1), extent)
    whole = math.floor(coordinate)
    return whole, float(coordinate - whole)


def _inside(index: int, extent: int, edge: str) -> int:
    if edge == "wrap":
        return index % extent
    if edge == "mirror":
        index %= 2 * extent
        return min(index, 2 * extent - 1 - index)
    return min(max(index, 0), extent - 1)


def _element(image: Any, row: int, column: int, edge: str) -> float:
    height, width = image.shape
    if edge == "zero":
        return float(image[row, column]) if 0 <= row < height and 0 <= column < width else 0.0
    return float(image[_inside(row, height, edge), _inside(column, width, edge)])


def _blend(first: float, second: float, fraction: float) -> float:
    # A neighbour with no weight must not pass on its NaN or infinity.
    return first if fraction == 0.0 else first * (1.0 - fraction) + second * fraction
