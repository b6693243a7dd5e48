"""From the arguments of a call to a signature, arrays and scalars."""

from __future__ import annotations

import inspect
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common import subclasses
from glkernel._common.errors import LimitError
from glkernel._common.static import Static
from glkernel._compiler.frontend import ArrayType, ScalarType, signature
from glkernel._compiler.frontend.names import is_record
from glkernel._runtime import host, narrowing

from .array import Array, is_uploaded, passed_dtype, unwrap
from .device import Device, current_device
from .pickling.unpickling import RECORDS
from .symbols import Symbol

MAX_RANK = 6
MAX_ARGUMENTS = 1024
MAX_TUPLE_DEPTH = 8

_HELD = {host.NUMPY_DTYPES[name]: name for name in host.SINGLE_DTYPES}
_HELD_IN_FULL = {dtype: name for name, dtype in host.NUMPY_DTYPES.items()}
#: The types that hold Python's numbers in single and in full precision. An int beyond int64 is a uint64.
_SINGLE_TYPES = {float: ir.FLOAT, int: ir.INT, bool: ir.BOOL, complex: ir.Type.COMPLEX64}
_FULL_TYPES = {float: ir.FLOAT64, int: ir.INT64, bool: ir.BOOL, complex: ir.Type.COMPLEX128}
_ARRAY_TYPES = {
    dtype: [ArrayType(dtype, rank) for rank in range(host.MAX_ARRAY_RANK + 1)] for dtype in host.NUMPY_DTYPES
}


