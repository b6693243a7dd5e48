"""Which host data becomes which device dtype."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._common.errors import LimitError
from glkernel._ir import ELEMENTS, INT, INT64, DType, Type

from . import narrowing

INT_MIN, INT_MAX = INT.low, INT.high
MAX_ARRAY_RANK = 8

NUMPY_DTYPES: dict[DType, np.dtype[Any]] = {name: np.dtype(name) for name in ELEMENTS}
#: Those that single precision keeps, and what it converts any other to.
SINGLE_DTYPES: tuple[DType, ...] = ("float32", "int32", "uint8", "bool")
_EXACT = {(dtype.kind, dtype.itemsize): name for name, dtype in NUMPY_DTYPES.items()}
_HELD = {NUMPY_DTYPES[name].char: name for name in SINGLE_DTYPES}
_BY_KIND: dict[str, DType] = {"f": "float32", "i": "int32", "u": "int32", "b": "bool", "c": "complex64"}
#: These ask an array for its shape or its dtype, and not for its elements.
QUERIES = (
    np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj, np.common_type,
    np.tril_indices_from, np.triu_indices_from, np.diag_indices_from,
)  # fmt: skip
_FIXES = {"O": " Convert it with .astype(float)."}


def exact_dtype(dtype: np.dtype[Any], what: str) -> DType:
    """The same dtype, whatever its byte order."""
    if name := _EXACT.get((dtype.kind, dtype.itemsize)):
        return name
    if dtype.kind in "fc":
        nearest = "float64" if dtype.kind == "f" else "complex128"
        raise TypeError(f"{what} is of {dtype.name}, which no device has. Convert it to np.{nearest}.")
    raise TypeError(f"{what} is {dtype}, but devices hold only numbers and bools")


def device_dtype(dtype: np.dtype[Any]) -> DType:
    """What single precision makes of it."""
    return _HELD.get(dtype.char) or _BY_KIND[dtype.kind]


def as_host(value: object, what: str) -> NDArray[Any]:
    """`value` as a numpy array of numbers, in whatever width and order it already has."""
    array = value if type(value) is np.ndarray else _convert(value, what)
    if array.dtype.kind not in _BY_KIND:
        if array.dtype.kind == "O" and array.size and all(isinstance(item, int) for item in array.flat):
            return _of_ints(array, what)
        found = f"has dtype {array.dtype}" if array.ndim else f"is {type(value).__name__}"
        raise TypeError(
            f"{what} {found}, but kernels take only floats, integers, complex numbers and bools."
            + (_FIXES.get(array.dtype.kind, "") if array.ndim else "")
        )
    if array.ndim > MAX_ARRAY_RANK:
        raise LimitError(f"{what} has {array.ndim} axes, and the limit is {MAX_ARRAY_RANK}")
    return array


def _is_masked(value: object) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and not np.isscalar(value[0]) and any(map(_is_masked, value))
    return isinstance(value, np.ndarray) and isinstance(value, np.ma.MaskedArray)


def _convert(value: Any, what: str) -> NDArray[Any]:
    if _is_masked(value):
        raise TypeError(
            f"{what} is a masked array, whose mask would be lost. "
            "Pass .filled(value), and the mask as another argument if the kernel needs it."
        )
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        if isinstance(value, list | tuple) and "inhomogeneous" in str(error):
            raise ValueError(f"{what} is ragged: its rows differ in length. Pad them to one.") from None
        raise
    # numpy makes floats of a list of ints that needs both int64 and uint64.
    if isinstance(value, list | tuple) and array.dtype == np.float64 and (array >= 2.0**63).any():
        items = np.asarray(value, object)
        if all(isinstance(item, int | np.integer) for item in items.flat):
            return _of_ints(items, what)
    return array


def _of_ints(items: NDArray[Any], what: str) -> NDArray[Any]:
    dtype = int_type(int(min(items.flat)), int(max(items.flat)), what).dtype
    return as_host(items.astype(dtype), what)


def int_type(low: int, high: int, what: str) -> Type:
    """The type that numpy gives to such Python ints."""
    for type in (INT64, Type.UINT64):
        if type.holds(low) and type.holds(high):
            return type
    beyond = next((end for end in (low, high) if not INT64.low <= end <= Type.UINT64.high), None)
    held = f"both {low} and {high}" if beyond is None else _shown(beyond)
    raise OverflowError(
        f"{what} holds {held}, which does not fit in int64 or uint64. "
        "Convert it to float if rounding is acceptable."
    )


def _shown(number: int) -> str:
    return str(number) if number.bit_length() < 200 else f"an int of {number.bit_length()} bits"


def call_numpy(
    own: type, function: Any, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """`__array_function__` for the device arrays of class `own`.

    The function gets downloaded copies. Left to itself it would call the arrays' own methods, or hide an
    error in a download, and another library's arrays among the arguments know nothing of ours.
    """
    usual = getattr(function, "_implementation", None)
    if not all(kind is np.ndarray or issubclass(kind, own) for kind in types):
        usual = None
    if usual and function in QUERIES:
        return usual(*args, **kwargs)
    found = []

    def downloaded(value: Any) -> Any:
        if isinstance(value, own):
            found.append(value)
            return np.asarray(value)
        return type(value)(map(downloaded, value)) if type(value) in (list, tuple) else value

    args, kwargs = downloaded(args), {name: downloaded(value) for name, value in kwargs.items()}
    if found:
        return function(*args, **kwargs)
    return usual(*args, **kwargs) if usual else NotImplemented


def require_int32(low: int, high: int, what: str) -> None:
    if low < INT_MIN or high > INT_MAX:
        int_type(low, high, what)
        raise OverflowError(
            f"{what} holds {low if low < INT_MIN else high}, which does not fit in int32 "
            f'({INT_MIN} to {INT_MAX}). Make the kernel with precision="full", '
            "or keep an array's width with gk.asarray(x, dtype=x.dtype)."
        )


def require_range(array: NDArray[Any], what: str) -> None:
    """Raise OverflowError if converting `array` would change an integer."""
    if array.dtype.kind in "iu" and array.size and not np.can_cast(array.dtype, np.int32):
        require_int32(int(array.min()), int(array.max()), what)


def bools_as_bytes(array: NDArray[Any]) -> NDArray[Any]:
    """Pillow's True is the byte 255. Copying bools keeps that, but a cast from bytes makes it 1."""
    return array.view(np.uint8) if array.dtype.kind == "b" else array


