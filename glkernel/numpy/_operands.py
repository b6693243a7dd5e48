"""From whatever users pass to nodes of the right dtype."""

from __future__ import annotations

import cmath
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._api.array import Array, contents, recorder, uploaded
from glkernel._api.device import context_on
from glkernel._api.methods import namespace
from glkernel._api.symbols import Symbol
from glkernel._runtime import host, narrowing

from . import _elements as elements
from . import _graph as graph
from ._array import lacking, plain_number, read
from ._dtypes import DEFAULTS, FLOAT32, INT32, INT64, Kind, as_dtype, promoted, real_dtype
from ._nodes import SCALAR, DType, LazyNode, load
from ._views import holds

#: A node; a Python number; a numpy array or scalar; or a list of Python numbers, held as a numpy array.
Operand = Any
_CLASSES = {"b": bool, "i": int, "u": int, "f": float, "c": complex}
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_RANGES = {
    d: (int(np.iinfo(d).min), int(np.iinfo(d).max)) for d in host.NUMPY_DTYPES.values() if d.kind in "iu"
}
_COMPLEX_WARNING = getattr(np, "exceptions", np).ComplexWarning


def classify(value: Any) -> tuple[Operand, Kind]:
    """The value, and what it counts as in promotion. A list of Python's numbers yields as they do."""
    kind = type(value)
    if kind in DEFAULTS:
        return value, kind
    if isinstance(value, Array):
        if (number := plain_number(value)) is not value:
            return number, type(number)
        node = read(value)
        return node, node.dtype
    if kind is LazyNode:
        return value, value.dtype
    if kind is Symbol:
        if value.numpy is None and value.passed and issubclass(value.passed, np.generic):
            recorder.get().names_width = True  # so that it is recorded again with numpy's own types
        return value, value.type if value.numpy is None else as_dtype(value.numpy)
    found = _contained(value) if isinstance(value, list | tuple) else {range if kind is range else kind}
    if _has_arrays(found):
        return classify(namespace().stack(value))
    values = host.as_host(value, "an operand")
    if all(
        issubclass(one, int | float | complex | range) and not issubclass(one, np.generic) for one in found
    ):
        is_large = values.dtype.kind in "iu" and values.size and not _fits_int32(values)
        return values, as_dtype(values.dtype) if is_large else _CLASSES[values.dtype.kind]
    return values, as_dtype(values.dtype)


def int_array_kind(values: Sequence[Any]) -> Kind:
    """What Python's ints count as among these values, where numpy makes an array of them.

    They do not yield to narrower ints, in which numpy's result would wrap.
    """
    dtypes = [value.dtype for value in values if hasattr(value, "dtype")]
    return INT32 if dtypes and all(one.kind in "biu" and one.itemsize <= 4 for one in dtypes) else int


def classify_all(values: Sequence[Any], as_arrays: bool = False) -> tuple[Sequence[Operand], Sequence[Kind]]:
    """`as_arrays` says that numpy would make an array even of a lone number, as outside ufuncs it does."""
    operands, kinds = zip(*map(classify, values), strict=True)
    is_array = [
        kind is int and (as_arrays or type(x) is np.ndarray) for x, kind in zip(operands, kinds, strict=True)
    ]
    own = int_array_kind(values) if any(is_array) else int
    return operands, [own if one else kind for one, kind in zip(is_array, kinds, strict=True)]


def _fits_int32(values: NDArray[Any]) -> bool:
    return host.INT_MIN <= int(values.min()) and int(values.max()) <= host.INT_MAX


def _has_arrays(classes: set[type]) -> bool:
    return any(issubclass(one, Array | Symbol) for one in classes)


def _contained(items: Sequence[Any]) -> set[type]:
    found = set(map(type, items))
    if found & {list, tuple}:
        found = found.union(*(_contained(item) for item in items if type(item) in (list, tuple)))
    return found - {list, tuple}


def convert(
    operand: Operand, kind: Kind, dtype: DType, device: Any = None, is_operand: bool = False
) -> LazyNode:
    """What `classify` gave, in `dtype`. Python's ints must fit, and numpy's wrap."""
    if type(operand) is LazyNode:
        return operand if operand.dtype is dtype else cast(operand, dtype)
    if type(operand) is Symbol:
        return _symbol(operand, dtype)
    if type(operand) is not np.ndarray:
        return graph.scalar(_held(operand, dtype), dtype, is_operand=is_operand)
    if isinstance(kind, type):
        if dtype.kind in "iu" and operand.size:
            for end in (operand.min(), operand.max()):
                _held(end.item(), dtype)
        host.require_kind(operand.dtype, host.exact_dtype(dtype, "dtype"), "the list")
    values = operand.astype(dtype, copy=False)
    if not values.ndim:
        return graph.scalar(values.item(), dtype, is_operand=is_operand)
    if recorder.get() is not None:
        return load(contents(uploaded(values, dtype)))
    return load(context_on(device or graph.device_for()).run(uploaded, values, dtype))