class Parameters:
    """A function's parameters, to which calls are matched. The values of the `static` ones are `Static`s."""

    def __init__(self, function: Callable[..., Any], static: Sequence[str] = ()) -> None:
        self._function = function
        self._signature, self._defaults = signature(function), _defaults(function)
        parameters = list(self._signature.parameters.values())
        self.names = list(self._signature.parameters)
        self.labels = [f"argument {name!r}" for name in self.names]
        for name in static:
            if name not in self.names:
                raise TypeError(
                    f"static names {name!r}, which is not a parameter of "
                    f"{function.__name__}({', '.join(self.names)})"
                )
        self._static = [position for position, name in enumerate(self.names) if name in static]
        plain = all(parameter.kind <= parameter.POSITIONAL_OR_KEYWORD for parameter in parameters)
        self._positional = len(parameters) if plain else -1
        self.has_out = "out" in self._signature.parameters
        self.records: dict[tuple[str, str], type] = getattr(function, RECORDS, {})

    def match(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """One value for each parameter, in order."""
        values = args if len(args) == self._positional and not kwargs else self._bind(args, kwargs)
        if not self._static:
            return values
        wrapped = list(values)
        for position in self._static:
            if type(values[position]) is not Static:
                wrapped[position] = Static(_constant(values[position], self.labels[position]))
        return tuple(wrapped)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        defaults = _defaults(self._function)
        if len(defaults) != len(self._defaults) or not all(map(operator.is_, defaults, self._defaults)):
            self._signature, self._defaults = signature(self._function), defaults
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(
                f"{self._function.__name__}({', '.join(self._signature.parameters)}): {error}"
            ) from None
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def call(self, function: Callable[..., Any], values: Sequence[Any]) -> Any:
        """The opposite of `match`."""
        named = dict(zip(self._signature.parameters, values, strict=True))
        bound = inspect.BoundArguments(self._signature, named)
        return function(*bound.args, **bound.kwargs)


def _defaults(function: Any) -> tuple[Any, ...]:
    return function.__defaults__, *(function.__kwdefaults__ or {}).values()


def _constant(value: Any, label: str) -> Any:
    """A static argument as it is now. A pipeline's recording then holds only for the same numbers."""
    kind = type(value)
    if kind is Symbol:
        return value.fix()
    if isinstance(value, Array):
        raise TypeError(f"{label} is static, so it cannot be an array on a device. Take it out of static=.")
    if kind is np.ndarray:
        return value.copy()
    if kind is dict:
        return {key: _constant(item, label) for key, item in value.items()}
    if kind is slice:
        return slice(*_constant((value.start, value.stop, value.step), label))
    if kind is list:
        return [_constant(item, label) for item in value]
    if kind is tuple or (is_record(kind) and not getattr(value, "__dict__", None)):
        return tuple.__new__(kind, [_constant(item, label) for item in value])
    return value


class Arguments:
    """One call's values, flattened. `key` is a cheap stand-in for `types()`, for use in caches.

    The key of a tuple is its class and then those of its items, and a `Static` is its own key and type.
    `subclassed` has, by position in `scalars`, the numbers that were given as instances of a subclass,
    such as an enum's members.
    A pipeline has no `precision`, and so no `types()`: it leaves each value to the kernels that get it.
    """

    __slots__ = ("_is_full", "_is_open", "_records", "arrays", "key", "scalars", "subclassed", "tables")

    def __init__(
        self, parameters: Parameters, values: Sequence[Any], precision: ir.Precision | None = "single"
    ) -> None:
        self._is_full, self._is_open = precision == "full", precision is None
        self.arrays: list[Array | NDArray[Any]] = []
        self.tables: tuple[NDArray[Any], ...] = ()
        self.scalars: list[Any] = []
        self.subclassed: dict[int, Any] = {}
        self._records = parameters.records
        self.key = tuple(map(self._add, values, parameters.labels))

    def _add(self, value: Any, label: str, depth: int = 0) -> Any:
        if type(value) is float:
            self.scalars.append(value)
            return float
        if (
            type(value) is np.ndarray
            and (dtype := (_HELD_IN_FULL if self._is_full else _HELD).get(value.dtype))
            and value.ndim <= host.MAX_ARRAY_RANK
        ):
            self.arrays.append(value)
            return dtype, value.ndim
        if isinstance(value, Array):
            self.arrays.append(value)
            if type(value) is Array:  # and not a pipeline's stand-in
                placement = unwrap(value).placement
                return placement.dtype, len(placement.shape)
            return value.dtype.name if is_uploaded(value) else self._dtype(value, label), value.ndim
        if type(value) is not np.ndarray:
            if type(value) is Static:
                return value
            if isinstance(value, Symbol):
                self.scalars.append(value)
                if self._is_full and value.numpy is not None:
                    return value.numpy.type
                return (
                    self._int_key(value.example, label) if self._is_full and value.type is int else value.type
                )
            if isinstance(value, tuple):
                if type(value) is not tuple and (loss := subclasses.loss(value)):
                    raise TypeError(f"{label} {loss[0]}: {loss[1]}")
                return self._add_tuple(value, label, depth)
            if isinstance(value, np.generic) and (
                value.dtype.kind in "biufc"
                if self._is_full
                else self._is_open and value.dtype in _HELD_IN_FULL
            ):
                dtype = host.exact_dtype(value.dtype, label)
                self.scalars.append(value)
                return host.NUMPY_DTYPES[dtype].type
            if (scalar := _as_scalar(value)) is not None:
                if type(value) is not type(scalar) and _is_subclassed(value):
                    self.subclassed[len(self.scalars)] = value
                self.scalars.append(scalar)
                if type(scalar) is int and not host.INT_MIN <= scalar <= host.INT_MAX:
                    return self._int_key(scalar, label)
                return type(scalar)
        array = host.as_host(value, label)
        self.arrays.append(array)
        return self._dtype(array, label), array.ndim

    def _dtype(self, array: Array | NDArray[Any], label: str) -> str:
        """For an array of the host. A pipeline tells it from a device's by numpy's short name."""
        dtype = passed_dtype(array)
        if self._is_open and dtype.name not in host.SINGLE_DTYPES:
            return dtype.str
        return host.exact_dtype(dtype, label) if self._is_full else host.device_dtype(dtype)

    def _int_key(self, number: int, label: str) -> object:
        if not (self._is_full or self._is_open):
            host.require_int32(number, number, label)
        is_unsigned = self._is_full and host.int_type(number, number, label) is ir.Type.UINT64
        return ir.Type.UINT64 if is_unsigned else int

    def _add_tuple(self, items: tuple[Any, ...], label: str, depth: int) -> tuple[Any, ...]:
        count = len(self.arrays) + len(self.scalars) + len(items)
        if count > MAX_ARGUMENTS:
            raise LimitError(
                f"{label} brings the call to {count} values, and the limit is {MAX_ARGUMENTS}. "
                "Pass an array in place of a long tuple."
            )
        if depth == MAX_TUPLE_DEPTH:
            raise LimitError(f"{label} nests tuples more than {MAX_TUPLE_DEPTH} deep, which is the limit")
        cls: type = type(items)
        if cls is not tuple:
            cls = self._records.get((cls.__module__, cls.__qualname__), cls) if is_record(cls) else tuple
        return (cls, *[self._add(item, label, depth + 1) for item in items])

    def types(self) -> tuple[Any, ...]:
        """What the frontend calls each parameter's type."""
        return tuple(_type_of(key, _FULL_TYPES if self._is_full else _SINGLE_TYPES) for key in self.key)

    def dtypes(self) -> list[ir.DType]:
        """Those in which the kernel takes `self.arrays`."""
        return [key[0] for key in _leaves(self.key) if isinstance(key, tuple)]

    def add_tables(self, tables: tuple[NDArray[Any], ...]) -> None:
        """The kernel's captured arrays follow the others in `self.arrays`."""
        self.tables = tables
        self.arrays += tables

    def shapes(self) -> list[tuple[int, ...]]:
        """Those of `self.arrays`. Where a pipeline is recorded for any size, they are the example's."""
        return [tuple([getattr(n, "example", n) for n in array.shape]) for array in self.arrays]

    def check_scalars(self, parameters: Parameters) -> None:
        """Warn of any that single precision ruins."""
        for position, number in enumerate(() if self._is_full else self.scalars):
            if type(number) is complex or (
                type(number) is float
                and number
                and not narrowing.VANISHES < abs(number) < narrowing.OVERFLOWS
            ):
                narrowing.check_scalar(number, self.scalar_labels(parameters)[position])

    def nested(self, arrays: Sequence[Any], scalars: Sequence[Any]) -> tuple[Any, ...]:
        """One value for each parameter, made of these in place of `self.arrays` and `self.scalars`."""
        remaining = iter(arrays), iter(scalars)
        return tuple(_nest(key, *remaining) for key in self.key)

    def classes(self) -> list[type]:
        """Those of the named tuples."""
        keys, found = list(self.key), []
        while keys:
            if _is_tuple(key := keys.pop()):
                found += [key[0]] * (key[0] is not tuple)
                keys += key[1:]
        return found

    def scalar_labels(self, parameters: Parameters) -> list[str]:
        """The parameter that each of `self.scalars` belongs to."""
        pairs = zip(self.key, parameters.labels, strict=True)
        return [label for key, label in pairs for _ in range(_count_scalars(key))]

    def array_labels(self, parameters: Parameters) -> list[str]:
        """The parameter that each of `self.arrays` belongs to."""
        pairs = zip(self.key, parameters.labels, strict=True)
        return [label for key, label in pairs for leaf in _leaves([key]) if isinstance(leaf, tuple)]

    def device(self) -> Device:
        """The device of the enclosing `with`, else that of the first device array, else the default."""
        for array in self.arrays:
            if isinstance(array, Array):
                return current_device(array.device)
        return current_device()


def unnarrowed(value: Any) -> Any:
    """Arguments with every bit that single precision drops, and every bit that it adds.

    At full precision they then give another result only for want of bits: a sum of bytes does not wrap.
    """
    if isinstance(value, tuple):
        return tuple.__new__(type(value) if is_record(type(value)) else tuple, map(unnarrowed, value))
    if isinstance(value, Static) or (isinstance(value, Array) and value.dtype.name not in host.SINGLE_DTYPES):
        return value
    if not isinstance(value, np.generic) and _as_scalar(value) is not None:
        return value
    given = host.as_host(value, "an argument")
    dtype = given.dtype
    if dtype.kind in "iuf" and dtype.itemsize < 4:
        dtype = np.dtype(np.float32 if dtype.kind == "f" else np.int32)
    elif dtype.char in "gG":
        dtype = np.dtype(complex if dtype.kind == "c" else float)
    given = given.astype(dtype, copy=False)
    return given[()] if isinstance(value, np.generic) else given


def _as_scalar(value: object) -> complex | None:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, np.timedelta64):  # which numpy counts as an integer
        return None
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    return complex(value) if isinstance(value, numbers.Complex) else None


