"""`np.sin(a, out)` in a kernel: one thread applies a ufunc to whole arrays."""

from __future__ import annotations

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import arithmetic, arrays
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Foreign, Value, View, describe, is_number


def apply_ufunc(t: Context, ufunc: np.ufunc, inputs: list[Value], out: View) -> View:
    """The inputs are broadcast to the shape of `out`. As in numba, elements are done one by one, in order."""
    name = f"np.{ufunc.__name__}()"
    for value in inputs:
        if not (is_number(value) or (isinstance(value, View) and len(value.axes) <= len(out.axes))):
            t.fail(
                f"{name} cannot broadcast {describe(value)} to its output, {describe(out)}",
                "pass numbers, or arrays with no more axes than the output.",
            )
        lengths = value.shape if isinstance(value, View) else ()
        for length, wanted in zip(lengths[::-1], out.shape[::-1], strict=False):
            fits = arithmetic.either(t, *(arithmetic.compare(t, "==", length, n) for n in (wanted, 1)))
            t.check(fits, "value", f"{name} cannot broadcast an axis of {{0}} to {{1}}", length, wanted)
    _store_each(t, ufunc, inputs, out)
    return out


def _store_each(t: Context, ufunc: np.ufunc, inputs: list[Value], out: View) -> None:
    if not out.axes:
        numbers = [arrays.read(t, value) if isinstance(value, View) else value for value in inputs]
        result = t.invoke(Foreign(ufunc), numbers, {})
        if (kind := t.kind(result).type.kind) in "fc" and np.dtype(out.dtype).kind not in (kind, "c"):
            t.fail(
                f"np.{ufunc.__name__}() gives {describe(result)}, which '{out.name}' cannot hold",
                "give it an output of that sort, or cast each element in a loop.",
            )
        arrays.store(t, out, (), result)
        return
    counter = ir.Var("", ir.INT)
    (body,) = t.nest(ir.For(counter, t.operand(0), t.index(out.shape[0]), t.operand(1), (), t.span))

    def row(value: Value) -> Value:
        if not isinstance(value, View) or len(value.axes) < len(out.axes):
            return value
        is_stretched = arithmetic.compare(t, "==", value.shape[0], 1)
        return arrays.locate(t, value, (arithmetic.select(t, is_stretched, 0, counter),))

    with t.into(body, conditional=True):
        _store_each(t, ufunc, [*map(row, inputs)], arrays.locate(t, out, (counter,)))
