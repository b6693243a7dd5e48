"""The dtypes and constants, which are numpy's own objects, and what one may ask about them."""

from __future__ import annotations

import builtins
from types import SimpleNamespace
from typing import Any

import numpy as np

from glkernel._api.array import Array
from glkernel._api.device import Device
from glkernel._runtime import host

from . import _graph as graph
from ._dtypes import COMPLEX64, FLOAT32, INT32, Kind, as_dtype, promoted
from ._nodes import DType
from ._operands import classify

__all__ = [
    "__array_namespace_info__", "bool", "bool_", "can_cast", "complex64", "complex128", "complexfloating",
    "double", "dtype", "e", "errstate", "euler_gamma", "finfo", "float16", "float32", "float64", "floating",
    "iinfo", "inexact", "inf", "int8", "int16", "int32", "int64", "integer", "intp", "iscomplexobj",
    "isdtype", "isrealobj", "isscalar", "issubdtype", "nan", "ndim", "ndindex", "newaxis", "number", "pi",
    "promote_types", "result_type", "s_", "shape", "signedinteger", "single", "size", "uint8", "uint16",
    "uint32", "uint64", "unsignedinteger",
]  # fmt: skip

bool = bool_ = np.bool_
int8, int16, int32, int64, intp = np.int8, np.int16, np.int32, np.int64, np.intp
uint8, uint16, uint32, uint64 = np.uint8, np.uint16, np.uint32, np.uint64
float16, float32, float64, single, double = np.float16, np.float32, np.float64, np.single, np.double
complex64, complex128 = np.complex64, np.complex128
number, integer, signedinteger, unsignedinteger = np.number, np.integer, np.signedinteger, np.unsignedinteger
inexact, floating, complexfloating = np.inexact, np.floating, np.complexfloating
e, euler_gamma, inf, nan, newaxis, pi = np.e, np.euler_gamma, np.inf, np.nan, np.newaxis, np.pi

#: These look at no element.
dtype, issubdtype, promote_types = np.dtype, np.issubdtype, np.promote_types
ndim, shape, size, ndindex, s_, errstate = np.ndim, np.shape, np.size, np.ndindex, np.s_, np.errstate
iscomplexobj, isrealobj, isscalar = np.iscomplexobj, np.isrealobj, np.isscalar

_KINDS = {
    "bool": "b", "signed integer": "i", "unsigned integer": "u", "integral": "iu", "real floating": "f",
    "complex floating": "c", "numeric": "iufc",
}  # fmt: skip
_FLOAT_LIMITS = "eps", "epsneg", "max", "min", "resolution", "smallest_normal", "smallest_subnormal", "tiny"
_FLOAT_FORMAT = "bits", "dtype", "iexp", "machep", "maxexp", "minexp", "negep", "nexp", "nmant", "precision"


def _own(value: Any) -> Any:
    return value.dtype if isinstance(value, Array | np.ndarray) else value


def finfo(type: Any, /) -> SimpleNamespace:
    """The limits of a float or complex dtype, or of an array's, as Python's numbers."""
    found = np.finfo(_own(type))
    limits = {name: float(getattr(found, name)) for name in _FLOAT_LIMITS}
    return SimpleNamespace(**limits, **{name: getattr(found, name) for name in _FLOAT_FORMAT})


def iinfo(type: Any, /) -> np.iinfo[Any]:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_own(type))


def can_cast(from_: Any, to: Any, /, casting: Any = "safe") -> builtins.bool:
    """Whether that rule of numpy's lets a dtype, or an array's, become the dtype `to`."""
    return np.can_cast(_own(from_), to, casting)


def isdtype(dtype: Any, kind: Any) -> builtins.bool:
    """Whether `dtype` is of `kind`: a dtype, a name such as "real floating", or any of a tuple of those."""
    if isinstance(kind, tuple):
        return any([isdtype(dtype, one) for one in kind])  # noqa: C419 (each of them must be valid)
    if not isinstance(kind, str):
        return _strictly(dtype) == _strictly(kind)
    if kind not in _KINDS:
        raise ValueError(f"kind must be a dtype or one of {', '.join(map(repr, _KINDS))}, not {kind!r}")
    return _strictly(dtype).kind in _KINDS[kind]


def _strictly(given: Any) -> DType:
    if not (isinstance(given, np.dtype) or (isinstance(given, type) and issubclass(given, np.generic))):
        raise TypeError(f"expected a dtype, not {given!r:.80}")
    return np.dtype(given)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype of arithmetic on these arrays, Python numbers and dtypes."""
    if not arrays_and_dtypes:
        raise ValueError("at least one array or dtype is required")
    return promoted(*map(_kind, arrays_and_dtypes))


def _kind(value: Any) -> Kind:
    value = _own(value)
    return as_dtype(value) if isinstance(value, np.dtype | type | str) else classify(value)[1]


class __array_namespace_info__:
    """What the namespace can do. Every device has every dtype."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": host.MAX_ARRAY_RANK,
        }

    def default_device(self) -> Device:
        """That of the enclosing `with`, or else the default one."""
        device: Device = graph.device_for()
        return device

    def devices(self) -> tuple[Device, ...]:
        """Only the default one, since `gk.Device` opens any number of others."""
        return (self.default_device(),)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        return {"real floating": FLOAT32, "complex floating": COMPLEX64, "integral": INT32, "indexing": INT32}

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, DType]:
        """The standard's dtypes of that kind, by name. It does not have float16."""
        return {
            name: one
            for name, one in host.NUMPY_DTYPES.items()
            if one != float16 and (kind is None or isdtype(one, kind))
        }