def is_narrowed(dtype: np.dtype[Any], wanted: DType) -> bool:
    """Whether these are floats of which single precision keeps only a part."""
    return dtype.char in "dgDG" and wanted in ("float32", "complex64")


def canonical(array: NDArray[Any], what: str, dtype: DType | None = None) -> NDArray[Any]:
    """The values that a device would hold, as `dtype` or else in single precision."""
    dtype = dtype or device_dtype(array.dtype)
    if is_narrowed(array.dtype, dtype):
        return narrowing.watch(array, what, lambda: array.astype(dtype))
    if dtype == "int32":
        require_range(array, what)
    return bools_as_bytes(array).astype(NUMPY_DTYPES[dtype], copy=False)


def converted(data: object, dtype: DType, what: str) -> NDArray[Any]:
    """`data` in the dtype that the user names. Floats round or are cut to ints, but nothing wraps."""
    try:
        values = as_host(data, what)
    except OverflowError:
        if ELEMENTS[dtype].kind not in "fc":
            raise
        values = as_host(np.asarray(data, dtype), what)
    require_fit(values, dtype, what)
    return values if values.dtype == dtype else values.astype(dtype)


def require_kind(found: np.dtype[Any], dtype: DType, what: str) -> None:
    if found.kind == "c" and ELEMENTS[dtype].kind not in "cb":
        raise TypeError(f"{what} is complex, and {dtype} has no imaginary part. Pass its .real.")


def require_fit(values: NDArray[Any], dtype: DType, what: str) -> None:
    """Raise unless `dtype` has a number near each of the values."""
    element = ELEMENTS[dtype]
    require_kind(values.dtype, dtype, what)
    if element.kind in "iu" and values.size and not np.can_cast(values.dtype, dtype):
        low, high = values.min(), values.max()
        if not (np.isfinite(low) and np.isfinite(high)):
            raise ValueError(f"{what} holds NaN or an infinity, which {dtype} does not. Replace them first.")
        if not (element.holds(int(low)) and element.holds(int(high))):
            raise OverflowError(
                f"{what} holds values from {low} to {high}, but {dtype} only those from {element.low} to "
                f"{element.high}. Name a wider dtype, or convert it with .astype to wrap them."
            )
