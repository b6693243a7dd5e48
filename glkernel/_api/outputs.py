"""`out=`: results in numpy arrays that the caller already has."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._ir import DType
from glkernel._runtime import host
from glkernel._runtime.array import Array


def targets(out: Any, results: Sequence[tuple[tuple[int, ...], DType]], is_tuple: bool) -> list[NDArray[Any]]:
    """The arrays in `out`, one for each result's shape and dtype. Raises unless all of them fit."""
    if not is_tuple:
        return [_target(out, "out", *results[0])]
    wanted = f"out must be a tuple with an array for each result, {len(results)} in all"
    if not isinstance(out, tuple):
        raise TypeError(f"{wanted}, not {_type_name(out)}")
    if len(out) != len(results):
        raise ValueError(f"{wanted}, but has {len(out)}")
    arrays = [_target(out[index], f"out[{index}]", *result) for index, result in enumerate(results)]
    for (i, first), (j, second) in itertools.combinations(enumerate(arrays), 2):
        if np.shares_memory(first, second):
            raise ValueError(f"out[{i}] and out[{j}] overlap. Give each result its own memory.")
    return arrays


def fill(arrays: Sequence[NDArray[Any]], results: Sequence[Array]) -> None:
    """Download all of `results`, or none if any carries a fault. The caller holds their device."""
    for result in results:
        result.settle()
    for array, result in zip(arrays, results, strict=True):
        result.download(array)


def _target(out: object, what: str, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{what} must be a numpy array, not {_type_name(out)}")
    if type(out) is not np.ndarray and isinstance(out, np.ma.MaskedArray):
        raise TypeError(f"{what} is a masked array, whose mask would be ignored. Pass its .data.")
    if out.dtype != host.NUMPY_DTYPES[dtype]:
        raise TypeError(f"{what} must have the result's dtype, {dtype}, but has {out.dtype}")
    if out.shape != shape:
        raise ValueError(f"{what} must have the result's shape, {shape}, but has {out.shape}")
    if not out.flags.writeable:
        raise ValueError(f"{what} is read-only. Pass an array that can be written to.")
    if out.size and any(
        stride == 0 and extent > 1 for stride, extent in zip(out.strides, shape, strict=True)
    ):
        raise ValueError(f"{what} is broadcast, so its elements share memory. Pass a copy.")
    return np.asarray(out)


def _type_name(value: object) -> str:
    cls = type(value)
    package = cls.__module__.partition(".")[0]
    return cls.__name__ if package == "builtins" else f"{package}.{cls.__name__}"
