"""The methods of arrays. Those that are not simply numpy's functions are written in the kernel language."""

from __future__ import annotations

from typing import Any

import numpy as np


def astype(a: Any, dtype: Any, *, copy: bool = True) -> Any:
    return np.array(a, dtype, copy=copy)


def fill(a: Any, value: Any) -> None:
    a[...] = value


def flatten(a: Any) -> Any:
    return np.ravel(a).copy()


def reshape(a: Any, *shape: Any) -> Any:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape)


def sort(a: Any, axis: int = -1) -> None:
    a[...] = np.sort(a, axis)


def tolist(a: Any) -> Any:
    return [x.item() for x in a] if a.ndim == 1 else [tolist(row) for row in a]


def transpose(a: Any, *axes: Any) -> Any:
    return np.transpose(a, axes[0] if len(axes) == 1 else axes or None)


_FUNCTIONS = """
    all any argmax argmin argsort clip conj conjugate copy cumprod cumsum diagonal dot max mean min prod ravel
    round searchsorted squeeze std sum swapaxes trace var
""".split()
METHODS: dict[str, Any] = {
    **{name: getattr(np, name) for name in _FUNCTIONS},
    **{method.__name__: method for method in (astype, fill, flatten, reshape, sort, tolist, transpose)},
}