def _held(number: Any, dtype: DType) -> Any:
    """A Python number as the one of `dtype` that numpy makes of it. The device rounds to float32 itself."""
    if dtype is FLOAT32 and type(number) is float and abs(number) <= _LARGEST_FLOAT32:
        return number
    if dtype.kind in "iu":
        low, high = _RANGES[dtype]
        if not low <= int(number) <= high:
            raise OverflowError(f"Python integer {int(number)} out of bounds for {dtype}")
        return int(number)
    return dtype.type(_CLASSES[dtype.kind](number)).item()


def _symbol(number: Symbol, dtype: DType) -> LazyNode:
    """A pipeline's scalar, which stays a uniform."""
    plain = number.item() if number.numpy is not None else number
    if dtype.kind == "b":
        return graph.scalar(plain if number.type is bool else plain != 0, dtype)
    if dtype.kind in "iu" and number.type in (int, bool):
        low, high = _RANGES[dtype]
        if not (holds(plain >= low) and holds(plain <= high)):
            _held(number.example, dtype)
        return graph.scalar(plain + 0, dtype)
    if number.type is complex:
        return cast(graph.scalar(plain, dtype if dtype.kind == "c" else promoted(complex)), dtype)
    carrier = promoted(FLOAT32, real_dtype(dtype) if dtype.kind in "fc" else INT64)
    return cast(graph.scalar(plain if number.type is float else plain * 1.0, carrier), dtype)


def cast(node: LazyNode, dtype: DType) -> LazyNode:
    """As `astype`."""
    old = node.dtype
    if old == dtype:
        return node
    if old.kind == "c" and dtype.kind not in "cb":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, _COMPLEX_WARNING, stacklevel=4)
        return cast(graph.apply(np.real, real_dtype(old), [node]), dtype)
    op, is_operand, _, numbers = node.form
    if op == SCALAR and type(numbers[0]) is not Symbol and cmath.isfinite(numbers[0]):
        with np.errstate(all="ignore"):
            value = np.array(numbers[0], old).astype(dtype).item()
        return graph.scalar(value, dtype, node.shape, node.device, is_operand)
    if old.kind == "f" and dtype.kind in "iu":
        return graph.apply(
            elements.to_int(dtype.name), dtype, [graph.retyped(node, promoted(old, FLOAT32))], 3
        )
    return graph.retyped(node, dtype)


def node_of(value: Any, dtype: DType | None = None) -> LazyNode:
    """Anything as an array on a device: in `dtype`, or else its own or the default."""
    if dtype is not None and isinstance(value, list | tuple) and _has_arrays(_contained(value)):
        return read(namespace().stack([node_of(item, dtype) for item in value]))  # Each is rounded only once.
    operand, kind = classify(value)
    if dtype is None:
        is_large = type(operand) is int and not host.INT_MIN <= operand <= host.INT_MAX
        dtype = as_dtype(host.int_type(operand, operand, "the number").dtype) if is_large else promoted(kind)
        if kind is float or kind is complex:
            operand = _narrowed(operand, dtype)
    node = convert(operand, kind, dtype)
    return node if node.device is not None else graph.moved(node, graph.device_for())


def _narrowed(operand: Operand, dtype: DType) -> Operand:
    """Python's numbers in a default dtype, with a PrecisionWarning if that ruins them."""
    if type(operand) is Symbol:
        return operand
    values = np.asarray(operand)
    return narrowing.watch(values, "the data", lambda: values.astype(dtype))


def common(*values: Any, as_arrays: bool = False) -> list[LazyNode]:
    """The values in the dtype that they promote to. A number among them has no device of its own."""
    operands, kinds = classify_all(values, as_arrays)
    return converted(operands, kinds, [promoted(*kinds)] * len(values))


def on_one_device(nodes: Sequence[LazyNode]) -> list[LazyNode]:
    """As arrays. A number goes to the device of the arrays beside it."""
    device = graph.device_for(nodes)
    return [graph.moved(node, device) for node in nodes]


def converted(operands: Sequence[Operand], kinds: Sequence[Kind], dtypes: Sequence[DType]) -> list[LazyNode]:
    if np.ndarray not in map(type, operands):
        return list(map(convert, operands, kinds, dtypes))
    device = graph.device_for([operand for operand in operands if type(operand) is LazyNode])
    return [convert(*each, device) for each in zip(operands, kinds, dtypes, strict=True)]


def truth(value: Any) -> LazyNode:
    return node_of(value, DEFAULTS[bool])


def for_operations(node: LazyNode) -> LazyNode:
    """`ops` and its algorithms hold an int32 in the device's own int, which on some has only 24 bits."""
    is_cramped = node.dtype == np.int32 and getattr(node.device, "integers", None) == "float"
    return graph.retyped(node, INT64) if is_cramped else node


def refuse(function: str, **options: Any) -> None:
    """Raise for the first of these options of numpy's that is not None."""
    for name, value in options.items():
        if value is not None:
            lacking(f"{name}= for {function}")
