"""Which host data becomes which device dtype."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._common.errors import LimitError
from glkernel._ir import ELEMENTS, INT, DType

INT_MIN, INT_MAX = INT.low, INT.high
MAX_ARRAY_RANK = 8

NUMPY_DTYPES: dict[DType, np.dtype[Any]] = {name: np.dtype(name) for name in ELEMENTS}
#: Those that single precision keeps, and what it converts any other to.
SINGLE_DTYPES: tuple[DType, ...] = ("float32", "int32", "uint8", "bool")
_HELD = {NUMPY_DTYPES[name].char: name for name in SINGLE_DTYPES}
_BY_KIND: dict[str, DType] = {"f": "float32", "i": "int32", "u": "int32", "b": "bool"}
#: These answer False if converting an argument raises, whatever the error.
_FORGIVING = (np.array_equal, np.array_equiv)
_FIXES = {"c": " Pass its .real and .imag separately.", "O": " Convert it with .astype(float)."}


def device_dtype(dtype: np.dtype[Any]) -> DType:
    return _HELD.get(dtype.char) or _BY_KIND[dtype.kind]


def as_host(value: object, what: str) -> NDArray[Any]:
    """`value` as a numpy array of real numbers, in whatever width and order it already has."""
    array = value if type(value) is np.ndarray else _convert(value, what)
    if array.dtype.kind not in _BY_KIND:
        if array.dtype.kind == "O" and array.size and all(isinstance(item, int) for item in array.flat):
            require_int32(min(array.flat), max(array.flat), what)
        found = f"has dtype {array.dtype}" if array.ndim else f"is {type(value).__name__}"
        raise TypeError(
            f"{what} {found}, but kernels take only floats, integers and bools."
            + (_FIXES.get(array.dtype.kind, "") if array.ndim or array.dtype.kind == "c" else "")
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
            require_int32(min(items.flat), max(items.flat), what)
    return array


def call_numpy(
    own: type, function: Any, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """`__array_function__` for the device arrays of class `own`.

    numpy goes its usual way, unless that would hide an error in downloading one. Another library's
    arrays among the arguments know nothing of ours, so they too get downloaded copies.
    """
    usual = getattr(function, "_implementation", None)
    if (
        usual
        and function not in _FORGIVING
        and all(kind is np.ndarray or issubclass(kind, own) for kind in types)
    ):
        return usual(*args, **kwargs)
    found = []

    def downloaded(value: Any) -> Any:
        if isinstance(value, own):
            found.append(value)
            return np.asarray(value)
        return type(value)(map(downloaded, value)) if type(value) in (list, tuple) else value

    args, kwargs = downloaded(args), {name: downloaded(value) for name, value in kwargs.items()}
    return function(*args, **kwargs) if found else NotImplemented


def require_int32(low: int, high: int, what: str) -> None:
    if low < INT_MIN or high > INT_MAX:
        raise OverflowError(
            f"{what} holds {low if low < INT_MIN else high}, which does not fit in int32 "
            f"({INT_MIN} to {INT_MAX}). Convert it to float if rounding is acceptable."
        )


def require_range(array: NDArray[Any], what: str) -> None:
    """Raise OverflowError if converting `array` would change an integer."""
    if array.dtype.kind in "iu" and array.size and not np.can_cast(array.dtype, np.int32):
        require_int32(int(array.min()), int(array.max()), what)


def bools_as_bytes(array: NDArray[Any]) -> NDArray[Any]:
    """Pillow's True is the byte 255. Copying bools keeps that, but a cast from bytes makes it 1."""
    return array.view(np.uint8) if array.dtype.kind == "b" else array


def canonical(array: NDArray[Any], what: str) -> NDArray[Any]:
    """The values that a device would hold."""
    require_range(array, what)
    return bools_as_bytes(array).astype(NUMPY_DTYPES[device_dtype(array.dtype)], copy=False)
