"""Turning what a kernel returns into its output arrays."""

from __future__ import annotations

import math

from glkernel import _ir as ir

from . import dtypes, iteration, lazy, limits, lists, names
from .arithmetic import is_array, refuse_captured_array
from .context import Context
from .values import Choice, Foreign, ListValue, Value, describe, is_number, is_view, like


def returnable(t: Context, value: Value) -> Value:
    if t.dialect.writes_arrays:
        if value is not None:
            t.fail("a CUDA kernel cannot return a value", "store it in an array argument.")
        return None
    value = _definite(t, value)
    value = (
        like(value, [_listed(t, part) for part in value]) if isinstance(value, tuple) else _listed(t, value)
    )
    for part in value if isinstance(value, tuple) and value else [value]:
        part = part.options[0] if isinstance(part, Choice) else part
        if _is_nested(part):
            continue
        if isinstance(part, ListValue):
            lists.note_read(t, part)
        for item in part.items if isinstance(part, ListValue) and len(part) else [part]:
            if not is_number(item):
                _refuse(t, item, inside=item is not value and not isinstance(value, Choice))
    return value


def _definite(t: Context, value: Value) -> Value:
    value = names.definite(t, value)
    return tuple(_definite(t, item) for item in value) if isinstance(value, tuple) else value


def _is_nested(value: Value) -> bool:
    """Whether it is a list of lists or arrays."""
    items = value.items if isinstance(value, ListValue) else []
    return bool(items) and all(is_view(item) or isinstance(item, ListValue | Choice) for item in items)


def _listed(t: Context, value: Value) -> Value:
    """An array as nested lists, so that another path may return a list in its place."""
    if not (is_view(value) or _is_nested(value)):
        return value
    array = lazy.with_constant_shape(t, lazy.operand(t, value))
    if not 0 < math.prod(array.shape) <= limits.LIST_LENGTH:
        t.fail(
            f"each thread would return an array of shape {array.shape}, but may return only "
            f"1 to {limits.LIST_LENGTH:,} elements",
            "return this thread's own part, as in a[thread.x], and give the launch the other axes.",
        )
    if t.rank + len(array.shape) > limits.AXES:
        t.exceed(f"the result has more than {limits.AXES} axes, the limit", "merge some with .reshape().")
    return lazy.to_lists(t, array)


def _refuse(t: Context, value: Value, inside: bool) -> None:
    if isinstance(value, Foreign) and is_array(value.obj):
        refuse_captured_array(t)
    if value is None:
        fix = "return this thread's element of the output."
    else:
        fix = "return a number, a list or an array (trailing axes), or a tuple of those (several arrays)."
    t.fail(f"a kernel cannot return {describe(value)}{' as part of its result' if inside else ''}", fix)


def build(t: Context, value: Value) -> tuple[ir.Result, ...]:
    value = returnable(t, value)
    if t.dialect.writes_arrays:
        return ()
    return tuple(_result(t, part) for part in (value if isinstance(value, tuple) else [value]))


def _result(t: Context, value: Value) -> ir.Result:
    if _is_nested(value):
        array = lazy.operand(t, value)
        values = [t.operand(item, dtypes.kind_of(t, array.dtype).type) for item in lazy.elements(array)]
        return ir.Result(array.dtype, tuple(values), True, array.shape[:-1])
    items = [value] if is_number(value) else iteration.items(t, value, "return")
    kind = t.promotion.numpy(t.common(*items))
    dtype = "uint8" if kind.mark == "byte" else kind.type.dtype
    return ir.Result(dtype, tuple(t.operand(item, kind.type) for item in items), not is_number(value))
