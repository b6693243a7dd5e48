"""Which dtype a result has: numpy's, except that its default types have 32 bits."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glkernel._runtime import host

from ._nodes import DType

BOOL, INT32, INT64 = host.NUMPY_DTYPES["bool"], host.NUMPY_DTYPES["int32"], host.NUMPY_DTYPES["int64"]
FLOAT32, COMPLEX64 = host.NUMPY_DTYPES["float32"], host.NUMPY_DTYPES["complex64"]
FLOAT64, COMPLEX128 = host.NUMPY_DTYPES["float64"], host.NUMPY_DTYPES["complex128"]
#: For a Python number that meets no array.
DEFAULTS: dict[type, DType] = {bool: BOOL, int: INT32, float: FLOAT32, complex: COMPLEX64}
_NARROWED: dict[DType, DType] = {INT64: INT32, FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}

#: An array's dtype, or the class of a Python number, which yields to it.
Kind = DType | type


def as_dtype(dtype: DTypeLike) -> DType:
    """What a `dtype` argument means. Python's own classes mean what they do in numpy."""
    return host.NUMPY_DTYPES[host.exact_dtype(np.dtype(dtype), "dtype")]


def is_wide(dtype: DType) -> bool:
    """Whether it has 64 bits for a real number."""
    return dtype.itemsize >= (16 if dtype.kind == "c" else 8)


def narrowed(dtype: DType, kinds: Sequence[Kind]) -> DType:
    """A dtype that numpy chose for such operands, with 32 bits if it has 64 only by default."""
    dtypes = [kind for kind in kinds if isinstance(kind, np.dtype)]
    if dtype.kind == "i":
        is_default = all(one.kind == "b" for one in dtypes)
    else:
        is_default = all(one.kind in "biu" and not is_wide(one) for one in dtypes)
    return _NARROWED.get(dtype, dtype) if is_default else dtype


@functools.lru_cache(maxsize=1024, typed=True)  # numpy counts a dtype as equal to Python's class.
def promoted(*kinds: Kind) -> DType:
    """The dtype that holds numbers of all these kinds, by numpy 2's rules."""
    dtypes = [kind for kind in kinds if isinstance(kind, np.dtype)]
    found = as_dtype(np.result_type(BOOL, *dtypes))
    order = max(["bifc".index(DEFAULTS[kind].kind) for kind in kinds if isinstance(kind, type)], default=0)
    if order <= "bifc".index(found.kind.replace("u", "i")):
        return found
    if found.kind == "f":
        return as_dtype(np.promote_types(found, COMPLEX64))
    return narrowed((BOOL, INT64, FLOAT64, COMPLEX128)[order], kinds)


def floating(dtype: DType) -> DType:
    """That of a mean of such numbers."""
    return promoted(dtype, float)


def real_dtype(dtype: DType) -> DType:
    part: Any = np.finfo(dtype).dtype if dtype.kind == "c" else dtype
    return as_dtype(part)
