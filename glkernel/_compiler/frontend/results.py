"""Turning what a kernel returns into its output arrays."""

from __future__ import annotations

from glkernel import _ir as ir

from . import iteration, lists, names
from .arithmetic import is_array, refuse_captured_array
from .context import Context
from .values import Choice, Foreign, ListValue, Value, View, describe, is_number


def returnable(t: Context, value: Value) -> Value:
    if t.dialect.writes_arrays:
        if value is not None:
            t.fail("a CUDA kernel cannot return a value", "store it in an array argument.")
        return None
    value = _definite(t, value)
    for part in value if isinstance(value, tuple) and value else [value]:
        part = part.options[0] if isinstance(part, Choice) else part
        if isinstance(part, ListValue):
            lists.note_read(t, part)
        for item in part.items if isinstance(part, ListValue) and len(part) else [part]:
            if not is_number(item):
                _refuse(t, item, inside=item is not value and not isinstance(value, Choice))
    return value


def _definite(t: Context, value: Value) -> Value:
    value = names.definite(t, value)
    return tuple(_definite(t, item) for item in value) if isinstance(value, tuple) else value


def _refuse(t: Context, value: Value, inside: bool) -> None:
    if isinstance(value, Foreign) and is_array(value.obj):
        refuse_captured_array(t)
    if isinstance(value, View):
        fix = "give an index for every axis, or return a list, as in [a[y, x, c] for c in range(3)]."
    elif value is None:
        fix = "return this thread's element of the output."
    else:
        fix = "return a number, a list of numbers (a trailing axis), or a tuple of those (several arrays)."
    t.fail(f"a kernel cannot return {describe(value)}{' as part of its result' if inside else ''}", fix)


def build(t: Context, value: Value) -> tuple[ir.Result, ...]:
    value = returnable(t, value)
    if t.dialect.writes_arrays:
        return ()
    return tuple(_result(t, part) for part in (value if isinstance(value, tuple) else [value]))


def _result(t: Context, value: Value) -> ir.Result:
    items = [value] if is_number(value) else iteration.items(t, value, "return")
    kind = t.promotion.numpy(t.common(*items))
    dtype = "uint8" if kind.mark == "byte" else kind.type.dtype
    return ir.Result(dtype, tuple(t.operand(item, kind.type) for item in items), not is_number(value))
