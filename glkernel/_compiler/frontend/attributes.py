"""Reading attributes: of arrays, named tuples, `thread` and captured objects."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from glkernel import _ir as ir
from glkernel._common.intrinsics import thread

from . import arithmetic, conversions, methods, sequences
from .captures import MISSING
from .context import Context
from .diagnostics import closest, count
from .names import lift
from .values import (
    Choice,
    Foreign,
    LazyArray,
    ListValue,
    Method,
    RangeValue,
    Value,
    View,
    describe,
    is_number,
    is_view,
)

_AS_AN_ARRAY = {"shape": (), "ndim": 0, "size": 1}
_METHODS = {
    "list": ("append", "extend", "copy", "sort", "reverse", "count", "index"),
    "tuple": ("count", "index"),
    "number": ("item", "astype", "bit_length", "bit_count", "is_integer", "conjugate", "conj"),
    "dict": ("get", "keys", "values", "items"),
}


def attribute(t: Context, value: Value, name: str) -> Value:
    if isinstance(value, Foreign):
        return _captured_attribute(t, value.obj, name)
    if (found := t.dialect.member(t, value, name)) is not NotImplemented:
        return found
    if is_view(value) and name in methods.METHODS and not t.dialect.writes_arrays:
        return Method(value, Foreign(methods.METHODS[name]))
    if isinstance(value, View):
        return _array_attribute(t, value, name)
    if isinstance(value, Choice) and name != "append":
        return sequences.pick(t, [attribute(t, option, name) for option in value.options], value.index)
    if isinstance(value, RangeValue) and name in ("start", "stop", "step"):
        return getattr(value, name)
    fields = getattr(type(value), "_fields", ())
    if name in fields:
        return value[fields.index(name)]
    if fields and name not in _METHODS["tuple"] and hasattr(type(value), name):
        return _record_member(t, value, name)
    sorts = {"list": ListValue, "tuple": tuple, "dict": dict}
    sort = "number" if is_number(value) else next((k for k in sorts if isinstance(value, sorts[k])), "")
    if name in _METHODS.get(sort, ()):
        return Method(value, name)
    if sort == "number" and name in ("clip", "round") and not t.dialect.writes_arrays:
        return Method(value, Foreign(getattr(np, name)))
    if sort == "number" and name == "view" and t.dialect.writes_arrays:
        return Method(value, Foreign(np.generic.view))
    if sort == "number" and name in _AS_AN_ARRAY:
        return _AS_AN_ARRAY[name]
    if sort == "number" and name in ("real", "imag"):
        return conversions.part(t, value, name)
    if sort == "number" and name == "dtype":
        kind = t.promotion.numpy(t.kind(value))
        return Foreign(np.dtype("uint8" if kind.mark == "byte" else kind.type.dtype))
    if sort == "list" and hasattr(list, name):
        t.fail(
            f"a kernel's lists have no method '{name}'",
            "make the list at its full size, as in [0.0] * 16, and keep a count of the items in use.",
        )
    _refuse_attribute(t, describe(value), name, [*fields, *_METHODS.get(sort, ())])


def _record_member(t: Context, record: Value, name: str) -> Value:
    member = inspect.getattr_static(type(record), name)
    if name == "_replace":
        return Method(record, name)
    if isinstance(member, property):
        return t.invoke(Foreign(member.fget), [record], {})
    if isinstance(member, FunctionType):
        return Method(record, Foreign(t.captures.attribute(type(record), name)))
    return _captured_attribute(t, type(record), name)


def _refuse_attribute(t: Context, subject: str, name: str, known: Iterable[str]) -> NoReturn:
    public = [other for other in known if not other.startswith("_")]
    if guess := closest(name, public):
        fix = f"did you mean '{guess}'?"
    else:
        fix = f"use one of {', '.join(public)}." if 0 < len(public) < 8 else "check the spelling."
    t.fail(f"{subject} has no attribute '{name}'", fix)


def _captured_attribute(t: Context, obj: Any, name: str) -> Value:
    value = t.dialect.attribute(t, obj, name)
    if value is not NotImplemented:
        return value
    if obj is thread:
        return _thread_attribute(t, name)
    if arithmetic.is_array(obj) and name not in ("shape", "ndim", "size", "dtype"):
        arithmetic.refuse_captured_array(t)
    if isinstance(obj, Mapping) and name in _METHODS["dict"]:
        return Method(Foreign(obj), name)
    try:
        found = t.captures.attribute(obj, name)
    except Exception as error:
        t.fail(f"reading '{name}' raised {type(error).__name__}: {error}", "pass the value as an argument.")
    if found is MISSING:
        subject = f"module '{obj.__name__}'" if isinstance(obj, ModuleType) else describe(Foreign(obj))
        _refuse_attribute(t, subject, name, dir(obj))
    return lift(t, found)


def _thread_attribute(t: Context, name: str) -> Value:
    if t.dialect.writes_arrays:
        t.fail("'thread' belongs to @gk.kernel", "use cuda.grid() or cuda.threadIdx.")
    if name == "index":
        return tuple(ir.ThreadIndex(axis) for axis in range(t.rank))
    if name == "shape":
        return tuple(ir.Extent(None, axis) for axis in range(t.rank))
    if name not in ("x", "y", "z"):
        _refuse_attribute(t, "thread", name, ["x", "y", "z", "index", "shape"])
    needed = "xyz".index(name) + 1
    if needed > t.rank:
        example = ("width", "(height, width)", "(depth, height, width)")[needed - 1]
        t.fail(
            f"thread.{name} needs a launch with {count(needed, 'axis', 'axes')}, but this one has {t.rank}",
            f"call the kernel with shape={example}.",
        )
    return ir.ThreadIndex(t.rank - needed)


def _array_attribute(t: Context, view: View, name: str) -> Value:
    match name:
        case "shape":
            return view.shape
        case "ndim":
            return len(view.axes)
        case "size":
            return functools.reduce(functools.partial(arithmetic.binary, t, "*"), view.shape)
        case "dtype" if isinstance(view.storage, LazyArray) and view.storage.captured is not None:
            return Foreign(view.storage.captured.dtype)
        case "dtype":
            return Foreign(t.dialect.dtype(view))
        case "T":
            return replace(view, axes=view.axes[::-1])
        case "real" | "imag" if not t.dialect.writes_arrays:
            return t.invoke(Foreign(getattr(np, name)), [view], {})
    if hasattr(np.ndarray, name) and not t.dialect.writes_arrays:
        t.fail(f"a kernel's arrays have no '.{name}'", whole_array_fix(name))
    if hasattr(np.ndarray, name):
        t.fail(
            f"'.{name}' works on a whole array, but a thread works on single numbers", whole_array_fix(name)
        )
    others = () if t.dialect.writes_arrays else methods.METHODS
    _refuse_attribute(t, "an array", name, ["shape", "ndim", "size", "dtype", "T", *others])


def whole_array_fix(name: str) -> str:
    if name in ("sum", "min", "max", "any", "all"):
        return f"use Python's {name}() on a row or a tuple, or work it out before the launch and pass it in."
    return "loop over the elements, or work it out before the launch and pass it as an argument."
