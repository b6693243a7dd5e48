"""Structured dtypes. An array of records is held as an array for each field, with the field's axes last."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from glkernel._runtime import host


class RecordType(tuple[Any, ...]):
    """That of an argument: the type of an array for each of `leaves`. One record has an axis of length 1."""

    __slots__ = ()
    dtype: ClassVar[np.dtype[Any]]
    ndim: ClassVar[int]


@functools.cache
def record_type(dtype: np.dtype[Any], ndim: int) -> type[RecordType]:
    require_supported(dtype)
    return type("Records", (RecordType,), {"__slots__": (), "dtype": dtype, "ndim": ndim})


def require_supported(dtype: np.dtype[Any]) -> None:
    if not dtype.names:
        if dtype.kind not in "fiubc":
            raise TypeError(f"arrays of {dtype} are not supported: use numbers, bools or records of them")
        return
    assert dtype.fields
    spans = sorted((dtype.fields[name][1], dtype[name].itemsize) for name in dtype.names)
    if any(start + size > following for (start, size), (following, _) in pairwise(spans)):
        raise TypeError(f"records whose fields overlap are not supported, and those of {dtype} do")
    for name in dtype.names:
        require_supported(dtype[name].base)


def leaves(array: Any) -> Iterator[Any]:
    """The views of a host or device array's fields, and of theirs in turn, that hold numbers."""
    if not array.dtype.names:
        yield array
    for name in array.dtype.names or ():
        yield from leaves(array[name])


def is_structured(value: object) -> bool:
    """Whether it is numpy's array of records, or one record."""
    return (
        isinstance(value, np.ndarray | np.void) and bool(value.dtype.names) and not np.ma.isMaskedArray(value)
    )


def as_host(value: object, what: str) -> NDArray[Any]:
    """An array of numbers or of records. That of one record shares its memory."""
    if not is_structured(value):
        return host.as_host(value, what)
    require_supported((array := np.asarray(value)).dtype)
    return array