def _is_subclassed(number: object) -> bool:
    """A long double counts, so that a pipeline hands it on as it is."""
    if isinstance(number, np.generic):
        return isinstance(number, np.longdouble | np.clongdouble)
    return isinstance(number, int | float | complex)


def _is_tuple(key: Any) -> bool:
    return isinstance(key, tuple) and isinstance(key[0], type)


def _type_of(key: Any, python_types: Mapping[type, ir.Type]) -> Any:
    if _is_tuple(key):
        return tuple.__new__(key[0], [_type_of(item, python_types) for item in key[1:]])
    if isinstance(key, tuple):
        return _ARRAY_TYPES[key[0]][key[1]]
    if isinstance(key, ir.Type | Static):
        return key
    return python_types.get(key) or ScalarType(_HELD_IN_FULL[np.dtype(key)])


def _leaves(keys: Sequence[Any]) -> Iterator[Any]:
    for key in keys:
        yield from _leaves(key[1:]) if _is_tuple(key) else [key]


def _count_scalars(key: Any) -> int:
    if not isinstance(key, tuple):
        return int(type(key) is not Static)
    return sum(map(_count_scalars, key[1:])) if _is_tuple(key) else 0


def _nest(key: Any, arrays: Iterator[Any], scalars: Iterator[Any]) -> Any:
    if not isinstance(key, tuple):
        return key if type(key) is Static else next(scalars)
    if not _is_tuple(key):
        return next(arrays)
    return tuple.__new__(key[0], [_nest(item, arrays, scalars) for item in key[1:]])


