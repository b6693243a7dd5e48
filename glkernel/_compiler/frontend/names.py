"""Looking up names and attributes, and bringing captured Python objects into the kernel."""

from __future__ import annotations

import builtins
import functools
import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

import numpy as np

from glkernel import _ir as ir
from glkernel._common.intrinsics import thread
from glkernel._common.subclasses import loss

from . import arithmetic, calls, sequences
from .captures import MISSING
from .context import Context, Frame
from .diagnostics import closest, count
from .values import (
    Choice,
    Foreign,
    Guarded,
    ListValue,
    Maybe,
    Method,
    Range,
    Unusable,
    Value,
    View,
    describe,
    is_number,
    like,
)

_IMPORTS = {
    "thread": "from glkernel import thread",
    "gk": "import glkernel as gk",
    "np": "import numpy as np",
    "numpy": "import numpy",
    "math": "import math",
    "cuda": "from glkernel import cuda",
}
_TUPLE_PROTOCOL = ("__getitem__", "__len__", "__iter__", "__bool__", "__contains__", "__getattribute__")
_AS_AN_ARRAY = {"shape": (), "ndim": 0, "size": 1}
_METHODS = {
    "list": ("append", "extend", "copy", "sort", "reverse", "count", "index"),
    "tuple": ("count", "index"),
    "number": ("item", "astype", "bit_length", "bit_count", "is_integer"),
    "dict": ("get", "keys", "values", "items"),
}


def variable(t: Context, name: str) -> Value:
    frame: Frame | None = t.frame
    while frame:
        if name in frame.local_names:
            if name not in frame.variables:
                t.fail(f"'{name}' is read before it is given a value", f"assign '{name}' above this line.")
            return usable(t, frame.variables[name], f"'{name}'")
        frame = frame.parent
    function = t.frame.function
    if name in function.__code__.co_freevars and function.__closure__:
        obj = t.captures.cell(function.__closure__[function.__code__.co_freevars.index(name)])
    elif t.frame.hidden:
        obj = function.__globals__.get(name, MISSING)
    else:
        obj = t.captures.variable(function.__globals__, name)
    if obj is MISSING and name not in function.__code__.co_freevars:
        obj = vars(builtins).get(name, MISSING)
    if obj is MISSING:
        _refuse_name(t, name)
    return lift(t, obj)


def _refuse_name(t: Context, name: str) -> NoReturn:
    function = t.frame.function
    guess = closest(name, t.frame.local_names) or closest(name, [*function.__globals__, *vars(builtins)])
    if name in _IMPORTS:
        fix = f"add '{_IMPORTS[name]}' at the top of the file."
    elif hasattr(math, name) and not name.startswith("_"):
        fix = f"write math.{name}, after 'import math'."
    else:
        fix = f"did you mean '{guess}'?" if guess else "make it a parameter, or define it before the call."
    t.fail(f"name '{name}' is not defined", fix)


def usable(t: Context, value: Value, subject: str) -> Value:
    if isinstance(value, Unusable):
        t.fail(value.message.replace("{}", subject, 1), value.fix.replace("{}", subject))
    if type(value) is Guarded:
        t.check(value.present, "other", f"{subject} is read before it is given a value")
        return value.value
    return value


def definite(t: Context, value: Value) -> Value:
    """`value`, checked not to be None where that depends on the thread."""
    if type(value) is Maybe:
        t.check(value.present, "other", "a value is None where it is used")
        return value.value
    return value


def lift(t: Context, obj: Any) -> Value:
    """The value that a captured Python object stands for."""
    obj = t.dialect.lift(t, obj)
    if obj is None or obj is Ellipsis or isinstance(obj, View):
        return obj
    if isinstance(obj, int | float | np.generic | tuple) and type(obj) not in (int, float, tuple):
        if (not isinstance(obj, tuple) or is_record(type(obj))) and (lost := loss(obj)):
            t.fail(f"a captured value {lost[0]}", lost[1])
    if isinstance(obj, np.float32 | np.float16):
        return t.operand(float(obj))
    if isinstance(obj, np.uint8):
        return arithmetic.cast(t, int(obj), "uint8")
    for types, plain in ((bool | np.bool_, bool), (int | np.integer, int), (float | np.floating, float)):
        if isinstance(obj, types):
            return plain(obj)
    if isinstance(obj, str):
        return str.__str__(obj)
    if isinstance(obj, range):
        return Range(obj.start, obj.stop, obj.step)
    if isinstance(obj, slice):
        return slice(*lift(t, (obj.start, obj.stop, obj.step)))
    if isinstance(obj, MethodType) and isinstance(obj.__func__, FunctionType):
        return Method(lift(t, obj.__self__), Foreign(obj.__func__))
    if type(obj) in (tuple, list, set, frozenset) or (isinstance(obj, tuple) and is_record(type(obj))):
        if ("lifted", id(obj)) not in t.cache:
            t.cache["lifted", id(obj)] = obj, _lift_container(t, obj)
        return t.cache["lifted", id(obj)][1]
    return Foreign(obj)


def _lift_container(t: Context, obj: Any) -> Value:
    t.spend(len(obj))
    if is_record(type(obj)):
        t.captures.members(type(obj))
    items = [lift(t, item) for item in (obj if isinstance(obj, tuple) else t.captures.items(obj))]
    if isinstance(obj, list):
        return ListValue(id(obj), items, None, 0, captured=True)
    return like(obj, items) if isinstance(obj, tuple) else tuple(items)


def is_record(cls: type) -> bool:
    """Whether `cls` is a named tuple that holds its items as a plain one does."""
    if not (issubclass(cls, tuple) and hasattr(cls, "_fields")):
        return False
    return all(getattr(cls, name, None) is getattr(tuple, name, None) for name in _TUPLE_PROTOCOL)


def attribute(t: Context, value: Value, name: str) -> Value:
    if isinstance(value, Foreign):
        return _captured_attribute(t, value.obj, name)
    if isinstance(value, View):
        return _array_attribute(t, value, name)
    if isinstance(value, Choice) and name != "append":
        return sequences.pick(t, [attribute(t, option, name) for option in value.options], value.index)
    if isinstance(value, Range) and name in ("start", "stop", "step"):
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
    if sort == "number" and name in _AS_AN_ARRAY:
        return _AS_AN_ARRAY[name]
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
        return calls.invoke(t, Foreign(member.fget), [record], {})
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
        case "dtype":
            return Foreign(t.dialect.dtype(view))
        case "T":
            return replace(view, axes=view.axes[::-1])
    if hasattr(np.ndarray, name):
        t.fail(
            f"'.{name}' works on a whole array, but a thread works on single numbers", whole_array_fix(name)
        )
    _refuse_attribute(t, "an array", name, ["shape", "ndim", "size", "dtype", "T"])


def whole_array_fix(name: str) -> str:
    if name in ("sum", "min", "max", "any", "all"):
        return f"use Python's {name}() on a row or a tuple, or work it out before the launch and pass it in."
    return "loop over the elements, or work it out before the launch and pass it as an argument."
