"""The calls of `cuda.atomic` and the fences, and the arrays that each atomic takes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import arrays, sequences
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Choice, Value, View, describe
from glkernel._ir.nodes import AtomicOp
from glkernel.cuda import _names
from glkernel.cuda._statements import PartAtomic

from .records import Fields
from .reinterpreted import Component, Reinterpreted

#: For each of numba's names, the operation and the kinds of dtype that it takes.
_ATOMICS: dict[str, tuple[AtomicOp, str]] = {
    "add": ("add", "iuf"),
    "sub": ("sub", "iuf"),
    "min": ("min", "iuf"),
    "max": ("max", "iuf"),
    "nanmin": ("nanmin", "iuf"),
    "nanmax": ("nanmax", "iuf"),
    "and_": ("bitand", "iu"),
    "or_": ("bitor", "iu"),
    "xor": ("bitxor", "iu"),
    "exch": ("exch", "iu"),
    "cas": ("cas", "iu"),
    "compare_and_swap": ("cas", "iu"),
    "inc": ("inc", "u"),
    "dec": ("dec", "u"),
}
_REFUSED: dict[type, str] = {Fields: "whole records", Reinterpreted: "a .view() of one"}
_SUITABLE = {"iuf": "int32 or float32", "iu": "int32 or int64", "u": "uint32 or uint64"}


def handlers() -> dict[Any, Callable[..., Value]]:
    fences = _names.threadfence, _names.threadfence_block, _names.threadfence_system
    return {
        **{getattr(_names.atomic, name): partial(_atomic, name) for name in _ATOMICS},
        _names.atomic.compare_and_swap: _on_first_element,
        **dict.fromkeys(fences, lambda t: t.emit(ir.Barrier(t.span, is_fence=True))),
    }


def _on_first_element(t: Context, array: Value, expected: Value, value: Value) -> Value:
    if isinstance(array, View) and len(array.axes) != 1:
        t.fail(
            f"cuda.atomic.compare_and_swap() takes an array of one axis, and this has {len(array.axes)}",
            "use cuda.atomic.cas(a, index, old, value).",
        )
    return _atomic("compare_and_swap", t, array, 0, expected, value)


def _atomic(name: str, t: Context, array: Value, index: Value, *numbers: Value) -> Value:
    op, kinds = _ATOMICS[name]
    if isinstance(array, Choice):
        return sequences.each_option(t, array, lambda option: _atomic(name, t, option, index, *numbers))
    storage = array.storage if isinstance(array, View) else None
    part = storage if isinstance(storage, Component) else None
    if not isinstance(part.base if part else storage, ir.Buffer):
        found = _REFUSED.get(type(storage), "a local array") if storage else describe(array)
        t.fail(
            f"cuda.atomic.{name}() takes an argument array or a shared one, not {found}",
            "give the array and the index separately, as in cuda.atomic.add(a, i, value).",
        )
    dtype = np.dtype(array.dtype)
    if kinds == "u" and not t.promotion.has_widths:
        t.fail(
            f'cuda.atomic.{name}() needs unsigned ints, which a kernel with precision="single" lacks',
            "leave out that option.",
        )
    if dtype.kind not in kinds or (dtype.itemsize < 4 and not t.promotion.has_widths):
        t.fail(
            f"cuda.atomic.{name}(): such atomics on an array of {dtype} are not supported",
            f"use an array of {_SUITABLE[kinds]}.",
        )
    if op in ("nanmin", "nanmax") and dtype.kind != "f":
        op = "min" if op == "nanmin" else "max"
    arrays.require_writable(t, array)
    buffer, indices = arrays.address(t, part.behind(array) if part else array, index)
    assert isinstance(buffer, ir.Buffer)
    old = t.variable("", t.promotion.element(array.dtype if part else buffer.dtype))
    *expected, value = (arrays.element(t, array, number) for number in numbers)
    if part:
        t.emit(ir.Barrier(t.span, is_fence=True))  # Only the tracer itself can run it, and no loop analysis.
        t.emit(PartAtomic(old, op, buffer, indices, value, t.span, part=part.which))
    else:
        t.emit(ir.Atomic(old, op, buffer, indices, value, t.span, *expected))
    return old