def launch_shape(shape: Any) -> tuple[int, ...]:
    """`shape=` as a tuple of ints. While a pipeline records, a `Symbol` may stand for one."""
    if type(shape) is int and 0 <= shape <= host.INT_MAX:
        return (shape,)
    extents = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    for extent in extents:
        if type(extent) is not int or not 0 <= extent <= host.INT_MAX:
            if isinstance(shape, np.ndarray) and shape.ndim == 1 and len(shape) <= MAX_RANK:
                extents = tuple(shape)
            extents = tuple(_extent(extent, shape) for extent in extents)
            break
    if len(extents) > MAX_RANK:
        raise LimitError(f"shape has {len(extents)} axes, and the limit is {MAX_RANK}. Merge some of them.")
    return extents


def _extent(extent: Any, shape: object) -> Any:
    if isinstance(extent, Symbol) and extent.type is int:
        return extent
    if isinstance(extent, bool | Symbol) or not hasattr(extent, "__index__") or np.ndim(extent):
        raise TypeError(f"shape must be an int or a tuple of ints, not {shape!r:.80}")
    length = operator.index(extent)
    if length < 0:
        raise ValueError(f"shape cannot have a negative length, but is {shape!r:.80}")
    if length > host.INT_MAX:
        raise LimitError(f"shape has an axis of {length}, {length - host.INT_MAX} more than the limit")
    return length


def known_precision(precision: object) -> ir.Precision:
    if isinstance(precision, str) and precision in ("single", "full"):
        return "full" if precision == "full" else "single"
    raise ValueError(
        f'precision must be "single" (32 bits) or "full" (numpy\'s own types), not {precision!r:.80}'
    )


def static_names(static: str | Iterable[str]) -> tuple[str, ...]:
    names = tuple(static) if isinstance(static, Iterable) and not isinstance(static, str) else (static,)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f'static takes the names of parameters, as in static=("radius",), not {static!r:.80}')
    return names


def iteration_limit(max_iterations: SupportsIndex) -> int:
    limit = operator.index(max_iterations)
    if not 1 <= limit <= host.INT_MAX:
        raise ValueError(f"max_iterations must be from 1 to {host.INT_MAX}, not {limit}")
    return limit
