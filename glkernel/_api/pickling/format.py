"""Pickling a function together with its source, its helpers and the values that it captures.

The user's functions, classes and modules travel by value, so that a worker needs none of the user's files
and sees each captured value as it was. Installed libraries travel by name, and so does a class that cannot
be copied; `by_name` checks those on arrival.

Format 2 is a header and then, with one memo: the object; the arguments of each kernel or pipeline in it,
ended by None; the named tuples' classes; and the arguments of `by_name.require`. Format 1 has the header
and the object alone.
"""

from __future__ import annotations

import io
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from glkernel._api.decorated import Decorated

from . import by_name, unpickling
from .pickler import write

_FORMAT = 2


@dataclass(frozen=True)
class Portable:
    """Wraps a function for any pickler. It comes back as the bare function."""

    function: Callable[..., Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return loads, (dumps(self.function),)


def dumps(function: Callable[..., Any] | Decorated) -> bytes:
    try:
        return pickle.dumps((_FORMAT, sys.implementation.cache_tag)) + write(function, Portable)
    except (TypeError, AttributeError, ValueError, pickle.PicklingError) as error:
        raise pickle.PicklingError(
            f"cannot pickle {function.__name__!r}, because of something that it or a helper names: {error}"
        ) from error


def loads(data: bytes) -> Any:
    file = io.BytesIO(data)
    version, python = pickle.load(file)
    if version not in (1, _FORMAT):
        raise pickle.UnpicklingError(
            f"this kernel was pickled in format {version}, and this glkernel reads formats 1 and {_FORMAT}. "
            "Use the same version of glkernel on both sides."
        )
    if python != sys.implementation.cache_tag:
        raise pickle.UnpicklingError(
            f"this kernel was pickled by {python}, and this is {sys.implementation.cache_tag}. "
            "Use the same version of Python on both sides."
        )
    if version == 1:
        return pickle.load(file)
    unpickler = pickle.Unpickler(file)
    root = unpickler.load()
    wrappers = list(iter(unpickler.load, None))
    records = {(cls.__module__, cls.__qualname__): cls for cls in unpickler.load()}
    by_name.require(*unpickler.load())
    for function in (root, *(getattr(source, "__func__", source) for _, source, _ in wrappers)):
        if records and isinstance(function, FunctionType) and "__file__" not in function.__globals__:
            setattr(function, unpickling.RECORDS, records)
    # Last, since a function and the kernel that is made of it may refer to each other.
    for wrapper, source, options in wrappers:
        wrapper.__init__(source, **options)
    return root
