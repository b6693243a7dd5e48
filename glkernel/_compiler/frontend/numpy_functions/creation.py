"""The functions that make an array."""

from __future__ import annotations

from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import arithmetic, broadcasting, conversions, dtypes, lazy, lengths, tables
from glkernel._compiler.frontend.arithmetic import binary, compare, require_number, require_real
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.lazy import Index
from glkernel._compiler.frontend.values import (
    Foreign,
    LazyArray,
    Value,
    is_constant,
    is_integral,
    is_view,
    known,
)

from . import parameters
from .parameters import Handler

#: Of an array that is worked out while compiling.
_MOST_CONSTANTS = 1 << 24


def _new(t: Context, array: LazyArray) -> Value:
    if not array.shape:  # It could be changed in place, which a number cannot.
        t.fail("a kernel cannot make an array with no axes", "use the number itself.")
    return lazy.publish(t, array)


def _array(t: Context, object: Value, dtype: Value = None, *, copy: Value = True) -> Value:
    if not parameters.flag(t, copy, "copy"):
        return _asarray(t, object, dtype)
    return _new(t, lazy.operand(t, object, parameters.dtype(t, dtype)))


def _asarray(t: Context, a: Value, dtype: Value = None) -> Value:
    wanted = parameters.dtype(t, dtype)
    if is_view(a) and wanted is None:
        return a
    array = lazy.operand(t, a, wanted)
    # Single precision hides the width that the array has in numpy, and so whether numpy converts it.
    may_share = ir.ELEMENTS[lazy.dtype_of(t, a)].kind == ir.ELEMENTS[array.dtype].kind
    return lazy.publish_view(t, a, array) if may_share else lazy.publish(t, array)


def cast(cls: type, t: Context, x: Value) -> Value:
    """As in `np.float32(v)`."""
    return _asarray(t, x, Foreign(cls))


def _filled(t: Context, shape: tuple[Value, ...], value: Value, dtype: ir.DType | None) -> Value:
    return _new(t, broadcasting.broadcast_to(t, lazy.operand(t, value, dtype), shape))


def _full(t: Context, shape: Value, fill_value: Value, dtype: Value = None) -> Value:
    return _filled(t, parameters.shape(t, shape), fill_value, parameters.dtype(t, dtype))


def _full_like(t: Context, a: Value, fill_value: Value, dtype: Value = None) -> Value:
    model = lazy.operand(t, a)
    return _filled(t, model.shape, fill_value, parameters.dtype(t, dtype) or model.dtype)


def _full_of(number: int) -> Handler:
    return lambda t, shape, dtype=None: _full(t, shape, number, dtype or Foreign(float))


def _like(number: int) -> Handler:
    return lambda t, a, dtype=None: _full_like(t, a, number, dtype)


def _eye(t: Context, N: Value, M: Value = None, k: Value = 0, dtype: Value = None) -> Value:
    shape = parameters.shape(t, (N, N if M is None else M))
    arithmetic.require_int(t, k, "the diagonal of np.eye()")

    def at(index: Index) -> Value:
        return compare(t, "==", arithmetic.add(t, index[0], k), index[1])

    return _new(t, lazy.computed(t, shape, parameters.dtype(t, dtype) or dtypes.default(t, float), at))


def _require_few(t: Context, count: float) -> None:
    if not count <= _MOST_CONSTANTS:
        t.exceed(f"this array has more than {_MOST_CONSTANTS:,} elements, the limit", "make it shorter.")


def _arange(t: Context, start: Value, stop: Value = None, step: Value = 1, dtype: Value = None) -> Value:
    bounds = (0, start, step) if stop is None else (start, stop, step)
    for bound in bounds:
        require_real(t, bound, "np.arange()")
    wanted = parameters.dtype(t, dtype)
    if all(map(is_integral, bounds)):
        return _new(t, lazy.operand(t, t.invoke(Foreign(range), list(bounds), {}), wanted))
    lengths.specialise(t, *bounds)
    start, stop, step = map(known, bounds)
    if not all(map(is_constant, (start, stop, step))):
        t.fail(
            "np.arange() of floats must have bounds that are known when the kernel is compiled",
            "use np.linspace(), or scale a range of ints.",
        )
    if not step:
        t.fail("the step of np.arange() cannot be zero", "use another step.")
    _require_few(t, (stop - start) / step)
    wanted = wanted or dtypes.default(t, float)
    is_float = ir.ELEMENTS[wanted].kind in "fc"
    return _new(
        t, tables.constant(t, np.arange(start, stop, step, dtype=None if is_float else wanted), wanted)
    )


def _linspace(
    t: Context, start: Value, stop: Value, num: Value = 50, endpoint: Value = True, *, dtype: Value = None
) -> Value:
    for bound in (start, stop):
        require_number(t, bound, "np.linspace()")
    (length,), closed = parameters.shape(t, (num,)), parameters.flag(t, endpoint, "endpoint")
    own = dtypes.holding(t, arithmetic.kind_for(t, "div", start, stop))
    wanted = parameters.dtype(t, dtype) or own
    if all(map(is_constant, (start, stop, length))):
        _require_few(t, length)
        values: Any = np.linspace(start, stop, length, closed)
        return _new(t, tables.constant(t, np.floor(values) if "int" in wanted else values, wanted))
    if ir.ELEMENTS[wanted].kind not in "fc":
        t.fail("np.linspace() gives ints only between constants", "round its floats, and use .astype(int).")
    own = dtypes.common(t, own, wanted)
    first, last = (dtypes.convert(t, bound, own) for bound in (start, stop))
    steps = arithmetic.extreme(t, "max", binary(t, "-", conversions.to_int(t, length), int(closed)), 1)
    step = binary(t, "/", binary(t, "-", last, first), steps)

    def at(index: Index) -> Value:
        inner = binary(t, "+", binary(t, "*", index[0], step), first)
        return arithmetic.select(t, closed and compare(t, "==", index[0], steps), last, inner)

    return _new(t, lazy.computed(t, (length,), wanted, at))


HANDLERS: dict[Any, Handler] = {
    np.arange: _arange,
    np.array: _array,
    np.asarray: _asarray,
    np.copy: lambda t, a: _array(t, a),
    np.empty: _full_of(0),
    np.empty_like: _like(0),
    np.eye: _eye,
    np.full: _full,
    np.full_like: _full_like,
    np.identity: lambda t, n, dtype=None: _eye(t, n, dtype=dtype),
    np.linspace: _linspace,
    np.ones: _full_of(1),
    np.ones_like: _like(1),
    np.zeros: _full_of(0),
    np.zeros_like: _like(0),
}
