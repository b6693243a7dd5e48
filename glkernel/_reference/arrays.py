"""Arrays that behave in CPython as they do in a kernel."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .numbers import Number, from_numpy


class CheckedArray:
    """A read-only view whose elements are `Number`s. Without `checks`, stray indices clamp."""

    def __init__(self, data: NDArray[Any], checks: bool) -> None:
        self._data, self._checks = data, checks

    @property
    def shape(self) -> tuple[Number, ...]:
        return tuple(map(Number, self._data.shape))

    @property
    def size(self) -> Number:
        return Number(self._data.size)

    @property
    def ndim(self) -> Number:
        return Number(self._data.ndim, constant=True)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._data.dtype

    @property
    def T(self) -> CheckedArray:
        return CheckedArray(self._data.T, self._checks)

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[Any]:
        return map(self._wrapped, self._data)

    def __reversed__(self) -> Iterator[Any]:
        return map(self._wrapped, self._data[::-1])

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        indices = [part if isinstance(part, slice) or part is ... else operator.index(part) for part in parts]
        if not self._checks:
            for axis, (index, extent) in enumerate(zip(indices, self._data.shape, strict=False)):
                if isinstance(index, int):
                    indices[axis] = min(max(index, -extent), extent - 1)
        return self._wrapped(self._data[tuple(indices)])

    def _wrapped(self, part: Any) -> Any:
        if part.ndim:
            return CheckedArray(part, self._checks)
        return from_numpy(part)

    def __repr__(self) -> str:
        return repr(self._data)
